#pragma once

// The stage protocol. A stage implements `produce` and `save`; this base does the bookkeeping.
// docs/architecture.md explains the words, and follows one resume by hand.
//
// Runs       The consumer states its demand. A stage returns as soon as it has anything, and an
//            empty run is the end. The consumer takes elements out of `ready()` at its own pace.
// Errors     A throw from `produce` is one failed element, after those that it had appended. The
//            failure has an ordinal, and the stage must be able to go on after it, or else end.
//            An input's failure comes out of its `fill`, so most stages simply let it pass.
// Positions  `save` runs between calls of `produce`, and must be cheap. A stage is opened at a
//            position. It takes its state from the mark, and the base skips from the mark to the
//            ordinal, unless the stage gets there by itself and says so with `arrive`.
// Jumps      A resume may need only a few elements that lie far apart. It then moves a running
//            stage forward to a later mark with `jump`, rather than make all that lies between.
// Drains     A drain ends the sources, but the data has not ended. So stages save no further marks,
//            and one that would give more at a real end reads through `fill_or_pause`.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <levada/async/task.hpp>
#include <levada/base/natural.hpp>
#include <levada/reader/detail/failures.hpp>
#include <levada/reader/detail/pacer.hpp>
#include <levada/reader/detail/position.hpp>
#include <levada/reader/detail/position_history.hpp>
#include <levada/reader/detail/recipe.hpp>
#include <levada/reader/detail/run.hpp>
#include <levada/reader/detail/selection.hpp>
#include <levada/reader/detail/stopwatch.hpp>
#include <levada/reader/detail/wanted.hpp>

namespace levada::detail {

class call_gate;
class file_sizes;
class stage_pauses;
class stream_context;
struct stage_counters;

/// Gives the key of one stage's random numbers in each epoch path.
struct random_keys {
  std::uint64_t seed_key = 0;
  std::uint64_t lane_key = 0;
  bool is_fixed = false;

  [[nodiscard]] std::uint64_t of(std::uint64_t path) const noexcept;
};

/// How one stage is opened.
struct opening {
  shared_recipe recipe;
  stream_context* context = nullptr;
  stage_counters* counters = nullptr;  ///< Null for a stage that statistics do not show.
  const stage* consumer = nullptr;     ///< Null for the last stage.
  std::uint64_t path = 0;              ///< The key of the epoch path.
  std::uint64_t place = 0;             ///< The key of the way from the consumer to this stage.
  position from;
  selection picks;        ///< If set, `from` is the start and nothing is saved.
  bool tracking = true;   ///< Positions may be asked for.
  bool drainable = true;  ///< Sources stop at `drain`.
  /// A later stage counts on the ordinals of a whole pass, which a pause would change.
  bool counted_on = false;
  /// Its ordinals must line up with those of another rank, or of another input of a `zip`.
  bool paired = false;
  skipped_errors skipped = skipped_errors::none;
  std::size_t depth = 0;  ///< How many stages stand between this one and the consumer.
  /// Shared by the stages of one chain. An inner reader of `interleave` has its own.
  std::shared_ptr<file_sizes> sizes;
  /// Sets the random numbers of a lane of `shard_lanes` apart. It is 0 outside of lanes, and before
  /// a `shard`, whose input must be the same in all of them.
  std::uint64_t lane_key = 0;
  /// How many lanes run in this stream as this one does, and so share its threads and its memory.
  std::uint64_t side_by_side = 1;
  bool order_is_fixed = false;   ///< A later stage has `fixes_order`.
  weight_log weights = nullptr;  ///< That of the checkpoint.

  /// For a stage whose random numbers change its elements, and for one whose decide their order.
  [[nodiscard]] random_keys element_keys() const noexcept;
  [[nodiscard]] random_keys order_keys() const noexcept;

  /// How to open input `index` of the plan, in order.
  [[nodiscard]] opening input(std::size_t index, position at) const;
  /// How to open input `index` of the plan for some of its elements.
  [[nodiscard]] opening input_selected(std::size_t index, selection wanted) const;
  /// Passes this stage's own position or selection on to its one input.
  [[nodiscard]] opening passed_on() const;
  /// How to open a chain that this stage made for itself.
  [[nodiscard]] opening inner(shared_recipe chain, position at) const;
};

/// The path that `open` starts.
std::uint64_t epoch_path(std::uint64_t epoch) noexcept;

std::unique_ptr<stage> open_stage(const opening& how);

class stage {
 public:
  class [[nodiscard]] fill_awaiter : public native_awaitable {
   public:
    fill_awaiter() noexcept = default;
    explicit fill_awaiter(task<bool> refill) noexcept : refill_(std::move(refill)) {}

    [[nodiscard]] bool await_ready() const noexcept { return !refill_; }
    template <class Promise>
    void await_suspend(std::coroutine_handle<Promise> caller) noexcept {
      refill_->await_suspend(caller);
    }
    bool await_resume() { return !refill_ || refill_->await_resume(); }

   private:
    std::optional<task<bool>> refill_;
  };

  explicit stage(const opening& how);
  stage(const stage&) = delete;
  stage& operator=(const stage&) = delete;
  virtual ~stage();

  /// Makes sure that `ready()` has an element, asking for up to `demand` if it has none.
  /// False at the end, and for ever after. Throws if the next element failed, which consumes it.
  fill_awaiter fill(std::size_t demand) {
    return output_.empty() ? fill_awaiter(refill(demand)) : fill_awaiter();
  }

  /// The elements that are there. One is consumed by taking it out, from the front.
  [[nodiscard]] run& ready() noexcept { return output_; }

  /// Consumes `count` elements, if possible without making them, and drops their errors.
  /// Gives how many there were.
  task<std::uint64_t> skip(std::uint64_t count);

  /// Skips to `ordinal`, or to the end. `waypoint` is null, or a position of this stage on the way.
  task<void> advance_to(std::uint64_t ordinal, const position* waypoint);

  /// The consumer promises to skip every element that is not `wanted`. A stage whose elements are
  /// those of an input passes that on, so that a queue does not make the others ahead of time.
  virtual void expect(const wanted_elements& /*wanted*/) {}

  /// The ordinal of the next element to be consumed.
  [[nodiscard]] std::uint64_t ordinal() const noexcept {
    return produced_ + behind_ - output_.size();
  }

  /// The position of the next element to be consumed.
  position where();

  /// For a consumer that holds elements: it calls this before it takes the first.
  void keep_history() noexcept { keeps_history_ = how_.tracking; }

  /// The position of the element `oldest`, which the consumer has taken and still holds. If this
  /// stage is opened there, it gives the same elements again, but does not throw again the failures
  /// that it has thrown so far. `oldest` must not fall from one call to the next.
  position where(std::uint64_t oldest);

  /// Up to `most` positions that let a resume cross the longest gaps between the `held` elements.
  /// From then on, `where` may be asked only for those elements and later ones.
  std::vector<position> waypoints(std::vector<stretch> held, std::size_t most = automatic);
  void pin_history() noexcept { history_.pin(); }

  /// What to add to the recipe's `numbers`, after a resume on another number of ranks.
  [[nodiscard]] virtual std::uint64_t renumbering() const noexcept;

  /// The log that covers all that this stage has made, or null if it does not reweigh.
  [[nodiscard]] const weight_log& weights() const noexcept { return weights_; }

  /// Ends this stage's tasks and its inputs', and waits for them even if cancelled. It must be
  /// awaited before a stage that was used is destroyed.
  task<void> close();

 protected:
  /// Appends from 1 to `demand` elements to `out`, which is empty, or none at the end.
  virtual task<void> produce(run& out, std::size_t demand) = 0;

  /// The position of the next element that `produce` will give, whose ordinal is `ordinal`.
  /// By default a resume replays from the start.
  virtual position save(std::uint64_t ordinal);

  /// Passes over up to `count` elements without making them, and gives how many. The base makes
  /// and drops the rest.
  virtual task<std::uint64_t> pass_over(std::uint64_t count);

  /// Reads again what the stage held at the mark. Runs before anything else, if there is a mark.
  virtual task<void> restore();

  /// Moves forward to the mark of `later`, as if the stage had been opened there; `restore`
  /// follows. False, with nothing changed, if the stage cannot do that, and the base then skips
  /// instead. By default it calls `reset`, and moves each input to its position in the mark.
  virtual task<bool> jump(const position& later);

  /// The next value of `weights`, after each `produce`. By default it is an input's.
  virtual weight_log latest_weights();

  /// Drops all that the stage holds, and takes its numbers from `saved`. False if it cannot.
  virtual bool reset(const saved_state& /*saved*/) { return false; }

  /// `source.fill`, for a stage that gives what it holds once an input ends. It is also false, and
  /// `paused()` is then true, where a drain ends the input or ended it before the checkpoint.
  /// The stage goes on asking after a pause. `lane` tells its inputs apart.
  fill_awaiter fill_or_pause(stage& source, std::size_t demand, std::uint64_t lane = 0) {
    return source.ready().empty() ? fill_awaiter(refill_or_pause(source, demand, lane))
                                  : fill_awaiter();
  }
  [[nodiscard]] bool paused() const noexcept { return paused_; }
  /// A stage that calls `fill_or_pause` calls this in its constructor. Null if there are none.
  stage_pauses* load_pauses();

  /// While this is on, `save` is not called, and positions count on from the last mark.
  void suspend_saving(bool on) noexcept { saving_is_suspended_ = on; }

  /// From `produce`, before it has appended anything: lets the run start from a new mark.
  void save_now();

  /// From `produce`, after it has dropped input and appended nothing. Under a consumer that
  /// acknowledges, it is a `save_now` that later stages' positions follow: see `shortcut_list`.
  void note_shortcut();

  /// For a stage whose mark grows with its inputs: `save` is called only once in `count` elements,
  /// and after a failure.
  void save_every(std::uint64_t count) noexcept { save_spacing_ = count; }

  /// Ends the stage's own tasks, before its inputs are closed.
  virtual task<void> stop();

  /// In a constructor: the stage stands exactly at `how().from`, and can `save` there.
  void arrive() noexcept;

  /// Throws a failure that loses more than one element, such as the rest of a file. A `skip` or a
  /// `shard` that passed over it would end the data in silence, so it is fatal unless a later
  /// `skip_errors` drops its kind. Even then, a temporary I/O error is fatal if it is passed over:
  /// another rank or a resume might read the same data without it.
  [[noreturn]] void fail_source(const std::exception_ptr& failure) const;

  /// Whether the elements being made were delivered before the checkpoint.
  [[nodiscard]] bool replaying() const noexcept { return !caught_up_; }

  /// Whether this stage or a later one has yet to catch up. In a drain, that one then gives
  /// nothing.
  [[nodiscard]] bool feeds_a_replay() const noexcept;

  stage& add_input(opening how);
  /// Closes and removes the inputs.
  task<void> close_inputs();
  [[nodiscard]] stage& input(std::size_t index = 0) const noexcept { return *inputs_[index]; }
  [[nodiscard]] std::size_t input_count() const noexcept { return inputs_.size(); }

  /// The ordinal that the input's element `ordinal` had before any sharding.
  [[nodiscard]] std::uint64_t unsharded_ordinal(std::uint64_t ordinal) const noexcept;

  [[nodiscard]] const opening& how() const noexcept { return how_; }
  [[nodiscard]] const stage_recipe& recipe() const noexcept { return *how_.recipe; }
  [[nodiscard]] stream_context& context() const noexcept { return *how_.context; }
  [[nodiscard]] call_gate& gate() const noexcept;
  /// Whether a source must end now.
  [[nodiscard]] bool draining() const noexcept;

 private:
  task<bool> refill(std::size_t demand);
  task<bool> refill_or_pause(stage& source, std::size_t demand, std::uint64_t lane);
  void settle_pauses();
  task<void> catch_up();
  task<void> jump_to(const position& later);
  task<void> next_run(std::size_t demand);
  task<std::uint64_t> discard(std::uint64_t count);
  std::optional<time_point> begin_run();
  void end_run(std::size_t demand, std::optional<time_point> start);
  void note_time(std::size_t demand, time_point start);
  std::exception_ptr consume_failure() noexcept;
  [[nodiscard]] std::exception_ptr failed_replay(const std::exception_ptr& failure) const;
  [[nodiscard]] bool should_save() const noexcept;
  void refresh_position();
  void remember_position();
  [[nodiscard]] position reach(const position& start, std::uint64_t ordinal) const noexcept;

  opening how_;
  std::vector<std::unique_ptr<stage>> inputs_;
  run output_;
  std::exception_ptr failure_;  // Stands after `output_`.
  bool stepwise_;               // It gives one element at a time, and saves a mark for each.
  pacer pacer_;
  stopwatch stopwatch_;
  bool ended_ = false;
  bool caught_up_;
  std::atomic<bool> resuming_;  // It has not caught up, or a drain has cut that short.
  bool paused_ = false;
  std::unique_ptr<stage_pauses> pauses_;

  std::uint64_t produced_;        // The ordinal that follows `output_`.
  std::uint64_t behind_;          // How many elements are still to be skipped, from the mark on.
  std::uint64_t clean_from_ = 0;  // No element from here on has failed or gone unseen.
  std::uint64_t reported_;        // Failures before this ordinal have been thrown.
  position latest_;               // At or before `ordinal()`.
  std::shared_ptr<const stage_mark> shortcut_start_;  // The mark that later stages have seen.
  bool latest_is_old_ = false;
  bool saving_is_suspended_ = false;
  std::uint64_t save_spacing_ = 0;
  bool keeps_history_ = false;
  position_history history_;  // Earlier values of `latest_`.
  weight_log weights_;
};

/// A stage whose element k is made from its one input's element k. Its positions and selections
/// are its input's, so adding or removing one leaves a checkpoint's state as it is.
class transparent_stage : public stage {
 public:
  /// `input_how` is `how.passed_on()`, or a variation.
  transparent_stage(const opening& how, const opening& input_how);
  explicit transparent_stage(const opening& how) : transparent_stage(how, how.passed_on()) {}

 protected:
  /// Hands the input's elements on.
  task<void> produce(run& out, std::size_t demand) override;
  position save(std::uint64_t ordinal) override;
  task<std::uint64_t> pass_over(std::uint64_t count) override;
  task<bool> jump(const position& later) override;
};

/// Moves `input` forward to the mark of `later`, for a stage whose positions are its input's.
task<bool> jump_input(stage& input, const position& later);

/// Moves up to `demand` elements from `source` to `out`. False at its end.
task<bool> hand_on(stage& source, run& out, std::size_t demand);

/// For a stage that resumes, and has moved `source` to the element `ordinal` that it held: makes
/// that element ready. Throws a `checkpoint_error` if it is no longer there.
task<void> require_held(stage& source, std::uint64_t ordinal, std::size_t demand);

/// A recipe's `open` for a `Stage` that is made from the opening and copies of `arguments`.
template <class Stage, class... Arguments>
auto opener(Arguments... arguments) {
  return [... arguments = std::move(arguments)](const opening& how) -> std::unique_ptr<stage> {
    return std::make_unique<Stage>(how, arguments...);
  };
}

}  // namespace levada::detail
