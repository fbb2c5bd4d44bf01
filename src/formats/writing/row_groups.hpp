#pragma once

// How the records of a `batch_format` wait in the spool. A write that is resumed reads what an
// earlier release has spooled, so this is a stored format.
//
// A record is its size in eight bytes, and an entry for each column, in the order of the first
// record. An entry starts with a count: 0 for a null, and otherwise 1 more than its items. The
// items of a list are entries. A row of elements has no items: its numbers follow as they are, or
// its strings, each after its size. Counts and sizes take seven bits a byte, the lowest first.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <levada/data/detail/column_writer.hpp>
#include <levada/formats/batch_format.hpp>

#include "formats/writing/encoder.hpp"
#include "formats/writing/file_assembler.hpp"

namespace levada::detail {

std::unique_ptr<record_encoder> make_row_spooler();

/// Turns the spooled records of one file into groups, and those into the file's bytes.
class group_feeder {
 public:
  group_feeder(const batch_format& format, schema layout, file_assembler& file,
               std::string_view name);

  /// The bytes may end anywhere.
  task<void> append(std::string_view bytes);
  task<void> finish();

 private:
  void add(std::string_view whole_record);
  task<void> end_group();
  task<void> store(task<std::string> encoding);

  schema layout_;
  std::string name_;  // The file's, for messages.
  file_assembler& file_;
  std::unique_ptr<file_encoder> encoder_;
  std::uint64_t group_bytes_;
  std::string unfinished_;              // The start of a record.
  std::vector<column_writer> columns_;  // Empty between groups.
  std::uint64_t bytes_ = 0;             // Of the group.
};

}  // namespace levada::detail
