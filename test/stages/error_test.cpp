#include <limits>

#include "stages/stages_test.hpp"

namespace levada::test {
namespace {

async_generator<std::int64_t> breaks_after_two() {
  co_yield 0;
  co_yield 1;
  throw std::domain_error("broken");
}

async_generator<std::int64_t> doubled(stream<std::int64_t>& input) {
  while (const std::optional<std::int64_t> element = co_await input.next()) {
    co_yield 2 * *element;
  }
}

/// A `skip_errors` that appends each message to `log`.
auto logging_to(std::string& log, skip_errors_options options = {}) {
  return levada::skip_errors(
      [&log](const std::exception& failure) { log += std::string(failure.what()) + ';'; }, options);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(errors)

LEVADA_TEST(an_error_arrives_in_its_place_and_stays) {
  const number_reader source =
      failing_at(levada::range(9), 3, {.parallel = 4}) | levada::prefetch(8);
  stream<std::int64_t> opened = source.open();
  const numbers before = co_await read_some(opened, 3);
  BOOST_TEST(same(before, {0, 1, 2}));
  std::string messages;
  for (int attempt = 0; attempt < 2; ++attempt) {
    try {
      co_await opened.next();
    } catch (const std::domain_error& failure) {
      messages += failure.what();
    }
  }
  BOOST_TEST(messages == "bad 3bad 3");
}

BOOST_AUTO_TEST_CASE(an_error_that_nobody_asked_for_is_dropped) {
  const number_reader source = failing_at(levada::range(6), 3);
  BOOST_TEST(same(read_all(source | levada::prefetch(9) | levada::take(3)), {0, 1, 2}));
  BOOST_TEST(same(read_all(in_order_only(source) | levada::skip(4)), {4, 5}));
  BOOST_TEST(same(read_all(in_order_only(source) | levada::shard(0, 2)), {0, 2, 4}));
}

BOOST_AUTO_TEST_CASE(a_broken_source_is_never_taken_for_a_short_one) {
  const number_reader source = levada::generate(&breaks_after_two);
  BOOST_TEST(error_of_pass(source | levada::skip(4)) == "broken");
  BOOST_TEST(error_of_pass(source | levada::shard(1, 2)) == "broken");
  BOOST_TEST(error_of_pass(failing_at(levada::range(5), 1) | levada::transform(&doubled)) ==
             "bad 1");
}

BOOST_AUTO_TEST_CASE(skip_errors_reports_each_and_abandons_a_broken_generator) {
  std::string log;
  const number_reader source =
      levada::concat(levada::generate(&breaks_after_two), failing_at(levada::range(5, 8), 6));
  BOOST_TEST(same(read_all(source | logging_to(log)), {0, 1, 5, 7}));
  BOOST_TEST(log == "broken;bad 6;");
}

BOOST_AUTO_TEST_CASE(skip_errors_keeps_to_its_limit_across_a_resume) {
  std::string log;
  const number_reader source =
      failing_at(failing_at(levada::range(9), 1), 6) | logging_to(log, {.limit = 1});
  const checkpoint saved = checkpoint_after(source, 3);
  BOOST_TEST(says(error_of_pass(source, {.from = saved}),
                  ".limit of 1 errors, and here is one more: bad 6"));
  BOOST_TEST(log == "bad 1;");
}

BOOST_AUTO_TEST_CASE(skip_errors_makes_progress_when_everything_fails) {
  std::string log;
  BOOST_TEST(
      same(read_all(failing_at(levada::range(1), 0) | levada::repeat() | logging_to(log)), {}));
  BOOST_TEST(log == "bad 0;");
}

BOOST_AUTO_TEST_CASE(skip_errors_lets_the_memory_limit_pass) {
  std::string log;
  const number_reader source = levada::range(9999) | levada::shuffle(1000) | logging_to(log);
  BOOST_TEST(says(error_of_pass(source, {.memory_limit = 4000}), "shuffle(1000)"));
  BOOST_TEST(log.empty());
}

BOOST_AUTO_TEST_CASE(zip_of_unequal_lengths_says_what_to_do) {
  const auto first = [](const std::tuple<std::int64_t, std::int64_t>& both) {
    return std::get<0>(both);
  };
  const auto pairs = levada::zip(levada::range(5), levada::range(3));
  BOOST_TEST(says(error_of_pass(pairs | levada::map(first)), "input 2 ended after 3 elements"));
  BOOST_TEST(says(error_of_pass(pairs | levada::permute() | levada::map(first)), ".shortest"));
  BOOST_TEST(says(error_of_pass(pairs | levada::skip(4) | levada::map(first)), ".shortest"));
}

BOOST_AUTO_TEST_CASE(a_bad_argument_is_refused_when_the_chain_is_built) {
  const number_reader source = levada::range(3);
  const std::vector<std::pair<std::function<void()>, const char*>> cases{
      {[&] { std::ignore = source | levada::batch(0); }, "batch's size"},
      {[&] { std::ignore = source | levada::shuffle(-1); }, "-1"},
      {[&] { std::ignore = source | levada::prefetch(0); }, "prefetch's count"},
      {[&] { std::ignore = source | levada::shard(2, 2); }, "below its world of 2, but is 2"},
      {[&] { std::ignore = source | levada::window(2, {.stride = 0}); }, ".stride"},
      {[&] { std::ignore = failing_at(source, 0, {.parallel = 0}); }, ".parallel"},
      {[&] { std::ignore = in_order_only(source) | levada::permute(); }, "filter is not"},
      {[&] { std::ignore = levada::range(0, 5, 0); }, "step"},
      {[&] { std::ignore = levada::mix({source, source}, {1}); }, "a weight for each"},
      {[&] { std::ignore = levada::mix({source}, {std::numeric_limits<double>::quiet_NaN()}); },
       "finite"}};
  for (const auto& [attempt, part] : cases) {
    BOOST_TEST(says(error_of(attempt), part));
  }
}

BOOST_AUTO_TEST_CASE(skip_errors_resumed_with_a_lower_limit_goes_on_to_the_next_error) {
  std::string log;
  const number_reader source = failing_at(failing_at(failing_at(levada::range(9), 0), 1), 7);
  const open_options resumed{.from = checkpoint_after(source | logging_to(log), 3)};
  BOOST_TEST(says(error_of_pass(source | logging_to(log, {.limit = 1}), resumed), "bad 7"));
}

BOOST_AUTO_TEST_CASE(a_transform_outlasts_the_errors_that_are_skipped) {
  std::string log;
  const number_reader source =
      failing_at(failing_at(levada::range(5), 1), 4) | levada::transform(&doubled);
  BOOST_TEST(same(read_all(source | logging_to(log)), {0, 4, 6}));
  BOOST_TEST(log == "bad 1;bad 4;");
}

BOOST_AUTO_TEST_CASE(loop_finishes_what_came_before_the_end_of_a_stream) {
  const auto step = [](std::span<std::int64_t> circulating) {
    for (std::int64_t& value : circulating) {
      value += 10;
    }
  };
  const auto until = [](std::int64_t value) { return value >= 30; };
  const open_options small{.memory_limit = 4000};
  const number_reader too_large = levada::range(9999) | levada::shuffle(1000);
  for (const number_reader& source :
       {levada::generate(&breaks_after_two), levada::concat(levada::range(2), too_large)}) {
    const number_reader looped = source | levada::loop(step, until);
    BOOST_TEST(error_of_pass(looped, small) != "no error");
    stream<std::int64_t> opened = looped.open(small);
    BOOST_TEST(same(simulation().block_on(read_some(opened, 2)), {30, 31}));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test
