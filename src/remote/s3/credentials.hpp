#pragma once

#include <chrono>
#include <memory>
#include <string>

#include <levada/async/mutex.hpp>

#include "remote/client.hpp"
#include "remote/s3/config.hpp"

namespace levada::detail::remote {

struct credentials {
  using clock = std::chrono::system_clock;

  /// Signs `wanted`, unless there is no key.
  void sign(request& wanted, std::string region, std::string service) const;

  /// For messages: "the environment". Empty if none were found.
  std::string source = {};
  std::string access_key = {};
  std::string secret_key = {};
  std::string token = {};
  clock::time_point expiry = clock::time_point::max();
};

/// The settings as they were read, and the credentials that they led to.
struct aws_session {
  aws_config config;
  credentials keys;
};

/// Looks for credentials in AWS's order, and renews them. Any thread may use it.
class session_keeper {
 public:
  session_keeper(std::shared_ptr<client> web, const remote_options& options)
      : web_(std::move(web)), config_(options) {}

  /// One try, which may throw `request_failure`. If the session is still `refused`, it looks again.
  task<std::shared_ptr<const aws_session>> current(const aws_session* refused = nullptr);

 private:
  std::shared_ptr<client> web_;
  const aws_config config_;  // Not loaded.

  async_mutex renewing_;
  std::shared_ptr<const aws_session> session_;
  credentials::clock::time_point renewal_;
};

}  // namespace levada::detail::remote
