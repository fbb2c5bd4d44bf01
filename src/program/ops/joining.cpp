// The stages of several inputs.

#include <tuple>
#include <utility>

#include <fmt/format.h>

#include <levada/stages/concat.hpp>
#include <levada/stages/merge.hpp>
#include <levada/stages/mix.hpp>
#include <levada/stages/zip.hpp>

#include "program/ops/declare.hpp"
#include "program/running/readers.hpp"
#include "program/words.hpp"

namespace levada::detail::programs {
namespace {

/// Calls `join` with a vector of the typed readers in the input.
template <class Join>
program_value with_readers(const op_call& call, Join join) {
  const auto& given = call.input().as<program_value::list>();
  return with_reader(given.at(0), [&]<class T>(const reader<T>& /*first*/) {
    std::vector<reader<T>> sources;
    for (const program_value& each : given) {
      if (each.type() != given[0].type()) {
        throw usage_error(fmt::format("the inputs must be of one type, but are {} and {}",
                                      describe(given[0]), describe(each)));
      }
      sources.push_back(each.as<reader<T>>());
    }
    return join(sources);
  });
}

program_value join_by_mix(op_call& call) {
  const mix_options options{
      count_in(call, "seed"),
      static_cast<mix_until>(choice_in(call, "until", {"last_exhausted", "first_exhausted"})),
      flag_in(call, "weights_may_change")};
  std::vector<double> weights;
  for (const program_value& each : call["weights"].as<program_value::list>()) {
    weights.push_back(each.number());
  }
  return with_readers(call, [&]<class T>(const std::vector<reader<T>>& sources) {
    if (call["length"].is(program_type::null)) {
      return levada::mix(sources, weights, options);
    }
    if constexpr (std::same_as<T, record>) {
      return levada::mix(sources, weights, text_in(call, "length"), options);
    }
    throw usage_error(R"("length" needs readers of records, but these give batches)");
  });
}

record side_by_side(std::tuple<record, record>&& pair) {
  auto& [left, right] = pair;
  for (const field& each : right.schema()) {
    if (left.has(each.name())) {
      throw data_error(
          fmt::format("zip's inputs must have distinct columns, but two have {}; "
                      "rename one",
                      cite(each.name())));
    }
    left.set(right.to_column(each.name()));
  }
  return std::move(left);
}

program_value join_by_zip(op_call& call) {
  const auto& given = call.input().as<program_value::list>();
  reader<record> joined = given.at(0).as<reader<record>>();
  for (const program_value& each : std::span(given).subspan(1)) {
    joined = levada::zip(joined, each.as<reader<record>>(), {flag_in(call, "shortest")}) |
             levada::map(&side_by_side);
  }
  return joined;
}

void add_joining(op_table& table, op_declaration declared, op_function join, columns_are columns) {
  table.add({.declared = std::move(declared),
             .plain = std::move(join),
             .infer = attach_early(columns),
             .gathers = true});
}

}  // namespace

void add_joining_ops(op_table& table) {
  const auto readers = program_type::reader;
  const auto records = program_type::record_reader;
  add_joining(
      table, {"concat", "Reads one reader after the other.", {}, readers, readers},
      [](op_call& call) {
        return with_readers(call, [](const auto& sources) { return levada::concat(sources); });
      },
      columns_are::kept);
  add_joining(
      table,
      {"merge",
       "Reads several readers at once, and gives their elements as they arrive.",
       {},
       readers,
       readers},
      [](op_call& call) {
        return with_readers(call, [](const auto& sources) { return levada::merge(sources); });
      },
      columns_are::kept);
  add_joining(
      table,
      {"mix",
       "Draws each element from one of several readers, by weight.",
       {needed("weights", attribute_type::numbers, "One for each reader"),
        seed_attribute(),
        {"until", attribute_type::text, "When it ends: last_exhausted or first_exhausted",
         "last_exhausted"},
        {"length", attribute_type::text,
         "A column; the weights are then shares of its total length"},
        off_by_default("weights_may_change", "Lets a checkpoint resume with other weights")},
       readers,
       readers},
      join_by_mix, columns_are::kept);
  add_joining(table,
              {"zip",
               "Joins the columns of one record from each reader.",
               {off_by_default("shortest",
                               "Ends with the shortest; otherwise unequal lengths are an error")},
               records,
               records},
              join_by_zip, columns_are::changed);
}

}  // namespace levada::detail::programs
