#pragma once

// Finds the rows and fields of CSV, 64 bytes at a time. A quote opens only at the start of a field,
// so where a row ends depends on all that came before it: every text here starts at a row.
// All texts must be followed by `block_padding`.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/table/numbers.hpp"

namespace levada::detail {

struct csv_dialect {
  char separator = ',';
  bool quotes = true;
  /// Spaces around a field are no part of it.
  bool trim = false;
  /// A carriage return ends a row by itself.
  bool return_ends_row = false;
  /// Makes text of a quote, a separator, a line end or itself. 0 if there is none.
  char escape = 0;
  bool keeps_blank_rows = false;
  number_style numbers = {};

  [[nodiscard]] char line_end() const noexcept { return return_ends_row ? '\r' : '\n'; }
};

/// How far a text has been searched, and whether that place is in quotes.
struct csv_position {
  std::size_t offset = 0;
  bool quoted = false;
  /// Just behind the last closing quote, where another quote is an escaped one.
  std::size_t closed = 0;
  /// Just behind an escape character that is not escaped itself.
  bool escaped = false;
};

/// The size of the whole rows at the front of `text`. If that is 0, `position` lets a call with a
/// longer text carry on.
std::size_t whole_csv_rows(std::string_view text, const csv_dialect& dialect,
                           csv_position& position) noexcept;

enum class quote_fault : std::uint8_t { none, text_follows, never_closed };

struct csv_row {
  std::uint32_t first_field;
  /// Exact up to the scanner's `max_fields`.
  std::uint32_t fields;
  quote_fault fault;
};

/// Splits whole rows into fields, a stretch at a time so that they are still in the cache when
/// they are converted. It leaves out blank rows, which have only spaces and separators, unless
/// the dialect keeps them.
class csv_scanner {
 public:
  csv_scanner(const csv_dialect& dialect, std::size_t max_fields,
              std::size_t stretch_bytes) noexcept
      : dialect_(dialect), max_fields_(max_fields), stretch_bytes_(stretch_bytes) {}

  void start(std::string_view text) noexcept {
    text_ = text;
    stretch_ = text.substr(0, 0);
  }

  /// Moves to the next stretch, or gives false at the end.
  bool next();

  [[nodiscard]] std::string_view stretch() const noexcept { return stretch_; }
  [[nodiscard]] std::span<const csv_row> rows() const noexcept {
    return {rows_.data(), row_count_};
  }

  /// Where a row starts and ends in the text. The end is behind its line end.
  [[nodiscard]] std::size_t start_of(const csv_row& row) const noexcept {
    return stretch_offset() + starts_[row.first_field];
  }
  [[nodiscard]] std::size_t end_of(const csv_row& row) const noexcept {
    return std::min(stretch_offset() + starts_[row.first_field + row.fields], text_.size());
  }

  /// The fields at one position of every row, as they are in the file: with quotes and spaces.
  class field_access {
   public:
    std::string_view operator()(const csv_row& row) const noexcept {
      const std::uint32_t* const start = starts_ + row.first_field;
      std::string_view field(text_ + start[0], start[1] - start[0] - 1);
      while (may_be_last_ && field.ends_with('\r')) {
        field.remove_suffix(1);
      }
      return field;
    }

   private:
    friend csv_scanner;
    field_access(const char* text, const std::uint32_t* starts, bool may_be_last) noexcept
        : text_(text), starts_(starts), may_be_last_(may_be_last) {}

    const char* text_;
    const std::uint32_t* starts_;
    bool may_be_last_;
  };

  /// `fewest_fields` is the least that any of the rows has.
  [[nodiscard]] field_access fields_at(std::size_t position,
                                       std::size_t fewest_fields) const noexcept {
    return {stretch_.data(), starts_.data() + position, position + 1 >= fewest_fields};
  }

  [[nodiscard]] std::string_view field(const csv_row& row, std::size_t position) const noexcept {
    return fields_at(position, row.fields)(row);
  }

  [[nodiscard]] bool is_blank(const csv_row& row) const noexcept;

 private:
  [[nodiscard]] std::size_t stretch_offset() const noexcept {
    return static_cast<std::size_t>(stretch_.data() - text_.data());
  }

  template <class Vectors>
  std::size_t find_fields(std::string_view rest);
  void find_rows(std::string_view rest, std::size_t count);
  void keep_every_row(std::span<const std::uint32_t> row_ends) noexcept;
  void mark_faults() noexcept;

  csv_dialect dialect_;
  std::size_t max_fields_;
  std::size_t stretch_bytes_;
  std::string_view text_;
  std::string_view stretch_;
  std::vector<std::uint32_t> starts_;    // of the fields, in the stretch; then one past the last
  std::vector<std::uint32_t> row_ends_;  // as indexes of `starts_`
  std::vector<csv_row> rows_;
  std::size_t row_count_ = 0;
  std::vector<std::uint32_t> stray_quotes_;
  bool ends_in_quotes_ = false;
};

/// A field of a row without a fault, less its quotes and, if the dialect trims, its spaces.
struct csv_cell {
  std::string_view text;
  /// Any quotes in `text` are doubled.
  bool quoted = false;

  csv_cell(std::string_view field, const csv_dialect& dialect) noexcept
      : text(dialect.trim ? without_blanks(field) : field),
        quoted(dialect.quotes && text.starts_with('"')) {
    if (quoted) {
      text = text.substr(1, text.rfind('"') - 1);
    }
  }
};

/// The text of a cell with its doubled quotes single, and without the escape characters that have
/// done their work. It views `text` or `scratch`.
std::string_view unescape_cell(std::string_view text, bool quoted, const csv_dialect& dialect,
                               std::string& scratch);

}  // namespace levada::detail
