// Graphs and loop frames.

#include "released/names.hpp"

namespace user {

void graphs(const levada::trace& timeline, const levada::graph_error& failure) {
  using value = levada::graph_value<int>;
  static_assert(std::same_as<value::value_type, int>);
  levada::graph graph;
  const value x = graph.input<int>("x");
  const levada::graph_value<bool> holds = graph.constant(true, "holds");
  const levada::node_options options{
      .name = "node", .effect = levada::node_effect::none, .cost = levada::node_cost::automatic};
  const levada::frame_options frame{.name = "frame", .parallel_iterations = 2};
  use(levada::node_effect::any_order, levada::node_effect::in_order, levada::node_cost::cheap,
      levada::node_cost::heavy);

  const auto keep = [](value kept) { return kept; };
  const auto choose = [&] { return x; };
  const levada::switch_outputs<int> sides = graph.switch_on(x, holds);
  const levada::merge_outputs<int> merged = graph.merge(sides.if_false, sides.if_true);
  are<value>(graph.node(options, std::negate<int>(), x), graph.node(std::plus<int>(), x, x),
             graph.cond(holds, choose, choose),
             graph.while_loop(
                 x, [&](value /*now*/) { return holds; }, keep, frame),
             graph.for_each(levada::from({1}), x, [](value each, value /*sum*/) { return each; }),
             merged.value, graph.enter(x, frame), graph.enter_constant(x, frame),
             graph.next_iteration(x), graph.exit(x));
  are<levada::graph_value<void>>(graph.after(x, merged.index),
                                 graph.for_each(levada::from({1}), [](value /*each*/) {}, frame));
  graph.loop_back(x, merged);
  use(graph.parent_of(graph.frame_of(x)), graph.build(x));

  const levada::graph_plan<int(int)> plan =
      graph.build(x, x, levada::plan_options{.trace = &timeline});
  are<levada::task<int>>(plan(1));
  const levada::frame_iteration& around = failure.frames()[0];
  use(plan.to_dot(), failure.node(), failure.cause(), around.frame, around.iteration);
}

}  // namespace user
