#include <latch>
#include <memory>

#include <levada/async/all.hpp>
#include <levada/async/offload.hpp>
#include <levada/async/task_group.hpp>
#include <levada/runtime/runtime.hpp>

#include "async/async_test.hpp"

BOOST_AUTO_TEST_SUITE(offload)

LEVADA_TEST(it_gives_the_result_or_the_exception) {
  auto make = [seed = std::make_unique<int>(4)]() mutable { return std::move(seed); };
  const auto made = co_await levada::offload(std::move(make));
  BOOST_TEST(*made == 4);
  auto fail = [] { throw mishap("blocked"); };
  co_await expect_failure<mishap>(levada::offload(fail), "blocked");
}

BOOST_AUTO_TEST_CASE(blocking_calls_overlap_and_leave_the_only_thread_free) {
  std::latch everybody(3);
  const auto block = [&] { everybody.arrive_and_wait(); };
  const auto arrive = [&]() -> task<void> {
    co_await levada::yield();
    everybody.count_down();
  };
  levada::runtime({.threads = 1})
      .block_on(levada::all(levada::offload(block), levada::offload(block), arrive()));
  BOOST_TEST(everybody.try_wait());
}

LEVADA_TEST(a_call_that_has_begun_is_reported_and_a_later_one_prevented) {
  int result = 0;
  auto body = [&](levada::task_group& group) -> task<void> {
    auto cancel_midway = [&] {
      group.cancel();
      return 1;
    };
    result = co_await levada::offload(cancel_midway);
    auto too_late = [&] { result = 2; };
    co_await levada::offload(too_late);
  };
  co_await levada::with_task_group(body);
  BOOST_TEST(result == 1);
}

BOOST_AUTO_TEST_SUITE_END()
