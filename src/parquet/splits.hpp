#pragma once

// Reads a file's footer, and divides its rows into splits.

#include <cstdint>
#include <vector>

#include <levada/io/storage.hpp>

#include "parquet/layout.hpp"
#include "parquet/page_map.hpp"

namespace levada::detail::parquet {

struct row_split {
  std::size_t group = 0;
  std::uint64_t first = 0;  ///< Within the group.
  std::uint64_t rows = 0;
  // Estimates of its rows, and of the largest page that is open while they are decoded.
  std::uint64_t decoded_bytes = 0;
  std::uint64_t page_bytes = 0;
};

struct file_contents {
  /// Only those that may be wanted, and in each group only their chunks.
  std::vector<leaf> leaves;
  std::vector<row_group> groups;
  std::vector<row_split> splits;
};

/// A `data_error` gives only the cause.
task<file_contents> read_contents(byte_source& file, const read_settings& settings);

/// The splits of a group have equally many rows, but its long rows may lie together. Gives the
/// parts of a split whose pages turn out far larger than was planned, and otherwise nothing.
std::vector<row_split> divide(const row_split& split, std::vector<page_load> loads);

/// Throws `cause` again, with the row group and the column in front.
[[noreturn]] void fail_in_chunk(std::size_t group, std::string_view column,
                                const data_error& cause);

}  // namespace levada::detail::parquet
