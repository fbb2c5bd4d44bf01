#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <vector>

#include <levada/base/buffer.hpp>
#include <levada/data/column_parts.hpp>
#include <levada/data/detail/object.hpp>
#include <levada/data/detail/record_layout.hpp>
#include <levada/data/types.hpp>

namespace levada::detail {

/// Writes a column from the inside out: elements first, then the ends of the lists around them.
/// Level 0 has the records' own entries, and level `depth` the rows. [[1, 2], null] as one record
/// of an `int32[][]` is: append(1), append(2), close_list(1), append_null(1), close_list(0).
/// Callers match the element type, and write whole rows; nothing here checks.
class column_writer {
 public:
  explicit column_writer(column_type type);
  column_writer(column_writer&&) noexcept = default;
  column_writer& operator=(column_writer&&) = delete;
  column_writer(const column_writer&) = delete;
  column_writer& operator=(const column_writer&) = delete;
  ~column_writer();

  [[nodiscard]] const column_type& type() const noexcept { return type_; }

  /// The elements written so far, and the complete entries on a level.
  [[nodiscard]] std::size_t elements() const noexcept { return elements_; }
  [[nodiscard]] std::size_t count(std::size_t level) const noexcept {
    if (level < type_.depth()) {
      return levels_[level].ends.size() / sizeof(std::int64_t) - 1;
    }
    if (type_.row_size() == 1) {
      return elements_;
    }
    return type_.row_size() == 0 ? empty_rows_ : elements_ / type_.row_size();
  }

  template <number T>
  void append(T element) {
    values_.push(element);
    ++elements_;
  }

  /// Adds `count` numbers, and gives their place for the caller to fill.
  std::byte* extend(std::size_t count) {
    std::byte* const place = values_.extend(count * width_);
    elements_ += count;
    return place;
  }

  /// Copies `count` numbers from memory of any alignment.
  void append_numbers(const void* numbers, std::size_t count) {
    values_.append(numbers, count * width_);
    elements_ += count;
  }

  /// One element of text or bytes.
  void append_string(std::string_view element) {
    values_.append(element.data(), element.size());
    string_ends_.push(static_cast<std::int64_t>(values_.size()));
    ++elements_;
  }

  /// The same, faster, for one whose first `string_padding` bytes are readable however short it is.
  static constexpr std::size_t string_padding = 32;
  void append_padded_string(std::string_view element) {
    if (element.size() > string_padding) {
      append_string(element);
      return;
    }
    values_.reserve_more(string_padding);
    std::memcpy(values_.extend(element.size()), element.data(), string_padding);
    string_ends_.push(static_cast<std::int64_t>(values_.size()));
    ++elements_;
  }

  /// Adds the padded strings `text_of(first)` and so on, and stops at `last` or at an empty one.
  /// Gives where it has stopped.
  template <class TextOf>
  std::size_t append_padded_strings(std::size_t first, std::size_t last, TextOf text_of) {
    while (first < last) {
      // A few at a time, through pointers that the copied bytes cannot change.
      const std::size_t most = last - first < 32 ? last - first : 32;
      values_.reserve_more(most * string_padding);
      string_ends_.reserve_more(most * sizeof(std::uint64_t));
      std::byte* const values = values_.data();
      std::byte* const ends = string_ends_.extend(0);
      std::uint64_t end = values_.size();
      std::size_t count = 0;
      std::string_view text;
      for (; count < most && (text = text_of(first + count)).size() - 1 < string_padding; ++count) {
        std::memcpy(values + end, text.data(), string_padding);
        end += text.size();
        std::memcpy(ends + (count * sizeof(end)), &end, sizeof(end));
      }
      values_.extend(end - values_.size());
      string_ends_.extend(count * sizeof(end));
      elements_ += count;
      first += count;
      if (text.empty()) {
        break;
      }
      if (count < most) {
        append_string(text);
        ++first;
      }
    }
    return first;
  }

  void append_object(std::unique_ptr<const object_box> element);

  /// `rows` rows whose elements all have the bytes `element`. Objects are absent.
  void append_filled(std::string_view element, std::size_t rows);

  /// Ends a list on `level`, which holds what was added to the next level since the last one.
  void close_list(std::size_t level) { close_list_at(level, count(level + 1)); }

  /// Ends a list on `level` that stops before entry `end` of the next level.
  void close_list_at(std::size_t level, std::size_t end) {
    levels_[level].ends.push(static_cast<std::int64_t>(end));
  }

  /// Adds a null list, or on the last level a null row.
  void append_null(std::size_t level);

  /// Marks as null an entry that is complete.
  void mark_null(std::size_t level, std::size_t index);

  /// Copies entries of `source`'s level `from`, with all that they hold. They go to the level that
  /// is as far from the rows. The source is on the host, and has this element type and shape.
  void append_entries(const column_parts& source, std::size_t from, std::size_t first,
                      std::size_t count);

  /// Copies elements of `source`, whatever its shape.
  void append_elements(const column_parts& source, std::size_t first, std::size_t count);

  /// Adds a record's field as an entry on level 0.
  void append_field(field_view field);

  /// Makes room for `records` more entries on level 0, with `bytes` of values.
  void reserve(std::size_t records, std::size_t bytes);

  /// The one entry on level 0 as a record's field. It views this writer or `scratch`.
  [[nodiscard]] field_view as_field(byte_vector& scratch) const;

  /// Keeps the first `records` entries on level 0, and drops all behind them, complete or not.
  /// It is not for objects.
  void truncate(std::size_t records) noexcept;

  /// Forgets what was written, and keeps the memory.
  void clear() noexcept;

  /// Hands over what was written.
  [[nodiscard]] column_parts finish() &&;

 private:
  struct level_bytes {
    byte_vector ends;   // starts with a 0
    byte_vector nulls;  // stops at the last null
  };

  void append_nulls(std::size_t level, const std::byte* mask, std::size_t count);
  void append_values(const std::byte* values, std::size_t count);
  void append_nested(const std::byte* payload);

  column_type type_;
  std::size_t width_;
  std::vector<level_bytes> levels_;
  byte_vector string_ends_;  // starts with a 0
  byte_vector values_;
  std::size_t elements_ = 0;
  std::size_t empty_rows_ = 0;  // counts the rows of a shape without elements
};

}  // namespace levada::detail
