// Workers of uneven length and speed, merged in an order that never changes.

#include <chrono>
#include <iostream>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include <levada/levada.hpp>

namespace {

constexpr int epochs = 2;

// Returning drops the producer, which closes its lane.
levada::task<void> work(levada::connector_producer<std::string> lane, char name, int length) {
  std::random_device random;
  for (int epoch = 0; epoch < epochs; ++epoch) {
    for (int i = 0; i < length; ++i) {
      co_await levada::sleep_for(std::chrono::microseconds(random() % 3000));
      std::string item = name + std::to_string(i);
      co_await lane.push(std::move(item));
    }
    lane.end_epoch();
  }
}

levada::task<std::string> merge(levada::connector_consumer<std::string> merged) {
  std::string lines;
  for (;;) {
    const auto item = co_await merged.pop();
    if (item.end_of_stream()) {
      co_return lines;
    }
    lines += item.end_of_epoch() ? "(end of epoch)\n" : *item + " ";
  }
}

}  // namespace

int main() {
  auto [lanes, consumers] = levada::make_connector<std::string>({.producers = 3, .capacity = 2});

  levada::runtime runtime;
  const auto [a, b, c, lines] = runtime.block_on(
      levada::all(work(std::move(lanes[0]), 'a', 4), work(std::move(lanes[1]), 'b', 1),
                  work(std::move(lanes[2]), 'c', 2), merge(std::move(consumers[0]))));

  std::cout << lines;
  const std::string epoch = "a0 b0 c0 a1 c1 a2 a3 (end of epoch)\n";
  return lines == epoch + epoch ? 0 : 1;
}
