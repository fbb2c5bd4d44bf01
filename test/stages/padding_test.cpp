// What `pack`, `chunk`, `pad` and `fill_null` put beside the data.

#include <optional>

#include "stages/stages_test.hpp"

namespace levada::test {
namespace {

using int_row = std::vector<int>;

reader<record> labelled_sequences(const std::vector<int_row>& all) {
  std::vector<record> rows;
  rows.reserve(all.size());
  for (const int_row& each : all) {
    rows.push_back(record()
                       .set("tokens", each)
                       .set("labels", each)
                       .set("weights", std::vector<float>(each.size(), 1)));
  }
  return levada::from(std::move(rows));
}

bool has_ints(const record& row, std::string_view name, const int_row& wanted) {
  return std::ranges::equal(row.values<int>(name), wanted);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(paddings)

BOOST_AUTO_TEST_CASE(each_packed_column_may_have_its_own_padding) {
  const auto packed = levada::pack(
      {"tokens", "labels", "weights"}, 5,
      {.value = 9, .values = {{"labels", -100}, {"weights", 0}}, .cumulative_lengths = true});
  const record row = read_all(labelled_sequences({{1, 2}, {3}}) | packed).at(0);
  BOOST_TEST(has_ints(row, "tokens", {1, 2, 3, 9, 9}));
  BOOST_TEST(has_ints(row, "labels", {1, 2, 3, -100, -100}));
  BOOST_TEST(row.values<float>("weights").back() == 0);
  BOOST_TEST(has_ints(row, "cumulative_lengths", {0, 2, 3}));

  BOOST_TEST(
      says(error_of([] { std::ignore = levada::pack("tokens", 5, {.values = {{"label", 1}}}); }),
           "\"label\" is none of them"));
  const std::vector<column_padding> twice{{"tokens", 1}, {"tokens", 2}};
  BOOST_TEST(says(error_of([&] { std::ignore = levada::chunk("tokens", 5, {.values = twice}); }),
                  "comes twice"));
  BOOST_TEST(says(error_of([] {
                    std::ignore =
                        levada::chunk("cumulative_lengths", 5, {.cumulative_lengths = true});
                  }),
                  "twice"));
}

BOOST_AUTO_TEST_CASE(chunks_can_tell_their_segments) {
  const auto source = labelled_sequences({{1, 2, 3}, {4, 5}, {6}});
  const std::vector<record> rows = read_all(source | levada::chunk({"tokens", "labels"}, 4,
                                                                   {.pad_remainder = true,
                                                                    .values = {{"labels", -1}},
                                                                    .segments = true,
                                                                    .cumulative_lengths = true}));
  BOOST_TEST_REQUIRE(rows.size() == 2U);
  BOOST_TEST(has_ints(rows[0], "segment_ids", {1, 1, 1, 2}));
  BOOST_TEST(has_ints(rows[0], "positions", {0, 1, 2, 0}));
  BOOST_TEST(has_ints(rows[0], "cumulative_lengths", {0, 3, 4}));
  BOOST_TEST(has_ints(rows[1], "tokens", {5, 6, 0, 0}));
  BOOST_TEST(has_ints(rows[1], "labels", {5, 6, -1, -1}));
  BOOST_TEST(has_ints(rows[1], "segment_ids", {1, 2, 0, 0}));
  BOOST_TEST(has_ints(rows[1], "cumulative_lengths", {0, 1, 2}));

  const record plain =
      read_all(source | levada::chunk("tokens", 4, {.cumulative_lengths = true})).at(0);
  BOOST_TEST(plain.schema().to_string() == "tokens: int32[4], cumulative_lengths: int32[]");
}

BOOST_AUTO_TEST_CASE(either_end_can_be_cut_off) {
  const auto batches = labelled_sequences({{1, 2, 3}, {4}}) | levada::batch(2);
  const auto padded = [&](side padding, side cut) {
    const pad_options options{.length = 2, .side = padding, .truncate = true, .truncate_side = cut};
    const record_batch batch = read_all(batches | levada::pad("tokens", options)).at(0);
    const std::span<const int> values = batch["tokens"].values<int>();
    return numbers(values.begin(), values.end());
  };
  BOOST_TEST(same(padded(side::right, side::right), {1, 2, 4, 0}));
  BOOST_TEST(same(padded(side::right, side::left), {2, 3, 4, 0}));
  BOOST_TEST(same(padded(side::left, side::left), {2, 3, 0, 4}));
}

BOOST_AUTO_TEST_CASE(nulls_are_filled_alike_in_records_and_batches) {
  using items = std::vector<std::optional<int>>;
  const record_batch holes{
      column::of("one", items{1, {}, {}, 4}),
      column::of("list",
                 std::vector<std::optional<items>>{items{{}, 2}, std::nullopt, items{}, items{3}}),
      column::of("text",
                 std::vector<std::optional<std::string>>{std::nullopt, "a", std::nullopt, "bc"})};
  const record_batch wanted{column::of("one", {1, -1, -1, 4}),
                            column::of("list", std::vector<int_row>{{-1, 2}, {}, {}, {3}}),
                            column::of("text", std::vector<std::string>{"?", "a", "?", "bc"})};
  const auto rows = levada::from(holes.to_records());
  const auto fill_numbers = levada::fill_null({"one", "list"}, -1);
  const auto fill_text = levada::fill_null("text", std::string("?"));
  BOOST_TEST(read_all(rows | fill_numbers | fill_text | levada::batch(4)).at(0) == wanted);
  BOOST_TEST(read_all(rows | levada::batch(4) | fill_numbers | fill_text).at(0) == wanted);
  BOOST_TEST(holes["list"].slice(1, 3).fill_null(-1) == wanted["list"].slice(1, 3));
  BOOST_TEST(holes["one"].slice(2, 2).fill_null(-1) == wanted["one"].slice(2, 2));
  BOOST_TEST(says(error_of([&] { std::ignore = holes["one"].fill_null("?"); }), "the filling of"));
  BOOST_TEST(says(error_of([&] { read_all(rows | levada::fill_null("none")); }), "\"none\""));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test
