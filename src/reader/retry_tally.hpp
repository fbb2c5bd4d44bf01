#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

namespace levada::detail {

/// Adds up how far the counts of some storages have gone since each was first seen. Any thread may
/// use it.
class retry_tally {
 public:
  using count = std::shared_ptr<const std::atomic<std::uint64_t>>;

  /// Null is passed over.
  void watch(const count& added) {
    if (added) {
      const std::lock_guard lock(mutex_);
      starts_.emplace(added, added->load());
    }
  }

  [[nodiscard]] std::uint64_t total() {
    const std::lock_guard lock(mutex_);
    std::uint64_t sum = 0;
    for (const auto& [watched, start] : starts_) {
      sum += watched->load() - start;
    }
    return sum;
  }

 private:
  std::mutex mutex_;
  std::map<count, std::uint64_t> starts_;
};

}  // namespace levada::detail
