#include <algorithm>

#include <levada/base/random.hpp>
#include <levada/reader/detail/context.hpp>
#include <levada/reader/detail/shortcuts.hpp>
#include <levada/reader/detail/stage.hpp>

#include "reader/counters.hpp"

namespace levada::detail {

std::uint64_t random_keys::of(std::uint64_t path) const noexcept {
  if (is_fixed) {
    return derive_key(seed_key, epoch_path(0));
  }
  return derive_key(seed_key, lane_key == 0 ? path : derive_key(lane_key, path));
}

random_keys opening::element_keys() const noexcept { return {recipe->seed_key, lane_key, false}; }

random_keys opening::order_keys() const noexcept {
  return {recipe->seed_key, lane_key, order_is_fixed || recipe->fixes_order};
}

opening opening::inner(shared_recipe chain, position at) const {
  return {.recipe = std::move(chain),
          .context = context,
          .counters = nullptr,
          .consumer = nullptr,
          .path = path,
          .place = place,
          .from = std::move(at),
          .picks = nullptr,
          .tracking = tracking,
          .drainable = drainable,
          .counted_on = counted_on,
          .paired = paired,
          .skipped = skipped,
          .depth = depth + 1,
          .sizes = sizes,
          .lane_key = recipe->role == identity_role::shard ? 0 : lane_key,
          .side_by_side = side_by_side,
          .order_is_fixed = order_is_fixed || recipe->fixes_order,
          .weights = weights};
}

opening opening::input(std::size_t index, position at) const {
  opening next = inner(recipe->inputs[index], std::move(at));
  next.place = recipe->role == identity_role::invisible ? place : derive_key(place, index);
  next.counters = counters != nullptr ? counters->inputs[index].get() : nullptr;
  return next;
}

opening opening::input_selected(std::size_t index, selection wanted) const {
  opening next = input(index, {});
  next.picks = std::move(wanted);
  next.tracking = false;
  return next;
}

opening opening::passed_on() const {
  opening next = input(0, from);
  next.from.reported = 0;  // That is between this stage and its consumer.
  next.picks = picks;
  return next;
}

std::uint64_t epoch_path(std::uint64_t epoch) noexcept { return derive_key(0, epoch); }

std::unique_ptr<stage> open_stage(const opening& how) { return how.recipe->open(how); }

stage::stage(const opening& how)
    : how_(how),
      output_(*how.recipe->type),
      stepwise_(how.tracking &&
                (how.recipe->stepwise || (how.context->shortcuts && how.recipe->skip_is_costly &&
                                          how.recipe->holds_nothing))),
      pacer_(stepwise_ ? 1 : how.context->executor->longest_run(), how.context->memory.limit(),
             how.recipe->needs_long_runs),
      caught_up_(!how.from.mark && how.from.ordinal == 0),
      resuming_(how.tracking && !caught_up_),
      produced_(how.from.ordinal - how.from.distance()),
      behind_(how.from.distance()),
      reported_(how.from.reported),
      latest_(how.from),
      weights_(how.recipe->reweighs != reweighing::none ? how.weights : nullptr) {
  latest_.reported = 0;
  latest_.weights = nullptr;
  latest_.needs_pauses = how.from.mark || how.context->pauses.any_ahead();
  output_.set_byte_limit(largest_run_bytes(how.context->memory.limit()));
  // Without a mark, a resume would count from wherever such a source starts by then.
  // A shortcut needs a mark too.
  latest_is_old_ = caught_up_ && (how.recipe->forgets_start ||
                                  (how.context->shortcuts && how.recipe->holds_nothing));
}

stage::~stage() = default;

void stage::arrive() noexcept {
  produced_ += std::exchange(behind_, 0);
  caught_up_ = true;
  resuming_.store(false);
  latest_is_old_ = true;
}

task<bool> stage::refill(std::size_t demand) {
  if (!caught_up_) {
    co_await catch_up();
  }
  while (output_.empty()) {
    if (failure_) {
      const bool seen_before =
          produced_ < reported_ && !is_fatal(failure_) && !must_report(failure_);
      const std::exception_ptr failure = consume_failure();
      if (!seen_before) {
        std::rethrow_exception(failure);
      }
    } else if (ended_) {
      co_return false;
    } else {
      // This is `next_run`, less a coroutine for each element of a live source.
      co_await yield_point(8);
      const std::optional<time_point> start = begin_run();
      try {
        co_await produce(output_, std::min(demand, pacer_.length()));
      } catch (...) {
        failure_ = std::current_exception();
      }
      end_run(demand, start);
    }
  }
  co_return true;
}

stage_pauses* stage::load_pauses() {
  if (!context().pauses.loaded().empty()) {
    pauses_ = std::make_unique<stage_pauses>(context().pauses, derive_key(how_.place, how_.path));
  }
  return pauses_.get();
}

task<bool> stage::refill_or_pause(stage& source, std::size_t demand, std::uint64_t lane) {
  const std::uint64_t room =
      pauses_ ? pauses_->room(lane, source.ordinal(), produced_ + output_.size()) : demand;
  paused_ = room == 0;
  if (paused_) {
    co_return false;
  }
  const bool more = co_await source.fill(std::min<std::uint64_t>(demand, room));
  paused_ = !more && source.draining();
  // What varies is never made again, and what a broken replay gets is never used.
  if (paused_ && !recipe().varies && !feeds_a_replay()) {
    if (!pauses_) {
      pauses_ = std::make_unique<stage_pauses>(context().pauses, derive_key(how_.place, how_.path));
    }
    pauses_->note(lane, source.ordinal());
  }
  co_return more;
}

void stage::settle_pauses() {
  if (ended_) {
    ended_ = context().draining() || !pauses_->lift();
  } else if (!pauses_->any_noted() || (how_.tracking && !how_.counted_on)) {
    pauses_->pass(produced_ + (failure_ ? 1 : 0));
  } else {
    context().pauses.refusal.store(
        "the drain changed the groups or the order of elements that a later permute, shard, cache, "
        "scan, transform or distinct counts on; take the checkpoint before drain()");
  }
}

task<void> stage::next_run(std::size_t demand) {
  co_await yield_point(8);
  const std::optional<time_point> start = begin_run();
  try {
    co_await produce(output_, std::min(demand, pacer_.length()));
  } catch (...) {
    failure_ = std::current_exception();
  }
  end_run(demand, start);
}

std::optional<time_point> stage::begin_run() {
  remember_position();
  const bool timed = stopwatch_.times_next() || context().trace;
  return timed ? std::optional(context().executor->now()) : std::nullopt;
}

void stage::end_run(std::size_t demand, std::optional<time_point> start) {
  ended_ = output_.empty() && !failure_;
  produced_ += output_.size();
  latest_is_old_ = !ended_ || !context().draining();
  if (pauses_) [[unlikely]] {
    settle_pauses();
  }
  if (recipe().reweighs != reweighing::none) [[unlikely]] {
    weights_ = latest_weights();
  }
  if (start) {
    note_time(demand, *start);
  } else if (output_.size() > 1) {
    pacer_.observe(0, output_, duration::zero());  // Its bytes may still shorten the next run.
  }
  if (stage_counters* const counters = how_.counters) {
    counters->elements.add(output_.size());
    counters->errors.add(failure_ ? 1U : 0U);
  }
}

void stage::note_time(std::size_t demand, time_point start) {
  const time_point end = context().executor->now();
  pacer_.observe(demand, output_, end - start);
  const duration time = context().trace ? end - start : stopwatch_.record(end - start);
  if (stage_counters* const counters = how_.counters) {
    counters->asked.add(time);
    if (context().trace && !counters->track.empty()) {
      context().trace->add(counters->track, recipe().name, start, end);
    }
  }
}

std::exception_ptr stage::consume_failure() noexcept {
  if (is_fatal(failure_)) {
    return failure_;
  }
  clean_from_ = ++produced_;
  reported_ = std::max(reported_, produced_);
  return std::exchange(failure_, nullptr);
}

std::exception_ptr stage::failed_replay(const std::exception_ptr& failure) const {
  if (is_fatal(failure)) {
    return failure;
  }
  return std::make_exception_ptr(checkpoint_error(
      "cannot resume: " + recipe().name +
      " needs an element again, but reading it now fails: " + marked_message(cause_of(failure))));
}

task<void> stage::catch_up() {
  const std::uint64_t target = ordinal();
  try {
    if (how_.from.mark) {
      co_await restore();
    }
  } catch (...) {
    failure_ = failed_replay(std::current_exception());
  }
  try {
    co_await discard(std::exchange(behind_, 0));
  } catch (...) {
    failure_ = as_fatal(std::current_exception());
  }
  if (!draining()) {
    resuming_.store(false);  // Before the next look, or a drain in between would go unnoted.
  }
  // A drain cuts a replay short, so what would follow is not what followed the checkpoint.
  if (draining() && how_.tracking && context().late_refusal.load() == nullptr &&
      (!failure_ || holds<checkpoint_error>(failure_))) {
    failure_ = nullptr;
    ended_ = true;
    how_.tracking = false;  // There may be no state to save.
  }
  produced_ = target + output_.size();  // Also if the ordinal lies past the end.
  caught_up_ = true;
  latest_is_old_ = true;
}

task<std::uint64_t> stage::skip(std::uint64_t count) {
  if (!caught_up_) {
    co_await catch_up();
  }
  co_return co_await discard(count);
}

task<void> stage::advance_to(std::uint64_t ordinal, const position* waypoint) {
  if (!caught_up_) {
    co_await catch_up();
  }
  if (waypoint != nullptr) {
    reported_ = std::max(reported_, waypoint->reported);
    if (waypoint->mark && waypoint->mark->ordinal > produced_) {
      co_await discard(output_.size() + (failure_ ? 1 : 0));
      co_await jump_to(*waypoint);
    }
  }
  co_await discard(ordinal - std::min(ordinal, this->ordinal()));
}

task<void> stage::jump_to(const position& later) {
  bool jumped = false;
  try {
    remember_position();
    if (!ended_) {
      jumped = co_await jump(later);
    }
  } catch (...) {
    failure_ = failed_replay(std::current_exception());
  }
  if (jumped) {
    how_.from = latest_ = {.mark = later.mark, .ordinal = later.mark->ordinal};
    latest_.needs_pauses = true;
    clean_from_ = produced_ = latest_.ordinal;
    caught_up_ = false;
    co_await catch_up();
  }
}

task<bool> stage::jump(const position& later) {
  const saved_state saved(later);
  const std::span<const position> targets = saved.inputs_from(0);
  for (std::size_t index = 0; index < inputs_.size(); ++index) {
    if (index >= targets.size() || targets[index].ordinal < input(index).ordinal()) {
      co_return false;  // The stage then held an element that has gone by.
    }
  }
  if (!reset(saved)) {
    co_return false;
  }
  for (std::size_t index = 0; index < inputs_.size(); ++index) {
    co_await input(index).advance_to(targets[index].ordinal, &targets[index]);
  }
  co_return true;
}

task<std::uint64_t> stage::discard(std::uint64_t count) {
  std::uint64_t left = count;
  while (left != 0) {
    if (!output_.empty()) {
      const std::uint64_t dropped = std::min<std::uint64_t>(left, output_.size());
      output_.drop(dropped);
      left -= dropped;
    } else if (failure_) {
      if (must_report(failure_)) {
        failure_ = as_fatal(failure_);
      } else if (!caught_up_ && how_.from.mark && how_.from.clean) {
        failure_ =
            failed_replay(failure_);  // The first pass met none here, so counts would differ.
      }
      const std::exception_ptr failure = consume_failure();
      if (is_fatal(failure)) {
        std::rethrow_exception(failure);
      }
      --left;
    } else if (ended_) {
      break;
    } else {
      co_await yield_point(8);
      remember_position();
      const std::uint64_t passed = co_await pass_over(left);
      if (passed == 0) {
        co_await next_run(left);
      } else {
        clean_from_ = produced_ += passed;
        latest_is_old_ = true;
        left -= passed;
      }
    }
  }
  co_return count - left;
}

bool stage::should_save() const noexcept {
  if (stepwise_ && recipe().holds_nothing) {
    return true;  // In a drain too: it is never left in the state of a false end. See `end_run`.
  }
  return !saving_is_suspended_ && !context().draining() &&
         (produced_ - latest_.ordinal >= save_spacing_ || reported_ > latest_.ordinal);
}

void stage::refresh_position() {
  if (how_.tracking && caught_up_ && latest_is_old_ && output_.empty() && !failure_ &&
      should_save()) {
    const bool before_pause = context().pauses.any_ahead();
    latest_ = save(produced_);
    latest_.needs_pauses = latest_.needs_pauses || before_pause;
    latest_is_old_ = false;
  }
}

void stage::save_now() {
  latest_is_old_ = true;
  remember_position();
}

void stage::note_shortcut() {
  // A shortcut would lead past what the weights of its checkpoint cover.
  if (!context().shortcuts || !caught_up_ || !latest_.mark ||
      recipe().reweighs != reweighing::none) {
    return;
  }
  const std::shared_ptr<const stage_mark> before = latest_.mark;
  save_now();
  if (latest_.mark == before || context().pauses.refusal.load() != nullptr) {
    return;
  }
  if (!shortcut_start_ || shortcut_start_->ordinal != produced_) {
    shortcut_start_ = before;
  }
  context().shortcuts->note(shortcut_start_, latest_);
  if (how_.from.mark && how_.from.ordinal == produced_) {
    context().shortcuts->note(how_.from.mark, latest_);
  }
}

void stage::remember_position() {
  refresh_position();
  if (keeps_history_ && caught_up_) {
    history_.add(latest_);
  }
}

position stage::reach(const position& start, std::uint64_t ordinal) const noexcept {
  return start.after(ordinal - start.ordinal, clean_from_ <= start.ordinal);
}

position stage::where() {
  refresh_position();
  return reach(latest_, ordinal());
}

position stage::where(std::uint64_t oldest) {
  refresh_position();
  if (latest_.ordinal <= oldest) {
    history_.restart_at(latest_);
  }
  position found = reach(history_.start_for(oldest), oldest);
  found.reported = reported_ > oldest ? reported_ : 0;
  return found;
}

std::vector<position> stage::waypoints(std::vector<stretch> held, std::size_t most) {
  refresh_position();
  history_.add_always(latest_);
  held.push_back({.first = ordinal(), .count = 0});
  return history_.waypoints(held, context().executor->longest_run() / 16, most);
}

std::uint64_t stage::renumbering() const noexcept {
  return inputs_.empty() ? 0 : input().renumbering();
}

weight_log stage::latest_weights() {
  for (const std::unique_ptr<stage>& source : inputs_) {
    if (source->weights_) {
      return source->weights_;
    }
  }
  return weights_;
}

task<void> stage::close() {
  co_await stop();
  co_await close_inputs();
}

task<void> stage::close_inputs() {
  for (const std::unique_ptr<stage>& source : inputs_) {
    co_await source->close();
  }
  inputs_.clear();
}

void stage::fail_source(const std::exception_ptr& failure) const {
  if (!is_skipped(failure, how_.skipped)) {
    std::rethrow_exception(as_fatal(failure));
  }
  std::rethrow_exception(is_transient(failure) ? as_must_report(failure) : failure);
}

std::uint64_t stage::unsharded_ordinal(std::uint64_t ordinal) const noexcept {
  return recipe().input().numbers.of(ordinal) + input().renumbering();
}

stage& stage::add_input(opening how) {
  how.consumer = this;
  return *inputs_.emplace_back(open_stage(how));
}

bool stage::feeds_a_replay() const noexcept {
  const stage* each = this;
  while (each != nullptr && !each->resuming_.load()) {
    each = each->how_.consumer;
  }
  return each != nullptr;
}

call_gate& stage::gate() const noexcept { return context().gate; }

bool stage::draining() const noexcept { return how_.drainable && context().draining(); }

position stage::save(std::uint64_t ordinal) {
  return {.mark = nullptr, .ordinal = ordinal, .clean = clean_from_ == 0};
}

task<std::uint64_t> stage::pass_over(std::uint64_t /*count*/) { co_return 0; }

task<void> stage::restore() { co_return; }

task<void> stage::stop() { co_return; }

transparent_stage::transparent_stage(const opening& how, const opening& input_how) : stage(how) {
  add_input(input_how);
  arrive();
}

task<void> transparent_stage::produce(run& out, std::size_t demand) {
  co_await hand_on(input(), out, demand);
}

position transparent_stage::save(std::uint64_t /*ordinal*/) { return input().where(); }

task<std::uint64_t> transparent_stage::pass_over(std::uint64_t count) {
  return input().skip(count);
}

task<bool> transparent_stage::jump(const position& later) { return jump_input(input(), later); }

task<bool> jump_input(stage& input, const position& later) {
  const position mark{.mark = later.mark, .ordinal = later.mark->ordinal};
  co_await input.advance_to(mark.ordinal, &mark);
  co_return true;
}

task<bool> hand_on(stage& source, run& out, std::size_t demand) {
  const bool more = co_await source.fill(demand);
  source.ready().move_to(out, std::min(demand, source.ready().size()));
  co_return more;
}

task<void> require_held(stage& source, std::uint64_t ordinal, std::size_t demand) {
  const bool found = co_await source.fill(demand);
  if (!found || source.ordinal() != ordinal) {
    throw checkpoint_error(
        "cannot resume: an element that the checkpoint needs is gone, or now fails; the input or a "
        "function in the chain must have changed");
  }
}

}  // namespace levada::detail
