#include "runtime/drivers/ring_driver.hpp"

#include "runtime/drivers/ring.hpp"

namespace levada::detail {

ring_driver::ring_driver(std::shared_ptr<run_queue> queue, std::size_t most_rings)
    : queue_(std::move(queue)), threads_(std::make_shared<thread_driver>()), rings_(most_rings) {
  rings_.front() = std::make_shared<ring>(queue_, threads_);
}

ring_driver::~ring_driver() {
  for (std::size_t i = 0; i < count_; ++i) {
    rings_[i]->close();
  }
}

void ring_driver::submit(std::span<io_request* const> requests) noexcept {
  if (requests.empty()) {
    return;
  }
  const std::size_t count = count_.load(std::memory_order_acquire);
  // A thread goes back to the ring that it last got, so that busy threads each keep to their own.
  thread_local std::size_t latest = 0;
  for (std::size_t tried = 0, first = latest; tried < count; ++tried) {
    latest = (first + tried) % count;
    if (rings_[latest]->try_submit(requests)) {
      return;
    }
  }
  latest = count;
  grow().submit(requests);
}

/// A new ring, or each of the old ones in turn once there can be no more.
ring& ring_driver::grow() noexcept {
  const std::lock_guard lock(growth_mutex_);
  const std::size_t count = count_.load(std::memory_order_relaxed);
  if (count < rings_.size() && !refused_) {
    try {
      rings_[count] = std::make_shared<ring>(queue_, threads_);
      count_.store(count + 1, std::memory_order_release);
      return *rings_[count];
    } catch (const std::exception&) {
      refused_ = true;  // For want of descriptors or of locked memory.
    }
  }
  return *rings_[turn_++ % count];
}

void ring_driver::withdraw(io_request& poll) noexcept {
  static_cast<ring*>(poll.place)->withdraw(poll);
}

}  // namespace levada::detail
