// One cheap iteration of a loop frame: while i < n, sum += i. The peer is tf.while_loop in graph
// mode, which runs if LEVADA_PYTHON names a Python that has TensorFlow.

#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <tuple>
#include <vector>

#include <sys/resource.h>

#include <levada/graph/graph.hpp>
#include <levada/runtime/runtime.hpp>
#include <levada/stages/range.hpp>

#include "bench/harness.hpp"

namespace {

using levada::bench::sample;
using integer = levada::graph_value<std::int64_t>;
using summing_plan = levada::graph_plan<std::int64_t(std::int64_t)>;

constexpr std::int64_t iterations = 100'000;
constexpr int rounds = 5;

summing_plan while_plan() {
  levada::graph g;
  const integer end = g.input<std::int64_t>();
  const integer zero = g.constant(std::int64_t{0});
  const integer one = g.constant(std::int64_t{1});
  const std::plus<std::int64_t> add;
  const auto last = g.while_loop(
      std::tuple(zero, zero), [&](integer i, integer) { return g.node(std::less<>(), i, end); },
      [&](integer i, integer sum) { return std::tuple(g.node(add, i, one), g.node(add, sum, i)); });
  return g.build(end, std::get<1>(last));
}

summing_plan for_each_plan() {
  levada::graph g;
  const integer end = g.input<std::int64_t>();
  const auto numbers = g.node([](std::int64_t count) { return levada::range(count); }, end);
  return g.build(end, g.for_each(numbers, g.constant(std::int64_t{0}), [&](integer i, integer sum) {
    return g.node(std::plus<std::int64_t>(), sum, i);
  }));
}

/// TensorFlow takes seconds to start, so one process does all the rounds.
std::function<sample()> tensorflow_peer() {
  const char* const python = std::getenv("LEVADA_PYTHON");
  const char* const folder = std::getenv("LEVADA_BENCH_SOURCES");
  if (python == nullptr || folder == nullptr) {
    return {};
  }
  return [rounds_left = std::vector<sample>()]() mutable {
    if (rounds_left.empty()) {
      const std::string command = fmt::format(
          R"(TF_CPP_MIN_LOG_LEVEL=3 "$LEVADA_PYTHON" "$LEVADA_BENCH_SOURCES/loop_frames.py" {} {})",
          iterations, rounds);
      std::FILE* const output = ::popen(command.c_str(), "r");
      std::uint64_t sum = 0;
      double seconds = 0;
      while (output != nullptr && std::fscanf(output, "%" SCNu64 " %lf", &sum, &seconds) == 2) {
        rounds_left.emplace_back(sum, seconds);
      }
      if (output == nullptr || ::pclose(output) != 0 || rounds_left.empty()) {
        throw std::runtime_error("the TensorFlow peer has failed");
      }
    }
    const sample next = rounds_left.back();
    rounds_left.pop_back();
    return next;
  };
}

long peak_kib() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

}  // namespace

int main(int argc, char** argv) {
  levada::runtime runtime;
  const auto running = [&](const summing_plan& plan, std::int64_t count) {
    return [&runtime, plan, count] {
      return sample(static_cast<std::uint64_t>(runtime.block_on(plan(count))));
    };
  };
  levada::bench::suite(argc, argv)
      .compare({"loop frame, one cheap iteration", iterations, rounds},
               {{"while_loop", running(while_plan(), iterations)},
                {"tf.while_loop in graph mode", tensorflow_peer(), 3, 20},
                {"Levada's for_each over a reader", running(for_each_plan(), iterations)}});

  for (const std::int64_t count : {100'000, 1'000'000, 3'000'000}) {
    running(while_plan(), count)();
    running(for_each_plan(), count)();
    fmt::print("  peak memory after {} iterations of each: {} KiB\n", count, peak_kib());
  }
}
