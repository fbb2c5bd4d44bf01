#include <vector>

#include <levada/async/all.hpp>
#include <levada/async/race.hpp>

#include "async/async_test.hpp"

BOOST_AUTO_TEST_SUITE(race)

using levada::test::linger;
using levada::test::mishap_after;
using levada::test::value_after;

LEVADA_TEST(the_winner_is_given_once_the_losers_have_ended) {
  bool ended = false;
  const auto [lingered, slow, quick] =
      co_await levada::race(linger(ended), value_after(1, 24h), value_after(2, 0s));
  BOOST_TEST((!lingered && !slow && quick == 2));
  BOOST_TEST(ended);
}

LEVADA_TEST(a_tie_has_one_winner) {
  const auto [first, second] = co_await levada::race(value_after(1, 0s), value_after(2, 0s));
  BOOST_TEST(first.has_value() != second.has_value());
}

LEVADA_TEST(a_list_gives_the_index_of_its_winner) {
  std::vector<task<int>> tasks;
  tasks.push_back(value_after(10, 24h));
  tasks.push_back(value_after(11, 0s));
  const levada::chosen<int> winner = co_await levada::race(std::move(tasks));
  BOOST_TEST((winner.index == 1 && winner.value == 11));
}

LEVADA_TEST(an_empty_list_is_refused) {
  co_await expect_failure<levada::usage_error>(levada::race(std::vector<task<int>>()),
                                               "must be at least 1");
}

LEVADA_TEST(a_failure_cancels_the_others_and_is_rethrown) {
  bool ended = false;
  co_await expect_failure<mishap>(levada::race(linger(ended), mishap_after("lost")), "lost");
  BOOST_TEST(ended);
}

LEVADA_SIMULATED_TEST(a_cancellation_reaches_every_rival) {
  bool first = false;
  bool second = false;
  co_await expect_failure<mishap>(
      levada::all(levada::race(linger(first), linger(second)), mishap_after("stop", 1s)), "stop");
  BOOST_TEST((first && second));
}

BOOST_AUTO_TEST_SUITE_END()
