#include "remote/client.hpp"

#include <algorithm>
#include <array>
#include <pugixml.hpp>
#include <random>
#include <sstream>

#include <fmt/format.h>

#include <levada/base/error.hpp>

#include "remote/spelling.hpp"

namespace levada::detail::remote {
namespace {

constexpr int most_redirects = 10;
constexpr std::size_t longest_refusal = std::size_t{64} << 10U;
constexpr int longest_backoff = 200;

/// A server that has never answered is more likely misspelled than down.
constexpr std::uint64_t attempts_without_server = 3;

/// A simple server, such as Python's, lets only a few connections wait to be accepted. The kernel
/// drops the packets of any more, and their sender tries again after this long.
constexpr std::chrono::seconds lost_packet_delay{1};
/// With a server that answers this soon, more connections would gain little anyway.
constexpr std::chrono::milliseconds nearby_delay{20};

/// AWS gives these with the status 200, 400 or 409 too.
constexpr std::array<std::string_view, 11> temporary_codes{"InternalError",
                                                           "ServiceUnavailable",
                                                           "SlowDown",
                                                           "RequestTimeout",
                                                           "IncompleteBody",
                                                           "XAmzContentSHA256Mismatch",
                                                           "OperationAborted",
                                                           "ConditionalRequestConflict",
                                                           "Throttling",
                                                           "IDPCommunicationError",
                                                           "InvalidIdentityToken"};

/// Ranks that have failed together should not come back together.
duration with_jitter(duration wait) {
  std::random_device chance;
  return duration(std::uniform_int_distribution(wait.count() / 2, wait.count())(chance));
}

/// A server's words may quote the request, so those that share a stretch with a secret are dropped.
bool may_be_shown(std::string_view words, const request& wanted) {
  constexpr std::size_t stretch = 8;
  std::string secrets =
      wanted.secret_in_body + (wanted.signature ? wanted.signature->secret_key : "");
  std::istringstream query(wanted.url.substr(std::min(wanted.url.find('?'), wanted.url.size())));
  for (std::string each; std::getline(query, each, '&');) {
    const std::string value = each.substr(each.find('=') + 1);
    secrets += ' ' + value + ' ' + unescaped(value);
  }
  for (const std::string& each : wanted.private_headers) {
    secrets += each.substr(each.find(':'));
  }
  for (std::size_t at = 0; at + stretch <= words.size(); ++at) {
    if (secrets.find(words.substr(at, stretch)) != secrets.npos) {
      return false;
    }
  }
  return fits_header(words);
}

}  // namespace

client::client(const remote_options& options)
    : model_{.private_headers = {options.http_headers.begin(), options.http_headers.end()},
             .patience = std::min<duration>(options.idle_timeout, std::chrono::hours(24)),
             .trust = std::make_shared<trusted_certificates>(options.ca_file)},
      attempts_(options.attempts),
      backoff_(std::min<duration>(options.backoff, std::chrono::hours(24))),
      retries_(std::make_shared<std::atomic<std::uint64_t>>(0)) {
  if (attempts_ == 0 || options.requests == 0 || options.idle_timeout <= duration::zero() ||
      backoff_ < duration::zero()) {
    throw usage_error(
        "the options attempts, requests and idle_timeout must be above 0, and backoff must not be "
        "below");
  }
  for (const std::string& each : model_.private_headers) {
    const std::size_t colon = each.find(':');
    const std::string name = in_lower_case(each.substr(0, colon));
    if (colon == each.npos || name.empty() || name != escaped(name) || !fits_header(each) ||
        trimmed(each.substr(colon + 1)).empty()) {
      throw usage_error(
          "each of the option http_headers must be one line of the form \"Name: value\"");
    }
    if (name == "range" || name == "accept-encoding" || name == "content-length") {
      throw usage_error(
          fmt::format("the option http_headers must not set {}, as Levada does", name));
    }
  }
}

request client::request_for(std::string url) const {
  request made = model_;
  made.url = std::move(url);
  return made;
}

task<reply> client::send(const request& wanted) {
  connection_pool& pool = connection_pool::of_process();
  const std::string origin = url_parts(wanted.url).origin();
  turnstile::turn turn;
  if (turnstile* const queue = pool.queue_at(origin)) {
    turn = co_await queue->wait_for_turn();
  }
  const time_point start = std::chrono::steady_clock::now();
  reply made = std::make_unique<transfer>(wanted);
  co_await made->await_headers();
  const duration delay = std::chrono::steady_clock::now() - start;
  if (made->is_http_1_0() && (delay < nearby_delay || delay >= lost_packet_delay)) {
    pool.spare(origin);
  }
  has_had_reply_ = true;
  co_return made;
}

task<reply> client::follow(request& wanted, reply first) {
  for (int redirects = 0;; ++redirects) {
    const long status = first->status();
    const bool keeps_method = status == 307 || status == 308;
    if (first->header("location").empty() ||
        !(keeps_method || (wanted.method == "GET" && status >= 301 && status <= 303))) {
      co_return first;
    }
    co_await first->text(longest_refusal);
    std::string target = first->redirect();
    const url_parts from(wanted.url);
    const url_parts to(target);
    if (redirects == most_redirects) {
      throw request_failure{
          .words = fmt::format("there are more than {} redirects", most_redirects),
          .code = std::errc::protocol_error};
    }
    if (to.scheme != "https" && (to.scheme != "http" || from.scheme != "http")) {
      throw request_failure{.words = "a redirect leads to a less safe protocol, or to no URL",
                            .code = std::errc::protocol_error};
    }
    if (to.origin() != from.origin()) {
      wanted.private_headers.clear();
      wanted.signature.reset();
    }
    wanted.url = std::move(target);
    first.reset();
    first = co_await send(wanted);
  }
}

task<void> client::retry(const std::string& context, const std::function<task<void>()>& attempt,
                         natural most_attempts) {
  duration wait = backoff_;
  for (std::uint64_t tries = 1;; ++tries) {
    duration asked{};
    try {
      co_await attempt();
      co_return;
    } catch (const request_failure& failure) {
      const bool is_hopeless =
          failure.found_no_server && !has_had_reply_ && tries >= attempts_without_server;
      if (!failure.is_temporary || is_hopeless ||
          tries >= std::min(attempts_, most_attempts.value())) {
        throw io_error(fmt::format("{} ({}{})", context, failure.words,
                                   tries > 1 ? fmt::format("; tried {} times", tries) : ""),
                       std::make_error_code(failure.code));
      }
      asked = most_attempts == automatic ? failure.retry_after : asked;
    }
    count_retry();
    co_await levada::sleep_for(asked + with_jitter(wait));
    wait = std::min(2 * wait, longest_backoff * backoff_);
  }
}

task<request_failure> failure_in(transfer& refusal, const request& wanted) {
  std::string body;
  try {
    body = co_await refusal.text(longest_refusal);
  } catch (const request_failure&) {
    // The status says enough.
  }
  co_return failure_in(refusal, wanted, body);
}

request_failure failure_in(const transfer& refusal, const request& wanted,
                           const std::string& body) {
  pugi::xml_document document;
  document.load_buffer(body.data(), body.size());
  const pugi::xml_node found = document.first_element_by_path(
      document.child("ErrorResponse").empty() ? "Error" : "ErrorResponse/Error");
  const long status = refusal.status();
  request_failure failure{.words = fmt::format("HTTP {}", status),
                          .status = status,
                          .retry_after = refusal.retry_after(),
                          .s3_code = found.child_value("Code"),
                          .s3_region = std::string(refusal.header("x-amz-bucket-region"))};
  failure.s3_region = failure.s3_region.empty() ? found.child_value("Region") : failure.s3_region;
  for (const char* const part : {"Code", "Message"}) {
    const std::string_view words = std::string_view(found.child_value(part)).substr(0, 300);
    if (!words.empty() && may_be_shown(words, wanted)) {
      failure.words += fmt::format(", {}", words.substr(0, words.find_last_not_of('.') + 1));
    }
  }
  failure.is_temporary = status == 408 || status == 429 || (status >= 500 && status != 501) ||
                         std::ranges::count(temporary_codes, failure.s3_code) != 0;
  if (status == 401 || status == 403) {
    failure.code = std::errc::permission_denied;
  } else if (status == 404 || status == 410) {
    failure.code = std::errc::no_such_file_or_directory;
  }
  return failure;
}

void refuse_taken_name(std::string_view name) {
  throw io_error(fmt::format("{}: cannot replace it without the option overwrite", name),
                 std::make_error_code(std::errc::file_exists));
}

}  // namespace levada::detail::remote
