#include <latch>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include <levada/async/all.hpp>

#include "graph/graph_test.hpp"

BOOST_AUTO_TEST_SUITE(nodes)

using namespace levada::test;
using namespace std::chrono_literals;
using levada::graph;
using levada::graph_value;
using levada::node_cost;
using levada::node_effect;
using levada::task;

using boxes = std::vector<std::unique_ptr<int>>;

LEVADA_GRAPH_TEST(a_node_has_any_number_of_inputs_and_outputs) {
  graph g;
  const auto text = g.input<std::string>();
  const auto [head, length] = g.node(
      [](const std::string& whole) -> task<std::tuple<std::string, std::size_t>> {
        co_await levada::yield();
        co_return std::tuple(whole.substr(0, 2), whole.size());
      },
      text);
  const auto mark = g.node([owned = std::make_unique<char>('!')] { return *owned; });
  const auto joined = g.node(
      [](std::string_view a, auto b, char c) { return std::string(a) + std::to_string(b) + c; },
      head, length, mark);
  const auto plan = g.build(text, std::tuple(g.after(mark), joined, text, text));
  std::string given = "a long enough text to allocate";
  const auto [result, once, twice] = co_await plan(given);
  BOOST_TEST(result == "a 30!");
  BOOST_TEST(once == given);
  BOOST_TEST(twice == given);
}

LEVADA_GRAPH_TEST(a_control_edge_orders_two_nodes) {
  graph g;
  std::vector<int> log;
  const auto write = [&log](int value) -> task<void> {
    co_await levada::yield();
    log.push_back(value);
  };
  const auto first = g.node(write, g.constant(1));
  const auto second = g.node(write, first, g.constant(2));
  g.node(write, g.constant(3), g.after(first, second));
  co_await g.build(std::tuple())();
  BOOST_TEST(log == (std::vector{1, 2, 3}));
}

LEVADA_GRAPH_TEST(only_what_an_output_or_an_effect_needs_runs) {
  graph g;
  std::atomic<int> ran = 0;
  const auto flag = [&ran](int bit) {
    return [&ran, bit](int value) { return ran |= bit, value; };
  };
  const auto x = g.input<int>();
  const auto wanted = g.node(flag(1), x);
  const auto unwanted = g.node(flag(2), wanted);
  count_up(g, unwanted, 3, [](number) {});
  g.node({.effect = node_effect::any_order}, flag(4), g.node(flag(8), x));
  co_await g.build(x, wanted)(0);
  BOOST_TEST(ran == 1 + 4 + 8);
}

LEVADA_THREADED_TEST(plain_functions_that_are_ready_run_at_the_same_time) {
  for (const node_cost cost : {node_cost::automatic, node_cost::heavy}) {
    graph g;
    std::latch both(2);
    g.node({.cost = cost}, [&both] { both.arrive_and_wait(); });
    g.node({.cost = cost}, [&both] { both.arrive_and_wait(); });
    co_await g.build(std::tuple())();
    BOOST_TEST(both.try_wait());
  }
}

BOOST_AUTO_TEST_CASE(cheap_nodes_start_no_task) {
  const auto steps_at = [](node_cost cost) {
    graph g;
    const auto end = count_up(g, g.constant(0), 200, [&](number i) {
      g.node({.effect = node_effect::any_order, .cost = cost}, [](int) {}, i);
    });
    levada::simulation world;
    world.block_on(g.build(end)());
    return world.steps();
  };
  BOOST_TEST(steps_at(node_cost::cheap) < 20U);
  BOOST_TEST(steps_at(node_cost::automatic) < 20U);
  BOOST_TEST(steps_at(node_cost::heavy) > 150U);
}

LEVADA_GRAPH_TEST(a_cheap_coroutine_may_wait_or_not) {
  graph g;
  const auto sometimes = [](int s, int i) -> task<int> {
    if (i % 3 == 0) {
      co_await levada::yield();
    }
    co_return s + i;
  };
  const auto total = g.for_each(counting_reader{10}, g.constant(0), [&](number i, number s) {
    return g.node({.cost = node_cost::cheap}, sometimes, s, i);
  });
  const int result = co_await g.build(total)();
  BOOST_TEST(result == 45);
}

LEVADA_GRAPH_TEST(a_large_value_is_shared_by_its_readers_and_moved_through_a_loop) {
  tracked::census counts;
  graph g;
  const auto large = g.input<tracked>();
  const auto shared = g.input<tracked>();
  const auto look = [](const tracked&, const tracked&) { return true; };
  const auto end = g.while_loop(
      std::tuple(g.constant(0), large), [&](number i, auto) { return below(g, i, 5); },
      [&](number i, graph_value<tracked> carried) {
        const auto changed = g.cond(
            g.node(look, carried, shared),
            [&] { return g.node([](tracked own) { return own; }, carried); },
            [&] { return carried; });
        g.node([](const tracked&) {}, shared);
        return std::tuple(plus(g, i, 1), changed);
      });
  auto run = g.build(std::tuple(large, shared), std::get<1>(end))(tracked(counts), tracked(counts));
  co_await run;
  BOOST_TEST(counts.copies == 0);
  BOOST_TEST(counts.alive == 0);
}

LEVADA_GRAPH_TEST(a_node_that_changes_its_argument_leaves_the_other_readers_alone) {
  graph g;
  const auto text = g.input<std::string>();
  const auto append = [&](char letter) {
    return g.node([letter](std::string&& own) { return std::move(own += letter); }, text);
  };
  auto run = g.build(text, std::tuple(append('a'), append('b'), text))("x");
  const auto [a, b, same] = co_await run;
  BOOST_TEST(a + " " + b + " " + same == "xa xb x");
}

LEVADA_GRAPH_TEST(a_value_that_cannot_be_copied_is_made_for_each_run_and_moved) {
  graph g;
  const auto full = g.while_loop(
      g.node([] { return boxes(); }),
      [&](auto list) { return g.node([](const boxes& all) { return all.size() < 3; }, list); },
      [&](auto list) {
        return g.node(
            [](boxes all) -> task<boxes> {
              all.push_back(std::make_unique<int>(7));
              co_return all;
            },
            list);
      });
  const auto plan = g.build(full);
  for (int run = 0; run < 2; ++run) {
    const boxes result = co_await plan();
    BOOST_TEST(result.size() == 3U);
  }
}

BOOST_AUTO_TEST_CASE(moving_a_value_that_cannot_be_copied_must_come_after_its_readers) {
  const auto take = [](boxes all) { return all.size(); };
  const auto look = [](const boxes& all) { return all.size(); };
  graph g;
  const auto list = g.input<boxes>("list");
  const auto looked = g.node({.name = "look"}, look, list);
  const auto racing = g.node({.name = "take"}, take, list);
  const auto waiting = g.node(take, list, g.after(looked));
  const auto constant = g.node(take, g.constant(boxes()));
  const auto refusal = [&](auto... outputs) {
    return refusal_of([&] { return g.build(list, std::tuple(outputs...)); });
  };
  BOOST_TEST(says(refusal(looked, racing),
                  R"(node "take" moves the value of node "list", which cannot be copied, but )"
                  R"(node "look" may still be reading it)"));
  BOOST_TEST(says(refusal(racing, list), "an output may still be reading it"));
  BOOST_TEST(says(refusal(list, list), "an output may still be reading it"));
  BOOST_TEST(says(refusal(constant), "other runs or iterations need it"));
  BOOST_TEST(refusal(looked, waiting) == "not refused");
  BOOST_TEST(refusal(looked, list) == "not refused");
}

LEVADA_GRAPH_TEST(a_value_that_cannot_be_copied_is_not_moved_from_under_a_reader_past_a_switch) {
  graph g;
  const auto list = g.input<boxes>();
  const auto passed = g.switch_on(list, g.constant(true)).if_true;
  const auto taken =
      g.node({.name = "take"}, [](boxes all) { return all.size(); }, list, g.after(passed));
  const auto looked = g.node([](const boxes& all) { return all.size(); }, passed, g.after(taken));
  auto run = g.build(list, looked)(boxes(1));
  const std::string failure = co_await failure_of(std::move(run));
  BOOST_TEST(
      says(failure, R"(node "take": a value that cannot be copied must have no other reader)"));
}

LEVADA_GRAPH_TEST(a_pure_constant_subgraph_runs_once_for_many_runs_at_once) {
  graph g;
  std::atomic<int> pure_calls = 0;
  std::atomic<int> effect_calls = 0;
  const auto square = [&pure_calls](int value) -> task<int> {
    ++pure_calls;
    co_await levada::yield();
    co_return value* value;
  };
  const auto sixteen = g.while_loop(
      g.constant(2), [&](number i) { return below(g, i, 10); },
      [&](number i) { return g.node(square, i); });
  const auto x = g.input<int>();
  const auto untaken = g.switch_on(sixteen, g.constant(false)).if_true;
  g.node([&effect_calls](int) { ++effect_calls; }, sixteen);
  const auto plan = g.build(x, g.merge(sum(g, x, untaken), sum(g, x, sixteen)).value);

  std::vector<task<int>> runs;
  for (int i = 0; i < 4; ++i) {
    runs.push_back(plan(i));
  }
  const auto results = co_await levada::all(std::move(runs));
  const int later = co_await plan(100);
  BOOST_TEST(results == (std::vector{16, 17, 18, 19}));
  BOOST_TEST(later == 116);
  BOOST_TEST(pure_calls == 2);
  BOOST_TEST(effect_calls == 5);
}

LEVADA_TEST(a_constant_that_failed_is_tried_again) {
  graph g;
  int calls = 0;
  const auto plan = g.build(g.node({.name = "load"}, [&calls] {
    return ++calls == 1 ? throw levada::data_error("not yet") : 7;
  }));
  const std::string failure = co_await failure_of(plan());
  const int second = co_await plan();
  const int third = co_await plan();
  BOOST_TEST(failure == R"(node "load": not yet)");
  BOOST_TEST(second + third == 14);
  BOOST_TEST(calls == 2);
}

BOOST_AUTO_TEST_SUITE_END()
