#include "remote/signature.hpp"

#include <algorithm>
#include <map>
#include <sstream>

#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "remote/spelling.hpp"

namespace levada::detail::remote {
namespace {

using signing_key = std::vector<unsigned char>;

signing_key keyed_digest(const signing_key& key, std::string_view text) {
  signing_key digest(SHA256_DIGEST_LENGTH);
  if (::HMAC(::EVP_sha256(), key.data(), static_cast<int>(key.size()),
             reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data(),
             nullptr) == nullptr) {
    throw std::bad_alloc();
  }
  return digest;
}

/// By their names in lower case, with single spaces, and with commas between repeats.
std::map<std::string, std::string> canonical_headers(const request& wanted) {
  std::map<std::string, std::string> by_name;
  for (const auto* const some : {&wanted.headers, &wanted.private_headers}) {
    for (const std::string& line : *some) {
      const std::size_t colon = line.find(':');
      std::istringstream words(line.substr(colon + 1));
      char gap = ',';
      for (std::string word; words >> word; gap = ' ') {
        std::string& value = by_name[in_lower_case(line.substr(0, colon))];
        value += value.empty() ? word : gap + word;
      }
    }
  }
  return by_name;
}

}  // namespace

std::vector<std::string> signature_headers(const request& wanted, std::time_t now) {
  std::map<std::string, std::string> headers = canonical_headers(wanted);
  std::vector<std::string> added;
  if (headers.contains("authorization")) {
    return added;  // The user's own.
  }
  const auto add = [&](const char* name, const std::string& value) {
    if (headers.try_emplace(name, value).second) {
      added.push_back(fmt::format("{}: {}", name, value));
    }
  };
  const url_parts url(wanted.url);
  const bool has_usual_port = url.port == (url.scheme == "https" ? "443" : "80");
  add("host", has_usual_port ? url.host : url.host + ':' + url.port);
  add("x-amz-date", fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(now)));

  std::string lines;
  std::string names;
  for (const auto& [name, value] : headers) {
    lines += fmt::format("{}:{}\n", name, value);
    names += names.empty() ? name : ';' + name;
  }
  std::string_view path = wanted.url;
  path.remove_prefix(std::min(path.find_first_of("/?", path.find("://") + 3), path.size()));
  const std::size_t mark = std::min(path.find('?'), path.size());
  const std::string canonical =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}", wanted.method, mark == 0 ? "/" : path.substr(0, mark),
                  path.substr(std::min(mark + 1, path.size())), lines, names,
                  headers.at("x-amz-content-sha256"));

  const signing& keys = wanted.signature.value();
  const std::string& time = headers.at("x-amz-date");
  const std::vector<std::string> scope{time.substr(0, 8), keys.region, keys.service,
                                       "aws4_request"};
  const std::string secret = "AWS4" + keys.secret_key;
  signing_key key(secret.begin(), secret.end());
  for (const std::string& part : scope) {
    key = keyed_digest(key, part);
  }
  const signing_key signature =
      keyed_digest(key, fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, fmt::join(scope, "/"),
                                    sha256_of(std::as_bytes(std::span(canonical)))));
  added.push_back(fmt::format(
      "Authorization: AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={:02x}",
      keys.access_key, fmt::join(scope, "/"), names, fmt::join(signature, "")));
  return added;
}

}  // namespace levada::detail::remote
