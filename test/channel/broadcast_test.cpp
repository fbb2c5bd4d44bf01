#include <levada/channel/broadcast.hpp>
#include <levada/channel/timeout.hpp>

#include "channel/channel_test.hpp"

BOOST_AUTO_TEST_SUITE(broadcasts)

namespace {

task<void> fail_after_one(levada::subscriber<int> reader) {
  static_cast<void>(co_await reader.receive());
  throw mishap("the cause");
}

}  // namespace

LEVADA_TEST(every_subscriber_gets_every_value_once) {
  for (const int capacity : {1, 3}) {
    levada::broadcast<int> values(capacity);
    std::vector<task<numbers>> readers;
    for (int i = 0; i < 4; ++i) {
      readers.push_back(drain(values.subscribe()));
    }
    const auto [sent, received] = co_await levada::all(send_between(std::move(values), 0, 40),
                                                       levada::all(std::move(readers)));
    for (const numbers& each : received) {
      check_numbers(each, numbers_between(0, 40));
    }
  }
}

LEVADA_TEST(the_slowest_subscriber_sets_the_pace) {
  const levada::broadcast<int> values(1);
  const auto quick = values.subscribe();
  const auto slow = values.subscribe();
  const bool first = co_await values.send(1);
  const auto seen = co_await quick.receive();
  const auto held_back = co_await levada::with_timeout(values.send(2), 50us);
  const auto [second, caught_up] = co_await levada::all(values.send(3), slow.receive());
  const auto next = co_await quick.receive();
  BOOST_TEST((first && seen == 1 && !held_back && second && caught_up == 1 && next == 3));
}

LEVADA_TEST(a_late_subscriber_gets_what_is_sent_after_it_joined) {
  levada::broadcast<int> values(4);
  static_cast<void>(co_await values.send(0));
  auto early = values.subscribe();
  static_cast<void>(co_await values.send(1));
  auto late = values.subscribe();
  static_cast<void>(co_await send_between(std::move(values), 2, 4));
  check_numbers(co_await drain(std::move(early)), numbers_between(1, 4));
  check_numbers(co_await drain(std::move(late)), numbers_between(2, 4));
}

LEVADA_TEST(one_that_leaves_early_fails_the_send_and_the_others_hear_of_it) {
  const levada::broadcast<int> values(1);
  const auto stays = values.subscribe();
  auto leaves = values.subscribe();
  const bool first = co_await values.send(1);
  const auto [second, left] =
      co_await levada::all(values.send(2), failure_of(fail_after_one(std::move(leaves))));
  const auto kept = co_await stays.receive();
  BOOST_TEST((first && !second && kept == 1));
  co_await expect_failure<levada::error>(stays.receive(), "subscriber 1 left");
}

LEVADA_TEST(the_failure_that_made_one_leave_is_the_one_reported) {
  levada::broadcast<int> values(1);
  auto stays = drain(values.subscribe());
  auto leaves = fail_after_one(values.subscribe());
  co_await expect_failure<mishap>(
      levada::all(send_between(std::move(values), 0, 9), std::move(stays), std::move(leaves)),
      "the cause");
}

LEVADA_TEST(a_failure_follows_the_values) {
  const levada::broadcast<int> values(1);
  const auto reader = values.subscribe();
  const bool before = co_await values.send(1);
  values.fail(mishap("source"));
  const bool after = co_await values.send(2);
  const auto kept = co_await reader.receive();
  BOOST_TEST((before && !after && kept == 1));
  co_await expect_failure<mishap>(reader.receive(), "source");
}

BOOST_AUTO_TEST_SUITE_END()
