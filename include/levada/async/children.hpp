#pragma once

// What `all`, `race` and `with_timeout` share: any awaitable becomes the body of a child fiber.

#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

#include <levada/async/task.hpp>

namespace levada::detail {

template <class T>
concept awaitable = requires { typename await_result<T>; };

template <class Awaitable>
inline constexpr bool gives_nothing = std::is_void_v<await_result<Awaitable>>;

/// An awaitable's result as something that can be stored.
template <class Awaitable>
using stored_result =
    std::conditional_t<gives_nothing<Awaitable>, std::monostate, await_result<Awaitable>>;

/// Awaits `operation`, and leaves its result in `slot`.
template <class Awaitable>
task<void> await_into(Awaitable operation, std::optional<stored_result<Awaitable>>& slot) {
  if constexpr (gives_nothing<Awaitable>) {
    co_await std::move(operation);
    slot.emplace();
  } else {
    auto value = co_await std::move(operation);
    slot.emplace(std::move(value));
  }
}

template <class Awaitable>
task<void> as_child(Awaitable operation) {
  co_await std::move(operation);
}

inline task<void> as_child(task<void> operation) { return operation; }

}  // namespace levada::detail
