#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <levada/data/detail/record_builder.hpp>
#include <levada/stages/detail/sequence_stage.hpp>
#include <levada/stages/padding_list.hpp>

#include "stages/grouping/kept_scalar.hpp"

namespace levada::detail {

/// The columns that a row has beside those of its sequences.
struct added_columns {
  bool segments;  ///< Segment ids and positions.
  bool cumulative_lengths;
};

/// The rows that `pack` or `chunk` makes.
struct row_format {
  /// Throws `usage_error` for names or a length that no row can have.
  row_format(const char* stage_name, const column_names& chosen, std::uint64_t row_length,
             scalar padding, const padding_list& own_paddings, added_columns more);

  /// For a recipe's arguments.
  [[nodiscard]] std::string describe() const;

  const char* stage;
  std::vector<std::string> columns;
  std::size_t length;
  kept_scalar value;
  std::vector<std::optional<kept_scalar>> own_values;  ///< For each column.
  added_columns added;
};

/// A part of a record's sequences.
struct sequence_piece {
  const record* source;
  std::size_t first;
  std::size_t count;
};

/// Makes records of one format from pieces of others.
class row_maker {
 public:
  explicit row_maker(const row_format& format) noexcept : format_(format) {}

  /// The length that the record's sequences share. Throws if it has none that can go in a row.
  /// `ordinal` numbers it, for the message.
  [[nodiscard]] std::size_t length_of(const record& source, std::uint64_t ordinal) const;

  /// The same of a record that has passed that check.
  [[nodiscard]] std::size_t known_length_of(const record& source) const;

  /// One or more pieces, end to end, and padding after them.
  [[nodiscard]] record make(std::span<const sequence_piece> pieces);

 private:
  void prepare_for(const schema& input);
  void write_column(std::size_t index, std::span<const sequence_piece> pieces);
  void write_segments(std::span<const sequence_piece> pieces);
  void write_cumulative_lengths(std::span<const sequence_piece> pieces);

  const row_format& format_;
  schema input_;
  std::optional<record_builder> builder_;
  std::vector<std::string> paddings_;  // One element for each column.
};

}  // namespace levada::detail
