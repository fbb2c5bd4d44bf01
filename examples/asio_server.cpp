// An Asio server on loopback. Each client sends a number on a line and gets its prime factors.
// Connections reach the workers through a channel, so a burst waits instead of piling up. On
// SIGTERM or Ctrl-C it stops accepting, answers those who are in the channel, and ends.
//
//   ./asio_server            prints its port
//   echo 600851475143 | nc 127.0.0.1 PORT

#include <chrono>
#include <csignal>
#include <cstdint>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>

#include <levada/levada.hpp>
#include <levada/runtime/asio.hpp>

namespace {

namespace asio = boost::asio;
using asio::ip::tcp;

std::string factorise(const std::string& request) {
  std::int64_t number = 0;
  if (!(std::istringstream(request) >> number) || number < 2 || number > 1'000'000'000'000) {
    return "send a number from 2 to 10^12\n";
  }
  std::string factors;
  for (std::int64_t divisor = 2; divisor * divisor <= number; ++divisor) {
    for (; number % divisor == 0 && number != divisor; number /= divisor) {
      factors += std::to_string(divisor) + ' ';
    }
  }
  return factors + std::to_string(number) + '\n';
}

levada::task<void> answer(tcp::socket client) {
  std::string request;
  co_await asio::async_read_until(client, asio::dynamic_buffer(request, 100), '\n',
                                  levada::use_task);
  const auto compute = [&] { return factorise(request); };
  const std::string reply = co_await levada::offload(compute);
  co_await asio::async_write(client, asio::buffer(reply), levada::use_task);
}

levada::task<void> work(levada::receiver<tcp::socket> clients) {
  while (auto client = co_await clients.receive()) {
    try {
      co_await levada::with_timeout(answer(std::move(*client)), std::chrono::seconds(5));
    } catch (const boost::system::system_error& failure) {
      std::cerr << "lost a client: " << failure.code().message() << '\n';
    }
  }
}

/// Ending drops the sender, which closes the channel: the workers drain it, and end too.
levada::task<void> accept(tcp::acceptor listener, levada::sender<tcp::socket> clients) {
  std::cout << "listening on port " << listener.local_endpoint().port() << '\n' << std::flush;
  for (bool open = true; open;) {
    tcp::socket client = co_await listener.async_accept(levada::use_task);
    open = co_await clients.send(std::move(client));
  }
}

levada::task<void> serve(tcp::acceptor listener) {
  auto [tx, rx] = levada::make_channel<tcp::socket>(64);
  std::vector<levada::task<void>> workers;
  while (workers.size() < 4) {
    workers.push_back(work(rx));
  }
  auto until_signal = levada::race(levada::wait_for_signal(SIGTERM, SIGINT),
                                   accept(std::move(listener), std::move(tx)));
  co_await levada::all(std::move(until_signal), levada::all(std::move(workers)));
  std::cout << "shut down cleanly\n";
}

}  // namespace

int main() try {
  asio::io_context context;
  levada::runtime runtime = levada::adopt(context, {.threads = 1});
  tcp::acceptor listener(context, {asio::ip::address_v4::loopback(), 0});
  levada::async_run(runtime, serve(std::move(listener)), [](const std::exception_ptr& failure) {
    if (failure) {
      std::rethrow_exception(failure);
    }
  });
  context.run();
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
