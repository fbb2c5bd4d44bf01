#pragma once

// The one table of formats and their options by name. The command makes its flags from it, and
// programs their ops and attributes.

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <levada/formats/paths.hpp>

#include "formats/writing/output_plan.hpp"
#include "program/catalog/settings.hpp"

namespace levada::detail {

struct format_entry {
  /// "csv". The functions are `read_` and `write_` with this name, but for "tsv".
  std::string_view name;
  /// For the help of its ops: "CSV, a record for each row".
  std::string_view contents;
  /// How the names of its files end, before the ending of any compression.
  std::vector<std::string_view> endings;

  std::vector<option_entry> read_options;
  /// Looks only at `read_options`. Throws `usage_error` for a bad value.
  std::function<reader<record>(const paths& files, const settings& given)> read;

  /// Both are empty if Levada does not write it.
  std::function<any_output_format(const levada::write_options&)> output = {};
  std::vector<option_entry> write_options = {};
  /// A format whose files it reads too. A file with one of its own endings is written in that.
  std::string_view narrower = {};
  /// Its reader is indexed without being asked, and so takes no pipe.
  bool always_indexed = false;

  /// For `write_reader` or `write_stream`. Looks only at `write_options`, and touches no file.
  /// Throws `usage_error` for a bad value.
  [[nodiscard]] output_plan plan_output(std::string path, const settings& given) const;
};

std::span<const format_entry> format_catalog();

/// `files`, on a storage with the options in `given` if they are URLs.
paths on_chosen_storage(const paths& files, const settings& given);

/// The names between the commas of a text option, such as `partition_by`.
std::vector<std::string> names_in_text(const settings& given, std::string_view option);

/// `read_images`. It is not in the catalog, as it takes folders rather than files.
const format_entry& image_folders_entry();

/// Null if there is none.
const format_entry* format_named(std::string_view name);

/// The format that a file's name announces, in any letter case, or null.
const format_entry* format_of_path(std::string_view path);

enum class format_use : unsigned char { reading, writing };

/// "lines, csv, jsonl or tar" and so on, for messages.
std::string format_names(format_use use);

/// False for an option that only tunes or limits the work, and so may change before a resume.
bool option_affects_output(std::string_view name) noexcept;

}  // namespace levada::detail
