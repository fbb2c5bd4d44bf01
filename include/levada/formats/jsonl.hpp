#pragma once

#include <string_view>

#include <levada/base/natural.hpp>
#include <levada/data/record.hpp>
#include <levada/data/schema.hpp>
#include <levada/formats/file_options.hpp>
#include <levada/formats/paths.hpp>
#include <levada/reader/reader.hpp>

namespace levada {

struct jsonl_options {
  /// The paths to read, in this order; "m" stands for "m.r" too. The others are not looked at.
  name_list columns = {};
  /// As iconv names it. Empty for UTF-8.
  std::string_view encoding = {};
  /// How much of the input a schema is inferred from. It may be `everything`.
  natural infer_bytes = detail::default_infer_bytes;
  /// How deep objects and lists may nest, up to 1,000.
  natural max_depth = detail::default_max_depth;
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

  /// Infers the type `json` for what holds objects or has no one type, rather than a column for
  /// each path, or text. `write_jsonl` then writes such values as they were.
  bool nested = false;
  /// Gives each object as it is written, on one line, in the one text column `data`.
  bool raw = false;
  /// As in `csv_options`.
  std::string_view date_format = {};

  // As in `file_options`.
  bool shuffle_files = false;
  natural shuffle_seed = 0;
};

/// One record for each line, which holds a JSON object. A column is named by its path, and has a
/// level for each list on the way: `{"m":[{"r":"a"},{"r":"b"}]}` gives `m.r`, a list of texts.
reader<record> read_jsonl(const paths& files, const jsonl_options& options = {});

/// The same with the columns of `layout`. One of type `text` takes a string as it is and any other
/// value as JSON text. One of type `json` takes every value as JSON text.
template <class = detail::after_options>
reader<record> read_jsonl(const paths& files, const schema& layout,
                          const jsonl_options& options = {});

}  // namespace levada
