// Prints the version of Levada, and the sum of some numbers sent through a channel.

#include <iostream>
#include <utility>

#include <levada/levada.hpp>

namespace {

levada::task<void> produce(levada::sender<int> numbers) {
  for (int number = 1; number <= 100; ++number) {
    const bool delivered = co_await numbers.send(number);
    if (!delivered) {
      break;
    }
  }
}

levada::task<void> print_sum(levada::receiver<int> numbers) {
  int sum = 0;
  while (const auto number = co_await numbers.receive()) {
    sum += *number;
  }
  std::cout << levada::version << ' ' << sum << '\n';
}

levada::task<void> run() {
  auto [tx, rx] = levada::make_channel<int>(8);
  auto producer = produce(std::move(tx));
  auto consumer = print_sum(std::move(rx));
  co_await levada::all(std::move(producer), std::move(consumer));
}

}  // namespace

int main() {
  levada::runtime runtime({.threads = 2});
  runtime.block_on(run());
}
