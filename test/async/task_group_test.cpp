#include <algorithm>
#include <mutex>

#include <levada/async/task_group.hpp>

#include "async/async_test.hpp"

BOOST_AUTO_TEST_SUITE(task_groups)

using levada::task_group;
using levada::test::linger;
using levada::test::mishap_after;

namespace {

/// Counts the jobs that run.
class crowd {
 public:
  task<void> job(levada::duration length) {
    count(1);
    const std::exception_ptr failure = co_await failure_of(levada::sleep_for(length));
    count(-1);
    if (failure) {
      std::rethrow_exception(failure);
    }
  }

  task<void> run(int jobs, levada::natural limit, levada::duration length) {
    return levada::with_task_group(
        [this, jobs, length](task_group& group) -> task<void> {
          for (int i = 0; i < jobs; ++i) {
            co_await group.spawn(job(length));
          }
        },
        {.limit = limit});
  }

  int running = 0;
  int most = 0;
  int started = 0;

 private:
  void count(int change) {
    const std::lock_guard lock(mutex_);
    running += change;
    started += change > 0 ? 1 : 0;
    most = std::max(most, running);
  }

  std::mutex mutex_;
};

task<void> branch(task_group& group, int depth, std::atomic<int>& leaves) {
  if (depth == 0) {
    ++leaves;
    co_return;
  }
  co_await group.spawn(branch(group, depth - 1, leaves));
  co_await group.spawn(branch(group, depth - 1, leaves));
}

}  // namespace

LEVADA_TEST(every_child_runs_and_never_more_than_the_limit) {
  crowd jobs;
  co_await jobs.run(60, 3, 20us);
  BOOST_TEST((jobs.started == 60 && jobs.running == 0));
  BOOST_TEST(jobs.most <= 3);
}

LEVADA_SIMULATED_TEST(the_limit_is_used_in_full) {
  crowd bounded;
  crowd unbounded;
  const auto start = co_await levada::now();
  co_await bounded.run(9, 3, 1h);
  const auto end = co_await levada::now();
  co_await unbounded.run(9, levada::automatic, 1h);
  BOOST_TEST((end - start == 3h));
  BOOST_TEST(unbounded.most == 9);
}

LEVADA_TEST(a_limit_of_zero_is_refused) {
  crowd jobs;
  co_await expect_failure<levada::usage_error>(jobs.run(1, 0, 0s), "limit must be at least 1");
}

LEVADA_TEST(children_may_spawn_children) {
  std::atomic<int> leaves = 0;
  auto body = [&](task_group& group) { return branch(group, 5, leaves); };
  co_await levada::with_task_group(body);
  BOOST_TEST(leaves == 32);
}

LEVADA_TEST(a_failed_child_stops_the_others_and_admits_no_more) {
  bool ended = false;
  crowd later;
  auto body = [&](task_group& group) -> task<void> {
    co_await group.spawn(linger(ended));
    co_await group.spawn(mishap_after("child"));
    co_await group.spawn(later.job(0s));
  };
  auto work = levada::with_task_group(body, {.limit = 2});
  co_await expect_failure<mishap>(std::move(work), "child");
  BOOST_TEST((ended && later.started == 0));
}

LEVADA_TEST(a_failed_body_stops_the_children) {
  bool ended = false;
  auto body = [&](task_group& group) -> task<void> {
    co_await group.spawn(linger(ended));
    throw mishap("body");
  };
  co_await expect_failure<mishap>(levada::with_task_group(body), "body");
  BOOST_TEST(ended);
}

LEVADA_TEST(cancelling_a_group_is_no_failure) {
  bool ended = false;
  auto body = [&](task_group& group) -> task<void> {
    co_await group.spawn(linger(ended));
    group.cancel();
    co_await levada::sleep_for(24h);
  };
  co_await levada::with_task_group(body);
  BOOST_TEST(ended);
}

BOOST_AUTO_TEST_CASE(a_cancellation_at_any_step_ends_every_child) {
  levada::test::at_every_step(10, [](std::uint64_t seed, std::uint64_t step) {
    crowd jobs;
    const bool more = levada::test::run_until_cancelled(jobs.run(5, 2, 1s), seed, step);
    BOOST_TEST((jobs.running == 0 && jobs.most <= 2 && (more || jobs.started == 5)));
    return more;
  });
}

BOOST_AUTO_TEST_SUITE_END()
