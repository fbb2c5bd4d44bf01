#pragma once

#include <levada/data/record.hpp>
#include <levada/formats/file_options.hpp>
#include <levada/formats/paths.hpp>

namespace levada {

struct tfrecord_options {
  /// Gives each payload as it is, in the field `data`.
  bool raw = false;
  /// Reads only these features, in this order.
  name_list columns = {};
  /// How much of the input, once decompressed, decides the schema.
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

/// A record for each `tf.train.Example` or `SequenceExample`, with both checksums checked.
/// A feature is a list (`int64[]`, `float32[]` or `bytes[]`), and a feature list is a list of them.
reader<record> read_tfrecord(const paths& files, const tfrecord_options& options = {});

/// The same for the features in `layout`, which may fix their shapes and narrow their types.
/// A value that does not fit is an error.
template <class = detail::after_options>
reader<record> read_tfrecord(const paths& files, const schema& layout,
                             const tfrecord_options& options = {});

}  // namespace levada
