// What each of Levada's own ops gives.

#include <array>

#include "program/program_test.hpp"

BOOST_AUTO_TEST_SUITE(ops)

using namespace levada::test;
using levada::task;

namespace {

/// Prints what each case's ops give. They start on line 3, after `before`.
task<void> expect_results(std::span<const run_case> cases, std::string_view before) {
  for (const run_case& each : cases) {
    const std::string ops =
        std::string(before) + ",\n" + std::string(each.ops) + ", {'op': 'print'}";
    const run_case printing{ops, each.output};
    auto checking = expect_outputs({&printing, 1});
    co_await std::move(checking);
  }
}

/// The variable "null" is null, and what comes before is 7.
constexpr std::string_view null_and_seven =
    "{'op': 'constant', 'value': false}, "
    "{'op': 'if', 'then': [{'op': 'constant', 'value': 1, 'out': 'null'}]}, "
    "{'op': 'constant', 'value': 7, 'out': 'seven'}";

constexpr std::array<run_case, 29> value_cases{{
    {"{'op': 'add', 'value': 1}, {'op': 'multiply', 'value': -2}, {'op': 'subtract', 'value': 0.5}",
     "-16.5"},
    {"{'op': 'divide', 'value': 7}", "1.0"},
    {"{'op': 'remainder', 'value': 4}", "3"},
    {"{'op': 'remainder', 'value': 0}", "p:3:1: remainder: the divisor must not be zero"},
    {"{'op': 'add', 'value': 9223372036854775801}",
     "p:3:1: add: the result for 7 and 9223372036854775801 must fit in 64 bits, but does not"},
    {"{'op': 'add', 'value': {'var': 'null'}}, {'op': 'is_null'}", "true"},
    {"{'op': 'equal', 'value': 7.0}", "true"},
    {"{'op': 'not_equal', 'value': 7}", "false"},
    {"{'op': 'less', 'value': 7}, {'op': 'not'}", "true"},
    {"{'op': 'at_most', 'value': 7}, {'op': 'and', 'value': true}", "true"},
    {"{'op': 'greater', 'value': 7}, {'op': 'or', 'value': false}", "false"},
    {"{'op': 'at_least', 'value': 7}, {'op': 'and', 'value': {'var': 'null'}}", "null"},
    {"{'op': 'or', 'in': 'null', 'value': true}", "true"},
    {"{'op': 'and', 'in': 'null', 'value': false}", "false"},
    {"{'op': 'constant', 'value': 9007199254740993}, {'op': 'greater', 'value': "
     "9007199254740992.0}",
     "true"},
    {"{'op': 'cast', 'type': 'text'}, {'op': 'less', 'value': '8'}", "true"},
    {"{'op': 'constant', 'value': [' 12', '1e2', true]}, {'op': 'cast', 'type': 'int8'}",
     "[12,100,1]"},
    {"{'op': 'multiply', 'value': 40}, {'op': 'cast', 'type': 'uint8'}",
     "p:3:34: cast: 280 does not fit the type uint8"},
    {"{'op': 'cast', 'type': 'bool'}", "p:3:1: cast: 7 does not fit the type bool"},
    {"{'op': 'divide', 'value': 2}, {'op': 'cast', 'type': 'int64'}",
     "p:3:31: cast: 3.5 does not fit the type int64; cast it with 'round'"},
    {"{'op': 'divide', 'value': 2}, {'op': 'cast', 'type': 'int64', 'round': true}", "4"},
    {"{'op': 'constant', 'value': 1e9}, {'op': 'cast', 'type': 'float16'}",
     "p:3:35: cast: 1000000000.0 does not fit the type float16"},
    {"{'op': 'constant', 'value': ' a  b\\tc '}, {'op': 'split'}", "['a','b','c']"},
    {"{'op': 'constant', 'value': 'a, , b, '}, {'op': 'split', 'separator': ', '}",
     "['a','','b','']"},
    {"{'op': 'constant', 'value': 'é'}, {'op': 'length'}", "2"},
    {"{'op': 'constant', 'value': [1, {'var': 'null'}, 0.5]}, {'op': 'sum'}", "1.5"},
    {"{'op': 'constant', 'value': [1, 7]}, {'op': 'contains', 'value': {'var': 'seven'}}", "true"},
    {"{'op': 'constant', 'value': 'gate'}, {'op': 'contains', 'value': 'ta'}", "false"},
    {"{'op': 'join', 'values': ['a', {'var': 'seven'}, {'var': 'null'}], 'separator': '-'}",
     "a-7-null"},
}};

/// The records {value: 0} to {value: 3}, which are also in "four".
constexpr std::string_view four_records = "{'op': 'range', 'end': 4, 'out': 'four'}";

constexpr std::array<run_case, 24> stage_cases{{
    {"{'op': 'range', 'first': 5, 'end': 0, 'step': -3, 'column': 'k'}", "{'k':5}; {'k':2}"},
    {"{'op': 'skip', 'count': 1}, {'op': 'take', 'count': 1}, {'op': 'repeat', 'passes': 2}",
     "{'value':1}; {'value':1}"},
    {"{'op': 'shard', 'rank': 1, 'world': 3, 'last_round': 'pad'}", "{'value':1}; {'value':0}"},
    {"{'op': 'permute'}, {'op': 'cache'}, {'op': 'prefetch'}, {'op': 'count'}", "4"},
    {"{'op': 'batch', 'size': 3, 'drop_remainder': true}, {'op': 'unbatch'}, {'op': 'count'}", "3"},
    {"{'op': 'window', 'size': 2, 'shift': 3}", "[{'value':0},{'value':1}]; [{'value':3}]"},
    {"{'op': 'skip', 'count': 3}, {'op': 'enumerate'}", "{'value':3,'index':0}"},
    {"{'op': 'take', 'count': 1, 'out': 'a'}, {'op': 'concat', 'in': ['a', 'four', 'a']}, {'op': "
     "'count'}",
     "6"},
    {"{'op': 'range', 'first': 9, 'end': 10, 'out': 'a'}, {'op': 'mix', 'in': ['four', 'a'], "
     "'weights': [0, 1]}",
     "{'value':9}"},
    {"{'op': 'range', 'end': 1, 'column': 'k', 'out': 'a'}, {'op': 'zip', 'in': ['four', 'a'], "
     "'shortest': true}",
     "{'value':0,'k':0}"},
    {"{'op': 'zip', 'in': ['four', 'four']}, {'op': 'skip_errors', 'limit': 0}, {'op': 'take', "
     "'count': 0}, {'op': 'count'}",
     "0"},
    {"{'op': 'take_while', 'body': [{'op': 'get', 'column': 'value'}, {'op': 'not_equal', 'value': "
     "1}]}",
     "{'value':0}"},
    {"{'op': 'batch', 'size': 3}, {'op': 'filter', 'body': [{'op': 'length'}, {'op': 'less', "
     "'value': 3}]}",
     "[{'value':3}]"},
    {"{'op': 'flat_map', 'body': [{'op': 'get', 'column': 'value', 'out': 'n'}, {'op': 'range', "
     "'end': {'var': 'n'}}]},"
     "{'op': 'batch', 'size': 9}, {'op': 'for_each', 'body': [{'op': 'get', 'column': 'value'}, "
     "{'op': 'print'}]},"
     "{'op': 'count', 'in': 'four'}",
     "[0,0,1,0,1,2]; 4"},
    {"{'op': 'batch', 'size': 3}, {'op': 'flat_map', 'body': []}, {'op': 'skip', 'count': 2}",
     "{'value':2}; {'value':3}"},
    {"{'op': 'take', 'count': 2}, {'op': 'interleave', 'cycle': 2, 'body': [{'op': 'take', 'in': "
     "'four', 'count': 2}]}",
     "{'value':0}; {'value':0}; {'value':1}; {'value':1}"},
    {"{'op': 'take', 'count': 1}, {'op': 'set', 'column': 'a', 'value': [1, 0.5]}, {'op': 'set', "
     "'column': 'b', 'value': 'x'},"
     "{'op': 'rename', 'from': ['a', 'b'], 'to': ['b', 'a']}, {'op': 'drop', 'columns': 'value'}",
     "{'b':[1.0,0.5],'a':'x'}"},
    {"{'op': 'skip', 'count': 3}, {'op': 'batch', 'size': 2}, {'op': 'cast', 'column': 'value', "
     "'type': 'text', 'into': 't'},"
     "{'op': 'split', 'column': 't'}, {'op': 'select', 'columns': ['t', 'value']}",
     "[{'t':['3'],'value':3}]"},
    {"{'op': 'take', 'count': 1}, {'op': 'set', 'column': 'value', 'value': [1, 2], 'type': "
     "'uint8[3]'}",
     "p:3:29: set: the type uint8[3] needs 3 items where there are 2"},
    {"{'op': 'take', 'count': 1}, {'op': 'set', 'column': 'value', 'value': [1, 2], 'type': "
     "'uint8[2]'},"
     "{'op': 'cast', 'column': 'value', 'type': 'float32'}",
     "{'value':[1.0,2.0]}"},
    {"{'op': 'set', 'column': 'value', 'value': [1, 2]}, {'op': 'chunk', 'columns': 'value', "
     "'length': 5, 'pad_remainder': true, 'value': 9}",
     "{'value':[1,2,1,2,1]}; {'value':[2,1,2,9,9]}"},
    {"{'op': 'take', 'count': 1}, {'op': 'set', 'column': 'value', 'value': [7]}, {'op': 'pack', "
     "'columns': 'value', 'length': 2}",
     "{'value':[7,0],'segment_ids':[1,0],'positions':[0,0]}"},
    {"{'op': 'set', 'column': 'value', 'value': [1, 2]}, {'op': 'batch_by_tokens', 'column': "
     "'value', 'budget': 5}, {'op': 'count'}",
     "2"},
    {"{'op': 'take', 'count': 1}, {'op': 'set', 'column': 'v', 'value': [1]}, {'op': 'batch', "
     "'size': 1},"
     "{'op': 'pad', 'column': 'v', 'length': 2, 'side': 'left'}",
     "[{'value':0,'v':[0,1],'v_length':1,'v_mask':[false,true]}]"},
}};

}  // namespace

LEVADA_THREADED_TEST(on_values) { co_await expect_results(value_cases, null_and_seven); }

LEVADA_THREADED_TEST(on_readers_and_columns) { co_await expect_results(stage_cases, four_records); }

LEVADA_THREADED_TEST(each_written_format_is_read_back_by_a_later_op) {
  const temporary_folder folder;
  for (const char* const format : {"lines", "jsonl", "tfrecord", "tar"}) {
    const levada::program both = program_of(
        "{'op': 'range', 'end': 3, 'column': 'text'}, {'op': 'cast', 'column': 'text', 'type': "
        "'text'}");
    const std::string stem = folder / format;
    both.root().append(std::string("write_") + format,
                       {{"path", stem + "-{}.gz"}, {"records_per_shard", 2}});
    both.root().append("print");
    both.root().append("list_files", {{"paths", stem + "-*"}});
    both.root().append("count");
    both.root().append("print");
    both.root().append(std::string("read_") + format, {{"paths", stem + "-*"}});
    both.root().append("select", {{"columns", "text"}});
    both.root().append("skip", {{"count", 2}});
    both.root().append("print");
    const std::string output = co_await output_of(both);
    expect_text(output, with_quotes(format == std::string("tfrecord") ? "3; 2; {'text':['2']}"
                                                                      : "3; 2; {'text':'2'}"));
  }
}

BOOST_AUTO_TEST_SUITE_END()
