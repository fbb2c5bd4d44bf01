#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <levada/async/time.hpp>

#include "remote/connections.hpp"
#include "remote/trust.hpp"

namespace levada::detail::remote {

/// What AWS's signature version 4 takes.
struct signing {
  std::string region;
  std::string service;
  std::string access_key;
  std::string secret_key;
};

struct request {
  std::string method = "GET";
  std::string url = {};
  std::vector<std::string> headers = {};
  /// Of a PUT or a POST. It must outlive the transfer.
  std::span<const std::byte> body = {};

  // These two are for the origin of `url` alone.
  std::vector<std::string> private_headers = {};
  std::optional<signing> signature = {};

  std::string secret_in_body = {};  ///< What an error must not quote.
  duration patience = {};
  std::shared_ptr<trusted_certificates> trust = nullptr;
  bool avoids_proxy = false;
};

/// One try has failed. Nothing in it is secret. It becomes an `io_error` unless a retry succeeds.
struct request_failure {
  std::string words;
  std::errc code = std::errc::io_error;
  bool is_temporary = false;
  bool found_no_server = false;

  // Of a reply:
  long status = 0;
  duration retry_after = {};
  std::string s3_code = {};
  std::string s3_region = {};
};

/// One request and its reply. It makes progress only within its calls, which throw
/// `request_failure`. One that is cancelled has taken nothing.
class transfer {
 public:
  explicit transfer(const request& wanted);
  transfer(const transfer&) = delete;
  transfer& operator=(const transfer&) = delete;
  ~transfer();

  /// Comes first.
  task<void> await_headers();

  [[nodiscard]] long status() const noexcept { return status_; }
  /// `name` is in lower case. Empty if there is none.
  [[nodiscard]] std::string_view header(std::string_view name) const noexcept;
  [[nodiscard]] bool is_http_1_0() const noexcept { return is_http_1_0_; }
  [[nodiscard]] duration retry_after() const noexcept;
  /// Once the body has been read: where a redirect leads. Otherwise it is empty.
  [[nodiscard]] std::string redirect() const;

  /// Fills the front of `into`, which is not empty, from the body. Gives 0 only at the end.
  task<std::size_t> read(std::span<std::byte> into);
  /// The rest of the body. One of more than `most` bytes is cut short, after more than `most`.
  task<std::string> text(std::size_t most);

 private:
  static std::size_t take_header(char* bytes, std::size_t one, std::size_t size,
                                 void* own) noexcept;
  static std::size_t take_body(char* bytes, std::size_t one, std::size_t size, void* own) noexcept;

  void configure(const request& wanted);
  /// Does what can be done at once, and gives how much of `into` that has filled.
  std::size_t step(std::span<std::byte> into);
  /// With an empty `into`, until the headers are there.
  task<std::size_t> advance(std::span<std::byte> into);
  task<bool> wait_for_sockets(duration most);
  [[noreturn]] void fail() const;

  connection_pool& pool_;
  std::shared_ptr<trusted_certificates> trust_;
  std::unique_ptr<connection> connection_;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> sent_headers_;
  std::array<char, CURL_ERROR_SIZE> complaint_{};
  duration patience_;

  long status_ = 0;  // Set once the headers are whole.
  std::map<std::string, std::string, std::less<>> headers_;
  std::span<std::byte> room_;  // During a step.
  std::string early_;          // Of the body: what has found no room.
  std::size_t early_taken_ = 0;
  bool is_http_1_0_ = false;
  bool is_paused_ = false;
  bool has_heard_ = false;
  std::optional<CURLcode> result_;
};

}  // namespace levada::detail::remote
