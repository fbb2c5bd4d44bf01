#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <levada/base/rank.hpp>
#include <levada/stages/skip_errors.hpp>

#include "formats/reading/file_list.hpp"
#include "program/catalog/catalog.hpp"

namespace levada::detail {

/// Files to read in a format that is chosen at run time: by the option "format", or by their names.
struct named_input {
  /// The reader of the files that fall to `place`.
  [[nodiscard]] reader<record> read(const settings& given, process_rank place = {}) const;

  std::vector<std::string> entries;
  std::vector<file_entry> files;
  const format_entry* format = nullptr;
};

/// Looks the files up. Throws `usage_error` if the format is unclear.
task<named_input> find_input(std::vector<std::string> patterns, const settings& given);

/// Throws a `usage_error` for an option in `given` that some format has, but neither `input` nor
/// `output`, which may be null.
void refuse_foreign_options(const settings& given, const format_entry& input,
                            const format_entry* output);

/// `source` with the stages that the options "permute", "skip_errors", "split_by", "distinct"
/// or "distinct_by", "shuffle", "seed" and "take" ask for, in that order.
reader<record> with_named_stages(reader<record> source, const settings& given, error_report report);

task<std::uint64_t> count_records(reader<record> source);

}  // namespace levada::detail
