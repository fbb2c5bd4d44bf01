#pragma once

// Requests to S3: where they go, how they are signed, and what their replies mean.

#include <map>
#include <memory>
#include <mutex>
#include <pugixml.hpp>
#include <string>
#include <vector>

#include "remote/object_source.hpp"
#include "remote/s3/credentials.hpp"

namespace levada::detail::remote {

struct s3_path {
  /// From "s3://BUCKET/KEY". Throws `usage_error` for a bad bucket.
  explicit s3_path(const std::string& path);

  [[nodiscard]] bool is_folder() const noexcept { return key.empty() || key.ends_with('/'); }

  std::string bucket;
  std::string key;
};

struct s3_request {
  s3_path path;
  std::string method = "GET";
  /// A query is signed as it is given, so this keeps the order that AWS asks for.
  std::map<std::string, std::string> query = {};
  std::vector<std::string> headers = {};
  std::span<const std::byte> body = {};
  natural patience_seconds = automatic;
};

struct s3_answer {
  pugi::xml_document document;
  std::string etag;
};

/// Any thread may use it.
class s3_service : public std::enable_shared_from_this<s3_service> {
 public:
  s3_service(std::shared_ptr<client> web, const remote_options& options)
      : web_(std::move(web)), sessions_(web_, options) {}

  [[nodiscard]] client& web() const noexcept { return *web_; }

  std::shared_ptr<object_address> object(const std::string& path);
  task<file_page> list(std::string prefix, std::string page);

  /// One try, with the whole reply. Its document must be `root`, unless that is null. Throws
  /// `request_failure`, also for an error with the status 200.
  task<void> call(const s3_request& wanted, const char* root, s3_answer& answer);

 private:
  class address;

  /// One try, in which it finds the bucket's region and renews credentials that are refused. It
  /// leaves what was sent in `sent`.
  task<reply> send(const s3_request& wanted, request& sent);
  [[nodiscard]] request request_of(const s3_request& wanted, const aws_session& session,
                                   const std::string& region) const;
  /// It takes `learned` unless that is empty.
  std::string region_of(const std::string& bucket, const aws_config& config,
                        const std::string& learned);

  std::shared_ptr<client> web_;
  session_keeper sessions_;
  std::mutex mutex_;
  std::map<std::string, std::string> regions_;
};

}  // namespace levada::detail::remote
