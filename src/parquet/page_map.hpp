#pragma once

// A large row group is decoded a few pages at a time. Where the file has a page index, that says
// which pages have which rows. Otherwise their headers are read one after the other, as far as they
// are needed. The rows of lists are counted from their levels, since a header of version 1 has no
// count, and older Arrow wrote a wrong one in version 2.

#include <cstdint>
#include <mutex>
#include <vector>

#include <levada/async/mutex.hpp>
#include <levada/formats/planned_format.hpp>

#include "parquet/leaves.hpp"

namespace levada::detail::parquet {

/// Reads pieces of a file, and keeps the latest read for the pieces that follow.
class file_window {
 public:
  explicit file_window(byte_source& file) noexcept : file_(file) {}

  /// `size` bytes, all of which must be there. They last until the next call, and `slack` more may
  /// be read after them. If it must read, it reads at least `ahead` bytes.
  task<std::string_view> bytes_at(std::uint64_t offset, std::uint64_t size,
                                  std::uint64_t ahead = 0);

  /// The header at `offset`, which must end before `end`.
  task<page_header> header_at(std::uint64_t offset, std::uint64_t end, std::uint64_t ahead = 0);

 private:
  byte_source& file_;
  buffer bytes_;  // With the slack.
  std::uint64_t offset_ = 0;
};

/// What one page adds to some rows once they are decoded.
struct page_load {
  std::uint64_t first_row = 0;
  std::uint64_t bytes = 0;
  std::uint64_t page_bytes = 0;  ///< Of the whole page, which is decompressed meanwhile.
};

struct page_range {
  byte_range dictionary;  ///< Empty if the pages need none.
  byte_range pages;
  std::uint64_t rows_before = 0;
  bool starts_chunk = false;
};

/// Of one column chunk. Any thread may use it.
class page_map {
 public:
  /// `column` must outlive it.
  page_map(const leaf& column, const column_chunk& chunk, std::uint64_t rows) noexcept
      : column_(column), chunk_(chunk), rows_(rows), next_offset_(chunk.offset) {}

  /// Finds the pages of all rows before `end`. With `reads_through`, it reads small pages whole
  /// rather than ask for each header.
  task<void> extend(byte_source& file, std::uint64_t end, std::uint64_t largest_page,
                    bool reads_through);

  /// After `extend`: a load for each page of the rows from `first` up to `end`, and about what part
  /// of the chunk's bytes they are together.
  [[nodiscard]] std::vector<page_load> loads_of(std::uint64_t first, std::uint64_t end) const;
  [[nodiscard]] double share_of_rows(std::uint64_t first, std::uint64_t end) const;

  /// The pages of the rows from `first` up to `end`. Before `extend`, only a guess at their size.
  [[nodiscard]] page_range find(std::uint64_t first, std::uint64_t end) const;

 private:
  [[nodiscard]] std::uint64_t chunk_end() const noexcept {
    return chunk_.offset + chunk_.stored_bytes;
  }
  [[nodiscard]] bool covers(std::uint64_t end) const noexcept;
  [[nodiscard]] std::uint64_t decoded_size(std::uint64_t entries,
                                           std::uint64_t plain) const noexcept;
  [[nodiscard]] std::uint64_t bytes_ahead(std::uint64_t end, bool reads_through) const noexcept;
  task<void> read_index(file_window& file);
  void add(const page_header& header, std::uint64_t rows, bool continues_row);

  const leaf& column_;
  column_chunk chunk_;
  std::uint64_t rows_;

  async_mutex extending_;
  // The rest change only under both locks.
  mutable std::mutex mutex_;
  std::vector<page_start> pages_;
  std::uint64_t next_offset_;  // Of the first page that is not yet known.
  std::uint64_t known_rows_ = 0;
};

}  // namespace levada::detail::parquet
