#include "remote/spelling.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>

#include <curl/curl.h>
#include <openssl/sha.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace levada::detail::remote {
namespace {

using curl_text = std::unique_ptr<char, decltype(&curl_free)>;

}  // namespace

std::string escaped(std::string_view text, std::string_view kept) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~";
  std::string spelled;
  for (const char each : text) {
    const bool stays = plain.find(each) != plain.npos || kept.find(each) != kept.npos;
    spelled +=
        stays ? std::string(1, each) : fmt::format("%{:02X}", static_cast<std::uint8_t>(each));
  }
  return spelled;
}

std::string unescaped(std::string text) {
  std::ranges::replace(text, '+', ' ');
  int size = 0;
  const curl_text plain(::curl_easy_unescape(nullptr, text.c_str(), 0, &size), &curl_free);
  return {plain.get(), static_cast<std::size_t>(size)};
}

std::string_view trimmed(std::string_view text) noexcept {
  constexpr std::string_view spaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

std::string in_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& each : lower) {
    each = each >= 'A' && each <= 'Z' ? static_cast<char>(each - 'A' + 'a') : each;
  }
  return lower;
}

bool fits_header(std::string_view text) noexcept {
  return std::ranges::none_of(text, [](unsigned char each) { return each < ' ' && each != '\t'; });
}

std::optional<std::uint64_t> whole_number(std::string_view text) noexcept {
  std::uint64_t number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, fault] = std::from_chars(text.data(), end, number);
  return fault == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

std::string sha256_of(std::span<const std::byte> bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  ::SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

url_parts::url_parts(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(::curl_url(), &curl_url_cleanup);
  if (::curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) {
    return;
  }
  const auto part = [&](CURLUPart which) {
    char* found = nullptr;
    ::curl_url_get(parsed.get(), which, &found, CURLU_DEFAULT_PORT);
    const curl_text owner(found, &curl_free);
    return in_lower_case(found != nullptr ? found : "");
  };
  scheme = part(CURLUPART_SCHEME);
  host = part(CURLUPART_HOST);
  port = part(CURLUPART_PORT);
  has_user = !part(CURLUPART_USER).empty() || !part(CURLUPART_PASSWORD).empty();
}

}  // namespace levada::detail::remote
