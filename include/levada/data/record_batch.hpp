#pragma once

#include <cstddef>
#include <initializer_list>
#include <iosfwd>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <levada/base/natural.hpp>
#include <levada/data/column.hpp>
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

 private:
  record_batch(levada::schema layout, std::vector<column> columns, std::size_t size) noexcept
      : schema_(std::move(layout)), columns_(std::move(columns)), size_(size) {}

  levada::schema schema_;
  std::vector<column> columns_;
  std::size_t size_ = 0;
};

}  // namespace levada
