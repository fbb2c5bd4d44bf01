// A chain of stages, read in a coroutine, left midway, and resumed from a checkpoint.

#include <iostream>

#include <levada/levada.hpp>

levada::task<void> run() {
  const auto square = [](std::int64_t n) { return n * n; };
  const auto reader = levada::range(20) | levada::map(square, {.parallel = 4}) |
                      levada::shuffle(8, {.seed = 1}) | levada::batch(4) | levada::prefetch(2);

  auto batches = reader.open();
  co_await batches.next();
  co_await batches.next();
  const std::string saved = batches.checkpoint().to_string();

  // Perhaps in another process: the three batches that were still to come.
  auto resumed = reader.open({.from = levada::checkpoint::parse(saved)});
  while (auto batch = co_await resumed.next()) {
    for (const std::int64_t n : *batch) {
      std::cout << n << ' ';
    }
    std::cout << '\n';
  }
}

int main() {
  levada::runtime runtime;
  runtime.block_on(run());
}
