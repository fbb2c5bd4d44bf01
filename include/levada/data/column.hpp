#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>
#include <vector>

#include <levada/base/natural.hpp>
#include <levada/data/codec.hpp>
#include <levada/data/column_parts.hpp>
#include <levada/data/entry.hpp>
#include <levada/data/options.hpp>
#include <levada/data/tensor_view.hpp>

namespace levada {
namespace detail {

/// Marks parts that are valid by construction.
struct trusted {};

}  // namespace detail

struct padded_column;

/// One field of many records: rows of one shape in a flat buffer, under zero or more levels of
/// lists. Copies and slices share memory. A position or level out of range, a wrong type, and
/// reading a device's memory are each a `usage_error` that names the column.
class column {
 public:
  /// Takes memory as it is. Throws `data_error` unless it is valid; of a device's memory only the
  /// sizes are checked.
  column(std::string name, column_parts parts);
  column(std::string name, column_parts parts, detail::trusted /*unused*/) noexcept
      : name_(std::move(name)), parts_(std::move(parts)) {}

  /// A column with one entry for each of `entries`: numbers, strings, time points, objects, or
  /// ranges and optionals of those, to any depth.
  template <detail::list_like Range>
  [[nodiscard]] static column of(std::string name, const Range& entries) {
    detail::column_writer out(levada::column_type_of<detail::item_of<Range>>());
    for (const detail::item_of<Range>& entry : entries) {
      detail::write_entry(out, 0, entry);
    }
    return {std::move(name), std::move(out).finish(), detail::trusted{}};
  }
  template <class T>
  [[nodiscard]] static column of(std::string name, std::initializer_list<T> entries) {
    return of(std::move(name), std::span<const T>(entries.begin(), entries.size()));
  }

  /// A column of rows of the given shape, which `numbers` fill in C order.
  template <detail::number_array Range>
  [[nodiscard]] static column of(std::string name, const Range& numbers,
                                 std::vector<std::size_t> shape) {
    return of(std::move(name), numbers).in_rows_of(std::move(shape));
  }

  /// Throws `data_error` unless offsets start at 0, never fall, and end at the next level's size.
  void validate() const;

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] const column_type& type() const noexcept { return parts_.type; }
  [[nodiscard]] std::size_t depth() const noexcept { return parts_.type.depth(); }
  [[nodiscard]] levada::device device() const noexcept { return parts_.device; }
  [[nodiscard]] const column_parts& parts() const noexcept { return parts_; }
  [[nodiscard]] std::size_t byte_size() const;

  /// The entries on level 0: one for each record.
  [[nodiscard]] std::size_t size() const noexcept {
    return parts_.levels.empty() ? 0 : parts_.levels.front().count;
  }

  /// The entries on a level from 0 to `depth()`. The last level has the rows.
  [[nodiscard]] std::size_t count(natural level) const;

  /// Where each list of a level starts in the next level, and where the last one ends.
  [[nodiscard]] std::span<const std::int64_t> offsets(natural level = 0) const;

  /// True for each null on a level. Empty if the level has no mask.
  [[nodiscard]] std::span<const bool> nulls(natural level = 0) const;
  [[nodiscard]] bool is_null(natural index) const;

  /// All numbers, one row after the other. A null row of Levada's making is zeros. Dates
  /// read as `std::int32_t`, and timestamps as `std::int64_t`.
  template <detail::number T>
  [[nodiscard]] std::span<const T> values() const {
    expect(detail::dtype_of<T>());
    return parts_.values.as<const T>();
  }

  /// The numbers of one record.
  template <detail::number T>
  [[nodiscard]] std::span<const T> values(natural index) const {
    const std::span<const T> all = values<T>();
    const auto [first, last] = elements_of(index);
    return all.subspan(first, last - first);
  }

  /// All numbers, for writing. Every copy and slice of this column sees the change.
  template <detail::number T>
  [[nodiscard]] std::span<T> mutable_values() const {
    expect(detail::dtype_of<T>());
    return parts_.values.as<T>();
  }

  /// The one string of a record, or all strings. Each reads text, bytes and json.
  [[nodiscard]] std::string_view text(natural index) const;
  [[nodiscard]] std::span<const std::byte> bytes(natural index) const;
  [[nodiscard]] std::vector<std::string_view> texts() const;

  /// The one object of a record.
  template <class T>
  [[nodiscard]] const T& object(natural index) const {
    return static_cast<const detail::boxed<T>&>(object_at(index, typeid(T))).get();
  }
  template <detail::time_like T>
  [[nodiscard]] T object(natural index) const {
    return detail::time_from_count<T>(time_at(index, levada::column_type_of<T>()));
  }

  /// A copy of one record's entry, or of all, as the types that `of` takes. The axes of a shape
  /// read as lists. A null is a `data_error` unless it is read as an optional. Numbers widen as
  /// in `record::get`.
  template <class T>
  [[nodiscard]] T get(natural index) const {
    expect_entries(levada::column_type_of<T>());
    return detail::read_entry<T>(entry_at(index));
  }
  template <class T>
  [[nodiscard]] std::vector<T> to_vector() const {
    expect_entries(levada::column_type_of<T>());
    std::vector<T> entries;
    entries.reserve(size());
    for (std::size_t index = 0; index < size(); ++index) {
      entries.push_back(detail::read_entry<T>({this, 0, index}));
    }
    return entries;
  }

  /// The numbers, on whichever device, with the rows along the first axis. Dates and timestamps
  /// are their integers.
  [[nodiscard]] tensor_view tensor() const;

  // Choosing and joining records.

  [[nodiscard]] column renamed(std::string name) const;

  /// A view of `count` records. On a device it needs a column without offsets.
  [[nodiscard]] column slice(natural first, natural count) const;

  /// `parts` views whose sizes differ by at most one, the larger ones last.
  [[nodiscard]] std::vector<column> split(natural parts) const;

  /// Shares no memory with this column. Objects, which never change, are still shared.
  [[nodiscard]] column copy() const;

  /// Makes `destination` such a copy, in its own buffers where nobody else sees them.
  void copy_to(column& destination) const;

  /// The records at `indices`, in that order.
  [[nodiscard]] column take(const detail::index_list& indices) const;

  /// Joins one or more columns of one type, under the first one's name.
  [[nodiscard]] static column concat(std::span<const column> parts);
  [[nodiscard]] static column concat(std::initializer_list<column> parts) {
    return concat(std::span(parts.begin(), parts.size()));
  }

  // Levels of lists. These share the values.

  /// One level deeper: record i is the list of this column's entries from `offsets[i]` up to
  /// `offsets[i + 1]`. Throws `data_error` if the offsets are not valid.
  [[nodiscard]] column nest(const detail::index_list& offsets) const;

  /// One level less: the items of all lists, each as a record.
  [[nodiscard]] column unnest() const;

  /// Like `nest` for several levels, outermost first, which are all counted in this column's
  /// entries. An empty list on the boundary of two outer ones joins the earlier.
  [[nodiscard]] column nest_by_row_starts(
      const std::vector<std::vector<std::int64_t>>& starts) const;

  /// The offsets of every level, outermost first, counted in rows.
  [[nodiscard]] std::vector<std::vector<std::int64_t>> row_starts() const;

  /// Joins the lists within each list on `level`, end to end.
  [[nodiscard]] column merge_levels(natural level = 0) const;

  /// The length of each list on a level, and the greatest of them. A null has length 0.
  [[nodiscard]] std::vector<std::int64_t> lengths(natural level = 0) const;
  [[nodiscard]] std::size_t longest(natural level = 0) const;

  /// The records' positions by falling length. Equal lengths keep their order.
  [[nodiscard]] std::vector<std::int64_t> longest_first() const;

  // Computing.

  /// Pads every level of lists, which become the leading axes of one row a record.
  [[nodiscard]] padded_column pad(const pad_options& options = {}) const;

  /// Without nulls: each null row is filled with `value`, and each null list is empty.
  [[nodiscard]] column fill_null(scalar value = {}) const;

  /// Reduces each innermost list to one row, and passes over null rows. A null list gives null,
  /// and so does an empty one, but for its sum. Integers sum to 64 bits and average to float64.
  [[nodiscard]] column pool(pooling how) const;

  /// The sum of all numbers that are not null.
  [[nodiscard]] double sum() const;

  /// Time-major order, without padding: record t of the result lists item t of each list that has
  /// one, in the order of `longest_first`.
  [[nodiscard]] column to_steps(step_options options = {}) const;

  /// Puts steps of any type back in the order and the lists of `sequences`.
  [[nodiscard]] column from_steps(const column& sequences, step_options options = {}) const;

  /// Makes sequences from steps, as a beam search does at its end. `offsets` divides `chosen` into
  /// sequences, and a sequence's entry t says which item of step t it takes.
  [[nodiscard]] column assemble(const detail::index_list& chosen,
                                const detail::index_list& offsets) const;

  /// The same name, type and entries. NaN equals NaN.
  friend bool operator==(const column& left, const column& right);

  /// Shows the start of each long list and string.
  friend std::ostream& operator<<(std::ostream& out, const column& shown);

 private:
  [[nodiscard]] column in_rows_of(std::vector<std::size_t> shape) const;
  [[nodiscard]] detail::entry_cursor entry_at(std::size_t index) const;
  void expect_entries(const column_type& wanted) const;
  void expect(dtype element) const;
  [[nodiscard]] std::pair<std::size_t, std::size_t> elements_of(std::size_t index) const;
  [[nodiscard]] std::size_t only_element_of(std::size_t index) const;
  [[nodiscard]] std::int64_t time_at(std::size_t index, const column_type& wanted) const;
  [[nodiscard]] const detail::object_box& object_at(std::size_t index,
                                                    const std::type_info& type) const;

  std::string name_;
  column_parts parts_;
};

/// A padded column, and what tells its padding from its data.
struct padded_column {
  /// One row a record.
  column values;

  /// `NAME_length`, of int64: the lengths of the innermost lists, within any outer lists.
  column lengths;

  /// `NAME_mask`, of bool, with an axis for each level: false for padding and for null rows.
  std::optional<column> mask = std::nullopt;

  levada::side side = levada::side::right;

  /// The lists again. `values` may have been replaced by a result with the same leading axes.
  [[nodiscard]] column unpad() const;
};

}  // namespace levada
