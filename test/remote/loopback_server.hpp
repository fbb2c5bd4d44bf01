#pragma once

// An HTTP server on loopback, with a thread for each connection, that can misbehave on request.

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

namespace levada::test::remote {

struct http_request {
  [[nodiscard]] std::string header(const std::string& name) const {
    return headers.contains(name) ? headers.at(name) : "";
  }

  std::string method;
  std::string target;  ///< As it was sent.
  std::string path;    ///< Decoded, as the query is.
  std::map<std::string, std::string> query;
  std::map<std::string, std::string> headers;  ///< By their names in lower case.
  std::string body;
};

/// What goes wrong on the wire. The last three strike in the middle of the body.
enum class mishap : unsigned char { none, reset, stall, reset_within, stall_within, short_body };

struct http_reply {
  int status = 200;
  std::string body = {};
  std::vector<std::string> headers = {};
  bool has_length = true;  ///< Otherwise it is chunked.
  mishap fate = mishap::none;
  /// In place of `body`, to spare a copy.
  std::shared_ptr<const std::string> owner = nullptr;
  std::string_view shared_body = {};
};

struct link_speed {
  std::chrono::milliseconds delay{};  ///< Before each reply.
  double bytes_a_second = 0;          ///< On each connection. With 0 there is no limit.
};

class loopback_server {
 public:
  /// `answer` is called from several threads at once.
  explicit loopback_server(std::function<http_reply(const http_request&)> answer,
                           link_speed speed = {});
  loopback_server(const loopback_server&) = delete;
  loopback_server& operator=(const loopback_server&) = delete;
  ~loopback_server();

  /// "http://127.0.0.1:PORT"
  [[nodiscard]] std::string url() const { return "http://127.0.0.1:" + std::to_string(port_); }
  [[nodiscard]] std::size_t connections() const noexcept { return accepted_; }

 private:
  void accept_all();
  void serve(int socket) const;
  [[nodiscard]] bool send_reply(int socket, const http_reply& reply) const;

  std::function<http_reply(const http_request&)> answer_;
  link_speed speed_;
  int listener_;
  std::uint16_t port_;
  std::atomic<std::size_t> accepted_{0};
  std::mutex mutex_;
  std::set<int> sockets_;
  std::vector<std::thread> threads_;
  std::thread acceptor_;
};

/// A socket that is bound to a free port of loopback.
int bound_socket(std::uint16_t& port);

}  // namespace levada::test::remote
