#pragma once

#include <levada/data/record.hpp>
#include <levada/formats/file_options.hpp>
#include <levada/formats/paths.hpp>

namespace levada {

struct lines_options {
  /// The files' encoding, by a name that iconv knows. Empty is UTF-8.
  std::string_view encoding = {};

  // As in `file_options`.
  natural cycle = 1;
  bool indexed = false;
  std::string_view index_file = {};
  bool direct = false;
  natural max_record_bytes = detail::default_max_record_bytes;
  natural max_window_bytes = detail::default_max_window_bytes;

  /// Reads one file from its start and then as it grows, across rotations, as `tail -F` does. The
  /// reader never ends, and it is resumable. The file need not exist yet.
  bool follow = false;

  // As in `file_options`.
  bool shuffle_files = false;
  natural shuffle_seed = 0;
};

/// A record for each line, with the field `text`. Lines end in LF or CRLF, or in CR in a file that
/// has no LF; the end is left out. A line that is not UTF-8 is a failed element.
reader<record> read_lines(const paths& files, const lines_options& options = {});

}  // namespace levada
