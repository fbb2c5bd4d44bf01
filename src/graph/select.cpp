#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include <fmt/format.h>

#include <levada/base/error.hpp>

#include "graph/model.hpp"

namespace levada::detail::flow {
namespace {

/// The `count` vertices' flags for `start` and all that it leads to.
template <class Neighbours>
node_set reach(std::size_t count, std::vector<node_id> start, Neighbours for_each_neighbour) {
  node_set reached(count);
  while (!start.empty()) {
    const node_id next = start.back();
    start.pop_back();
    if (!reached[next]) {
      reached[next] = true;
      for_each_neighbour(next, [&](node_id neighbour) { start.push_back(neighbour); });
    }
  }
  return reached;
}

node_set needed_nodes(const model& graph, const ports& outputs) {
  std::vector<node_id> wanted;
  for (const port end : outputs) {
    wanted.push_back(end.node);
  }
  for (node_id id = 0; id < graph.nodes.size(); ++id) {
    if (graph.nodes[id].effect != node_effect::none) {
      wanted.push_back(id);
    }
  }
  return reach(graph.nodes.size(), std::move(wanted), [&](node_id id, auto visit) {
    graph.nodes[id].for_each_source([&](port source) { visit(source.node); });
  });
}

void check_inputs(const model& graph, const ports& inputs, const node_set& needed) {
  node_set given(graph.nodes.size());
  for (const port end : inputs) {
    const node& each = graph.nodes[end.node];
    if (each.kind != op::input) {
      throw usage_error(
          fmt::format("a plan's input must come from input(), but is node \"{}\"", each.name));
    }
    if (given[end.node]) {
      throw usage_error(fmt::format("input \"{}\" must be listed once, but is twice", each.name));
    }
    given[end.node] = true;
  }
  for (node_id id = 0; id < graph.nodes.size(); ++id) {
    if (graph.nodes[id].kind == op::input && needed[id] && !given[id]) {
      throw usage_error(fmt::format("input \"{}\" is needed, but is not among the plan's inputs",
                                    graph.nodes[id].name));
    }
  }
}

/// Follows a value that cannot be copied back from where it is moved, and refuses a reader that
/// might still hold it then. Left to the run, that mistake would show only now and then.
class move_checker {
 public:
  move_checker(const model& graph, const node_set& needed, const ports& outputs)
      : graph_(graph), the_caller_(static_cast<node_id>(graph.nodes.size())) {
    for (node_id id = 0; id < graph.nodes.size(); ++id) {
      if (needed[id]) {
        for (const port source : graph.nodes[id].inputs) {
          readers_[key_of(source)].push_back(id);
        }
      }
    }
    for (const port end : outputs) {
      readers_[key_of(end)].push_back(the_caller_);
    }
  }

  void check_output(port value) { check(value, the_caller_); }

  void check(port value, node_id taker) {
    std::vector<hop> hops{{value, taker, taker}};
    std::unordered_set<std::uint64_t> seen;
    while (!hops.empty()) {
      const hop next = hops.back();
      hops.pop_back();
      if (seen.insert(key_of(next.value)).second) {
        check_other_readers(next, taker);
        follow(next, taker, hops);
      }
    }
  }

  /// The functions that make such values. They must make one for each run.
  [[nodiscard]] std::vector<node_id> makers() && { return std::move(makers_); }

 private:
  struct hop {
    port value;
    node_id reader;  ///< On the way to the taker.
    node_id latest;  ///< The last node on that way in the same iteration.
  };

  void check_other_readers(const hop& at, node_id taker) const {
    const auto& readers = readers_.at(key_of(at.value));
    if (readers.size() == 1) {
      return;
    }
    const node_set earlier = ancestors_of(at.latest);
    bool on_the_way = false;
    for (const node_id reader : readers) {
      if (reader == at.reader && !std::exchange(on_the_way, true)) {
        continue;
      }
      if (reader == the_caller_ || reader == at.reader || !earlier[reader]) {
        refuse(taker, at.value, describe(reader) + " may still be reading it");
      }
    }
  }

  void follow(const hop& at, node_id taker, std::vector<hop>& hops) {
    const node_id id = at.value.node;
    const node& source = graph_.nodes[id];
    if (source.kind == op::constant || source.kind == op::enter_constant) {
      refuse(taker, at.value, "other runs or iterations need it too");
    } else if (source.kind == op::function) {
      makers_.push_back(id);
    } else if (source.kind == op::merge) {
      for (const port input : source.inputs) {
        hops.push_back({input, id, at.latest});
      }
    } else if (!source.inputs.empty()) {
      const bool crosses = source.kind == op::next_iteration || source.kind == op::exit;
      hops.push_back({source.inputs[0], id, crosses ? id : at.latest});
    }
  }

  [[nodiscard]] node_set ancestors_of(node_id last) const {
    return reach(graph_.nodes.size() + 1, {last}, [&](node_id id, auto visit) {
      if (id == the_caller_) {
        for (node_id each = 0; each < the_caller_; ++each) {
          visit(each);
        }
      } else if (id == last || graph_.nodes[id].kind != op::next_iteration) {
        graph_.nodes[id].for_each_source([&](port source) { visit(source.node); });
      }
    });
  }

  [[nodiscard]] std::string describe(node_id id) const {
    return id == the_caller_ ? "an output" : fmt::format("node \"{}\"", graph_.nodes[id].name);
  }

  [[noreturn]] void refuse(node_id taker, port value, const std::string& reason) const {
    throw usage_error(fmt::format(
        "{} moves the value of {}, which cannot be copied, but {}; take it by const reference, or "
        "after its other readers",
        describe(taker), describe(value.node), reason));
  }

  const model& graph_;
  node_id the_caller_;  ///< Stands for whoever takes the outputs.
  std::unordered_map<std::uint64_t, std::vector<node_id>> readers_;
  std::vector<node_id> makers_;
};

/// Checks every move, and gives the nodes that make the moved values.
std::vector<node_id> check_moves(const model& graph, const signature& ends,
                                 const node_set& needed) {
  move_checker checker(graph, needed, ends.outputs);
  for (node_id id = 0; id < graph.nodes.size(); ++id) {
    if (needed[id]) {
      for (const std::size_t position : graph.nodes[id].moved) {
        checker.check(graph.nodes[id].inputs[position], id);
      }
    }
  }
  for (const std::size_t position : ends.moved) {
    checker.check_output(ends.outputs[position]);
  }
  return std::move(checker).makers();
}

/// The nodes that each run must run anew: `start`, the inputs, the effects and all that follows
/// from them. A loop goes with all its nodes, through one more vertex for each frame.
node_set varying_nodes(const model& graph, const node_set& needed, std::vector<node_id> start) {
  const auto count = static_cast<node_id>(graph.nodes.size());
  std::vector<std::vector<node_id>> followers(count + graph.frames.size());
  const auto tie = [&](node_id one, node_id other) {
    followers[one].push_back(other);
    followers[other].push_back(one);
  };
  for (frame_id inner = 1; inner < graph.frames.size(); ++inner) {
    if (const frame_id parent = graph.frames[inner].parent; parent != outermost) {
      tie(count + inner, count + parent);
    }
  }
  for (node_id id = 0; id < count; ++id) {
    const node& each = graph.nodes[id];
    if (!needed[id]) {
      continue;
    }
    each.for_each_source([&](port source) { followers[source.node].push_back(id); });
    if (each.home() != outermost) {
      tie(id, count + each.home());
    }
    if (each.kind == op::input || each.effect != node_effect::none) {
      start.push_back(id);
    }
  }
  return reach(followers.size(), std::move(start),
               [&](node_id id, auto visit) { std::ranges::for_each(followers[id], visit); });
}

}  // namespace

selection select_nodes(const model& graph, const signature& ends) {
  selection chosen{needed_nodes(graph, ends.outputs), node_set(graph.nodes.size())};
  check_inputs(graph, ends.inputs, chosen.needed);
  const node_set varying =
      varying_nodes(graph, chosen.needed, check_moves(graph, ends, chosen.needed));

  bool saves_a_call = false;
  for (node_id id = 0; id < graph.nodes.size(); ++id) {
    chosen.constant[id] = chosen.needed[id] && !varying[id];
    saves_a_call = saves_a_call || (chosen.constant[id] && graph.nodes[id].kind == op::function);
  }
  if (!saves_a_call) {
    chosen.constant.assign(graph.nodes.size(), false);
  }
  return chosen;
}

}  // namespace levada::detail::flow
