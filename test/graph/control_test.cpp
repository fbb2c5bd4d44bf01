#include <stdexcept>
#include <tuple>
#include <utility>
#include <vector>

#include "graph/graph_test.hpp"

BOOST_AUTO_TEST_SUITE(control_nodes)

using namespace levada::test;
using namespace std::chrono_literals;
using levada::frame_options;
using levada::graph;
using levada::task;

namespace {

int same(int value) { return value; }
bool under(int value, int end) { return value < end; }
int successor(int value) { return value + 1; }

/// `while (x < end) ++x`, from the five control nodes.
number count_by_hand(graph& g, number x, number end, frame_options frame) {
  const auto merged = g.merge(g.enter(x, frame));
  const auto sides =
      g.switch_on(merged.value, g.node(under, merged.value, g.enter_constant(end, frame)));
  g.loop_back(g.next_iteration(g.node(successor, sides.if_true)), merged);
  return g.exit(sides.if_false);
}

}  // namespace

LEVADA_GRAPH_TEST(a_merge_forwards_the_live_side_of_a_switch_with_its_index) {
  graph g;
  const auto x = g.input<int>();
  const auto picked = g.input<bool>();
  const auto sides = g.switch_on(x, picked);
  const auto merged = g.merge(plus(g, sides.if_false, 5), plus(g, sides.if_true, 1));
  const auto plan = g.build(std::tuple(x, picked), std::tuple(merged.value, merged.index));
  const auto if_true = co_await plan(1, true);
  const auto if_false = co_await plan(1, false);
  BOOST_TEST((if_true == std::tuple(2, 1U)));
  BOOST_TEST((if_false == std::tuple(6, 0U)));
}

LEVADA_SIMULATED_TEST(a_merge_takes_the_first_live_input_and_ignores_the_rest) {
  graph g;
  const auto delayed = [](int seconds) -> task<int> {
    co_await levada::sleep_for(seconds * 1s);
    co_return seconds;
  };
  const auto x = g.input<int>();
  const auto late = g.node(delayed, plus(g, x, 1));
  const auto merged =
      g.merge(late, g.node(delayed, x), g.switch_on(late, g.constant(false)).if_true);
  int calls = 0;
  g.node([&calls](int) { ++calls; }, merged.value);
  const auto first = co_await g.build(x, std::tuple(merged.value, merged.index))(1);
  BOOST_TEST((first == std::tuple(1, 1U)));
  BOOST_TEST(calls == 1);
}

LEVADA_GRAPH_TEST(deadness_passes_data_edges_control_edges_merges_and_frames) {
  graph g;
  std::atomic<int> calls = 0;
  const auto note = [&calls](int) { ++calls; };
  const auto x = g.input<int>();
  const auto dead = g.switch_on(x, g.constant(false)).if_true;
  g.node(note, plus(g, dead, 1));
  g.node(note, x, g.after(dead));
  g.node(note, g.merge(dead, plus(g, dead, 1)).value);
  g.node(note, count_by_hand(g, dead, g.constant(3), {.name = "by hand"}));
  g.node(note, count_up(g, dead, 3, [&](number i) { g.node(note, i); }));
  co_await g.build(x, std::tuple())(0);
  BOOST_TEST(calls == 0);
}

LEVADA_GRAPH_TEST(a_loop_made_by_hand_waits_for_a_late_constant) {
  for (const int limit : {1, 10}) {
    graph g;
    const auto x = g.input<int>();
    const auto end = plus(g, plus(g, x, 4), 5);
    const auto last = count_by_hand(g, x, end, {.name = "count", .parallel_iterations = limit});
    const int result = co_await g.build(x, last)(1);
    BOOST_TEST(result == 10);
  }
}

LEVADA_GRAPH_TEST(a_late_constant_reaches_the_iterations_that_ran_ahead) {
  graph g;
  std::vector<int> log;
  const auto x = g.input<int>();
  const auto late = plus(g, plus(g, x, 50), 50);
  count_up(g, x, 4,
           [&](number i) { g.node([&log](int a, int b) { log.push_back(a + b); }, i, late); });
  co_await g.build(x, std::tuple())(0);
  BOOST_TEST(log == (std::vector{100, 101, 102, 103}));
}

LEVADA_GRAPH_TEST(a_while_loop_may_stand_in_a_frame_made_by_hand) {
  graph g;
  const auto x = g.input<int>();
  const auto inner = g.while_loop(
      g.enter(x, {.name = "once"}),
      [&](number i) { return g.node([](int now) { return now < 3; }, i); },
      [&](number i) { return g.node(successor, i); }, {.name = "inner"});
  BOOST_TEST(g.parent_of("inner").value() == "once");
  const int result = co_await g.build(x, g.exit(inner))(0);
  BOOST_TEST(result == 3);
}

LEVADA_TEST(a_dead_output_is_named) {
  graph g;
  const auto picked = g.input<bool>();
  const auto plan =
      g.build(picked, g.node({.name = "total"}, same, g.switch_on(g.constant(1), picked).if_true));
  const int live = co_await plan(true);
  const std::string failure = co_await failure_of(plan(false));
  BOOST_TEST(live == 1);
  BOOST_TEST(says(failure, R"(node "total": a graph's output must be live, but is dead)"));
}

LEVADA_TEST(mistakes_that_only_a_run_shows_are_errors_and_not_hangs) {
  const frame_options frame{.name = "loop"};
  graph g;
  const auto x = g.input<int>();
  const auto entered = g.enter(x, frame);
  const auto merged = g.merge(entered);
  const auto goes_on = g.node([](int i) { return i < 2; }, merged.value);
  g.loop_back(g.next_iteration(g.node(successor, g.switch_on(merged.value, goes_on).if_true)),
              merged);
  const std::string twice = co_await failure_of(g.build(x, g.exit(merged.value))(0));
  BOOST_TEST(says(twice, R"(in iteration 1 of frame "loop": an exit must be live in one)"));

  // `entered` exists only in iteration 0.
  const frame_options inner{.name = "inner"};
  g.node([](int, int) {}, g.enter(merged.value, inner), g.enter(entered, inner));
  const std::string stuck = co_await failure_of(g.build(x, std::tuple())(0));
  BOOST_TEST(says(stuck, R"(every enter of frame "inner" must get a value)"));
}

BOOST_AUTO_TEST_CASE(frames_and_their_parents_can_be_asked) {
  graph g;
  const auto x = g.input<int>();
  std::string innermost;
  const auto end =
      count_up(g, x, 2,
               [&](number i) {
                 BOOST_TEST(g.frame_of(i) == "epochs");
                 count_up(g, i, 3, [&](number j) { innermost = g.frame_of(plus(g, j, 1)); });
               },
               {.name = "epochs"});
  BOOST_TEST(g.frame_of(end) == "");
  BOOST_TEST(g.parent_of(innermost).value() == "epochs");
  BOOST_TEST(g.parent_of("epochs").value() == "");
  BOOST_TEST(!g.parent_of("").has_value());
  BOOST_TEST(says(refusal_of([&] { return g.parent_of("nowhere"); }), "no frame called"));
}

BOOST_AUTO_TEST_CASE(a_frame_has_a_name_of_its_own_and_one_limit) {
  graph g;
  const auto x = g.input<int>();
  const auto loop = [&](frame_options frame) { return count_up(g, x, 2, [](number) {}, frame); };
  loop({.name = "a"});
  static_cast<void>(g.enter(x, {.name = "b"}));
  BOOST_TEST(says(refusal_of([&] { return loop({.name = "a"}); }), R"("a" is taken)"));
  BOOST_TEST(says(refusal_of([&] { return loop({.name = "b"}); }), R"("b" is taken)"));
  BOOST_TEST(says(refusal_of([&] { return g.enter(x, {.name = "a"}); }), R"("a" is taken)"));
  BOOST_TEST(says(refusal_of([&] { return g.enter(x, {}); }), "must have a name"));
  BOOST_TEST(says(refusal_of([&] { return loop({.parallel_iterations = 0}); }),
                  "parallel_iterations must be"));
  BOOST_TEST(says(refusal_of([&] { return g.enter(x, {.name = "b", .parallel_iterations = 2}); }),
                  "must be 10 as at the other enters"));
  BOOST_TEST(refusal_of([&] { return g.build(x, x); }) == "not refused");
}

BOOST_AUTO_TEST_CASE(validation_names_the_node_that_is_in_two_frames) {
  graph g;
  const auto x = g.input<int>();
  g.node({.name = "torn"}, under, g.enter(x, {.name = "a"}), x);
  BOOST_TEST(says(refusal_of([&] { return g.build(x, x); }),
                  R"(node "torn" must be in one frame, but has inputs from frame "a" and the )"));

  graph h;
  const auto y = h.input<int>();
  static_cast<void>(h.enter(h.enter(y, {.name = "a"}), {.name = "a"}));
  BOOST_TEST(says(refusal_of([&] { return h.build(y, y); }),
                  R"(must enter frame "a" from the outermost frame, but is in frame "a")"));
}

BOOST_AUTO_TEST_CASE(validation_names_a_cycle_without_a_next_iteration) {
  graph g;
  const auto x = g.input<int>();
  const auto merged = g.merge(x);
  g.loop_back(g.node(same, merged.value), merged);
  BOOST_TEST(says(refusal_of([&] { return g.build(x, x); }),
                  R"(must pass a next-iteration node, but the one through node "merge#1")"));

  // A frame is left only when all its enters have come, so none can wait for one of its exits.
  graph h;
  const auto y = h.input<int>();
  static_cast<void>(h.enter(h.exit(h.enter(y, {.name = "a"})), {.name = "a"}));
  BOOST_TEST(says(refusal_of([&] { return h.build(y, y); }), "a cycle must pass"));
}

BOOST_AUTO_TEST_CASE(an_exit_and_a_next_iteration_need_a_frame) {
  for (const bool leaves : {true, false}) {
    graph g;
    const auto x = g.input<int>();
    static_cast<void>(leaves ? g.exit(x) : g.next_iteration(x));
    BOOST_TEST(says(refusal_of([&] { return g.build(x, x); }), "must be inside a frame"));
  }
}

BOOST_AUTO_TEST_CASE(a_value_is_used_only_where_it_exists) {
  graph g;
  graph other;
  const auto x = g.input<int>("x");
  number leaked;
  BOOST_TEST(says(refusal_of([&] { return g.node(same, leaked); }), "never set"));
  BOOST_TEST(says(refusal_of([&] { return other.node(same, x); }), "from another"));
  count_up(g, x, 2, [&](number i) { leaked = g.node({.name = "inner"}, same, i); });
  BOOST_TEST(says(refusal_of([&] { return g.node(same, leaked); }),
                  R"(node "inner" must be used inside its loop or branch)"));
  BOOST_TEST(says(refusal_of([&] { return g.build(x, leaked); }), R"("inner" is inside one)"));
  BOOST_TEST(says(refusal_of([&] { return g.build(x, g.enter(x, {.name = "a"})); }), "inside one"));
}

BOOST_AUTO_TEST_CASE(a_plan_lists_each_input_that_it_needs_once) {
  graph g;
  const auto x = g.input<int>("x");
  const auto y = g.node(same, x);
  BOOST_TEST(says(refusal_of([&] { return g.build(y); }), R"(input "x" is needed)"));
  BOOST_TEST(says(refusal_of([&] { return g.build(std::tuple(x, x), y); }), "listed once"));
  BOOST_TEST(says(refusal_of([&] { return g.build(y, y); }), "must come from input()"));
}

BOOST_AUTO_TEST_CASE(a_graph_with_half_a_loop_is_refused) {
  graph g;
  const auto x = g.input<int>();
  BOOST_CHECK_THROW(count_up(g, x, 2, [](number) { throw std::runtime_error("oops"); }),
                    std::runtime_error);
  BOOST_TEST(says(refusal_of([&] { return g.build(x, x); }), "must be complete"));
}

BOOST_AUTO_TEST_CASE(a_value_loops_back_only_to_a_merge) {
  graph g;
  const auto x = g.input<int>("x");
  auto merged = g.merge(x);
  merged.value = x;
  BOOST_TEST(says(refusal_of([&] { g.loop_back(x, merged); }),
                  R"(must loop back to a merge, but "x" is none)"));
}

BOOST_AUTO_TEST_CASE(values_follow_a_moved_graph_and_what_is_left_refuses) {
  graph first;
  const auto x = first.input<int>();
  graph second = std::move(first);
  graph third;
  third = std::move(second);
  const auto plan = third.build(x, third.node(successor, x));
  BOOST_TEST(levada::simulation().block_on(plan(1)) == 2);
  // NOLINTNEXTLINE(bugprone-use-after-move)
  BOOST_TEST(says(refusal_of([&] { return first.constant(1); }), "was moved from"));
}

BOOST_AUTO_TEST_SUITE_END()
