#include <coroutine>
#include <memory>
#include <thread>

#include <levada/async/all.hpp>
#include <levada/async/task.hpp>

#include "async/async_test.hpp"

BOOST_AUTO_TEST_SUITE(tasks)

namespace {

task<std::unique_ptr<int>> box(int value, bool& started) {
  started = true;
  co_return std::make_unique<int>(value);
}

task<int> depth_of(int levels) {
  if (levels == 0) {
    co_return 0;
  }
  const int below = co_await depth_of(levels - 1);
  co_return below + 1;
}

task<void> hold(std::shared_ptr<int> /*resource*/) { co_return; }

/// An awaitable that knows nothing of Levada, and resumes on a thread of its own.
struct on_new_thread : std::suspend_always {
  explicit on_new_thread(std::jthread& place) : thread(&place) {}

  void await_suspend(std::coroutine_handle<> waiting) const {
    std::jthread& place = *thread;
    place = std::jthread([waiting] { waiting.resume(); });
  }
  [[nodiscard]] int await_resume() const { return 7; }

  std::jthread* thread;
};

task<void> note_after(std::vector<int>& order, int minutes) {
  co_await levada::sleep_for(std::chrono::minutes(minutes));
  order.push_back(minutes);
}

task<void> yield_for_ever() {
  for (;;) {
    co_await levada::yield();
  }
}

}  // namespace

LEVADA_TEST(a_task_starts_when_it_is_awaited_and_only_once) {
  bool started = false;
  auto work = box(3, started);
  BOOST_TEST(!started);
  const auto value = co_await work;
  BOOST_TEST(*value == 3);
  co_await expect_failure<levada::usage_error>(std::move(work), "awaited once");
}

LEVADA_TEST(an_exception_reaches_the_caller) {
  co_await expect_failure<mishap>(levada::test::mishap_after("broken"), "broken");
}

LEVADA_TEST(arguments_go_when_the_task_ends_or_is_dropped) {
  const auto resource = std::make_shared<int>();
  auto awaited = hold(resource);
  static_cast<void>(hold(resource));
  BOOST_TEST(resource.use_count() == 2);
  co_await awaited;
  BOOST_TEST(resource.use_count() == 1);
}

LEVADA_THREADED_TEST(awaiting_costs_no_stack_in_depth_or_in_a_loop) {
  const int depth = co_await depth_of(200'000);
  BOOST_TEST(depth == 200'000);
  int sum = 0;
  for (int i = 0; i < 200'000; ++i) {
    sum += co_await depth_of(0);
  }
  BOOST_TEST(sum == 0);
}

LEVADA_THREADED_TEST(a_task_returns_to_the_runtime_after_a_foreign_awaitable) {
  std::jthread thread;
  const int value = co_await on_new_thread(thread);
  BOOST_TEST(value == 7);
  BOOST_TEST(levada::detail::executor::running_here() != nullptr);
}

LEVADA_SIMULATED_TEST(sleepers_wake_in_the_order_of_their_deadlines) {
  const auto start = co_await levada::now();
  std::vector<int> order;
  co_await levada::all(note_after(order, 30), note_after(order, -5), note_after(order, 10));
  co_await levada::sleep_until(start);
  const auto end = co_await levada::now();
  BOOST_TEST((order == std::vector{-5, 10, 30}));
  BOOST_TEST((end - start == 30min));
}

LEVADA_TEST(yield_and_the_longest_sleep_notice_a_cancellation) {
  co_await expect_failure<mishap>(
      levada::all(yield_for_ever(), levada::sleep_for(levada::duration::max()),
                  levada::test::mishap_after("stop")),
      "stop");
}

BOOST_AUTO_TEST_SUITE_END()
