#pragma once

// MinIO and nginx on loopback. LEVADA_TEST_MINIO and LEVADA_TEST_NGINX name their programs.

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <sys/types.h>

#include <levada/remote/storage.hpp>

namespace levada::test::remote {

/// It ends with this object, or with the thread that made it.
class server_process {
 public:
  server_process() = default;
  server_process(const server_process&) = delete;
  server_process& operator=(const server_process&) = delete;
  ~server_process();

  /// `words` go to `env -i`, so they may start with variables.
  void start(std::vector<std::string> words);

 private:
  pid_t id_ = 0;
};

/// Has the bucket "data", in the region eu-north-1.
class minio_server {
 public:
  static constexpr const char* access_key = "tester";
  static constexpr const char* secret_key = "a/secret+of:the=tests";

  explicit minio_server(const std::filesystem::path& folder);

  [[nodiscard]] const std::string& url() const noexcept { return url_; }
  /// They view this object.
  [[nodiscard]] remote_options options() const;

  /// Through libcurl alone. `target` starts with the bucket. Gives the body, and throws on failure.
  std::string ask(const char* method, const std::string& target,
                  const std::string& body = "") const;  // NOLINT(*-nodiscard)
  void put(const std::string& key, const std::string& bytes) const;

 private:
  std::string url_;
  server_process process_;
};

/// Serves the folder "files" over TLS, and takes a PUT there. "/moved/X" redirects to "/X".
class nginx_server {
 public:
  explicit nginx_server(const std::filesystem::path& folder);

  /// "https://localhost:PORT". The certificate is for that name alone.
  [[nodiscard]] const std::string& url() const noexcept { return url_; }
  [[nodiscard]] const std::string& ca_file() const noexcept { return ca_file_; }

 private:
  std::string url_;
  std::string ca_file_;
  server_process process_;
};

}  // namespace levada::test::remote
