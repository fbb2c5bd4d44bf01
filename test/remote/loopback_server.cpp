#include "remote/loopback_server.hpp"

#include <algorithm>
#include <array>
#include <sstream>
#include <stdexcept>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <fmt/format.h>

namespace levada::test::remote {
namespace {

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool is_escape = text[at] == '%' && at + 2 < text.size();
    plain += is_escape
                 ? static_cast<char>(std::stoi(std::string(text.substr(at + 1, 2)), nullptr, 16))
                 : text[at];
    at += is_escape ? 2 : 0;
  }
  return plain;
}

bool receive_more(int socket, std::string& bytes) {
  std::array<char, 64 << 10U> piece;
  const ssize_t count = ::recv(socket, piece.data(), piece.size(), 0);
  bytes.append(piece.data(), std::max<ssize_t>(count, 0));
  return count > 0;
}

bool send_all(int socket, std::string_view bytes) {
  return ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

http_request parse_head(const std::string& head) {
  http_request request;
  std::istringstream lines(head);
  std::string line;
  lines >> request.method >> request.target;
  std::getline(lines, line);
  while (std::getline(lines, line, '\r') && lines.ignore()) {
    std::string name = line.substr(0, line.find(':'));
    std::ranges::transform(name, name.begin(),
                           [](unsigned char each) { return std::tolower(each); });
    request.headers[name] = line.substr(std::min(name.size() + 2, line.size()));
  }
  std::istringstream target(request.target);
  std::getline(target, line, '?');
  request.path = percent_decoded(line);
  while (std::getline(target, line, '&')) {
    const std::size_t sign = std::min(line.find('='), line.size());
    request.query[line.substr(0, sign)] =
        percent_decoded(line.substr(std::min(sign + 1, line.size())));
  }
  return request;
}

/// Gives false, for the end of the connection.
bool suffer(int socket, mishap fate) {
  if (fate == mishap::reset || fate == mishap::reset_within) {
    const ::linger at_once{1, 0};
    ::setsockopt(socket, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
  }
  for (std::string ignored;
       (fate == mishap::stall || fate == mishap::stall_within) && receive_more(socket, ignored);) {
  }
  return false;
}

}  // namespace

int bound_socket(std::uint16_t& port) {
  const int made = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof(address);
  auto* const general = reinterpret_cast<sockaddr*>(&address);
  if (::bind(made, general, size) != 0 || ::getsockname(made, general, &size) != 0) {
    throw std::runtime_error("cannot bind to loopback");
  }
  port = ntohs(address.sin_port);
  return made;
}

loopback_server::loopback_server(std::function<http_reply(const http_request&)> answer,
                                 link_speed speed)
    : answer_(std::move(answer)), speed_(speed), listener_(bound_socket(port_)) {
  ::listen(listener_, 1024);
  acceptor_ = std::thread([this] { accept_all(); });
}

loopback_server::~loopback_server() {
  ::shutdown(listener_, SHUT_RDWR);
  acceptor_.join();
  {
    const std::lock_guard lock(mutex_);
    for (const int each : sockets_) {
      ::shutdown(each, SHUT_RDWR);
    }
  }
  for (std::thread& each : threads_) {
    each.join();
  }
  ::close(listener_);
}

void loopback_server::accept_all() {
  for (int socket = 0; (socket = ::accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;
       ++accepted_) {
    const int on = 1;
    ::setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    const std::lock_guard lock(mutex_);
    sockets_.insert(socket);
    threads_.emplace_back([this, socket] {
      serve(socket);
      const std::lock_guard again(mutex_);
      sockets_.erase(socket);
      ::close(socket);
    });
  }
}

void loopback_server::serve(int socket) const {
  for (std::string bytes;;) {
    while (bytes.find("\r\n\r\n") == bytes.npos) {
      if (!receive_more(socket, bytes)) {
        return;
      }
    }
    const std::size_t head = bytes.find("\r\n\r\n") + 2;
    http_request request = parse_head(bytes.substr(0, head));
    bytes.erase(0, head + 2);
    if (!request.header("expect").empty()) {
      send_all(socket, "HTTP/1.1 100 Continue\r\n\r\n");
    }
    const std::size_t size = std::stoull('0' + request.header("content-length"));
    while (bytes.size() < size) {
      if (!receive_more(socket, bytes)) {
        return;
      }
    }
    request.body = bytes.substr(0, size);
    bytes.erase(0, size);
    std::this_thread::sleep_for(speed_.delay);
    if (!send_reply(socket, answer_(request))) {
      return;
    }
  }
}

bool loopback_server::send_reply(int socket, const http_reply& reply) const {
  std::string_view body = reply.owner ? reply.shared_body : reply.body;
  if (reply.fate == mishap::reset || reply.fate == mishap::stall ||
      (reply.fate != mishap::none && body.empty())) {
    return suffer(socket, reply.fate);
  }
  std::string head = fmt::format("HTTP/1.1 {} Said\r\n", reply.status);
  for (const std::string& each : reply.headers) {
    head += each + "\r\n";
  }
  head += reply.has_length ? fmt::format("Content-Length: {}\r\n\r\n", body.size())
                           : "Transfer-Encoding: chunked\r\n\r\n";
  bool is_sound = send_all(socket, head);
  body = body.substr(0, reply.fate == mishap::none ? body.size() : body.size() / 2);
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t sent = 0; is_sound && sent < body.size();) {
    const std::string_view piece = body.substr(sent, 100'000);
    sent += piece.size();
    if (speed_.bytes_a_second != 0) {
      std::this_thread::sleep_until(
          start + std::chrono::duration<double>(static_cast<double>(sent) / speed_.bytes_a_second));
    }
    is_sound = reply.has_length
                   ? send_all(socket, piece)
                   : send_all(socket, fmt::format("{:x}\r\n{}\r\n", piece.size(), piece));
  }
  if (reply.fate != mishap::none) {
    return suffer(socket, reply.fate);
  }
  return is_sound && (reply.has_length || send_all(socket, "0\r\n\r\n"));
}

}  // namespace levada::test::remote
