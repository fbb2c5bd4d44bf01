// Files in a random order, and files that are divided among more lanes than there are files.

#include <algorithm>
#include <fstream>
#include <numeric>

#include <fmt/format.h>

#include <levada/levada.hpp>

#include "support/levada_test.hpp"

namespace levada::test::file_lanes {
namespace {

using ids = std::vector<std::int64_t>;

reader<std::int64_t> ids_of(const reader<record>& rows) {
  return rows | levada::map([](const record& row) { return row.get<std::int64_t>("id"); });
}

ids ids_in(const reader<std::int64_t>& source, const open_options& options = {}) {
  return simulation().block_on(levada::collect(source.open(options)));
}

task<checkpoint> checkpoint_at(reader<std::int64_t> source, std::size_t count) {
  stream<std::int64_t> opened = source.open();
  for (; count != 0; --count) {
    co_await opened.next();
  }
  co_return checkpoint::parse(opened.checkpoint().to_string());
}

/// JSON Lines files of these numbers of records, which count on from 0.
std::string write_ids(const temporary_folder& folder, const std::vector<int>& sizes) {
  int id = 0;
  for (int file = 0; const int size : sizes) {
    std::string text;
    for (int left = size; left != 0; --left) {
      text += fmt::format("{{\"id\":{:4}}}\n", id++);
    }
    folder.write(fmt::format("{:02}.jsonl", file++), text);
  }
  return folder / "*.jsonl";
}

bool is_each_once(ids all, std::size_t count) {
  ids wanted(count);
  std::iota(wanted.begin(), wanted.end(), 0);
  std::ranges::sort(all);
  return all == wanted;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(files_for_training)

BOOST_AUTO_TEST_CASE(shuffled_files_stay_whole_and_change_with_the_epoch_and_the_pass) {
  const temporary_folder folder;
  const std::string pattern = write_ids(folder, std::vector(12, 3));
  const auto shuffled = ids_of(read_jsonl(pattern, {.shuffle_files = true}));
  const ids first = ids_in(shuffled);
  BOOST_TEST(is_each_once(first, 36));
  BOOST_TEST(!std::ranges::is_sorted(first));
  for (std::size_t at = 0; at < first.size(); ++at) {
    BOOST_TEST(first[at] == first[at / 3 * 3] + static_cast<std::int64_t>(at % 3));
  }
  BOOST_TEST(ids_in(shuffled, {.epoch = 1}) != first);
  BOOST_TEST(ids_in(ids_of(read_jsonl(pattern, {.shuffle_files = true, .shuffle_seed = 1}))) !=
             first);
  BOOST_TEST(ids_in(ids_of(read_jsonl(pattern, {.indexed = true, .shuffle_files = true}))) ==
             first);
  const ids both = ids_in(shuffled | levada::repeat(2));
  BOOST_TEST(!std::equal(both.begin(), both.begin() + 36, both.begin() + 36));

  const auto fixed = shuffled | levada::shuffle(2, {.reshuffle = false});
  BOOST_TEST(ids_in(fixed, {.epoch = 1}) == ids_in(fixed));
  const auto by_index = ids_of(read_jsonl(pattern, {.indexed = true, .shuffle_files = true})) |
                        levada::permute({.reshuffle = false});
  BOOST_TEST(ids_in(by_index, {.epoch = 1}) == ids_in(by_index));
  BOOST_CHECK_THROW(
      static_cast<void>(read_lines(folder / "00.jsonl", {.follow = true, .shuffle_files = true})),
      usage_error);
}

BOOST_AUTO_TEST_CASE(shuffled_files_resume_everywhere) {
  const temporary_folder folder;
  const std::string pattern = write_ids(folder, {2, 0, 5, 1, 3, 4});
  for (const jsonl_options& options :
       {jsonl_options{.shuffle_files = true}, jsonl_options{.cycle = 3, .shuffle_files = true},
        jsonl_options{.indexed = true, .shuffle_files = true}}) {
    const auto source = ids_of(read_jsonl(pattern, options)) | levada::repeat(2);
    const ids whole = ids_in(source);
    BOOST_TEST(is_each_once({whole.begin() + 15, whole.end()}, 15));
    for (std::ptrdiff_t place = 0; place <= std::ssize(whole); ++place) {
      const checkpoint from = simulation().block_on(checkpoint_at(source, place));
      BOOST_TEST(ids_in(source, {.from = from}) == ids(whole.begin() + place, whole.end()));
    }
  }
}

BOOST_AUTO_TEST_CASE(indexed_files_are_divided_among_more_ranks_by_their_size) {
  const temporary_folder folder;
  const std::string pattern = write_ids(folder, {10, 90, 0, 3});
  for (const std::uint64_t world : {5, 12, 150}) {
    ids all;
    std::size_t most = 0;
    for (std::uint64_t rank = 0; rank < world; ++rank) {
      const jsonl_options options{.indexed = true, .shuffle_files = world == 12};
      const ids own = ids_in(ids_of(read_jsonl(paths(pattern).shard(rank, world), options)));
      all.insert(all.end(), own.begin(), own.end());
      most = std::max(most, own.size());
    }
    BOOST_TEST((is_each_once(all, 103) && std::ranges::is_sorted(all)));
    BOOST_TEST((world != 12 || most <= 12), most);
  }
  const auto part = [&](int rank) {
    return ids_of(read_jsonl(paths(pattern).shard(rank, 12), {.indexed = true}));
  };
  BOOST_CHECK_THROW(ids_in(part(3), {.from = simulation().block_on(checkpoint_at(part(2), 1))}),
                    checkpoint_error);
}

BOOST_AUTO_TEST_CASE(the_damage_of_a_divided_file_is_reported_once) {
  const temporary_folder folder;
  const std::string path = folder.write("rows.bin", "aabbccddeef");
  int errors = 0;
  const auto lane = [&](int index, int count) {
    return read_binary(paths(path).shard(index, count), "uint8[2]", {.indexed = true}) |
           levada::skip_errors([&](const std::exception& /*failure*/) { ++errors; });
  };
  BOOST_TEST(simulation().block_on(levada::collect(levada::shard_lanes(3, lane, 0, 1))).size() ==
             5U);
  BOOST_TEST(errors == 1);
}

BOOST_AUTO_TEST_CASE(lanes_of_one_file_share_its_index_file) {
  const temporary_folder folder;
  const std::string pattern = write_ids(folder, {500});
  const std::string index = folder / "index";
  const auto lane = [&](int number, int count) {
    return ids_of(
        read_jsonl(paths(pattern).shard(number, count), {.indexed = true, .index_file = index}));
  };
  for (int run = 0; run < 2; ++run) {
    BOOST_TEST(is_each_once(
        runtime({.threads = 4}).block_on(levada::collect(levada::shard_lanes(8, lane, 0, 1))),
        500));
  }
}

BOOST_AUTO_TEST_CASE(the_readers_of_many_lanes_share_the_memory_limit) {
  const temporary_folder folder;
  std::string text;
  while (text.size() < 1'000'000) {
    text += std::string(999, 'x') + '\n';
  }
  const std::string path = folder.write("long.txt", text);
  constexpr std::uint64_t limit = 8 << 20;
  const auto lane = [&](int /*index*/, int /*count*/) { return read_lines(path); };
  stream<record> rows =
      (levada::shard_lanes(64, lane, 0, 1) | levada::take(640)).open({.memory_limit = limit});
  BOOST_TEST(simulation().block_on(levada::collect(rows)).size() == 640U);
  BOOST_TEST(rows.stats().peak_bytes <= limit + (limit / 4));
}

BOOST_AUTO_TEST_CASE(a_resume_notices_a_changed_file_in_any_lane) {
  const temporary_folder folder;
  const std::string pattern = write_ids(folder, {4, 4, 4, 4});
  const auto source = [&] {
    const auto lane = [&](int index, int count) {
      return ids_of(read_jsonl(paths(pattern).shard(index, count)));
    };
    return levada::shard_lanes(4, lane, 0, 1);
  };
  const checkpoint from = simulation().block_on(checkpoint_at(source(), 6));
  BOOST_TEST(ids_in(source(), {.from = from}).size() == 10U);
  std::ofstream(folder / "02.jsonl", std::ios::app) << "{\"id\":99}\n";
  BOOST_CHECK_THROW(ids_in(source(), {.from = from}), checkpoint_error);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test::file_lanes
