#pragma once

// HTTP and S3 as storage. Readers and writers take "http://", "https://" and "s3://" paths as they
// are. Make a storage of your own only to give it options.

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <levada/async/time.hpp>
#include <levada/base/natural.hpp>
#include <levada/io/storage.hpp>

namespace levada {

/// Text that is left empty comes from AWS's environment variables and profiles.
struct remote_options {
  /// Each as "Name: value". They never follow a redirect to another host.
  std::span<const std::string> http_headers = {};
  /// Keeps what was read in this folder, which several processes may share.
  std::string_view cache_folder = {};
  natural cache_bytes = std::uint64_t{16} << 30U;

  /// The most tries in a row that bring no byte.
  natural attempts = 10;
  /// About the first wait between them. It doubles each time, up to 200 times this.
  duration backoff = std::chrono::milliseconds(100);
  /// A try fails when the server has been silent for so long.
  duration idle_timeout = std::chrono::seconds(30);
  /// The most that one reader has in flight.
  natural requests = 128;
  /// The certificates to trust, in place of the system's.
  std::string_view ca_file = {};

  /// For S3. It is a URL, such as "http://localhost:9000".
  std::string_view endpoint = {};
  std::string_view region = {};
  std::string_view profile = {};
  std::string_view access_key = {};
  std::string_view secret_key = {};
  std::string_view session_token = {};
  /// Looks for no credentials, and signs nothing.
  bool anonymous = false;
  /// Whether the bucket goes in the path, rather than in the host's name. Unset, it does if there
  /// is an endpoint.
  std::optional<bool> path_style = {};
  /// An upload holds four parts in memory, and an object has at most 10,000.
  natural part_bytes = std::uint64_t{16} << 20U;
};

/// For `paths::on` and `write_options::on`. It takes whole URLs as paths. It reads the environment
/// now, and makes no request before it is used. Throws `usage_error` for a bad option.
std::shared_ptr<storage> remote_storage(const remote_options& options = {});

}  // namespace levada
