#pragma once

#include <optional>
#include <source_location>
#include <utility>

#include <levada/async/children.hpp>
#include <levada/async/time.hpp>
#include <levada/channel/select.hpp>

namespace levada {
namespace detail {

/// Runs `child`, cancelling it when `limit` would wake, and waits for it to end.
task<void> run_until(task<void> child, sleep_awaiter limit, std::source_location where);

template <class Awaitable>
task<if_happened<await_result<Awaitable>>> child_with_timeout(Awaitable operation,
                                                              sleep_awaiter limit,
                                                              std::source_location where) {
  std::optional<stored_result<Awaitable>> slot;
  co_await detail::run_until(detail::await_into(std::move(operation), slot), limit, where);
  co_return detail::take_slot<Awaitable>(slot);
}

struct result_before_deadline {
  static constexpr select_order order = select_order::as_written;

  template <class Result>
  static Result result(Result happened, bool /*timed_out*/) {
    return happened;
  }
};

template <class Awaitable>
auto limit_by(Awaitable operation, sleep_awaiter limit,
              [[maybe_unused]] std::source_location where) {
  if constexpr (selectable<Awaitable>) {
    return select_awaiter<result_before_deadline, Awaitable, sleep_awaiter>(std::move(operation),
                                                                            std::move(limit));
  } else {
    return detail::child_with_timeout(std::move(operation), limit, where);
  }
}

}  // namespace detail

/// Awaits `operation` for at most `limit`, and gives an `if_happened`: it either happened and its
/// result is there, however late, or it did not happen. What `select` takes is tried even if the
/// time is already up. Anything else, such as a task, is cancelled and then waited for.
template <detail::awaitable Awaitable>
[[nodiscard]] auto with_timeout(Awaitable operation, duration limit,
                                std::source_location where = std::source_location::current()) {
  return detail::limit_by(std::move(operation), levada::sleep_for(limit, where), where);
}

template <detail::awaitable Awaitable>
[[nodiscard]] auto with_timeout(Awaitable operation, time_point deadline,
                                std::source_location where = std::source_location::current()) {
  return detail::limit_by(std::move(operation), levada::sleep_until(deadline, where), where);
}

}  // namespace levada
