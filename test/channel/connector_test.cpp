#include <algorithm>

#include <levada/async/race.hpp>
#include <levada/base/random.hpp>
#include <levada/channel/connector.hpp>
#include <levada/channel/timeout.hpp>
#include <levada/runtime/runtime.hpp>

#include "channel/channel_test.hpp"

BOOST_AUTO_TEST_SUITE(connectors)

namespace {

using producer = levada::connector_producer<int>;
using consumer = levada::connector_consumer<int>;
using scripts = std::vector<numbers>;

// A script lists what a producer does, or what a consumer hears. Its end is the end of the stream.
constexpr int epoch_end = -1;
constexpr int lane_failure = -2;

levada::duration short_while(levada::random_generator& random) {
  return std::chrono::microseconds(random.below(4));
}

// Both sides are impatient, so that timeouts race with every hand-over.
task<void> play(producer out, numbers script, levada::random_generator random) {
  try {
    for (const int step : script) {
      co_await levada::sleep_for(short_while(random));
      if (step == epoch_end) {
        out.end_epoch();
      } else if (step == lane_failure) {
        out.fail(mishap("lane"));
      } else if (!co_await levada::with_timeout(out.push(step), short_while(random))) {
        co_await out.push(step);
      }
    }
  } catch (const mishap&) {
    co_return;  // Another lane has failed.
  }
}

task<numbers> listen(consumer in, levada::random_generator random) {
  numbers heard;
  try {
    for (;;) {
      auto item = co_await levada::with_timeout(in.pop(), short_while(random));
      if (!item) {
        item.emplace(co_await in.pop());
      }
      if (item->end_of_stream()) {
        break;
      }
      heard.push_back(item->end_of_epoch() ? epoch_end : item->value());
    }
  } catch (const mishap&) {
    heard.push_back(lane_failure);
  }
  co_return heard;
}

task<scripts> connect(scripts lanes, std::size_t consumers, std::uint64_t seed = 0) {
  levada::random_generator random(seed);
  auto ends = levada::make_connector<int>(
      {.producers = lanes.size(), .consumers = consumers, .capacity = 1 + random.below(3)});
  std::vector<task<void>> players;
  for (std::size_t i = 0; i < lanes.size(); ++i) {
    players.push_back(
        play(std::move(ends.producers[i]), lanes[i], levada::random_generator(random())));
  }
  std::vector<task<numbers>> listeners;
  for (consumer& in : ends.consumers) {
    listeners.push_back(listen(std::move(in), levada::random_generator(random())));
  }
  auto [played, heard] =
      co_await levada::all(levada::all(std::move(players)), levada::all(std::move(listeners)));
  co_return std::move(heard);
}

/// The rules, with no concurrency.
scripts expected_from(scripts lanes, std::size_t consumers) {
  scripts heard(consumers);
  const auto tell_all = [&](int news) {
    std::ranges::for_each(heard, [news](numbers& each) { each.push_back(news); });
  };
  for (bool another = true; std::exchange(another, false);) {
    std::vector<bool> left(lanes.size());
    for (std::size_t turn = 0, dealt = 0; left != std::vector(lanes.size(), true); ++turn) {
      const std::size_t lane = turn % lanes.size();
      if (left[lane] || lanes[lane].empty()) {
        left[lane] = true;
        continue;
      }
      const int step = lanes[lane].front();
      lanes[lane].erase(lanes[lane].begin());
      if (step == lane_failure) {
        tell_all(lane_failure);
        return heard;
      }
      if (step == epoch_end) {
        left[lane] = another = true;
      } else {
        heard[dealt++ % consumers].push_back(step);
      }
    }
    if (another) {
      tell_all(epoch_end);
    }
  }
  return heard;
}

scripts random_lanes(levada::random_generator& random) {
  scripts lanes(1 + random.below(4));
  int next = 0;
  for (numbers& lane : lanes) {
    lane.resize(random.below(8));
    std::ranges::generate(lane, [&] { return random.chance(0.25) ? epoch_end : next++; });
    if (random.chance(0.1)) {
      lane.push_back(lane_failure);
    }
  }
  return lanes;
}

template <class Runner>
void check_random_lanes(Runner&& runner, std::uint64_t seed) {
  levada::random_generator random(seed);
  const scripts lanes = random_lanes(random);
  const std::size_t consumers = 1 + random.below(3);
  const bool same =
      runner.block_on(connect(lanes, consumers, seed)) == expected_from(lanes, consumers);
  BOOST_TEST(same, "with seed " << seed);
}

task<void> relay(consumer in, producer out, levada::random_generator random) {
  while (const auto item = co_await in.pop()) {
    co_await levada::sleep_for(20 * short_while(random));
    co_await out.push(*item);
  }
}

task<void> push_for_ever(producer out) {
  for (;;) {
    co_await out.push(1);
  }
}

task<void> pop_some(consumer in, int count, bool then_fail) {
  for (int i = 0; i < count; ++i) {
    static_cast<void>(co_await in.pop());
  }
  if (then_fail) {
    throw mishap("the cause");
  }
}

}  // namespace

LEVADA_TEST(lanes_are_visited_and_consumers_served_in_turn) {
  const std::vector<std::pair<scripts, scripts>> examples = {
      {{{1, 4}, {2, 5}, {3, 6}}, {{1, 3, 5}, {2, 4, 6}}},
      {{{10, 11, 12}, {}, {30}}, {{10, 30, 11, 12}}},
      {{{10, 11, 12}, {}, {30}}, {{10, 11}, {30, 12}}},
      // An epoch starts at lane 0 and consumer 0, and goes on without a lane that has closed.
      {{{1, 3, epoch_end, 4}, {2}, {epoch_end, 5, 6}},
       {{1, 3, epoch_end, 4, 6}, {2, epoch_end, 5}}},
      {{{epoch_end, epoch_end}}, {{epoch_end, epoch_end}, {epoch_end, epoch_end}}},
      {{{1, 3, 4}, {2, lane_failure}}, {{1, 3, lane_failure}, {2, lane_failure}}},
  };
  for (const auto& [lanes, expected] : examples) {
    const scripts heard = co_await connect(lanes, expected.size());
    for (std::size_t i = 0; i < expected.size(); ++i) {
      check_numbers(heard[i], expected[i]);
    }
  }
}

LEVADA_TEST(fifteen_producers_and_twenty_relays_keep_the_order) {
  auto first = levada::make_connector<int>({.producers = 15, .consumers = 20, .capacity = 2});
  auto second = levada::make_connector<int>({.producers = 20, .capacity = 2});
  scripts lanes(15);
  for (int value = 1; value <= 150; ++value) {
    lanes[static_cast<std::size_t>(value - 1) % 15].push_back(value);
  }
  std::vector<task<void>> tasks;
  for (std::size_t i = 0; i < 20; ++i) {
    const levada::random_generator random(i);
    if (i < 15) {
      tasks.push_back(play(std::move(first.producers[i]), lanes[i], random));
    }
    tasks.push_back(relay(std::move(first.consumers[i]), std::move(second.producers[i]), random));
  }
  const auto [ended, heard] =
      co_await levada::all(levada::all(std::move(tasks)),
                           listen(std::move(second.consumers[0]), levada::random_generator(0)));
  check_numbers(heard, numbers_between(1, 151));
}

BOOST_AUTO_TEST_CASE(timing_never_changes_what_consumers_hear) {
  levada::for_each_seed(500, [](std::uint64_t seed) {
    check_random_lanes(levada::simulation({.seed = seed}), seed);
  });
  levada::runtime runtime({.threads = 8});
  levada::for_each_seed(100, [&](std::uint64_t seed) { check_random_lanes(runtime, seed); });
}

LEVADA_TEST(a_lane_is_bounded_but_its_end_needs_no_room_and_lasts) {
  auto ends = levada::make_connector<int>({.capacity = 1});
  const producer& out = ends.producers[0];
  co_await out.push(1);
  const bool overfilled = co_await levada::with_timeout(out.push(2), 50us);
  BOOST_TEST(!overfilled);
  out.end_epoch();
  out.close();
  co_await expect_failure<levada::usage_error>(out.push(3), "after it has closed");
  const auto element = co_await ends.consumers[0].pop();
  const auto epoch = co_await ends.consumers[0].pop();
  const auto end = co_await ends.consumers[0].pop();
  const auto again = co_await ends.consumers[0].pop();
  BOOST_TEST((*element == 1 && epoch.end_of_epoch() && end.end_of_stream()));
  BOOST_TEST(again.end_of_stream());
}

LEVADA_TEST(a_consumer_that_leaves_ends_every_wait_with_an_error) {
  auto ends = levada::make_connector<int>({.consumers = 2});
  co_await levada::all(
      expect_failure<levada::error>(push_for_ever(std::move(ends.producers[0])), "consumer 0 left"),
      pop_some(std::move(ends.consumers[0]), 2, false),
      expect_failure<levada::error>(pop_some(std::move(ends.consumers[1]), 9, false),
                                    "consumer 0 left"));
}

LEVADA_TEST(the_reason_why_a_consumer_left_is_reported_rather_than_its_echo) {
  for (int round = 0; round < 10; ++round) {
    auto failing = levada::make_connector<int>({});
    co_await expect_failure<mishap>(
        levada::all(push_for_ever(std::move(failing.producers[0])),
                    levada::all(pop_some(std::move(failing.consumers[0]), 2, true))),
        "the cause");

    auto won = levada::make_connector<int>({});
    const auto [pushed, popped] =
        co_await levada::race(push_for_ever(std::move(won.producers[0])),
                              levada::all(pop_some(std::move(won.consumers[0]), 2, false)));
    BOOST_TEST(popped);

    auto stalled = levada::make_connector<int>({.producers = 2});
    const bool finished = co_await levada::with_timeout(
        levada::all(levada::all(push_for_ever(std::move(stalled.producers[0]))),
                    pop_some(std::move(stalled.consumers[0]), 2, false)),
        50us);
    BOOST_TEST(!finished);
  }
}

BOOST_AUTO_TEST_CASE(a_cancellation_at_any_step_ends_everybody_without_an_error) {
  levada::test::at_every_step(5, [](std::uint64_t seed, std::uint64_t step) {
    const auto work = [seed] {
      return levada::test::discard(connect({{1, epoch_end, 4}, {2, 3}}, 2, seed));
    };
    bool more = false;
    BOOST_CHECK_NO_THROW(more = levada::test::run_until_cancelled(work(), seed, step));
    return more;
  });
}

BOOST_AUTO_TEST_CASE(every_count_must_be_at_least_one) {
  for (const levada::connector_options options :
       {levada::connector_options{.producers = 0}, {.consumers = 0}, {.capacity = 0}}) {
    BOOST_CHECK_THROW(static_cast<void>(levada::make_connector<int>(options)), levada::usage_error);
  }
}

LEVADA_TEST(misuse_is_an_error) {
  const levada::connector_options vast{.producers = 4, .capacity = std::uint64_t{1} << 62U};
  BOOST_CHECK_THROW(static_cast<void>(levada::make_connector<int>(vast)), levada::usage_error);
  const levada::connector_options plain;
  auto ends = levada::make_connector<int>(plain);
  const producer moved = std::move(ends.producers[0]);
  BOOST_CHECK_THROW(ends.producers[0].end_epoch(), levada::usage_error);
  moved.end_epoch();
  auto pop = ends.consumers[0].pop();
  const auto news = co_await pop;
  BOOST_TEST(news.end_of_epoch());
  co_await expect_failure<levada::usage_error>(std::move(pop), "awaited once");
}

BOOST_AUTO_TEST_SUITE_END()
