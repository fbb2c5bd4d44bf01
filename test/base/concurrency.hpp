#pragma once

#include <array>
#include <csignal>
#include <exception>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include <sys/wait.h>
#include <unistd.h>

#include <boost/test/unit_test.hpp>

namespace levada::test {

/// Forks, and gives what `work` returned or threw in the child, or how the child died.
inline std::string in_child(const std::function<std::string()>& work) {
  std::array<int, 2> ends{};
  const pid_t child = ::pipe(ends.data()) == 0 ? ::fork() : -1;
  if (child < 0) {
    return "could not fork";
  }
  if (child == 0) {
    for (const int number : {SIGALRM, SIGABRT, SIGSEGV}) {
      std::signal(number, SIG_DFL);  // Boost.Test would go on with its tests here.
    }
    ::alarm(20);
    std::string answer;
    try {
      answer = work();
    } catch (const std::exception& failure) {
      answer = failure.what();
    }
    ::_exit(::write(ends[1], answer.data(), answer.size()) < 0 ? 1 : 0);
  }
  ::close(ends[1]);
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  std::string answer(1000, ' ');
  answer.resize(static_cast<std::size_t>(::read(ends[0], answer.data(), answer.size())));
  ::close(ends[0]);
  if (WIFSIGNALED(status)) {
    return WTERMSIG(status) == SIGALRM ? "hung" : "signal " + std::to_string(WTERMSIG(status));
  }
  return status == 0 ? answer : "status " + std::to_string(WEXITSTATUS(status));
}

// AddressSanitizer does not hold the lock of its quarantine across `fork`, so a child hangs in
// `delete` if another thread was freeing memory. The other builds fork beside threads.
#if defined(__SANITIZE_ADDRESS__)
inline constexpr std::size_t threads_beside_fork = 0;
#elif defined(__has_feature)
inline constexpr std::size_t threads_beside_fork = __has_feature(address_sanitizer) ? 0 : 2;
#else
inline constexpr std::size_t threads_beside_fork = 2;
#endif

/// Requires that `work` ends in each of many children, forked while other threads repeat it.
inline void expect_to_survive_fork(const std::function<void()>& work) {
  work();  // The first call may initialise statics.
  std::vector<std::jthread> others;
  while (others.size() != threads_beside_fork) {
    others.emplace_back([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        work();
      }
    });
  }
  for (int round = 0; round < 100; ++round) {
    BOOST_TEST_REQUIRE(in_child([&] { return work(), "ended"; }) == "ended");
  }
}

/// A precondition for a test whose child starts threads.
inline boost::test_tools::assertion_result child_may_start_threads(
    boost::unit_test::test_unit_id /*test*/) {
#if defined(__SANITIZE_THREAD__)
  constexpr bool allowed = false;
#elif defined(__has_feature)
  constexpr bool allowed = !__has_feature(thread_sanitizer);
#else
  constexpr bool allowed = true;
#endif
  boost::test_tools::assertion_result result(allowed);
  result.message() << "ThreadSanitizer cannot start a thread after a threaded process has forked";
  return result;
}

/// Calls `work` with 0, 1 and so on, each on a thread of its own.
inline void on_threads(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::vector<std::jthread> threads;
  while (threads.size() < count) {
    threads.emplace_back(work, threads.size());
  }
}

}  // namespace levada::test
