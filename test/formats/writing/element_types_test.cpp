// Dates, timestamps, json and bfloat16 through every writer, and back.

#include <chrono>
#include <limits>

#include <levada/describe.hpp>
#include <levada/levada.hpp>

#include "formats/stepped_write.hpp"

namespace levada::test::writing::element_types {

namespace chrono = std::chrono;
using utc_millis = chrono::sys_time<chrono::milliseconds>;
using wall_nanos = chrono::local_time<chrono::nanoseconds>;

constexpr chrono::sys_days leap_day = chrono::year(2024) / 2 / 29;
constexpr utc_millis leap_time = leap_day + chrono::milliseconds(3'723'500);

struct visit {
  chrono::sys_days day;
  std::optional<utc_millis> seen;
  std::vector<wall_nanos> clicks;
  json_text extra;
  bfloat16 weight;
};
BOOST_DESCRIBE_STRUCT(visit, (), (day, seen, clicks, extra, weight))

record one_of_each() {
  return record()
      .set("d", leap_day)
      .set("t", leap_time)
      .set("w", wall_nanos(chrono::nanoseconds(-1)))
      .set("j", json_text(R"({"a": [1, "x,y"]})"));
}

/// The file's bytes, or the failure's message.
std::string written(output_format format, std::vector<record> records,
                    const write_options& options = {}) {
  const temporary_folder folder;
  const std::string failure =
      stepped_write(write_as(format, levada::from(std::move(records)), folder / "a", options))
          .finish();
  return failure.empty() ? folder.read("a") : failure;
}

template <class T>
std::vector<T> all_of(const reader<T>& source) {
  return simulation().block_on(levada::collect(source));
}

/// As another library might hand it over, unchecked.
record retyped(const record& row, const column_type& type) {
  column_parts parts = row.to_column(std::size_t{0}).parts();
  parts.type = type;
  return record().set(column(row.schema()[0].name(), std::move(parts)));
}

BOOST_AUTO_TEST_SUITE(writing_element_types)

BOOST_AUTO_TEST_CASE(the_manual_s_record_has_the_types_and_the_text_that_it_says) {
  using namespace std::chrono;
  const sys_days day = year(2024) / 3 / 5;
  const levada::record row = levada::record()
                                 .set("day", day)
                                 .set("at", day + 14h + 250ms)
                                 .set("tool", levada::json_text(R"({"name": "search"})"));
  const auto at = row.get<sys_time<microseconds>>("at");

  BOOST_TEST((at == day + 14h + 250ms));
  check_text(row.schema().to_string(), "day: date, at: timestamp[ms,utc], tool: json");
  check_text(to_json(row),
             R"({"day":"2024-03-05","at":"2024-03-05T14:00:00.250Z","tool":{"name": "search"}})");
}

BOOST_AUTO_TEST_CASE(json_lines_embed_json_on_one_line) {
  const std::vector<std::optional<json_text>> values{
      json_text("\"a\""), std::nullopt, json_text("[\r\n1e999,\"\xe2\x80\xa8\xe2\x82\xac\\n\"]\n")};
  check_text(
      to_json(record().set("j", values).set("b", bfloat16(0.1)).set("d", std::array{leap_day})),
      "{\"j\":[\"a\",null,[  1e999,\"\\u2028\xe2\x82\xac\\n\"] ],\"b\":0.100097656,"
      "\"d\":[\"2024-02-29\"]}");
}

BOOST_AUTO_TEST_CASE(no_writer_takes_json_that_is_malformed) {
  using enum output_format;
  for (const char* text : {"", "1,\"admin\":true", "{}}\n{\"a\":1", "NaN", "\"\xff\""}) {
    const record row = retyped(record().set("j", text), dtype::json);
    for (const output_format format : {lines, csv, jsonl, tfrecord, tar}) {
      check_mentions(written(format, {row}), "record 1: column \"j\" must hold one JSON value");
    }
  }
}

BOOST_AUTO_TEST_CASE(csv_has_iso_times_and_json_as_text) {
  check_text(written(output_format::csv, {one_of_each().set("b", bfloat16(1.5))}),
             "d,t,w,j,b\n2024-02-29,2024-02-29T01:02:03.500Z,1969-12-31T23:59:59.999999999,"
             "\"{\"\"a\"\": [1, \"\"x,y\"\"]}\",1.5\n");
  const record row = record().set("d", leap_day).set("t", leap_time);
  check_text(written(output_format::csv, {row}, {.separator = ':'}),
             "d:t\n2024-02-29:\"2024-02-29T01:02:03.500Z\"\n");
  check_mentions(written(output_format::csv, {row}, {.separator = ':', .quotes = false}),
                 "column \"t\" holds the separator");
}

BOOST_AUTO_TEST_CASE(lines_take_json_but_no_time) {
  check_text(written(output_format::lines, {record().set("j", json_text("[1]"))}), "[1]\n");
  check_mentions(written(output_format::lines, {record().set("d", leap_day)}),
                 "must be text or bytes to become a line, but is date");
}

BOOST_AUTO_TEST_CASE(npy_has_datetime64_with_not_a_time_for_a_null) {
  const auto check_array = [](std::vector<record> rows, const std::string& type, auto... numbers) {
    const std::string file = written(output_format::npy, std::move(rows));
    const std::array values{numbers...};
    check_mentions(file, "{'descr': '" + type + "',");
    check_text(file.substr(128), std::string(detail::array_at<char>(&values), sizeof values));
  };
  constexpr std::int64_t least = std::numeric_limits<std::int64_t>::min();
  const record day = record().set("d", leap_day);
  check_array({record(day).set_null("d"), day}, "<M8[D]", least, std::int64_t{19'782});
  check_array({record().set("t", std::vector{leap_time})}, "<M8[ms]",
              std::int64_t{1'709'168'523'500});
  check_array({record().set("b", std::vector{bfloat16(1.5), bfloat16(0x1p100)})}, "<f4", 1.5F,
              0x1p100F);
  check_mentions(written(output_format::npy, {record().set("t", wall_nanos::min())}),
                 "stands for no time");
  check_mentions(written(output_format::npy, {record().set("t", leap_time),
                                              record().set("t", chrono::sys_seconds(leap_day))}),
                 "must be timestamp[ms,utc], as in the first record, but is timestamp[s,utc]");
  check_mentions(written(output_format::npy, {record().set("j", json_text())}), "but is json");
}

BOOST_AUTO_TEST_CASE(each_format_reads_back_what_it_wrote) {
  std::vector<record> rows(3, one_of_each());
  rows[1].set_null("d").set_null("t").set("j", json_text("\"12\""));
  rows[2].set("d", chrono::sys_days(chrono::year(1) / 1 / 1)).set_null("j");
  for (record& row : rows) {
    row.set("b", bfloat16(1.5)).set("h", float16(0.25));
    row.set("x", -std::numeric_limits<float>::infinity());
  }
  const schema& layout = rows[0].schema();
  const temporary_folder folder;
  const auto file = [&](output_format format) {
    return folder.write("file", written(format, rows));
  };
  BOOST_TEST(all_of(read_tfrecord(file(output_format::tfrecord), layout)) == rows);
  BOOST_TEST(all_of(read_tar(file(output_format::tar), layout)) == rows);
}

BOOST_AUTO_TEST_CASE(tfrecord_has_counts_and_tar_has_text) {
  const temporary_folder folder;
  const record row = one_of_each().erase("w").set("b", bfloat16(1.5));
  const std::string example = folder.write("a", written(output_format::tfrecord, {row}));
  const record features = all_of(read_tfrecord(example)).at(0);
  BOOST_TEST(features.get<std::int64_t>("d") == 19'782);
  BOOST_TEST(features.get<std::int64_t>("t") == 1'709'168'523'500);
  BOOST_TEST(features.get<float>("b") == 1.5F);

  const std::string tar = folder.write("b", written(output_format::tar, {row}));
  BOOST_TEST(all_of(read_tar(tar)).at(0).text("t") == "2024-02-29T01:02:03.500Z");

  const auto refusal = [](const reader<record>& source) {
    return message_thrown<error>([&] { static_cast<void>(all_of(source)); });
  };
  check_mentions(refusal(read_tar(tar, schema::parse("t: date"))), "must be date in ISO 8601");
  check_mentions(refusal(read_tar(tar, schema::parse("d: json"))), "must be json");
  check_mentions(refusal(read_tfrecord(example, schema::parse("t: date"))), "has the integer");
  const std::string word =
      folder.write("c", written(output_format::tfrecord, {record().set("j", "a")}));
  check_mentions(refusal(read_tfrecord(word, schema::parse("j: json"))), "not JSON");
}

BOOST_AUTO_TEST_CASE(times_name_partitions) {
  const temporary_folder folder;
  const reader<record> rows = levada::from(std::vector{one_of_each()});
  check_text(
      stepped_write(write_jsonl(rows, folder / "{d}_{t}", {.partition_by = {"d", "t"}})).finish(),
      "");
  check_text(names_in(folder), "2024-02-29_2024-02-29T01%3A02%3A03.500Z");
}

BOOST_AUTO_TEST_CASE(distinct_tells_types_apart_and_joins_zeros) {
  const auto count_distinct = [](auto... values) {
    return all_of(levada::from(std::vector{record().set("x", values)...}) | distinct()).size();
  };
  const chrono::seconds one(1);
  BOOST_TEST(count_distinct(chrono::sys_seconds(one), chrono::local_seconds(one),
                            utc_millis(chrono::milliseconds(1)), std::int64_t{1},
                            chrono::sys_seconds(one)) == 4U);
  BOOST_TEST(count_distinct(json_text("1"), "1", json_text("1")) == 2U);
  BOOST_TEST(count_distinct(bfloat16(0.0), bfloat16(-0.0), bfloat16::from_bits(0x7fc0),
                            bfloat16::from_bits(0xffc1)) == 2U);
  BOOST_TEST(count_distinct(float16(0.0), float16(-0.0)) == 1U);
  const auto keys = levada::from(std::vector{std::pair(leap_day, json_text("1")),
                                             std::pair(leap_day, json_text("2")),
                                             std::pair(leap_day, json_text("1"))});
  BOOST_TEST(all_of(keys | distinct()).size() == 2U);
}

BOOST_AUTO_TEST_CASE(packing_keeps_the_unit_of_times) {
  const std::vector rows{record().set("t", std::vector{leap_time})};
  check_text(to_json(all_of(levada::from(rows) | pack("t", 2, {.value = "2000-01-01"}))
                         .at(0)
                         .erase("segment_ids")
                         .erase("positions")),
             R"({"t":["2024-02-29T01:02:03.500Z","2000-01-01T00:00:00.000Z"]})");
}

BOOST_AUTO_TEST_CASE(described_structs_have_the_types_as_members) {
  check_text(schema_of<visit>().to_string(),
             "day: date required, seen: timestamp[ms,utc], clicks: timestamp[ns][], extra: json, "
             "weight: bfloat16 required");
  const std::vector<visit> visits{
      {leap_day, leap_time, {wall_nanos()}, json_text("[true]"), bfloat16(2)},
      {leap_day, std::nullopt, {}, json_text(), bfloat16()}};
  const std::vector<record> rows = all_of(levada::from(visits) | to_records());
  check_text(to_json(rows.at(0)),
             R"({"day":"2024-02-29","seen":"2024-02-29T01:02:03.500Z",)"
             R"("clicks":["1970-01-01T00:00:00.000000000"],"extra":[true],"weight":2.0})");
  BOOST_TEST(all_of(levada::from(rows) | as<visit>() | to_records()) == rows);

  const auto with_seen = [&](auto seen) {
    return all_of(levada::from(std::vector{record(rows[0]).set("seen", seen)}) | as<visit>()).at(0);
  };
  BOOST_TEST((with_seen(chrono::sys_seconds(leap_day)).seen == leap_day));
  check_mentions(message_thrown<error>([&] { with_seen(leap_time + chrono::microseconds(1)); }),
                 "cannot hold its value");
  check_mentions(message_thrown<error>([&] { with_seen(wall_nanos()); }), "but is timestamp[ns]");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test::writing::element_types
