#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <limits>
#include <mutex>
#include <new>

#include <sys/mman.h>

#include <fmt/format.h>

#include <levada/base/buffer.hpp>
#include <levada/base/detail/fork.hpp>
#include <levada/base/detail/spin_lock.hpp>
#include <levada/base/error.hpp>

#include "base/pool_limits.hpp"

namespace levada {
namespace {

#if defined(__SANITIZE_ADDRESS__)
constexpr bool pooling = false;
#elif defined(__has_feature)
constexpr bool pooling = !__has_feature(address_sanitizer);
#else
constexpr bool pooling = true;
#endif

constinit detail::spin_lock pool_lock;

/// `malloc` keeps freed blocks of up to 32 MiB, and cannot reuse them while sizes grow. That would
/// break the memory limit, so large blocks come from the kernel and go back to it.
bool is_mapped(std::size_t capacity) noexcept {
  return pooling && capacity >= std::size_t{4} << 20U;
}

void* new_block(std::size_t capacity) {
  if (!is_mapped(capacity)) {
    return ::operator new(capacity, std::align_val_t{buffer::alignment});
  }
  void* const block =
      ::mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) {
    throw std::bad_alloc();
  }
  ::madvise(block, capacity, MADV_HUGEPAGE);  // It spares most page faults, where it is allowed.
  return block;
}

void delete_block(void* block, std::size_t capacity) noexcept {
  if (is_mapped(capacity)) {
    ::munmap(block, capacity);
  } else {
    ::operator delete(block, std::align_val_t{buffer::alignment});
  }
}

/// Free blocks by size: four sizes to each power of two, so a block is at most a quarter too large.
class block_pool {
 public:
  /// The size of the block that serves a request.
  static std::size_t capacity_for(std::size_t size) {
    if (size > std::numeric_limits<std::size_t>::max() / 4) {
      throw std::bad_alloc();
    }
    if (!pooling || size > detail::buffer_pool_limit) {
      return size;
    }
    const std::size_t step = std::max(buffer::alignment, std::bit_floor(size) / 4);
    return (size + step - 1) / step * step;
  }

  std::byte* take(std::size_t capacity) {
    void* block = nullptr;
    if (keeps(capacity)) {
      const std::lock_guard lock(pool_lock);
      block = pop(shelf_of(capacity));
    }
    if (block == nullptr) {
      block = new_block(capacity);
    }
    return static_cast<std::byte*>(block);
  }

  /// Older blocks make room for the newest, so the pool follows a program whose sizes change.
  void give(void* block, std::size_t capacity) noexcept {
    while (keeps(capacity)) {
      std::unique_lock lock(pool_lock);
      if (bytes_ + capacity <= limit_) {
        free_block*& shelf = shelves_[shelf_of(capacity)];
        shelf = new (block) free_block{shelf, capacity};
        bytes_ += capacity;
        return;
      }
      if (capacity > limit_) {
        break;
      }
      evict_and_unlock(lock);
    }
    delete_block(block, capacity);
  }

  void resize() noexcept {
    std::unique_lock lock(pool_lock);
    limit_ = std::min(detail::pool_allowance() / 2, detail::buffer_pool_limit);
    while (bytes_ > limit_) {
      evict_and_unlock(lock);
      lock.lock();
    }
  }

  /// In a child of `fork`, which has no streams. The lock is held.
  void forget_streams() noexcept { limit_ = detail::buffer_pool_limit; }

  std::size_t bytes() noexcept {
    const std::lock_guard lock(pool_lock);
    return bytes_;
  }

 private:
  struct free_block {
    free_block* next;
    std::size_t capacity;
  };

  static bool keeps(std::size_t capacity) noexcept {
    return pooling && capacity <= detail::buffer_pool_limit;
  }

  static constexpr std::size_t shelf_of(std::size_t capacity) noexcept {
    const auto power = static_cast<std::size_t>(std::bit_width(capacity));
    return (power * 4) + ((capacity >> (power - 3)) & 3U);
  }

  void* pop(std::size_t shelf) noexcept {
    free_block* const block = shelves_[shelf];
    if (block != nullptr) {
      shelves_[shelf] = block->next;
      bytes_ -= block->capacity;
    }
    return block;
  }

  /// The pool must not be empty.
  void evict_and_unlock(std::unique_lock<detail::spin_lock>& lock) noexcept {
    void* evicted = nullptr;
    while (evicted == nullptr) {
      next_eviction_ = (next_eviction_ + 1) % shelves_.size();
      evicted = pop(next_eviction_);
    }
    lock.unlock();
    delete_block(evicted, static_cast<free_block*>(evicted)->capacity);
  }

  std::array<free_block*, (std::bit_width(detail::buffer_pool_limit) + 1) * 4> shelves_{};
  std::size_t bytes_ = 0;
  std::size_t limit_ = detail::buffer_pool_limit;
  std::size_t next_eviction_ = 0;
};

// It has no destructor, so static buffers may be freed at any point of the program's exit.
constinit block_pool shared_blocks;

[[maybe_unused]] const bool pool_survives_fork =
    detail::on_fork([] { pool_lock.lock(); }, [] { pool_lock.unlock(); },
                    [] {
                      shared_blocks.forget_streams();
                      pool_lock.unlock();
                    });

}  // namespace

buffer::buffer(std::byte* block, std::size_t size, std::size_t capacity)
    : owned_(block, [capacity](std::byte* freed) { shared_blocks.give(freed, capacity); }),
      size_(size),
      capacity_(capacity) {}

buffer buffer::allocate(std::size_t size) {
  if (size == 0) {
    return {};
  }
  const std::size_t capacity = block_pool::capacity_for(size);
  return {shared_blocks.take(capacity), size, capacity};
}

buffer buffer::copy_of(std::span<const std::byte> bytes) {
  buffer copy = allocate(bytes.size());
  std::copy_n(bytes.data(), bytes.size(), copy.data());  // `ranges::copy` would not use `memmove`.
  return copy;
}

buffer buffer::wrap(void* data, std::size_t size, std::shared_ptr<const void> owner) noexcept {
  buffer wrapped;
  wrapped.owned_ = std::shared_ptr<std::byte>(std::move(owner), static_cast<std::byte*>(data));
  wrapped.size_ = size;
  return wrapped;
}

buffer buffer::slice(std::size_t first, std::size_t count) const {
  if (first > size() || count > size() - first) {
    throw usage_error(
        fmt::format("a slice must lie within the buffer's {} bytes, but is {} bytes from byte {}",
                    size(), count, first));
  }
  return wrap(data() + first, count, owned_);
}

void buffer::renew(std::size_t size) {
  if (capacity_ != 0 && size <= capacity_ && owned_.use_count() == 1) {
    // Dropping a copy is an acquire, which orders our writes after the reads of former owners.
    std::shared_ptr<std::byte>(owned_).reset();
    size_ = size;
  } else {
    *this = allocate(size);
  }
}

namespace detail {

bool pools_memory() noexcept { return pooling; }

std::size_t buffer_pool_bytes() noexcept { return shared_blocks.bytes(); }

void resize_buffer_pool() noexcept { shared_blocks.resize(); }

byte_vector::~byte_vector() {
  if (data_ != nullptr) {
    shared_blocks.give(data_, capacity_);
  }
}

buffer byte_vector::release() {
  if (data_ == nullptr) {
    return {};
  }
  return {std::exchange(data_, nullptr), std::exchange(size_, 0), std::exchange(capacity_, 0)};
}

void byte_vector::grow(std::size_t count) {
  if (count > std::numeric_limits<std::size_t>::max() - size_) {
    throw std::bad_alloc();
  }
  byte_vector larger;
  larger.capacity_ = block_pool::capacity_for(std::max(size_ + count, 2 * capacity_));
  larger.data_ = shared_blocks.take(larger.capacity_);
  larger.size_ = size_;
  std::copy_n(data_, size_, larger.data_);
  *this = std::move(larger);
}

}  // namespace detail
}  // namespace levada
