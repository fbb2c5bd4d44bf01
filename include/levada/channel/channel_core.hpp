#pragma once

// A channel is a ring of elements and two queues of waiting transfers, under one lock. Senders wait
// only while the ring is full and receivers only while it is empty, and whoever changes that
// completes their transfers for them. So a woken task never competes again, and order is kept.
// Only the case in which nobody waits is a template; the rest moves elements through
// `element_type`.

#include <atomic>
#include <cstddef>
#include <exception>
#include <memory>
#include <new>
#include <optional>
#include <source_location>
#include <type_traits>
#include <utility>

#include <levada/base/intrusive_list.hpp>
#include <levada/base/spin_lock.hpp>
#include <levada/channel/select_case.hpp>
#include <levada/channel/status.hpp>

namespace levada::detail {

/// Moves the element at `from` into `to`, which is raw memory or a container.
using move_function = void (*)(void* to, void* from);

struct element_type {
  std::size_t size;
  std::size_t alignment;
  move_function construct;
  void (*destroy)(void* element) noexcept;
};

template <class T>
inline constexpr element_type element_type_of = {
    sizeof(T), alignof(T),
    [](void* to, void* from) { ::new (to) T(std::move(*static_cast<T*>(from))); },
    [](void* element) noexcept { std::destroy_at(static_cast<T*>(element)); }};

enum class channel_side : unsigned char { sending, receiving };

/// One send or receive, of one element or many.
struct transfer : list_link {
  /// A send's first element, or the container that a receive fills through `accept`.
  void* items = nullptr;
  move_function accept = nullptr;  ///< Null in a send.
  std::size_t wanted = 1;
  std::size_t moved = 0;
  waiter* owner = nullptr;  ///< Set once it waits.
  bool settled = false;     ///< It happened, or met the close. Otherwise it was abandoned.
};

class channel_core {
 public:
  /// It starts with one end on each side, and frees itself when all ends are dropped.
  static channel_core& create(const element_type& type, std::size_t capacity);

  channel_core(const channel_core&) = delete;
  channel_core& operator=(const channel_core&) = delete;

  void add_end(channel_side side) noexcept;
  void drop_end(channel_side side) noexcept;
  /// False, with nothing done, for the last receiver.
  bool drop_receiver_unless_last() noexcept;

  void close(std::exception_ptr failure) noexcept;
  void rethrow_failure();
  [[nodiscard]] bool closed() noexcept;
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }

  [[nodiscard]] spin_lock& lock() noexcept { return lock_; }

  // These need the lock, and leave it held.

  /// Buffers `value`, if there is room and nobody to wake.
  template <class T>
  bool push_quickly(T& value) noexcept {
    if constexpr (std::is_nothrow_move_constructible_v<T>) {
      if (size_ < capacity_ && receivers_.empty() && !closed_) [[likely]] {
        std::byte* const place = tail_;
        tail_ = after(place, sizeof(T));
        ++size_;
        ::new (static_cast<void*>(place)) T(std::move(value));
        return true;
      }
    }
    return false;
  }

  /// Takes a buffered element, if there is one and nobody to wake.
  template <class T>
  bool pop_quickly(std::optional<T>& value) noexcept {
    if constexpr (std::is_nothrow_move_constructible_v<T>) {
      if (size_ != 0 && senders_.empty()) [[likely]] {
        T* const first = static_cast<T*>(static_cast<void*>(head_));
        head_ = after(head_, sizeof(T));
        --size_;
        value.emplace(std::move(*first));
        std::destroy_at(first);
        return true;
      }
    }
    return false;
  }

  [[nodiscard]] bool has_waiters() const noexcept {
    return !senders_.empty() || !receivers_.empty();
  }

  /// Moves what it can without waiting, and says whether that settled `request`.
  bool attempt(transfer& request, wake_list& woken) noexcept;
  void enlist(transfer& request, waiter& owner) noexcept;

  /// Needs the lock, and releases it.
  channel_status settle_now(transfer& request) noexcept;

  // These take the lock.

  /// Settles `request` or parks the fiber, and returns as an awaiter's `suspend` does.
  bool settle_or_park(transfer& request, fiber& self, std::source_location where) noexcept;
  void delist(transfer& request) noexcept;
  channel_status settle_blocking(transfer& request, time_point deadline);

 private:
  channel_core(const element_type& type, std::size_t capacity);
  ~channel_core();

  [[nodiscard]] std::byte* after(std::byte* place, std::size_t element_size) const noexcept {
    return place + element_size != ring_end_ ? place + element_size : ring_;
  }
  [[nodiscard]] void* element(void* first, std::size_t index) const noexcept;

  void send(transfer& request, wake_list& woken);
  void receive(transfer& request, wake_list& woken);
  void hand_over(transfer& from, transfer& to);
  void push(transfer& from);
  void close_locked(wake_list& woken) noexcept;
  void discard_buffered() noexcept;

  // What operations change shares a cache line.
  alignas(64) spin_lock lock_;
  bool closed_ = false;
  std::byte* head_ = nullptr;
  std::byte* tail_ = nullptr;
  std::size_t size_ = 0;
  intrusive_list<transfer> senders_;
  intrusive_list<transfer> receivers_;

  std::size_t capacity_;
  std::byte* ring_ = nullptr;
  std::byte* ring_end_ = nullptr;
  const element_type& type_;
  std::exception_ptr failure_;
  std::atomic<std::size_t> sending_ends_{1};
  std::atomic<std::size_t> receiving_ends_{1};
  std::atomic<int> sides_{2};
};

}  // namespace levada::detail
