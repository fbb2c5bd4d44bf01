#include "channel/channel_test.hpp"

#include <algorithm>
#include <span>
#include <sstream>

#include <levada/channel/timeout.hpp>
#include <levada/runtime/runtime.hpp>

BOOST_AUTO_TEST_SUITE(channels)

using levada::receiver;
using levada::sender;

namespace {

task<void> close_later(sender<int> tx) {
  co_await others_wait();
  tx.close();
}

template <class End>
task<void> drop_later(End /*end*/) {
  co_await others_wait();
}

task<void> add_one(receiver<int> rx, sender<int> tx) {
  const auto value = co_await rx.receive();
  static_cast<void>(co_await tx.send(value.value() + 1));
}

task<int> receive_after(receiver<int> rx, levada::duration delay) {
  co_await levada::sleep_for(delay);
  const auto value = co_await rx.receive();
  co_return value.value();
}

task<int> send_after(sender<int> tx, int value, levada::duration delay) {
  co_await levada::sleep_for(delay);
  co_return co_await send_between(std::move(tx), value, value + 1);
}

task<void> never_wait(sender<int> tx, receiver<int> rx) {
  for (;;) {
    static_cast<void>(co_await tx.send(1));
    static_cast<void>(co_await rx.receive());
  }
}

/// Its move throws if it is marked.
struct brittle {
  explicit brittle(bool marked) : breaks(marked) {}
  brittle(brittle&& other) : breaks(other.breaks) {  // NOLINT(*-noexcept-move-constructor)
    if (breaks) {
      throw mishap("cannot move");
    }
  }

  bool breaks;
};

}  // namespace

LEVADA_SIMULATED_TEST(closing_refuses_a_waiting_sender_and_keeps_what_was_buffered) {
  auto [tx, rx] = make_channel<int>(2);
  const auto [sent, closed] = co_await levada::all(send_between(tx, 0, 5), close_later(tx));
  BOOST_TEST(sent == 2);
  check_numbers(co_await drain(rx), numbers_between(0, 2));
  check_numbers(co_await drain(rx), numbers());
}

LEVADA_TEST(each_value_arrives_once_and_in_the_order_of_its_sender) {
  const std::vector<numbers> scripts = {{2, 3, 4}, {}, {0, 7, 15, 6, 9, 32}};
  for (const int capacity : {0, 1, 4}) {
    auto [tx, rx] = make_channel<int>(capacity);
    std::vector<task<int>> senders;
    for (const numbers& script : scripts) {
      senders.push_back(levada::test::send_each(tx, script));
    }
    tx = {};
    std::vector<task<numbers>> receivers;
    for (int i = 0; i < 30; ++i) {
      receivers.push_back(drain(rx));
    }
    const auto [sent, received] =
        co_await levada::all(levada::all(std::move(senders)), levada::all(std::move(receivers)));

    numbers everything;
    for (const numbers& part : received) {
      everything.insert(everything.end(), part.begin(), part.end());
      for (const numbers& script : scripts) {
        numbers places;
        for (const int value : part) {
          if (const auto found = std::ranges::find(script, value); found != script.end()) {
            places.push_back(static_cast<int>(found - script.begin()));
          }
        }
        BOOST_TEST(std::ranges::is_sorted(places));
      }
    }
    std::ranges::sort(everything);
    check_numbers(everything, {0, 2, 3, 4, 6, 7, 9, 15, 32});
  }
}

LEVADA_THREADED_TEST(a_chain_of_a_hundred_thousand_tasks_adds_up) {
  auto [first, last] = make_channel<int>(0);
  std::vector<task<void>> links;
  for (int i = 0; i < 100'000; ++i) {
    auto [tx, rx] = make_channel<int>(0);
    links.push_back(add_one(std::exchange(last, std::move(rx)), std::move(tx)));
  }
  const auto [ended, sent, result] =
      co_await levada::all(levada::all(std::move(links)), first.send(1), last.receive());
  BOOST_TEST(result.value() == 100'001);
}

LEVADA_SIMULATED_TEST(waiters_are_served_in_the_order_in_which_they_came) {
  auto [tx, rx] = make_channel<int>(0);
  const auto [third, first, second, a, b, c] =
      co_await levada::all(receive_after(rx, 3s), receive_after(rx, 1s), receive_after(rx, 2s),
                           send_after(tx, 1, 4s), send_after(tx, 2, 5s), send_after(tx, 3, 6s));
  check_numbers({first, second, third}, {1, 2, 3});
  const auto [d, e, f, early, middle, late] =
      co_await levada::all(send_after(tx, 3, 3s), send_after(tx, 1, 1s), send_after(tx, 2, 2s),
                           receive_after(rx, 4s), receive_after(rx, 5s), receive_after(rx, 6s));
  check_numbers({early, middle, late}, {1, 2, 3});
}

LEVADA_SIMULATED_TEST(a_rendezvous_waits_for_the_receiver) {
  auto [tx, rx] = make_channel<int>(0);
  BOOST_TEST(tx.try_send(1).status() == channel_status::full);
  const auto [impatient, patient, value] = co_await levada::all(
      levada::with_timeout(tx.send(1), 1s), send_after(tx, 2, 0s), receive_after(rx, 2s));
  BOOST_TEST((!impatient && patient == 1 && value == 2));
}

LEVADA_SIMULATED_TEST(room_goes_at_once_to_the_sender_that_waits) {
  auto [tx, rx] = make_channel<int>(2);
  const auto [sent, first] = co_await levada::all(send_between(tx, 0, 3), receive_after(rx, 1s));
  BOOST_TEST((sent == 3 && first == 0));
  BOOST_TEST(tx.try_send(3).status() == channel_status::full);
}

LEVADA_TEST(the_try_calls_say_why_not) {
  auto [tx, rx] = make_channel<int>(1);
  BOOST_TEST((tx.capacity() == 1 && rx.capacity() == 1 && !rx.closed()));
  BOOST_TEST(rx.try_receive().status() == channel_status::empty);
  BOOST_TEST(tx.try_send(1).status() == channel_status::done);
  BOOST_TEST(tx.try_send(2).status() == channel_status::full);
  rx.close();
  tx.close();
  BOOST_TEST((tx.closed() && rx.closed()));
  BOOST_TEST(tx.try_send(3).status() == channel_status::closed);
  BOOST_TEST(rx.try_receive().value() == 1);
  BOOST_TEST(rx.try_receive().status() == channel_status::closed);
  co_return;
}

LEVADA_TEST(dropping_the_last_receiver_refuses_a_send_and_leaves_its_value) {
  auto [tx, rx] = make_channel<parcel>(1);
  parcel first(1);
  parcel second(2);
  const bool buffered = co_await tx.send(std::move(first));
  const auto [delivered, dropped] =
      co_await levada::all(tx.send(std::move(second)), drop_later(std::move(rx)));
  BOOST_TEST((buffered && !delivered));
  check_numbers({first.id, second.id}, {parcel::gone, 2});  // NOLINT(bugprone-use-after-move)
}

LEVADA_TEST(only_the_last_sender_closes_by_being_dropped) {
  auto [tx, rx] = make_channel<int>(1);
  sender<int> copy = tx;
  tx = {};
  BOOST_TEST(!rx.closed());
  const auto [value, dropped] = co_await levada::all(rx.receive(), drop_later(std::move(copy)));
  BOOST_TEST((!value && rx.closed()));
}

LEVADA_TEST(a_request_that_nobody_can_receive_lets_go_of_its_reply_channel) {
  auto [requests, server] = make_channel<sender<int>>(1);
  auto [reply_to, replies] = make_channel<int>(1);
  const auto queued = requests.try_send(std::move(reply_to));
  BOOST_TEST(queued);
  server = {};
  check_numbers(co_await drain(replies), numbers());
}

LEVADA_TEST(receivers_drain_and_then_get_the_very_failure) {
  auto [tx, rx] = make_channel<int>(2);
  const std::exception_ptr failure = std::make_exception_ptr(mishap("disk"));
  BOOST_TEST(tx.try_send(1));
  tx.fail(failure);
  tx.fail(mishap("too late"));
  const bool delivered = co_await tx.send(2);
  const auto buffered = co_await rx.receive();
  BOOST_TEST((!delivered && buffered == 1));
  numbers values;
  const std::exception_ptr from_one = co_await failure_of(rx.receive());
  const std::exception_ptr from_many = co_await failure_of(rx.receive_many(values, 4));
  BOOST_TEST((from_one == failure && from_many == failure));
  BOOST_CHECK_THROW(static_cast<void>(rx.try_receive()), mishap);
}

LEVADA_TEST(a_move_that_throws_fails_the_channel_behind_its_elements) {
  auto [tx, rx] = make_channel<brittle>(2);
  BOOST_TEST(tx.try_send(brittle(false)));
  BOOST_TEST(tx.try_send(brittle(true)).status() == channel_status::closed);
  BOOST_TEST(rx.try_receive().has_value());
  co_await expect_failure<mishap>(rx.receive(), "cannot move");
}

LEVADA_TEST(ranges_pass_in_order_through_any_capacity) {
  for (const int capacity : {0, 1, 7, 500}) {
    auto [tx, rx] = make_channel<int>(capacity);
    numbers values = numbers_between(0, 400);
    numbers received;
    auto take = [&received, from = rx]() -> task<void> {
      while (received.size() < 400) {
        const std::size_t count = co_await from.receive_many(received, 33);
        BOOST_TEST((count >= 1 && count <= 33));
      }
    };
    const auto [sent, taken] = co_await levada::all(tx.send_many(values), take());
    const std::size_t none = co_await tx.send_many(std::span<int>());
    BOOST_TEST((sent == 400 && none == 0));
    check_numbers(received, numbers_between(0, 400));
  }
}

LEVADA_SIMULATED_TEST(an_interrupted_send_many_says_how_many_went) {
  auto [tx, rx] = make_channel<int>(2);
  numbers values = numbers_between(0, 9);
  const auto [timed, first] =
      co_await levada::all(levada::with_timeout(tx.send_many(values), 2s), receive_after(rx, 1s));
  BOOST_TEST(timed.value() == 3U);
  numbers received = {first};
  const std::size_t ready = co_await rx.receive_many(received, 100);
  BOOST_TEST(ready == 2U);
  const auto [before_close, closed] =
      co_await levada::all(tx.send_many(std::span(values).subspan(3)), close_later(tx));
  BOOST_TEST(before_close == 2U);
  while (co_await rx.receive_many(received, 100) != 0) {
  }
  check_numbers(received, numbers_between(0, 5));
}

BOOST_AUTO_TEST_CASE(a_task_that_never_waits_shares_its_thread_and_can_be_cancelled) {
  auto [tx, rx] = make_channel<int>(1);
  auto work = levada::all(never_wait(tx, rx), levada::test::mishap_after("stop"));
  levada::runtime({.threads = 1}).block_on(expect_failure<mishap>(std::move(work), "stop"));
}

LEVADA_TEST(misuse_is_an_error) {
  auto [tx, rx] = make_channel<int>(2);
  auto send = tx.send(1);
  static_cast<void>(co_await send);
  co_await expect_failure<levada::usage_error>(std::move(send), "awaited once");
  numbers values;
  BOOST_CHECK_THROW(static_cast<void>(rx.receive_many(values, 0)), levada::usage_error);
  BOOST_CHECK_THROW(tx.fail(std::exception_ptr()), levada::usage_error);
  BOOST_CHECK_THROW(static_cast<void>(sender<int>().try_send(1)), levada::usage_error);
  BOOST_CHECK_THROW(static_cast<void>(make_channel<int>(-1)), levada::usage_error);
  BOOST_CHECK_THROW(static_cast<void>(make_channel<int>(levada::automatic)), levada::usage_error);
}

BOOST_AUTO_TEST_CASE(an_assigned_end_leaves_its_channel_and_joins_the_other) {
  auto [tx, rx] = make_channel<int>(1);
  auto [other_tx, other_rx] = make_channel<int>(1);
  other_tx = tx;
  BOOST_TEST(other_rx.closed());
  tx = sender<int>();
  BOOST_TEST(other_tx.try_send(7).status() == channel_status::done);
  BOOST_TEST(rx.try_receive().value() == 7);
  other_tx = tx;
  BOOST_TEST(rx.closed());
}

BOOST_AUTO_TEST_CASE(a_result_prints_its_status) {
  auto [tx, rx] = make_channel<int>(1);
  std::ostringstream text;
  text << rx.try_receive() << ", " << tx.try_send(1) << ", " << tx.try_send(2) << ", ";
  tx.close();
  text << tx.try_send(3) << ", " << channel_status::timed_out;
  BOOST_TEST(text.str() == "empty, done, full, closed, timed out");
}

BOOST_AUTO_TEST_SUITE_END()
