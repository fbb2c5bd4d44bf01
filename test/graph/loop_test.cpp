#include <algorithm>
#include <memory>
#include <tuple>
#include <vector>

#include "graph/graph_test.hpp"

BOOST_AUTO_TEST_SUITE(loops)

using namespace levada::test;
using namespace std::chrono_literals;
using levada::graph;
using levada::node_effect;
using levada::task;

LEVADA_GRAPH_TEST(a_cond_runs_only_the_branch_that_is_picked) {
  graph g;
  std::atomic<int> calls = 0;
  const auto x = g.input<int>();
  const auto picked = g.input<bool>();
  const auto counted = [&](int amount) {
    return g.node([&calls, amount](int value) { return ++calls, value + amount; }, x);
  };
  const auto y = g.cond(picked, [&] { return counted(1); }, [&] { return counted(5); });
  const auto plan = g.build(std::tuple(x, picked), y);
  const int if_true = co_await plan(1, true);
  const int if_false = co_await plan(1, false);
  BOOST_TEST(if_true == 2);
  BOOST_TEST(if_false == 6);
  BOOST_TEST(calls == 2);
}

LEVADA_GRAPH_TEST(a_cond_without_values_is_done_after_the_effects_of_its_branch) {
  graph g;
  std::vector<int> log;
  const auto picked = g.input<bool>();
  const auto write = [&log](int value) -> task<void> {
    co_await levada::yield();
    log.push_back(value);
  };
  const auto done = g.cond(
      picked, [&] { count_up(g, g.constant(0), 3, [&](number i) { g.node(write, i); }); }, [] {});
  g.node(write, g.constant(9), done);
  const auto plan = g.build(picked, std::tuple());
  co_await plan(true);
  co_await plan(false);
  BOOST_TEST(log == (std::vector{0, 1, 2, 9, 9}));
}

LEVADA_GRAPH_TEST(a_loop_runs_while_its_condition_holds) {
  for (const auto& [start, step, expected] :
       {std::tuple(1, 1, 10), std::tuple(20, 1, 20), std::tuple(1, 3, 10)}) {
    graph g;
    const auto x = g.input<int>();
    const auto amount = g.constant(step);
    const auto plan = g.build(x, g.while_loop(
                                     x, [&](number i) { return below(g, i, 10); },
                                     [&](number i) { return sum(g, i, amount); }));
    const int result = co_await plan(start);
    BOOST_TEST(result == expected);
  }
}

LEVADA_GRAPH_TEST(a_loop_carries_several_variables) {
  graph g;
  const std::tuple start(g.input<int>(), g.input<int>());
  const auto end = g.while_loop(
      start, [&](number a, number) { return below(g, a, 10); },
      [&](number a, number b) { return std::tuple(plus(g, a, 1), plus(g, b, 5)); });
  const auto [first, second] = co_await g.build(start, end)(1, 2);
  BOOST_TEST(first == 10);
  BOOST_TEST(second == 47);
}

LEVADA_GRAPH_TEST(loops_nest) {
  graph g;
  const auto zero = g.input<int>();
  const auto repeat = [&](int times, number count, auto body) {
    return std::get<1>(g.while_loop(
        std::tuple(zero, count), [&](number i, number) { return below(g, i, times); },
        [&](number i, number so_far) { return std::tuple(plus(g, i, 1), body(so_far)); }));
  };
  const auto total = repeat(2, zero, [&](number outer) {
    return repeat(3, outer, [&](number inner) { return plus(g, inner, 1); });
  });
  const int result = co_await g.build(zero, total)(0);
  BOOST_TEST(result == 6);
}

LEVADA_GRAPH_TEST(two_loops_run_side_by_side) {
  graph g;
  const auto x = g.input<int>();
  const auto idle = [](number) {};
  const std::tuple both(count_up(g, x, 4, idle), count_up(g, x, 7, idle));
  const auto [first, second] = co_await g.build(x, both)(0);
  BOOST_TEST(first == 4);
  BOOST_TEST(second == 7);
}

LEVADA_GRAPH_TEST(a_loop_on_an_untaken_branch_does_not_run) {
  graph g;
  int calls = 0;
  const auto picked = g.input<bool>();
  const auto result = g.cond(
      picked,
      [&] { return count_up(g, g.constant(0), 3, [&](number) { g.node([&calls] { ++calls; }); }); },
      [&] { return g.constant(-1); });
  const auto plan = g.build(picked, result);
  const int untaken = co_await plan(false);
  BOOST_TEST(untaken == -1);
  BOOST_TEST(calls == 0);
  const int taken = co_await plan(true);
  BOOST_TEST(taken == 3);
  BOOST_TEST(calls == 3);  // Fed by nothing at all, and still not called a fourth time.
}

LEVADA_GRAPH_TEST(a_variable_may_go_unread_and_a_body_may_give_a_constant) {
  graph g;
  std::atomic<int> unread_calls = 0;
  const auto x = g.input<int>();
  const auto [count, constant, unread] = g.while_loop(
      std::tuple(x, x, x), [&](number i, number, number) { return below(g, i, 3); },
      [&](number i, number, number) {
        return std::tuple(plus(g, i, 1), g.constant(42), g.node([&] { return ++unread_calls; }));
      });
  const auto plan = g.build(x, constant);
  const int after_some = co_await plan(0);
  const int after_none = co_await plan(5);
  BOOST_TEST(after_some == 42);
  BOOST_TEST(after_none == 5);
  BOOST_TEST(unread_calls == 0);
}

LEVADA_GRAPH_TEST(a_loop_needs_no_variable) {
  graph g;
  int left = 4;
  const auto done = g.while_loop(
      std::tuple(),
      [&] { return g.node({.effect = node_effect::in_order}, [&left] { return left-- > 0; }); },
      [] {});
  co_await g.build(done)();
  BOOST_TEST(left == -1);
}

LEVADA_GRAPH_TEST(a_sum_is_the_same_however_many_iterations_overlap) {
  for (const int limit : {1, 2, 10}) {
    graph g;
    const auto zero = g.input<int>();
    const auto end = g.while_loop(
        std::tuple(zero, zero), [&](number i, number) { return below(g, i, 5); },
        [&](number i, number s) { return std::tuple(plus(g, i, 1), sum(g, s, i)); },
        {.parallel_iterations = limit});
    const int total = co_await g.build(zero, std::get<1>(end))(0);
    BOOST_TEST(total == 10);
  }
}

LEVADA_SIMULATED_TEST(a_quick_variable_runs_ahead_of_a_slow_one_up_to_the_limit) {
  for (const int limit : {1, 2, 3, 10}) {
    graph g;
    int slow_done = 0;
    int lead = 0;
    const auto quick = [&](int i) {
      lead = std::max(lead, i + 1 - slow_done);
      return i + 1;
    };
    const auto slow = [&](int s, int i) -> task<int> {
      co_await levada::sleep_for(1s);
      ++slow_done;
      co_return s + i;
    };
    const auto zero = g.input<int>();
    const auto end = g.while_loop(
        std::tuple(zero, zero), [&](number i, number) { return below(g, i, 30); },
        [&](number i, number s) { return std::tuple(g.node(quick, i), g.node(slow, s, i)); },
        {.parallel_iterations = limit});
    const int total = co_await g.build(zero, std::get<1>(end))(0);
    BOOST_TEST(total == 435);
    BOOST_TEST(lead == limit);
  }
}

LEVADA_SIMULATED_TEST(three_ordered_steps_overlap_like_a_pipeline) {
  const auto ten_ms = [](int i) -> task<int> {
    co_await levada::sleep_for(10ms);
    co_return i;
  };
  for (const auto& [limit, expected] : {std::pair(1, 3'000), std::pair(8, 1'020)}) {
    graph g;
    const auto step = [&](number i) {
      return g.node({.effect = node_effect::in_order}, ten_ms, i);
    };
    const auto plan =
        g.build(count_up(g, g.constant(0), 100, [&](number i) { step(step(step(i))); },
                         {.parallel_iterations = limit}));
    const auto start = co_await levada::now();
    co_await plan();
    const auto end = co_await levada::now();
    BOOST_TEST((end - start) / 1.0ms == expected);
  }
}

LEVADA_SIMULATED_TEST(effects_in_any_order_overlap_and_the_loop_waits_for_them) {
  graph g;
  std::vector<int> log;
  const auto write = [&log](int i) -> task<void> {
    co_await levada::sleep_for(10s - (i * 1s));
    log.push_back(i);
  };
  const auto end = count_up(
      g, g.constant(0), 4, [&](number i) { g.node({.effect = node_effect::any_order}, write, i); });
  g.node([&log](int last) { log.push_back(last); }, end);
  co_await g.build(std::tuple())();
  BOOST_TEST(log == (std::vector{3, 2, 1, 0, 4}));
}

LEVADA_GRAPH_TEST(effects_keep_their_order_through_branches_and_every_loop_around_them) {
  graph g;
  std::vector<int> log;
  const auto write = [&log](int outer, int inner) { log.push_back((10 * outer) + inner); };
  count_up(g, g.constant(0), 5, [&](number outer) {
    count_up(g, outer, 3, [&](number inner) {
      const auto wanted = g.node([](int i) { return i != 1; }, inner);
      g.cond(wanted, [&] { g.node(write, plus(g, outer, 0), inner); }, [] {});
    });
  });
  co_await g.build(std::tuple())();
  BOOST_TEST(log == (std::vector{0, 2, 12, 22}));
}

LEVADA_GRAPH_TEST(for_each_opens_its_reader_for_every_run) {
  graph g;
  const auto total =
      g.for_each(counting_reader{5}, g.constant(0),
                 [&](number element, number so_far) { return sum(g, so_far, element); });
  const auto plan = g.build(total);
  const int first = co_await plan();
  const int second = co_await plan();
  BOOST_TEST(first == 10);
  BOOST_TEST(second == 10);
}

LEVADA_GRAPH_TEST(for_each_takes_a_stream_that_a_node_opened) {
  graph g;
  std::vector<int> log;
  count_up(g, g.constant(0), 4, [&](number epoch) {
    const auto stream = g.node([](int count) { return counting_reader{count}.open(); }, epoch);
    g.for_each(stream,
               [&](number element) { g.node([&log](int i) { log.push_back(i); }, element); });
  });
  co_await g.build(std::tuple())();
  BOOST_TEST(log == (std::vector{0, 0, 1, 0, 1, 2}));
}

LEVADA_GRAPH_TEST(a_failed_read_names_its_iteration) {
  graph g;
  const auto done =
      g.for_each(counting_reader{.count = 9, .fails_at = 4}, [](number) {}, {.name = "batches"});
  const std::string failure = co_await failure_of(g.build(done)());
  BOOST_TEST(failure == R"(node "read" in iteration 4 of frame "batches": unreadable)");
}

BOOST_AUTO_TEST_SUITE_END()
