#pragma once

#include <cstddef>
#include <optional>
#include <source_location>
#include <tuple>
#include <utility>
#include <vector>

#include <levada/async/children.hpp>

namespace levada {
namespace detail {

/// Gives the index of the child that finished first.
task<std::size_t> run_race(std::vector<task<void>> children, std::source_location where);

template <std::size_t... Index, class... Awaitables>
task<std::tuple<if_happened<await_result<Awaitables>>...>> race_values(
    std::index_sequence<Index...> /*indices*/, Awaitables... operations) {
  std::tuple<std::optional<stored_result<Awaitables>>...> slots;
  std::vector<task<void>> children;
  children.reserve(sizeof...(operations));
  (children.push_back(detail::await_into(std::move(operations), std::get<Index>(slots))), ...);
  const std::size_t winner = co_await detail::run_race(std::move(children), std::source_location());
  ((Index == winner ? void() : std::get<Index>(slots).reset()), ...);
  co_return std::tuple<if_happened<await_result<Awaitables>>...>(
      detail::take_slot<Awaitables>(std::get<Index>(slots))...);
}

}  // namespace detail

/// Runs tasks, or other awaitables, concurrently. When the first has finished, it cancels the
/// others and waits for them. The first failure does the same, and is rethrown.
/// Gives a tuple with an `if_happened` for each, of which only the winner's is true.
/// A loser may have finished too, and its value is dropped: use `select` where that matters.
template <detail::awaitable... Awaitables>
  requires(sizeof...(Awaitables) > 0)
auto race(Awaitables... operations) {
  return detail::race_values(std::index_sequence_for<Awaitables...>(), std::move(operations)...);
}

/// The same for a list, which must not be empty.
template <class T>
task<chosen<T>> race(std::vector<task<T>> tasks,
                     std::source_location where = std::source_location::current()) {
  std::vector<std::optional<detail::stored_result<task<T>>>> slots(tasks.size());
  std::vector<task<void>> children;
  children.reserve(tasks.size());
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    children.push_back(detail::await_into(std::move(tasks[i]), slots[i]));
  }
  const std::size_t winner = co_await detail::run_race(std::move(children), where);
  if constexpr (std::is_void_v<T>) {
    co_return chosen<T>{winner};
  } else {
    co_return chosen<T>{winner, std::move(*slots[winner])};
  }
}

}  // namespace levada
