#pragma once

// The one queue under `prefetch`, parallel `map`, `interleave` and every file reader.
//
//   source.next_entry()        entry.work()                 try_pop()
//   one at a time, in order    several at once, any order   in the order of the source
//
// Like the connector, it is a monitor: state under one lock, and waits that end when the state
// allows. It starts its own tasks. The task that has made an entry also does that entry's work,
// while the bytes are still in its core's cache, and a new task takes over the source.
//
// The queue alone charges read-ahead to the stream's memory budget: what the source holds, what
// each entry holds, and a reservation for each result until it is made.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <memory>

#include <levada/async/detail/fiber_group.hpp>
#include <levada/channel/detail/monitor.hpp>
#include <levada/reader/detail/context.hpp>

namespace levada::detail {

class ordered_queue;
struct stage_counters;

/// It belongs to the source until it is queued, then to its `work`, and then to the consumer.
class queue_entry {
 public:
  queue_entry() = default;
  queue_entry(const queue_entry&) = delete;
  queue_entry& operator=(const queue_entry&) = delete;
  virtual ~queue_entry() = default;

  /// Makes the result and updates `bytes`. A throw ends the stream, so a failure that has its own
  /// turn in the output must be kept in the entry.
  virtual task<void> work(ordered_queue& /*queue*/) { co_return; }

  bool needs_work = false;
  /// How much of the queue's window it takes.
  std::uint64_t count = 1;
  /// What it holds.
  std::uint64_t bytes = 0;
  /// The most that `work` adds. With 0 the queue goes by earlier entries, and `work` must stop
  /// once it has made about `ordered_queue::bytes_for_one_call()`.
  std::uint64_t growth = 0;

 private:
  friend ordered_queue;

  std::uint64_t sequence_ = 0;
  std::uint64_t charged_ = 0;
  std::uint64_t reserved_ = 0;
  bool finished_ = false;
};

/// One task at a time calls these.
class entry_source {
 public:
  /// The next entry, with a `count` of at most `room`. Null if there is none yet, or at the end.
  /// A throw ends the stream.
  virtual task<std::unique_ptr<queue_entry>> next_entry(std::uint64_t room) = 0;
  [[nodiscard]] virtual bool ended() const noexcept = 0;
  /// Its own memory: reads in flight, a decoder's window, the start of a long record.
  [[nodiscard]] virtual std::uint64_t held_bytes() const noexcept { return 0; }

 protected:
  ~entry_source() = default;
};

struct queue_options {
  /// The most that the `count`s of its entries add up to, finished or not.
  natural window = automatic;
  natural most_entries = automatic;
  /// It reads on only while its entries hold less than this, whatever the memory limit allows.
  natural most_bytes = automatic;
  /// Calls of `work` at once. `automatic` follows the load, up to the executor's threads.
  natural parallel = 1;
  /// False lets an entry that needed work overtake those that are not finished.
  bool ordered = true;
  /// At the memory limit it still keeps one entry ahead. Otherwise it then reads and works only
  /// while its consumer waits.
  bool keeps_one = true;
  /// Null for a queue that statistics do not show.
  stage_counters* counters = nullptr;
  /// How many calls of `work` it would run at once, if there were threads for them.
  natural widest = automatic;
  /// Where the source's time goes. By default it is an activity of its own.
  std::shared_ptr<time_account> source_time = nullptr;
};

/// For one consumer, which must await `stop` before it destroys the queue or its source.
class ordered_queue : private monitor {
 public:
  ordered_queue(stream_context& context, entry_source& source, const queue_options& options);

  /// Begins to read ahead, unless it has begun.
  void start();
  [[nodiscard]] bool started() const noexcept { return started_; }
  task<void> stop() { return fibers_.stop(); }

  /// The next entry if it is finished, or else null. Its `count` and `bytes` stay on the queue's
  /// books until they are released. Throws if the queue has failed and has nothing left to give.
  std::unique_ptr<queue_entry> try_pop();
  /// Waits until `try_pop` gives an entry or throws. False at the end.
  task<bool> wait();
  void release(std::uint64_t count, std::uint64_t bytes);

  /// Raises `most_bytes`. From the consumer.
  void allow_bytes(std::uint64_t most_bytes);

  /// From the source: only the first `count` entries are worked on, and any number may wait behind.
  void work_only_on_first(std::uint64_t count);

  /// From the source: its time is an activity of its own from the next entry on.
  void separate_source_time() { options_.source_time = context_.new_activity(1); }

  /// Notes for the statistics how full the queue is, and how many calls can run at once.
  void count_look(std::size_t most_calls);

  /// From `first.work`: queues `rest` right after it. The two share the count that `first` had.
  void insert_after(const queue_entry& first, std::unique_ptr<queue_entry> rest);

  [[nodiscard]] std::size_t most_workers() const noexcept { return most_workers_; }
  [[nodiscard]] std::uint64_t bytes_for_one_call() const noexcept { return call_bytes_; }

 private:
  using entry_list = std::deque<std::unique_ptr<queue_entry>>;
  struct room_step;
  struct pop_step;

  // Each change to the state may let one more entry start, so `change` gives that entry.
  template <class Change>
  [[nodiscard]] queue_entry* change(Change apply);
  void start_workers(queue_entry* first);

  task<void> feed();
  task<std::uint64_t> wait_for_room();
  task<void> work(queue_entry* entry);
  void fail() noexcept;

  // These need the lock.
  [[nodiscard]] std::uint64_t room() const noexcept;
  [[nodiscard]] entry_list::iterator next_finished() noexcept;
  [[nodiscard]] queue_entry* claim_work() noexcept;
  void add(std::unique_ptr<queue_entry> entry);
  void finish(queue_entry& entry) noexcept;
  void charge(std::uint64_t& account, std::uint64_t bytes) noexcept;
  void reserve(queue_entry& entry, std::uint64_t bytes) noexcept;

  stream_context& context_;
  entry_source& source_;
  queue_options options_;
  std::size_t most_workers_;
  std::uint64_t call_bytes_;
  std::shared_ptr<time_account> work_time_;
  bool started_ = false;

  // The monitor's lock guards these.
  entry_list entries_;
  std::deque<queue_entry*> waiting_;  // For a worker, in order.
  std::uint64_t next_sequence_ = 0;
  std::uint64_t count_ = 0;
  std::uint64_t unfinished_count_ = 0;
  std::size_t workers_ = 0;
  std::size_t worker_limit_;
  natural most_worked_ = automatic;
  memory_share memory_;
  std::uint64_t source_bytes_ = 0;
  std::uint64_t bytes_each_ = 1;  // For each of the latest finished entry's `count`.
  bool consumer_waits_ = false;
  bool ended_ = false;
  std::exception_ptr failure_;

  fiber_group fibers_;
};

}  // namespace levada::detail
