// A feeder fiber pulls runs from the input and queues each as a chunk, in order. Workers, started
// on demand, take the chunks that still need work. The consumer takes finished chunks from the
// front. Each chunk carries the position of its first element, so a checkpoint pauses nothing.

#include <algorithm>
#include <deque>
#include <mutex>

#include <levada/async/fiber_group.hpp>
#include <levada/async/time.hpp>
#include <levada/reader/context.hpp>
#include <levada/reader/read_ahead.hpp>
#include <levada/reader/stage.hpp>

#include "reader/counters.hpp"

namespace levada::detail {
namespace {

constexpr std::size_t chunks_for_each_call = 4;

/// The feeder's until it is queued, then a worker's until it is done, then the consumer's.
struct work_chunk {
  struct failure {
    std::size_t index;
    std::exception_ptr cause;
  };

  work_chunk(const run_type& from, const run_type& to) : input(from), output(to) {}

  run input;
  run output;
  std::vector<std::uint64_t> keys;
  std::vector<failure> failures;
  position start;
  std::size_t count = 0;  // Elements and failures.
  std::size_t delivered = 0;
  std::size_t failures_delivered = 0;
  std::uint64_t bytes = 0;
  bool done = false;
};

class read_ahead_stage final : public stage {
 public:
  read_ahead_stage(const opening& how, const opening& input_how, const read_ahead_options& options)
      : stage(how),
        work_(options.work),
        input_type_(*input_how.plan->type),
        window_(options.window),
        most_bytes_(options.most_bytes),
        ordered_(options.ordered),
        adapts_(options.parallel == automatic),
        most_workers_(adapts_ ? context().executor->concurrency() : options.parallel.value()),
        worker_limit_(adapts_ ? 1 : most_workers_),
        chunk_pacer_(work_ != nullptr && work_->awaited ? 1 : context().executor->longest_run(),
                     context().memory.limit() / most_workers_),
        memory_(context().memory),
        fibers_(*context().executor) {
    add_input(input_how);
    keys_ = options.keys ? options.keys(input()) : nullptr;
    renumbering_ = input().renumbering();
    behind_queue_ = input().where();
    arrive();
  }

  void start() {
    if (!std::exchange(started_, true)) {
      fibers_.spawn(feed());
    }
  }

  [[nodiscard]] std::uint64_t renumbering() const noexcept override { return renumbering_; }

 private:
  using lock = std::lock_guard<std::mutex>;

  // The consumer's side.

  task<void> produce(run& out, std::size_t demand) override {
    start();
    look_at_queue();
    while (!deliver(out, demand)) {
      co_await ready_.wait("a stage that reads ahead");
    }
  }

  void look_at_queue() {
    const lock held(mutex_);
    lent_ = 0;
    if (stage_counters* const counters = how().counters) {
      counters->looks.add(1);
      counters->fullness.add(window_ == automatic ? 1000 * (queue_.size() - unfinished_) /
                                                        (chunks_for_each_call * most_workers_)
                                                  : 1000 * finished_elements_ / window_);
      const bool needs_threads = work_ == nullptr || work_->plain;
      counters->parallel.set(needs_threads
                                 ? std::min(worker_limit_, context().executor->concurrency())
                                 : worker_limit_);
    }
  }

  /// False if it must wait.
  bool deliver(run& out, std::size_t demand) {
    std::unique_lock held(mutex_);
    // What was handed over counts as read ahead until the consumer is back. Half at a time
    // leaves the feeder the other half to fill meanwhile.
    demand = std::min<std::uint64_t>(demand, std::max<std::uint64_t>(window_ / 2, 1));
    std::exception_ptr failure;
    std::uint64_t bytes_left = context().memory.limit() / 16;
    while (out.size() < demand && !failure && (out.empty() || bytes_left != 0)) {
      const auto next = ordered_ ? queue_.begin() : std::ranges::find_if(queue_, &work_chunk::done);
      if (next == queue_.end() || !(*next)->done) {
        break;
      }
      const std::uint64_t bytes_before = memory_.bytes();
      failure = take_from(**next, out, demand - out.size());
      bytes_left -= std::min(bytes_left, bytes_before - memory_.bytes());
      if ((*next)->delivered == (*next)->count) {
        spare_.push_back(std::move(*next));
        queue_.erase(next);
      }
    }
    lent_ = out.empty() ? 0 : out.size() - 1;
    const bool delivered = !out.empty() || failure || (queue_.empty() && fed_all_);
    if (!delivered && fatal_) {
      std::rethrow_exception(fatal_);
    }
    if (!delivered && adapts_ && !waiting_.empty() && worker_limit_ < most_workers_) {
      ++worker_limit_;  // The consumer starves while work waits for a worker.
      start_worker();
    }
    unlock_and_wake_feeder(held);
    if (failure) {
      std::rethrow_exception(failure);
    }
    return delivered;
  }

  /// Moves elements up to the chunk's next failure, or gives that failure.
  std::exception_ptr take_from(work_chunk& chunk, run& out, std::size_t most) {
    std::exception_ptr cause;
    std::size_t count = chunk.count - chunk.delivered;
    if (chunk.failures_delivered < chunk.failures.size()) {
      work_chunk::failure& next = chunk.failures[chunk.failures_delivered];
      count = next.index - chunk.delivered;
      if (count == 0) {
        cause = std::move(next.cause);
        ++chunk.failures_delivered;
      }
    }
    count = std::min(count, most);
    charge(chunk, count == chunk.output.size()
                      ? 0
                      : chunk.bytes - std::min(chunk.bytes, chunk.output.bytes(0, count)));
    chunk.output.move_to(out, count);
    count += cause ? 1 : 0;
    chunk.delivered += count;
    elements_ -= count;
    finished_elements_ -= count;
    return cause;
  }

  position save(std::uint64_t /*ordinal*/) override {
    const lock held(mutex_);
    return queue_.empty() ? behind_queue_ : queue_.front()->start.after(queue_.front()->delivered);
  }

  task<std::uint64_t> pass_over(std::uint64_t count) override {
    if (started_) {
      co_return 0;
    }
    const std::uint64_t passed = co_await input().skip(count);
    behind_queue_ = input().where();
    co_return passed;
  }

  task<void> stop() override { return fibers_.stop(); }

  // The feeder's side.

  task<void> feed() {
    try {
      for (bool more = true; more;) {
        const std::size_t demand = co_await wait_for_room();
        std::exception_ptr failure;
        try {
          more = co_await input().fill(demand);
        } catch (...) {
          failure = std::current_exception();
        }
        if (more) {
          enqueue(demand, failure);
          more = !failure || !is_fatal(failure);
        }
      }
      const lock held(mutex_);
      fed_all_ = true;
    } catch (...) {
      give_up();
    }
    ready_.set();
  }

  /// From a handler: the stage's own machinery has failed, or is cancelled.
  void give_up() {
    const lock held(mutex_);
    fatal_ = is_fatal(std::current_exception()) ? std::current_exception()
                                                : std::make_exception_ptr(cancelled());
  }

  task<std::size_t> wait_for_room() {
    for (;;) {
      {
        const lock held(mutex_);
        if (const std::size_t demand = room(); demand != 0) {
          co_return demand;
        }
        feeder_waits_ = true;
        if (adapts_ && unfinished_ == 0 && worker_limit_ > 1) {
          --worker_limit_;  // All is done and nobody takes it.
        }
      }
      const time_point start = co_await levada::now();
      co_await room_.wait("room in its queue");
      if (stage_counters* const counters = how().counters) {
        counters->blocked.add(context().executor->now() - start);
      }
    }
  }

  /// How many elements the next chunk may have. An empty queue always has room for one.
  [[nodiscard]] std::size_t room() const noexcept {
    std::uint64_t room = window_ - std::min(window_, elements_ + lent_);
    const std::uint64_t own_room = most_bytes_ - std::min(most_bytes_, memory_.bytes());
    room = std::min(room, std::min(own_room, context().memory.room()) / bytes_each_);
    if (work_ != nullptr) {
      // Few chunks wait for a worker: their results' size is only a guess until they are made.
      const std::size_t most_chunks = chunks_for_each_call * most_workers_;
      if (waiting_.size() > most_workers_ ||
          (window_ == automatic && queue_.size() >= most_chunks)) {
        return 0;
      }
      room = std::min(
          {room, chunk_pacer_.length(), std::max<std::uint64_t>(window_ / most_chunks, 1)});
    }
    return queue_.empty() ? std::max<std::uint64_t>(room, 1) : room;
  }

  void unlock_and_wake_feeder(std::unique_lock<std::mutex>& held) {
    const bool wakes = feeder_waits_ && room() != 0;
    feeder_waits_ = feeder_waits_ && !wakes;
    held.unlock();
    if (wakes) {
      room_.set();
    }
  }

  std::unique_ptr<work_chunk> fresh_chunk() {
    const lock held(mutex_);
    if (spare_.empty()) {
      return std::make_unique<work_chunk>(input_type_, *plan().type);
    }
    std::unique_ptr<work_chunk> chunk = std::move(spare_.back());
    spare_.pop_back();
    chunk->keys.clear();
    chunk->failures.clear();
    chunk->delivered = chunk->failures_delivered = 0;
    return chunk;
  }

  /// Queues the input's ready elements, or its failure.
  void enqueue(std::size_t demand, const std::exception_ptr& failure) {
    std::unique_ptr<work_chunk> chunk = fresh_chunk();
    chunk->done = failure || work_ == nullptr;
    chunk->count = failure ? 1 : std::min(demand, input().ready().size());
    run& elements = work_ != nullptr ? chunk->input : chunk->output;
    if (failure) {
      chunk->failures.push_back({0, failure});
    } else {
      for (std::size_t i = 0; keys_ && i < chunk->count; ++i) {
        chunk->keys.push_back(keys_(input().ordinal() + i));
      }
      input().ready().move_to(elements, chunk->count);
    }
    const std::uint64_t bytes = elements.bytes();
    position behind = input().where();
    const bool done = chunk->done;
    {
      const lock held(mutex_);
      chunk->start = std::exchange(behind_queue_, std::move(behind));
      elements_ += chunk->count;
      work_chunk& queued = *queue_.emplace_back(std::move(chunk));
      if (done) {
        finish(queued, bytes);
      } else {
        charge(queued, std::max(bytes, bytes_each_ * queued.count));
        ++unfinished_;
        waiting_.push_back(&queued);
        start_worker();
      }
    }
    if (done) {
      ready_.set();
    }
  }

  void charge(work_chunk& chunk, std::uint64_t bytes) noexcept {
    memory_.set(memory_.bytes() - std::exchange(chunk.bytes, bytes) + bytes);
  }

  void finish(work_chunk& chunk, std::uint64_t bytes) noexcept {
    chunk.done = true;
    finished_elements_ += chunk.count;
    charge(chunk, bytes);
    if (bytes != 0) {
      bytes_each_ = std::max<std::uint64_t>(bytes / chunk.output.size(), 1);
    }
  }

  // The workers' side.

  void start_worker() {
    if (workers_ < worker_limit_) {
      fibers_.spawn(work());
      ++workers_;
    }
  }

  /// Null once the calling worker is to end.
  work_chunk* next_work() {
    std::unique_lock held(mutex_);
    if (waiting_.empty() || workers_ > worker_limit_) {
      --workers_;
      return nullptr;
    }
    work_chunk* const chunk = waiting_.front();
    waiting_.pop_front();
    unlock_and_wake_feeder(held);
    return chunk;
  }

  task<void> work() {
    try {
      while (work_chunk* const chunk = next_work()) {
        const time_point start = co_await levada::now();
        co_await process(*chunk);
        hand_in(*chunk, start, context().executor->now());
        co_await levada::yield();  // The feeder and the consumer need threads too.
      }
    } catch (...) {
      give_up();
      ready_.set();
    }
  }

  task<void> process(work_chunk& chunk) {
    while (!chunk.input.empty()) {
      const std::size_t index = chunk.count - chunk.input.size();
      const std::uint64_t* const keys = keys_ ? &chunk.keys[index] : nullptr;
      try {
        if (work_->plain) {
          work_->plain(chunk.input, chunk.output, chunk.input.size(), keys, gate());
        } else {
          const std::uint64_t key = keys != nullptr ? *keys : 0;
          co_await work_->awaited(chunk.input, chunk.output, key, gate());
        }
      } catch (...) {
        chunk.failures.push_back(
            {chunk.output.size() + chunk.failures.size(), std::current_exception()});
        if (is_fatal(std::current_exception())) {
          chunk.input.clear();  // The stream ends at this failure.
        }
      }
    }
  }

  void hand_in(work_chunk& chunk, time_point start, time_point end) {
    const std::uint64_t bytes = chunk.output.bytes();
    stage_counters* const counters = how().counters;
    if (counters != nullptr && context().trace) {
      context().trace->add(counters->track + " calls", plan().name, start, end);
    }
    std::unique_lock held(mutex_);
    if (counters != nullptr) {
      counters->working.add(end - start);
    }
    chunk_pacer_.observe(chunk.count, chunk.output, end - start);
    --unfinished_;
    finish(chunk, bytes);
    const bool deliverable = !ordered_ || queue_.front().get() == &chunk;
    unlock_and_wake_feeder(held);
    if (deliverable) {
      ready_.set();
    }
  }

  const element_work* work_;
  const run_type& input_type_;
  key_source keys_;
  std::uint64_t window_;
  std::uint64_t most_bytes_;
  std::uint64_t renumbering_ = 0;
  bool ordered_;
  bool adapts_;
  bool started_ = false;
  std::size_t most_workers_;

  std::mutex mutex_;  // Guards all below, up to the events.
  std::size_t worker_limit_;
  std::size_t workers_ = 0;
  std::deque<std::unique_ptr<work_chunk>> queue_;
  std::deque<work_chunk*> waiting_;  // For a worker.
  std::vector<std::unique_ptr<work_chunk>> spare_;
  std::size_t unfinished_ = 0;  // Chunks.
  std::uint64_t elements_ = 0;
  std::uint64_t finished_elements_ = 0;
  std::uint64_t lent_ = 0;
  std::uint64_t bytes_each_ = 1;
  position behind_queue_;
  pacer chunk_pacer_;
  memory_share memory_;
  bool feeder_waits_ = false;
  bool fed_all_ = false;
  std::exception_ptr fatal_;

  event ready_;
  event room_;
  fiber_group fibers_;
};

}  // namespace

std::unique_ptr<stage> open_read_ahead(const opening& how, const opening& input,
                                       const read_ahead_options& options, bool start_now) {
  auto opened = std::make_unique<read_ahead_stage>(how, input, options);
  if (start_now) {
    opened->start();
  }
  return opened;
}

}  // namespace levada::detail
