#pragma once

// An output format of your own that keeps rows in groups, as Parquet does. Levada sorts the records
// into shards and partitions, publishes each file whole, and resumes. A file's records wait in
// memory and on disk until they are all there, and are then handed over a group at a time.

#include <memory>
#include <string>

#include <levada/async/task.hpp>
#include <levada/base/natural.hpp>
#include <levada/data/record_batch.hpp>
#include <levada/formats/write.hpp>

namespace levada {

/// Makes the bytes of one file, which must depend on its rows alone. Calls come one at a time.
class file_encoder {
 public:
  virtual ~file_encoder() = default;

  /// The bytes that the next group adds to the file. It has at least one row.
  [[nodiscard]] virtual task<std::string> add(record_batch rows) = 0;
  /// The rest of the file.
  [[nodiscard]] virtual task<std::string> finish() = 0;
};

/// Its members are called from any thread, several at once.
class batch_format {
 public:
  virtual ~batch_format() = default;

  /// Its name, and the options that decide its bytes. A checkpoint with another text is refused.
  [[nodiscard]] virtual std::string description() const = 0;

  /// Every group has `layout`, which is that of the first record. Without records it is empty.
  /// Text is UTF-8, and there are no C++ objects. Throw here to refuse a layout: a write also calls
  /// this just after its first record, and drops that encoder, so that a refusal comes early.
  [[nodiscard]] virtual std::unique_ptr<file_encoder> start_file(const schema& layout) const = 0;

  /// A group ends once its rows take about this many bytes.
  [[nodiscard]] virtual natural group_bytes() const { return std::size_t{32} << 20U; }
};

/// Like the other `write_` functions. All records have the columns and types of the first, in any
/// order. The format does its own compressing, so the path must not ask for any.
task<write_summary> write_batches(detail::write_source source, std::string path,
                                  std::shared_ptr<const batch_format> format,
                                  write_options options = {});

}  // namespace levada
