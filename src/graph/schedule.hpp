#pragma once

// Part of a graph, laid out for running: each frame's nodes are numbered, so that an iteration is
// two flat arrays, and each edge knows the places that it writes to.

#include <atomic>
#include <cstdint>
#include <deque>
#include <vector>

#include "graph/model.hpp"

namespace levada::detail::flow {

struct step;
struct frame_layout;

/// Where one step stands in one iteration.
struct progress {
  std::uint32_t awaited = 0;  ///< Inputs still to come; for a merge, those not yet known dead.
  bool dead = false;
  bool done = false;  ///< A merge has chosen, or an in-order step has ended.
};

enum class delivery : unsigned char { control, copy, move };

struct edge {
  const step* target;
  std::uint32_t progress;  ///< The target's, which saves a load.
  std::uint32_t slot;
  std::uint32_t input;
  delivery how;
  bool into_merge;
  bool drops_dead;  ///< An exit or a next iteration does nothing with a dead value.
};

/// The edges from one output. Only the last may move the value.
using fan = std::vector<edge>;

struct step {
  op kind = op::forward;
  bool in_order = false;
  bool timed = false;  ///< A plain function whose cost is automatic.
  /// A function runs inline while this is 0. All runs share it, as a hint.
  mutable std::atomic<unsigned char> slowness{0};
  std::uint32_t progress = 0;
  std::uint32_t first_slot = 0;  ///< Its inputs' slots, then a function's outputs'.
  std::uint32_t inputs = 0;
  std::uint32_t outputs = 0;
  std::uint32_t position = 0;  ///< Among the schedule's inputs or outputs, or its frame's exits.
  std::vector<fan> fans;
  const callable<void>* plain = nullptr;
  const callable<task<void>>* coroutine = nullptr;
  const frame_layout* entered = nullptr;
  const node* source = nullptr;
};

struct frame_layout {
  const frame* source = nullptr;
  std::uint32_t number = 0;    ///< In its schedule.
  std::uint32_t position = 0;  ///< Among its parent's children.
  std::uint32_t children = 0;
  std::uint32_t slots = 0;
  std::uint32_t enters = 0;
  std::vector<progress> first_iteration;
  std::vector<progress> later_iteration;
  std::vector<const step*> exits;
  /// Each awaits one more input: its turn, which its own end in the previous iteration gives.
  std::vector<const step*> in_order;
  /// Gives the first turns. Without it, nothing comes before them.
  const step* turn = nullptr;
};

/// It points into the model and into itself, so neither may move.
struct schedule {
  /// Lays out `members`. `given` are the ports of other nodes that they read; those and `wanted`
  /// are in the outermost frame.
  schedule(const model& graph, const node_set& members, const ports& given, const ports& wanted);
  schedule(const schedule&) = delete;
  schedule& operator=(const schedule&) = delete;
  ~schedule() = default;

  std::deque<step> steps;
  std::vector<frame_layout> frames;
  std::vector<const step*> sources;  ///< Ready from the start.
  std::size_t outputs;
};

}  // namespace levada::detail::flow
