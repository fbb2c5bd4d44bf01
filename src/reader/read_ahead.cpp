// Each entry of the queue is a run of the input's elements, one of its failures, or a gap: elements
// that were skipped. It carries the position that follows it, so a checkpoint pauses nothing.

#include <algorithm>
#include <atomic>
#include <mutex>

#include <levada/reader/detail/read_ahead.hpp>
#include <levada/reader/detail/stage.hpp>

#include "reader/ordered_queue.hpp"

namespace levada::detail {
namespace {

constexpr std::size_t runs_for_each_call = 4;
constexpr std::uint64_t bytes_of_a_failure = 256;  // A guess: an exception and its message.

std::uint64_t bytes_of_marks(const position& at) noexcept {
  if (!at.mark) {
    return 0;
  }
  // It counts one level, and as much again for all that lies deeper and may be shared.
  return 2 * (sizeof(stage_mark) + (at.mark->state.size() * sizeof(std::uint64_t)) +
              (at.mark->inputs.size() * (sizeof(position) + sizeof(stage_mark))));
}

/// What the calls of a parallel map share.
class map_calls {
 public:
  map_calls(const element_work* function, stream_context& stream, std::size_t workers)
      : work(function),
        context(stream),
        pacer_(function != nullptr && function->awaited ? 1 : stream.executor->longest_run(),
               stream.memory.limit() / workers, function != nullptr && function->awaited_run) {}

  [[nodiscard]] std::size_t run_length() const noexcept {
    return length_.load(std::memory_order_relaxed);
  }

  void observe(std::size_t asked, const run& made, duration elapsed) {
    const std::lock_guard lock(mutex_);
    pacer_.observe(asked, made, elapsed);
    length_.store(pacer_.length(), std::memory_order_relaxed);
  }

  void restart() {
    const std::lock_guard lock(mutex_);
    pacer_.restart();
    length_.store(1, std::memory_order_relaxed);
  }

  const element_work* work;
  stream_context& context;
  /// The consumer skips all elements before this ordinal.
  std::atomic<std::uint64_t> first_wanted{0};

 private:
  std::mutex mutex_;
  pacer pacer_;
  std::atomic<std::size_t> length_{1};
};

class run_entry final : public queue_entry {
 public:
  run_entry(map_calls& calls, const run_type& from, const run_type& to, std::uint64_t ordinal)
      : input(from), output(to), first(ordinal), calls_(calls) {}

  /// Does no more than one cheap run. The rest becomes an entry of its own, so a sudden rise in the
  /// cost or size of the results neither passes the memory limit nor leaves other workers idle.
  task<void> work(ordered_queue& queue) override {
    if (first + count <= calls_.first_wanted.load(std::memory_order_relaxed)) {
      gap = input.size();
      input.clear();
      co_return;
    }
    if (const std::size_t length = calls_.run_length(); input.size() > 2 * length) {
      split(queue, length);
    }
    const std::size_t asked = input.size();
    const time_point start = calls_.context.executor->now();
    output.set_byte_limit(queue.bytes_for_one_call());
    try {
      const auto* const key =
          static_cast<const std::uint64_t*>(keys.empty() ? nullptr : keys.at(0));
      if (calls_.work->plain) {
        calls_.work->plain(input, output, asked, key, calls_.context.gate);
      } else if (calls_.work->awaited_run) {
        co_await calls_.work->awaited_run(input, output, asked, key, calls_.context.gate);
      } else {
        co_await calls_.work->start(input, output, key != nullptr ? *key : 0, calls_.context.gate);
      }
    } catch (...) {
      failure = std::current_exception();
    }
    keys.drop(std::min(keys.size(), asked - input.size()));
    calls_.observe(asked, output, calls_.context.executor->now() - start);
    if (!input.empty() && !(failure && is_fatal(failure))) {
      split(queue, 0);
    }
    measure(output);
  }

  void measure(const run& elements) {
    element_bytes = elements.bytes();
    bytes = element_bytes + sizeof(run_entry) + mark_bytes + input.spare_bytes() +
            output.spare_bytes() + keys.spare_bytes() + (failure ? bytes_of_a_failure : 0);
  }

  run input;
  run keys{run_type_of<std::uint64_t>};
  run output;
  std::exception_ptr failure;  ///< Follows the output.
  std::uint64_t gap = 0;       ///< How many elements were skipped, if that is all it stands for.
  std::uint64_t first;         ///< The ordinal of its first element.
  /// The position after it, unless the next entry continues the same run of the input.
  std::optional<position> end;
  std::uint64_t element_bytes = 0;
  std::uint64_t mark_bytes = 0;

 private:
  /// Keeps the next `kept` elements of the input, and queues the others.
  void split(ordered_queue& queue, std::size_t kept) {
    const std::uint64_t moved = input.size() - kept;
    count -= moved;
    auto rest = std::make_unique<run_entry>(calls_, input.type(), output.type(), first + count);
    rest->needs_work = true;
    rest->count = moved;
    rest->input = std::move(input);
    rest->input.move_to(input, kept);
    rest->keys = std::move(keys);
    rest->keys.move_to(keys, std::min(kept, rest->keys.size()));
    rest->end = std::exchange(end, std::nullopt);
    rest->mark_bytes = std::exchange(mark_bytes, 0);
    // Measuring the rest at each split would be quadratic, so it takes its share.
    rest->element_bytes = element_bytes / (count + moved) * moved;
    rest->bytes = rest->element_bytes + sizeof(run_entry);
    queue.insert_after(*this, std::move(rest));
  }

  map_calls& calls_;
};

class read_ahead_stage final : public stage, entry_source {
 public:
  read_ahead_stage(const opening& how, const opening& input_how, const read_ahead_options& options)
      : stage(how),
        input_type_(*input_how.recipe->type),
        window_(options.window),
        ordered_(options.ordered),
        most_taken_bytes_(std::min(context().memory.limit() / 16, options.most_bytes / 2)),
        queue_(context(), *this, queue_options_for(how, options)),
        calls_(options.work, context(), queue_.most_workers()) {
    add_input(input_how);
    keys_ = options.keys ? options.keys(input()) : nullptr;
    renumbering_ = input().renumbering();
    next_ = input().where();
    arrive();
  }

  void start() { queue_.start(); }

  [[nodiscard]] std::uint64_t renumbering() const noexcept override { return renumbering_; }

  void expect(const wanted_elements& wanted) override {
    const std::lock_guard lock(requests_mutex_);
    requests_.wanted = wanted;
    has_requests_.store(true);
  }

 private:
  /// What the consumer has told the source's side, and that has yet to take up.
  struct requests {
    std::optional<wanted_elements> wanted;
    std::optional<position> waypoint;
  };

  static queue_options queue_options_for(const opening& how, const read_ahead_options& options) {
    const std::uint64_t calls = options.parallel == automatic ? how.context->executor->concurrency()
                                                              : options.parallel.value();
    return {.window = options.window,
            .most_entries = options.window == automatic
                                ? saturating_product(runs_for_each_call, calls)
                                : automatic.value(),
            .most_bytes = options.most_bytes,
            .parallel = options.parallel,
            .ordered = options.ordered,
            .counters = how.counters,
            .widest = options.parallel,
            .source_time = options.input_time};
  }

  // The consumer's side.

  task<void> produce(run& out, std::size_t demand) override {
    take_back_loan();
    const bool needs_threads = calls_.work == nullptr || calls_.work->plain;
    queue_.count_look(needs_threads ? context().executor->concurrency() : automatic.value());
    if (!has_front()) {
      const bool more = co_await wait_for_front();
      if (!more) {
        weights_taken_ = input().weights();  // The source's side has ended.
        co_return;
      }
    }
    require_valid_state(front_->gap == 0);
    // Half of the window at a time leaves the source the other half to fill meanwhile.
    demand = std::min<std::uint64_t>(demand, std::max<std::uint64_t>(window_ / 2, 1));
    std::exception_ptr failure;
    do {
      failure = take(out, demand - out.size());
    } while (!failure && out.size() < demand && lent_bytes_ < most_taken_bytes_ && has_front() &&
             front_->gap == 0);
    // The consumer works on one element at a time. The others still count as read ahead.
    if (lent_count_ != 0) {
      --lent_count_;
      queue_.release(1, 0);
    }
    if (failure) {
      std::rethrow_exception(failure);
    }
  }

  /// Moves up to `most` elements of the front entry, and gives the failure that follows them.
  std::exception_ptr take(run& out, std::size_t most) {
    run_entry& entry = *front_;
    const std::size_t count = std::min(most, entry.output.size());
    if (count < entry.output.size()) {
      const std::uint64_t bytes = std::min(entry.output.bytes(0, count), entry.bytes);
      entry.bytes -= bytes;
      entry.count -= count;
      lent_bytes_ += bytes;
      lent_count_ += count;
    }
    entry.output.move_to(out, count);
    next_ = next_.after(count);
    if (!entry.output.empty()) {
      return nullptr;
    }
    std::exception_ptr failure = std::move(entry.failure);
    next_ = next_.after(failure ? 1 : 0);
    leave_front();
    return failure;
  }

  void leave_front() {
    if (front_->end) {
      next_ = std::move(*front_->end);
      weights_taken_ = std::exchange(next_.weights, nullptr);
    }
    lent_count_ += front_->count;
    lent_bytes_ += front_->bytes;
    front_.reset();
  }

  void take_back_loan() {
    queue_.start();
    queue_.release(std::exchange(lent_count_, 0), std::exchange(lent_bytes_, 0));
  }

  bool has_front() {
    if (!front_) {
      front_.reset(static_cast<run_entry*>(queue_.try_pop().release()));
    }
    return front_ != nullptr;
  }

  task<bool> wait_for_front() {
    for (bool more = true; !has_front();) {
      more = co_await queue_.wait();
      if (!more) {
        co_return false;
      }
    }
    co_return true;
  }

  position save(std::uint64_t /*ordinal*/) override { return next_; }

  weight_log latest_weights() override { return weights_taken_; }

  task<std::uint64_t> pass_over(std::uint64_t count) override {
    if (!queue_.started()) {
      const std::uint64_t passed = co_await input().skip(count);
      next_ = input().where();
      co_return passed;
    }
    if (!ordered_) {
      co_return 0;  // Nobody can tell which of the input's elements would come next.
    }
    calls_.first_wanted.store(saturating_sum(ordinal(), count));
    take_back_loan();
    const bool more = co_await wait_for_front();
    if (!more || front_->gap == 0) {
      co_return 0;  // The base drops what has been made.
    }
    const std::uint64_t passed = std::min(count, front_->gap);
    next_ = next_.after(passed, false);
    front_->gap -= passed;
    if (front_->gap == 0) {
      leave_front();
    }
    co_return passed;
  }

  /// Once the queue runs, the input is not this task's to move. The base then skips, and the
  /// source's side takes the waypoint when it gets to the gap.
  task<bool> jump(const position& later) override {
    if (!queue_.started()) {
      co_await jump_input(input(), later);
      next_ = input().where();
      co_return true;
    }
    const std::lock_guard lock(requests_mutex_);
    requests_.waypoint = {.mark = later.mark, .ordinal = later.mark->ordinal};
    has_requests_.store(true);
    co_return false;
  }

  task<void> stop() override { return queue_.stop(); }

  // The source's side.

  task<std::unique_ptr<queue_entry>> next_entry(std::uint64_t room) override {
    const std::uint64_t first_wanted = calls_.first_wanted.load();  // Its waypoint came before it.
    if (has_requests_.load()) {
      take_requests();
    }
    const std::uint64_t first = input().ordinal();
    auto entry = std::make_unique<run_entry>(calls_, input_type_, *recipe().type, first);
    const stretch next = wanted_.next_from(std::max(first, first_wanted));
    if (next.first != first) {
      const position* waypoint = wanted_.waypoint(first, next.first);
      if (waypoint == nullptr && waypoint_.ordinal <= next.first) {
        waypoint = &waypoint_;
      }
      co_await input().advance_to(next.first, waypoint);
      entry->gap = input().ordinal() - first;
      entry->count = 0;
    }
    if (entry->gap >= context().executor->longest_run()) {
      calls_.restart();  // What follows a long gap may be wanted only briefly.
    }
    if (entry->gap == 0) {
      const std::size_t demand = std::min(demand_within(room), next.count);
      try {
        const bool more = co_await input().fill(demand);
        ended_ = !more;
      } catch (...) {
        entry->failure = std::current_exception();
        ended_ = is_fatal(entry->failure);
      }
      if (ended_ && !entry->failure) {
        co_return nullptr;
      }
      take_from_input(*entry, demand);
    }
    entry->end = input().where();
    entry->end->weights = input().weights();
    entry->mark_bytes = entry->end->mark.get() != last_mark_ ? bytes_of_marks(*entry->end) : 0;
    last_mark_ = entry->end->mark.get();
    entry->measure(entry->needs_work ? entry->input : entry->output);
    co_return entry;
  }

  void take_requests() {
    std::unique_lock lock(requests_mutex_);
    has_requests_.store(false);
    requests taken = std::exchange(requests_, {});
    lock.unlock();
    waypoint_ = taken.waypoint.value_or(waypoint_);
    if (taken.wanted) {
      wanted_ = std::move(*taken.wanted);
      input().expect(wanted_);
    }
  }

  [[nodiscard]] std::uint64_t demand_within(std::uint64_t room) const noexcept {
    if (calls_.work == nullptr) {
      return room;
    }
    const std::uint64_t share = window_ / runs_for_each_call / queue_.most_workers();
    return std::min({room, calls_.run_length(), std::max<std::uint64_t>(share, 1)});
  }

  void take_from_input(run_entry& entry, std::size_t demand) {
    run& ready = input().ready();
    entry.count = entry.failure ? 1 : std::min(demand, ready.size());
    if (entry.failure) {
      return;
    }
    for (std::size_t i = 0; keys_ && i < entry.count; ++i) {
      entry.keys.emplace<std::uint64_t>(keys_(input().ordinal() + i));
    }
    entry.needs_work = calls_.work != nullptr;
    ready.move_to(entry.needs_work ? entry.input : entry.output, entry.count);
  }

  [[nodiscard]] bool ended() const noexcept override { return ended_; }

  const run_type& input_type_;
  std::uint64_t window_;
  bool ordered_;
  std::uint64_t most_taken_bytes_;
  std::uint64_t renumbering_ = 0;
  ordered_queue queue_;
  map_calls calls_;

  // The consumer's.
  std::unique_ptr<run_entry> front_;
  position next_;
  weight_log weights_taken_ = weights();
  std::uint64_t lent_count_ = 0;  // Handed on, and on the queue's books until the next call.
  std::uint64_t lent_bytes_ = 0;

  std::mutex requests_mutex_;
  requests requests_;
  std::atomic<bool> has_requests_{false};

  // The source's.
  key_source keys_;
  wanted_elements wanted_;
  position waypoint_;
  const stage_mark* last_mark_ = nullptr;
  bool ended_ = false;
};

}  // namespace

task<void> element_work::start(run& in, run& out, std::uint64_t key, call_gate& gate) const {
  const std::size_t rest = in.size() - 1;
  try {
    return awaited(in, out, key, gate);
  } catch (...) {
    in.drop(in.size() - std::min(rest, in.size()));
    throw;
  }
}

std::unique_ptr<stage> open_read_ahead(const opening& how, const opening& input,
                                       const read_ahead_options& options, bool start_now) {
  auto opened = std::make_unique<read_ahead_stage>(how, input, options);
  if (start_now) {
    opened->start();
  }
  return opened;
}

}  // namespace levada::detail
