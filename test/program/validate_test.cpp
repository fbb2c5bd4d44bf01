#include <array>

#include "program/program_test.hpp"

BOOST_AUTO_TEST_SUITE(validation)

using namespace levada::test;
using levada::program;

namespace {

/// Each case's ops start line 3, after a reader "rows" of known columns and an integer "n".
void expect_one_problem_each(std::span<const run_case> cases, std::string_view more = {}) {
  const std::string before =
      "{'op': 'constant', 'value': 3, 'out': 'n'}, "
      "{'op': 'read_csv', 'paths': 'absent.csv', 'schema': 'id: int64, name: text', 'out': "
      "'rows'},\n";
  for (const run_case& each : cases) {
    const std::string found = problems_of(program_of(before + std::string(each.ops), more));
    expect_part(found, each.output);
    BOOST_TEST((found.find('\n') == std::string::npos && found.empty() == each.output.empty()),
               found);
  }
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_wrong_name_is_given_with_its_place_and_the_nearest_right_one) {
  constexpr std::array<run_case, 13> cases{{
      {"{'op': 'shufle'}, {'op': 'batch', 'size': 1}",
       "p:3:1: there is no op 'shufle'; did you mean 'shuffle'?"},
      {"{'op': 'BATCH'}", "did you mean 'batch'?"},
      {"{'op': 'transmogrify'}", "`levada ops` lists them"},
      {"{'op': 'batch', 'szie': 1}",
       "p:3:17: batch: there is no attribute 'szie'; did you mean 'size'?"},
      {"{'op': 'take', 'n': 1}", "no attribute 'n'; there are: count"},
      {"{'op': 'print', 'in': 'row'}",
       "p:3:17: print: there is no variable 'row'; did you mean 'rows'?"},
      {"{'op': 'take', 'count': {'var': 'm'}}", "p:3:16: take: there is no variable 'm'"},
      {"{'op': 'range', 'end': 1, 'in': 'rows'}", "p:3:27: range: there is no slot 'input'"},
      {"{'op': 'rename', 'from': 'id', 'to': 'key'}, {'op': 'batch', 'size': 2},\n"
       "{'op': 'select', 'columns': 'id'}",
       "p:4:1: select: "},
      {"{'op': 'filter', 'body': [\n{'op': 'get', 'column': 'ID'}]}", "p:4:1: get: "},
      {"{'op': 'filter', 'body': [\n{'op': 'length', 'column': 'nme'}, {'op': 'less', 'value': "
       "1}]}",
       "p:4:1: length: "},
      {"{'op': 'set', 'column': 'n', 'value': 1, 'type': 'int8'},\n{'op': 'split', 'column': 'n'}",
       "p:4:1: split: the column must be text, but is int8"},
      {"{'op': 'shard', 'last_round': 'fill'}",
       "'last_round' must be one of keep, drop, pad, but is 'fill'"},
  }};
  expect_one_problem_each(cases);
}

BOOST_AUTO_TEST_CASE(a_wrong_type_or_value_is_found_before_the_run) {
  constexpr std::array<run_case, 32> cases{{
      {"{'op': 'batch'}", "p:3:1: batch: the attribute 'size', a count, must be given"},
      {"{'op': 'batch', 'size': '8'}", "p:3:17: batch: 'size' must be a count, but is '8'"},
      {"{'op': 'batch', 'size': -1}", "must be a count, but is -1"},
      {"{'op': 'batch', 'size': 1.5}", "must be a count, but is 1.5"},
      {"{'op': 'batch', 'size': 1e3}", ""},
      {"{'op': 'batch', 'size': 0}", "p:3:1: batch: "},
      {"{'op': 'batch', 'size': {'var': 'rows'}}", "but variable 'rows' is a reader of records"},
      {"{'op': 'batch', 'size': [{'op': 'copy'}]}", "must be a count, but is a block"},
      {"{'op': 'batch', 'in': 'n', 'size': 1}",
       "p:3:17: batch: the input 'n' must be a reader of records, but is an integer"},
      {"{'op': 'unbatch'}",
       "must be a reader of batches, but what comes before it gives a reader of records"},
      {"{'op': 'permute'}", "p:3:1: permute: "},
      {"{'op': 'shard', 'rank': 2, 'world': 2}", "p:3:1: shard: "},
      {"{'op': 'mix', 'in': ['rows', 'rows'], 'weights': 1}", "p:3:1: mix: "},
      {"{'op': 'batch', 'size': 1, 'out': 'b'}, {'op': 'concat', 'in': ['rows', 'b']}",
       "of one type"},
      {"{'op': 'select', 'columns': ['id', 2]}", "must be a list of texts, but holds 2"},
      {"{'op': 'cast', 'column': 'id', 'type': 'long'}", "p:3:1: cast: "},
      {"{'op': 'split'}", "'column' must be given"},
      {"{'op': 'split', 'column': 'id'}", "must be text, but is int64"},
      {"{'op': 'read_csv', 'paths': 'a', 'separator': ';;'}", "one ASCII character"},
      {"{'op': 'write_jsonl', 'path': 'a', 'records_per_shard': 5}", "{}"},
      {"{'op': 'filter', 'body': [{'op': 'get', 'column': 'id'}]}",
       "p:3:18: filter: the block 'body' must end in an op that gives a boolean, but gives an "
       "integer"},
      {"{'op': 'filter', 'body': [{'op': 'get', 'column': 'name'}, {'op': 'less', 'value': 1}]}",
       "'value' must be text, but is 1"},
      {"{'op': 'if', 'in': 'n', 'then': []}", "must be a boolean, but is an integer"},
      {"{'op': 'for_each', 'body': [], 'parallel_iterations': 0}", "at least 1"},
      {"{'op': 'shard', 'rank': 1}", "'rank' and 'world' must be given together"},
      {"{'op': 'rename', 'from': ['id', 'name'], 'to': 'key'}",
       "'from' and 'to' must have as many names"},
      {"{'op': 'cast', 'column': 'id', 'type': 'int8[]'}", "'type' must be without brackets"},
      {"{'op': 'split', 'column': 'name', 'separator': ''}", "'separator' must not be empty"},
      {"{'op': 'for_each', 'body': [{'op': 'length'}]}",
       "length: 'column' must be given for a record"},
      {"{'op': 'constant', 'value': 'a'}, {'op': 'length', 'column': 'id'}",
       "length: 'column' must be given for a record, and only then"},
      {"{'op': 'take', 'count': 1, 'in': ['rows', 'rows']}", "take: an input must be one variable"},
      {"{'op': 'take', 'count': 1, 'out': ['a', 'b']}", "take: an output must be one variable"},
  }};
  expect_one_problem_each(cases);
}

BOOST_AUTO_TEST_CASE(a_variable_is_set_before_it_is_read_and_only_where_it_may_be) {
  constexpr std::array<run_case, 13> cases{{
      {"{'op': 'print', 'in': 'late'}, {'op': 'copy', 'in': 'n', 'out': 'late'}",
       "'late' must be set before it is read"},
      {"{'op': 'for_each', 'body': [{'op': 'copy', 'out': 'row'}]}, {'op': 'print', 'in': 'row'}",
       "no variable 'row'"},
      {"{'op': 'for_each', 'body': []}, {'op': 'print'}", "no op before it gives one"},
      {"{'op': 'element'}", "must be in a block that is given elements"},
      {"{'op': 'map', 'body': [{'op': 'copy', 'out': 'n'}]}", "must set only its own variables"},
      {"{'op': 'for_each', 'body': [{'op': 'copy', 'out': 'n'}]}",
       "'n' must stay a value in a loop"},
      {"{'op': 'copy', 'out': 'single'}",
       "variable 'single' must be a record, but is set to a reader"},
      {"{'op': 'copy', 'out': 'ids'}",
       "must have the columns {id: int64}, but has {id: int64, name: text}"},
      {"{'op': 'drop', 'columns': 'name', 'out': 'ids'}", ""},
      {"{'op': 'for_each', 'body': {'parameters': {'p': 1}, 'ops': []}}",
       "must be in the outermost block"},
      {"{'op': 'is_null', 'in': 'n'}, {'op': 'if', 'then': [], 'out': 'x'}",
       "both blocks must end"},
      {"{'op': 'for_each', 'body': {'name': 'a', 'ops': [{'op': 'copy', 'out': 'x'}]}},"
       "{'op': 'for_each', 'in': 'rows', 'body': {'forward': 'a', 'ops': [{'op': 'copy', 'out': "
       "'x'}]}}",
       "can only be read"},
      {"{'op': 'map', 'body': {'name': 'a', 'ops': [{'op': 'copy', 'out': 'x'}]}},"
       "{'op': 'for_each', 'body': {'forward': 'a', 'ops': [{'op': 'print', 'in': 'x'}]}}",
       "must be set before it is read"},
  }};
  expect_one_problem_each(cases,
                          "'variables': {'single': 'record', 'ids': {'schema': 'id: int64'}},");
}

BOOST_AUTO_TEST_CASE(every_problem_is_listed_and_one_that_an_edit_made_has_a_path) {
  const program edited = program_of("{'op': 'range'}");
  edited.root().append("for_each").add_block("body").append("prnt");
  expect_text(
      problems_of(edited),
      with_quotes("p:2:1: range: the attribute 'end', an integer, must be given, but is not\n"
                  "ops[1].body[0]: there is no op 'prnt'; did you mean 'print'?"));
  for (int count = 0; count < 50; ++count) {
    edited.root().append("nothing");
  }
  BOOST_TEST(edited.validate().size() == 20U);
}

BOOST_AUTO_TEST_CASE(a_parameter_may_lack_its_value_until_the_program_is_compiled) {
  const program counting = program_of("{'op': 'range', 'end': {'var': 'end'}}",
                                      "'variables': {'end': {'kind': 'value', 'default': null}},");
  const auto with = [&](const levada::program_values& arguments) {
    return error_of(
        [&] { static_cast<void>(levada::compile(counting, {.arguments = arguments})); });
  };
  expect_text(problems_of(counting), "");
  expect_part(with({}), "p:2:17: range: parameter 'end' has no default");
  expect_part(with({{"edn", 1}}), "no parameter 'edn'; did you mean 'end'?");
  expect_part(with({{"end", "ten"}}), "must be an integer, but variable 'end' is 'ten'");
  expect_part(with({{"end", levada::record()}}), "must be a value, but is set to a record");
  expect_text(with({{"end", 10}}), "no error");
}

BOOST_AUTO_TEST_CASE(a_list_is_a_default_like_any_other) {
  const auto selecting = [](const std::string& names) {
    return problems_of(
        program_of("{'op': 'read_csv', 'paths': 'absent.csv', 'schema': 'id: int64, name: text'},\n"
                   "{'op': 'select', 'columns': {'var': 'kept'}}",
                   "'parameters': {'kept': " + names + "},"));
  };
  expect_text(selecting("['name', 'id']"), "");
  expect_part(selecting("['name', 'age']"), "'age'");
  expect_part(selecting("['name', 2]"), "must be a list of texts");
}

BOOST_AUTO_TEST_CASE(the_columns_of_a_record_or_a_batch_that_is_an_argument_are_known) {
  const program getting =
      program_of("{'op': 'get', 'in': 'given', 'column': 'age'}", "'parameters': {'given': null},");
  const auto with = [&](const levada::program_value& given) {
    return error_of(
        [&] { static_cast<void>(levada::compile(getting, {.arguments = {{"given", given}}})); });
  };
  const std::array rows{levada::record().set("id", 1)};
  expect_part(with(rows[0]), "p:2:1: get: ");
  expect_part(with(levada::record_batch::from_records(rows)), "p:2:1: get: ");
  expect_text(with(levada::record().set("age", 1)), "no error");
}

BOOST_AUTO_TEST_CASE(a_long_name_is_cited_in_part_and_cut_between_characters) {
  const std::string start(79, 'a');
  const program misnamed = program_of("{'op': '" + start + "é" + std::string(1000, 'b') + "'}");
  expect_part(problems_of(misnamed), "there is no op '" + start + "'...");
}

BOOST_AUTO_TEST_CASE(a_very_long_chain_is_validated_without_a_deep_stack) {
  std::string ops = "{'op': 'range', 'end': 1}";
  for (int count = 0; count < 3000; ++count) {
    ops += ", {'op': 'skip', 'count': 0}";
  }
  const program chain = program_of(ops);
  expect_text(problems_of(chain), "");
  expect_part(error_of([&] { static_cast<void>(levada::compile(chain).reader<levada::record>()); }),
              "at most 1000 stages");
}

BOOST_AUTO_TEST_SUITE_END()
