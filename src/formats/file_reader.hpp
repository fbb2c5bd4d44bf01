#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <levada/data/record.hpp>
#include <levada/formats/file_options.hpp>
#include <levada/formats/paths.hpp>
#include <levada/formats/planned_format.hpp>
#include <levada/reader/reader.hpp>

namespace levada::detail {

class file_format;

/// The options that are handled alike for every format.
struct file_settings {
  std::uint64_t cycle = 1;
  bool indexed = false;
  std::string index_file;
  bool direct = false;
  bool follow = false;
  std::optional<std::uint64_t> shuffle_seed;  ///< Set if the files are shuffled.
  std::uint64_t max_record_bytes = default_max_record_bytes;
  std::uint64_t max_window_bytes = default_max_window_bytes;
  std::string encoding;  ///< Empty for UTF-8.
  std::uint64_t infer_bytes = default_infer_bytes;
  /// The size of reads and blocks. It never shows in the output.
  std::uint64_t block_bytes = std::uint64_t{256} << 10U;
  /// The most that one file's requests hold, where the storage takes many at once.
  std::uint64_t ahead_bytes = std::uint64_t{8} << 20U;
};

/// From a struct with the members of `file_options`, and perhaps some of the others.
template <class Options>
file_settings settings_of(const Options& options) {
  file_settings settings;
  settings.cycle = options.cycle;
  settings.indexed = options.indexed;
  settings.index_file = options.index_file;
  settings.direct = options.direct;
  settings.max_record_bytes = options.max_record_bytes;
  settings.max_window_bytes = options.max_window_bytes;
  if (options.shuffle_files) {
    settings.shuffle_seed = options.shuffle_seed;
  }
  if constexpr (requires { options.encoding; }) {
    settings.encoding = options.encoding;
  }
  if constexpr (requires { options.infer_bytes; }) {
    settings.infer_bytes = options.infer_bytes;
  }
  if constexpr (requires { options.follow; }) {
    settings.follow = options.follow;
  }
  return settings;
}

/// The reader of `files` in `format`. If the format has `elements` of its own, the reader's recipe
/// gives those, and the caller must put it in a reader of their type.
reader<record> file_reader(const paths& files, std::shared_ptr<const file_format> format,
                           file_settings settings);

/// `read_planned`. Of `settings`, only `block_bytes` counts.
reader<record> planned_reader(const paths& files, std::shared_ptr<const planned_format> format,
                              const planned_options& options, file_settings settings = {});

// The rest take a reader that one of those two made, with no stage after it.

/// The same reader with reads and blocks of `bytes`, for tests.
reader<record> with_block_bytes(const reader<record>& source, std::uint64_t bytes);

struct file_description {
  std::string name;
  std::uint64_t size = 0;   ///< As stored, and 0 for a pipe.
  std::string compression;  ///< "none", "gzip" and so on.
};

struct source_description {
  std::string_view format;
  schema layout;
  std::vector<file_description> files;
  /// If the metadata of every file tells.
  std::optional<std::uint64_t> rows = std::nullopt;
};

/// Infers the schema if need be, and looks at the start of each file. A pipe loses nothing.
task<source_description> describe_source(reader<record> source);

/// The schema alone. It may also be asked for once a pipe has been read.
task<schema> layout_of_source(reader<record> source);

struct source_progress {
  std::uint64_t done = 0;
  std::uint64_t total = 0;  ///< 0 if there is a pipe.
};

/// The stored bytes whose records the reader's latest stream has handed on. From any thread.
source_progress progress_of(const reader<record>& source);

}  // namespace levada::detail
