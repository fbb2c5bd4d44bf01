#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <vector>

#include <levada/reader/context.hpp>
#include <levada/reader/position.hpp>
#include <levada/reader/read_ahead.hpp>
#include <levada/reader/run.hpp>

namespace levada::detail {

/// Neighbouring elements on their way through a stage that reads ahead. It is the feeder's until it
/// is queued, then a worker's until it is finished, and then the queue's.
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
  std::size_t count = 0;  ///< Elements and failures.
  /// It is a failure of the input, which even an unordered queue gives after all that came before.
  bool from_input = false;

  // The rest is the queue's throughout.
  position start;
  std::size_t delivered = 0;
  std::size_t failures_delivered = 0;
  std::uint64_t bytes = 0;     ///< Of the elements.
  std::uint64_t overhead = 0;  ///< Of the chunk itself, which outweighs a few small elements.
  bool finished = false;
};

/// The books of a stage that reads ahead: which chunks it holds, where they stand in the input, and
/// how much more it may hold. It neither locks nor waits.
class chunk_queue {
 public:
  chunk_queue(const run_type& from, const run_type& to, const read_ahead_options& options,
              memory_budget& budget);

  [[nodiscard]] bool empty() const noexcept { return chunks_.empty(); }
  [[nodiscard]] std::size_t chunks() const noexcept { return chunks_.size(); }
  [[nodiscard]] std::size_t unfinished_chunks() const noexcept { return unfinished_; }
  [[nodiscard]] std::uint64_t finished_elements() const noexcept { return finished_elements_; }

  /// How many more elements the window and the memory limit allow.
  [[nodiscard]] std::uint64_t room() const noexcept;

  /// The position of the next element to be taken.
  [[nodiscard]] position where() const noexcept;
  /// Sets that position, while the queue is empty.
  void start_at(position place) noexcept { behind_ = std::move(place); }

  /// An empty chunk, for `push`.
  std::unique_ptr<work_chunk> fresh();

  /// Queues a chunk whose elements have `bytes`, and are followed by the position `behind`.
  work_chunk& push(std::unique_ptr<work_chunk> chunk, std::uint64_t bytes, position behind);

  /// The chunk's output is complete, and has `bytes`. True if `take` may now have more to give.
  bool finish(work_chunk& chunk, std::uint64_t bytes) noexcept;

  /// Moves up to `demand` finished elements to `out`, which is empty, and gives the failure that
  /// follows them, if it has met one. They count against the window until `consumer_is_back`.
  std::exception_ptr take(run& out, std::size_t demand);
  void consumer_is_back() noexcept { lent_ = 0; }

 private:
  using chunk_list = std::deque<std::unique_ptr<work_chunk>>;

  chunk_list::iterator next_finished();
  std::exception_ptr take_from(work_chunk& chunk, run& out, std::size_t most);
  void remove(const chunk_list::iterator& chunk);
  void charge(std::uint64_t& account, std::uint64_t bytes) noexcept;

  const run_type& from_;
  const run_type& to_;
  std::uint64_t window_;
  std::uint64_t most_bytes_;
  bool ordered_;
  const memory_budget& budget_;
  memory_share memory_;

  chunk_list chunks_;
  std::vector<std::unique_ptr<work_chunk>> spare_;
  position behind_;
  std::size_t unfinished_ = 0;
  std::uint64_t elements_ = 0;
  std::uint64_t finished_elements_ = 0;
  std::uint64_t lent_ = 0;
  std::uint64_t bytes_each_ = 1;
};

}  // namespace levada::detail
