#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <levada/data/detail/column_writer.hpp>
#include <levada/data/schema.hpp>

#include "formats/parsed_split.hpp"

namespace levada::detail {

/// Places within a record are 32 bits wide, so `max_record_bytes` counts up to here.
inline constexpr std::uint64_t largest_table_record = std::uint64_t{3} << 30U;

/// The columns that a parser of a text table fills, block after block.
class table_builder {
 public:
  explicit table_builder(schema layout);

  /// Starts a block, with room for what the earlier ones suggest.
  void start(std::size_t block_bytes);

  [[nodiscard]] column_writer& operator[](std::size_t column) noexcept { return writers_[column]; }

  /// The rows that every column has, since the last `flush`.
  [[nodiscard]] std::size_t rows() const noexcept { return rows_; }

  /// Adds a column's default or a null. Gives false if the column is required.
  [[nodiscard]] bool append_missing(std::size_t column);

  /// Counts `rows` more, which every column must have got.
  void commit(std::size_t rows) noexcept { rows_ += rows; }

  /// Drops what was written since the last `commit`.
  void drop_uncommitted() noexcept;

  /// Hands on the rows so far, drops what was written behind them, and reports a failed record.
  void fail(parsed_split& out, std::size_t offset, std::string cause);

  /// Hands on the rows so far.
  void flush(parsed_split& out);

 private:
  schema layout_;
  std::vector<column_writer> writers_;
  std::size_t rows_ = 0;
  // Of all blocks so far.
  std::size_t parsed_bytes_ = 0;
  std::size_t parsed_rows_ = 0;
  std::vector<std::size_t> value_bytes_;
};

/// The fields of `layout` that `names` pick, in their order, or all if there are none. With
/// `by_path`, "m" picks "m.r" too. Throws `usage_error` for a name that picks nothing.
schema pick_columns(const schema& layout, std::span<const std::string> names, bool by_path);

/// For `file_format::arguments`.
std::string names_to_string(std::span<const std::string> names);

/// Calls `visit` with each path that `path` lies within: "a", "a.b" and "a.b.c" for "a.b.c".
template <class Visit>
void for_each_enclosing(std::string_view path, Visit visit) {
  for (std::size_t dot = path.find('.'); dot != path.npos; dot = path.find('.', dot + 1)) {
    visit(path.substr(0, dot));
  }
  visit(path);
}

/// The paths that the option `columns` names. A question costs the same however many they are.
class picked_paths {
 public:
  explicit picked_paths(std::span<const std::string> picks);

  /// Whether `path` is picked, or lies within a picked one.
  [[nodiscard]] bool covers(std::string_view path) const;

  /// Whether `path` is picked, or a picked one lies within it.
  [[nodiscard]] bool leads_to_one(std::string_view path) const { return picked_.contains(path); }

 private:
  // The picks and the paths around them, which are false. The keys view the picks.
  std::unordered_map<std::string_view, bool> picked_;
};

}  // namespace levada::detail
