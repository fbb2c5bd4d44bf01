#pragma once

// The awaitables that a channel's ends give. Each is awaited once, while its end lives.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <source_location>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <levada/channel/channel_core.hpp>

namespace levada::detail {

template <class T>
void aim_at(transfer& request, std::optional<T>& value) noexcept {
  request.items = std::addressof(value);
  request.accept = [](void* to, void* from) {
    static_cast<std::optional<T>*>(to)->emplace(std::move(*static_cast<T*>(from)));
  };
}

class channel_operation {
 protected:
  channel_operation(channel_core& core, std::source_location where) noexcept
      : core_(&core), where_(where) {}

  /// Takes the lock, unless the fiber is cancelled.
  void enter(const fiber& self) {
    if (self.cancel_requested()) [[unlikely]] {
      throw_cancelled();
    }
    guard().lock();
  }

  spin_lock& guard() {
    if (request_.settled) [[unlikely]] {
      throw_awaited_twice();
    }
    return core_->lock();
  }

  /// Releases the lock after an element has moved without help.
  bool leave_settled(fiber& self) noexcept {
    core_->lock().unlock();
    request_.moved = 1;
    request_.settled = true;
    return self.spend();
  }

  bool settle_or_park(fiber& self) noexcept {
    return core_->settle_or_park(request_, self, where_);
  }

  /// After the wait: throws `cancelled` if that ended it before anything had moved.
  void conclude() {
    if (!request_.settled) [[unlikely]] {
      core_->delist(request_);
      if (request_.moved == 0) {
        throw_cancelled();
      }
    }
  }

  channel_core* core_;
  transfer request_;
  std::source_location where_;
};

/// An operation on one element, which can also be a case of `select`.
class channel_case : public select_case, protected channel_operation {
 public:
  bool attempt(wake_list& woken) noexcept final;
  void enlist(fiber& self) noexcept final;
  bool delist() noexcept final;

 protected:
  using channel_operation::channel_operation;
  channel_case(const channel_case&) = default;
  ~channel_case() = default;
};

/// `Held` is `T`, or `T&` for a value that stays with its owner until it is delivered.
template <class T, class Held>
class [[nodiscard]] send_awaiter final : public awaiter<send_awaiter<T, Held>>,
                                         public channel_case {
 public:
  template <class Value>
  send_awaiter(channel_core& core, Value& value, std::source_location where)
      : channel_case(core, where), value_(take(value)) {}

  bool suspend(fiber& self) {
    enter(self);
    if (core_->push_quickly<T>(value_)) [[likely]] {
      return leave_settled(self);
    }
    request_.items = std::addressof(value_);
    return settle_or_park(self);
  }

  [[nodiscard]] bool await_resume() {
    conclude();
    return result();
  }

  spin_lock* prepare(fiber& /*self*/) noexcept override {
    request_.items = std::addressof(value_);
    return &guard();
  }

  [[nodiscard]] bool result() const noexcept { return request_.moved != 0; }

 private:
  template <class Value>
  static std::conditional_t<std::is_reference_v<Held>, Value&, Value&&> take(Value& value) {
    return static_cast<std::conditional_t<std::is_reference_v<Held>, Value&, Value&&>>(value);
  }

  Held value_;
};

template <class T>
class [[nodiscard]] receive_awaiter final : public awaiter<receive_awaiter<T>>,
                                            public channel_case {
 public:
  receive_awaiter(channel_core& core, std::source_location where) noexcept
      : channel_case(core, where) {}

  bool suspend(fiber& self) {
    enter(self);
    if (core_->pop_quickly(value_)) [[likely]] {
      return leave_settled(self);
    }
    detail::aim_at(request_, value_);
    return settle_or_park(self);
  }

  std::optional<T> await_resume() {
    conclude();
    return result();
  }

  spin_lock* prepare(fiber& /*self*/) noexcept override {
    detail::aim_at(request_, value_);
    return &guard();
  }

  std::optional<T> result() {
    if (!value_) [[unlikely]] {
      core_->rethrow_failure();
      return std::nullopt;
    }
    return std::optional<T>(std::in_place, std::move(*value_));
  }

 private:
  std::optional<T> value_;
};

class [[nodiscard]] send_many_awaiter : public awaiter<send_many_awaiter>,
                                        private channel_operation {
 public:
  send_many_awaiter(channel_core& core, void* first, std::size_t count,
                    std::source_location where) noexcept
      : channel_operation(core, where) {
    request_.items = first;
    request_.wanted = count;
  }

  bool suspend(fiber& self) {
    enter(self);
    return settle_or_park(self);
  }

  [[nodiscard]] std::size_t await_resume() {
    conclude();
    return request_.moved;
  }
};

template <class T>
class [[nodiscard]] receive_many_awaiter : public awaiter<receive_many_awaiter<T>>,
                                           private channel_operation {
 public:
  receive_many_awaiter(channel_core& core, std::vector<T>& values, std::size_t most,
                       std::source_location where) noexcept
      : channel_operation(core, where), values_(&values) {
    request_.items = values_;
    request_.wanted = std::min(most, core.capacity() + most_from_waiting_senders);
    request_.accept = [](void* to, void* from) {
      static_cast<std::vector<T>*>(to)->push_back(std::move(*static_cast<T*>(from)));
    };
  }

  bool suspend(fiber& self) {
    // The room is made first, so that nothing allocates under the lock.
    if (values_->capacity() - values_->size() < request_.wanted) {
      values_->reserve(values_->size() + std::max(values_->size(), request_.wanted));
    }
    enter(self);
    return settle_or_park(self);
  }

  std::size_t await_resume() {
    conclude();
    if (request_.moved == 0) {
      core_->rethrow_failure();
    }
    return request_.moved;
  }

 private:
  static constexpr std::size_t most_from_waiting_senders = 256;

  std::vector<T>* values_;
};

}  // namespace levada::detail
