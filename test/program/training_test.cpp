// The ops for lanes, splits, mixing by length and padding.

#include <array>

#include <fmt/format.h>

#include <levada/runtime/simulation.hpp>
#include <levada/stages/collect.hpp>

#include "program/program_test.hpp"

namespace levada::test {

BOOST_AUTO_TEST_SUITE(training_ops)

LEVADA_TEST(each_passes_its_options_on) {
  static constexpr std::array<run_case, 8> cases{{
      {R"({'op': 'shard_lanes', 'count': 4, 'rank': 1, 'world': 2, 'body': [
            {'op': 'get', 'column': 'index', 'out': 'i'}, {'op': 'range', 'first': {'var': 'i'}, 'end': 4}]},
          {'op': 'print'})",
       "{'value':1}; {'value':3}; {'value':2}; {'value':3}"},
      {R"({'op': 'range', 'end': 50, 'out': 'all'}, {'op': 'split_by', 'columns': 'value', 'to': 0.3, 'out': 'a'},
          {'op': 'split_by', 'in': 'all', 'columns': 'value', 'from': 0.3, 'out': 'b'},
          {'op': 'concat', 'in': ['a', 'b']}, {'op': 'count'}, {'op': 'print'},
          {'op': 'count', 'in': 'a'}, {'op': 'less', 'value': 25}, {'op': 'print'})",
       "50; true"},
      {R"({'op': 'range', 'end': 900}, {'op': 'permute', 'reshuffle': false}, {'op': 'take', 'count': 5},
          {'op': 'repeat', 'passes': 3}, {'op': 'distinct'}, {'op': 'count'}, {'op': 'print'})",
       "5"},
      {R"({'op': 'range', 'end': 99}, {'op': 'set', 'column': 'x', 'value': [1], 'out': 'short'},
          {'op': 'set', 'column': 'x', 'value': [1, 2, 3, 4], 'out': 'long'},
          {'op': 'mix', 'in': ['short', 'long'], 'weights': [1, 1], 'length': 'x', 'weights_may_change': true},
          {'op': 'take', 'count': 50}, {'op': 'filter', 'body': [{'op': 'length', 'column': 'x'}, {'op': 'equal', 'value': 4}]},
          {'op': 'count'}, {'op': 'print'})",
       "10"},
      {R"({'op': 'range', 'end': 1}, {'op': 'set', 'column': 'x', 'value': [1, 2]}, {'op': 'set', 'column': 'y', 'value': [3, 4]},
          {'op': 'chunk', 'columns': ['x', 'y'], 'length': 3, 'pad_remainder': true, 'values': [7, -100],
           'segments': true, 'cumulative_lengths': true}, {'op': 'print'})",
       "{'x':[1,2,7],'y':[3,4,-100],'segment_ids':[1,1,0],'positions':[0,1,0],"
       "'cumulative_lengths':[0,2]}"},
      {R"({'op': 'range', 'end': 1}, {'op': 'set', 'column': 'x', 'value': [1]},
          {'op': 'pack', 'columns': 'x', 'length': 2, 'values': [5], 'cumulative_lengths': true},
          {'op': 'select', 'columns': ['x', 'cumulative_lengths']}, {'op': 'print'})",
       "{'x':[1,5],'cumulative_lengths':[0,1]}"},
      {R"({'op': 'range', 'end': 1}, {'op': 'set', 'column': 'x', 'value': [1, 2, 3]}, {'op': 'batch', 'size': 1},
          {'op': 'pad', 'length': 2, 'truncate': true, 'truncate_side': 'left'},
          {'op': 'select', 'columns': 'x'}, {'op': 'print'})",
       "[{'x':[2,3]}]"},
      {R"({'op': 'constant', 'value': false}, {'op': 'if', 'then': [{'op': 'constant', 'value': 1, 'out': 'null'}]},
          {'op': 'range', 'end': 1}, {'op': 'set', 'column': 'x', 'value': [1, {'var': 'null'}]},
          {'op': 'fill_null', 'columns': 'x', 'value': 8}, {'op': 'print'})",
       "{'value':0,'x':[1,8]}"},
  }};
  co_await expect_outputs(cases);
}

BOOST_AUTO_TEST_CASE(lanes_of_files_merge_and_resume_on_other_ranks) {
  const temporary_folder folder;
  for (const std::string name : {"a", "b", "c", "d"}) {
    folder.write(name, fmt::format("{0}0\n{0}1\n", name));
  }
  const auto rows = [&](int rank, int world) {
    const std::string ops = fmt::format(
        R"({{'op': 'shard_lanes', 'count': 4, 'rank': {}, 'world': {}, 'out': 'rows', 'body': [
              {{'op': 'get', 'column': 'index', 'out': 'i'}},
              {{'op': 'read_lines', 'paths': '{}', 'rank': {{'var': 'i'}}, 'world': 4, 'shuffle_files': true}}]}})",
        rank, world, folder / "*");
    return compile(program_of(ops)).reader<record>("rows");
  };
  const auto after_three = [&](int rank) -> task<checkpoint> {
    stream<record> opened = rows(rank, 2).open();
    for (int left = 3; left != 0; --left) {
      co_await opened.next();
    }
    co_return opened.checkpoint();
  };
  simulation ranks;
  const checkpoint all =
      checkpoint::merge({ranks.block_on(after_three(0)), ranks.block_on(after_three(1))});
  const std::vector<record> rest = ranks.block_on(collect(rows(0, 1).open({.from = all})));
  BOOST_TEST_REQUIRE(rest.size() == 2U);
  BOOST_TEST((rest[0].text("text") == "c1" && rest[1].text("text") == "d1"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test
