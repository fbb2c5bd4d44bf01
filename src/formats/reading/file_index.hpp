#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <levada/io/file.hpp>

#include "formats/file_reader.hpp"
#include "formats/format.hpp"
#include "formats/reading/file_list.hpp"

namespace levada::detail {

/// Where the records of one file lie.
struct indexed_file {
  file_status status;  ///< When it was scanned.
  std::unique_ptr<file_decoder> decoder;
  /// Where each record starts, and the last one ends. With a grid, only where the first starts.
  std::vector<std::uint64_t> offsets;
  std::optional<row_grid> grid;
  /// The damage that ended the scan. It is one more element, behind the records.
  std::exception_ptr failure;

  [[nodiscard]] std::uint64_t records() const noexcept {
    return grid ? grid->rows : offsets.size() - 1;
  }
};

struct record_address {
  std::size_t file = 0;
  std::uint64_t record = 0;
};

class file_index {
 public:
  explicit file_index(std::vector<indexed_file> files);

  [[nodiscard]] std::uint64_t size() const noexcept { return ends_.back(); }
  [[nodiscard]] const indexed_file& operator[](std::size_t file) const { return files_[file]; }

  /// `element` must be below `size()`.
  [[nodiscard]] record_address find(std::uint64_t element) const noexcept;

 private:
  std::vector<indexed_file> files_;
  std::vector<std::uint64_t> ends_;
};

/// Scans the files in parallel, unless the index file of `settings` has their offsets.
/// `arguments` are the options that decide the records. The result refers to `format`.
task<file_index> index_files(std::span<const file_entry> files, const file_format& format,
                             const file_settings& settings, std::string arguments);

}  // namespace levada::detail
