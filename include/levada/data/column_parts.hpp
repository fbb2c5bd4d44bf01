#pragma once

#include <cstddef>
#include <vector>

#include <levada/base/buffer.hpp>
#include <levada/data/device.hpp>
#include <levada/data/types.hpp>

namespace levada {

/// One level of a column. Level 0 has an entry for each record, and the last level has the rows.
struct column_level {
  std::size_t count = 0;

  /// `count + 1` of `std::int64_t`: entry i holds the next level's entries from offsets[i] up to
  /// offsets[i + 1]. Empty on the last level.
  buffer offsets = {};

  /// Empty, or `count` of `bool`, true for a null. A null list is empty.
  buffer nulls = {};
};

/// A column's memory, for code that exchanges it with another library or a device.
struct column_parts {
  column_type type = {};

  /// One more than the type's depth.
  std::vector<column_level> levels = {};

  /// For text and bytes, `std::int64_t` offsets into `values`, one more than there are strings.
  buffer string_offsets = {};

  /// The rows, one after the other, each in C order.
  buffer values = {};

  levada::device device = {};

  /// Calls `visit` on each buffer, empty or not, always in the same order.
  template <class Visit>
  void for_each_buffer(Visit visit) {
    for (column_level& level : levels) {
      visit(level.offsets);
      visit(level.nulls);
    }
    visit(string_offsets);
    visit(values);
  }
};

}  // namespace levada
