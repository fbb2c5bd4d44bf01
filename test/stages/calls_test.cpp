// Which user functions are called, how often, and with what.

#include <atomic>
#include <limits>
#include <ranges>
#include <thread>

#include "stages/stages_test.hpp"

namespace levada::test {
namespace {

number_reader noting(const number_reader& source, numbers& calls) {
  return mapped_by(source, [&calls](std::int64_t value) { return calls.emplace_back(value); });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(calls)

BOOST_AUTO_TEST_CASE(a_sequential_map_is_called_only_for_what_is_delivered) {
  numbers calls;
  const auto called_by = [&](const number_reader& source) {
    calls.clear();
    read_all(source);
    return calls;
  };
  const number_reader source = noting(levada::range(100), calls);
  const number_reader unindexed = noting(in_order_only(levada::range(100)), calls);
  BOOST_TEST(same(called_by(source | levada::take(3)), {0, 1, 2}));
  BOOST_TEST(same(called_by(source | levada::skip(97)), {97, 98, 99}));
  BOOST_TEST(same(called_by(source | levada::shard(7, 40)), {7, 47, 87}));
  BOOST_TEST(same(called_by(unindexed | levada::skip(97)), {97, 98, 99}));
  BOOST_TEST(same(called_by(unindexed | levada::shard(7, 40)), {7, 47, 87}));
}

BOOST_AUTO_TEST_CASE(cache_keeps_only_a_whole_pass) {
  numbers calls;
  const number_reader cached = noting(levada::range(3), calls) | levada::cache();
  read_all(cached | levada::take(2));
  BOOST_TEST(same(read_all(cached | levada::repeat(2), {.epoch = 5}), {0, 1, 2, 0, 1, 2}));
  read_all(cached);
  BOOST_TEST(same(calls, {0, 1, 0, 1, 2}));
}

BOOST_AUTO_TEST_CASE(range_reaches_the_ends_of_its_type) {
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  BOOST_TEST(same(read_all(levada::range(5, -2, -3)), {5, 2, -1}));
  BOOST_TEST(same(read_all(levada::range(-most - 1, most, most)), {-most - 1, -1, most - 1}));
  BOOST_TEST(same(read_all(levada::range(-3) | levada::repeat()), {}));
}

BOOST_AUTO_TEST_CASE(elements_and_functions_may_be_move_only) {
  using boxed = std::unique_ptr<std::int64_t>;
  auto box = [offset = std::make_unique<std::int64_t>(10)](std::int64_t value) {
    return std::make_unique<std::int64_t>(value + *offset);
  };
  const auto unbox = [](boxed value) { return *value; };
  const number_reader source = levada::range(3) | levada::map(std::move(box), {.parallel = 2}) |
                               levada::shuffle(1) | levada::batch(2) | levada::unbatch() |
                               levada::map(unbox);
  BOOST_TEST(same(read_all(source), {10, 11, 12}));
}

BOOST_AUTO_TEST_CASE(records_are_batched_into_columns_and_back) {
  const auto make = [](std::int64_t id) { return record().set("id", id); };
  const reader<record_batch> batches = levada::indexed(5, make) | levada::batch(3);
  const std::vector<record_batch> all = read_all(batches);
  const std::span<const std::int64_t> tail = all.at(1)["id"].values<std::int64_t>();
  BOOST_TEST(same({tail.begin(), tail.end()}, {3, 4}));
  const auto id_of = [](const record& row) { return row.get<std::int64_t>("id"); };
  BOOST_TEST(same(read_all(batches | levada::unbatch() | levada::map(id_of)), {0, 1, 2, 3, 4}));
}

BOOST_AUTO_TEST_CASE(scan_takes_a_fold_too) {
  BOOST_TEST(same(read_all(levada::range(1, 5) | levada::scan(std::int64_t{0}, std::plus())),
                  {1, 3, 6, 10}));
}

BOOST_AUTO_TEST_CASE(loop_steps_all_circulating_elements_at_once) {
  numbers sizes;
  const auto step = [&sizes](std::span<std::int64_t> circulating) {
    sizes.push_back(std::ssize(circulating));
    std::ranges::for_each(circulating, [](std::int64_t& left) { --left; });
  };
  const auto until = [](std::int64_t left) { return left == 0; };
  read_all(levada::from(numbers{5, 1, 1, 2}) | levada::loop(step, until, {.in_flight = 2}));
  BOOST_TEST(same(sizes, {2, 2, 2, 2, 1}));
}

LEVADA_TEST(for_each_takes_a_mutable_function_or_a_coroutine) {
  numbers seen;
  auto numbered = [&seen, place = 0](std::int64_t value) mutable {
    seen.push_back(value + place++);
  };
  const auto awaited = [&seen](std::int64_t value) -> task<void> {
    co_await levada::yield();
    seen.push_back(value);
  };
  co_await levada::for_each(levada::range(3), numbered);
  co_await levada::for_each(levada::range(7, 9), awaited);
  BOOST_TEST(same(seen, {0, 2, 4, 7, 8}));
}

BOOST_AUTO_TEST_CASE(iterate_is_a_range_that_can_be_left_and_resumed) {
  static_assert(std::ranges::input_range<blocking_stream<std::int64_t>>);
  runtime threads({.threads = 2});
  const number_reader source = levada::range(6) | levada::prefetch(3);
  auto first = threads.iterate(source);
  for (const std::int64_t value : first) {
    if (value == 2) {
      break;
    }
  }
  numbers rest;
  for (const std::int64_t value : threads.iterate(source, {.from = first.checkpoint()})) {
    rest.push_back(value);
  }
  BOOST_TEST(same(rest, {3, 4, 5}));
  BOOST_TEST(*first.begin() == 3);
  first.close();
  BOOST_TEST(!first.next().has_value());

  auto failing = threads.iterate(failing_at(source, 0));
  BOOST_TEST(error_of([&] { failing.begin(); }) == "bad 0");
}

BOOST_AUTO_TEST_CASE(no_function_runs_once_its_stream_is_destroyed) {
  std::atomic<int> late_calls{0};
  std::atomic<int> round_in_use{-1};
  runtime threads({.threads = 4});
  for (int round = 0; round < 100; ++round) {
    round_in_use = round;
    const auto check = [&, round](std::int64_t value) {
      std::this_thread::yield();
      late_calls += round_in_use == round ? 0 : 1;
      return value;
    };
    threads.iterate(mapped_by(levada::range(1'000'000), check, {.parallel = 3})).next();
  }
  BOOST_TEST(late_calls == 0);
}

BOOST_AUTO_TEST_CASE(a_small_part_of_a_huge_concat_does_not_search_to_the_end) {
  const number_reader few = levada::range(-2, 0) | levada::prefetch(9);
  const number_reader whole = levada::concat(few, levada::range(1'000'000'000'000));
  BOOST_TEST(same(read_all(whole | levada::shard(0, 1) | levada::take(4)), {-2, -1, 0, 1}));

  const number_reader twice = levada::concat(few, levada::range(70'000)) | levada::repeat(2);
  const auto negative = [](std::int64_t value) { return value < 0; };
  const number_reader found = twice | levada::shard(0, 1) | levada::filter(negative);
  BOOST_TEST(same(runtime({.threads = 1}).block_on(levada::collect(found)), {-2, -1, -2, -1}));
}

BOOST_AUTO_TEST_CASE(an_absurd_parallelism_is_only_a_limit) {
  const number_reader source = failing_at(levada::range(3), -1, {.parallel = 1ULL << 62U});
  BOOST_TEST(same(read_all(source), {0, 1, 2}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test
