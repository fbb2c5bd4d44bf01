#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include <boost/test/unit_test.hpp>

#include <levada/base/error.hpp>
#include <levada/data/record_batch.hpp>

#include "data/support.hpp"

BOOST_AUTO_TEST_SUITE(ragged)

using data_test::copied;
using data_test::ints;
using data_test::longs;
using data_test::shown;
using levada::column;
using levada::pooling;
using levada::record_batch;
using lists = std::vector<ints>;
using maybe = std::optional<int>;

namespace {

column rows() { return column::of("x", {1, 2, 3, 4, 5, 6, 7}); }
column flat() { return rows().nest({0, 2, 5, 7}); }
column nested() { return flat().nest({0, 2, 3}); }

/// The entries of a column as it prints them, once it is known to be valid.
std::string entries(const column& subject) {
  subject.validate();
  const std::string text = shown(subject);
  return text.substr(text.find(" = ") + 3);
}

void check(const column& subject, std::string_view expected) {
  BOOST_TEST(entries(subject) == expected);
}

void check(std::span<const std::int64_t> numbers, const longs& expected) {
  BOOST_TEST(copied(numbers) == expected, boost::test_tools::per_element());
}

column running_sums(const column& steps) {
  lists sums = steps.to_vector<ints>();
  for (std::size_t step = 1; step < sums.size(); ++step) {
    for (std::size_t sequence = 0; sequence < sums[step].size(); ++sequence) {
      sums[step][sequence] += sums[step - 1][sequence];
    }
  }
  return column::of("sums", sums);
}

}  // namespace

BOOST_AUTO_TEST_CASE(offsets_start_at_zero_never_fall_and_end_at_the_next_size) {
  check(flat(), "[[1, 2], [3, 4, 5], [6, 7]]");
  check(nested(), "[[[1, 2], [3, 4, 5]], [[6, 7]]]");
  CHECK_FAILS(data_error, "column \"x\": the offsets of level 0 must start at 0, but position 0 is",
              rows().nest({1, 7}));
  CHECK_FAILS(data_error, "never fall, but position 2 is 2 after 5", rows().nest({0, 5, 2, 7}));
  CHECK_FAILS(data_error, "must end at 3, the size of what they index, but position 1 is 7",
              flat().nest({0, 7}));
  CHECK_FAILS(data_error, "there are none", rows().nest(longs{}));
}

BOOST_AUTO_TEST_CASE(row_starts_count_every_level_in_rows) {
  const std::vector<longs> starts{{0, 5, 7}, {0, 2, 5, 7}};
  BOOST_TEST(rows().nest_by_row_starts(starts) == nested());
  BOOST_TEST((nested().row_starts() == starts));
  CHECK_FAILS(data_error, "must be a start of level 1 too, but position 1 is 3",
              rows().nest_by_row_starts({{0, 3, 7}, {0, 2, 5, 7}}));
  CHECK_FAILS(data_error, "level 1 must end at 7, the number of rows, but position 3 is 9",
              rows().nest_by_row_starts({{0, 5, 7}, {0, 2, 5, 9}}));
  CHECK_FAILS(data_error, "never fall", rows().nest_by_row_starts({{0, -1, 7}, {0, 7}}));
  CHECK_FAILS(data_error, "start at 0", rows().nest_by_row_starts({{2, 7}, {0, 2, 7}}));
  check(rows().nest_by_row_starts({{0, 5, 7}, {0, 2, 5, 5, 7}}),
        "[[[1, 2], [3, 4, 5], []], [[6, 7]]]");
}

BOOST_AUTO_TEST_CASE(each_level_has_its_count) {
  const column subject = nested();
  BOOST_TEST(subject.size() == 2U);
  BOOST_TEST(subject.count(1) == 3U);
  BOOST_TEST(subject.count(2) == 7U);
  CHECK_FAILS(usage_error, "a level must be at most 2, but is 3", subject.count(3));
}

BOOST_AUTO_TEST_CASE(a_slice_is_a_view_and_a_copy_is_deep) {
  const column whole = flat();
  const column view = whole.slice(1, 2);
  const column copy = view.copy();
  check(view.unnest(), "[3, 4, 5, 6, 7]");
  check(view.offsets(), {0, 3, 5});
  view.mutable_values<int>()[0] = 30;
  check(whole, "[[1, 2], [30, 4, 5], [6, 7]]");
  check(copy, "[[3, 4, 5], [6, 7]]");
  check(flat().slice(2, 1), "[[6, 7]]");
  CHECK_FAILS(usage_error, "column \"x\" must lie within its 3 records, but is 2 from position 2",
              record_batch{whole}.slice(2, 2));
  CHECK_FAILS(usage_error, "must lie within", whole.slice(1, levada::automatic));
}

BOOST_AUTO_TEST_CASE(a_matrix_has_a_transposed_view_that_keeps_it_alive) {
  const levada::tensor_view matrix = column::of("m", ints{1, 2, 3, 4, 5, 6}, {3}).tensor();
  const levada::tensor_view turned = matrix.transposed();
  check(matrix.strides, {3, 1});
  check(turned.shape, {3, 2});
  check(turned.strides, {1, 3});
  BOOST_TEST(turned.at<int>({2, 0}) == 3);
  turned.at<int>({0, 1}) = 40;
  BOOST_TEST(matrix.at<int>({1, 0}) == 40);
  BOOST_TEST(reinterpret_cast<std::uintptr_t>(matrix.data) % 64 == 0U);
  CHECK_FAILS(usage_error, "within the shape [3,2], but is [0,2]", turned.at<int>({0, 2}));
  CHECK_FAILS(usage_error, "read as float32 on the host, but is int32", turned.at<float>({0, 0}));
  CHECK_FAILS(usage_error, "whole rows of int32[2], but has 3", column::of("m", ints(3), {2}));
  CHECK_FAILS(usage_error, "must have numbers", column::of("t", {"a"}).tensor());
}

BOOST_AUTO_TEST_CASE(a_copy_reuses_its_destination_and_leaves_nothing_stale) {
  using texts = std::vector<std::optional<std::vector<std::string>>>;
  record_batch destination{column::of("old", texts{{{"some", "long text"}}, {}, {{"more"}}}),
                           column::of("other", {1, 2, 3})};
  const std::byte* const memory = destination["old"].parts().values.data();
  const record_batch source{column::of("new", {8, 9})};
  source.copy_to(destination);
  BOOST_TEST(destination == source);
  check(destination["new"], "[8, 9]");
  BOOST_TEST((destination["new"].parts().values.data() == memory));

  const record_batch seen = destination;
  record_batch{flat()}.copy_to(destination);
  destination.slice(1, 2).copy_to(destination);
  check(destination["x"], "[[3, 4, 5], [6, 7]]");
  BOOST_TEST(seen == source);
}

BOOST_AUTO_TEST_CASE(concat_keeps_nesting_and_refuses_another_schema) {
  const record_batch first{column::of("x", lists{{1, 2}}), column::of("id", {1})};
  const record_batch second{column::of("id", {2, 3}), column::of("x", lists{{3}, {4, 5}})};
  const record_batch joined = record_batch::concat({record_batch(), first, second});
  check(joined["x"].offsets(), {0, 2, 3, 5});
  check(joined["id"], "[1, 2, 3]");
  check(column::concat({nested(), nested()}).offsets(1), {0, 2, 5, 7, 9, 12, 14});
  CHECK_FAILS(data_error, "column \"x\" of batch 1 must be int32[], as in the others, but is",
              record_batch::concat({record_batch{flat()}, record_batch{nested()}}));
  CHECK_FAILS(data_error, "batch 1 must have the column \"id\"",
              record_batch::concat({first, record_batch{flat()}}));
  CHECK_FAILS(data_error, "of part 1 must be int32[]", column::concat({flat(), rows()}));
}

BOOST_AUTO_TEST_CASE(take_picks_records_and_later_parts_take_the_remainder) {
  check(flat().take({2, 0, 0}), "[[6, 7], [1, 2], [1, 2]]");
  CHECK_FAILS(usage_error, "column \"x\": index 1 must be from 0 to below its size, 3, but is -1",
              flat().take({0, -1}));
  const std::vector<record_batch> halves = record_batch{flat()}.split(2);
  check(halves.at(0)["x"].offsets(), {0, 2});
  check(halves.at(1)["x"].offsets(), {0, 3, 5});
  CHECK_FAILS(usage_error, "the number of parts", flat().split(0));
}

BOOST_AUTO_TEST_CASE(neighbours_with_one_id_form_a_group_and_an_unset_id_stands_alone) {
  const record_batch batch{column::of("id", std::vector<maybe>{0, 0, 1, {}, {}, 1}),
                           column::of("word", {"a", "b", "c", "d", "e", "f"})};
  const record_batch groups = batch.group_by("id");
  check(groups["id"], "[[0, 0], [1], [null], [null], [1]]");
  check(groups["word"], R"([["a", "b"], ["c"], ["d"], ["e"], ["f"]])");
  BOOST_TEST(groups.unnest() == batch);
}

BOOST_AUTO_TEST_CASE(longest_first_is_stable) {
  check(flat().lengths(), {2, 3, 2});
  check(flat().longest_first(), {1, 0, 2});
  BOOST_TEST(flat().longest() == 3U);
  check(record_batch{flat(), column::of("id", {0, 1, 2})}.longest_first("x")["id"], "[1, 0, 2]");
  CHECK_FAILS(usage_error, "must have lists on level 0, but is int32", rows().lengths());
}

BOOST_AUTO_TEST_CASE(padding_goes_left_or_right_with_lengths_and_a_mask) {
  const record_batch padded = record_batch{flat()}.pad();
  BOOST_TEST(padded.schema().to_string() == "x: int32[3], x_length: int64, x_mask: bool[3]");
  check(padded["x"], "[[1, 2, 0], [3, 4, 5], [6, 7, 0]]");
  check(padded["x_length"], "[2, 3, 2]");
  check(padded["x_mask"], "[[true, true, false], [true, true, true], [true, true, false]]");
  BOOST_TEST(padded.unpad() == record_batch{flat()});

  const levada::padded_column left = flat().pad({.value = -1, .side = levada::side::left});
  check(left.values, "[[-1, 1, 2], [3, 4, 5], [-1, 6, 7]]");
  BOOST_TEST(left.unpad() == flat());

  const levada::padded_column deep = nested().pad({.mask = false});
  check(deep.values, "[[[1, 2, 0], [3, 4, 5]], [[6, 7, 0], [0, 0, 0]]]");
  check(deep.lengths, "[[2, 3], [2]]");
  BOOST_TEST(!deep.mask.has_value());
}

BOOST_AUTO_TEST_CASE(padding_takes_a_length_and_cuts_only_when_asked) {
  check(flat().pad({.multiple_of = 4}).values, "[[1, 2, 0, 0], [3, 4, 5, 0], [6, 7, 0, 0]]");
  check(flat().pad({.length = 2, .truncate = true}).unpad(), "[[1, 2], [3, 4], [6, 7]]");
  CHECK_FAILS(data_error, "at most 2 to be padded, but list 1 has 3", flat().pad({.length = 2}));
  CHECK_FAILS(usage_error, "the padding of column \"x\" must fit the type int32, but is 0.5",
              flat().pad({.value = 0.5}));
  CHECK_FAILS(usage_error, "adds column \"x_length\", but the batch has one",
              record_batch{flat(), column::of("x_length", {1, 2, 3})}.pad("x"));

  levada::padded_column padded = flat().pad();
  padded.values = column::of("y", std::vector<double>{.1, .2, 9, .3, .4, .5, .6, .7, 9}, {3});
  check(padded.unpad(), "[[0.1, 0.2], [0.3, 0.4, 0.5], [0.6, 0.7]]");
  padded.lengths = column::of("n", longs{2, -1, 2});
  CHECK_FAILS(data_error, "from 0 to 3, but position 1 of level 0 has -1", padded.unpad());
  padded.lengths = column::of("n", longs{2});
  CHECK_FAILS(usage_error, "must be a row for each record", padded.unpad());
}

BOOST_AUTO_TEST_CASE(pooling_reduces_the_innermost_level) {
  const column sums = nested().pool(pooling::sum);
  check(sums.values<std::int64_t>(), {3, 12, 13});
  check(sums.offsets(), {0, 2, 3});
  check(nested().pool(pooling::mean), "[[1.5, 4], [6.5]]");
  check(nested().pool(pooling::max), "[[2, 5], [7]]");
  check(nested().pool(pooling::first), "[[1, 3], [6]]");
  check(nested().pool(pooling::last), "[[2, 5], [7]]");

  const column words = column::of("w", {"b", "c", "a"}).nest({0, 3, 3});
  check(words.pool(pooling::max), R"(["c", null])");
  CHECK_FAILS(usage_error, "column \"w\" must have numbers", words.pool(pooling::sum));
  check(column::of("f", {1.F, NAN, 2.F}).nest({0, 3}).pool(pooling::max), "[nan]");
  check(column::of("b", {true, true}).nest({0, 2}).pool(pooling::sum), "[2]");
  const std::int64_t most = std::numeric_limits<std::int64_t>::max();
  CHECK_FAILS(data_error, "the sum of list 0 must fit in 64 bits",
              column::of("n", {most, most}).nest({0, 2}).pool(pooling::sum));
}

BOOST_AUTO_TEST_CASE(two_levels_merge_into_one) {
  const record_batch merged = record_batch{nested(), column::of("id", {8, 9})}.merge_levels();
  check(merged["x"].offsets(), {0, 5, 7});
  check(merged["id"], "[8, 9]");
  CHECK_FAILS(usage_error, "needs a column with lists on level 1", merged.merge_levels());
}

BOOST_AUTO_TEST_CASE(steps_are_time_major_without_padding_and_go_back) {
  check(column::of("row", {0, 1, 2, 3, 4, 5, 6}).nest({0, 2, 5, 7}).to_steps(),
        "[[2, 0, 5], [3, 1, 6], [4]]");
  check(running_sums(flat().to_steps()).from_steps(flat()).unnest(), "[1, 3, 3, 7, 12, 6, 13]");
  const levada::step_options reversed{.reversed = true};
  check(running_sums(flat().to_steps(reversed)).from_steps(flat(), reversed).unnest(),
        "[3, 2, 12, 9, 5, 13, 7]");
  check(nested().take({1, 0}).to_steps(), "[[[1, 2], [6, 7]], [[3, 4, 5]]]");
  CHECK_FAILS(usage_error, "must have 3 steps", flat().slice(0, 2).from_steps(flat()));
  CHECK_FAILS(usage_error, "step 0 must have 3 items, one a sequence, but has 2",
              flat().from_steps(flat()));
}

BOOST_AUTO_TEST_CASE(a_value_of_a_sequence_goes_with_each_of_its_steps) {
  const record_batch batch{flat(), column::of("id", {"a", "b", "c"})};
  const record_batch steps = batch.to_steps();
  check(steps["id"], R"([["b", "a", "c"], ["b", "a", "c"], ["b"]])");
  BOOST_TEST(steps.from_steps(batch) == batch);
  CHECK_FAILS(data_error, "column \"y\" must have length 3 at position 1, as column \"x\"",
              record_batch{flat(), rows().nest({0, 2, 4, 7}).renamed("y")}.to_steps());
}

BOOST_AUTO_TEST_CASE(sequences_are_assembled_from_the_rows_chosen_in_each_step) {
  const record_batch steps{column::of("x", lists{{10, 11}, {20, 21}, {30}})};
  check(steps.assemble({1, 0, 0, 0, 1}, {0, 3, 5})["x"], "[[11, 20, 30], [10, 21]]");
  CHECK_FAILS(usage_error, "choice 2 must be one of the 1 items of step 2, but is 1",
              steps.assemble({0, 0, 1}, {0, 3}));
  CHECK_FAILS(usage_error, "has 3 steps", steps.assemble({0, 0, 0, 0}, {0, 4}));
}

BOOST_AUTO_TEST_CASE(a_column_is_summed_over_batches) {
  using matrix = std::vector<std::vector<double>>;
  const std::vector<record_batch> batches{{column::of("cost", matrix{{1, 2}, {3, 4}})},
                                          {column::of("cost", matrix{{0.5}})}};
  BOOST_TEST(record_batch::sum(batches, "cost") == 10.5);
}

BOOST_AUTO_TEST_CASE(entries_are_read_as_the_types_they_were_made_of) {
  using deep = std::optional<std::vector<maybe>>;
  const std::vector<deep> made{{{1, {}}}, {}, std::vector<maybe>{}};
  const column subject = column::of("x", made);
  BOOST_TEST((subject.to_vector<deep>() == made));
  BOOST_TEST((record_batch{subject}.row(0).get<deep>("x") == made[0]));
  BOOST_TEST((column::of("m", ints{1, 2, 3, 4}, {2}).get<ints>(1) == ints{3, 4}));
  BOOST_TEST(column::of("t", {"a", "b"}).get<std::string>(1) == "b");
  CHECK_FAILS(data_error, "must have a value at position 1 of level 1", subject.get<ints>(0));
  CHECK_FAILS(usage_error, "is read as int32, but is int32[]", subject.get<int>(0));
  CHECK_FAILS(usage_error, "must be below its size, 3, but is 3", subject.get<deep>(3));
}

BOOST_AUTO_TEST_CASE(equality_looks_at_contents_and_not_at_the_order_of_columns) {
  const auto sample = [](double number, const char* text) {
    return levada::record().set("n", number).set("t", text);
  };
  BOOST_TEST(sample(NAN, "a") == sample(-NAN, "a"));
  BOOST_TEST(sample(0.0, "a") == levada::record().set("t", "a").set("n", -0.0));
  BOOST_TEST(sample(1, "a") != sample(1, "b"));
  BOOST_TEST(sample(1, "a") != sample(1, "a").erase("n"));
  BOOST_TEST(flat() != flat().renamed("y"));
  BOOST_TEST(flat() != rows().nest({0, 3, 5, 7}));
  BOOST_TEST(column::of("x", {maybe(0)}) != column::of("x", {maybe()}));
}

BOOST_AUTO_TEST_CASE(printing_is_short_and_escapes_text) {
  const std::vector<std::byte> raw{std::byte{'a'}, std::byte{0}, std::byte{255}};
  BOOST_TEST(shown(levada::record().set("t", "a\"\n").set("raw", raw).set("n", maybe())) ==
             R"({t: "a\"\n", raw: b"a\x00\xff", n: null})");
  BOOST_TEST(shown(record_batch{nested(), column::of("id", {8, 9})}) ==
             "2 records\n"
             "  x: int32[][] = [[[1, 2], [3, 4, 5]], [[6, 7]]]\n"
             "  id: int32 = [8, 9]");
  check(column::of("x", ints(12)), "[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, ... 2 more]");
  const std::string start(59, 'a');
  check(column::of("t", {start + "\u00e9b"}), "[\"" + start + "\"... 3 more bytes]");
}

BOOST_AUTO_TEST_CASE(a_devices_memory_is_never_read_on_the_host) {
  const auto on_device = [](const column& source) {
    levada::column_parts parts = source.parts();
    parts.device = levada::device::cuda(1);
    return column(source.name(), parts);
  };
  const record_batch batch{on_device(flat())};
  const std::string_view words = "column \"x\" must be on the host, but is on cuda:1";
  CHECK_FAILS(usage_error, words, batch["x"].values<int>());
  CHECK_FAILS(usage_error, words, batch.slice(0, 1));
  CHECK_FAILS(usage_error, words, batch.copy());
  CHECK_FAILS(usage_error, words, batch.take({0}));
  CHECK_FAILS(usage_error, words, batch.pad());
  CHECK_FAILS(usage_error, words, batch.pool(pooling::last));
  CHECK_FAILS(usage_error, words, batch.to_steps());
  CHECK_FAILS(usage_error, words, batch.group_by("x"));
  CHECK_FAILS(usage_error, words, batch.row(0));
  CHECK_FAILS(usage_error, words, batch["x"].sum());
  BOOST_TEST(shown(batch["x"]) == "x: int32[] = 3 on cuda:1");
  check(on_device(rows()).slice(2, 3).tensor().shape, {3});
}

BOOST_AUTO_TEST_CASE(memory_from_elsewhere_is_validated) {
  using levada::column_parts;
  const auto changed = [](const column& source, void (*change)(column_parts&)) {
    column_parts parts = source.parts();
    change(parts);
    return column("x", parts);
  };
  CHECK_FAILS(data_error, "must have 2 levels for its type int32[], but has 1",
              changed(flat(), [](column_parts& parts) { parts.levels.pop_back(); }));
  CHECK_FAILS(data_error, "the values must be 8 times 4 bytes, but are 28 bytes",
              changed(rows(), [](column_parts& parts) { parts.levels[0].count = 8; }));
  CHECK_FAILS(data_error, "the values must be aligned to 4 bytes",
              changed(rows(), [](column_parts& parts) {
                parts.levels[0].count = 1;
                parts.values = parts.values.slice(1, 4);
              }));
  CHECK_FAILS(data_error, "rows are too many", changed(rows(), [](column_parts& parts) {
                parts.type = "int32[4]";
                parts.levels[0].count = std::size_t{1} << 62U;
              }));
  CHECK_FAILS(data_error, "the values must be 0 or 1, but position 1 is 2",
              changed(column::of<std::uint8_t>("x", {1, 2}),
                      [](column_parts& parts) { parts.type = "bool"; }));
  CHECK_FAILS(data_error, "the null at position 1 of level 0 must be empty, but has length 3",
              changed(flat(), [](column_parts& parts) {
                parts.levels[0].nulls = column::of("nulls", {false, true, false}).parts().values;
              }));
}

BOOST_AUTO_TEST_CASE(one_string_is_read_only_where_there_is_exactly_one) {
  using word = std::optional<std::string>;
  const column words = column::of("w", {word("ab"), word(), word("c"), word("d")});
  const column grouped = words.nest({0, 1, 2, 4});
  BOOST_TEST(std::ranges::equal(grouped.bytes(0), std::vector{std::byte{'a'}, std::byte{'b'}}));
  CHECK_FAILS(data_error, "at position 1, but is null", words.text(1));
  CHECK_FAILS(data_error, "at position 1, but is null", grouped.text(1));
  CHECK_FAILS(data_error, "must have one value at position 2, but is text[] and has 2",
              grouped.text(2));
}

BOOST_AUTO_TEST_CASE(the_columns_of_a_batch_fit_each_other_and_its_schema) {
  const auto layout = levada::schema::parse("id: int32 required");
  const column with_null = column::of("id", {maybe(1), maybe()});
  record_batch batch(layout, {column::of("id", {1, 2})});
  CHECK_FAILS(usage_error, "must be {id: int32 required}, but are {x: int32}",
              record_batch(layout, {rows()}));
  CHECK_FAILS(data_error, "is required, but is null at position 1",
              record_batch(layout, {with_null}));
  CHECK_FAILS(data_error, "is required, but is null at position 1", batch.set(with_null));
  CHECK_FAILS(usage_error, "must have 2 entries, as the rest of the batch, but has 7",
              batch.set(rows()));
  levada::column_parts far = batch["id"].parts();
  far.device = levada::device::cuda(1);
  CHECK_FAILS(usage_error, "as the rest of the batch, but is on cuda:1",
              batch.set(column("far", far)));
  CHECK_FAILS(usage_error, "below the batch's size, 2, but is 2", batch.row(2));
  check(batch["id"], "[1, 2]");
  BOOST_TEST(batch.set(column::of("id", {3, 4})).schema() == layout);
  BOOST_TEST(record_batch::concat({record_batch(), record_batch()}) == record_batch());
}

BOOST_AUTO_TEST_CASE(a_batch_nests_all_columns_by_row_starts_and_pools_one_by_name) {
  const record_batch plain{rows(), rows().renamed("y")};
  const record_batch pooled =
      plain.nest_by_row_starts({{0, 5, 7}, {0, 2, 5, 7}}).pool("y", pooling::sum);
  BOOST_TEST(pooled["x"] == nested());
  check(pooled["y"], "[[3, 12], [13]]");
  CHECK_FAILS(data_error, "there are none", plain.nest_by_row_starts({longs{}}));
}

BOOST_AUTO_TEST_CASE(padding_is_no_object_and_its_mask_must_fit) {
  const column pairs = column::of("p", {std::pair(1, 2)}).nest({0, 1, 1}).pad().values;
  using pair = std::pair<int, int>;
  BOOST_TEST(pairs.object<pair>(0).second == 2);
  CHECK_FAILS(data_error, "must have an object, but has padding", pairs.object<pair>(1));
  levada::padded_column padded = flat().pad();
  padded.mask = flat().pad({.length = 4}).mask;
  CHECK_FAILS(usage_error, "must be 3 of bool[3], but is 3 of bool[4]", padded.unpad());
}

BOOST_AUTO_TEST_CASE(half_floats_are_gathered_shown_and_compared_as_numbers) {
  using levada::float16;
  const record_batch batch{column::of("h", {float16(0.0), float16(1.5)})};
  check(record_batch::from_records(batch.to_records())["h"], "[0, 1.5]");
  BOOST_TEST(batch["h"] == column::of("h", {float16(-0.0), float16(1.5)}));
  BOOST_TEST(batch["h"] != column::of("h", {float16(0.0), float16(2.5)}));
}

BOOST_AUTO_TEST_SUITE_END()
