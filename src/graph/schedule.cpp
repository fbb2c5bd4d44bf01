#include "graph/schedule.hpp"

#include <algorithm>
#include <unordered_map>

namespace levada::detail::flow {
namespace {

class layout_pass {
 public:
  layout_pass(const model& graph, schedule& made)
      : graph_(graph), made_(made), step_of_(graph.nodes.size()), way_in_(graph.frames.size()) {
    made.frames.resize(graph.frames.size());
    for (frame_id id = 0; id < graph.frames.size(); ++id) {
      made.frames[id].source = &graph.frames[id];
      made.frames[id].number = id;
    }
  }

  void add_input(port given, std::uint32_t position) {
    step& added = add_step(op::input, outermost, 0, 1);
    added.position = position;
    given_[key_of(given)] = &added;
  }

  void add_node(node_id id) {
    const node& source = graph_.nodes[id];
    // A merge keeps the value that won, and its index.
    const auto inputs = source.kind == op::merge ? 2 : source.inputs.size();
    step& added = add_step(source.kind, source.frame, inputs, source.outputs);
    added.source = &source;
    step_of_[id] = &added;

    frame_layout& here = made_.frames[source.frame];
    if (source.kind == op::function) {
      add_function(added, here);
    } else if (source.kind == op::exit) {
      added.position = static_cast<std::uint32_t>(here.exits.size());
      here.exits.push_back(&added);
    } else if (enters(source.kind)) {
      frame_layout& entered = made_.frames[source.output_frame];
      added.entered = &entered;
      if (entered.enters++ == 0) {
        entered.position = here.children++;
        way_in_[source.output_frame] = source.inputs[0];
      }
    }
  }

  void connect_node(node_id id) {
    const node& source = graph_.nodes[id];
    for (std::uint32_t input = 0; input < source.inputs.size(); ++input) {
      connect(source.inputs[input], *step_of_[id], input, delivery::copy);
    }
    for (const port earlier : source.after) {
      connect(earlier, *step_of_[id], 0, delivery::control);
    }
  }

  void add_output(port wanted, std::uint32_t position) {
    step& added = add_step(op::output, outermost, 1, 0);
    added.position = position;
    connect(wanted, added, 0, delivery::copy);
  }

  /// A frame with in-order steps is itself in order in the frame around it. Inner frames go first.
  void add_turns() {
    for (auto id = static_cast<frame_id>(made_.frames.size()); id-- > 1;) {
      frame_layout& inner = made_.frames[id];
      const frame_id parent = inner.source->parent;
      if (!inner.in_order.empty() && parent != outermost) {
        step& turn = add_step(op::enter_turn, parent, 0, 0);
        turn.entered = &inner;
        put_in_order(turn, made_.frames[parent]);
        connect(way_in_[id], turn, 0, delivery::control);
        inner.turn = &turn;
        ++inner.enters;
      }
    }
  }

  void finish() {
    for (step& each : made_.steps) {
      for (fan& edges : each.fans) {
        const auto last = std::find_if(edges.rbegin(), edges.rend(),
                                       [](const edge& out) { return out.how == delivery::copy; });
        if (last != edges.rend()) {
          last->how = delivery::move;
        }
      }
    }
    for (const step* const each : outermost_steps_) {
      if (made_.frames[outermost].first_iteration[each->progress].awaited == 0) {
        made_.sources.push_back(each);
      }
    }
  }

 private:
  step& add_step(op kind, frame_id inside, std::size_t inputs, std::uint32_t outputs) {
    frame_layout& here = made_.frames[inside];
    step& added = made_.steps.emplace_back();
    added.kind = kind;
    added.progress = static_cast<std::uint32_t>(here.first_iteration.size());
    added.first_slot = here.slots;
    added.inputs = static_cast<std::uint32_t>(inputs);
    added.outputs = outputs;
    added.fans.resize(outputs);
    here.first_iteration.emplace_back();
    here.later_iteration.emplace_back();
    here.slots += added.inputs + (kind == op::function ? outputs : 0);
    if (inside == outermost) {
      outermost_steps_.push_back(&added);
    }
    return added;
  }

  static void add_function(step& added, frame_layout& here) {
    const node& source = *added.source;
    if (const auto* const plain = std::get_if<plain_kernel>(&source.work)) {
      added.plain = plain->get();
      added.timed = source.cost == node_cost::automatic;
    } else {
      added.coroutine = std::get<coroutine_kernel>(source.work).get();
    }
    added.slowness = added.plain != nullptr && source.cost == node_cost::cheap ? 0 : 1;
    if (source.effect == node_effect::in_order && source.frame != outermost) {
      put_in_order(added, here);
    }
  }

  static void put_in_order(step& ordered, frame_layout& here) {
    ordered.in_order = true;
    here.in_order.push_back(&ordered);
    ++here.first_iteration[ordered.progress].awaited;
    ++here.later_iteration[ordered.progress].awaited;
  }

  void connect(port from, const step& target, std::uint32_t input, delivery how) {
    const node& source = graph_.nodes[from.node];
    const bool into_merge = target.kind == op::merge;
    fan& edges = step_of_[from.node] != nullptr ? step_of_[from.node]->fans[from.output]
                                                : given_.at(key_of(from))->fans[0];
    edges.push_back({.target = &target,
                     .progress = target.progress,
                     .slot = target.first_slot + (into_merge ? 0 : input),
                     .input = input,
                     .how = how,
                     .into_merge = into_merge,
                     .drops_dead = target.kind == op::exit || target.kind == op::next_iteration});

    // A merge does not count on an input that never comes to that iteration.
    frame_layout& here = made_.frames[source.output_frame];
    if (!into_merge || source.kind != op::next_iteration) {
      ++here.first_iteration[target.progress].awaited;
    }
    if (!into_merge || source.kind != op::enter) {
      ++here.later_iteration[target.progress].awaited;
    }
  }

  const model& graph_;
  schedule& made_;
  std::vector<step*> step_of_;
  std::vector<port> way_in_;  ///< For each frame, what one of its enters reads.
  std::unordered_map<std::uint64_t, step*> given_;
  std::vector<const step*> outermost_steps_;
};

}  // namespace

schedule::schedule(const model& graph, const node_set& members, const ports& given,
                   const ports& wanted)
    : outputs(wanted.size()) {
  layout_pass pass(graph, *this);
  for (std::uint32_t position = 0; position < given.size(); ++position) {
    pass.add_input(given[position], position);
  }
  for (node_id id = 0; id < members.size(); ++id) {
    if (members[id]) {
      pass.add_node(id);
    }
  }
  for (node_id id = 0; id < members.size(); ++id) {
    if (members[id]) {
      pass.connect_node(id);
    }
  }
  for (std::uint32_t position = 0; position < wanted.size(); ++position) {
    pass.add_output(wanted[position], position);
  }
  pass.add_turns();
  pass.finish();
}

}  // namespace levada::detail::flow
