#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <utility>

namespace levada {
namespace detail {
class byte_vector;
}

/// A range of bytes and a share in whatever keeps them alive. Copies and slices see the same bytes.
class buffer {
 public:
  static constexpr std::size_t alignment = 64;

  buffer() noexcept = default;

  /// `size` aligned bytes with unspecified contents. They come from a bounded pool, to which they
  /// return with their last owner, on any thread.
  [[nodiscard]] static buffer allocate(std::size_t size);

  [[nodiscard]] static buffer copy_of(std::span<const std::byte> bytes);

  /// Memory from elsewhere, which stays valid while `owner` lives. It is neither read nor copied.
  [[nodiscard]] static buffer wrap(void* data, std::size_t size,
                                   std::shared_ptr<const void> owner) noexcept;

  [[nodiscard]] std::byte* data() const noexcept { return owned_.get(); }
  [[nodiscard]] std::size_t size() const noexcept { return data() == nullptr ? 0 : size_; }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] std::shared_ptr<const void> owner() const noexcept { return owned_; }
  [[nodiscard]] std::size_t byte_size() const noexcept { return sizeof(buffer) + size(); }

  template <class T>
  [[nodiscard]] std::span<T> as() const noexcept {
    return {static_cast<T*>(static_cast<void*>(data())), size() / sizeof(T)};
  }

  /// A view of `count` bytes. Throws `usage_error` if they are not all there.
  [[nodiscard]] buffer slice(std::size_t first, std::size_t count) const;

  /// Makes this a buffer of `size` bytes, with unspecified contents, that nobody else sees. It
  /// keeps its memory if that is from the pool, large enough and not shared.
  void renew(std::size_t size);

 private:
  friend class detail::byte_vector;

  /// Takes over a block from the pool.
  buffer(std::byte* block, std::size_t size, std::size_t capacity);

  std::shared_ptr<std::byte> owned_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;  // 0 for slices and foreign memory
};

namespace detail {

/// Whether freed memory is kept for reuse. Under AddressSanitizer that would hide stale pointers.
bool pools_memory() noexcept;

/// The most that the pool keeps, and what it keeps now.
inline constexpr std::size_t buffer_pool_limit = std::size_t{128} << 20U;
std::size_t buffer_pool_bytes() noexcept;

/// Growing bytes from the pool, which become a `buffer` without a copy.
class byte_vector {
 public:
  byte_vector() noexcept = default;
  byte_vector(byte_vector&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)),
        size_(std::exchange(other.size_, 0)),
        capacity_(std::exchange(other.capacity_, 0)) {}
  byte_vector& operator=(byte_vector&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
    return *this;
  }
  byte_vector(const byte_vector&) = delete;
  byte_vector& operator=(const byte_vector&) = delete;
  ~byte_vector();

  [[nodiscard]] std::byte* data() const noexcept { return data_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

  /// Makes room for `count` more bytes.
  void reserve_more(std::size_t count) {
    if (count > capacity_ - size_) [[unlikely]] {
      grow(count);
    }
  }

  /// Adds `count` bytes for the caller to fill.
  std::byte* extend(std::size_t count) {
    reserve_more(count);
    size_ += count;
    return data_ + (size_ - count);
  }

  void append(const void* bytes, std::size_t count) {
    if (count != 0) {
      std::memcpy(extend(count), bytes, count);
    }
  }

  void append_zeros(std::size_t count) {
    if (count != 0) {
      std::memset(extend(count), 0, count);
    }
  }

  template <class T>
  void push(T value) {
    std::memcpy(extend(sizeof(T)), &value, sizeof(T));
  }

  /// Keeps the first `size` bytes, and the memory.
  void truncate(std::size_t size) noexcept { size_ = size < size_ ? size : size_; }

  /// Hands the bytes over, and is left empty.
  [[nodiscard]] buffer release();

 private:
  void grow(std::size_t count);

  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace detail
}  // namespace levada
