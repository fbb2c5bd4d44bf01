#pragma once

#include <levada/data/record.hpp>
#include <levada/formats/file_options.hpp>
#include <levada/formats/paths.hpp>

namespace levada {

struct tar_options {
  /// Reads only these fields, in this order.
  name_list columns = {};
  /// How much of the input, once decompressed, decides the schema: at least 1,000 samples, unless
  /// it is a pipe. It may be `everything`.
  natural infer_bytes = detail::default_infer_bytes;
  natural max_columns = detail::default_max_columns;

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

/// A record for each WebDataset sample: neighbouring members whose names agree up to the first dot
/// of the base name. That part is the text `__key__`, and the rest names a field of bytes.
reader<record> read_tar(const paths& files, const tar_options& options = {});

/// The same for the fields in `layout`, each of bytes, text or a number written as text.
template <class = detail::after_options>
reader<record> read_tar(const paths& files, const schema& layout, const tar_options& options = {});

}  // namespace levada
