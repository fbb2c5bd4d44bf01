// A source and a stage of your own, each an async generator.

#include <chrono>
#include <iostream>

#include <levada/levada.hpp>

/// A source may wait, here as if for a sensor.
levada::async_generator<int> temperatures() {
  for (int second = 0; second < 20; ++second) {
    co_await levada::sleep_for(std::chrono::milliseconds(1));
    co_yield 18 + (second * second / 100);
  }
}

struct stretch {
  int value;
  int length;
};

/// A stage reads its input as a stream, and keeps its state in locals.
levada::async_generator<stretch> stretches(levada::stream<int>& input) {
  std::optional<int> next = co_await input.next();
  while (next) {
    stretch current{.value = *next, .length = 0};
    while (next == current.value) {
      ++current.length;
      next = co_await input.next();
    }
    co_yield current;
  }
}

int main() {
  const auto reader = levada::generate(temperatures) | levada::transform(stretches);

  levada::runtime runtime;
  int seconds = 0;
  for (const stretch& each : runtime.iterate(reader)) {
    std::cout << each.value << " degrees for " << each.length << " s\n";
    seconds += each.length;
  }
  return seconds == 20 ? 0 : 1;
}
