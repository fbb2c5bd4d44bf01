#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <span>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>
#include <vector>

#include <levada/base/natural.hpp>
#include <levada/data/codec.hpp>
#include <levada/data/column_parts.hpp>

namespace levada {
namespace detail {

/// Marks parts that are valid by construction.
struct trusted {};

}  // namespace detail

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

  /// A column with one entry for each of `entries`: numbers, strings, objects, or ranges and
  /// optionals of those, to any depth.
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

  /// All numbers, one row after the other. A null row of Levada's making is zeros.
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

  /// The one string of a record, or all strings. Each reads both text and bytes.
  [[nodiscard]] std::string_view text(natural index) const;
  [[nodiscard]] std::span<const std::byte> bytes(natural index) const;
  [[nodiscard]] std::vector<std::string_view> texts() const;

  /// The one object of a record.
  template <class T>
  [[nodiscard]] const T& object(natural index) const {
    return static_cast<const detail::boxed<T>&>(object_at(index, typeid(T))).get();
  }

 private:
  void expect(dtype element) const;
  [[nodiscard]] std::pair<std::size_t, std::size_t> elements_of(std::size_t index) const;
  [[nodiscard]] std::size_t only_element_of(std::size_t index) const;
  [[nodiscard]] const detail::object_box& object_at(std::size_t index,
                                                    const std::type_info& type) const;

  std::string name_;
  column_parts parts_;
};

}  // namespace levada
