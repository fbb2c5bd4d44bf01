#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <levada/data/record.hpp>

namespace levada::detail {

/// An output's path, with a place "{COLUMN}" for the value of each column that it is partitioned
/// by.
class path_pattern {
 public:
  /// Throws `usage_error`.
  path_pattern(std::string_view path, std::vector<std::string> columns);

  [[nodiscard]] const std::vector<std::string>& columns() const noexcept { return columns_; }

  /// The folder that all files are in or below, with its slash. Empty for the working folder.
  [[nodiscard]] const std::string& folder() const noexcept { return folder_; }

  /// Sets `name` to the path below `folder` with the values of `element`. A shard's "{}" stays.
  /// Gives a digest of the values. Throws `data_error`.
  std::uint64_t fill(const record& element, std::string& name) const;

  /// The whole path as a pattern for `fnmatch`.
  [[nodiscard]] std::string to_glob() const;

  /// Whether the path has the folder "COLUMN={COLUMN}", which other tools take for the column.
  [[nodiscard]] bool has_hive_folder(std::string_view column) const noexcept;

 private:
  struct place {
    std::string text_before;
    std::string column;
    bool is_hive_folder = false;
  };

  std::vector<std::string> columns_;
  std::string folder_;
  std::vector<place> places_;
  std::string ending_;
};

/// `path` with a shard's number in place of its "{}", if it has that.
std::string with_shard_number(std::string path, std::uint64_t shard);

}  // namespace levada::detail
