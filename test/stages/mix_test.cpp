// A `mix` by length, and one whose weights change at a resume.

#include <array>
#include <cmath>
#include <span>

#include "stages/lanes_job.hpp"

namespace levada::test {
namespace {

using weight_pair = std::vector<double>;

/// Even numbers from the first input, and odd ones from the second.
number_reader evens_and_odds(const weight_pair& weights, bool by_length = false,
                             std::int64_t first = 0, std::int64_t end = 1'000'000) {
  const std::vector inputs{levada::range(first, end, 2), levada::range(first + 1, end, 2)};
  const mix_options options{.weights_may_change = true};
  const auto length = [](std::int64_t value) { return 1 + (value % 5); };
  return by_length ? levada::mix(inputs, weights, length, options)
                   : levada::mix(inputs, weights, options);
}

std::ptrdiff_t odds_in(std::span<const std::int64_t> all) {
  return std::ranges::count_if(all, [](std::int64_t value) { return value % 2 != 0; });
}

/// Stages that hold elements, look at the next one, and read ahead. `tuning` changes no element.
number_reader held_and_regrouped(number_reader source, std::uint64_t shape, std::uint64_t tuning) {
  random_generator shapes(shape);
  random_generator tunings(tuning);
  const auto in_record = [](std::int64_t value) {
    return record().set("x", numbers(static_cast<std::size_t>(1 + (value % 4)), value));
  };
  const auto whole_sequences = [](const record& row) {
    numbers all;
    for (const std::int64_t each : row.values<std::int64_t>("x")) {
      if (each >= 0 && (all.empty() || all.back() != each)) {
        all.push_back(each);
      }
    }
    return all;
  };
  for (int left = 3; left != 0; --left) {
    source = mapped_by(source, std::identity(), {.parallel = 1 + tunings.below(3)});
    source = tunings.chance(0.5) ? source | levada::prefetch(1 + tunings.below(40)) : source;
    switch (shapes.below(4)) {
      case 0:
        source = source | levada::shuffle(2 + shapes.below(12));
        break;
      case 1:
        source = source | levada::map(in_record) |
                 levada::pack("x", 7, {.open_rows = 2, .value = -1}) |
                 levada::flat_map(whole_sequences);
        break;
      case 2:
        source = source | levada::batch(3) | levada::unbatch();
        break;
      default:
        source = in_order_only(source);
    }
  }
  return source;
}

/// Reads to the end, with other weights after every few elements.
task<numbers> read_with_changes(std::uint64_t seed, std::uint64_t tuning) {
  random_generator random(seed);
  numbers all;
  std::optional<checkpoint> from;
  weight_pair weights{1, 1};
  for (bool more = true; more;) {
    if (random.chance(0.7)) {
      weights = {0.01 + random.uniform(), 0.01 + random.uniform()};
    }
    const number_reader mixed = evens_and_odds(weights, seed % 2 == 0, 0, 200);
    stream<std::int64_t> source = held_and_regrouped(mixed, seed, ++tuning).open({.from = from});
    const std::size_t count = random.below(25);
    const numbers got = co_await read_some(source, count);
    all.insert(all.end(), got.begin(), got.end());
    more = got.size() == count;
    from = checkpoint::parse(source.checkpoint().to_string());
    co_await source.close();
  }
  co_return all;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(mixing)

BOOST_AUTO_TEST_CASE(weights_can_be_shares_of_a_length) {
  const auto documents = [](std::int64_t kind, std::size_t shortest) {
    return levada::range(100'000) | levada::map([=](std::int64_t number) {
             return record().set("tokens", numbers(shortest + (number % 9), kind));
           });
  };
  const auto mixed = levada::mix({documents(0, 100), documents(1, 1)}, {0.75, 0.25}, "tokens");
  std::array<double, 2> tokens{};
  for (const record& each : read_all(mixed | levada::take(3000))) {
    tokens.at(each.values<std::int64_t>("tokens").front()) +=
        static_cast<double>(each.length("tokens"));
    BOOST_TEST_REQUIRE(std::abs((tokens[0] / 0.75) - (tokens[1] / 0.25)) <=
                       (108 / 0.75) + (9 / 0.25));
  }
  BOOST_TEST(tokens[1] > 10'000);

  const auto unknown = levada::mix({documents(0, 1)}, {1}, "words");
  BOOST_TEST(says(error_of([&] { read_all(unknown); }), "words"));
}

BOOST_AUTO_TEST_CASE(the_seed_and_the_epoch_change_the_order_by_length) {
  const auto mixed = [](std::uint64_t seed) {
    return levada::mix({levada::range(50), levada::range(50, 100)}, {1, 1},
                       [](std::int64_t /*value*/) { return 1; }, {.seed = seed});
  };
  BOOST_TEST(read_all(mixed(0)) != read_all(mixed(1)));
  BOOST_TEST(read_all(mixed(0)) != read_all(mixed(0), {.epoch = 1}));
}

BOOST_AUTO_TEST_CASE(new_weights_start_at_the_checkpoint_and_each_input_continues) {
  for (const bool by_length : {false, true}) {
    const auto with = [&](const weight_pair& weights) {
      return evens_and_odds(weights, by_length, 0, 40) | levada::prefetch(16);
    };
    const checkpoint first = checkpoint_after(with({1, 0}), 3);
    const checkpoint second = checkpoint_after(with({0, 1}), 18, {.from = first});
    BOOST_TEST(same(read_all(with({0, 1}), {.from = second}), {37, 39}));
    BOOST_TEST(same(read_all(with({1, 0}), {.from = second}), read_all(levada::range(6, 40, 2))));
  }
}

BOOST_AUTO_TEST_CASE(weights_change_only_on_request) {
  const auto fixed = [](const weight_pair& weights) {
    return levada::mix({levada::range(0, 40, 2), levada::range(1, 40, 2)}, weights);
  };
  BOOST_TEST(says(error_of_pass(fixed({1, 2}), {.from = checkpoint_after(fixed({1, 1}), 3)}),
                  "different chain"));
  BOOST_TEST(same(read_all(evens_and_odds({1, 2}, false, 0, 40)), read_all(fixed({1, 2}))));
}

BOOST_AUTO_TEST_CASE(no_change_of_weights_loses_or_repeats_what_later_stages_held) {
  for_each_seed(40, [](std::uint64_t seed) {
    numbers all = simulation({.seed = seed}).block_on(read_with_changes(seed, 0));
    BOOST_TEST(same(runtime({.threads = 3}).block_on(read_with_changes(seed, 1000)), all));
    std::ranges::sort(all);
    BOOST_TEST(same(all, read_all(levada::range(200))));
  });
}

BOOST_AUTO_TEST_CASE(the_same_weights_resume_as_if_nothing_had_happened) {
  for_each_seed(8, [](std::uint64_t seed) {
    const number_reader source =
        held_and_regrouped(evens_and_odds({3, 1}, seed % 2 == 0, 0, 60), seed, seed);
    const numbers whole = read_all(source);
    for (std::size_t place = 0; place <= whole.size(); place += 3) {
      BOOST_TEST(same(read_all(source, {.from = checkpoint_after(source, place)}),
                      {whole.begin() + static_cast<std::ptrdiff_t>(place), whole.end()}));
    }
  });
}

BOOST_AUTO_TEST_CASE(weights_change_within_lanes_alike_on_any_ranks) {
  const auto with = [](const weight_pair& weights) {
    return [=](std::uint64_t rank, std::uint64_t world) {
      const auto lane = [=](int index, int /*count*/) {
        return evens_and_odds(weights, true, std::int64_t{10'000} * index) | levada::shuffle(6) |
               levada::repeat();
      };
      return levada::shard_lanes(4, lane, rank, world);
    };
  };
  const auto annealed = [&](std::uint64_t before, std::uint64_t after) {
    simulation ranks({.seed = before});
    numbers all;
    lanes_job first(with({1, 0}), before, 4 / before, std::nullopt);
    ranks.block_on(first.read(21, all));
    lanes_job second(with({0, 1}), after, 4 / after, first.merged());
    ranks.block_on(second.read(100, all));
    return all;
  };
  numbers all = annealed(1, 1);
  BOOST_TEST(same(annealed(4, 2), all));
  // Each lane's shuffle held five even numbers.
  BOOST_TEST(odds_in(all) == 4 * (100 - 5));
  std::ranges::sort(all);
  BOOST_TEST((std::ranges::adjacent_find(all) == all.end()));
}

BOOST_AUTO_TEST_CASE(a_chain_that_could_not_follow_a_change_is_refused) {
  const number_reader mixed = evens_and_odds({1, 1});
  BOOST_TEST(says(error_of([&] { std::ignore = mixed | levada::shard(0, 2); }),
                  "shard cannot follow a mix with .weights_may_change"));
  BOOST_TEST(says(error_of([&] { std::ignore = mixed | levada::repeat() | levada::shuffle(4); }),
                  "put it directly after the mix"));
  BOOST_TEST(
      says(error_of([&] { std::ignore = levada::concat(mixed, mixed); }), "at most one mix"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test
