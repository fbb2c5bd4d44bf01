#pragma once

#include <levada/data/record.hpp>
#include <levada/formats/file_options.hpp>
#include <levada/formats/paths.hpp>

namespace levada {

/// A record for each row along the first axis of NumPy's `.npy` files of numbers or booleans. Its
/// field `value` has the files' type and the shape of the other axes, in C order.
reader<record> read_npy(const paths& files, const file_options& options = {});

struct npz_options {
  /// Reads only these arrays, in this order.
  name_list columns = {};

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

/// The same for NumPy's `.npz` files, with a field for each array. The arrays of a file must have
/// equally many rows.
reader<record> read_npz(const paths& files, const npz_options& options = {});

}  // namespace levada
