#include "formats/writing/encoder.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "formats/writing/field_tree.hpp"
#include "formats/writing/output_plan.hpp"
#include "formats/writing/row_groups.hpp"

namespace levada::detail {

void record_encoder::append(const record& element, std::string_view encoded, encoding_state& state,
                            byte_vector& out) {
  if (adopted_ != element.schema()) [[unlikely]] {
    adopted_.reset();
    has_own_order_ = false;
    for (const field& column : element.schema()) {
      if (column.type().element() == dtype::object) {
        refuse_column(column,
                      "must hold numbers or strings, but holds C++ objects; erase it first");
      }
    }
    adopt(element.schema());
    adopted_ = element.schema();
  }
  if (has_own_order_ && !encoded.empty()) {
    out.append(encoded.data(), encoded.size());
    ++state.records;
    return;
  }
  const std::size_t before = out.size();
  try {
    encode(element, state, out);
  } catch (...) {
    out.truncate(before);
    throw;
  }
  ++state.records;
  if (!encoded.empty()) {
    has_own_order_ = state.layout.empty() || std::ranges::equal(state.layout, element.schema(), {},
                                                                &field::name, &field::name);
  }
}

std::unique_ptr<record_encoder> make_encoder(const output_plan& plan) {
  if (plan.batches) {
    return make_row_spooler();
  }
  const write_options& options = plan.options;
  switch (*plan.format) {
    case output_format::lines:
      return make_lines_encoder();
    case output_format::jsonl:
      return make_jsonl_encoder(options);
    case output_format::tfrecord:
      return make_tfrecord_encoder(options);
    case output_format::csv:
      return make_csv_encoder(options);
    case output_format::npy:
      return make_npy_encoder();
    case output_format::tar:
      break;
  }
  return make_tar_encoder();
}

std::string_view name_of(output_format format) noexcept {
  switch (format) {
    case output_format::lines:
      return "lines";
    case output_format::jsonl:
      return "jsonl";
    case output_format::tfrecord:
      return "tfrecord";
    case output_format::csv:
      return "csv";
    case output_format::npy:
      return "npy";
    case output_format::tar:
      break;
  }
  return "tar";
}

void refuse_column(const field& column, std::string_view reason) {
  throw data_error(fmt::format("column {} {}", in_quotes(column.name()), reason));
}

void require_one_column(const schema& layout, std::string_view use) {
  if (layout.size() != 1) {
    throw data_error(
        fmt::format("a record must have one column to become {}, but has {}; pick one with {}", use,
                    summary_of(layout), the_option("columns")));
  }
}

void require_one_string(const schema& layout, std::string_view use) {
  require_one_column(layout, use);
  if (!is_one_string(layout[0].type())) {
    refuse_column(layout[0], fmt::format("must be text or bytes to become {}, but is {}", use,
                                         layout[0].type().to_string()));
  }
}

std::string_view string_of(const record& element, std::size_t column) {
  const field_tree value(element, column);
  if (value.is_null()) {
    refuse_column(element.schema()[column], "must have a value, but is null; give it a default");
  }
  return value.checked_string_at(0);
}

}  // namespace levada::detail
