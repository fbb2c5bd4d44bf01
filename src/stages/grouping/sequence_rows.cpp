#include "stages/grouping/sequence_rows.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>

#include <fmt/format.h>

#include <levada/base/error.hpp>

#include "data/support.hpp"

namespace levada::detail {
namespace {

constexpr std::string_view segment_ids_name = "segment_ids";
constexpr std::string_view positions_name = "positions";
constexpr std::string_view cumulative_lengths_name = "cumulative_lengths";

void append_piece(column_writer& out, const column_type& type, field_view field,
                  const sequence_piece& piece) {
  const field_elements all = elements_of(type, field);
  const std::size_t first = piece.first * type.row_size();
  const std::size_t count = piece.count * type.row_size();
  if (is_stored_as_number(type.element())) {
    out.append_numbers(all.values.data() + (first * width_of(type.element())), count);
    return;
  }
  for (std::size_t index = first; index < first + count; ++index) {
    const auto start = static_cast<std::size_t>(index == 0 ? 0 : all.string_ends[index - 1]);
    const auto end = static_cast<std::size_t>(all.string_ends[index]);
    out.append_string(as_chars(all.values.subspan(start, end - start)));
  }
}

/// Fills the writer's one row.
void append_padding(column_writer& out, std::string_view element) {
  while (out.elements() < out.type().row_size()) {
    is_stored_as_number(out.type().element()) ? out.append_numbers(element.data(), 1)
                                              : out.append_string(element);
  }
}

}  // namespace

row_format::row_format(const char* stage_name, const column_names& chosen, std::uint64_t row_length,
                       scalar padding, const padding_list& own_paddings, added_columns more)
    : stage(stage_name),
      columns(chosen.names),
      length(row_length),
      value(padding),
      own_values(columns.size()),
      added(more) {
  constexpr std::size_t longest = std::numeric_limits<std::int32_t>::max();
  if (length == 0 || length > longest) {
    throw usage_error(
        fmt::format("{}'s length must be from 1 to {}, but is {}", stage, longest, length));
  }
  at_least_one(columns.size(), fmt::format("the number of {}'s columns", stage));
  for (const std::string& name : columns) {
    if (std::ranges::count(columns, name) > 1 ||
        (added.segments && (name == segment_ids_name || name == positions_name)) ||
        (added.cumulative_lengths && name == cumulative_lengths_name)) {
      throw usage_error(fmt::format("{} would give the column {} twice", stage, in_quotes(name)));
    }
  }
  for (const auto& [name, own] : own_paddings.items()) {
    const auto index = static_cast<std::size_t>(std::ranges::find(columns, name) - columns.begin());
    if (index == columns.size() || own_values[index]) {
      throw usage_error(fmt::format(
          "{}'s .values must name each of its columns at most once, but {} {}", stage,
          in_quotes(name), index == columns.size() ? "is none of them" : "comes twice"));
    }
    own_values[index].emplace(own);
  }
}

std::string row_format::describe() const {
  std::string text;
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const std::optional<kept_scalar>& own = own_values[index];
    text += in_quotes(columns[index]) + (own ? " with " + own->to_string() : "") + ", ";
  }
  return fmt::format("{}{}, with {}{}", text, length, value.to_string(),
                     added.cumulative_lengths ? ", cumulative_lengths" : "");
}

std::size_t row_maker::length_of(const record& source, std::uint64_t ordinal) const {
  std::optional<std::size_t> shared;
  for (const std::string& name : format_.columns) {
    const auto subject = [&] {
      return fmt::format("{}: column {} of record {}", format_.stage, in_quotes(name), ordinal);
    };
    const std::size_t index = source.schema().index_of(name);
    const column_type& type = source.schema().fields()[index].type();
    if (type.depth() == 0) {
      continue;
    }
    if (type.depth() > 1 || type.element() == dtype::object) {
      throw usage_error(fmt::format("{} must be one list of numbers or strings, but is {}",
                                    subject(), type.to_string()));
    }
    const field_view field = source.block()->view(index);
    if (field.state == field_state::nested &&
        payload_reader(field.data).read_level().nulls != nullptr) {
      throw data_error(subject() + " must have no null in its list, but has one");
    }
    const std::size_t length = source.length(name);
    if (length != shared.value_or(length)) {
      throw data_error(fmt::format("{} must have length {}, as the columns before it, but has {}",
                                   subject(), *shared, length));
    }
    shared = length;
  }
  if (!shared) {
    throw usage_error(fmt::format("{} must be given a column of lists, but record {} has {}",
                                  format_.stage, ordinal, summary_of(source.schema())));
  }
  return *shared;
}

std::size_t row_maker::known_length_of(const record& source) const {
  return source.length(*std::ranges::find_if(format_.columns, [&](const std::string& name) {
    return source.schema()[name].type().depth() != 0;
  }));
}

record row_maker::make(std::span<const sequence_piece> pieces) {
  if (!builder_ || pieces.front().source->schema() != input_) {
    prepare_for(pieces.front().source->schema());
  }
  builder_->reset();
  for (std::size_t index = 0; index < format_.columns.size(); ++index) {
    write_column(index, pieces);
  }
  if (format_.added.segments) {
    write_segments(pieces);
  }
  if (format_.added.cumulative_lengths) {
    write_cumulative_lengths(pieces);
  }
  return builder_->finish();
}

void row_maker::prepare_for(const schema& input) {
  builder_.reset();
  paddings_.clear();
  std::vector<field> fields;
  for (const std::string& name : format_.columns) {
    const column_type& type = input[name].type();
    if (type.depth() == 0) {
      fields.emplace_back(name, type.with_depth(1));
      paddings_.emplace_back();
      continue;
    }
    std::vector<std::size_t> shape = type.shape();
    shape.insert(shape.begin(), format_.length);
    fields.emplace_back(name, type.with_depth(0).with_shape(std::move(shape)));
    const kept_scalar padding = format_.own_values[paddings_.size()].value_or(format_.value);
    paddings_.push_back(
        scalar_access::encode(padding.get(), type, "the padding of column " + in_quotes(name)));
  }
  if (format_.added.segments) {
    const column_type type(dtype::int32, 0, {format_.length});
    fields.emplace_back(std::string(segment_ids_name), type);
    fields.emplace_back(std::string(positions_name), type);
  }
  if (format_.added.cumulative_lengths) {
    fields.emplace_back(std::string(cumulative_lengths_name), column_type(dtype::int32, 1));
  }
  input_ = input;
  builder_.emplace(schema(std::move(fields)));
}

void row_maker::write_column(std::size_t index, std::span<const sequence_piece> pieces) {
  const std::string& name = format_.columns[index];
  const column_type& type = input_[name].type();
  column_writer& out = builder_->write(index);
  for (const sequence_piece& piece : pieces) {
    const schema& layout = piece.source->schema();
    const std::size_t from = layout.index_of(name);
    if (layout != input_ && layout[from].type() != type) {
      throw data_error(fmt::format("{}: column {} must be {} in every record, but is {} in one",
                                   format_.stage, in_quotes(name), type.to_string(),
                                   layout[from].type().to_string()));
    }
    if (type.depth() == 0) {
      out.append_entries(piece.source->to_column(from).parts(), 0, 0, 1);
    } else {
      append_piece(out, type, piece.source->block()->view(from), piece);
    }
  }
  if (type.depth() != 0) {
    append_padding(out, paddings_[index]);
  }
}

void row_maker::write_segments(std::span<const sequence_piece> pieces) {
  const auto zeros_for = [&](std::size_t index) {
    void* const place = builder_->write(index).extend(format_.length);
    return static_cast<std::int32_t*>(std::memset(place, 0, format_.length * sizeof(std::int32_t)));
  };
  std::int32_t* ids = zeros_for(format_.columns.size());
  std::int32_t* positions = zeros_for(format_.columns.size() + 1);
  for (std::int32_t id = 1; const sequence_piece& piece : pieces) {
    ids = std::fill_n(ids, piece.count, id++);
    std::iota(positions, positions + piece.count, 0);
    positions += piece.count;
  }
}

void row_maker::write_cumulative_lengths(std::span<const sequence_piece> pieces) {
  column_writer& out = builder_->write(builder_->layout().size() - 1);
  std::int32_t end = 0;
  out.append(end);
  for (const sequence_piece& piece : pieces) {
    out.append(end += static_cast<std::int32_t>(piece.count));
  }
}

}  // namespace levada::detail
