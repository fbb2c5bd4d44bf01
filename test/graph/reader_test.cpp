// Graphs with real readers: a loop over a stream, and a plan as the function of a stage.

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <malloc.h>

#include <levada/channel/channel.hpp>
#include <levada/stages/collect.hpp>
#include <levada/stages/from_channel.hpp>
#include <levada/stages/map.hpp>
#include <levada/stages/prefetch.hpp>
#include <levada/stages/range.hpp>
#include <levada/stages/shuffle.hpp>
#include <levada/stages/skip_errors.hpp>

#include "graph/graph_test.hpp"

BOOST_AUTO_TEST_SUITE(readers)

using namespace levada::test;
using namespace std::chrono_literals;
using levada::graph;
using levada::task;

namespace {

using integers = std::vector<std::int64_t>;
using integer = levada::graph_value<std::int64_t>;

integers appended(integers seen, std::int64_t element) {
  seen.push_back(element);
  return seen;
}

/// Counts the steps of the Collatz sequence, and fails for 0.
levada::graph_plan<std::int64_t(std::int64_t)> collatz_plan() {
  graph g;
  const integer start = g.input<std::int64_t>();
  const auto goes_on = [](std::int64_t n) {
    return n != 0 ? n != 1 : throw levada::data_error("0");
  };
  const auto follow = [](std::int64_t n) { return n % 2 == 0 ? n / 2 : (3 * n) + 1; };
  const auto last = g.while_loop(
      std::tuple(start, g.constant(std::int64_t{0})),
      [&](integer n, integer) { return g.node(goes_on, n); },
      [&](integer n, integer steps) {
        return std::tuple(g.node(follow, n), g.node([](std::int64_t k) { return k + 1; }, steps));
      });
  return g.build(start, std::get<1>(last));
}

task<std::int64_t> after_ten_ms(std::int64_t element) {
  co_await levada::sleep_for(10ms);
  co_return element;
}

/// An endless stream of zeros, which counts the attempts to close it and fails in each.
struct unclosable_stream {
  std::shared_ptr<std::atomic<int>> attempts;

  task<std::optional<std::int64_t>> next() {
    co_await levada::yield();
    co_return 0;
  }

  task<void> close() {
    ++*attempts;
    co_await levada::yield();
    throw levada::data_error("cannot close");
  }
};

}  // namespace

LEVADA_GRAPH_TEST(a_loop_over_each_epoch_gets_the_elements_of_that_epoch_in_order) {
  const auto shuffled = levada::range(12) | levada::shuffle(5, {.seed = 1}) | levada::prefetch(2);
  graph g;
  const auto all =
      g.for_each(levada::range(3), g.constant(integers()), [&](integer epoch, auto seen) {
        const auto open = [shuffled](std::int64_t n) { return shuffled.open({.epoch = n}); };
        return g.for_each(g.node(open, epoch), seen,
                          [&](integer each, auto inner) { return g.node(appended, inner, each); });
      });
  const integers found = co_await g.build(all)();

  integers expected;
  for (int epoch = 0; epoch < 3; ++epoch) {
    auto pass = shuffled.open({.epoch = epoch});
    while (const auto element = co_await pass.next()) {
      expected.push_back(*element);
    }
  }
  BOOST_TEST(found.size() == 36U);
  BOOST_TEST(found == expected);
}

LEVADA_SIMULATED_TEST(reading_a_stream_overlaps_with_the_steps_after_it) {
  for (const auto& expected : {std::pair(1, 3'000ms), std::pair(8, 1'020ms)}) {
    graph g;
    const levada::node_options ordered{.effect = levada::node_effect::in_order};
    const auto body = [&](integer each) {
      g.node(ordered, after_ten_ms, g.node(ordered, after_ten_ms, each));
    };
    const auto plan = g.build(g.for_each(levada::range(100) | levada::map(after_ten_ms), body,
                                         {.parallel_iterations = expected.first}));
    const auto start = co_await levada::now();
    co_await plan();
    const auto end = co_await levada::now();
    BOOST_TEST((end - start) / 1ms == expected.second.count());
  }
}

LEVADA_GRAPH_TEST(a_failed_body_stops_a_read_that_waits_for_a_live_source) {
  auto ends = levada::make_channel<std::int64_t>(1);
  BOOST_TEST_REQUIRE(static_cast<bool>(ends.first.try_send(7)));
  graph g;
  const auto refuse = [](std::int64_t) { throw levada::data_error("refused"); };
  const auto done =
      g.for_each(levada::from_channel(std::move(ends.second)),
                 [&](integer each) { g.node({.name = "use"}, refuse, each); }, {.name = "live"});
  const std::string message = co_await failure_of(g.build(done)());
  BOOST_TEST(message == R"(node "use" in iteration 0 of frame "live": refused)");
}

LEVADA_GRAPH_TEST(a_run_that_fails_has_ended_the_tasks_of_its_stream) {
  tracked::census counts;
  const auto hold = [&counts](std::int64_t element) -> task<std::int64_t> {
    const tracked held(counts);
    co_await levada::sleep_for(element == 0 ? 1ms : 1h);
    co_return element;
  };
  for (const int parallel_iterations : {1, 3}) {
    graph g;
    const auto refuse = [](std::int64_t) { throw levada::data_error("refused"); };
    const auto done = g.for_each(levada::range(9) | levada::map(hold, {.parallel = 4}),
                                 [&](integer each) { g.node(refuse, each); },
                                 {.parallel_iterations = parallel_iterations});
    const std::string message = co_await failure_of(g.build(done)());
    BOOST_TEST(says(message, "refused"));
    BOOST_TEST(counts.alive == 0);
  }
}

LEVADA_GRAPH_TEST(a_stream_that_fails_to_close_does_not_hide_the_failure_of_the_run) {
  const auto attempts = std::make_shared<std::atomic<int>>(0);
  graph g;
  const auto refuse = [](std::int64_t) { throw levada::data_error("refused"); };
  const auto done = g.for_each(g.node([attempts] { return unclosable_stream{attempts}; }),
                               [&](integer each) { g.node(refuse, each); });
  const std::string message = co_await failure_of(g.build(done)());
  BOOST_TEST(says(message, "refused"));
  BOOST_TEST(attempts->load() == 1);
}

LEVADA_GRAPH_TEST(a_plan_is_the_function_of_a_map_and_fails_only_its_own_element) {
  const integers expected{0, 1, 7, 2, 5, 8, 16, 3};
  for (const int parallel : {1, 4}) {
    int failures = 0;
    const auto count = [&failures](const std::exception&) { ++failures; };
    const auto steps = levada::range(9) | levada::map(collatz_plan(), {.parallel = parallel}) |
                       levada::skip_errors(count);
    const integers found = co_await levada::collect(steps);
    BOOST_TEST(found == expected);
    BOOST_TEST(failures == 1);
  }
}

LEVADA_GRAPH_TEST(a_map_that_is_closed_early_cancels_the_runs_of_its_plan) {
  const auto endless_below_zero = levada::range(1, -9, -2);
  auto steps = (endless_below_zero | levada::map(collatz_plan(), {.parallel = 3})).open();
  const auto first = co_await steps.next();
  co_await steps.close();
  BOOST_TEST(first.value() == 0);
}

BOOST_AUTO_TEST_CASE(inner_loops_over_streams_leave_nothing_in_the_outer_one) {
  constexpr int passes = 2'000;
  std::vector<std::size_t> heap;
  heap.reserve(2);
  const auto measure = [&heap](std::int64_t pass) {
    if (pass == 100 || pass == passes - 1) {
      const auto usage = ::mallinfo2();
      heap.push_back(usage.uordblks + usage.hblkhd);
    }
  };
  graph g;
  const auto total = g.for_each(
      levada::range(passes), g.constant(std::int64_t{0}), [&](integer pass, integer sum) {
        g.node(measure, pass);
        return g.for_each(levada::range(3), sum, [&](integer each, integer inner) {
          return g.node(std::plus<std::int64_t>(), inner, each);
        });
      });
  BOOST_TEST(levada::simulation().block_on(g.build(total)()) == 3 * passes);
  BOOST_TEST(heap.at(1) <= heap.at(0) + 65'536);  // Up to ten streams are open at either time.
}

BOOST_AUTO_TEST_SUITE_END()
