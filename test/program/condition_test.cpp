#include <initializer_list>

#include <fmt/format.h>

#include <levada/base/random.hpp>
#include <levada/runtime/runtime.hpp>

#include "program/program_test.hpp"

namespace levada::test {
namespace {

constexpr std::string_view mixed_rows = R"(
    {"id": 0, "n": 1, "x": 0.5, "s": "a", "b": true, "l": [1]}
    {"id": 1, "n": 2, "x": 2.0, "s": "b", "b": false, "l": []}
    {"id": 2, "n": 9007199254740993, "x": NaN, "s": "", "b": null, "l": [2]}
    {"id": 3, "n": null, "x": 9007199254740992.0, "s": null, "b": true, "l": null}
    {"id": 4, "n": -1, "x": null, "s": "ab", "b": false, "l": [3]})";

const char* one_of(random_generator& random, std::initializer_list<const char*> choices) {
  return std::data(choices)[random.below(choices.size())];
}

/// Now and then its column is missing or a list, or its value of another type.
std::string random_comparison(random_generator& random, std::string_view row) {
  const char* column = one_of(random, {"n", "x", "n", "x", "s", "b"});
  const char* const value =
      *column == 's'   ? one_of(random, {"'a'", "''", "'ab'"})
      : *column == 'b' ? one_of(random, {"true", "false"})
                       : one_of(random, {"2", "0.5", "9007199254740992.0", "9007199254740993",
                                         "{'var': 'two'}", "{'var': 'null'}"});
  if (random.below(20) == 0) {
    column = one_of(random, {"absent", "l", "s"});
  }
  return fmt::format(
      "{{'op': 'get', 'in': '{}', 'column': '{}'}}, {{'op': '{}', 'value': {}", row, column,
      one_of(random, {"equal", "not_equal", "less", "at_most", "greater", "at_least"}), value);
}

std::string random_condition(random_generator& random) {
  std::string ops = "{'op': 'element', 'out': 'row'}, " + random_comparison(random, "row");
  for (std::uint64_t more = random.below(4); more != 0; --more) {
    if (random.below(3) == 0) {
      ops += "}, {'op': 'not'";
    } else {
      ops += ", 'out': 'so_far'}, " + random_comparison(random, "row");
      ops += fmt::format("}}, {{'op': '{}', 'value': {{'var': 'so_far'}}",
                         one_of(random, {"and", "or"}));
    }
  }
  return ops + '}';
}

/// The ids of the rows that pass, and then any error.
std::string ids_where(runtime& runner, const std::string& path, const std::string& condition) {
  const std::string ops = fmt::format(
      "{{'op': 'range', 'end': 2}}, {{'op': 'count', 'out': 'two'}}, {{'op': 'read_jsonl', "
      "'paths': '{}'}},"
      "{{'op': 'filter', 'body': [{}]}},\n"
      "{{'op': 'for_each', 'body': [{{'op': 'get', 'column': 'id'}}, {{'op': 'print'}}]}}",
      path, condition);
  return runner.block_on(output_of(program_of(ops, "'variables': {'null': {}},")));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(conditions_on_columns)

BOOST_AUTO_TEST_CASE(numbers_compare_exactly_and_null_never_passes) {
  const temporary_folder folder;
  const std::string path = folder.write("rows.jsonl", mixed_rows);
  runtime runner;
  const auto ids = [&](std::string_view column, std::string_view rest) {
    return ids_where(runner, path,
                     fmt::format("{{'op': 'get', 'column': '{}'}}, {}", column, rest));
  };
  expect_text(ids("n", "{'op': 'greater', 'value': 9007199254740992.0}"), "2");
  expect_text(ids("x", "{'op': 'not_equal', 'value': {'var': 'two'}}"), "0; 2; 3");
  expect_text(ids("s", "{'op': 'less', 'value': 'b'}, {'op': 'not'}"), "1");
  expect_part(ids("s", "{'op': 'less', 'value': 1}"), "cannot be compared");
}

BOOST_AUTO_TEST_CASE(the_short_way_agrees_with_calling_each_op) {
  const temporary_folder folder;
  const std::string path = folder.write("rows.jsonl", mixed_rows);
  runtime runner;
  random_generator random(1);
  int answered = 0;
  for (int round = 0; round < 300; ++round) {
    const std::string condition = random_condition(random);
    BOOST_TEST_INFO_SCOPE(condition);
    const std::string found = ids_where(runner, path, condition);
    // This op changes no answer, but compares no column, so the block takes the long way.
    expect_text(found, ids_where(runner, path, condition + ", {'op': 'equal', 'value': true}"));
    answered += !found.empty() && found.find(':') == std::string::npos ? 1 : 0;
  }
  BOOST_TEST(answered > 150);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test
