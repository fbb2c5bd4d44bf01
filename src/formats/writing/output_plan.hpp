#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include <levada/formats/batch_format.hpp>
#include <levada/formats/writer.hpp>
#include <levada/io/detail/storage.hpp>

#include "formats/writing/path_pattern.hpp"

namespace levada::detail {

enum class output_codec : unsigned char { none, gzip, zstd };

using any_output_format = std::variant<output_format, std::shared_ptr<const batch_format>>;

/// What to write and where: options that were checked, and that own their text.
struct output_plan {
  /// Throws `usage_error`.
  output_plan(const any_output_format& kind, std::string where, const write_options& given);

  [[nodiscard]] bool sharded() const noexcept { return options.records_per_shard != automatic; }
  [[nodiscard]] bool partitioned() const noexcept { return !pattern.columns().empty(); }
  [[nodiscard]] bool resumable() const noexcept { return !checkpoint.empty(); }

  /// Only local files have drafts, so a write to any other storage resumes at the start of a file.
  [[nodiscard]] bool is_local() const noexcept { return target == local_storage(); }

  /// Whether it takes a `spooled_store`, rather than a `block_store`.
  [[nodiscard]] bool spooled() const noexcept {
    return partitioned() || format == output_format::npy || batches;
  }

  /// For messages.
  [[nodiscard]] std::string name() const {
    return std::string(path == "-" ? "standard output" : without_query(path));
  }

  /// Throws `cause` with the name of the output and the number of the record, counted from 1.
  [[noreturn]] void refuse_record(std::uint64_t number, const data_error& cause) const;

  /// The path of the file with this number, where there are no partitions.
  [[nodiscard]] std::string path_of(std::uint64_t shard) const;

  /// All that decides the names and the bytes of the files. Part of the checkpoint format.
  [[nodiscard]] std::string description() const;

  /// It has one of these two.
  std::optional<output_format> format;
  std::shared_ptr<const batch_format> batches;
  std::string path;
  path_pattern pattern;
  std::string checkpoint;
  write_options options;  ///< Without what it viewed, and with its defaults chosen.
  output_codec codec;
  /// Where `path` is. The checkpoint is always a local file.
  std::shared_ptr<storage> target;
};

/// The compression that a file's name asks for, in any letter case.
output_codec codec_of_path(std::string_view path);

/// Whether it asks for one that Levada cannot even read, such as 7z.
bool names_foreign_codec(std::string_view path);

/// The last part of a path in lower case, without the ending of its compression.
std::string plain_file_name(std::string_view path);

}  // namespace levada::detail
