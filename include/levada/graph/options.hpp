#pragma once

#include <string_view>

#include <levada/base/natural.hpp>
#include <levada/base/trace.hpp>

namespace levada {

/// What a node does besides giving its results.
enum class node_effect : unsigned char {
  /// Nothing. It runs only if something needs it, and only once for all runs if it depends on
  /// constants alone.
  none,
  /// It always runs, and its calls for different iterations may overlap.
  any_order,
  /// It always runs, one call at a time, in the order of the iterations of every loop around it.
  in_order,
};

/// Where a node runs.
enum class node_cost : unsigned char {
  /// A plain function is timed now and then, and runs inline while it is quick.
  /// A coroutine is a task.
  automatic,
  /// Inline. A coroutine runs inline until it first waits.
  cheap,
  /// As a task, beside the other nodes.
  heavy,
};

struct node_options {
  /// For errors, drawings and traces. By default, the node's kind and number.
  std::string_view name = {};
  /// A function that returns nothing is `in_order` unless this says `any_order`.
  node_effect effect = node_effect::none;
  node_cost cost = node_cost::automatic;
};

struct frame_options {
  /// Unique in its graph. `while_loop` and `for_each` make one up if it is empty.
  std::string_view name = {};
  /// The most iterations that are under way at once.
  natural parallel_iterations = 10;
};

struct plan_options {
  /// Gets a span for each call of a node's function.
  const levada::trace* trace = nullptr;
};

}  // namespace levada
