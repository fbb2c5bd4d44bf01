#include "reader/ordered_queue.hpp"

#include <algorithm>

#include <levada/async/time.hpp>
#include <levada/reader/detail/failures.hpp>
#include <levada/reader/detail/pacer.hpp>
#include <levada/reader/detail/position.hpp>

#include "reader/counters.hpp"

namespace levada::detail {

struct ordered_queue::room_step {
  [[nodiscard]] bool ready() const noexcept { return queue->room() != 0; }
  [[nodiscard]] std::uint64_t perform() const noexcept { return queue->room(); }

  ordered_queue* queue;
};

struct ordered_queue::pop_step {
  [[nodiscard]] bool ready() const noexcept {
    return queue->next_finished() != queue->entries_.end() || queue->failure_ ||
           (queue->ended_ && queue->entries_.empty());
  }
  [[nodiscard]] bool perform() const noexcept {
    queue->consumer_waits_ = false;
    return !queue->entries_.empty() || queue->failure_;
  }

  ordered_queue* queue;
};

ordered_queue::ordered_queue(stream_context& context, entry_source& source,
                             const queue_options& options)
    : context_(context),
      source_(source),
      options_(options),
      most_workers_(options.parallel == automatic ? context.executor->concurrency()
                                                  : options.parallel.value()),
      call_bytes_(largest_run_bytes(context.memory.limit() / most_workers_)),
      work_time_(context.new_activity(options.widest)),
      worker_limit_(options.parallel == automatic ? 1 : most_workers_),
      memory_(context.memory),
      fibers_(*context.executor) {
  if (!options_.source_time) {
    separate_source_time();
  }
}

template <class Change>
queue_entry* ordered_queue::change(Change apply) {
  queue_entry* claimed = nullptr;
  update([&] {
    apply();
    claimed = claim_work();
  });
  return claimed;
}

void ordered_queue::start_workers(queue_entry* first) {
  for (queue_entry* entry = first; entry != nullptr; entry = change([] {})) {
    fibers_.spawn(work(entry));
  }
}

// The consumer's side.

void ordered_queue::start() {
  if (!std::exchange(started_, true)) {
    fibers_.spawn(feed());
  }
}

std::unique_ptr<queue_entry> ordered_queue::try_pop() {
  std::unique_ptr<queue_entry> entry;
  start_workers(change([&] {
    if (const auto next = next_finished(); next != entries_.end()) {
      entry = std::move(*next);
      entries_.erase(next);
    } else if (failure_) {
      std::rethrow_exception(failure_);
    }
  }));
  return entry;
}

task<bool> ordered_queue::wait() {
  start_workers(change([this] {
    consumer_waits_ = true;
    if (worker_limit_ < most_workers_ && !waiting_.empty()) {
      ++worker_limit_;  // The consumer starves while work waits for a worker.
    }
  }));
  step_awaiter<pop_step> next(*this, {this}, {"an entry of a queue that reads ahead", {}});
  co_return co_await std::move(next);
}

void ordered_queue::release(std::uint64_t count, std::uint64_t bytes) {
  if (count != 0 || bytes != 0) {
    start_workers(change([&] {
      count_ -= count;
      memory_.set(memory_.bytes() - bytes);
    }));
  }
}

void ordered_queue::allow_bytes(std::uint64_t most_bytes) {
  update([&] { options_.most_bytes = std::max(options_.most_bytes.value(), most_bytes); });
}

void ordered_queue::work_only_on_first(std::uint64_t count) {
  update([&] { most_worked_ = count; });
}

void ordered_queue::count_look(std::size_t most_calls) {
  if (stage_counters* const counters = options_.counters) {
    update([&] {
      const std::size_t finished = entries_.size() - waiting_.size() - workers_;
      counters->looks.add(1);
      counters->fullness.add(options_.window == automatic
                                 ? 1000 * std::min(finished, options_.most_entries.value()) /
                                       options_.most_entries
                                 : 1000 * (count_ - unfinished_count_) / options_.window);
      counters->parallel.set(std::min(worker_limit_, most_calls));
    });
  }
}

ordered_queue::entry_list::iterator ordered_queue::next_finished() noexcept {
  if (entries_.empty() || entries_.front()->finished_) {
    return entries_.begin();
  }
  const auto overtakes = [](const auto& entry) { return entry->finished_ && entry->needs_work; };
  return options_.ordered ? entries_.end() : std::ranges::find_if(entries_, overtakes);
}

// The source's side.

task<void> ordered_queue::feed() {
  fiber& self = co_await this_fiber();
  self.charge_time_to(options_.source_time);
  queue_entry* claimed = nullptr;
  try {
    std::uint64_t free = 0;
    for (bool ended = false; !ended && claimed == nullptr;) {
      co_await yield_point(8);
      if (free == 0) {
        free = co_await wait_for_room();
      }
      std::unique_ptr<queue_entry> entry = co_await source_.next_entry(free);
      const std::uint64_t held = source_.held_bytes();
      ended = source_.ended();
      claimed = change([&] {
        charge(source_bytes_, held);
        if (entry) {
          entry->sequence_ = next_sequence_;
          next_sequence_ += std::max<std::uint64_t>(entry->count, 1);
          count_ += entry->count;
          unfinished_count_ += entry->count;
          add(std::move(entry));
        }
        ended_ = ended;
        free = room();
      });
      if (claimed != nullptr && !ended) {
        fibers_.spawn(feed());
      }
    }
  } catch (...) {
    fail();
    co_return;
  }
  co_await work(claimed);
}

task<std::uint64_t> ordered_queue::wait_for_room() {
  std::uint64_t free = 0;
  update([&] {
    free = room();
    if (free == 0 && options_.parallel == automatic && unfinished_count_ == 0) {
      worker_limit_ = std::max<std::size_t>(worker_limit_ - 1, 1);  // Nobody takes what is done.
    }
  });
  if (free == 0) {
    const time_point start = context_.executor->now();
    step_awaiter<room_step> some(*this, {this}, {"room in its queue", {}});
    free = co_await std::move(some);
    if (options_.counters != nullptr) {
      options_.counters->blocked.add(context_.executor->now() - start);
    }
  }
  co_return free;
}

std::uint64_t ordered_queue::room() const noexcept {
  const std::uint64_t window = options_.window - std::min(options_.window.value(), count_);
  const bool needs_one =
      entries_.empty() && (consumer_waits_ || (options_.keeps_one && window != 0));
  const std::uint64_t held = memory_.bytes() - source_bytes_;
  // Few entries wait for a worker, because the size of their results is only a guess.
  if (entries_.size() >= options_.most_entries ||
      (most_worked_ == automatic && waiting_.size() > most_workers_) ||
      held >= options_.most_bytes) {
    return needs_one ? 1 : 0;
  }
  const std::uint64_t own = std::max<std::uint64_t>((options_.most_bytes - held) / bytes_each_, 1);
  const std::uint64_t room = std::min({window, own, context_.memory.room() / bytes_each_});
  return needs_one ? std::max<std::uint64_t>(room, 1) : room;
}

void ordered_queue::add(std::unique_ptr<queue_entry> entry) {
  queue_entry& added = *entry;
  const auto sequence = [](const auto& each) { return each->sequence_; };
  entries_.insert(std::ranges::upper_bound(entries_, added.sequence_, {}, sequence),
                  std::move(entry));
  if (added.needs_work) {
    waiting_.insert(std::ranges::upper_bound(waiting_, added.sequence_, {}, sequence), &added);
    charge(added.charged_, added.bytes);
  } else {
    finish(added);
  }
}

// The workers' side.

/// The entry that the consumer needs always starts, so it never waits for memory that only it can
/// free.
queue_entry* ordered_queue::claim_work() noexcept {
  if (waiting_.empty() || workers_ >= worker_limit_) {
    return nullptr;
  }
  queue_entry* const entry = waiting_.front();
  const std::uint64_t guess =
      std::min(saturating_product(bytes_each_, entry->count), std::max(call_bytes_, bytes_each_));
  const std::uint64_t growth = entry->growth != 0 ? entry->growth : guess;
  const memory_budget& budget = context_.memory;
  const auto is_it = [entry](const auto& each) { return each.get() == entry; };
  const bool is_needed = is_it(entries_.front()) && (consumer_waits_ || options_.keeps_one);
  if (!is_needed && saturating_sum(budget.taken(), growth) >
                        saturating_sum(budget.limit(), budget.limit() / 16)) {
    return nullptr;
  }
  // `insert_after` may have added more entries than the queue is to work ahead.
  if (const std::uint64_t most = std::min(options_.most_entries, most_worked_);
      entries_.size() > most &&
      std::none_of(entries_.begin(), entries_.begin() + static_cast<std::ptrdiff_t>(most), is_it)) {
    return nullptr;
  }
  reserve(*entry, growth);
  waiting_.pop_front();
  ++workers_;
  return entry;
}

task<void> ordered_queue::work(queue_entry* entry) {
  fiber& self = co_await this_fiber();
  self.charge_time_to(work_time_);
  try {
    while (entry != nullptr) {
      const time_point start = context_.executor->now();
      co_await entry->work(*this);
      const time_point end = context_.executor->now();
      stage_counters* const counters = options_.counters;
      if (counters != nullptr && context_.trace) {
        context_.trace->add(counters->track + " calls", counters->recipe.name, start, end);
      }
      bool more_waits = false;
      entry = change([&] {
        if (counters != nullptr) {
          counters->working.add(end - start);
        }
        --workers_;
        finish(*entry);
        more_waits = waiting_.size() > 1 && workers_ + 1 < worker_limit_;
      });
      if (more_waits) {
        start_workers(change([] {}));
      }
      if (entry != nullptr) {
        co_await levada::yield();  // The source and the consumer need threads too.
      }
    }
  } catch (...) {
    fail();
  }
}

void ordered_queue::insert_after(const queue_entry& first, std::unique_ptr<queue_entry> rest) {
  rest->sequence_ = first.sequence_ + first.count;
  start_workers(change([&] { add(std::move(rest)); }));
}

void ordered_queue::finish(queue_entry& entry) noexcept {
  entry.finished_ = true;
  unfinished_count_ -= entry.count;
  reserve(entry, 0);
  charge(entry.charged_, entry.bytes);
  if (entry.count != 0) {
    bytes_each_ = std::max<std::uint64_t>(entry.bytes / entry.count, 1);
  }
}

/// From a handler: the queue's own task has failed, or is cancelled.
void ordered_queue::fail() noexcept {
  std::exception_ptr failure = as_fatal(std::current_exception());
  update([&] {
    if (!failure_) {
      failure_ = std::move(failure);
    }
  });
}

void ordered_queue::charge(std::uint64_t& account, std::uint64_t bytes) noexcept {
  memory_.set(memory_.bytes() - std::exchange(account, bytes) + bytes);
}

void ordered_queue::reserve(queue_entry& entry, std::uint64_t bytes) noexcept {
  memory_.set_reserved(memory_.reserved() - std::exchange(entry.reserved_, bytes) + bytes);
}

}  // namespace levada::detail
