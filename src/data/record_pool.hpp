#pragma once

// Records are made on one thread and freed on another, millions a second. So that this takes no
// lock and no atomic operation for each, a thread keeps a reserve of free blocks. Blocks go between
// threads a magazine at a time, through a depot. Each is an allocation of its own, so no record
// pins another. The depot and the threads' magazines keep to their parts of `pool_allowance`.
//
// It is all inline, and only thread_cache.cpp includes it, because it is on the path of each
// record.

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <bitset>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

#include <levada/base/buffer.hpp>
#include <levada/base/detail/spin_lock.hpp>

#include "base/pool_limits.hpp"
#include "data/large_record.hpp"
#include "data/support.hpp"

namespace levada::detail {

inline constexpr std::size_t largest_pooled_record = largest_small_record;
inline constexpr std::size_t largest_depot = std::size_t{32} << 20U;
inline constexpr std::size_t refusals_before_clearing = 4096;

/// Sizes go up in steps of 16 to 256 bytes, and then in eight steps to each power of two.
constexpr std::size_t size_class_of(std::size_t size) noexcept {
  const auto shift = static_cast<std::size_t>(std::bit_width((size - 1) | 128U)) - 4;
  return ((shift - 4) * 8) + ((size - 1) >> shift);
}

constexpr std::size_t bytes_of_class(std::size_t size_class) noexcept {
  return size_class < 16 ? (size_class + 1) * 16 : ((size_class % 8) + 9) << ((size_class / 8) + 3);
}

inline constexpr std::size_t size_classes = size_class_of(largest_pooled_record) + 1;
static_assert(bytes_of_class(size_classes - 1) == largest_pooled_record);
static_assert(bytes_of_class(size_class_of(256)) == 256 &&
              bytes_of_class(size_class_of(257)) == 288);

/// Another thread may keep the block, so it has the size of its class whatever this thread keeps.
inline void* new_block(std::size_t size) {
  return ::operator new(pools_memory() ? bytes_of_class(size_class_of(size)) : size);
}

/// A thread's magazines are small enough for its share to hold those of a few sizes. A power of two
/// is the size of a class, so a record that is no larger has a block that is no larger.
constexpr std::size_t magazine_bytes_for(std::size_t share) noexcept {
  return std::bit_floor(std::clamp<std::size_t>(share / 8, 1, largest_pooled_record));
}

struct magazine {
  magazine(std::size_t size_class, std::size_t most_bytes) noexcept
      : block_bytes(bytes_of_class(size_class)) {
    resize(most_bytes);
  }
  magazine(const magazine&) = delete;
  magazine& operator=(const magazine&) = delete;
  ~magazine() { resize(0); }

  /// Frees the blocks that do not fit.
  void resize(std::size_t most_bytes) noexcept {
    capacity = std::min(blocks.size(), most_bytes / block_bytes);
    while (count > capacity) {
      ::operator delete(blocks[--count]);
    }
  }

  [[nodiscard]] std::size_t bytes() const noexcept { return sizeof(*this) + (count * block_bytes); }

  std::array<void*, 256> blocks{};
  std::size_t block_bytes;
  std::size_t capacity = 0;
  std::size_t count = 0;
  magazine* next = nullptr;
};

/// How a thread learns that the allowance has changed.
struct depot_user {
  /// The largest block that the thread keeps. Each record is compared with it anyway, so a 0 here
  /// sends the thread to ask for its share. Written under the depot's lock, and publishes nothing.
  std::atomic<std::size_t> largest_block{0};
  depot_user* next = nullptr;
};

inline constinit spin_lock depot_lock;

class magazine_depot {
 public:
  std::unique_ptr<magazine> take(std::size_t size_class) noexcept {
    // A stale answer only costs an allocation, or the lock.
    if (full_[size_class].load(std::memory_order_relaxed) == nullptr) {
      return nullptr;
    }
    const std::lock_guard lock(depot_lock);
    return pop(size_class);
  }

  /// Over the limit, older magazines are freed, so the depot follows a program whose sizes change.
  void give(std::size_t size_class, std::unique_ptr<magazine> given) noexcept {
    std::unique_lock lock(depot_lock);
    bytes_ += given->bytes();
    given->next = full_[size_class].load(std::memory_order_relaxed);
    full_[size_class].store(given.release(), std::memory_order_relaxed);
    trim(lock);
  }

  void resize() noexcept {
    std::unique_lock lock(depot_lock);
    limit_ = std::min(pool_allowance() / 4, largest_depot);
    notify_users();
    trim(lock);
  }

  void join(depot_user& user) noexcept {
    const std::lock_guard lock(depot_lock);
    user.next = std::exchange(users_, &user);
    ++user_count_;
  }

  void leave(depot_user& user) noexcept {
    const std::lock_guard lock(depot_lock);
    depot_user** link = &users_;
    while (*link != &user) {
      link = &(*link)->next;
    }
    *link = user.next;
    --user_count_;
    notify_users();
  }

  /// Gives the bytes that the user's magazines may take, and sets its `largest_block` to suit.
  std::size_t share_of(depot_user& user) noexcept {
    const std::lock_guard lock(depot_lock);
    const std::size_t share = pools_memory() ? pool_allowance() / 4 / user_count_ : 0;
    user.largest_block.store(magazine_bytes_for(share), std::memory_order_relaxed);
    return share;
  }

  /// In a child of `fork`, which has no streams and one thread. The lock is held.
  void keep_only(depot_user* user) noexcept {
    limit_ = largest_depot;
    users_ = user;
    user_count_ = user != nullptr ? 1 : 0;
    if (user != nullptr) {
      user->next = nullptr;
    }
    notify_users();
  }

  std::size_t bytes() noexcept {
    const std::lock_guard lock(depot_lock);
    return bytes_;
  }

 private:
  void notify_users() noexcept {
    for (depot_user* user = users_; user != nullptr; user = user->next) {
      user->largest_block.store(0, std::memory_order_relaxed);
    }
  }

  void trim(std::unique_lock<spin_lock>& lock) noexcept {
    while (bytes_ > limit_) {
      next_eviction_ = (next_eviction_ + 1) % size_classes;
      if (std::unique_ptr<magazine> evicted = pop(next_eviction_)) {
        lock.unlock();
        evicted.reset();
        lock.lock();
      }
    }
  }

  std::unique_ptr<magazine> pop(std::size_t size_class) noexcept {
    std::unique_ptr<magazine> top(full_[size_class].load(std::memory_order_relaxed));
    if (top) {
      full_[size_class].store(top->next, std::memory_order_relaxed);
      bytes_ -= top->bytes();
    }
    return top;
  }

  std::array<std::atomic<magazine*>, size_classes> full_{};
  std::size_t bytes_ = 0;
  std::size_t limit_ = largest_depot;
  std::size_t next_eviction_ = 0;
  depot_user* users_ = nullptr;
  std::size_t user_count_ = 0;
};

// It has no destructor, so static records may be freed at any point of the program's exit.
inline constinit magazine_depot shared_depot;

/// One thread's free blocks: a shelf of two magazines for each size that it has room for.
class block_cache : public depot_user {
 public:
  block_cache() noexcept { shared_depot.join(*this); }
  block_cache(const block_cache&) = delete;
  block_cache& operator=(const block_cache&) = delete;
  ~block_cache() { shared_depot.leave(*this); }

  void* take(std::size_t size) {
    if (!keeps(size)) {
      return new_block(size);
    }
    const std::size_t size_class = size_class_of(size);
    auto& [loaded, spare] = shelves_[size_class];
    if (!loaded || loaded->count == 0) [[unlikely]] {
      if (!reload(size_class)) {
        return ::operator new(bytes_of_class(size_class));
      }
    }
    if (constexpr std::size_t ahead = 3; loaded->count >= ahead) {
      prefetch_block<true>(loaded->blocks[loaded->count - ahead], size);
    }
    return loaded->blocks[--loaded->count];
  }

  void give(void* block, std::size_t size) noexcept {
    if (!keeps(size)) {
      ::operator delete(block);
      return;
    }
    const std::size_t size_class = size_class_of(size);
    auto& [loaded, spare] = shelves_[size_class];
    if (!loaded || loaded->count == loaded->capacity) [[unlikely]] {
      if (!unload(size_class)) {
        ::operator delete(block);
        return;
      }
    }
    loaded->blocks[loaded->count++] = block;
  }

  [[gnu::noinline]] void resize() noexcept {
    const std::size_t share = shared_depot.share_of(*this);
    const std::size_t former_bytes = std::exchange(magazine_bytes_, magazine_bytes_for(share));
    most_shelves_ = share / (2 * (sizeof(magazine) + magazine_bytes_));
    if (magazine_bytes_ != former_bytes || used_shelves_.count() > most_shelves_) {
      clear();
    }
  }

  [[nodiscard]] std::size_t bytes() const noexcept {
    std::size_t sum = 0;
    for (const auto& [loaded, spare] : shelves_) {
      sum += (loaded ? loaded->bytes() : 0) + (spare ? spare->bytes() : 0);
    }
    return sum;
  }

 private:
  struct shelf {
    std::unique_ptr<magazine> loaded;
    std::unique_ptr<magazine> spare;
  };

  bool keeps(std::size_t size) noexcept {
    const std::size_t largest = largest_block.load(std::memory_order_relaxed);
    if (size <= largest) [[likely]] {
      return true;
    }
    if (largest == 0) {
      resize();
    }
    return size <= magazine_bytes_;
  }

  /// Loads a magazine that has a block, if there is one.
  bool reload(std::size_t size_class) noexcept {
    auto& [loaded, spare] = shelves_[size_class];
    if (spare && spare->count != 0) {
      std::swap(loaded, spare);
      return true;
    }
    auto full = use_shelf(size_class) ? shared_depot.take(size_class) : nullptr;
    if (!full) {
      return false;
    }
    full->resize(magazine_bytes_);  // It may have been filled under a larger allowance.
    spare = std::exchange(loaded, std::move(full));
    return true;
  }

  /// Loads a magazine that has room, if there may be one.
  bool unload(std::size_t size_class) noexcept {
    if (!use_shelf(size_class)) {
      return false;
    }
    auto& [loaded, spare] = shelves_[size_class];
    std::swap(loaded, spare);
    if (loaded && loaded->count == loaded->capacity) {
      shared_depot.give(size_class, std::exchange(loaded, nullptr));
    }
    if (!loaded) {
      loaded.reset(new (std::nothrow) magazine(size_class, magazine_bytes_));
    }
    return loaded != nullptr;
  }

  /// After many refusals the cache starts anew, so it follows a program whose sizes change.
  bool use_shelf(std::size_t size_class) noexcept {
    if (used_shelves_[size_class]) {
      return true;
    }
    if (used_shelves_.count() < most_shelves_) {
      used_shelves_[size_class] = true;
    } else if (++refusals_ % refusals_before_clearing == 0) {
      clear();
    }
    return used_shelves_[size_class];
  }

  void clear() noexcept {
    shelves_ = {};
    used_shelves_.reset();
  }

  std::array<shelf, size_classes> shelves_;
  std::bitset<size_classes> used_shelves_;
  std::size_t most_shelves_ = 0;
  std::size_t magazine_bytes_ = 0;
  std::size_t refusals_ = 0;
};

}  // namespace levada::detail
