#pragma once

// The state of one run. One fiber owns it, so nothing here is locked or atomic. That fiber runs the
// control nodes and the cheap functions itself. Any other function becomes a `call`, which may run
// elsewhere: it touches only its own slots, and its iteration cannot retire before it is back.
//
// Iterations and frame instances are pooled, so a loop's steady state allocates nothing.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <levada/async/executor.hpp>
#include <levada/base/trace.hpp>
#include <levada/graph/error.hpp>

#include "graph/schedule.hpp"

namespace levada::detail::flow {

/// A value, or nothing if it is dead.
using maybe_token = std::optional<token>;

struct frame_instance;

struct iteration {
  frame_instance* frame = nullptr;
  iteration* next = nullptr;  ///< In its frame, or in the pool.
  std::uint64_t number = 0;
  std::size_t busy = 0;  ///< Steps that are ready or running, and child frames.
  std::vector<progress> steps;
  std::vector<token> slots;
  std::vector<frame_instance*> children;
};

struct frame_instance {
  const frame_layout* layout = nullptr;
  iteration* parent = nullptr;
  iteration* oldest = nullptr;
  iteration* newest = nullptr;
  frame_instance* next_pooled = nullptr;
  std::uint64_t started = 0;  ///< Iterations so far.
  std::uint64_t room = 0;     ///< For more of them at once.
  std::uint32_t enters_awaited = 0;
  std::vector<std::pair<const step*, maybe_token>> constants;
  std::vector<std::pair<const step*, token>> held_back;  ///< For an iteration that has no room yet.
  std::vector<maybe_token> exits;
};

/// A step whose inputs are there.
struct call {
  const step* what;
  iteration* when;

  [[nodiscard]] tokens inputs() const noexcept {
    return {when->slots.data() + what->first_slot, what->inputs};
  }
  [[nodiscard]] tokens outputs() const noexcept {
    return {when->slots.data() + what->first_slot + what->inputs, what->outputs};
  }
  void drop_inputs() const noexcept {
    for (token& input : inputs()) {
      input.reset();
    }
  }
};

class dataflow {
 public:
  dataflow(const schedule& plan, std::vector<maybe_token> inputs, executor& clock,
           const trace* timeline);

  /// Takes up to `most` of the steps that are ready, and says how many. Throws `graph_error`.
  int advance(int most);
  [[nodiscard]] bool has_ready() const noexcept { return head_ != tail_; }

  /// What `advance` has left to others. Each must be performed and then completed.
  [[nodiscard]] std::vector<call>& calls() noexcept { return calls_; }

  /// Runs a call's function, on any fiber. Throws `graph_error` or `cancelled`.
  task<void> perform(call made) const;
  void complete(call made);

  /// After a failure, once no call is running: closes the streams that the run still holds.
  task<void> close_streams();

  /// Once nothing is ready or called. Throws if a frame still waits for an enter.
  std::vector<maybe_token> take_outputs();

 private:
  struct pool {
    iteration* iterations = nullptr;
    frame_instance* instances = nullptr;
  };

  void take_step(call made);
  void take_dead_step(call made);
  void call_inline(call made) const;
  void call_timed(call made) const;
  void send_outputs(call made);
  void record(call made, time_point start, time_point end) const;

  void send(const fan& edges, token& value, iteration& into);
  void send_dead(const fan& edges, iteration& into);
  void send_maybe(const fan& edges, maybe_token value, iteration& into);
  void make_ready(const step& ready, iteration& when);
  void grow_queue();
  void give_turn(const step& ordered, iteration& when);
  void pass_turn(const step& ordered, iteration& when);
  void release(iteration& when);

  void enter(call made, maybe_token value);
  void carry(call made);
  static void keep_for_exit(call made);
  frame_instance& open_frame(const frame_layout& layout, iteration* parent);
  iteration& start_iteration(frame_instance& inside);
  void retire_finished(frame_instance& inside);
  void leave(frame_instance& inside);

  executor& clock_;
  const trace* timeline_;
  std::vector<maybe_token> inputs_;
  std::vector<maybe_token> outputs_;

  std::vector<call> queue_;  ///< A ring, first in first out, so that no loop starves another.
  std::size_t mask_;
  std::size_t head_ = 0;
  std::size_t tail_ = 0;
  std::vector<call> calls_;

  std::vector<pool> pools_;  ///< One a frame.
  std::vector<std::unique_ptr<iteration>> iterations_;
  std::vector<std::unique_ptr<frame_instance>> instances_;
};

}  // namespace levada::detail::flow
