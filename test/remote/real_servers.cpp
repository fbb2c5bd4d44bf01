#include "remote/real_servers.hpp"

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <memory>
#include <stdexcept>
#include <thread>

#include <curl/curl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fmt/format.h>

#include "remote/loopback_server.hpp"

namespace levada::test::remote {
namespace {

using easy_handle = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;

std::uint16_t free_port() {
  std::uint16_t port = 0;
  ::close(bound_socket(port));
  return port;
}

easy_handle handle_for(const std::string& url, std::string& body) {
  easy_handle easy(::curl_easy_init(), &curl_easy_cleanup);
  const curl_write_callback keep = [](char* bytes, std::size_t, std::size_t size, void* into) {
    static_cast<std::string*>(into)->append(bytes, size);
    return size;
  };
  ::curl_easy_setopt(easy.get(), CURLOPT_URL, url.c_str());
  ::curl_easy_setopt(easy.get(), CURLOPT_NOPROXY, "*");
  ::curl_easy_setopt(easy.get(), CURLOPT_WRITEFUNCTION, keep);
  ::curl_easy_setopt(easy.get(), CURLOPT_WRITEDATA, &body);
  return easy;
}

void wait_until_it_works(const std::function<void()>& attempt) {
  for (int tries = 0;; ++tries) {
    try {
      return attempt();
    } catch (const std::runtime_error&) {
      if (tries == 1200) {
        throw;
      }
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

}  // namespace

server_process::~server_process() {
  if (id_ > 0) {
    ::kill(id_, SIGKILL);
    ::waitpid(id_, nullptr, 0);
  }
}

void server_process::start(std::vector<std::string> words) {
  words.insert(words.begin(), {"/usr/bin/env", "-i"});
  std::vector<char*> pointers;
  for (std::string& each : words) {
    pointers.push_back(each.data());
  }
  pointers.push_back(nullptr);
  id_ = ::fork();
  if (id_ == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::execv(pointers.front(), pointers.data());
    ::_exit(127);
  }
}

minio_server::minio_server(const std::filesystem::path& folder) {
  const std::string address = fmt::format("127.0.0.1:{}", free_port());
  url_ = "http://" + address;
  process_.start({"HOME=" + folder.string(), fmt::format("MINIO_ROOT_USER={}", access_key),
                  fmt::format("MINIO_ROOT_PASSWORD={}", secret_key), "MINIO_SITE_REGION=eu-north-1",
                  "MINIO_DOMAIN=localhost", "MINIO_UPDATE=off", "MINIO_BROWSER=off",
                  "MINIO_CALLHOME_ENABLE=off", "MINIO_CI_CD=on", std::getenv("LEVADA_TEST_MINIO"),
                  "server", "--quiet", "--address", address, folder / "objects"});
  wait_until_it_works([this] {
    if (ask("GET", "").find("<Name>data<") == std::string::npos) {
      ask("PUT", "data");
    }
  });
}

remote_options minio_server::options() const {
  return {
      .endpoint = url_, .region = "eu-north-1", .access_key = access_key, .secret_key = secret_key};
}

std::string minio_server::ask(const char* method, const std::string& target,
                              const std::string& body) const {
  std::string answer;
  const easy_handle easy = handle_for(url_ + '/' + target, answer);
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
      ::curl_slist_append(nullptr, "x-amz-content-sha256: UNSIGNED-PAYLOAD"), &curl_slist_free_all);
  ::curl_easy_setopt(easy.get(), CURLOPT_HTTPHEADER, headers.get());
  ::curl_easy_setopt(easy.get(), CURLOPT_AWS_SIGV4, "aws:amz:eu-north-1:s3");
  ::curl_easy_setopt(easy.get(), CURLOPT_USERNAME, access_key);
  ::curl_easy_setopt(easy.get(), CURLOPT_PASSWORD, secret_key);
  ::curl_easy_setopt(easy.get(), CURLOPT_CUSTOMREQUEST, method);
  if (std::string_view(method) == "PUT") {
    ::curl_easy_setopt(easy.get(), CURLOPT_POSTFIELDSIZE_LARGE,
                       static_cast<curl_off_t>(body.size()));
    ::curl_easy_setopt(easy.get(), CURLOPT_POSTFIELDS, body.data());
  }
  long status = 0;
  ::curl_easy_perform(easy.get());
  ::curl_easy_getinfo(easy.get(), CURLINFO_RESPONSE_CODE, &status);
  if (status != 200) {
    throw std::runtime_error(
        fmt::format("MinIO says {} to {} {}: {}", status, method, target, answer));
  }
  return answer;
}

void minio_server::put(const std::string& key, const std::string& bytes) const {
  std::string target = "data/";
  for (const char each : key) {
    const bool stays = std::isalnum(static_cast<unsigned char>(each)) != 0 ||
                       std::string_view("/.-_~").find(each) != key.npos;
    target +=
        stays ? std::string(1, each) : fmt::format("%{:02X}", static_cast<unsigned char>(each));
  }
  ask("PUT", target, bytes);
}

nginx_server::nginx_server(const std::filesystem::path& folder)
    : ca_file_(folder / "certificate.pem") {
  const std::uint16_t port = free_port();
  url_ = fmt::format("https://localhost:{}", port);
  std::filesystem::create_directory(folder / "files");
  const std::string command = fmt::format(
      "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj "
      "/CN=localhost "
      "-addext subjectAltName=DNS:localhost -keyout '{0}/key.pem' -out '{1}' 2>/dev/null",
      folder.string(), ca_file_);
  if (std::system(command.c_str()) != 0) {
    throw std::runtime_error("openssl cannot make a certificate");
  }
  std::ofstream(folder / "nginx.conf") << fmt::format(R"(
    daemon off; master_process off; pid nginx.pid; error_log errors.txt;
    events {{}}
    http {{
      access_log off; client_max_body_size 0; client_body_temp_path drafts;
      proxy_temp_path drafts; fastcgi_temp_path drafts; uwsgi_temp_path drafts; scgi_temp_path drafts;
      server {{
        listen 127.0.0.1:{} ssl; ssl_certificate certificate.pem; ssl_certificate_key key.pem;
        root files; dav_methods PUT; create_full_put_path on;
        rewrite ^/moved(/.*)$ $1 redirect;
      }}
    }})",
                                                      port);
  process_.start(
      {std::getenv("LEVADA_TEST_NGINX"), "-p", folder, "-c", "nginx.conf", "-e", "errors.txt"});
  wait_until_it_works([this] {
    std::string ignored;
    const easy_handle easy = handle_for(url_, ignored);
    ::curl_easy_setopt(easy.get(), CURLOPT_CAINFO, ca_file_.c_str());
    if (::curl_easy_perform(easy.get()) != CURLE_OK) {
      throw std::runtime_error("nginx does not answer");
    }
  });
}

}  // namespace levada::test::remote
