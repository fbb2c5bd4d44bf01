#include <algorithm>
#include <atomic>

#include "stages/stages_test.hpp"

namespace levada::test {
namespace {

constexpr std::uint64_t mebibyte = 1 << 20;

/// Stands for a block of one MiB, and counts how many there are.
class ballast {
 public:
  ballast() noexcept {
    const std::int64_t now = ++held;
    for (std::int64_t most = peak; most < now && !peak.compare_exchange_weak(most, now);) {
    }
  }
  ballast(ballast&& other) noexcept
      : looks(other.looks), owns_(std::exchange(other.owns_, false)) {}
  ballast& operator=(ballast&&) = delete;
  ~ballast() { held -= owns_ ? 1 : 0; }

  [[nodiscard]] std::size_t byte_size() const noexcept { return mebibyte; }

  mutable int looks = 0;

  static inline std::atomic<std::int64_t> held{0};
  static inline std::atomic<std::int64_t> peak{0};

 private:
  bool owns_ = true;
};

reader<ballast> ballast_source(int count, map_options options = {}) {
  return levada::indexed(count, [](std::int64_t /*index*/) { return ballast(); }, options);
}

/// Reads slowly, and gives the most MiB that existed at once.
task<std::int64_t> peak_of(reader<ballast> source, std::uint64_t limit, int expected) {
  ballast::peak = 0;
  stream<ballast> opened = source.open({.memory_limit = limit});
  int count = 0;
  while (const std::optional<ballast> element = co_await opened.next()) {
    ++count;
    co_await levada::sleep_for(std::chrono::milliseconds(1));
  }
  co_await opened.close();
  BOOST_TEST(count == expected);
  co_return ballast::peak;
}

async_generator<std::int64_t> count_into(std::int64_t& made) {
  for (;;) {
    co_await levada::yield();
    co_yield made++;
  }
}

struct weighty_error : std::exception {
  std::shared_ptr<ballast> weight = std::make_shared<ballast>();
};

async_generator<std::int64_t> one_and_a_break() {
  co_yield 1;
  throw weighty_error();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(memory)

// The slack here is an eighth of the limit and four elements for each queue, and two elements for
// each parallel call. For these chains, that is less than docs/reference/streams.md allows.
LEVADA_SIMULATED_TEST(read_ahead_stays_within_the_limit_and_its_slack) {
  const std::int64_t one_queue =
      co_await peak_of(ballast_source(300) | levada::prefetch(10'000), 64 * mebibyte, 300);
  BOOST_TEST(one_queue >= 60);
  BOOST_TEST(one_queue <= 64 + 8 + 4);

  const reader<ballast> two =
      ballast_source(300, {.parallel = 4, .window = 10'000}) | levada::prefetch(10'000);
  const std::int64_t two_queues = co_await peak_of(two, 64 * mebibyte, 300);
  BOOST_TEST(two_queues <= 64 + (2 * (8 + 4)) + (2 * 4));

  const auto inner = [](std::int64_t /*element*/) { return ballast_source(40); };
  const reader<ballast> lanes = levada::range(8) | levada::interleave(inner, {.cycle = 8});
  const std::int64_t eight_queues = co_await peak_of(lanes, 8 * mebibyte, 320);
  BOOST_TEST(eight_queues <= 8 + (8 * (1 + 4)));
}

LEVADA_SIMULATED_TEST(a_limit_below_one_element_is_no_error) {
  const std::int64_t peak = co_await peak_of(ballast_source(50) | levada::prefetch(99), 1000, 50);
  BOOST_TEST(peak <= 4);
}

LEVADA_SIMULATED_TEST(prefetch_holds_no_more_than_its_count) {
  const std::int64_t peak =
      co_await peak_of(ballast_source(50) | levada::prefetch(2), automatic, 50);
  BOOST_TEST(peak == 3);  // One is the consumer's.
}

LEVADA_SIMULATED_TEST(memory_is_flat_over_fifty_epochs) {
  const reader<ballast> epoch = ballast_source(20, {.parallel = 2}) | levada::shuffle(10);
  const std::int64_t few =
      co_await peak_of(epoch | levada::repeat(2) | levada::prefetch(4), 64 * mebibyte, 40);
  const std::int64_t many =
      co_await peak_of(epoch | levada::repeat(50) | levada::prefetch(4), 64 * mebibyte, 1000);
  BOOST_TEST(many <= few + 2);
  BOOST_TEST(ballast::held == 0);
}

BOOST_AUTO_TEST_CASE(a_buffer_that_decides_the_output_names_itself) {
  const number_reader source = levada::range(100'000);
  const open_options small{.memory_limit = 64 << 10};
  BOOST_TEST(says(error_of_pass(source | levada::shuffle(10'000), small), "shuffle(10000)"));
  BOOST_TEST(says(error_of_pass(source | levada::cache(), small), "cache"));
  BOOST_TEST(error_of_pass(source | levada::shuffle(8'000), small) == "no error");
}

BOOST_AUTO_TEST_CASE(a_checkpoint_does_not_grow_with_what_was_consumed) {
  const number_reader source =
      in_order_only(levada::range(50)) | levada::shuffle(9) | levada::repeat();
  BOOST_TEST(checkpoint_after(source, 20'020).to_string().size() <=
             checkpoint_after(source, 70).to_string().size() + 30);  // Some more digits.
}

LEVADA_SIMULATED_TEST(a_queue_of_tiny_elements_counts_its_own_weight) {
  std::int64_t made = 0;
  const number_reader source =
      levada::generate([&made] { return count_into(made); }) | levada::prefetch(1'000'000'000);
  stream<std::int64_t> opened = source.open({.memory_limit = 16 << 10});
  co_await opened.next();
  co_await levada::sleep_for(std::chrono::seconds(100));
  BOOST_TEST(made > 10);
  BOOST_TEST(made < (16 << 10) / 100);  // Each came alone, and so has an entry to itself.
  co_await opened.close();
}

LEVADA_SIMULATED_TEST(errors_that_nobody_asked_for_are_not_kept) {
  const number_reader source =
      levada::generate(&one_and_a_break) | levada::prefetch(3) | levada::take(1) | levada::repeat();
  stream<std::int64_t> opened = source.open();
  co_await read_some(opened, 40);
  BOOST_TEST(ballast::held <= 1);
  co_await opened.close();
}

LEVADA_SIMULATED_TEST(loop_admits_no_more_than_the_limit_allows) {
  const auto step = [](std::span<ballast> /*circulating*/) {};
  const auto sometimes = [](const ballast& element) { return ++element.looks > 1; };
  const reader<ballast> source =
      ballast_source(200) | levada::loop(step, sometimes, {.in_flight = 100});
  const std::int64_t peak = co_await peak_of(source, 8 * mebibyte, 200);
  BOOST_TEST(peak >= 8);
  BOOST_TEST(peak <= 8 + 4);
}

BOOST_AUTO_TEST_CASE(what_a_window_strides_over_is_a_buffer) {
  const number_reader source = levada::range(100'000);
  const open_options small{.memory_limit = 64 << 10};
  const auto strided = [&](int stride) {
    return source | levada::window(2, {.shift = 30'000, .stride = stride}) | levada::unbatch();
  };
  BOOST_TEST(says(error_of_pass(strided(10'000), small), "window"));
  BOOST_TEST(error_of_pass(strided(8'000), small) == "no error");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test
