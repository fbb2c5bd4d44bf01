#include <vector>

#include <levada/async/all.hpp>

#include "async/async_test.hpp"

BOOST_AUTO_TEST_SUITE(all)

using levada::test::linger;
using levada::test::mishap_after;
using levada::test::value_after;

namespace {

task<void> fail_when_cancelled() {
  static_cast<void>(co_await failure_of(levada::sleep_for(24h)));
  throw mishap("second");
}

/// Counts the tasks that have begun and not yet ended.
task<void> counted_nap(int& running) {
  ++running;
  const std::exception_ptr failure = co_await failure_of(levada::sleep_for(1s));
  --running;
  if (failure) {
    std::rethrow_exception(failure);
  }
}

task<void> nested_naps(int& running, int& left_behind) {
  const std::exception_ptr failure = co_await failure_of(
      levada::all(counted_nap(running), levada::all(counted_nap(running), counted_nap(running))));
  left_behind = running;
  if (failure) {
    std::rethrow_exception(failure);
  }
}

}  // namespace

LEVADA_TEST(results_come_in_the_order_of_the_arguments) {
  const auto [slow, nothing, quick] =
      co_await levada::all(value_after(1, 2ms), levada::yield(), value_after(2, 0ms));
  BOOST_TEST(slow == 1);
  BOOST_TEST(quick == 2);
}

LEVADA_TEST(a_list_of_any_length_keeps_its_order) {
  for (const int count : {0, 1, 50}) {
    std::vector<task<int>> tasks;
    std::vector<int> expected;
    for (int i = 0; i < count; ++i) {
      tasks.push_back(value_after(i, 1us * (count - i)));
      expected.push_back(i);
    }
    const std::vector<int> values = co_await levada::all(std::move(tasks));
    BOOST_TEST(values == expected);
  }
}

LEVADA_SIMULATED_TEST(children_run_at_the_same_time) {
  const auto start = co_await levada::now();
  co_await levada::all(levada::sleep_for(1h), levada::sleep_for(2h));
  const auto end = co_await levada::now();
  BOOST_TEST((end - start == 2h));
}

LEVADA_TEST(the_first_failure_cancels_the_others_and_is_rethrown_once_they_have_ended) {
  bool ended = false;
  co_await expect_failure<mishap>(
      levada::all(linger(ended), fail_when_cancelled(), mishap_after("first")), "first");
  BOOST_TEST(ended);
}

LEVADA_TEST(an_empty_task_is_refused_and_the_others_are_joined) {
  std::vector<task<void>> tasks;
  bool ended = false;
  tasks.push_back(linger(ended));
  tasks.push_back(mishap_after("never started"));
  const task<void> taken = std::move(tasks.back());
  co_await expect_failure<levada::usage_error>(levada::all(std::move(tasks)), "moved from");
  BOOST_TEST(ended);
}

BOOST_AUTO_TEST_CASE(a_cancellation_at_any_step_leaves_no_descendant_behind) {
  levada::test::at_every_step(10, [](std::uint64_t seed, std::uint64_t step) {
    int running = 0;
    int left_behind = -1;
    const bool more =
        levada::test::run_until_cancelled(nested_naps(running, left_behind), seed, step);
    BOOST_TEST(left_behind == 0);
    return more;
  });
}

BOOST_AUTO_TEST_SUITE_END()
