#include <thread>

#include <levada/async/offload.hpp>

#include "channel/channel_test.hpp"

BOOST_AUTO_TEST_SUITE(blocking)

namespace {

levada::time_point soon(int microseconds) {
  return std::chrono::steady_clock::now() + std::chrono::microseconds(microseconds);
}

}  // namespace

LEVADA_THREADED_TEST(a_plain_thread_relays_between_tasks) {
  auto [to_thread, thread_in] = make_channel<int>(0);
  auto [thread_out, from_thread] = make_channel<int>(2);
  const std::jthread relay([in = std::move(thread_in), out = std::move(thread_out)]() mutable {
    while (const auto value = in.receive_blocking()) {
      BOOST_TEST(out.send_blocking(*value));
    }
    out.close();
  });
  const auto [sent, received] = co_await levada::all(send_between(std::move(to_thread), 0, 300),
                                                     drain(std::move(from_thread)));
  check_numbers(received, numbers_between(0, 300));
}

BOOST_AUTO_TEST_CASE(a_deadline_or_a_close_leaves_the_value) {
  auto [tx, rx] = make_channel<parcel>(0);
  parcel value(5);
  BOOST_TEST(rx.receive_blocking(soon(100)).status() == channel_status::timed_out);
  // NOLINTBEGIN(bugprone-use-after-move): what is not delivered is not moved from
  BOOST_TEST(tx.send_blocking(std::move(value), soon(100)).status() == channel_status::timed_out);
  const std::jthread closer([end = rx] { end.close(); });
  BOOST_TEST(tx.send_blocking(std::move(value)).status() == channel_status::closed);
  BOOST_TEST(value.id == 5);
  // NOLINTEND(bugprone-use-after-move)
  BOOST_TEST(rx.receive_blocking().status() == channel_status::closed);
}

BOOST_AUTO_TEST_CASE(deadlines_that_race_with_deliveries_lose_nothing) {
  auto [tx, rx] = make_channel<int>(0);
  const std::jthread producer([out = std::move(tx)] {
    for (int i = 0; i < 500; ++i) {
      while (!out.send_blocking(i, soon(i % 40))) {
      }
    }
    out.fail(mishap("the end"));
  });
  numbers received;
  for (int turn = 0; received.size() < 500 && !rx.closed(); ++turn) {
    if (const auto value = rx.receive_blocking(soon(turn % 60))) {
      received.push_back(*value);
    }
  }
  check_numbers(received, numbers_between(0, 500));
  BOOST_CHECK_THROW(static_cast<void>(rx.receive_blocking()), mishap);
}

LEVADA_THREADED_TEST(blocking_calls_throw_in_a_task_but_work_in_offload) {
  auto [tx, rx] = make_channel<int>(1);
  BOOST_CHECK_THROW(static_cast<void>(tx.send_blocking(1)), levada::usage_error);
  BOOST_CHECK_THROW(static_cast<void>(rx.receive_blocking()), levada::usage_error);
  auto block = [from = rx] { return from.receive_blocking().value(); };
  const auto [value, sent] = co_await levada::all(levada::offload(block), tx.send(2));
  BOOST_TEST(value == 2);
}

BOOST_AUTO_TEST_SUITE_END()
