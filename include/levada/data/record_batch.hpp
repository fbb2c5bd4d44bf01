#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <levada/base/natural.hpp>
#include <levada/data/column.hpp>
#include <levada/data/options.hpp>
#include <levada/data/record.hpp>
#include <levada/data/schema.hpp>

namespace levada {

/// Records of one schema, stored as columns. Copies and slices share memory.
class record_batch {
 public:
  /// No columns and no records.
  record_batch() noexcept = default;

  /// The columns must have distinct names, one size and one device.
  record_batch(std::initializer_list<column> columns)
      : record_batch(std::vector<column>(columns)) {}
  explicit record_batch(std::vector<column> columns);

  /// The same, with the schema's defaults and required fields. The columns must match it.
  record_batch(levada::schema layout, std::vector<column> columns);

  /// Gathers records with the same names and types, in the first one's order of fields. One that
  /// differs is a `data_error`.
  [[nodiscard]] static record_batch from_records(std::span<const record> records);

  /// The same with a given schema, so that a batch of no records has its columns.
  [[nodiscard]] static record_batch from_records(std::span<const record> records,
                                                 const levada::schema& layout);

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] const levada::schema& schema() const noexcept { return schema_; }
  [[nodiscard]] std::span<const column> columns() const noexcept { return columns_; }
  [[nodiscard]] levada::device device() const noexcept;
  [[nodiscard]] std::size_t byte_size() const;

  [[nodiscard]] bool has(std::string_view name) const noexcept {
    return schema_.find(name).has_value();
  }

  /// Throws a `usage_error` that lists the columns there are.
  [[nodiscard]] const column& operator[](std::string_view name) const {
    return columns_[schema_.index_of(name)];
  }

  /// A copy of one record, or of all, which do not keep the batch alive.
  [[nodiscard]] record row(natural index) const;
  [[nodiscard]] std::vector<record> to_records() const;

  /// Puts `added` in place of the column of its name, or at the end.
  record_batch& set(column added);
  record_batch& erase(std::string_view name);

  /// Only these columns, in this order.
  [[nodiscard]] record_batch select(std::initializer_list<std::string_view> names) const {
    return select(std::span(names.begin(), names.size()));
  }
  [[nodiscard]] record_batch select(std::span<const std::string_view> names) const;

  // Each of these does to every column what `column` says.

  [[nodiscard]] record_batch slice(natural first, natural count) const;
  [[nodiscard]] std::vector<record_batch> split(natural parts) const;
  [[nodiscard]] record_batch copy() const;
  void copy_to(record_batch& destination) const;
  [[nodiscard]] record_batch take(const detail::index_list& indices) const;
  [[nodiscard]] record_batch nest(const detail::index_list& offsets) const;
  [[nodiscard]] record_batch nest_by_row_starts(
      const std::vector<std::vector<std::int64_t>>& starts) const;
  [[nodiscard]] record_batch assemble(const detail::index_list& chosen,
                                      const detail::index_list& offsets) const;

  /// Matches columns by name, and passes over a `record_batch()`. One that differs from the first
  /// is a `data_error`.
  [[nodiscard]] static record_batch concat(std::span<const record_batch> parts);
  [[nodiscard]] static record_batch concat(std::initializer_list<record_batch> parts) {
    return concat(std::span(parts.begin(), parts.size()));
  }

  /// One record, a level deeper, for each run of neighbours with the same value in the column
  /// `name`. A null stands alone.
  [[nodiscard]] record_batch group_by(std::string_view name) const;

  /// The records by falling length of the column `name`. Equal lengths keep their order.
  [[nodiscard]] record_batch longest_first(std::string_view name) const;

  /// The sum of the column `name` over all `batches`.
  [[nodiscard]] static double sum(std::span<const record_batch> batches, std::string_view name);

  // These change the column `name`, or else every column that is deep enough, and keep the others.

  /// Adds the columns `NAME_length` and `NAME_mask`: see `padded_column`. `unpad` removes them.
  [[nodiscard]] record_batch pad(const pad_options& options = {}) const;
  [[nodiscard]] record_batch pad(std::string_view name, const pad_options& options = {}) const;
  [[nodiscard]] record_batch unpad(side padding = side::right) const;
  [[nodiscard]] record_batch unpad(std::string_view name, side padding = side::right) const;

  [[nodiscard]] record_batch pool(pooling how) const;
  [[nodiscard]] record_batch pool(std::string_view name, pooling how) const;
  [[nodiscard]] record_batch merge_levels(natural level = 0) const;

  // These need all lists of a record to have one length. A column without lists has one value a
  // sequence, which is repeated for each item; `from_steps` takes it from `sequences` again.

  [[nodiscard]] record_batch unnest() const;
  [[nodiscard]] record_batch to_steps(step_options options = {}) const;
  [[nodiscard]] record_batch from_steps(const record_batch& sequences,
                                        step_options options = {}) const;

  /// The same columns, in any order.
  friend bool operator==(const record_batch& left, const record_batch& right);
  friend std::ostream& operator<<(std::ostream& out, const record_batch& shown);

 private:
  /// A batch of `columns`, in which those of this batch's names and types keep their fields.
  [[nodiscard]] record_batch with_columns(std::vector<column> columns, std::size_t size) const;

  record_batch(levada::schema layout, std::vector<column> columns, std::size_t size) noexcept
      : schema_(std::move(layout)), columns_(std::move(columns)), size_(size) {}

  levada::schema schema_;
  std::vector<column> columns_;
  std::size_t size_ = 0;
};

}  // namespace levada
