#pragma once

// What holds for every way of writing:
// - A path that ends in ".gz" or ".tgz" is compressed with gzip, and ".zst" or ".zstd" with zstd.
// - A file appears whole and durable, or not at all. Shards appear one by one.
// - A path may be a URL: "s3://", or "http://" and "https://" for a PUT.
// - "-" is standard output. It, a FIFO and a device are written in place.
// - A record that the format cannot hold is a `data_error`, and a failed write an `io_error`.
// - The same records and options give the same bytes.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <levada/async/task.hpp>
#include <levada/base/natural.hpp>
#include <levada/data/record.hpp>
#include <levada/formats/detail/write_source.hpp>
#include <levada/formats/file_options.hpp>
#include <levada/reader/reader.hpp>

namespace levada {

class storage;

namespace detail {

/// Views a `std::shared_ptr` to a storage, because options are trivially destructible.
class storage_option {
 public:
  constexpr storage_option() noexcept = default;
  template <class Storage>
  storage_option(const std::shared_ptr<Storage>& store) noexcept
      : viewed_(&store), share_([](const void* viewed) -> std::shared_ptr<storage> {
          return *static_cast<const std::shared_ptr<Storage>*>(viewed);
        }) {}
  /// A temporary would not last as long as the options do. Keep the storage in a variable.
  template <class Storage>
  storage_option(const std::shared_ptr<Storage>&& store) = delete;

  [[nodiscard]] bool is_set() const noexcept { return viewed_ != nullptr; }

  /// Null if it is not set.
  [[nodiscard]] std::shared_ptr<storage> share() const {
    return viewed_ != nullptr ? share_(viewed_) : nullptr;
  }

 private:
  const void* viewed_ = nullptr;
  std::shared_ptr<storage> (*share_)(const void* viewed) = nullptr;
};

}  // namespace detail

/// For a format that compresses within its files, as Parquet does.
enum class compression : unsigned char { zstd, snappy, none };

struct write_options {
  /// Starts a new file after so many records. The path then has `{}` for the number, from "00000".
  natural records_per_shard = automatic;
  /// Replaces a file that is in the way, in one step.
  bool overwrite = false;
  /// Of the compression: 0 to 3 for gzip (by default 2), 1 to 19 for zstd (by default 3).
  natural level = automatic;
  /// For TFRecord: rounds float64 columns to the 32 bits that an Example has.
  bool narrow_floats = false;
  /// For TFRecord: a record's one string is the payload itself, rather than a part of an Example.
  /// For JSON Lines: a record whose only column is text or `json` holds the line itself.
  bool raw = false;
  /// A file in which to keep the progress. After a failure, a cancellation or a crash, the same
  /// call continues from there and gives the same bytes. Once it has finished, it does nothing.
  std::string_view checkpoint = {};
  /// Of the stream that is opened, as in `open_options`. Partitions, npy and Parquet keep to it
  /// too.
  natural memory_limit = automatic;
  /// A column, or several in braces. Each record goes to the path that has its value in place of
  /// `{COLUMN}`, in a spelling that cannot leave the folder. Missing folders are made.
  name_list partition_by = {};
  /// For CSV. Unset, it is a tab if the path ends in ".tsv" or ".tab", and otherwise a comma.
  char separator = 0;
  /// For CSV: whether text may be put in quotes. Unset, it may, except between tabs.
  std::optional<bool> quotes = {};
  /// For CSV: puts an apostrophe before text that a spreadsheet would run as a formula.
  bool escape_formulas = false;
  /// For JSON Lines: rebuilds objects, and lists of objects, from the paths that name the columns.
  bool nested = false;
  /// For zstd: writes its seekable format, whose small frames are quick to read by index.
  bool seekable = false;
  /// For Parquet. Unset, it is zstd. Other formats go by the path.
  std::optional<levada::compression> compression = {};
  /// For Parquet: names that become a struct of lists, and not a list of structs.
  name_list separate_lists = {};
  /// The `std::shared_ptr` to the storage that has the path, as for `paths::on`. It views that
  /// variable, and the write shares the storage from the call on. The checkpoint stays local.
  detail::storage_option on = {};
};

/// What has been written, by this call and those that it continues.
struct write_summary {
  std::uint64_t records = 0;
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;  ///< After compression.
};

// For each of these, `source` is a reader or an open stream, of records, record batches or strings.
// A string is the record whose one column is "text". Of a reader, epoch 0 is written. A stream that
// is not moved in stays the caller's, for `drain`, and must live until the task ends. Either way
// the stream is closed before the task returns or throws. Bad options are thrown by the call
// itself.

/// A line for each record, whose only column is a string.
/// A string that would not read back as one line is refused.
task<write_summary> write_lines(detail::write_source source, std::string path,
                                write_options options = {});

/// A header in each file, and a row for each record. All records have the same columns, which are
/// single numbers, bools or strings. `read_csv` with `.exact` gives them back.
task<write_summary> write_csv(detail::write_source source, std::string path,
                              write_options options = {});

/// A line of `to_json` for each record.
task<write_summary> write_jsonl(detail::write_source source, std::string path,
                                write_options options = {});

/// A `tf.train.Example` for each record, or a `SequenceExample` if it has lists of lists.
/// Shapes are flattened, and a null is an absent feature.
task<write_summary> write_tfrecord(detail::write_source source, std::string path,
                                   write_options options = {});

/// A WebDataset sample for each record: a member "KEY.COLUMN" for each value that is not null.
/// The key is the column "__key__", or else the record's number. Strings are stored as they are,
/// and other values as JSON.
task<write_summary> write_tar(detail::write_source source, std::string path,
                              write_options options = {});

/// A NumPy array with a row for each record, whose only column holds numbers or bools. All rows
/// have one type and one shape, in which a list counts as an axis.
task<write_summary> write_npy(detail::write_source source, std::string path,
                              write_options options = {});

}  // namespace levada
