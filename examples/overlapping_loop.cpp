// A loop that reads, computes and writes. Each step takes 10 ms, and each must go in order. As a
// loop frame, iteration i + 1 reads while i computes and i - 1 writes.

#include <chrono>
#include <cstdint>
#include <iostream>
#include <string_view>

#include <levada/levada.hpp>

namespace {

using namespace std::chrono_literals;

levada::task<std::int64_t> fetch(std::int64_t key) {
  co_await levada::sleep_for(10ms);
  co_return key* key;
}

levada::task<std::int64_t> accumulate(std::int64_t total, std::int64_t value) {
  co_await levada::sleep_for(10ms);
  co_return total + value;
}

levada::task<void> store(std::int64_t /*total*/) { co_await levada::sleep_for(10ms); }

auto make_loop(int parallel_iterations) {
  using number = levada::graph_value<std::int64_t>;
  levada::graph g;
  const number start = g.input<std::int64_t>("start");
  const number last = g.for_each(
      levada::range(30) | levada::map(fetch), start,
      [&](number value, number total) {
        const number next = g.node({.name = "compute"}, accumulate, total, value);
        g.node({.name = "write"}, store, next);  // It gives nothing, so it is an effect, in order.
        return next;
      },
      {.name = "rows", .parallel_iterations = parallel_iterations});
  return g.build(start, last);
}

}  // namespace

int main(int count, char** arguments) {
  if (count > 1 && std::string_view(arguments[1]) == "--draw") {
    std::cout << make_loop(8).to_dot();  // | dot -Tsvg > loop.svg
    return 0;
  }
  levada::runtime runtime;
  for (const int parallel_iterations : {1, 8}) {
    const auto loop = make_loop(parallel_iterations);
    const auto start = std::chrono::steady_clock::now();
    const std::int64_t total = runtime.block_on(loop(0));
    std::cout << "parallel_iterations " << parallel_iterations << ": total " << total << " in "
              << (std::chrono::steady_clock::now() - start) / 1ms << " ms\n";
    if (total != 8555) {
      return 1;
    }
  }
}
