#pragma once

// Serves objects as a web server does, and as much of S3 as Levada uses, with the bucket "b". It
// checks no signature: the tests with a real server do.

#include <optional>

#include "remote/loopback_server.hpp"

namespace levada::test::remote {

struct server_manners {
  bool has_ranges = true;
  bool has_length = true;
  bool has_tag = true;
  link_speed speed = {};
};

class object_server {
 public:
  /// It may answer in the server's place, and call `usual` for what that would do. Calls come one
  /// at a time, numbered from 0.
  using meddler = std::function<http_reply(std::size_t number, const http_request& request,
                                           const std::function<http_reply()>& usual)>;

  explicit object_server(server_manners manners = {});

  /// `url()` + "/b/KEY" and "s3://b/KEY" are the same object.
  void put(const std::string& key, std::string bytes);
  [[nodiscard]] std::optional<std::string> get(const std::string& key) const;
  void erase(const std::string& key);

  /// It also forgets the requests so far.
  void meddle(meddler added);
  [[nodiscard]] std::vector<http_request> requests() const;
  [[nodiscard]] std::uint64_t bytes_served() const;
  [[nodiscard]] std::size_t open_uploads() const;

  [[nodiscard]] std::string url() const { return server_.url(); }
  [[nodiscard]] std::string url_of(const std::string& key) const { return url() + "/b/" + key; }
  [[nodiscard]] std::size_t connections() const noexcept { return server_.connections(); }

 private:
  struct object {
    std::shared_ptr<const std::string> bytes;
    std::string tag;
    std::string mark;
  };
  struct upload {
    std::string mark;
    std::map<int, std::string> parts = {};
  };

  http_reply answer(const http_request& request);
  [[nodiscard]] http_reply listing(const http_request& request) const;
  http_reply content(const http_request& request, const std::string& key);
  http_reply continue_upload(const http_request& request, const std::string& key);
  http_reply publish(const http_request& request, const std::string& key, std::string bytes,
                     std::string mark);

  server_manners manners_;
  mutable std::recursive_mutex mutex_;
  std::map<std::string, object> objects_;
  std::map<std::string, upload> uploads_;
  std::uint64_t serial_ = 0;
  meddler meddler_;
  std::vector<http_request> requests_;
  std::uint64_t bytes_served_ = 0;
  loopback_server server_;
};

/// An error as S3 words it.
http_reply s3_error(int status, const std::string& code, const std::string& more = "");

}  // namespace levada::test::remote
