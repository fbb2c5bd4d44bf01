// `for_each` with a checkpoint file.

#include <algorithm>
#include <csignal>
#include <numeric>

#include <levada/levada.hpp>

#include "support/levada_test.hpp"

namespace levada::test {
namespace {

using namespace std::chrono_literals;

struct shipment {
  temporary_folder folder;
  std::string state = folder / "ship.state";
  std::vector<std::int64_t> posted;  // Those for which the call has returned.
  std::function<task<void>(std::int64_t)> before;

  task<void> ship(reader<std::int64_t> source, for_each_options options = {}) {
    options.checkpoint = state;
    const auto post = [this](std::int64_t value) { return post_one(value); };
    return levada::for_each(source, post, options);
  }

  task<void> post_one(std::int64_t value) {
    if (before) {
      co_await before(value);
    }
    posted.push_back(value);
  }

  /// Where a crash at this moment would resume.
  [[nodiscard]] task<std::int64_t> resumes_at(reader<std::int64_t> source) const {
    const open_options saved{.from = checkpoint::parse(folder.read("ship.state"))};
    stream<std::int64_t> rest = source.open(saved);
    const std::optional<std::int64_t> next = co_await rest.next();
    co_return next.value();
  }

  void expect_each_once(std::size_t count) const {
    std::vector<std::int64_t> wanted(count);
    std::iota(wanted.begin(), wanted.end(), 0);
    BOOST_TEST(posted == wanted, boost::test_tools::per_element());
  }
};

task<std::string> error_of_shipping(task<void> work) {
  try {
    co_await std::move(work);
  } catch (const std::exception& failure) {
    co_return failure.what();
  }
  co_return "no error";
}

}  // namespace

BOOST_AUTO_TEST_SUITE(acknowledged)

LEVADA_TEST(a_failed_call_is_made_again_and_a_finished_pass_does_nothing) {
  shipment job;
  job.before = [](std::int64_t value) -> task<void> {
    co_await levada::yield();
    if (value == 12) {
      throw std::runtime_error("refused");
    }
  };
  const reader<std::int64_t> source = levada::range(20) | levada::prefetch(8);
  const std::string message = co_await error_of_shipping(job.ship(source));
  BOOST_TEST(message == "refused");
  job.before = nullptr;
  co_await job.ship(source);
  co_await job.ship(source);
  job.expect_each_once(20);
  BOOST_TEST(std::distance(std::filesystem::directory_iterator(job.folder.path()), {}) == 1);
}

BOOST_AUTO_TEST_CASE(a_cancellation_at_any_step_repeats_nothing) {
  for (std::uint64_t step = 0, steps = 1; step < steps; step += 2) {
    shipment job;
    job.before = [](std::int64_t /*value*/) -> task<void> { co_await levada::sleep_for(600ms); };
    try {
      simulation({.seed = step, .cancel_at_step = step}).block_on(job.ship(levada::range(5)));
    } catch (const cancelled&) {
      steps = step + 3;
    }
    simulation().block_on(job.ship(levada::range(5)));
    job.expect_each_once(5);
  }
}

LEVADA_SIMULATED_TEST(the_position_is_saved_within_the_interval_or_before_the_next_call) {
  for (const duration interval : {duration(1s), duration::zero()}) {
    shipment job;
    job.before = [&](std::int64_t value) -> task<void> {
      if (value == 3) {
        co_await levada::sleep_for(2 * interval);
        const std::int64_t next = co_await job.resumes_at(levada::range(9));
        BOOST_TEST(next == 3);
      }
    };
    const for_each_options options{.save_interval = interval};
    co_await job.ship(levada::range(9), options);
    job.expect_each_once(9);
  }
}

BOOST_AUTO_TEST_CASE(a_signal_drains_the_stream_and_the_next_run_goes_on) {
  shipment job;
  simulation first;
  job.before = [&](std::int64_t value) -> task<void> {
    if (value == 5) {
      BOOST_TEST(first.raise(SIGTERM));
    }
    co_await levada::sleep_for(1ms);
  };
  const reader<std::int64_t> source =
      levada::range(5000) | levada::prefetch(7) | levada::batch(4) | levada::unbatch();
  first.block_on(job.ship(source, {.drain_on_signals = true}));
  BOOST_TEST(job.posted.size() < 5000U);
  job.before = nullptr;
  simulation().block_on(job.ship(source));
  job.expect_each_once(5000);
}

BOOST_AUTO_TEST_CASE(a_later_signal_ends_a_drain_that_is_stuck_and_loses_nothing) {
  shipment job;
  simulation first;
  int signals = 0;
  job.before = [&](std::int64_t value) -> task<void> {
    while (value == 5) {
      BOOST_TEST_REQUIRE(first.raise(++signals == 1 ? SIGTERM : SIGINT));
      co_await levada::sleep_for(400ms);
    }
  };
  task<void> stuck = job.ship(levada::range(20), {.drain_on_signals = true});
  const std::string failure = first.block_on(error_of_shipping(std::move(stuck)));
  BOOST_TEST(failure.starts_with("stopped by a second signal"), failure);
  BOOST_TEST(signals == 4);
  job.before = nullptr;
  simulation().block_on(job.ship(levada::range(20)));
  job.expect_each_once(20);
}

BOOST_AUTO_TEST_CASE(a_drain_repeats_no_call_of_a_map_whose_errors_are_skipped) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    shipment job;
    simulation first({.seed = seed});
    std::vector<int> calls(600);
    const auto send = [&](std::int64_t value) {
      if (++calls.at(static_cast<std::size_t>(value)) == 1 && value == 200) {
        BOOST_TEST(first.raise(SIGTERM));
      }
      if (value % 7 < 2 || (seed >= 6 && value >= 200)) {
        throw std::runtime_error("refused");
      }
      return value;
    };
    job.before = [](std::int64_t /*value*/) -> task<void> { co_await levada::sleep_for(1ms); };
    const reader<std::int64_t> sent = levada::range(600) | levada::prefetch(50) |
                                      levada::map(send, {.parallel = 1 + (seed % 2)}) |
                                      levada::skip_errors([](const std::exception& /*failure*/) {});
    const reader<std::int64_t> source = seed % 3 == 0 ? sent : sent | levada::prefetch(9);
    first.block_on(job.ship(source, {.drain_on_signals = true}));
    BOOST_TEST(calls.back() == 0);
    simulation().block_on(job.ship(source));
    simulation().block_on(job.ship(source));
    BOOST_TEST(std::ranges::count(calls, 1) == 600);
    BOOST_TEST(job.posted.size() == (seed < 6 ? 428U : 142U));
  }
}

LEVADA_SIMULATED_TEST(the_position_passes_what_a_filter_drops_and_never_goes_back) {
  shipment job;
  std::vector<std::int64_t> starts;
  const auto count = [&starts](std::int64_t& next) -> async_generator<std::int64_t> {
    starts.push_back(next);
    while (next < 200) {
      co_await levada::sleep_for(100ms);
      co_yield next++;
    }
  };
  const reader<std::int64_t> rare =
      levada::generate(std::int64_t{0}, count) |
      levada::filter([](std::int64_t value) { return value == 100; }) | levada::prefetch(2);
  job.before = [](std::int64_t /*value*/) -> task<void> { co_await levada::sleep_for(1h); };
  co_await levada::with_timeout(job.ship(rare), 15s);
  job.before = nullptr;
  co_await job.ship(rare);
  co_await job.ship(rare);
  BOOST_TEST(starts == std::vector<std::int64_t>({0, 100, 200}), boost::test_tools::per_element());
  BOOST_TEST(job.posted.size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_filter_resumes_exactly_wherever_it_is_stopped) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    shipment job;
    const auto count = [](std::int64_t& next) -> async_generator<std::int64_t> {
      while (next < 100) {
        co_await levada::sleep_for(100ms);
        co_yield next++;
      }
    };
    const auto tenth = [](std::int64_t value) { return value / 10; };
    reader<std::int64_t> source =
        levada::generate(std::int64_t{0}, count) |
        levada::filter([](std::int64_t value) { return value % 5 == 0; }) |
        levada::prefetch(1 + (seed % 3)) |
        levada::filter([](std::int64_t value) { return value % 2 == 0; }) | levada::map(tenth);
    if (seed % 2 == 0) {
      source = source | levada::batch(3) | levada::unbatch();
    }
    job.before = [](std::int64_t /*value*/) -> task<void> { co_await levada::sleep_for(300ms); };
    const auto ship_briefly = [&]() -> task<void> {
      co_await levada::with_timeout(job.ship(source), 170ms * (seed + 1));
    };
    for (int round = 0; round < 3; ++round) {
      simulation({.seed = seed}).block_on(ship_briefly());
    }
    simulation().block_on(job.ship(source));
    job.expect_each_once(10);
  }
}

LEVADA_TEST(a_file_that_is_in_use_or_does_not_fit_is_refused_before_any_call) {
  shipment job;
  std::string second;
  job.before = [&](std::int64_t /*value*/) -> task<void> {
    second = co_await error_of_shipping(job.ship(levada::range(1)));
  };
  co_await job.ship(levada::range(1));
  BOOST_TEST(second.find("ship.state: cannot write while another") != std::string::npos, second);
  job.before = nullptr;
  const std::string other = co_await error_of_shipping(job.ship(levada::range(2)));
  BOOST_TEST(other.ends_with("to start anew, remove the file"), other);
  job.folder.write("ship.state", "my notes");
  const std::string notes = co_await error_of_shipping(job.ship(levada::range(1)));
  BOOST_TEST(notes.starts_with(job.state + ": a checkpoint must be JSON"), notes);
  BOOST_TEST(job.folder.read("ship.state") == "my notes");
  const reader<std::int64_t> live = levada::from_channel(make_channel<std::int64_t>(0).second);
  const std::string refusal = co_await error_of_shipping(job.ship(live));
  BOOST_TEST(refusal.find("live source") != std::string::npos, refusal);
  job.expect_each_once(1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test
