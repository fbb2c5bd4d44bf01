#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include <levada/async/generator.hpp>
#include <levada/async/time.hpp>
#include <levada/graph/graph.hpp>
#include <levada/runtime/simulation.hpp>

#include "support/levada_test.hpp"

/// Like `LEVADA_TEST`, with many more seeds: a small graph has many schedules and is quick to run.
#define LEVADA_GRAPH_TEST(name) LEVADA_TEST_ON(name, on_many_schedules)

namespace levada::test {

inline void on_many_schedules(test_body body) {
  for_each_seed(25, [body](std::uint64_t seed) {
    BOOST_TEST_CONTEXT("in the simulation; replay with LEVADA_SEED=" << seed) {
      simulation({.seed = seed}).block_on(body());
    }
  });
  threaded(body);
}

using number = graph_value<int>;

/// Suspends, so that other nodes can overtake it.
inline task<int> add_later(int left, int right) {
  co_await levada::yield();
  co_return left + right;
}

inline number sum(graph& g, number left, number right) { return g.node(add_later, left, right); }

inline number plus(graph& g, number left, int right) { return sum(g, left, g.constant(right)); }

inline graph_value<bool> below(graph& g, number left, int right) {
  return g.node([](int one, int other) { return one < other; }, left, g.constant(right));
}

/// Runs `body` for i from 0 up to the graph's value `from + count`.
template <class Body>
number count_up(graph& g, number from, int end, Body body, frame_options options = {}) {
  return g.while_loop(
      from, [&](number i) { return below(g, i, end); },
      [&](number i) {
        body(i);
        return g.node({.cost = node_cost::cheap}, [](int now) { return now + 1; }, i);
      },
      options);
}

/// The least that `for_each` asks of a reader: 0 up to `count`, with a failure at `fails_at`.
struct counting_reader {
  int count = 0;
  int fails_at = -1;

  [[nodiscard]] async_generator<int> open() const { return elements(*this); }

  static async_generator<int> elements(counting_reader self) {
    for (int i = 0; i < self.count; ++i) {
      co_await levada::yield();
      if (i == self.fails_at) {
        throw data_error("unreadable");
      }
      co_yield i;
    }
  }
};

/// The message of the `usage_error` that `mistake` throws.
template <class Mistake>
std::string refusal_of(Mistake mistake) {
  try {
    static_cast<void>(mistake());
  } catch (const usage_error& refusal) {
    return refusal.what();
  }
  return "not refused";
}

/// The message of the error that `run` throws.
template <class T>
task<std::string> failure_of(task<T> run) {
  try {
    static_cast<void>(co_await run);
  } catch (const error& failure) {
    co_return failure.what();
  }
  co_return "no failure";
}

inline boost::test_tools::predicate_result says(const std::string& text, std::string_view part) {
  boost::test_tools::predicate_result found(text.find(part) != std::string::npos);
  found.message() << "the text is: " << text;
  return found;
}

/// Counts its instances and copies.
class tracked {
 public:
  struct census {
    std::atomic<int> alive{0};
    std::atomic<int> copies{0};
  };

  explicit tracked(census& counts) noexcept : counts_(&counts) { ++counts_->alive; }
  tracked(tracked&& other) noexcept : tracked(*other.counts_) {}
  tracked(const tracked& other) noexcept : tracked(*other.counts_) { ++counts_->copies; }
  tracked& operator=(const tracked&) = delete;
  ~tracked() { --counts_->alive; }

 private:
  census* counts_;
};

}  // namespace levada::test
