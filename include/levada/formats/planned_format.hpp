#pragma once

// A format of your own whose metadata says where its rows are, as Parquet's footer does. Levada
// fetches the bytes, decodes in parallel, keeps positions and locates errors. A split that holds no
// wanted row is never fetched or decoded.
//
//   planned_format   one for a reader   reads each file's metadata
//   file_plan        one for a file     lists the splits, and the byte ranges that each needs
//   split_decoder    one for a task     turns those bytes into records or columns, and does no I/O
//
// Their calls may outlast a stream that is destroyed without `close`, so they must own what they
// use. For a format without such metadata, see `read_framed`.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <levada/async/task.hpp>
#include <levada/data/record.hpp>
#include <levada/data/record_batch.hpp>
#include <levada/formats/paths.hpp>
#include <levada/io/storage.hpp>
#include <levada/reader/reader.hpp>

namespace levada {
namespace detail {

/// A part of a file that decodes on its own.
struct file_split {
  std::uint64_t number = 0;
  std::uint64_t first_row = 0;
  std::uint64_t rows = 0;
};

struct each_row_a_split {};

class parsed_split;

}  // namespace detail

struct byte_range {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// Neighbouring rows of a split that turns out too large. They are a split of their own, with a
/// number that the plan chooses.
struct split_part {
  std::uint64_t number = 0;
  std::uint64_t rows = 0;
};

/// Takes the rows of a split in order: records, batches and failures, in any mix.
class split_output {
 public:
  /// Whether `batch` follows directly, so that adding batches saves making records at all.
  [[nodiscard]] virtual bool wants_columns() const noexcept = 0;

  virtual void add(record&& row) = 0;
  virtual void add(record_batch rows) = 0;

  /// A row that failed, `offset` bytes after the start of the split's first range. It becomes a
  /// `data_error` that names the file, the record and the byte, and then `cause`.
  virtual void fail(std::size_t offset, std::string cause) = 0;

 private:
  friend class detail::parsed_split;

  split_output() = default;
  ~split_output() = default;
};

/// Used by one task at a time, for many splits of one file, so it can keep its scratch memory.
class split_decoder {
 public:
  virtual ~split_decoder() = default;

  /// Awaited before each `decode`, with the same arguments. Here a decoder may spread the work of
  /// one split over several tasks. It fails as `decode` does.
  [[nodiscard]] virtual task<void> prepare(std::uint64_t split,
                                           std::span<const std::string_view> blocks);

  /// Adds a record or a failure to `out` for each row of the split. `blocks` has the bytes of each
  /// of its ranges. They last until this returns, and 64 more bytes may be read after each.
  /// A `data_error` gives only the cause, and fails every row of the split.
  virtual void decode(std::uint64_t split, std::span<const std::string_view> blocks,
                      split_output& out) = 0;
};

/// Its members are called from any thread, several at once.
class file_plan {
 public:
  /// From the count of rows in each split. Splits are numbered from 0.
  explicit file_plan(std::vector<std::uint64_t> split_rows);
  file_plan(detail::each_row_a_split /*tag*/, std::uint64_t rows) noexcept : rows_(rows) {}
  virtual ~file_plan() = default;

  [[nodiscard]] std::uint64_t rows() const noexcept { return rows_; }

  /// For a format that finds a split's bytes only by reading more, such as the headers of pages.
  /// It is awaited before each fetch of the split. A `data_error` fails every row of the split.
  /// It gives nothing, or else the parts to fetch in the split's place, the same every time.
  /// Where `limits.gap_bytes` says that requests are dear, read ahead: the fetch reuses the bytes.
  [[nodiscard]] virtual task<std::vector<split_part>> locate(std::uint64_t split, byte_source& file,
                                                             request_limits limits) const;

  /// Appends the ranges that the split needs, such as those of the wanted columns. Before `locate`
  /// they are only counted against the memory limit, so an estimate of their sizes will do.
  virtual void add_ranges(std::uint64_t split, std::vector<byte_range>& ranges) const = 0;

  /// About what the split's rows take once decoded, for the memory limit. With 0, as much as its
  /// ranges.
  [[nodiscard]] virtual std::uint64_t decoded_bytes(std::uint64_t /*split*/) const { return 0; }

  /// The decoder may refer to this plan and its format.
  [[nodiscard]] virtual std::unique_ptr<split_decoder> make_decoder() const = 0;

  /// Whether the split stays after the one before it, when the option `shuffle_files` is on.
  [[nodiscard]] virtual bool stays_after_previous(std::uint64_t /*split*/) const { return false; }

  /// What the `levada` command shows of the file: the schema of its records after `unify`, and how
  /// it is stored, such as "zstd in 12 row groups".
  [[nodiscard]] virtual schema layout() const { return {}; }
  [[nodiscard]] virtual std::string description() const { return {}; }

  /// Private to Levada. `row` must be below `rows()`.
  [[nodiscard]] detail::file_split split_of(std::uint64_t row) const noexcept;

 private:
  std::uint64_t rows_ = 0;
  std::vector<std::uint64_t> split_ends_;
};

/// A reader plans its files once, when its first stream starts.
class planned_format {
 public:
  virtual ~planned_format() = default;

  /// Reads one file's metadata, usually with `file.read_at`. Calls overlap. The plan may refer to
  /// this format, but not to `file`. A `data_error` gives only the cause, and makes the file one
  /// failed element. Any other exception ends the stream.
  [[nodiscard]] virtual task<std::unique_ptr<file_plan>> plan(byte_source& file) const = 0;

  /// Sees all the plans, in the order of their files, before anything is decoded. It may change
  /// them, for example to give files with different columns one schema, but must not leave one
  /// referring to another. An exception ends the stream.
  virtual void unify(std::span<file_plan* const> /*plans*/) const {}
};

struct planned_options {
  /// With "parquet", the stage is `read_parquet` in checkpoints and statistics.
  std::string_view name = "planned";
  /// The format's options that decide the records. A checkpoint with another text is refused.
  std::string_view arguments = {};
  /// The decoder is faster when `wants_columns()`. All rows must then have one schema.
  bool makes_columns = false;
  /// With `paths::shard`, also plans the other ranks' files for `unify`, so that the ranks agree.
  bool unify_all_ranks = false;
  /// Bypasses the page cache.
  bool direct = false;
  /// Gives the splits of all files in a random order, which the seed and the epoch decide.
  bool shuffle_files = false;
  natural shuffle_seed = 0;
};

/// The rows of `files`, which must be readable at an offset. The reader is indexed, and its size is
/// known once a stream has started.
reader<record> read_planned(const paths& files, std::shared_ptr<const planned_format> format,
                            const planned_options& options = {});

}  // namespace levada
