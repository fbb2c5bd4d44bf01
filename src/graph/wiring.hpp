#pragma once

// Nodes are added in a scope: the whole graph, a loop's condition, its body, or a branch. Two rules
// make loops and branches out of the five control nodes:
//
// - A port from an outer scope is brought in, through a constant enter or a switch.
// - Every node is dead when its scope is. One with no input that would see to that gets a control
//   edge from the scope's pivot.

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/model.hpp"

namespace levada::detail::flow {

class builder::wiring {
 public:
  wiring();

  [[nodiscard]] const model& graph() const noexcept { return graph_; }

  /// Adds a node to the current scope, and gives its first port.
  port add(node added) { return add(std::move(added), current_); }
  port add_outermost(node added) { return add(std::move(added), whole_graph); }

  ports merge(const ports& values);
  port enter(op kind, port value, frame_options options);
  void loop_back(port value, port merged);
  outcome cond(port predicate, const std::function<ports()>& if_true,
               const std::function<ports()>& if_false);
  outcome loop(std::string_view kind, const ports& initial,
               const std::function<port(const ports&)>& condition,
               const std::function<ports(const ports&)>& body, frame_options options);

  [[nodiscard]] frame_id frame_of(port value) const;
  [[nodiscard]] frame_id frame_named(std::string_view name) const;

  /// Throws unless a plan may have `end` as an input or an output.
  void check_outermost(port end) const;
  /// Throws unless every loop and branch is complete.
  void check_complete() const;

 private:
  using scope_id = std::uint32_t;
  static constexpr scope_id whole_graph = 0;

  enum class scope_kind : unsigned char { whole, condition, body, if_false, if_true };

  struct scope {
    scope_kind kind = scope_kind::whole;
    scope_id parent = whole_graph;  ///< A body's is its condition.
    frame_id frame = outermost;
    port pivot = {};      ///< Live exactly when the scope is.
    port predicate = {};  ///< Of a body or a branch.
    /// The nodes that bring ports in. The two branches of a cond use the first one's.
    std::unordered_map<std::uint64_t, node_id> brought_in = {};
    ports effects = {};
  };

  struct placement {
    scope_id first_output;
    scope_id other_outputs;
    bool outlives_scope = false;  ///< A constant enter is live even where its scope is dead.
  };

  port add(node added, scope_id where);
  port add_switch(port value, port predicate, scope_id where, placement sides);
  port add_enter(op kind, port value, frame_id entered, scope_id where);
  scope_id add_scope(scope_kind kind, scope_id parent, frame_id inside);
  frame_id add_frame(std::string name, frame_id parent, natural parallel_iterations);
  ports within(scope_id inner, const std::function<ports()>& part);

  port bring_in(port value, scope_id into);
  [[nodiscard]] scope_id scope_of(port value) const;
  [[nodiscard]] bool dies_with(port value, scope_id where) const;

  std::uint32_t serial_;
  model graph_;
  std::vector<placement> placements_;
  std::vector<scope> scopes_{1};
  scope_id current_ = whole_graph;
  std::map<std::string, frame_id, std::less<>> frames_by_name_;
  std::vector<bool> made_by_loop_{true};  ///< For each frame.
  unsigned unfinished_ = 0;               ///< Stays above 0 if a loop or a branch throws.
};

constexpr port output(port first, std::uint32_t position) noexcept {
  return {first.graph, first.node, position};
}

}  // namespace levada::detail::flow
