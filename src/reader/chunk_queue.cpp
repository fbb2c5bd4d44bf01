#include "reader/chunk_queue.hpp"

#include <algorithm>

namespace levada::detail {
namespace {

constexpr std::size_t most_spare_chunks = 256;
constexpr std::uint64_t bytes_of_a_failure = 256;  // A guess: an exception and its message.

std::uint64_t bytes_of_marks(const position& place) noexcept {
  if (!place.mark) {
    return 0;
  }
  std::uint64_t bytes = sizeof(stage_mark) + (place.mark->state.size() * sizeof(std::uint64_t));
  for (const position& input : place.mark->inputs) {
    bytes += sizeof(position) + bytes_of_marks(input);
  }
  return bytes;
}

}  // namespace

chunk_queue::chunk_queue(const run_type& from, const run_type& to,
                         const read_ahead_options& options, memory_budget& budget)
    : from_(from),
      to_(to),
      window_(options.window),
      most_bytes_(options.most_bytes),
      ordered_(options.ordered),
      budget_(budget),
      memory_(budget) {}

std::uint64_t chunk_queue::room() const noexcept {
  const std::uint64_t own_room = most_bytes_ - std::min(most_bytes_, memory_.bytes());
  return std::min(window_ - std::min(window_, elements_ + lent_),
                  std::min(own_room, budget_.room()) / bytes_each_);
}

position chunk_queue::where() const noexcept {
  return empty() ? behind_ : chunks_.front()->start.after(chunks_.front()->delivered);
}

std::unique_ptr<work_chunk> chunk_queue::fresh() {
  if (spare_.empty()) {
    return std::make_unique<work_chunk>(from_, to_);
  }
  std::unique_ptr<work_chunk> chunk = std::move(spare_.back());
  spare_.pop_back();
  return chunk;
}

work_chunk& chunk_queue::push(std::unique_ptr<work_chunk> chunk, std::uint64_t bytes,
                              position behind) {
  work_chunk& queued = *chunks_.emplace_back(std::move(chunk));
  queued.start = std::exchange(behind_, std::move(behind));
  elements_ += queued.count;
  ++unfinished_;
  // The results' size is a guess until they are made.
  charge(queued.bytes, queued.input.empty() ? bytes : std::max(bytes, bytes_each_ * queued.count));
  charge(queued.overhead,
         sizeof queued + (queued.start.mark != behind_.mark ? bytes_of_marks(queued.start) : 0));
  return queued;
}

bool chunk_queue::finish(work_chunk& chunk, std::uint64_t bytes) noexcept {
  chunk.finished = true;
  --unfinished_;
  finished_elements_ += chunk.count;
  charge(chunk.bytes, bytes);
  charge(chunk.overhead, chunk.overhead + chunk.input.spare_bytes() + chunk.output.spare_bytes() +
                             (chunk.keys.capacity() * sizeof(std::uint64_t)) +
                             (chunk.failures.size() * bytes_of_a_failure));
  if (!chunk.output.empty()) {
    bytes_each_ = std::max<std::uint64_t>(bytes / chunk.output.size(), 1);
  }
  return !ordered_ || chunks_.front().get() == &chunk;
}

std::exception_ptr chunk_queue::take(run& out, std::size_t demand) {
  // Half of the window at a time leaves the feeder the other half to fill meanwhile.
  demand = std::min<std::uint64_t>(demand, std::max<std::uint64_t>(window_ / 2, 1));
  const std::uint64_t bytes_before = memory_.bytes();
  std::exception_ptr failure;
  while (out.size() < demand && !failure &&
         (out.empty() || bytes_before - memory_.bytes() < budget_.limit() / 16)) {
    const auto next = next_finished();
    if (next == chunks_.end()) {
      break;
    }
    failure = take_from(**next, out, demand - out.size());
    if ((*next)->delivered == (*next)->count) {
      remove(next);
    }
  }
  lent_ = out.empty() ? 0 : out.size() - 1;
  return failure;
}

chunk_queue::chunk_list::iterator chunk_queue::next_finished() {
  if (empty() || chunks_.front()->finished) {
    return chunks_.begin();
  }
  const auto overtakes = [](const auto& chunk) { return chunk->finished && !chunk->from_input; };
  return ordered_ ? chunks_.end() : std::ranges::find_if(chunks_, overtakes);
}

/// Moves elements up to the chunk's next failure, or gives that failure.
std::exception_ptr chunk_queue::take_from(work_chunk& chunk, run& out, std::size_t most) {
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
  const std::uint64_t bytes =
      count == chunk.output.size() ? chunk.bytes : chunk.output.bytes(0, count);
  charge(chunk.bytes, chunk.bytes - std::min(chunk.bytes, bytes));
  chunk.output.move_to(out, count);
  count += cause ? 1U : 0U;
  chunk.delivered += count;
  elements_ -= count;
  finished_elements_ -= count;
  return cause;
}

void chunk_queue::remove(const chunk_list::iterator& chunk) {
  std::unique_ptr<work_chunk> used = std::move(*chunk);
  chunks_.erase(chunk);
  charge(used->overhead, 0);
  if (spare_.size() < most_spare_chunks) {
    used->keys.clear();
    used->failures.clear();
    used->delivered = used->failures_delivered = 0;
    used->finished = false;
    spare_.push_back(std::move(used));
  }
}

void chunk_queue::charge(std::uint64_t& account, std::uint64_t bytes) noexcept {
  memory_.set(memory_.bytes() - std::exchange(account, bytes) + bytes);
}

}  // namespace levada::detail
