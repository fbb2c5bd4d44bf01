// Follows a log through its rotations, and posts its lines in batches to a server on this machine.
// A crash repeats only the batch that was under way, and SIGTERM repeats nothing.
//   ./ship_logs app.log PORT ship.state

#include <iostream>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>

#include <levada/levada.hpp>
#include <levada/runtime/asio.hpp>

namespace asio = boost::asio;
using namespace std::chrono_literals;

asio::awaitable<std::size_t> post(asio::ip::tcp::endpoint server, levada::record_batch lines) {
  std::string text;
  for (const levada::record& line : lines.to_records()) {
    text.append(line.text("text")) += '\n';
  }
  text.insert(0,
              "POST /logs HTTP/1.0\r\nContent-Length: " + std::to_string(text.size()) + "\r\n\r\n");
  asio::ip::tcp::socket socket(co_await asio::this_coro::executor);
  co_await socket.async_connect(server, asio::use_awaitable);
  co_await asio::async_write(socket, asio::buffer(text), asio::use_awaitable);
  std::string reply;
  co_await asio::async_read_until(socket, asio::dynamic_buffer(reply), '\n', asio::use_awaitable);
  co_return reply.find(" 200 ") == 8 ? lines.size() : throw std::runtime_error(reply);
}

int main(int argc, char** argv) try {
  if (argc != 4) {
    throw std::runtime_error("usage: ship_logs LOG PORT STATE");
  }
  const asio::ip::tcp::endpoint server(asio::ip::address_v4::loopback(), std::stoi(argv[2]));
  const auto send = [&](levada::record_batch lines) -> levada::task<std::size_t> {
    const auto count = co_await levada::with_timeout(post(server, std::move(lines)), 10s);
    co_return count ? *count : throw std::runtime_error("the server does not answer");
  };
  const auto shipped = levada::read_lines(argv[1], {.follow = true}) |
                       levada::batch(500, {.timeout = 20ms}) |
                       levada::map(send, {.attempts = 20, .backoff = 5ms});
  const auto report = [](std::size_t count) { std::cout << "shipped " << count << " lines\n"; };
  levada::runtime().block_on(levada::for_each(
      shipped, report, {.checkpoint = argv[3], .save_interval = 0s, .drain_on_signals = true}));
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
