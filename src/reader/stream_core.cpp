#include <algorithm>
#include <mutex>

#include <fmt/format.h>

#include <levada/async/detail/task_fiber.hpp>
#include <levada/base/detail/fork.hpp>
#include <levada/reader/detail/context.hpp>
#include <levada/reader/detail/file_sizes.hpp>
#include <levada/reader/detail/shortcuts.hpp>
#include <levada/reader/detail/stage.hpp>
#include <levada/reader/stream_core.hpp>

#include "reader/counters.hpp"
#include "reader/processor_time.hpp"
#include "reader/retry_tally.hpp"

namespace levada::detail {

/// The side of a stream that outlives its handle: the chain, and the fiber that runs it.
class stream_core::driver {
 public:
  /// A further run in one delivery. Its own position keeps a resume within it as cheap as any.
  struct later_run {
    std::size_t offset;
    position start;
  };

  /// One pull's result: elements, the position of the first, and perhaps that after the last.
  struct delivery {
    run elements;
    position start;
    std::optional<position> end = std::nullopt;
    std::vector<later_run> later_runs = {};
  };

  explicit driver(const opening& chain) : how(chain), result{run(*chain.recipe->type), {}} {}

  static task<void> drive(std::shared_ptr<driver> self) {
    std::unique_ptr<stage> root;
    detail::fiber& own = co_await this_fiber();
    self->begin_pull(own);
    try {
      const bool prepared = co_await prepare_chain(self->how);
      if (prepared) {
        self->check_late_resume();
        root = open_stage(self->how);
        co_await self->serve(*root, own);
      }
    } catch (...) {
      self->final_failure = cause_of(std::current_exception());
    }
    self->end_pull(own);
    self->was_cancelled = own.cancel_requested() && holds<cancelled>(self->final_failure);
    self->over.store(true);
    self->delivered.set();
    if (root) {
      co_await root->close();
      root.reset();
    }
    self->closed.store(true);
    self->closed_event.set();
  }

  static task<void> close(std::shared_ptr<driver> self) {
    if (self->inherited()) {
      throw_inherited();
    }
    if (self->own_context) {
      self->own_context->gate.close_without_waiting();
    }
    if (self->fiber) {
      self->fiber->cancel();
      while (!self->closed.load()) {
        co_await self->closed_event.wait_uninterruptibly("a stream to close");
      }
    }
  }

  /// Starts the chain on this thread, as a cancelled one if the stream has been dropped.
  static void start(const std::shared_ptr<driver>& self, executor& runner) {
    if (self->own_context) {
      self->own_context->executor = &runner;
    }
    if (self->started_in.inherited()) {
      self->started_in = {};  // A parent opened it, but never read it.
    }
    const std::shared_ptr<task_fiber> started = detach(runner, drive(self));
    {
      const std::lock_guard lock(self->fiber_lock_);
      self->fiber = started;
      if (self->dropped_) {
        started->cancel();
      }
    }
    started->run();
  }

  /// Cancels the chain, whether or not it has started. From any thread.
  void drop() noexcept {
    const std::lock_guard lock(fiber_lock_);
    dropped_ = true;
    if (fiber) {
      fiber->cancel();
    }
  }

  /// Whether the chain runs in a parent of this process, so that nothing here may touch it.
  [[nodiscard]] bool inherited() const noexcept { return started_in.inherited() && fiber; }

  process_origin started_in;

  // Null in a nested stream, which uses the outer one's.
  std::unique_ptr<stream_context> own_context;
  std::unique_ptr<stage_counters> own_counters;
  opening how;
  std::optional<pull_timer> own_time;  // Not in a nested stream, whose pulls are the outer one's.
  counter consumer_busy;
  /// The consumer is on a thread of its own.
  std::atomic<bool> consumer_is_far{false};
  // These two are the consumer's.
  stopwatch consumer_laps;
  std::optional<time_point> consumer_start;
  /// A checkpoint that can be checked only once the files are listed. Until it has passed, it is
  /// also the stream's own.
  std::optional<levada::checkpoint> late_resume;
  std::atomic<bool> resume_is_checked{true};
  std::function<void(position)> on_start;  ///< See `acknowledge`.
  std::shared_ptr<task_fiber> fiber;

  // `result` is the driver's from `requested` until `has_result`, and then the consumer's.
  event requested;
  event delivered;
  delivery result;
  std::atomic<bool> has_result{false};
  std::vector<later_run> later_runs_at_hand;  // The consumer's.

  // These two are the driver's until `over`. Nothing is delivered after that.
  std::exception_ptr final_failure;
  bool was_cancelled = false;
  std::atomic<bool> over{false};
  std::atomic<bool> closed{false};
  event closed_event;

  void check_late_resume() {
    if (late_resume) {
      late_resume->require_chain(fingerprint(*how.recipe, *how.sizes));
      resume_is_checked.store(true);
    }
  }

 private:
  void begin_pull(detail::fiber& own) noexcept {
    if (own_time) {
      own_time->begin(own);
    }
  }

  void end_pull(detail::fiber& own) noexcept {
    if (own_time) {
      own_time->end(own);
    }
  }

  task<void> serve(stage& root, detail::fiber& own) {
    executor& clock = *how.context->executor;
    // A live source gives up only what was asked for. Otherwise the stages set their own pace.
    const std::size_t demand = how.recipe->live ? 1 : clock.longest_run();
    weight_log weights = root.weights();
    const auto where = [&] {
      position at = root.where();
      at.weights = weights;
      return at;
    };
    if (on_start) {
      on_start(where());
    }
    for (bool takes_more = false;;) {
      const bool more = co_await root.fill(demand);
      if (!more) {
        co_return;
      }
      result.start = where();
      weights = root.weights();
      root.ready().move_to(result.elements, root.ready().size());
      std::size_t runs = 1;
      std::exception_ptr failure;
      if (takes_more) {
        failure = co_await add_runs(root, demand, runs);
      }
      if ((how.recipe->stepwise || on_start) && how.tracking) {
        result.end = where();
      }
      const bool may_take_more = how.recipe->only_reads_files && !on_start &&
                                 consumer_is_far.load(std::memory_order_relaxed);
      const time_point handed_over = may_take_more ? clock.now() : time_point();
      end_pull(own);
      has_result.store(true, std::memory_order_release);
      delivered.set();
      co_await requested.wait("its stream's next()");
      begin_pull(own);
      if (failure) {
        std::rethrow_exception(failure);
      }
      takes_more = may_take_more && (clock.now() - handed_over) / runs < quick_use_of_a_run;
    }
  }

  /// Waking a plain thread costs as much as a run, so one that comes back at once is given several.
  /// Gives the failure that follows them, if there is one.
  task<std::exception_ptr> add_runs(stage& root, std::size_t demand, std::size_t& runs) {
    executor& clock = *how.context->executor;
    const time_point deadline = clock.now() + longest_wait_for_runs;
    const std::uint64_t most_bytes = 4 * largest_run_bytes(how.context->memory.limit());
    std::uint64_t bytes = result.elements.bytes();
    try {
      for (bool more = true; more && bytes < most_bytes && clock.now() < deadline; ++runs) {
        more = co_await root.fill(demand);
        if (more) {
          result.later_runs.push_back({result.elements.size(), root.where()});
        }
        bytes += root.ready().bytes();
        root.ready().move_to(result.elements, root.ready().size());
      }
    } catch (...) {
      co_return std::current_exception();
    }
    co_return nullptr;
  }

  static constexpr std::chrono::microseconds quick_use_of_a_run{200};
  static constexpr std::chrono::milliseconds longest_wait_for_runs{1};

  spin_lock fiber_lock_;  // Orders the start of the chain and the drop of its stream.
  bool dropped_ = false;
};

stream_core::stream_core(std::shared_ptr<driver> chain, position start)
    : ready_(*chain->how.recipe->type), run_start_(std::move(start)), driver_(std::move(chain)) {}

stream_core::handle stream_core::open(shared_recipe recipe, const open_options& options) {
  const std::uint64_t epoch =
      options.from ? options.from->epoch() : options.epoch.value_or(0).value();
  if (options.epoch && *options.epoch != epoch) {
    throw checkpoint_error(fmt::format(
        ".epoch must be the checkpoint's, which is {}, but is {}; leave it out when resuming",
        epoch, options.epoch->value()));
  }
  opening how;
  how.sizes = std::make_shared<file_sizes>(options.from.has_value());
  bool checks_late = false;
  if (options.from) {
    if (recipe->refusal != nullptr) {
      throw checkpoint_error(std::string("this chain cannot be resumed: ") + recipe->refusal);
    }
    const std::vector<std::string> lines = fingerprint(*recipe, *how.sizes);
    try {
      options.from->require_chain(lines);
    } catch (const checkpoint_error&) {
      checks_late = how.sizes->has_late_lists();
      if (!checks_late) {
        throw;
      }
    }
  }
  auto context = std::make_unique<stream_context>(options.memory_limit, options.trace);
  if (options.from) {
    context->pauses.load(options.from->pauses_);
  }
  auto counters = std::make_unique<stage_counters>(*recipe);
  if (context->trace) {
    name_tracks(*counters);
  }
  how.tracking = recipe->refusal == nullptr;
  how.recipe = std::move(recipe);
  how.context = context.get();
  how.counters = counters.get();
  how.path = epoch_path(epoch);
  how.from = options.from ? options.from->position_ : position();
  how.from.needs_pauses = true;
  how.weights = how.from.weights;

  auto chain = std::make_shared<driver>(how);
  chain->own_time.emplace(context->time);
  chain->own_context = std::move(context);
  chain->own_counters = std::move(counters);
  if (checks_late) {
    chain->late_resume = options.from;
    chain->resume_is_checked.store(false);
  }
  handle core(new stream_core(std::move(chain), how.from));
  core->epoch_ = epoch;
  return core;
}

stream_core::handle stream_core::open_nested(const opening& how) {
  return handle(new stream_core(std::make_shared<driver>(how), how.from));
}

void stream_core::abandon::operator()(stream_core* core) const noexcept {
  if (core->driver_->inherited()) {
    return;
  }
  const std::shared_ptr<driver> kept = core->driver_;
  driver& chain = *kept;
  // Otherwise a call is under way, perhaps further up this very stack, and its turn frees the core.
  const bool unused = core->use_.exchange(use::abandoned, std::memory_order_acq_rel) == use::free;
  const std::unique_ptr<stream_core> owned(unused ? core : nullptr);
  if (chain.own_context) {
    chain.own_context->gate.close_without_waiting();
  }
  chain.drop();
  if (chain.own_context) {
    chain.own_context->gate.close();
  }
}

void stream_core::end_turn() noexcept {
  if (use_.exchange(use::free, std::memory_order_acq_rel) == use::abandoned) {
    const std::unique_ptr<stream_core> owned(this);
  }
}

void stream_core::throw_overlap() {
  throw usage_error(
      "a stream serves one call at a time, but another next() or close() is under way; to share "
      "its elements use to_channel, and to stop it from elsewhere use drain()");
}

event* stream_core::request(fiber& consumer) {
  if (driver_->inherited()) {
    throw_inherited();
  }
  if (ended_) {
    return nullptr;
  }
  if (driver_->over.load() && driver_->was_cancelled && driver_->own_context) {
    driver_->final_failure = std::make_exception_ptr(usage_error(
        "this stream was stopped, because its runtime or simulation has ended; open a new one "
        "from its checkpoint"));
  }
  if (!std::exchange(pulling_, true)) {
    if (driver_->fiber) {
      driver_->requested.set_and_run();
    } else {
      driver::start(driver_, consumer.executor());
    }
  }
  // The end's announcement may have merged with that of the last result.
  if (driver_->delivered.take() || driver_->over.load()) {
    accept();
  }
  return pulling_ ? &driver_->delivered : nullptr;
}

void stream_core::accept() noexcept {
  const bool over = driver_->over.load();  // Before `has_result`, which it follows.
  if (driver_->has_result.exchange(false, std::memory_order_acquire)) {
    driver::delivery& result = driver_->result;
    run_start_ = std::move(result.start);
    run_end_ = std::exchange(result.end, std::nullopt);
    driver_->later_runs_at_hand = std::exchange(result.later_runs, {});
    run_length_ = result.elements.size();
    ready_ = std::move(result.elements);
    pulling_ = false;
  } else if (over) {
    failure_ = std::move(driver_->final_failure);
    if (failure_ && use_.load(std::memory_order_relaxed) == use::abandoned) {
      failure_ = std::make_exception_ptr(usage_error(
          "this stream was destroyed while it was being read; to stop it from elsewhere use "
          "drain(), or cancel its consumer"));
    }
    ended_ = true;
    pulling_ = false;
  }
}

void stream_core::consumer_rests(executor& clock) noexcept {
  if (const std::optional<time_point> start = std::exchange(driver_->consumer_start, {})) {
    const duration lap = std::max(clock.now() - *start, duration::zero());
    driver_->consumer_busy.add(driver_->consumer_laps.record(lap));
  }
}

void stream_core::consumer_works(executor& clock) noexcept {
  const bool is_timed = !ready_.empty() && driver_->consumer_laps.times_next();
  driver_->consumer_start = is_timed ? std::optional(clock.now()) : std::nullopt;
}

task<bool> stream_core::refill() {
  const turn mine(*this);
  driver_->consumer_is_far.store(true, std::memory_order_relaxed);
  co_return co_await refill_in_turn();
}

task<void> stream_core::consume(const std::function<task<bool>(run&)>& take) {
  const turn mine(*this);
  std::exception_ptr failure;
  try {
    for (bool more = true; more;) {
      more = co_await refill_in_turn();
      if (more) {
        more = co_await take(ready_);
      }
    }
  } catch (...) {
    failure = std::current_exception();
  }
  co_await close_in_turn();
  if (failure) {
    std::rethrow_exception(failure);
  }
}

task<bool> stream_core::refill_in_turn() {
  fiber& self = co_await this_fiber();
  consumer_rests(self.executor());
  co_await yield_point(32);
  if (event* const result = ready_.empty() ? request(self) : nullptr) {
    co_await result->wait("a stream's next element");
    accept();
  }
  consumer_works(self.executor());
  co_return has_element();
}

position stream_core::where() const noexcept {
  if (run_end_ && ready_.empty()) {
    return *run_end_;
  }
  const std::size_t taken = run_length_ - ready_.size();
  const std::vector<driver::later_run>& later = driver_->later_runs_at_hand;
  const auto next = std::ranges::upper_bound(later, taken, {}, &driver::later_run::offset);
  return next == later.begin() ? run_start_.after(taken)
                               : next[-1].start.after(taken - next[-1].offset);
}

const checkpoint::fingerprint& stream_core::chain() const {
  const opening& how = driver_->how;
  if (const std::uint64_t changes = how.sizes->changes(); !chain_ || changes != chain_changes_) {
    chain_ = std::make_shared<const std::vector<std::string>>(fingerprint(*how.recipe, *how.sizes));
    chain_changes_ = changes;
  }
  return chain_;
}

checkpoint stream_core::checkpoint() const { return checkpoint_at(where()); }

void stream_core::acknowledge(std::function<void(levada::checkpoint)> on_start,
                              std::function<void()> on_shortcut) {
  driver_->own_context->shortcuts = std::make_shared<shortcut_list>(std::move(on_shortcut));
  driver_->on_start = [this, on_start = std::move(on_start)](position at) {
    on_start(checkpoint_at(std::move(at)));
  };
}

checkpoint stream_core::advanced(levada::checkpoint saved) const {
  saved.position_ = driver_->own_context->shortcuts->applied_to(saved.position_);
  saved.pauses_ = pauses_for(saved.position_);  // A shortcut may lead past a new one.
  return saved;
}

checkpoint stream_core::checkpoint_at(position at) const {
  const char* refusal = driver_->how.recipe->refusal;
  if (!driver_->own_context) {
    refusal = "it is the input of a transform; take one of the outer stream";
  } else if (refusal == nullptr) {
    refusal = driver_->own_context->late_refusal.load();
    refusal = refusal != nullptr ? refusal : driver_->own_context->pauses.refusal.load();
  }
  if (refusal != nullptr) {
    throw checkpoint_error(std::string("this stream has no checkpoint: ") + refusal);
  }
  if (!driver_->resume_is_checked.load()) {
    return *driver_->late_resume;
  }
  std::vector<input_pause> pauses = pauses_for(at);
  return {epoch_, chain(), std::move(at), std::move(pauses)};
}

std::vector<input_pause> stream_core::pauses_for(const position& at) const {
  const stream_context& context = *driver_->own_context;
  std::vector<input_pause> pauses =
      context.draining() ? context.pauses.noted() : std::vector<input_pause>();
  if (at.needs_pauses) {
    pauses.insert(pauses.end(), context.pauses.loaded().begin(), context.pauses.loaded().end());
  }
  return pauses;
}

task<void> stream_core::check_resume() {
  if (driver_->late_resume) {
    const fiber& self = co_await this_fiber();
    driver_->how.context->executor = &self.executor();
    co_await prepare_chain(driver_->how);
    driver_->check_late_resume();
  }
}

stream_stats stream_core::stats() const {
  if (driver_->how.counters == nullptr) {
    return {};
  }
  stream_stats stats = summarise(*driver_->how.counters, driver_->consumer_busy.time());
  stats.peak_bytes = driver_->how.context->memory.peak();
  stats.memory_limit = driver_->how.context->memory.limit();
  stats.retries = driver_->how.context->retries->total();
  if (driver_->own_time) {
    // The chain's own task runs within `next()`, so it and the consumer take turns.
    const processor_time& time = *driver_->how.context->time;
    const duration consumer = driver_->consumer_busy.time();
    const std::chrono::duration<double> serial =
        std::max(duration(time.longest.load()), driver_->own_time->total() + consumer);
    stats.usable_cores = serial.count() == 0 ? 0 : (duration(time.all.load()) + consumer) / serial;
  }
  return stats;
}

void stream_core::drain() noexcept {
  if (!driver_->inherited()) {
    driver_->how.context->drain();
  }
}

task<void> stream_core::close() {
  const turn mine(*this);
  co_await close_in_turn();
}

task<void> stream_core::close_in_turn() {
  if (!ready_.empty()) {
    run_end_.reset();
  }
  run_length_ -= ready_.size();
  ready_.clear();
  ended_ = true;
  failure_ = nullptr;
  co_await driver::close(driver_);
  driver_->result.elements.clear();
}

std::function<task<void>()> stream_core::closer() const {
  return [chain = driver_] { return driver::close(chain); };
}

std::function<bool()> stream_core::end_watcher() const {
  return [chain = driver_] { return chain->over.load(); };
}

}  // namespace levada::detail
