#pragma once

#include <optional>
#include <string_view>

#include <levada/base/natural.hpp>
#include <levada/data/record.hpp>
#include <levada/data/schema.hpp>
#include <levada/formats/file_options.hpp>
#include <levada/formats/paths.hpp>
#include <levada/reader/reader.hpp>

namespace levada {

/// What is left unset is worked out for each file, from its start. Where that is ambiguous, the
/// error names the option that settles it.
struct csv_options {
  /// Unset, it is a comma, a semicolon, a tab or a bar.
  char separator = 0;
  /// Whether the first row has the columns' names. Unset, it has, but must not look like a record.
  std::optional<bool> header = {};
  /// Whether a field may be in quotes. Unset, it may, but in TSV only if a field needed them.
  std::optional<bool> quotes = {};
  /// The lines above the header.
  natural skip_rows = automatic;
  /// '.' or ','. Unset, it is a point, except that a file with semicolons may have commas.
  char decimal = 0;
  /// The mark between groups of three digits.
  char thousands = 0;
  /// Whether to drop the spaces around text. Unset, only if a space follows every separator.
  std::optional<bool> trim = {};
  /// The cells that are null in any column, in place of `NA` and its like among numbers.
  name_list nulls = {};

  /// The columns to read, in this order. The others are not looked at.
  name_list columns = {};
  /// As iconv names it. Empty for UTF-8.
  std::string_view encoding = {};
  /// How much of the input a schema is inferred from, or `everything`.
  natural infer_bytes = detail::default_infer_bytes;
  natural max_columns = detail::default_max_columns;

  // As in `file_options`.
  natural cycle = 1;
  bool indexed = false;
  std::string_view index_file = {};
  bool direct = false;
  natural max_record_bytes = detail::default_max_record_bytes;
  natural max_window_bytes = detail::default_max_window_bytes;

  /// As in `lines_options`.
  bool follow = false;

  /// Reads as `write_csv` writes, and guesses nothing. The first row is the header. A cell in
  /// quotes is text, and one without that is empty or `NA` is null.
  bool exact = false;

  /// A character, such as a backslash, that makes text of the quote, separator, line end or
  /// escape character after it.
  char escape = 0;
  /// Each blank row below the header is a record, where otherwise it is passed over.
  bool keep_empty_rows = false;
  /// A row may have too few fields, and its last columns are then missing.
  bool fill_short_rows = false;
  /// Each row starts with a name that has no place in the header, as R writes tables. It becomes
  /// `column_1`.
  bool row_names = false;
  /// How the schema's dates and timestamps are written, such as "%d/%m/%Y".
  std::string_view date_format = {};

  // As in `file_options`.
  bool shuffle_files = false;
  natural shuffle_seed = 0;
};

/// One record for each row of CSV or TSV files, with the columns and types that their start shows.
reader<record> read_csv(const paths& files, const csv_options& options = {});

/// The same with the columns of `layout`. They are found by name in any letter case, or by
/// position if there is no header. A list is one cell, such as "[1, 2]".
template <class = detail::after_options>
reader<record> read_csv(const paths& files, const schema& layout, const csv_options& options = {});

}  // namespace levada
