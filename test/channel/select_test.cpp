#include <array>

#include <levada/channel/select.hpp>

#include "channel/channel_test.hpp"

BOOST_AUTO_TEST_SUITE(selects)

namespace {

using receives = std::vector<decltype(levada::receiver<int>().receive())>;

/// Receives from all until each has closed.
task<std::vector<numbers>> merge(std::vector<levada::receiver<int>> inputs) {
  std::vector<numbers> received(inputs.size());
  std::vector<std::size_t> open(inputs.size());
  std::iota(open.begin(), open.end(), 0);
  while (!open.empty()) {
    receives cases;
    for (const std::size_t input : open) {
      cases.push_back(inputs[input].receive());
    }
    const auto [index, value] = co_await levada::select(std::move(cases));
    if (value) {
      received[open[index]].push_back(*value);
    } else {
      open.erase(open.begin() + static_cast<std::ptrdiff_t>(index));
    }
  }
  co_return received;
}

/// Gives the number of its sends less that of its receives.
task<int> trade(levada::sender<int> tx, levada::receiver<int> rx, int rounds) {
  int balance = 0;
  for (int i = 0; i < rounds; ++i) {
    const auto [sent, received] = co_await levada::select(tx.send(i), rx.receive());
    balance += sent ? 1 : -1;
  }
  co_return balance;
}

}  // namespace

LEVADA_TEST(exactly_one_ready_case_takes_effect_and_none_starves) {
  auto [to_first, first] = make_channel<int>(300);
  auto [to_second, second] = make_channel<int>(300);
  static_cast<void>(co_await send_between(to_first, 0, 300));
  std::array<int, 3> wins{};
  for (int i = 0; i < 300; ++i) {
    const auto [received, sent, late] =
        co_await levada::select(first.receive(), to_second.send(wins[1]), levada::sleep_for(0s));
    wins[0] += received ? 1 : 0;
    wins[1] += sent ? 1 : 0;
    wins[2] += late ? 1 : 0;
  }
  BOOST_TEST(wins[0] + wins[1] + wins[2] == 300);
  BOOST_TEST(std::ranges::min(wins) > 50);
  first.close();
  second.close();
  check_numbers(co_await drain(first), numbers_between(wins[0], 300));
  check_numbers(co_await drain(second), numbers_between(0, wins[1]));
}

LEVADA_TEST(a_deadline_wins_when_nothing_is_ready_and_leaves_no_trace) {
  auto [tx, rx] = make_channel<parcel>(0);
  parcel value(1);
  const auto [sent, received, never, late] = co_await levada::select(
      tx.send(std::move(value)), rx.receive(), levada::sleep_for(24h), levada::sleep_for(100us));
  BOOST_TEST((!sent && !received && !never && late));
  BOOST_TEST(value.id == 1);  // NOLINT(bugprone-use-after-move)
  BOOST_TEST(rx.try_receive().status() == channel_status::empty);
  BOOST_TEST(tx.try_send(parcel(2)).status() == channel_status::full);
}

LEVADA_TEST(a_closed_channel_is_ready_and_a_failed_one_throws) {
  auto [idle_tx, idle] = make_channel<int>(0);
  auto [tx, rx] = make_channel<int>(0);
  tx.close();
  const auto [nothing, end] = co_await levada::select(idle.receive(), rx.receive());
  BOOST_TEST((!nothing && end.has_value() && !end->has_value()));
  const auto [refused, still_nothing] = co_await levada::select(tx.send(1), idle.receive());
  BOOST_TEST((refused.has_value() && !*refused));
  idle_tx.fail(mishap("torn"));
  co_await expect_failure<mishap>(levada::select(idle.receive(), levada::sleep_for(24h)), "torn");
}

LEVADA_TEST(a_list_merges_any_number_of_channels) {
  std::vector<task<int>> senders;
  std::vector<levada::receiver<int>> inputs;
  for (int i = 0; i < 6; ++i) {
    auto [tx, rx] = make_channel<int>(i % 3);
    senders.push_back(send_between(std::move(tx), 0, 5 * i));
    inputs.push_back(std::move(rx));
  }
  const auto [sent, received] =
      co_await levada::all(levada::all(std::move(senders)), merge(std::move(inputs)));
  for (std::size_t i = 0; i < received.size(); ++i) {
    check_numbers(received[i], numbers_between(0, 5 * static_cast<int>(i)));
  }
}

LEVADA_TEST(an_empty_list_needs_another_case) {
  const auto [none, late] = co_await levada::select(receives(), levada::sleep_for(1us));
  BOOST_TEST((!none && late));
  co_await expect_failure<levada::usage_error>(levada::select(receives()), "at least 1");
}

LEVADA_TEST(two_selects_meet_each_other_and_never_themselves) {
  auto [tx, rx] = make_channel<int>(0);
  const auto [one, other] = co_await levada::all(trade(tx, rx, 200), trade(tx, rx, 200));
  BOOST_TEST(one == -other);
  auto [back_tx, back_rx] = make_channel<int>(0);
  const auto [left, right] = co_await levada::all(trade(tx, back_rx, 200), trade(back_tx, rx, 200));
  BOOST_TEST(left == -right);
}

LEVADA_TEST(a_select_is_awaited_once) {
  auto [tx, rx] = make_channel<int>(2);
  auto choice = levada::select(tx.send(1), levada::sleep_for(24h));
  static_cast<void>(co_await choice);
  bool refused = false;
  try {
    static_cast<void>(co_await choice);
  } catch (const levada::usage_error&) {
    refused = true;
  }
  BOOST_TEST(refused);
  BOOST_TEST(rx.try_receive().value() == 1);
  BOOST_TEST(rx.try_receive().status() == channel_status::empty);
}

BOOST_AUTO_TEST_SUITE_END()
