#include <algorithm>
#include <cerrno>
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

/// `source` has so many `errors` that say `words`. Without them it is `rest`, and resumes anywhere.
void check_skips(const number_reader& source, const numbers& rest, std::ptrdiff_t errors,
                 const char* words) {
  std::vector<std::string> messages;
  const number_reader forgiving = source | levada::skip_errors([&](const std::exception& failure) {
                                    messages.emplace_back(failure.what());
                                  });
  BOOST_TEST(same(read_all(forgiving), rest));
  BOOST_TEST(std::ssize(messages) == errors);
  for (const std::string& message : messages) {
    BOOST_TEST(says(message, words));
  }
  numbers left = rest;
  for (std::size_t taken = 1; taken <= rest.size(); ++taken) {
    left.erase(left.begin());
    BOOST_TEST(same(read_all(forgiving, {.from = checkpoint_after(forgiving, taken)}), left));
  }
}

/// Records whose "n" counts up as an int64, but is text in the one at `misfit`.
reader<record> rows_with_a_misfit(std::int64_t count, std::int64_t misfit) {
  return levada::range(count) | levada::map([misfit](std::int64_t value) {
           return value == misfit ? record().set("n", "text") : record().set("n", value);
         });
}

number_reader numbers_in(const reader<record_batch>& batches) {
  return batches | levada::unbatch() |
         levada::map([](const record& row) { return row.get<std::int64_t>("n"); });
}

/// Cannot be copied while its value is the bad one.
struct brittle {
  brittle(std::int64_t number, const std::int64_t& bad_one) : value(number), bad(&bad_one) {}
  brittle(const brittle& other) : value(other.value), bad(other.bad) {
    if (value == *bad) {
      throw std::domain_error("no copy");
    }
  }
  brittle(brittle&&) noexcept = default;

  std::int64_t value;
  const std::int64_t* bad;
};

void add_ten(std::span<std::int64_t> circulating) {
  for (std::int64_t& value : circulating) {
    value += 10;
  }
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

BOOST_AUTO_TEST_CASE(calls_that_fail_in_one_pass_only_do_not_shift_a_resume) {
  // The last of each batch of three, from calls that fail for the multiples of `bad`.
  const auto chain = [](std::int64_t bad, natural parallel) {
    const auto call = [bad](std::int64_t value) -> task<std::int64_t> {
      co_return value % bad == 0 ? throw std::domain_error("no answer") : value;
    };
    return levada::range(1, 200) | levada::map(call, {.parallel = parallel}) |
           levada::skip_errors([](const std::exception& /*failure*/) {}) | levada::batch(3) |
           levada::map([](const numbers& batch) { return batch.back(); });
  };
  for (const natural parallel : {1, 4}) {
    const numbers first = read_all(chain(5, parallel));
    for (std::size_t taken = 1; taken < 40; ++taken) {
      std::int64_t wanted = first.at(taken - 1);
      for (int count = 0; count < 3; count += wanted % 7 != 0 ? 1 : 0) {
        ++wanted;
      }
      const open_options resumed{.from = checkpoint_after(chain(5, parallel), taken)};
      BOOST_TEST(read_all(chain(7, parallel), resumed).at(0) == wanted);
    }
  }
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

BOOST_AUTO_TEST_CASE(a_count_that_cannot_be_automatic_says_why) {
  const auto inner = [](std::int64_t size) { return levada::range(size); };
  const number_reader source = levada::range(3);
  BOOST_TEST(says(error_of([&] { std::ignore = source | levada::prefetch(automatic); }),
                  "prefetch's count must be a number"));
  BOOST_TEST(says(
      error_of([&] { std::ignore = source | levada::interleave(inner, {.cycle = automatic}); }),
      ".cycle must be a number, because it decides the order"));
}

BOOST_AUTO_TEST_CASE(skip_errors_drops_what_is_no_standard_exception) {
  struct oddity {};
  const auto odd = [](std::int64_t value) { return value == 1 ? throw oddity() : value; };
  check_skips(mapped_by(levada::range(3), odd), {0, 2}, 1, "exception");
}

BOOST_AUTO_TEST_CASE(records_that_differ_fail_their_batch_alone) {
  const auto batches = rows_with_a_misfit(8, 3) | levada::batch(2);
  const char* const words = R"(column "n" of record 1 must be int64)";
  check_skips(numbers_in(batches), {0, 1, 4, 5, 6, 7}, 1, words);
  check_skips(numbers_in(batches | levada::shard(1, 2)), {6, 7}, 1, words);
  check_skips(numbers_in(rows_with_a_misfit(5, 4) | levada::batch(3)), {0, 1, 2}, 1, words);
}

BOOST_AUTO_TEST_CASE(a_record_that_differs_fails_the_windows_that_hold_it) {
  check_skips(numbers_in(rows_with_a_misfit(6, 2) |
                         levada::window(2, {.shift = 1, .drop_remainder = true})),
              {0, 1, 3, 4, 4, 5}, 2, R"(column "n" of record 1 must be)");
}

BOOST_AUTO_TEST_CASE(a_batch_that_cannot_be_split_fails_as_one_element) {
  const auto make = [](std::int64_t index) {
    column_parts parts = column::of("n", {2 * index, (2 * index) + 1}).parts();
    parts.device = index == 1 ? device::cuda(0) : device::host();
    return record_batch{column("n", parts)};
  };
  check_skips(numbers_in(levada::range(3) | levada::map(make)), {0, 1, 4, 5}, 1,
              "must be on the host");
}

BOOST_AUTO_TEST_CASE(an_element_that_a_cache_cannot_copy_fails_in_its_place) {
  std::int64_t bad = 2;
  const number_reader source =
      levada::range(6) | levada::map([&](std::int64_t value) { return brittle(value, bad); }) |
      levada::cache() | levada::map([](const brittle& element) { return element.value; });
  std::string log;
  BOOST_TEST(same(read_all(source | logging_to(log)), {0, 1, 3, 4, 5}));
  BOOST_TEST(log == "no copy;");
  const open_options resumed{.from = checkpoint_after(source | logging_to(log), 4)};
  BOOST_TEST(same(read_all(source | logging_to(log), resumed), {5}));

  bad = -1;
  BOOST_TEST(same(read_all(source), {0, 1, 2, 3, 4, 5}));
  bad = 2;  // From here on, the copies are made of the pass that was kept.
  check_skips(source, {0, 1, 3, 4, 5}, 1, "no copy");
}

BOOST_AUTO_TEST_CASE(an_input_that_cannot_be_opened_is_a_broken_source) {
  const number_reader vast = levada::range(std::numeric_limits<std::int64_t>::max());
  const number_reader unopenable = levada::concat(vast, vast, vast) | levada::shard(0, 2);
  const char* const words = "concat must have a known size below 2^64";
  const number_reader joined = levada::concat(levada::range(2), unopenable, levada::range(5, 7));
  check_skips(joined, {0, 1, 5, 6}, 1, words);
  BOOST_TEST(says(error_of_pass(joined | levada::skip(3)), words));

  const auto inner = [&](std::int64_t index) {
    return index == 1 ? unopenable : levada::range(10 * index, (10 * index) + 2);
  };
  check_skips(levada::range(3) | levada::flat_map(inner), {0, 1, 20, 21}, 1, words);
  check_skips(levada::range(3) | levada::interleave(inner, {.cycle = 3}), {0, 20, 1, 21}, 1, words);
}

BOOST_AUTO_TEST_CASE(an_input_that_cannot_be_read_by_index_fails_where_it_is_picked) {
  const auto first = [](const std::tuple<std::int64_t, std::int64_t>& both) {
    return std::get<0>(both);
  };
  const number_reader unequal =
      levada::zip(levada::range(5), levada::range(3)) | levada::map(first);
  check_skips(unequal | levada::permute(), {}, 1, ".shortest");

  const number_reader sound = levada::range(40);
  const number_reader source = levada::concat(sound, unequal) | levada::permute();
  numbers wanted =
      read_all(levada::concat(sound, levada::from(numbers(3, -1))) | levada::permute());
  numbers seen;  // With -1 for an error.
  const auto note_error = [&](const std::exception& /*failure*/) { seen.push_back(-1); };
  simulation({.longest_run = 16})
      .block_on(levada::for_each(source | levada::skip_errors(note_error),
                                 [&](std::int64_t value) { seen.push_back(value); }));
  BOOST_TEST(same(seen, wanted));
  std::erase(wanted, -1);
  check_skips(source, wanted, 3, ".shortest");
}

BOOST_AUTO_TEST_CASE(a_loop_fails_the_element_for_which_until_throws) {
  const auto until = [](std::int64_t value) {
    return value == 11 || value == 3 ? throw std::domain_error("undecided") : value >= 20;
  };
  check_skips(levada::range(5) | levada::loop(&add_ten, until), {20, 22, 24}, 2, "undecided");
}

BOOST_AUTO_TEST_CASE(a_loop_fails_all_that_a_failing_step_was_given) {
  const auto step = [](std::span<std::int64_t> circulating) {
    if (std::ranges::count(circulating, 12) != 0) {
      throw std::domain_error("stumbled");
    }
    add_ten(circulating);
  };
  const auto until = [](std::int64_t value) { return value >= 20; };
  const number_reader source = levada::range(6) | levada::loop(step, until, {.in_flight = 2});
  std::string log;
  BOOST_TEST(error_of_pass(source) == "stumbled");
  BOOST_TEST(same(read_all(source | logging_to(log)), {20, 21, 24, 25}));
  BOOST_TEST(log == "stumbled;stumbled;");
}

BOOST_AUTO_TEST_CASE(a_lack_of_resources_is_never_skipped) {
  const auto outcome = [](const auto& failure) {
    const number_reader source = mapped_by(levada::range(9), [&failure](std::int64_t value) {
      return value == 4 ? throw failure : value;
    });
    std::string log;
    return error_of_pass(source | logging_to(log));
  };
  for (const int number : {EMFILE, ENFILE, ENOMEM}) {
    const std::error_code code(number, std::generic_category());
    BOOST_TEST(says(outcome(io_error("lack", code)), "lack"));
    BOOST_TEST(says(outcome(std::system_error(code, "lack")), "lack"));
  }
  const std::error_code again(EAGAIN, std::generic_category());
  BOOST_TEST(says(outcome(io_error("lack", again)), "lack"));
  BOOST_TEST(says(outcome(detail::no_thread_error(again, "lack")), "lack"));
  BOOST_TEST(outcome(std::system_error(again, "a socket's timeout")) == "no error");
}

BOOST_AUTO_TEST_CASE(only_data_errors_lets_every_other_failure_end_the_stream) {
  std::string log;
  const auto careful = logging_to(log, {.only_data_errors = true});
  const number_reader malformed = mapped_by(levada::range(4), [](std::int64_t value) {
    return value == 1 ? throw data_error("malformed") : value;
  });
  BOOST_TEST(same(read_all(malformed | careful), {0, 2, 3}));
  BOOST_TEST(error_of_pass(failing_at(malformed, 3) | careful) == "bad 3");
  BOOST_TEST(log == "malformed;malformed;");

  // A broken source is not hidden by a stage that passes over its place either.
  const number_reader broken = levada::generate(&breaks_after_two);
  for (const number_reader& source :
       {broken, broken | levada::skip(5), broken | levada::shard(1, 2),
        broken | levada::transform(&doubled)}) {
    BOOST_TEST(error_of_pass(source | careful) == "broken");
    BOOST_TEST(error_of_pass(source | careful | levada::skip(5)) == "broken");
  }
  check_skips(failing_at(malformed, 2) | careful, {0, 3}, 1, "bad 2");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test
