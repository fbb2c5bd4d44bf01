#include <levada/channel/timeout.hpp>

#include "channel/channel_test.hpp"

BOOST_AUTO_TEST_SUITE(timeouts)

using levada::with_timeout;

namespace {

task<int> finish_regardless() {
  static_cast<void>(co_await failure_of(levada::sleep_for(24h)));
  co_return 9;
}

}  // namespace

LEVADA_TEST(what_timed_out_has_not_happened) {
  auto [tx, rx] = make_channel<int>(1);
  const auto nothing = co_await with_timeout(rx.receive(), 50us);
  const auto sent = co_await with_timeout(tx.send(1), 50us);
  const auto unsent = co_await with_timeout(tx.send(2), 50us);
  BOOST_TEST((!nothing && sent == true && !unsent));
  tx.close();
  check_numbers(co_await drain(rx), numbers_between(1, 2));
}

LEVADA_TEST(what_is_ready_happens_although_the_time_is_up) {
  auto [tx, rx] = make_channel<int>(20);
  static_cast<void>(co_await send_between(tx, 0, 20));
  for (int i = 0; i < 20; ++i) {
    const auto value = co_await with_timeout(rx.receive(), levada::time_point::min());
    BOOST_TEST(value.value().value() == i);
  }
}

LEVADA_TEST(a_late_task_is_cancelled_and_waited_for) {
  bool ended = false;
  const bool happened = co_await with_timeout(levada::test::linger(ended), 50us);
  BOOST_TEST((!happened && ended));
}

LEVADA_TEST(a_task_that_finishes_gives_its_result_however_late) {
  const auto punctual =
      co_await with_timeout(levada::test::value_after(8, 0s), levada::duration::max());
  const auto late = co_await with_timeout(finish_regardless(), 50us);
  BOOST_TEST((punctual == 8 && late == 9));
}

LEVADA_TEST(a_failure_is_no_timeout) {
  co_await expect_failure<mishap>(with_timeout(levada::test::mishap_after("bad"), 24h), "bad");
}

LEVADA_SIMULATED_TEST(an_outer_timeout_is_not_taken_for_the_inner) {
  const auto start = co_await levada::now();
  const auto outer = co_await with_timeout(with_timeout(levada::test::value_after(1, 3h), 2h), 1h);
  const auto end = co_await levada::now();
  BOOST_TEST((!outer && end - start == 1h));
}

BOOST_AUTO_TEST_SUITE_END()
