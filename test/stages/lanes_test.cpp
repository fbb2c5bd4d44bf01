// `shard_lanes` and `checkpoint::merge`. The conformance test changes the ranks at every position.

#include <array>
#include <set>

#include "stages/lanes_job.hpp"

namespace levada::test {
namespace {

using lane_function = std::function<number_reader(int index, int count)>;

lanes_job::reader_maker on_lanes(std::uint64_t count, const lane_function& lane) {
  return [=](std::uint64_t rank, std::uint64_t world) {
    return levada::shard_lanes(count, lane, rank, world);
  };
}

/// Element k is the number that it has in the global order.
number_reader counting_lane(int index, int count) { return levada::range(index, 3'000'000, count); }

/// Shuffles, skips errors, packs and repeats.
number_reader training_lane(int index, int count) {
  const auto tokenise = [](std::int64_t document) {
    if (document % 13 == 0) {
      throw data_error("bad text");
    }
    return record().set("tokens", numbers(static_cast<std::size_t>(1 + (document % 7)), document));
  };
  const auto row_digest = [](const record& row) {
    std::int64_t all = 0;
    for (const std::int64_t each : row.values<std::int64_t>("tokens")) {
      all = ((all * 131) + each) % 1'000'000'007;
    }
    return all;
  };
  return levada::range(index, 200, count) | levada::shuffle(5) | levada::map(tokenise) |
         levada::skip_errors([](const std::exception& /*failure*/) {}) |
         levada::pack("tokens", 12, {.open_rows = 3}) | levada::repeat() | levada::map(row_digest);
}

/// Gives the global order of runs that follow each other, each with a world, a batch size and a
/// number of steps.
numbers order_of_runs(const lanes_job::reader_maker& make,
                      const std::vector<std::array<std::uint64_t, 3>>& runs) {
  numbers all;
  std::optional<checkpoint> from;
  for (const auto& [world, size, steps] : runs) {
    simulation ranks({.seed = all.size()});
    lanes_job job(make, world, size, from);
    ranks.block_on(job.read(steps, all));
    from = job.merged();
  }
  return all;
}

std::vector<checkpoint> after_steps(const lanes_job::reader_maker& make, std::uint64_t world,
                                    std::size_t steps, std::uint64_t size = 2) {
  simulation ranks;
  lanes_job job(make, world, size, std::nullopt);
  numbers all;
  ranks.block_on(job.read(steps, all));
  return job.checkpoints();
}

task<checkpoint> checkpoint_after_drain(number_reader source) {
  stream<std::int64_t> opened = source.open();
  co_await read_some(opened, 3);
  opened.drain();
  co_await read_some(opened, automatic);
  co_return opened.checkpoint();
}

std::string error_of_merge(const std::vector<checkpoint>& ranks) {
  return error_of([&] { checkpoint::merge(ranks); });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(lanes)

BOOST_AUTO_TEST_CASE(a_rank_gets_every_worldth_element_from_the_merged_place_on) {
  const auto make = on_lanes(12, counting_lane);
  BOOST_TEST(same(read_all(make(1, 4) | levada::take(5)), {1, 5, 9, 13, 17}));
  const numbers all = order_of_runs(make, {{3, 1, 1}, {4, 2, 3}, {1, 5, 1}, {12, 1, 0}, {6, 1, 2}});
  BOOST_TEST(same(all, read_all(levada::range(3 + 24 + 5 + 12))));
}

BOOST_AUTO_TEST_CASE(packed_rows_and_random_maps_are_the_same_on_any_ranks) {
  const auto make = [](std::uint64_t rank, std::uint64_t world) {
    return levada::shard_lanes(12, training_lane, rank, world) |
           levada::map([](std::int64_t row, random_generator& random) {
             return row + static_cast<std::int64_t>(random.below(1000));
           });
  };
  const numbers unbroken = order_of_runs(make, {{1, 12, 30}});
  BOOST_TEST(same(order_of_runs(make, {{4, 3, 7}, {2, 6, 9}, {1, 12, 4}, {6, 2, 10}}), unbroken));
  BOOST_TEST(same(order_of_runs(make, {{1, 7, 5}, {3, 1, 35}, {4, 5, 11}}), unbroken));
}

BOOST_AUTO_TEST_CASE(a_take_after_the_batches_ends_at_the_same_step_on_other_ranks) {
  const auto steps = [](std::uint64_t rank, std::uint64_t world) {
    return levada::shard_lanes(4, counting_lane, rank, world) | levada::batch(4 / world) |
           levada::take(5) | levada::map([](const numbers& batch) { return batch.front(); });
  };
  const auto merged_after = [&](std::size_t count) {
    return checkpoint::merge(
        {checkpoint_after(steps(0, 2), count), checkpoint_after(steps(1, 2), count)});
  };
  BOOST_TEST(same(read_all(steps(3, 4), {.from = merged_after(0)}), {3, 7, 11, 15, 19}));
  BOOST_TEST(same(read_all(steps(3, 4), {.from = merged_after(3)}), {15, 19}));
  BOOST_TEST(same(read_all(steps(3, 4), {.from = merged_after(5)}), {}));
}

BOOST_AUTO_TEST_CASE(a_lane_that_ends_leaves_the_rotation) {
  const auto make = on_lanes(
      4, [](int index, int /*count*/) { return levada::range(10 * index, (10 * index) + index); });
  BOOST_TEST(same(read_all(make(0, 1)), {10, 20, 30, 21, 31, 32}));
  BOOST_TEST(same(read_all(make(0, 2)), {20, 21}));
  BOOST_TEST(same(read_all(make(1, 2)), {10, 30, 31, 32}));
}

BOOST_AUTO_TEST_CASE(each_lane_has_its_own_random_numbers_but_not_before_a_shard) {
  const numbers apart = read_all(on_lanes(2, [](int /*index*/, int /*count*/) {
    return levada::range(50) | levada::shuffle(50);
  })(0, 1));
  numbers first;
  numbers second;
  for (std::size_t at = 0; at < apart.size(); ++at) {
    (at % 2 == 0 ? first : second).push_back(apart[at]);
  }
  BOOST_TEST(first != second);
  BOOST_TEST(std::ranges::is_permutation(first, second));

  for (const number_reader& all :
       {levada::range(50) | levada::permute(), levada::range(50) | levada::shuffle(20)}) {
    const auto make = on_lanes(5, [all](int index, int count) {
      return all | levada::shard(index, count) | levada::repeat(2);
    });
    BOOST_TEST(same(read_all(make(0, 1)), read_all(all | levada::repeat(2))));
  }
}

BOOST_AUTO_TEST_CASE(a_rank_works_and_saves_only_for_its_own_lanes) {
  const auto read = std::make_shared<std::set<int>>();
  const auto made = std::make_shared<int>(0);
  const auto make = on_lanes(1024, [=](int index, int count) {
    ++*made;
    return mapped_by(counting_lane(index, count),
                     [=](std::int64_t value) {
                       read->insert(index);
                       return value;
                     }) |
           levada::shuffle(3);
  });
  const std::size_t of_four = checkpoint_after(make(5, 256), 9).to_string().size();
  BOOST_TEST((*read == std::set{5, 261, 517, 773}));
  BOOST_TEST(*made == 5);
  BOOST_TEST(of_four < 800U);
  BOOST_TEST(checkpoint_after(make(5, 256), 2000).to_string().size() < of_four + 100);

  // After one element, the next one is in lane 1.
  const checkpoint all = checkpoint_after(make(0, 1), 1);
  read->clear();
  BOOST_TEST(checkpoint_after(make(5, 256), 9, {.from = all}).to_string().size() < 800U);
  BOOST_TEST((*read == std::set{6, 262, 518, 774}));
}

BOOST_AUTO_TEST_CASE(a_merge_refuses_what_does_not_belong_together) {
  const auto make = on_lanes(4, training_lane);
  const std::vector<checkpoint> four = after_steps(make, 4, 3);  // The last rank's is first.
  const std::vector<checkpoint> two = after_steps(make, 2, 3);
  BOOST_TEST(error_of_merge(four) == "no error");
  BOOST_TEST(says(error_of_merge({}), "there are none"));
  BOOST_TEST(says(error_of_merge({four[0], four[2], four[3]}), "rank 2 is missing"));
  BOOST_TEST(says(error_of_merge({four[1], four[2], four[3]}), "rank 3 is missing"));
  BOOST_TEST(says(error_of_merge({two[0], two[0]}), "rank 1 has two"));
  BOOST_TEST(says(error_of_merge({two[0], four[3]}), "from 2 ranks, but another from 4"));
  BOOST_TEST(says(error_of_merge({two[0], after_steps(make, 2, 4)[1]}), "different steps"));
  BOOST_TEST(says(error_of_merge({two[0], after_steps(make, 2, 3, 5)[1]}), "or batch sizes"));
  BOOST_TEST(says(error_of_merge({two[0], after_steps(on_lanes(4, counting_lane), 2, 3)[1]}),
                  "different chains"));
  BOOST_TEST(says(error_of_merge({two[0], after_steps(on_lanes(8, training_lane), 2, 3)[1]}),
                  "different chains"));
  BOOST_TEST(says(error_of_merge({checkpoint_after(make(0, 2), 1),
                                  checkpoint_after(make(1, 2), 1, {.epoch = 1})}),
                  "of epoch 1"));
  BOOST_TEST(says(error_of_merge({checkpoint_after(levada::range(9) | levada::shard(0, 1), 1)}),
                  "must be a shard_lanes"));
  BOOST_TEST(says(error_of_merge({checkpoint_after(make(0, 1) | levada::shuffle(2), 1)}),
                  "move other stages into the lanes"));
}

BOOST_AUTO_TEST_CASE(a_resume_refuses_another_rank_and_a_changed_lane) {
  const auto short_lane = [](int index, int count) { return levada::range(index, 40, count); };
  const auto make = on_lanes(4, short_lane);
  const checkpoint own = checkpoint_after(make(1, 2), 3);
  BOOST_TEST(same(read_all(make(1, 2), {.from = own}), read_all(make(1, 2) | levada::skip(3))));
  BOOST_TEST(says(error_of([&] { std::ignore = make(0, 2).open({.from = own}); }),
                  "only the lanes of rank 1 of 2"));
  BOOST_TEST(says(error_of_pass(make(0, 1), {.from = own}), "checkpoint::merge"));
  const checkpoint shuffled = checkpoint_after(make(0, 1) | levada::shuffle(2), 3);
  BOOST_TEST(
      says(error_of_pass(make(0, 2) | levada::shuffle(2), {.from = shuffled}), "different chain"));
  const auto changed = on_lanes(4, [=](int index, int count) {
    return index == 3 ? levada::range(7) : short_lane(index, count);
  });
  BOOST_TEST(
      says(error_of_pass(changed(1, 2), {.from = own}), "lane 3 of shard_lanes has changed"));
}

BOOST_AUTO_TEST_CASE(a_drained_rank_resumes_only_its_own_lanes) {
  const auto make = on_lanes(4, [](int index, int count) {
    return levada::range(index, 4000, count) | levada::shuffle(3);
  });
  const auto drained = [&](std::uint64_t rank, std::uint64_t world) {
    return simulation().block_on(checkpoint_after_drain(make(rank, world)));
  };
  BOOST_TEST(says(error_of_merge({drained(0, 2), drained(1, 2)}), "before drain()"));
  BOOST_TEST(says(error_of_pass(make(0, 2), {.from = drained(0, 1)}), "before drain()"));
  BOOST_TEST(error_of_pass(make(1, 2), {.from = drained(1, 2)}) == "no error");
}

BOOST_AUTO_TEST_CASE(mistakes_are_named) {
  const auto error_with = [](std::uint64_t count, std::uint64_t rank, std::uint64_t world) {
    return error_of([&] { std::ignore = on_lanes(count, counting_lane)(rank, world); });
  };
  BOOST_TEST(says(error_with(8, 0, 3), "world must divide its count of 8 lanes, but is 3"));
  BOOST_TEST(says(error_with(8, 4, 4), "rank must be below its world"));
  BOOST_TEST(says(error_with(0, 0, 1), "count must be from 1"));
  BOOST_TEST(says(error_with(8, 0, 0), "world"));

  // No skip_errors may drop a whole lane.
  const auto broken = on_lanes(2, [](int index, int count) {
    return index == 1 ? throw std::domain_error("no such lane") : counting_lane(index, count);
  });
  BOOST_TEST(error_of_pass(broken(0, 1) | levada::skip_errors()) == "no such lane");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test
