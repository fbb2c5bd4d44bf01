#pragma once

#include <concepts>
#include <coroutine>
#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

#include <levada/async/promise.hpp>
#include <levada/base/error.hpp>

namespace levada {
namespace detail {

class task_fiber;

[[noreturn]] void throw_empty_task();

/// An `asio::awaitable`. It is known by its members, and so in the same way in every translation
/// unit, whatever that includes.
template <class T>
concept asio_coroutine = requires(T& work) {
  typename T::value_type;
  typename T::executor_type;
  work.valid();
  work.await_resume();
};

/// Leads argument-dependent lookup to the `run_in_asio` of runtime/asio.hpp.
struct asio_bridge {};

template <asio_coroutine Work>
task<typename Work::value_type> from_asio(Work work) {
  if constexpr (requires { run_in_asio(asio_bridge(), std::move(work)); }) {
    return run_in_asio(asio_bridge(), std::move(work));
  } else {
    static_assert(!asio_coroutine<Work>,
                  "to use a boost::asio::awaitable as a task, include <levada/runtime/asio.hpp>");
    throw_empty_task();
  }
}

}  // namespace detail

/// A coroutine that gives a `T` or throws. It starts when it is awaited, which can be done once.
/// Awaiting costs no stack, however deep the chain.
template <class T>
class [[nodiscard]] task : public detail::native_awaitable {
  static_assert(!std::is_reference_v<T>, "a task must give a value; return a pointer instead");

 public:
  using value_type = T;

  struct promise_type : detail::value_promise<T> {
    task get_return_object() noexcept { return task(*this); }
  };

  /// Runs an `asio::awaitable<T>` when it is awaited. That needs <levada/runtime/asio.hpp>.
  template <detail::asio_coroutine Work>
    requires std::same_as<typename Work::value_type, T>
  task(Work work) : task(detail::from_asio(std::move(work))) {}

  [[nodiscard]] bool await_ready() const {
    if (!frame_) {
      detail::throw_empty_task();
    }
    return false;
  }

  template <class Promise>
  void await_suspend(std::coroutine_handle<Promise> caller) const noexcept {
    static_assert(
        requires { caller.promise().owner(); },
        "a levada::task must be awaited in another; from Asio code, use levada::async_run");
    detail::fiber& owner = caller.promise().owner();
    frame_.promise().attach(owner, caller);
    owner.transfer_to(frame_.get());
  }

  /// Frees the frame at once, so that the task's arguments (a channel's end, say) go with it.
  T await_resume() {
    const auto ended = std::move(frame_);
    return ended.promise().take_result();
  }

 private:
  friend class detail::task_fiber;

  explicit task(promise_type& promise) noexcept : frame_(promise) {}

  detail::unique_coroutine<promise_type> frame_;
};

namespace detail {

template <class T>
inline constexpr bool is_task = false;
template <class T>
inline constexpr bool is_task<task<T>> = true;

/// A `task<T::value_type>`, or what converts to one.
template <class T>
concept task_like = is_task<T> || asio_coroutine<T>;

template <class Awaitable>
decltype(auto) awaiter_of(Awaitable&& awaitable) {
  if constexpr (requires { std::forward<Awaitable>(awaitable).operator co_await(); }) {
    return std::forward<Awaitable>(awaitable).operator co_await();
  } else if constexpr (requires { operator co_await(std::forward<Awaitable>(awaitable)); }) {
    return operator co_await(std::forward<Awaitable>(awaitable));
  } else {
    return std::forward<Awaitable>(awaitable);
  }
}

/// The value of `co_await` on an `Awaitable`.
template <class Awaitable>
using await_result =
    std::remove_cvref_t<decltype(detail::awaiter_of(std::declval<Awaitable>()).await_resume())>;

template <class T>
concept awaitable = requires { typename await_result<T>; };

/// A coroutine that anyone may resume on any thread. When it ends, it wakes the fiber that awaits.
template <class T>
class foreign_bridge : public awaiter<foreign_bridge<T>> {
 public:
  struct promise_type : value_promise<T> {
    struct wake_owner : std::suspend_always {
      void await_suspend(std::coroutine_handle<promise_type> self) const noexcept {
        fiber& owner = self.promise().owner();
        if (owner.claim()) {
          owner.wake();
        }
      }
    };

    foreign_bridge get_return_object() noexcept { return foreign_bridge(*this); }
    [[nodiscard]] wake_owner final_suspend() const noexcept { return {}; }

    template <class Awaitable>
    Awaitable&& await_transform(Awaitable&& awaitable) const noexcept {
      return std::forward<Awaitable>(awaitable);
    }
  };

  bool suspend(fiber& self) {
    self.site = {"another library's awaitable", {}};
    frame_.promise().attach(self, nullptr);
    static_cast<void>(self.arm(wait_mode::uninterruptible));
    frame_.get().resume();
    return self.park();
  }

  T await_resume() { return frame_.promise().take_result(); }

 private:
  explicit foreign_bridge(promise_type& promise) noexcept : frame_(promise) {}

  unique_coroutine<promise_type> frame_;
};

template <class Awaitable>
foreign_bridge<await_result<Awaitable>> bridge(Awaitable&& awaitable) {
  co_return co_await std::forward<Awaitable>(awaitable);
}

template <class Awaitable>
auto await_foreign(Awaitable&& awaitable) {
  if constexpr (asio_coroutine<std::remove_cvref_t<Awaitable>>) {
    return detail::from_asio(static_cast<std::remove_reference_t<Awaitable>&&>(awaitable));
  } else if constexpr (detail::awaitable<Awaitable>) {
    return detail::bridge(std::forward<Awaitable>(awaitable));
  } else {
    static_assert(detail::awaitable<Awaitable>,
                  "a levada::task cannot await this. If it is an Asio operation, include "
                  "<levada/runtime/asio.hpp> and give it the completion token levada::use_task");
    return std::suspend_never();
  }
}

}  // namespace detail
}  // namespace levada
