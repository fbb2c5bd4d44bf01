#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include <levada/async/children.hpp>
#include <levada/async/time.hpp>
#include <levada/runtime/simulation.hpp>

#include "support/levada_test.hpp"

namespace levada::test {

/// What the tests' own tasks throw.
struct mishap : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline task<std::exception_ptr> failure_of_task(task<void> work) {
  try {
    co_await std::move(work);
  } catch (...) {
    co_return std::current_exception();
  }
  co_return nullptr;
}

template <class Awaitable>
task<void> discard(Awaitable operation) {
  static_cast<void>(co_await std::move(operation));
}

/// What awaiting `operation` throws, or null.
template <class Awaitable>
task<std::exception_ptr> failure_of(Awaitable operation) {
  return failure_of_task(test::discard(std::move(operation)));
}

inline void check_failure(bool right_type, const std::exception_ptr& failure, std::string_view text,
                          std::source_location where) {
  const std::string message = failure ? detail::message_of(failure) : "no failure";
  const bool right = right_type && message.find(text) != std::string::npos;
  BOOST_TEST(right, where.file_name() << ':' << where.line() << ": expected \"" << text
                                      << "\" of the given type, but got \"" << message << '"');
}

/// Checks that awaiting `operation` throws an `Error` whose message contains `text`.
template <class Error, class Awaitable>
task<void> expect_failure(Awaitable operation, const char* text,
                          std::source_location where = std::source_location::current()) {
  const std::exception_ptr failure = co_await test::failure_of(std::move(operation));
  check_failure(detail::holds<Error>(failure), failure, text, where);
}

/// In a simulation: returns once every other task waits, since only then does its clock move.
inline auto others_wait() { return levada::sleep_for(std::chrono::milliseconds(1)); }

inline task<int> value_after(int value, duration delay) {
  co_await levada::sleep_for(delay);
  co_return value;
}

inline task<void> mishap_after(const char* message, duration delay = {}) {
  co_await levada::sleep_for(delay);
  throw mishap(message);
}

/// Waits to be cancelled, and then takes some more steps before it sets `ended`.
inline task<void> linger(bool& ended) {
  const std::exception_ptr stop = co_await test::failure_of(levada::sleep_until(time_point::max()));
  static_cast<void>(co_await test::failure_of(levada::yield()));
  ended = true;
  std::rethrow_exception(stop);
}

/// Runs `work` in a simulation, where it may be cancelled. False if it ended before that step.
inline bool run_until_cancelled(task<void> work, std::uint64_t seed, std::uint64_t step) {
  simulation world({.seed = seed, .cancel_at_step = step});
  try {
    world.block_on(std::move(work));
  } catch (const cancelled&) {
    return true;
  }
  return world.steps() > step;
}

/// For each seed, calls `attempt` with every step up to the first for which it gives false.
inline void at_every_step(
    natural seeds, const std::function<bool(std::uint64_t seed, std::uint64_t step)>& attempt) {
  for_each_seed(seeds, [&](std::uint64_t seed) {
    for (std::uint64_t step = 0; attempt(seed, step); ++step) {
    }
  });
}

}  // namespace levada::test

// The tests of async and channel speak of these all the time.
using namespace std::chrono_literals;
using levada::task;
using levada::test::expect_failure;
using levada::test::failure_of;
using levada::test::mishap;
using levada::test::others_wait;
