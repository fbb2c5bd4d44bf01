#pragma once

// What HTTP and S3 share above a single transfer: redirects, the meaning of a status, and retries.

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <levada/remote/storage.hpp>

#include "remote/transfer.hpp"

namespace levada::detail::remote {

using reply = std::unique_ptr<transfer>;

/// Any thread may use it.
class client {
 public:
  /// Throws `usage_error` for a bad option.
  explicit client(const remote_options& options);

  /// With the user's headers.
  [[nodiscard]] request request_for(std::string url) const;

  /// Gives the reply once its headers are there, whatever its status.
  task<reply> send(const request& wanted);

  /// Gives the first reply that is no redirect, and leaves the request for that in `wanted`.
  task<reply> follow(request& wanted, reply first);

  /// Awaits `attempt` until it throws no `request_failure`. A failure that is not temporary, or one
  /// too many, becomes an `io_error` that starts with `context`.
  task<void> retry(const std::string& context, const std::function<task<void>()>& attempt,
                   natural most_attempts = automatic);

  /// For a try that has failed after some progress, and is taken up again at once.
  void count_retry() noexcept { ++*retries_; }
  [[nodiscard]] std::shared_ptr<const std::atomic<std::uint64_t>> retry_counter() const {
    return retries_;
  }

 private:
  request model_;
  std::uint64_t attempts_;
  duration backoff_;
  std::atomic<bool> has_had_reply_{false};
  std::shared_ptr<std::atomic<std::uint64_t>> retries_;
};

/// What a reply with the status 300 or more says. It may be S3's, also to a plain URL.
task<request_failure> failure_in(transfer& refusal, const request& wanted);
request_failure failure_in(const transfer& refusal, const request& wanted, const std::string& body);

[[noreturn]] void refuse_taken_name(std::string_view name);

}  // namespace levada::detail::remote
