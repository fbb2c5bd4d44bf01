#include "reader/ordered_queue.hpp"

#include <chrono>
#include <string>

#include <levada/async/time.hpp>
#include <levada/reader/detail/failures.hpp>

#include "support/levada_test.hpp"

namespace levada::detail {
namespace {

using std::chrono::milliseconds;

/// Each digit is an entry whose work takes that many milliseconds. A '.' needs no work, and at a
/// '!' the source throws.
class digit_source final : public entry_source {
 public:
  digit_source(std::string digits, const queue_options& options, executor& runner,
               natural memory_limit = 1 << 20)
      : context(memory_limit, nullptr), digits_(std::move(digits)) {
    context.executor = &runner;
    queue.emplace(context, *this, options);
    queue->start();
  }

  /// Takes and releases up to `most` entries.
  task<std::string> take(std::size_t most = automatic) {
    std::string taken;
    try {
      while (taken.size() < most) {
        const bool more = co_await queue->wait();
        if (!more) {
          break;
        }
        const std::unique_ptr<queue_entry> next = queue->try_pop();
        taken += static_cast<entry&>(*next).digit;
        queue->release(next->count, next->bytes);
      }
    } catch (...) {
      taken += message_of(cause_of(std::current_exception()));
    }
    co_return taken;
  }

  stream_context context;
  std::optional<ordered_queue> queue;
  std::size_t made = 0;
  int running = 0;
  int most_running = 0;
  std::uint64_t growth = 0;
  std::uint64_t own_bytes = 0;

 private:
  struct entry final : queue_entry {
    task<void> work(ordered_queue& /*queue*/) override {
      source->most_running = std::max(source->most_running, ++source->running);
      co_await levada::sleep_for(milliseconds(digit - '0'));
      --source->running;
      bytes += growth;
    }

    digit_source* source = nullptr;
    char digit = 0;
  };

  task<std::unique_ptr<queue_entry>> next_entry(std::uint64_t /*room*/) override {
    auto next = std::make_unique<entry>();
    next->source = this;
    next->digit = digits_.at(made++);
    if (next->digit == '!') {
      throw data_error("!");
    }
    next->needs_work = next->digit != '.';
    next->bytes = 100;
    next->growth = growth;
    co_return next;
  }
  [[nodiscard]] bool ended() const noexcept override { return made == digits_.size(); }
  [[nodiscard]] std::uint64_t held_bytes() const noexcept override { return own_bytes; }

  std::string digits_;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(ordered_queues)

LEVADA_SIMULATED_TEST(entries_leave_in_order_while_their_work_overlaps) {
  const fiber& self = co_await this_fiber();
  digit_source source("93.1427", {.parallel = 3}, self.executor());
  const std::string taken = co_await source.take();
  co_await source.queue->stop();
  BOOST_TEST(taken == "93.1427");
  BOOST_TEST(source.most_running == 3);
  BOOST_TEST(source.context.memory.taken() == 0U);
}

LEVADA_SIMULATED_TEST(without_order_only_entries_with_work_overtake) {
  const fiber& self = co_await this_fiber();
  digit_source source("9.31", {.parallel = 3, .ordered = false}, self.executor());
  const std::string taken = co_await source.take();
  co_await source.queue->stop();
  BOOST_TEST(taken == "139.");
}

LEVADA_SIMULATED_TEST(a_failure_of_the_source_follows_what_is_finished) {
  const fiber& self = co_await this_fiber();
  digit_source source("..!.", {}, self.executor());
  const std::string taken = co_await source.take();
  co_await source.queue->stop();
  BOOST_TEST(taken == "..!");
}

LEVADA_SIMULATED_TEST(each_bound_stops_the_source_until_the_consumer_makes_room) {
  const fiber& self = co_await this_fiber();
  const std::vector<std::pair<queue_options, natural>> bounds = {{{.window = 4}, automatic},
                                                                 {{.most_entries = 4}, automatic},
                                                                 {{.most_bytes = 400}, automatic},
                                                                 {{}, 450}};
  for (const auto& [options, limit] : bounds) {
    digit_source source(std::string(20, '.'), options, self.executor(), limit);
    co_await levada::sleep_for(milliseconds(1));
    BOOST_TEST(source.made == 4U);
    co_await source.take(2);
    co_await levada::sleep_for(milliseconds(1));
    BOOST_TEST(source.made == 6U);
    co_await source.queue->stop();
  }
}

LEVADA_SIMULATED_TEST(entries_far_from_the_front_can_be_left_waiting) {
  const fiber& self = co_await this_fiber();
  digit_source source("1111111111", {.parallel = 8}, self.executor());
  source.growth = 1000;
  source.queue->work_only_on_first(3);
  co_await levada::sleep_for(milliseconds(10));
  BOOST_TEST(source.made == 10U);
  BOOST_TEST(source.context.memory.taken() == (10U * 100) + (3 * 1000));
  const std::string taken = co_await source.take();
  co_await source.queue->stop();
  BOOST_TEST(taken.size() == 10U);
  BOOST_TEST(source.most_running == 3);
}

LEVADA_SIMULATED_TEST(results_are_reserved_before_they_are_made) {
  const fiber& self = co_await this_fiber();
  digit_source source("55555555", {.parallel = 8}, self.executor(), 100'000);
  source.growth = 30'000;
  const std::string taken = co_await source.take();
  co_await source.queue->stop();
  BOOST_TEST(taken.size() == 8U);
  BOOST_TEST(source.most_running == 3);
  BOOST_TEST(source.context.memory.peak() < 100'000U + 100'000 / 16);
}

LEVADA_SIMULATED_TEST(a_source_that_fills_the_limit_is_read_only_for_a_waiting_consumer) {
  const fiber& self = co_await this_fiber();
  digit_source source(".....", {.keeps_one = false}, self.executor(), 1000);
  source.own_bytes = 5000;
  const std::string taken = co_await source.take(3);
  co_await levada::sleep_for(milliseconds(1));
  co_await source.queue->stop();
  BOOST_TEST(taken == "...");
  BOOST_TEST(source.made == 3U);
  BOOST_TEST(source.context.memory.peak() == 5100U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::detail
