#pragma once

#include <functional>
#include <utility>

#include <levada/reader/reader.hpp>
#include <levada/stages/user_function.hpp>

namespace levada {

/// Calls `function` on each remaining element, in order and in the awaiting task. It may be a
/// coroutine, and mutable. The stream is closed before this returns or throws.
template <class T, class Function>
task<void> for_each(stream<T> source, Function function) {
  static_assert(detail::takes<Function, T>, "for_each's function must take the reader's element");
  const std::function<task<bool>(detail::run&)> take =
      [&function](detail::run& ready) -> task<bool> {
    const detail::fiber& self = co_await detail::this_fiber();
    while (!ready.empty() && !self.cancel_requested()) {
      T element = ready.take<T>();
      if constexpr (detail::is_task<detail::call_result<Function, T>>) {
        co_await detail::call_with(function, element);
      } else {
        detail::call_with(function, element);
      }
    }
    co_return true;
  };
  co_await detail::consume_runs(detail::stream_access::core(source), take);
}

/// The same for all the elements of epoch 0.
template <class T, class Function>
task<void> for_each(reader<T> source, Function function) {
  return levada::for_each(source.open(), std::move(function));
}

}  // namespace levada
