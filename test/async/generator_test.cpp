#include <memory>
#include <optional>

#include <levada/async/all.hpp>
#include <levada/async/generator.hpp>

#include "async/async_test.hpp"

BOOST_AUTO_TEST_SUITE(generators)

using levada::async_generator;

namespace {

async_generator<int> count_to(int end, levada::duration pause, int& made) {
  while (made < end) {
    co_await levada::sleep_for(pause);
    co_yield made++;
  }
}

async_generator<int> one_then_mishap() {
  co_yield 1;
  throw mishap("dry");
}

async_generator<int> ones(std::shared_ptr<int> /*resource*/) {
  for (;;) {
    co_yield 1;
  }
}

task<void> exhaust(async_generator<int> values) {
  while (const auto value = co_await values.next()) {
  }
}

}  // namespace

LEVADA_TEST(a_generator_runs_only_as_far_as_it_is_asked_and_then_stays_ended) {
  int made = 0;
  auto values = count_to(3, 1us, made);
  for (int i = 0; i < 3; ++i) {
    BOOST_TEST(made == i);
    const std::optional<int> value = co_await values.next();
    BOOST_TEST(value.value() == i);
  }
  const auto end = co_await values.next();
  const auto again = co_await values.next();
  BOOST_TEST((!end && !again));
}

LEVADA_TEST(an_exception_comes_after_the_values_and_ends_it) {
  auto values = one_then_mishap();
  const auto first = co_await values.next();
  co_await expect_failure<mishap>(values.next(), "dry");
  const auto end = co_await values.next();
  BOOST_TEST((first == 1 && !end));
}

LEVADA_TEST(dropping_it_midway_frees_what_it_holds) {
  const auto resource = std::make_shared<int>();
  std::optional values = ones(resource);
  const auto first = co_await values->next();
  BOOST_TEST((first == 1 && resource.use_count() == 2));
  values.reset();
  BOOST_TEST(resource.use_count() == 1);
}

LEVADA_TEST(one_that_never_waits_still_notices_a_cancellation) {
  co_await expect_failure<mishap>(
      levada::all(exhaust(ones(nullptr)), levada::test::mishap_after("stop")), "stop");
}

LEVADA_SIMULATED_TEST(overlapping_calls_are_refused_and_a_cancelled_one_is_no_end) {
  int made = 0;
  auto values = count_to(3, 1h, made);
  co_await expect_failure<levada::usage_error>(levada::all(values.next(), values.next()),
                                               "must finish before");
  co_await expect_failure<levada::usage_error>(values.next(), "was cancelled");
}

BOOST_AUTO_TEST_SUITE_END()
