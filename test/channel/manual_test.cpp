// The code of docs/reference/tasks-and-channels.md that no example has.

#include <atomic>

#include <levada/async/generator.hpp>
#include <levada/async/task_group.hpp>
#include <levada/channel/timeout.hpp>

#include "channel/channel_test.hpp"

BOOST_AUTO_TEST_SUITE(manual)

namespace {

std::atomic<int> served = 0;

levada::task<void> answer(int request) {
  served += request;
  co_return;
}

levada::task<void> serve(levada::receiver<int> requests) {
  auto body = [&](levada::task_group& group) -> levada::task<void> {
    while (const auto request = co_await requests.receive()) {
      co_await group.spawn(answer(*request));  // waits while 8 are running
    }
  };
  co_await levada::with_task_group(body, {.limit = 8});
}

levada::async_generator<int> ticks(int count) {
  for (int i = 0; i < count; ++i) {
    co_await levada::sleep_for(1ms);
    co_yield i;
  }
}

levada::task<int> sum_until_quiet(levada::receiver<int> rx) {
  int sum = 0;
  for (;;) {
    const auto outcome = co_await levada::with_timeout(rx.receive(), 100ms);
    if (!outcome || !outcome->has_value()) {  // timed out, or closed
      co_return sum;
    }
    sum += outcome->value();
  }
}

}  // namespace

LEVADA_TEST(a_group_serves_every_request) {
  served = 0;
  auto [tx, rx] = make_channel<int>(2);
  static_cast<void>(co_await levada::all(send_between(std::move(tx), 0, 20), serve(std::move(rx))));
  BOOST_TEST(served == 190);
}

LEVADA_SIMULATED_TEST(ticks_are_summed_until_they_stop) {
  auto [tx, rx] = make_channel<int>(4);
  auto source = ticks(4);
  while (const auto tick = co_await source.next()) {
    BOOST_TEST(tx.try_send(*tick));
  }
  const int sum = co_await sum_until_quiet(rx);
  BOOST_TEST(sum == 6);
}

BOOST_AUTO_TEST_SUITE_END()
