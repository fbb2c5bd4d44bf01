#include <atomic>
#include <cstdlib>
#include <new>

#include <levada/channel/select.hpp>
#include <levada/channel/timeout.hpp>
#include <levada/runtime/runtime.hpp>

#include "channel/channel_test.hpp"

// A sanitizer brings its own `operator new`, and checks more with it than this one would.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define LEVADA_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define LEVADA_SANITIZED
#endif
#endif

#ifndef LEVADA_SANITIZED

namespace {
std::atomic<std::size_t> allocations = 0;
}  // namespace

[[gnu::noinline]] void* operator new(std::size_t size) {
  allocations.fetch_add(1, std::memory_order_relaxed);
  void* const block = std::malloc(size == 0 ? 1 : size);
  return block != nullptr ? block : throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t /*size*/) noexcept {
  std::free(block);
}

BOOST_AUTO_TEST_SUITE(allocation)

namespace {

/// Gives the allocations of the whole process over 1,000 rounds of every way to receive. It takes
/// the best of a few tries, as another thread may be late in starting the tasks.
task<std::size_t> allocations_while_receiving(levada::receiver<int> rx) {
  const auto [idle_tx, idle] = make_channel<int>(0);
  numbers values;
  std::size_t count = 1;
  for (int tries = 0; tries < 5 && count != 0; ++tries) {
    const std::size_t at_start = allocations;
    for (int round = 0; round < 1'000; ++round) {
      values.clear();
      static_cast<void>(co_await rx.receive());
      static_cast<void>(co_await rx.receive_many(values, 8));
      static_cast<void>(co_await levada::select(rx.receive(), idle.receive()));
      static_cast<void>(co_await levada::with_timeout(rx.receive(), 1h));
      static_cast<void>(rx.try_receive());
    }
    count = allocations - at_start;
  }
  co_return count;
}

task<void> send_for_ever(levada::sender<int> tx) {
  for (bool delivered = true; delivered;) {
    delivered = co_await tx.send(1);
  }
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_channel_in_its_steady_state_allocates_nothing) {
  for (const int threads : {1, 2}) {
    levada::runtime runtime({.threads = threads});
    for (const int capacity : {0, 1, 64}) {
      const std::size_t before = allocations;
      auto [tx, rx] = make_channel<int>(capacity);
      const auto [steady, ended] = runtime.block_on(
          levada::all(allocations_while_receiving(std::move(rx)), send_for_ever(std::move(tx))));
      BOOST_TEST(allocations > before);
      BOOST_TEST(steady == 0U, steady << " on " << threads << " threads at capacity " << capacity);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

#endif
