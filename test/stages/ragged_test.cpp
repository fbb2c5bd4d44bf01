#include <optional>

#include <levada/levada.hpp>

#include "data/support.hpp"
#include "support/levada_test.hpp"

BOOST_AUTO_TEST_SUITE(ragged_stages)

using data_test::ints;
using levada::record;
using levada::too_long;
using records = levada::reader<record>;

namespace {

/// A record for each length, whose column "x" repeats the record's number, counted from 1.
records of_lengths(const std::vector<std::size_t>& lengths) {
  std::vector<record> made;
  for (int number = 1; const std::size_t length : lengths) {
    made.push_back(record().set("x", ints(length, number)).set("id", number));
    ++number;
  }
  return levada::from(std::move(made));
}

records only(record one) { return levada::from(std::vector{std::move(one)}); }

/// A line for each record, or for a column of each batch.
std::string lines_of(const records& source, const levada::open_options& options = {}) {
  std::string text;
  for (const record& each : levada::simulation().block_on(levada::collect(source.open(options)))) {
    text += data_test::shown(each) + '\n';
  }
  return text;
}

std::string lines_of(const levada::reader<levada::record_batch>& source, std::string name,
                     const levada::open_options& options = {}) {
  const auto whole = [name](const levada::record_batch& batch) {
    return record().set(batch[name].nest({0, std::ssize(batch)}));
  };
  return lines_of(source | levada::map(whole), options);
}

levada::task<levada::checkpoint> checkpoint_of(records source, int count) {
  levada::stream<record> opened = source.open();
  for (; count != 0; --count) {
    co_await opened.next();
  }
  co_return opened.checkpoint();
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_bucket_starts_at_its_boundary_and_leftovers_follow_by_bucket) {
  const records source = of_lengths({9, 3, 2, 5, 4, 0, 3, 1, 8, 2, 7});
  BOOST_TEST(lines_of(source | levada::bucket_by_length("x", {3, 5}, {3, 2, 5}), "id") ==
             "{id: [2, 5]}\n{id: [3, 6, 8]}\n{id: [10]}\n{id: [7]}\n{id: [1, 4, 9, 11]}\n");
  BOOST_TEST(lines_of(source | levada::bucket_by_length("x", {3, 5}, {3}, {.drop_remainder = true}),
                      "id") == "{id: [2, 5, 7]}\n{id: [3, 6, 8]}\n{id: [1, 4, 9]}\n");
  CHECK_FAILS(usage_error, "must rise", source | levada::bucket_by_length("x", {5, 5}, {1}));
  CHECK_FAILS(usage_error, "one for each of its 3 buckets",
              source | levada::bucket_by_length("x", {3, 5}, {1, 2}));
  CHECK_FAILS(usage_error, "at least 1", source | levada::bucket_by_length("x", {3}, {1, 0}));
  CHECK_FAILS(usage_error, "there is no column \"y\" in {x: int32[], id: int32}",
              lines_of(source | levada::bucket_by_length("y", {3}, {2}), "id"));
}

BOOST_AUTO_TEST_CASE(rows_times_the_longest_stay_within_the_budget) {
  const auto batches = of_lengths({2, 3, 3, 1, 10, 11, 0, 5, 5}) | levada::batch_by_tokens("x", 10);
  CHECK_FAILS(data_error, "element 5 must be no longer than the budget, 10, but has length 11",
              lines_of(batches, "id"));
  BOOST_TEST(lines_of(batches | levada::skip_errors(), "id") ==
             "{id: [1, 2, 3]}\n{id: [4]}\n{id: [5]}\n{id: [7, 8]}\n{id: [9]}\n");
}

BOOST_AUTO_TEST_CASE(pack_fits_best_and_numbers_segments_and_positions) {
  BOOST_TEST(lines_of(of_lengths({3, 4, 0, 1, 2, 2}) | levada::pack({"x", "id"}, 5)) ==
             "{x: [2, 2, 2, 2, 4], id: [2, 4], segment_ids: [1, 1, 1, 1, 2], "
             "positions: [0, 1, 2, 3, 0]}\n"
             "{x: [1, 1, 1, 5, 5], id: [1, 5], segment_ids: [1, 1, 1, 2, 2], "
             "positions: [0, 1, 2, 0, 1]}\n"
             "{x: [6, 6, 0, 0, 0], id: [6], segment_ids: [1, 1, 0, 0, 0], "
             "positions: [0, 1, 0, 0, 0]}\n");
}

BOOST_AUTO_TEST_CASE(a_sequence_that_is_too_long_fails_or_is_split_or_truncated) {
  const records source = only(record().set("x", ints{1, 2, 3}));
  const std::string first = "{x: [1, 2], segment_ids: [1, 1], positions: [0, 1]}\n";
  CHECK_FAILS(data_error, "record 0 must be no longer than a row, 2, but has length 3",
              lines_of(source | levada::pack("x", 2)));
  BOOST_TEST(lines_of(source | levada::pack("x", 2, {.too_long = too_long::truncate})) == first);
  BOOST_TEST(lines_of(source | levada::pack("x", 2, {.too_long = too_long::split, .value = 9})) ==
             first + "{x: [3, 9], segment_ids: [1, 0], positions: [0, 0]}\n");
}

BOOST_AUTO_TEST_CASE(chunk_cuts_across_sequences_of_numbers_strings_or_shaped_rows) {
  BOOST_TEST(lines_of(of_lengths({2, 0, 5, 1}) | levada::chunk("x", 3)) ==
             "{x: [1, 1, 3]}\n{x: [3, 3, 3]}\n");
  const levada::record_batch batch{
      levada::column::of("w", {"a", "", "cc"}).nest({0, 3}),
      levada::column::of("m", ints{1, 2, 3, 4, 5, 6}, {2}).nest({0, 3})};
  BOOST_TEST(lines_of(only(batch.row(0)) | levada::chunk({"w", "m"}, 2, {.pad_remainder = true})) ==
             "{w: [\"a\", \"\"], m: [[1, 2], [3, 4]]}\n{w: [\"cc\", \"\"], m: [[5, 6], [0, 0]]}\n");
}

BOOST_AUTO_TEST_CASE(what_cannot_go_in_a_row_is_refused_by_name) {
  const auto chunked = [](record one) {
    return lines_of(only(std::move(one)) | levada::chunk({"x", "y"}, 2));
  };
  const record start = record().set("x", ints{1, 2});
  CHECK_FAILS(data_error, "chunk: column \"y\" of record 0 must have length 2, as the columns",
              chunked(record(start).set("y", ints{1})));
  CHECK_FAILS(data_error, "must have no null",
              chunked(record(start).set("y", std::vector<std::optional<int>>{1, {}})));
  CHECK_FAILS(usage_error, "must be one list of numbers or strings, but is int32[][]",
              chunked(record(start).set("y", std::vector<ints>{{1}, {2}})));
  CHECK_FAILS(usage_error, "must be given a column of lists",
              chunked(record().set("x", 1).set("y", "text")));
  const std::vector mixed{start, record().set("x", std::vector{1.5})};
  CHECK_FAILS(data_error, "column \"x\" must be int32[] in every record, but is float64[] in one",
              lines_of(levada::from(mixed) | levada::pack("x", 3)));
  CHECK_FAILS(usage_error, "length must be from 1", levada::chunk("x", 0));
  CHECK_FAILS(usage_error, "the column \"positions\" twice", levada::pack({"x", "positions"}, 4));
}

BOOST_AUTO_TEST_CASE(pad_keeps_its_own_copy_of_the_options) {
  const auto stage = levada::pad(std::string("w"), {.value = std::string(20, '-'), .length = 2});
  const records source = only(record().set("w", std::vector<std::string>{"a"}));
  BOOST_TEST(lines_of(source | levada::batch(1) | stage | levada::unbatch()) ==
             "{w: [\"a\", \"--------------------\"], w_length: 1, w_mask: [true, false]}\n");
}

BOOST_AUTO_TEST_CASE(what_a_stage_holds_counts_against_the_memory_limit) {
  const records source = of_lengths({1000}) | levada::repeat(100);
  const levada::open_options small{.memory_limit = 50'000};
  CHECK_FAILS(memory_limit_error, "bucket_by_length must fit",
              lines_of(source | levada::bucket_by_length("x", {5}, {50}), "id", small));
  CHECK_FAILS(memory_limit_error, "batch_by_tokens must fit",
              lines_of(source | levada::batch_by_tokens("x", 50'000), "id", small));
  CHECK_FAILS(memory_limit_error, "pack must fit",
              lines_of(source | levada::pack("x", 1500), small));
  CHECK_FAILS(memory_limit_error, "chunk must fit",
              lines_of(source | levada::chunk("x", 50'000), small));
  BOOST_TEST(lines_of(source | levada::pack("x", 1500, {.open_rows = 8}), small) ==
             lines_of(source | levada::pack("x", 1500, {.open_rows = 8})));
}

BOOST_AUTO_TEST_CASE(a_checkpoint_is_small_and_belongs_to_its_arguments) {
  const records source = of_lengths({3, 9, 1, 14, 6, 2, 11}) | levada::repeat(1000);
  const levada::checkpoint saved =
      levada::simulation().block_on(checkpoint_of(source | levada::pack("x", 512), 40));
  BOOST_TEST(saved.to_string().size() < 2048U);
  CHECK_FAILS(checkpoint_error, "pack", (source | levada::pack("x", 256)).open({.from = saved}));
}

BOOST_AUTO_TEST_SUITE_END()
