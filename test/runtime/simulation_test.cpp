#include <chrono>

#include <levada/async/time.hpp>

#include "support/levada_test.hpp"

using namespace std::chrono_literals;

BOOST_AUTO_TEST_SUITE(simulation)

LEVADA_TEST(sleep_lasts_at_least_its_delay) {
  const auto start = co_await levada::now();
  co_await levada::sleep_for(1ms);
  co_await levada::yield();
  const auto end = co_await levada::now();
  BOOST_TEST((end - start >= 1ms));
}

BOOST_AUTO_TEST_SUITE_END()
