#pragma once

#include <string_view>

#include <levada/data/record.hpp>
#include <levada/formats/file_options.hpp>
#include <levada/formats/paths.hpp>

namespace levada {

struct binary_options {
  /// Passes over this many bytes at the start of each file, after decompression.
  natural header_bytes = 0;
  bool big_endian = false;
  /// Recognises compression by a file's first bytes. Turn it off if a plain file may start alike.
  bool decompress = true;

  // The rest are those of `file_options`.
  natural cycle = 1;
  bool indexed = false;
  std::string_view index_file = {};
  bool direct = false;
  natural max_record_bytes = detail::default_max_record_bytes;
  natural max_window_bytes = detail::default_max_window_bytes;
  bool shuffle_files = false;
  natural shuffle_seed = 0;
};

/// A record for each row of flat files of numbers, in the field `value`. `row` is the type and the
/// shape of one, such as "uint16[2048]". A file that ends within a row is an error. With
/// `.indexed`, the size of a file says where its rows are, so there is no scan.
reader<record> read_binary(const paths& files, const column_type& row,
                           const binary_options& options = {});

}  // namespace levada
