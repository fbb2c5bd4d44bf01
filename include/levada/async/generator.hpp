#pragma once

#include <concepts>
#include <coroutine>
#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

#include <levada/async/task.hpp>

namespace levada {
namespace detail {

enum class generator_state : unsigned char { idle, running, interrupted };

[[noreturn]] void throw_generator_not_idle(generator_state state);

}  // namespace detail

/// A coroutine that may both `co_await` and `co_yield`. It runs only inside its consumer's
/// `next()`, as a part of that task. Destroying it between two calls unwinds it where it last
/// yielded.
template <class T>
class [[nodiscard]] async_generator {
  static_assert(std::is_object_v<T>, "an async_generator must yield values, not references");

 public:
  using value_type = T;

  class promise_type : public detail::promise_base {
   public:
    async_generator get_return_object() noexcept { return async_generator(*this); }

    template <std::convertible_to<T> Value = T>
    return_to_caller yield_value(Value&& value) {
      yielded_.emplace(std::forward<Value>(value));
      return {};
    }

    void return_void() const noexcept {}

   private:
    friend async_generator;

    std::optional<T> yielded_;
  };

  class [[nodiscard]] next_awaiter : public detail::native_awaitable {
   public:
    explicit next_awaiter(async_generator& source) noexcept : source_(&source) {}

    [[nodiscard]] bool await_ready() const {
      if (source_->state_ != detail::generator_state::idle) {
        detail::throw_generator_not_idle(source_->state_);
      }
      return !source_->frame_;
    }

    template <class Promise>
    void await_suspend(std::coroutine_handle<Promise> consumer) const {
      source_->resume(consumer.promise().owner(), consumer);
    }

    [[nodiscard]] std::optional<T> await_resume() const { return source_->take(); }

   private:
    async_generator* source_;
  };

  /// Runs to the next `co_yield` and gives its value; after the end, nothing. An exception ends the
  /// generator and is rethrown here, once. If that was `cancelled`, later calls throw `usage_error`
  /// rather than report an end that was never reached. So does a call that overlaps another.
  next_awaiter next() noexcept { return next_awaiter(*this); }

 private:
  explicit async_generator(promise_type& promise) noexcept : frame_(promise) {}

  void resume(detail::fiber& owner, std::coroutine_handle<> consumer) {
    if (owner.cancel_requested()) {
      detail::throw_cancelled();
    }
    state_ = detail::generator_state::running;
    frame_.promise().attach(owner, consumer);
    owner.suspend_at(frame_.get());
    if (!owner.spend()) {
      owner.transfer_to(frame_.get());
    }
  }

  std::optional<T> take() {
    state_ = detail::generator_state::idle;
    if (frame_ && frame_.get().done()) {
      const std::exception_ptr failure = std::exchange(frame_, {}).promise().take_failure();
      if (failure) {
        if (detail::holds<cancelled>(failure)) {
          state_ = detail::generator_state::interrupted;
        }
        std::rethrow_exception(failure);
      }
    }
    if (!frame_) {
      return std::nullopt;
    }
    std::optional<T> value = std::move(frame_.promise().yielded_);
    frame_.promise().yielded_.reset();
    return value;
  }

  detail::unique_coroutine<promise_type> frame_;
  detail::generator_state state_ = detail::generator_state::idle;
};

}  // namespace levada
