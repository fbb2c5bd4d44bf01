#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include <malloc.h>

#include <levada/async/all.hpp>

#include "graph/graph_test.hpp"

BOOST_AUTO_TEST_SUITE(runs)

using namespace levada::test;
using namespace std::chrono_literals;
using levada::graph;
using levada::node_cost;
using levada::node_effect;
using levada::task;

namespace {

/// Nested loops that keep large values in slots, constants, exits and waiting nodes.
levada::graph_plan<int(int)> busy_plan(tracked::census& counts) {
  graph g;
  const auto make = [&counts](int) -> task<tracked> {
    tracked made(counts);
    co_await levada::yield();
    co_return made;
  };
  const auto fails_at = g.input<int>();
  const auto check = [](int i, int bad, const tracked&, const tracked&) {
    if (i == bad) {
      throw std::out_of_range("too far");
    }
  };
  const auto outer = g.node(make, fails_at);
  const auto end =
      count_up(g, g.constant(0), 3,
               [&](number epoch) {
                 g.for_each(counting_reader{3}, g.node(make, epoch),
                            [&](number i, auto carried) {
                              const auto position =
                                  g.node([](int e, int at) { return (10 * e) + at; }, epoch, i);
                              g.node({.name = "check"}, check, position, fails_at, carried, outer);
                              return g.node(make, i);
                            },
                            {.name = "batches", .parallel_iterations = 2});
               },
               {.name = "epochs"});
  return g.build(fails_at, end);
}

std::size_t count_of(const std::string& text, std::string_view part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) {
    ++count;
  }
  return count;
}

}  // namespace

LEVADA_GRAPH_TEST(an_error_names_its_node_frames_and_iterations_and_leaves_nothing_behind) {
  tracked::census counts;
  const auto plan = busy_plan(counts);
  std::optional<levada::graph_error> failure;
  try {
    co_await plan(12);
  } catch (const levada::graph_error& thrown) {
    failure = thrown;
  }
  BOOST_TEST_REQUIRE(failure.has_value());
  BOOST_TEST(failure->what() == R"(node "check" in iteration 2 of frame "batches", )"
                                R"(in iteration 1 of frame "epochs": too far)");
  BOOST_TEST(failure->node() == "check");
  BOOST_TEST_REQUIRE(failure->frames().size() == 2U);
  BOOST_TEST(failure->frames()[0].frame == "epochs");
  BOOST_TEST(failure->frames()[1].iteration == 2U);
  BOOST_CHECK_THROW(std::rethrow_exception(failure->cause()), std::out_of_range);
  BOOST_TEST(counts.alive == 0);

  const int next_run = co_await plan(-1);
  BOOST_TEST(next_run == 3);
}

LEVADA_GRAPH_TEST(an_error_cancels_the_nodes_that_wait) {
  for (const node_cost cost : {node_cost::cheap, node_cost::heavy}) {
    tracked::census counts;
    graph g;
    const auto hang = [&counts]() -> task<void> {
      const tracked held(counts);
      co_await levada::sleep_for(1000h);
    };
    g.node(hang);
    g.node(hang);
    const auto x = g.input<int>();
    g.node({.name = "bad", .cost = cost}, [](int) { throw 42; }, plus(g, x, 1));
    const std::string failure = co_await failure_of(g.build(x, std::tuple())(0));
    BOOST_TEST(says(failure, R"(node "bad": )"));
    BOOST_TEST(counts.alive == 0);
  }
}

LEVADA_GRAPH_TEST(a_node_that_throws_cancelled_unasked_fails_the_run) {
  const auto give_up = [](int) -> task<int> {
    co_await levada::yield();
    throw levada::cancelled();
  };
  for (const node_cost cost : {node_cost::cheap, node_cost::heavy}) {
    graph g;
    const auto x = g.input<int>();
    const auto plan = g.build(x, g.node({.name = "quits", .cost = cost}, give_up, x));
    const std::string failure = co_await failure_of(plan(0));
    BOOST_TEST(says(failure, R"(node "quits": )"));
  }
}

LEVADA_TEST(an_error_stops_an_endless_loop_of_cheap_nodes) {
  graph g;
  const auto x = g.input<int>();
  const auto never =
      g.while_loop(x, [&](number) { return g.constant(true); }, [](number i) { return i; });
  g.node({.name = "bad"}, [](int) { throw levada::data_error("no"); }, plus(g, x, 1));
  const std::string failure = co_await failure_of(g.build(x, never)(0));
  BOOST_TEST(failure == R"(node "bad": no)");
}

BOOST_AUTO_TEST_CASE(an_endless_loop_of_cheap_nodes_notices_cancellation) {
  graph g;
  const auto x = g.input<int>();
  const auto plan = g.build(
      x, g.while_loop(x, [&](number) { return g.constant(true); }, [](number i) { return i; }));
  BOOST_CHECK_THROW(levada::simulation({.cancel_at_step = 3}).block_on(plan(0)), levada::cancelled);
}

BOOST_AUTO_TEST_CASE(a_run_that_is_cancelled_at_any_step_leaves_nothing_behind) {
  levada::for_each_seed(3, [](std::uint64_t seed) {
    tracked::census counts;
    levada::simulation whole({.seed = seed});
    whole.block_on(busy_plan(counts)(-1));
    std::uint64_t cancellations = 0;
    for (std::uint64_t step = 0; step < whole.steps(); ++step) {
      const auto plan = busy_plan(counts);
      try {
        BOOST_TEST(levada::simulation({.seed = seed, .cancel_at_step = step}).block_on(plan(-1)) ==
                   3);
      } catch (const levada::cancelled&) {
        ++cancellations;
      }
      BOOST_TEST_REQUIRE(counts.alive == 0);
    }
    BOOST_TEST(cancellations > whole.steps() / 2);
  });
}

LEVADA_TEST(one_plan_runs_many_times_at_once_and_inside_another) {
  graph inner;
  const auto reader = inner.input<counting_reader>();
  const auto total = inner.for_each(reader, inner.constant(0),
                                    [&](number i, number s) { return sum(inner, s, i); });
  graph outer;
  const auto x = outer.input<counting_reader>();
  const auto plan = outer.build(x, outer.node(inner.build(reader, total), x));

  std::vector<task<int>> many;
  std::vector<int> expected;
  for (int count = 0; count < 24; ++count) {
    many.push_back(plan(counting_reader{count}));
    expected.push_back(count * (count - 1) / 2);
  }
  const auto results = co_await levada::all(std::move(many));
  BOOST_TEST(results == expected);
}

BOOST_AUTO_TEST_CASE(a_million_iterations_run_in_constant_memory) {
  constexpr int iterations = 1'000'000;
  std::vector<std::size_t> heap;
  heap.reserve(2);
  const auto step = [&heap](int i) {
    if (i == 1'000 || i == iterations - 1) {
      const auto usage = ::mallinfo2();
      heap.push_back(usage.uordblks + usage.hblkhd);
    }
    return i + 1;
  };
  graph g;
  const auto x = g.input<int>();
  const auto end = g.while_loop(
      x, [&](number i) { return g.node([](int now) { return now < iterations; }, i); },
      [&](number i) { return g.node(step, i); });
  BOOST_TEST(levada::simulation().block_on(g.build(x, end)(0)) == iterations);
  BOOST_TEST(heap.at(1) <= heap.at(0) + 4'096);
}

LEVADA_THREADED_TEST(a_long_chain_needs_no_deep_stack) {
  graph g;
  const auto x = g.input<int>();
  number last = x;
  for (int i = 0; i < 20'000; ++i) {
    last = g.merge(g.node([](int value) { return value + 1; }, last)).value;
  }
  const int result = co_await g.build(x, last)(0);
  BOOST_TEST(result == 20'000);
}

LEVADA_SIMULATED_TEST(a_trace_has_a_span_for_each_call) {
  const levada::trace timeline;
  graph g;
  const auto write = [](int) -> task<void> { co_await levada::sleep_for(7ms); };
  const auto twice = [](int i) { return 2 * i; };
  const auto body = [&](number i) {
    g.node({.name = "write"}, write, g.node({.name = "twice", .cost = node_cost::cheap}, twice, i));
  };
  co_await g.build(count_up(g, g.constant(0), 3, body, {.name = "rows"}), {.trace = &timeline})();
  const std::string json = timeline.to_json();
  BOOST_TEST(count_of(json, R"("name":"write rows[)") == 3U);
  BOOST_TEST(count_of(json, R"("name":"twice rows[)") == 3U);
  BOOST_TEST(count_of(json, R"("name":"write rows[2]")") == 1U);
  BOOST_TEST(count_of(json, R"("dur":7E3)") == 3U);
}

BOOST_AUTO_TEST_CASE(a_drawing_nests_frames_as_clusters_and_keeps_names_as_text) {
  graph g;
  const auto x = g.input<int>("a \"b\" \\N &lt;\n}");
  g.node({.name = "unneeded"}, [](int value) { return value; }, x);
  const auto inner = [&](number) { g.node({.name = "innermost"}, [] {}); };
  const auto outer = [&](number i) { count_up(g, i, 3, inner, {.name = "in\"ner"}); };
  const std::string dot = g.build(x, count_up(g, x, 2, outer, {.name = "outer"})).to_dot();

  BOOST_TEST(says(dot, R"(label="a \"b\" \\N &amp;lt;\n}")"));
  BOOST_TEST(count_of(dot, "unneeded") == 0U);
  BOOST_TEST(count_of(dot, "subgraph cluster_") == 2U);
  BOOST_TEST(says(dot, "style=dashed"));
  const auto inner_cluster = dot.find(R"(label="in\"ner (10 at once))");
  BOOST_TEST(dot.find("label=\"outer (10 at once)") < inner_cluster);
  BOOST_TEST(inner_cluster < dot.find("innermost"));
  BOOST_TEST(dot.find("innermost") < dot.find("  }\n  }\n"));
}

BOOST_AUTO_TEST_SUITE_END()
