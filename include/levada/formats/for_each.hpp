#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>

#include <levada/base/natural.hpp>
#include <levada/stages/for_each.hpp>

namespace levada {

struct for_each_options {
  /// A file that keeps the position after the last element for which the function has returned.
  /// If it exists, reading starts there. Only one call at a time may use it.
  std::string_view checkpoint = {};
  /// How long such a position may wait to be saved, and so what a crash repeats. With zero it is
  /// saved before the next call. It is always saved at the end, a failure or a cancellation.
  duration save_interval = std::chrono::seconds(1);
  /// SIGINT and SIGTERM drain the stream, so that it ends without cutting a call short. Another
  /// signal, a second or more later, cancels the calls, and `for_each` throws an `error`.
  bool drain_on_signals = false;
  /// As in `open_options`.
  natural memory_limit = automatic;
};

namespace detail {

/// `call` consumes the first element of a run.
task<void> for_each_acknowledged(shared_recipe source, std::function<task<void>(run&)> call,
                                 const for_each_options& options);

template <class T, class Function>
task<void> call_on_first(Function& function, run& ready) {
  T element = ready.take<T>();
  if constexpr (awaitable<call_result<Function, T>>) {
    co_await detail::call_with(function, element);
  } else {
    detail::call_with(function, element);
    co_return;
  }
}

}  // namespace detail

/// `for_each` that survives a crash: with `.checkpoint`, every element reaches `function` at least
/// once. Bad options are thrown by the call itself.
template <class T, class Function>
task<void> for_each(reader<T> source, Function function, const for_each_options& options) {
  static_assert(detail::takes<Function, T>, "for_each's function must take the reader's element");
  std::function<task<void>(detail::run&)> call;
  if constexpr (detail::takes<Function, T>) {
    detail::check_effect<detail::call_result<Function, T>>();
    call = [held = std::make_shared<Function>(std::move(function))](detail::run& ready) {
      return detail::call_on_first<T>(*held, ready);
    };
  }
  return detail::for_each_acknowledged(detail::recipe_of(source), std::move(call), options);
}

}  // namespace levada
