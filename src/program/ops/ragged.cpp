// The stages on sequences.

#include <levada/stages/batch_by_tokens.hpp>
#include <levada/stages/bucket_by_length.hpp>
#include <levada/stages/chunk.hpp>
#include <levada/stages/fill_null.hpp>
#include <levada/stages/pack.hpp>
#include <levada/stages/pad.hpp>

#include "program/ops/declare.hpp"
#include "program/running/readers.hpp"

namespace levada::detail::programs {
namespace {

scalar padding_in(const op_call& call) { return scalar_of(call["value"]); }

/// It views the attributes.
std::vector<column_padding> own_paddings_in(const op_call& call) {
  std::vector<column_padding> paddings;
  if (call["values"].is(program_type::null)) {
    return paddings;
  }
  const auto& names = call["columns"].as<program_value::list>();
  const auto& values = call["values"].as<program_value::list>();
  if (values.size() != names.size()) {
    throw usage_error(R"("values" must have an item for each of "columns", but does not)");
  }
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (!values[index].is(program_type::null)) {
      paddings.push_back({names[index].as<std::string>(), scalar_of(values[index])});
    }
  }
  return paddings;
}

side side_in(const op_call& call, std::string_view name) {
  return static_cast<side>(choice_in(call, name, {"right", "left"}));
}

const reader<record>& records_in(const op_call& call) { return call.input().as<reader<record>>(); }

program_value attach_buckets(op_call& call) {
  return records_in(call) | levada::bucket_by_length(text_in(call, "column"),
                                                     items_in<std::int64_t>(call, "boundaries"),
                                                     items_in<std::int64_t>(call, "sizes"),
                                                     {flag_in(call, "drop_remainder")});
}

program_value attach_pad(op_call& call) {
  const pad_options options{padding_in(call),
                            count_in(call, "length"),
                            count_in(call, "multiple_of"),
                            side_in(call, "side"),
                            flag_in(call, "truncate"),
                            flag_in(call, "mask"),
                            side_in(call, "truncate_side")};
  return call.input().as<reader<record_batch>>() |
         (call["column"].is(program_type::null) ? levada::pad(options)
                                                : levada::pad(text_in(call, "column"), options));
}

program_value attach_pack(op_call& call) {
  const auto beyond = choice_in(call, "too_long", {"error", "split", "truncate"});
  const std::vector<column_padding> own = own_paddings_in(call);
  return records_in(call) |
         levada::pack(items_in<std::string>(call, "columns"), count_in(call, "length"),
                      {count_in(call, "open_rows"), static_cast<too_long>(beyond), padding_in(call),
                       own, flag_in(call, "cumulative_lengths")});
}

program_value attach_chunk(op_call& call) {
  const std::vector<column_padding> own = own_paddings_in(call);
  return records_in(call) |
         levada::chunk(items_in<std::string>(call, "columns"), count_in(call, "length"),
                       {flag_in(call, "pad_remainder"), padding_in(call), own,
                        flag_in(call, "segments"), flag_in(call, "cumulative_lengths")});
}

}  // namespace

void add_ragged_ops(op_table& table) {
  using enum attribute_type;
  const auto records = program_type::record_reader;
  const auto batches = program_type::batch_reader;
  const auto measured = needed("column", text, "The column whose length counts");
  const auto sequences = needed("columns", texts, "The columns to keep");
  const auto row_length = needed("length", count, "Of a row");
  const attribute_declaration padding{"value", value, "The padding; by default zero or empty"};
  const attribute_declaration own_paddings{"values", value,
                                           "A list with each column's own padding, or null"};
  const auto cumulative =
      off_by_default("cumulative_lengths", "Adds a list of 0 and where each segment ends");

  table.heading = "Sequences";
  add_stage(table,
            {"bucket_by_length",
             "Batches records of similar length.",
             {measured, needed("boundaries", counts, "[3, 5] makes [0, 3), [3, 5) and [5, inf)"),
              needed("sizes", counts, "A batch size for each bucket, or one for all"),
              off_by_default("drop_remainder", "Leaves out the short batches at the end")},
             records,
             batches},
            attach_buckets);
  add_stage(table,
            {"batch_by_tokens",
             "Batches neighbours while their number times the longest stays within a budget.",
             {measured, needed("budget", count, "The most tokens in a padded batch")},
             records,
             batches},
            [](op_call& call) {
              return records_in(call) |
                     levada::batch_by_tokens(text_in(call, "column"), count_in(call, "budget"));
            });
  add_stage(
      table,
      {"pad",
       "Pads each batch's lists to one length. It adds the columns NAME_length and NAME_mask.",
       {{"column", text, "By default, every column of lists"},
        padding,
        {"length", count, "By default, the batch's longest"},
        {"multiple_of", count, "Rounds that length up", 1},
        {"side", text, "Where the padding goes: right or left", "right"},
        off_by_default("truncate", "Cuts a list that is too long, which is otherwise an error"),
        {"mask", attribute_type::flag, "Whether to add the mask", true},
        {"truncate_side", text, "Which end is cut off: right or left", "right"}},
       batches,
       batches},
      attach_pad, columns_are::changed);
  add_stage(table,
            {"pack",
             "Fills rows of one length with whole sequences. It adds segment_ids and positions.",
             {sequences,
              row_length,
              {"open_rows", count, "The rows being filled at once", 16},
              {"too_long", text, "For a sequence beyond a row: error, split or truncate", "error"},
              padding,
              own_paddings,
              cumulative},
             records,
             records},
            attach_pack, columns_are::changed);
  add_stage(
      table,
      {"chunk",
       "Joins sequences end to end, and cuts rows of one length.",
       {sequences, row_length,
        off_by_default("pad_remainder", "Pads what is left to a last row, rather than drop it"),
        padding, own_paddings, off_by_default("segments", "Adds segment_ids and positions"),
        cumulative},
       records,
       records},
      attach_chunk, columns_are::changed);
  add_stage(table,
            {"fill_null",
             "Replaces each null value, and makes each null list empty.",
             {needed("columns", texts, "The columns to change"),
              {"value", value, "What stands for a null; by default zero or empty"}}},
            [](op_call& call) {
              return attach(call.input(), levada::fill_null(items_in<std::string>(call, "columns"),
                                                            padding_in(call)));
            });
}

}  // namespace levada::detail::programs
