// What is held out for validation never reaches training.

#include <limits>
#include <set>

#include "stages/stages_test.hpp"

namespace levada::test {
namespace {

/// The numbers below 2,000 whose `id_of` the split keeps.
template <class IdOf>
numbers kept_by_split(IdOf id_of, split_by_options options, const open_options& opening = {}) {
  const std::function<record(std::int64_t)> row = [=](std::int64_t number) {
    return record().set("id", id_of(number)).set("number", number);
  };
  const std::function<std::int64_t(const record&)> back = [](const record& each) {
    return each.get<std::int64_t>("number");
  };
  return read_all(
      levada::range(2000) | levada::map(row) | levada::split_by("id", options) | levada::map(back),
      opening);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(held_out)

BOOST_AUTO_TEST_CASE(without_a_reshuffle_the_order_is_the_same_in_every_epoch_and_pass) {
  const number_reader all = levada::range(200);
  for (const number_reader& fixed :
       {all | levada::permute({.seed = 3, .reshuffle = false}),
        all | levada::shuffle(50, {.seed = 3, .reshuffle = false}),
        all | levada::permute() | levada::permute({.reshuffle = false}),
        levada::mix({all | levada::shuffle(9), levada::range(200, 400)}, {1, 1}) |
            levada::shuffle(5, {.reshuffle = false})}) {
    const numbers validation = read_all(fixed | levada::take(20));
    BOOST_TEST(!std::ranges::is_sorted(validation));
    BOOST_TEST(same(read_all(fixed | levada::take(20), {.epoch = 1}), validation));

    const number_reader training = fixed | levada::skip(20) | levada::shuffle(30);
    const numbers passes = read_all(training | levada::repeat(3), {.epoch = 4});
    BOOST_TEST((std::ranges::find_first_of(passes, validation) == passes.end()));
    BOOST_TEST(read_all(training) != read_all(training, {.epoch = 1}));
  }
}

BOOST_AUTO_TEST_CASE(a_fixed_order_is_that_of_the_first_epoch_and_leaves_maps_random) {
  const number_reader all = levada::range(100);
  BOOST_TEST(same(read_all(all | levada::permute({.reshuffle = false}), {.epoch = 7}),
                  read_all(all | levada::permute())));
  const number_reader jittered =
      all | levada::map([](std::int64_t value, random_generator& random) {
        return (value * 1000) + static_cast<std::int64_t>(random.below(1000));
      }) |
      levada::permute({.reshuffle = false});
  const numbers first = read_all(jittered);
  const numbers second = read_all(jittered, {.epoch = 1});
  BOOST_TEST(first != second);
  const auto whole = [](std::int64_t value) { return value / 1000; };
  BOOST_TEST(std::ranges::equal(first, second, {}, whole, whole));
  BOOST_TEST(says(error_of_pass(all | levada::permute({.reshuffle = false}),
                                {.from = checkpoint_after(all | levada::permute(), 1)}),
                  "no reshuffle"));
}

BOOST_AUTO_TEST_CASE(splits_divide_the_records_by_their_values) {
  const auto pairs = [](std::int64_t number) { return number / 2; };
  const numbers training = kept_by_split(pairs, {.to = 0.9});
  const numbers validation = kept_by_split(pairs, {.from = 0.9});
  BOOST_TEST((validation.size() > 140 && validation.size() < 260), validation.size());
  std::set<std::int64_t> all(training.begin(), training.end());
  for (const std::int64_t number : validation) {
    BOOST_TEST(!std::ranges::binary_search(training, number ^ 1));
    all.insert(number);
  }
  BOOST_TEST((all.size() == 2000 && training.size() + validation.size() == 2000));
  BOOST_TEST(same(kept_by_split(pairs, {.from = 0.9}, {.epoch = 5}), validation));
  BOOST_TEST(kept_by_split(pairs, {.from = 0.9, .seed = 1}) != validation);
}

BOOST_AUTO_TEST_CASE(the_type_of_an_id_does_not_change_its_side) {
  const split_by_options half{.to = 0.5};
  const numbers wanted = kept_by_split([](std::int64_t id) { return id; }, half);
  BOOST_TEST(same(
      kept_by_split([](std::int64_t id) { return static_cast<std::uint16_t>(id); }, half), wanted));
  BOOST_TEST(
      same(kept_by_split([](std::int64_t id) { return static_cast<float>(id); }, half), wanted));
  BOOST_TEST(same(kept_by_split([](std::int64_t id) { return std::to_string(id); }, half), wanted));
  BOOST_TEST(same(kept_by_split([](std::int64_t id) { return numbers{id}; }, half), wanted));

  const numbers nulls =
      kept_by_split([](std::int64_t /*id*/) { return std::optional<int>(); }, half);
  BOOST_TEST(nulls.size() % 2000 == 0U);
  const auto not_a_number = [](std::int64_t /*id*/) {
    return std::numeric_limits<double>::quiet_NaN();
  };
  BOOST_TEST(same(kept_by_split(not_a_number, half), nulls));
}

BOOST_AUTO_TEST_CASE(a_split_names_its_mistakes_and_fails_one_record_at_a_time) {
  const auto rows = levada::from(
      std::vector{record().set("id", 1), record().set("key", 2), record().set("id", 3)});
  const auto error_with = [&](split_by_options options) {
    return error_of([&] { read_all(rows | levada::split_by("id", options)); });
  };
  BOOST_TEST(says(error_with({.from = 0.6, .to = 0.5}), "is from 0.6 to 0.5"));
  BOOST_TEST(says(error_with({.to = 98}), "within 0 to 1"));
  BOOST_TEST(says(error_with({}), "\"id\""));
  const auto quietly = levada::skip_errors([](const std::exception& /*failure*/) {});
  BOOST_TEST(read_all(rows | levada::split_by("id", {}) | quietly).size() == 2U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test
