#include <levada/channel/broadcast.hpp>
#include <levada/channel/gather.hpp>
#include <levada/channel/timeout.hpp>

#include "channel/channel_test.hpp"

BOOST_AUTO_TEST_SUITE(gathers)

namespace {

task<void> scale(levada::subscriber<int> values, int factor, levada::contributor<int> results) {
  while (const auto value = co_await values.receive()) {
    co_await levada::sleep_for(1us * ((*value * factor) % 7));
    static_cast<void>(co_await results.send(*value * factor));
  }
}

task<void> lead_rounds(levada::broadcast<int> values, levada::gather<int> results) {
  for (int i = 0; i < 20; ++i) {
    static_cast<void>(co_await values.send(i));
    const auto round = co_await results.receive();
    check_numbers(round.value(), {i, 2 * i, 3 * i});
  }
  values.close();
  const auto end = co_await results.receive();
  BOOST_TEST(!end.has_value());
}

}  // namespace

LEVADA_TEST(a_value_goes_to_all_and_their_answers_return_in_contributor_order) {
  levada::broadcast<int> values;
  auto [contributors, results] = levada::make_gather<int>(3);
  std::vector<task<void>> tasks;
  for (auto& contributor : contributors) {
    const int factor = static_cast<int>(tasks.size()) + 1;
    tasks.push_back(scale(values.subscribe(), factor, std::move(contributor)));
  }
  tasks.push_back(lead_rounds(std::move(values), std::move(results)));
  co_await levada::all(std::move(tasks));
}

LEVADA_TEST(a_round_waits_for_everybody_and_nobody_gets_a_round_ahead) {
  auto [contributors, results] = levada::make_gather<int>(2);
  const bool first = co_await contributors[1].send(11);
  const auto ahead = co_await levada::with_timeout(contributors[1].send(12), 50us);
  const auto early = co_await levada::with_timeout(results.receive(), 50us);
  BOOST_TEST((first && !ahead && !early));
  contributors[1].close();
  const auto [round, second] = co_await levada::all(results.receive(), contributors[0].send(10));
  check_numbers(round.value(), {10, 11});
}

LEVADA_TEST(a_round_that_cannot_complete_is_an_error_and_frees_the_others) {
  auto [contributors, results] = levada::make_gather<int>(2);
  contributors[1].close();
  const auto [sent, failed] = co_await levada::all(
      send_between(std::move(contributors[0]), 0, 5),
      expect_failure<levada::error>(results.receive(), "contributor 1 closed"));
  BOOST_TEST(sent == 1);
}

LEVADA_TEST(a_failure_follows_the_rounds_that_are_whole) {
  auto [contributors, results] = levada::make_gather<int>(2);
  static_cast<void>(co_await contributors[0].send(1));
  contributors[0].fail(mishap("gradient"));
  static_cast<void>(co_await contributors[1].send(2));
  const auto round = co_await results.receive();
  check_numbers(round.value(), {1, 2});
  co_await expect_failure<mishap>(results.receive(), "gradient");
}

LEVADA_TEST(dropping_the_gather_refuses_a_send_and_leaves_its_value) {
  auto [contributors, results] = levada::make_gather<parcel>(1);
  results = {};
  parcel value(3);
  const bool delivered = co_await contributors[0].send(std::move(value));
  BOOST_TEST((!delivered && value.id == 3));  // NOLINT(bugprone-use-after-move)
}

BOOST_AUTO_TEST_SUITE_END()
