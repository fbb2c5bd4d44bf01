// Checkpoints after a drain, a timed batch or a merge: however the elements are grouped or ordered,
// each comes exactly once.

#include <algorithm>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "stages/models/model.hpp"
#include "stages/stages_test.hpp"

namespace levada::test {
namespace {

using namespace std::chrono_literals;
using group_reader = reader<numbers>;

async_generator<std::int64_t> count_slowly(std::int64_t& next, std::int64_t last) {
  while (next < last) {
    co_await levada::sleep_for(1ms * (next % 4));
    co_yield next++;
  }
}

/// Builds chains that give each number below `count` once.
struct lossless_chain {
  choices draw;
  std::int64_t count = 0;

  number_reader source() {
    const std::int64_t first = count;
    count += static_cast<std::int64_t>(draw.between(0, 25));
    if (draw.shape.chance(0.3)) {
      return levada::generate(
          first, [last = count](std::int64_t& next) { return count_slowly(next, last); });
    }
    return levada::range(first, count);
  }

  template <class T>
  reader<T> perhaps_ahead(const reader<T>& input) {
    return draw.tuning.chance(0.4) ? input | levada::prefetch(1 + draw.tuning.below(9)) : input;
  }

  group_reader grouped(const number_reader& input) {
    const std::uint64_t size = draw.between(1, 5);
    const auto length = [](std::int64_t value) { return value % 3; };
    switch (draw.between(0, 3)) {
      case 0:
        return input | levada::window(size);
      case 1:
        return input | levada::bucket_by_length(length, {1, 2}, {3, 2, 4});
      default:
        return input | levada::batch(size);
    }
  }

  number_reader extended(const number_reader& input, int depth) {
    const std::function<number_reader(const numbers&)> open = [](const numbers& group) {
      const number_reader each = levada::from(group);
      return group.size() % 2 == 0 ? each : each | levada::shuffle(2);
    };
    switch (draw.between(0, 14)) {
      case 0:
        return input | levada::shuffle(draw.between(1, 8));
      case 1:
        return levada::concat(input, chain(depth - 1));
      case 2:
      case 3:
        return levada::mix(std::vector{input, chain(depth - 1)}, {1, 2});
      case 4:
        return perhaps_ahead(grouped(input)) | levada::flat_map(open);
      case 5:
      case 6: {
        const interleave_options lanes{.cycle = draw.between(1, 3), .block = draw.between(1, 2)};
        return perhaps_ahead(grouped(input)) | levada::interleave(open, lanes);
      }
      case 7:
        return in_order_only(input) | levada::repeat(1);
      case 8:
        return mapped_by(input, std::identity(), {.parallel = 1 + draw.tuning.below(3)});
      case 9:
        return input | levada::map([](std::int64_t value) { return value; },
                                   {.parallel = 1 + draw.tuning.below(3), .attempts = 2});
      case 10:
        return levada::mix(std::vector{input, chain(depth - 1)}, {1, 2},
                           [](std::int64_t value) { return value % 4; });
      case 11:
      case 12: {
        const std::vector lanes{input, chain(depth - 1), source()};
        return levada::shard_lanes(
            3, [lanes](int index, int /*count*/) { return lanes.at(index); }, 0, 1);
      }
      default:
        return perhaps_ahead(grouped(input)) | levada::unbatch();
    }
  }

  number_reader chain(int depth) {
    number_reader made = perhaps_ahead(source());
    for (std::uint64_t left = depth > 0 ? draw.between(0, 2 * depth) : 0; left != 0; --left) {
      made = perhaps_ahead(extended(made, depth));
    }
    return made;
  }

  /// A third of them end in stages whose output depends on timing.
  group_reader whole() {
    number_reader made = chain(2);
    if (draw.shape.chance(0.66)) {
      return perhaps_ahead(grouped(made));
    }
    if (draw.shape.chance(0.5)) {
      made = in_order_only(perhaps_ahead(levada::merge(made, chain(1))));
    }
    const batch_options timed{.timeout =
                                  draw.shape.chance(0.7) ? std::optional(3ms) : std::nullopt};
    return perhaps_ahead(made | levada::batch(draw.between(1, 6), timed));
  }
};

class drain_trial {
 public:
  explicit drain_trial(std::uint64_t seed) noexcept : seed_(seed), random_(seed) {}

  /// Drains stream after stream. Each resumes the one before, from any element of it.
  task<void> run() {
    std::optional<checkpoint> from;
    numbers kept;
    for (int round = 0; round < 4; ++round) {
      stream<numbers> source = open(from);
      std::vector<std::pair<numbers, std::string>> steps{{kept, source.checkpoint().to_string()}};
      numbers got = kept;
      for (std::uint64_t before = random_.below(6);; --before) {
        if (before == 0) {
          co_await levada::sleep_for(1ms * random_.below(9));
          source.drain();
        }
        // A drain may also come while the chain is at work.
        auto next = co_await levada::with_timeout(source.next(), before == 1 ? 0s : 1h);
        if (next && !*next) {
          break;
        }
        if (next) {
          got.insert(got.end(), (*next)->begin(), (*next)->end());
        }
        steps.emplace_back(got, source.checkpoint().to_string());
      }
      co_await source.close();
      for (const auto& [delivered, text] : steps) {
        co_await require_rest(delivered, text);
      }
      const auto& [delivered, text] =
          steps[random_.chance(0.5) ? steps.size() - 1 : random_.below(steps.size())];
      kept = delivered;
      from = checkpoint::parse(text);
    }
  }

  static inline std::uint64_t with_pauses = 0;

 private:
  stream<numbers> open(const std::optional<checkpoint>& from) {
    lossless_chain builder{
        {.shape = random_generator(seed_), .tuning = random_generator(random_())}};
    const group_reader source = builder.whole();
    count_ = builder.count;
    return source.open({.from = from});
  }

  task<void> require_rest(numbers all, std::string text) {
    stream<numbers> resumed = open(checkpoint::parse(text));
    const std::vector<numbers> rest = co_await levada::collect(resumed);
    for (const numbers& group : rest) {
      all.insert(all.end(), group.begin(), group.end());
    }
    std::ranges::sort(all);
    numbers wanted(static_cast<std::size_t>(count_));
    std::iota(wanted.begin(), wanted.end(), 0);
    if (all != wanted) {
      throw std::logic_error(fmt::format("from {}\n come {}\n and so in all {}", text, rest, all));
    }
    with_pauses += says(text, "pauses") ? 1 : 0;
  }

  std::uint64_t seed_;
  random_generator random_;
  std::int64_t count_ = 0;
};

task<checkpoint> checkpoint_after_drain(group_reader source, open_options options = {}) {
  stream<numbers> opened = source.open(options);
  co_await opened.next();
  co_await levada::sleep_for(1s);
  opened.drain();
  co_await levada::collect(opened);
  co_return checkpoint::parse(opened.checkpoint().to_string());
}

std::string refusal_after_drain(const group_reader& source) {
  return error_of([&] { simulation({.longest_run = 1}).block_on(checkpoint_after_drain(source)); });
}

number_reader with_five_ahead(std::int64_t count) {
  return levada::range(count) | levada::prefetch(5);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(drains)

BOOST_AUTO_TEST_CASE(every_element_comes_once_over_any_number_of_drains) {
  for_each_seed(chain_count() / 2, [](std::uint64_t seed) {
    simulation({.seed = seed}).block_on(drain_trial(seed).run());
  });
  BOOST_TEST(drain_trial::with_pauses > chain_count() / 2);
}

BOOST_AUTO_TEST_CASE(a_pause_leaves_the_checkpoint_once_it_has_been_passed) {
  const group_reader batches = with_five_ahead(10'000) | levada::batch(4);
  const checkpoint drained =
      simulation({.longest_run = 1}).block_on(checkpoint_after_drain(batches));
  BOOST_TEST(says(drained.to_string(), R"("levada_checkpoint":2)"));
  const open_options resumed{.from = drained};
  stream<numbers> rest = batches.open(resumed);
  simulation().block_on(levada::collect(rest));
  BOOST_TEST(says(rest.checkpoint().to_string(), R"("levada_checkpoint":1)"));
}

BOOST_AUTO_TEST_CASE(a_rank_resumes_its_drain_with_another_batch_size) {
  const number_reader share = levada::range(60) | levada::shard(1, 2) | levada::prefetch(5);
  stream<numbers> first = (share | levada::batch(4)).open();
  const auto drain_soon = [&]() -> task<std::vector<numbers>> {
    const std::optional<numbers> one = co_await first.next();
    co_await levada::sleep_for(1s);
    first.drain();
    std::vector<numbers> rest = co_await levada::collect(first);
    rest.insert(rest.begin(), one.value());
    co_return rest;
  };
  std::vector<numbers> all = simulation({.longest_run = 1}).block_on(drain_soon());
  BOOST_TEST_REQUIRE(all.back().size() < 4U);
  std::ranges::copy(read_all(share | levada::batch(7), {.from = first.checkpoint()}),
                    std::back_inserter(all));
  BOOST_TEST(same(read_all(levada::from(all) | levada::unbatch()), read_all(share)));
}

BOOST_AUTO_TEST_CASE(a_remainder_that_the_drain_dropped_comes_after_the_resume) {
  const group_reader whole = with_five_ahead(40) | levada::batch(4, {.drop_remainder = true});
  const checkpoint drained = simulation({.longest_run = 1}).block_on(checkpoint_after_drain(whole));
  const std::vector<numbers> rest = read_all(whole, {.from = drained});
  BOOST_TEST(same(rest.at(0), {8, 9, 10, 11}));
  BOOST_TEST(rest.size() == 8U);
}

BOOST_AUTO_TEST_CASE(a_short_batch_that_a_later_stage_counts_on_is_refused) {
  const group_reader batches = with_five_ahead(40) | levada::batch(4);
  BOOST_TEST(says(refusal_after_drain(batches | levada::cache()), "before drain()"));
  BOOST_TEST(says(refusal_after_drain(batches | levada::distinct()), "before drain()"));
  BOOST_TEST(says(refusal_after_drain(in_order_only(with_five_ahead(40)) | levada::batch(4) |
                                      levada::shard(0, 1)),
                  "before drain()"));
}

BOOST_AUTO_TEST_CASE(a_stage_that_would_need_a_timed_batch_again_refuses_checkpoints) {
  const group_reader timed = levada::range(4) | levada::batch(2, {.timeout = 1s});
  BOOST_TEST(says(error_of([&] { checkpoint_after(timed | levada::unbatch(), 0); }), ".timeout"));
  const std::function<number_reader(std::int64_t)> merged = [](std::int64_t /*value*/) {
    return levada::merge(levada::range(2), levada::range(2));
  };
  BOOST_TEST(
      says(error_of([&] { checkpoint_after(levada::range(2) | levada::flat_map(merged), 1); }),
           "move that stage after"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test
