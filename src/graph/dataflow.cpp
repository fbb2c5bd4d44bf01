#include "graph/dataflow.hpp"

#include <algorithm>
#include <chrono>

#include <fmt/format.h>

namespace levada::detail::flow {
namespace {

/// About what it costs to hand a call to another thread and to get it back.
constexpr std::chrono::microseconds slow_call{10};
/// A function that was slow runs inline again after this many quick calls in a row.
constexpr unsigned char quick_calls_wanted = 3;
/// An inline function is timed in one iteration of this many.
constexpr std::uint64_t timing_period = 64;

constexpr std::size_t first_queue_size = 32;

std::vector<frame_iteration> frames_around(const iteration& inner) {
  std::vector<frame_iteration> frames;
  for (const iteration* at = &inner; at->frame->parent != nullptr; at = at->frame->parent) {
    frames.push_back({at->frame->layout->source->name, at->number});
  }
  std::ranges::reverse(frames);
  return frames;
}

[[noreturn]] void fail(call made, std::exception_ptr cause) {
  throw graph_error(made.what->source->name, frames_around(*made.when), std::move(cause));
}

}  // namespace

dataflow::dataflow(const schedule& plan, std::vector<maybe_token> inputs, executor& clock,
                   const trace* timeline)
    : clock_(clock),
      timeline_(timeline),
      inputs_(std::move(inputs)),
      outputs_(plan.outputs),
      queue_(first_queue_size),
      mask_(first_queue_size - 1),
      pools_(plan.frames.size()) {
  iteration& only = *open_frame(plan.frames[outermost], nullptr).oldest;
  ++only.busy;  // It never retires.
  for (const step* const source : plan.sources) {
    make_ready(*source, only);
  }
}

// Values along edges

inline void dataflow::make_ready(const step& ready, iteration& when) {
  if (tail_ - head_ > mask_) [[unlikely]] {
    grow_queue();
  }
  queue_[tail_++ & mask_] = {&ready, &when};
  ++when.busy;
}

void dataflow::grow_queue() {
  std::vector<call> larger(2 * queue_.size());
  const std::size_t larger_mask = larger.size() - 1;
  for (std::size_t at = head_; at != tail_; ++at) {
    larger[at & larger_mask] = queue_[at & mask_];
  }
  queue_ = std::move(larger);
  mask_ = larger_mask;
}

inline void dataflow::send(const fan& edges, token& value, iteration& into) {
  for (const edge& each : edges) {
    progress& target = into.steps[each.progress];
    if (each.into_merge) {
      if (std::exchange(target.done, true)) {
        continue;
      }
      target.awaited = 1;
      into.slots[each.slot + 1].set(std::size_t{each.input});
    }
    if (each.how == delivery::move) {
      // NOLINTNEXTLINE(bugprone-use-after-move): the schedule lets only the last reader move.
      into.slots[each.slot] = std::move(value);
    } else if (each.how == delivery::copy) {
      into.slots[each.slot] = value;
    }
    if (--target.awaited == 0) {
      make_ready(*each.target, into);
    }
  }
  value.reset();
}

inline void dataflow::send_dead(const fan& edges, iteration& into) {
  for (const edge& each : edges) {
    progress& target = into.steps[each.progress];
    if (each.drops_dead || (each.into_merge && target.done)) {
      continue;
    }
    const bool last = --target.awaited == 0;
    target.dead = last || !each.into_merge;
    if (last) {
      make_ready(*each.target, into);
    }
  }
}

void dataflow::send_maybe(const fan& edges, maybe_token value, iteration& into) {
  if (value) {
    send(edges, *value, into);
  } else {
    send_dead(edges, into);
  }
}

void dataflow::give_turn(const step& ordered, iteration& when) {
  if (--when.steps[ordered.progress].awaited == 0) {
    make_ready(ordered, when);
  }
}

/// An iteration that has not started yet gets its turn when it does.
void dataflow::pass_turn(const step& ordered, iteration& when) {
  if (!std::exchange(when.steps[ordered.progress].done, true) && when.next != nullptr) {
    give_turn(ordered, *when.next);
  }
}

inline void dataflow::release(iteration& when) {
  if (--when.busy == 0) {
    retire_finished(*when.frame);
  }
}

// Functions

void dataflow::record(call made, time_point start, time_point end) const {
  const step& what = *made.what;
  if (what.timed) {
    // Relaxed: a lost update only moves a call to the other place.
    const unsigned char before = what.slowness.load(std::memory_order_relaxed);
    if (end - start > slow_call && before != quick_calls_wanted) {
      what.slowness.store(quick_calls_wanted, std::memory_order_relaxed);
    } else if (end - start <= slow_call && before != 0) {
      what.slowness.store(static_cast<unsigned char>(before - 1), std::memory_order_relaxed);
    }
  }
  if (timeline_ != nullptr) {
    std::string span = what.source->name;
    for (const frame_iteration& around : frames_around(*made.when)) {
      span += fmt::format(" {}[{}]", around.frame, around.iteration);
    }
    timeline_->add(what.source->name, span, start, end);
  }
}

void dataflow::call_timed(call made) const {
  const time_point start = clock_.now();
  (*made.what->plain)(made.inputs(), made.outputs());
  record(made, start, clock_.now());
}

inline void dataflow::call_inline(call made) const {
  try {
    if ((made.what->timed && made.when->number % timing_period == 0) || timeline_ != nullptr) {
      call_timed(made);
    } else {
      (*made.what->plain)(made.inputs(), made.outputs());
    }
  } catch (...) {
    fail(made, std::current_exception());
  }
  made.drop_inputs();
}

task<void> dataflow::perform(call made) const {
  const fiber& self = co_await this_fiber();
  if (self.cancel_requested()) {
    throw_cancelled();
  }
  try {
    if (made.what->plain != nullptr) {
      call_timed(made);
    } else {
      const time_point start = timeline_ != nullptr ? clock_.now() : time_point();
      co_await (*made.what->coroutine)(made.inputs(), made.outputs());
      if (timeline_ != nullptr) {
        record(made, start, clock_.now());
      }
    }
  } catch (const cancelled&) {
    if (self.cancel_requested()) {
      throw;
    }
    fail(made, std::current_exception());
  } catch (...) {
    fail(made, std::current_exception());
  }
  made.drop_inputs();
}

inline void dataflow::send_outputs(call made) {
  const tokens given = made.outputs();
  for (std::size_t position = 0; position < given.size(); ++position) {
    send(made.what->fans[position], given[position], *made.when);
  }
  if (made.what->in_order) {
    pass_turn(*made.what, *made.when);
  }
}

void dataflow::complete(call made) {
  send_outputs(made);
  release(*made.when);
}

// Steps

inline void dataflow::carry(call made) {
  frame_instance& inside = *made.when->frame;
  token& value = made.inputs()[0];
  if (made.when->next != nullptr) {
    send(made.what->fans[0], value, *made.when->next);
  } else if (inside.room != 0) {
    send(made.what->fans[0], value, start_iteration(inside));
  } else {
    inside.held_back.emplace_back(made.what, std::move(value));
  }
}

inline void dataflow::take_step(call made) {
  const step& what = *made.what;
  iteration& when = *made.when;
  const tokens in = made.inputs();
  switch (what.kind) {
    case op::function:
      if (what.slowness.load(std::memory_order_relaxed) != 0) {
        calls_.push_back(made);
        return;
      }
      call_inline(made);
      send_outputs(made);
      break;
    case op::switch_on: {
      const bool side = in[1].get<bool>();
      send(what.fans[side ? 1 : 0], in[0], when);
      send_dead(what.fans[side ? 0 : 1], when);
      break;
    }
    case op::merge:
      send(what.fans[0], in[0], when);
      if (!what.fans[1].empty()) {
        send_maybe(what.fans[1], in[1], when);
      }
      break;
    case op::next_iteration:
      carry(made);
      break;
    case op::forward:
      send_maybe(what.fans[0], in.empty() ? token() : std::move(in[0]), when);
      break;
    case op::enter:
    case op::enter_constant:
      enter(made, std::move(in[0]));
      break;
    case op::enter_turn:
      enter(made, std::nullopt);
      break;
    case op::exit:
      keep_for_exit(made);
      break;
    case op::constant:
      send_maybe(what.fans[0], what.source->value, when);
      break;
    case op::input:
      send_maybe(what.fans[0], std::move(inputs_[what.position]), when);
      break;
    case op::output:
      outputs_[what.position] = std::move(in[0]);
      break;
  }
  release(when);
}

void dataflow::take_dead_step(call made) {
  made.drop_inputs();
  if (made.what->entered != nullptr) {
    enter(made, std::nullopt);
  } else {
    for (const fan& edges : made.what->fans) {
      send_dead(edges, *made.when);
    }
    if (made.what->in_order) {
      pass_turn(*made.what, *made.when);
    }
  }
  release(*made.when);
}

int dataflow::advance(int most) {
  int taken = 0;
  for (; taken < most && has_ready(); ++taken) {
    const call made = queue_[head_++ & mask_];
    if (made.when->steps[made.what->progress].dead) {
      take_dead_step(made);
    } else {
      take_step(made);
    }
  }
  return taken;
}

// Frames

void dataflow::enter(call made, maybe_token value) {
  const step& what = *made.what;
  frame_instance*& child = made.when->children[what.entered->position];
  if (child == nullptr) {
    child = &open_frame(*what.entered, made.when);
    ++made.when->busy;
  }
  frame_instance& inside = *child;

  // Iteration 0 is still the oldest: none retires before every enter has come.
  if (what.kind == op::enter) {
    send_maybe(what.fans[0], std::move(value), *inside.oldest);
  } else if (what.kind == op::enter_constant) {
    for (iteration* each = inside.oldest; each != nullptr; each = each->next) {
      send_maybe(what.fans[0], value, *each);
    }
    inside.constants.emplace_back(&what, std::move(value));
  } else {
    for (const step* const ordered : inside.layout->in_order) {
      give_turn(*ordered, *inside.oldest);
    }
  }
  --inside.enters_awaited;
  retire_finished(inside);
}

void dataflow::keep_for_exit(call made) {
  maybe_token& kept = made.when->frame->exits[made.what->position];
  if (kept) {
    fail(made, std::make_exception_ptr(usage_error(
                   "an exit must be live in one iteration at most, but is in two; put a switch "
                   "before it")));
  }
  kept = std::move(made.inputs()[0]);
}

frame_instance& dataflow::open_frame(const frame_layout& layout, iteration* parent) {
  frame_instance*& pooled = pools_[layout.number].instances;
  if (pooled == nullptr) {
    pooled = instances_.emplace_back(std::make_unique<frame_instance>()).get();
    pooled->layout = &layout;
    pooled->exits.resize(layout.exits.size());
  }
  frame_instance& opened = *std::exchange(pooled, pooled->next_pooled);
  opened.parent = parent;
  opened.started = 0;
  opened.room = layout.source->parallel_iterations;
  opened.enters_awaited = layout.enters;
  start_iteration(opened);
  return opened;
}

iteration& dataflow::start_iteration(frame_instance& inside) {
  const frame_layout& layout = *inside.layout;
  iteration*& pooled = pools_[layout.number].iterations;
  if (pooled == nullptr) [[unlikely]] {
    pooled = iterations_.emplace_back(std::make_unique<iteration>()).get();
    pooled->steps.resize(layout.first_iteration.size());
    pooled->slots.resize(layout.slots);
    pooled->children.resize(layout.children);
  }
  iteration& started = *std::exchange(pooled, pooled->next);
  started.frame = &inside;
  started.next = nullptr;
  started.number = inside.started++;
  const bool first = started.number == 0;
  std::ranges::copy(first ? layout.first_iteration : layout.later_iteration, started.steps.begin());

  iteration* const previous = std::exchange(inside.newest, &started);
  (previous != nullptr ? previous->next : inside.oldest) = &started;
  --inside.room;

  for (const auto& [constant, value] : inside.constants) {
    send_maybe(constant->fans[0], value, started);
  }
  if (!first || layout.turn == nullptr) {
    for (const step* const ordered : layout.in_order) {
      if (previous == nullptr || previous->steps[ordered->progress].done) {
        give_turn(*ordered, started);
      }
    }
  }
  return started;
}

/// Nothing more can reach the oldest iteration once it is idle and every enter has come.
void dataflow::retire_finished(frame_instance& inside) {
  while (inside.oldest->busy == 0 && inside.enters_awaited == 0) {
    iteration& retired = *inside.oldest;
    for (const step* const ordered : inside.layout->in_order) {
      pass_turn(*ordered, retired);  // In case its inputs never came to this iteration.
    }
    for (token& left_over : retired.slots) {
      left_over.reset();
    }
    inside.oldest = retired.next;
    if (inside.oldest == nullptr) {
      inside.newest = nullptr;
    }
    retired.next = std::exchange(pools_[inside.layout->number].iterations, &retired);
    ++inside.room;

    if (!inside.held_back.empty()) {
      iteration& started = start_iteration(inside);
      for (auto& [carrier, value] : inside.held_back) {
        send(carrier->fans[0], value, started);
      }
      inside.held_back.clear();
    } else if (inside.oldest == nullptr) {
      leave(inside);
      return;
    }
  }
}

void dataflow::leave(frame_instance& inside) {
  const frame_layout& layout = *inside.layout;
  iteration& parent = *std::exchange(inside.parent, nullptr);
  inside.constants.clear();
  for (const step* const way_out : layout.exits) {
    send_maybe(way_out->fans[0], std::exchange(inside.exits[way_out->position], std::nullopt),
               parent);
  }
  if (layout.turn != nullptr) {
    pass_turn(*layout.turn, parent);
  }
  parent.children[layout.position] = nullptr;
  inside.next_pooled = std::exchange(pools_[layout.number].instances, &inside);
  release(parent);
}

task<void> dataflow::close_streams() {
  std::vector<token*> held;
  for (const auto& each : iterations_) {
    for (token& slot : each->slots) {
      held.push_back(&slot);
    }
  }
  for (const auto& each : instances_) {
    for (auto& carried : each->held_back) {
      held.push_back(&carried.second);
    }
  }
  for (token* const value : held) {
    try {
      std::optional<task<void>> closing = value->closing();
      if (closing) {
        co_await std::move(*closing);
      }
    } catch (...) {
      continue;  // A node had moved it away, or it cannot close. The run's own failure counts.
    }
  }
}

std::vector<maybe_token> dataflow::take_outputs() {
  for (const auto& each : instances_) {
    if (each->parent != nullptr && each->enters_awaited != 0) {
      const auto around = frames_around(*each->parent);
      throw usage_error(fmt::format(
          "every enter of frame \"{}\" must get a value, live or dead, but one got none in "
          "iteration {} of frame \"{}\"",
          each->layout->source->name, around.back().iteration, around.back().frame));
    }
  }
  return std::move(outputs_);
}

}  // namespace levada::detail::flow
