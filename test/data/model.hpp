#pragma once

// A column as plain nested vectors. It goes to and from a column's raw parts, so that no operation
// under test takes part in checking another.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include <levada/base/random.hpp>
#include <levada/data/column.hpp>

namespace data_test {

/// A null, a list of `items`, or a row of `elements`.
struct entry {
  bool null = false;
  std::vector<entry> items = {};
  std::vector<std::int64_t> elements = {};
};

using entries = std::vector<entry>;

inline std::string text_of(const entries& list) {
  std::string text = "[";
  for (const entry& each : list) {
    text += each.null ? "null" : each.elements.empty() ? text_of(each.items) : "";
    for (const std::int64_t element : each.elements) {
      text += std::to_string(element) + ';';
    }
    text += ' ';
  }
  return text + ']';
}

inline entries random_entries(levada::random_generator& random, const levada::column_type& type,
                              std::size_t count, double nulls, std::size_t level = 0) {
  entries made(count);
  for (entry& each : made) {
    each.null = random.chance(nulls);
    if (!each.null && level < type.depth()) {
      each.items = random_entries(random, type, random.below(4), nulls, level + 1);
    }
    while (!each.null && level == type.depth() && each.elements.size() < type.row_size()) {
      each.elements.push_back(static_cast<std::int64_t>(random.below(4)));
    }
  }
  return made;
}

template <class T>
levada::buffer buffer_of(const std::vector<T>& numbers) {
  return levada::buffer::copy_of(std::as_bytes(std::span(numbers)));
}

/// The type is of int64, or of text, in which the element n is n letters. Null rows hold ones.
inline levada::column column_of(std::string name, const levada::column_type& type, entries level) {
  levada::column_parts parts{.type = type};
  for (std::size_t depth = 0; depth <= type.depth(); ++depth) {
    std::vector<char> nulls;
    std::vector<std::int64_t> offsets{0};
    entries next;
    for (const entry& each : level) {
      nulls.push_back(each.null ? 1 : 0);
      next.insert(next.end(), each.items.begin(), each.items.end());
      offsets.push_back(std::ssize(next));
    }
    const bool masked = std::find(nulls.begin(), nulls.end(), 1) != nulls.end();
    parts.levels.push_back({.count = level.size(),
                            .offsets = depth < type.depth() ? buffer_of(offsets) : levada::buffer(),
                            .nulls = masked ? buffer_of(nulls) : levada::buffer()});
    if (depth < type.depth()) {
      level = std::move(next);
    }
  }
  std::vector<std::int64_t> elements;
  for (entry& row : level) {
    row.elements.resize(type.row_size(), 1);
    elements.insert(elements.end(), row.elements.begin(), row.elements.end());
  }
  parts.values = buffer_of(elements);
  if (type.element() == levada::dtype::text) {
    std::vector<std::int64_t> offsets{0};
    std::vector<char> letters;
    for (const std::int64_t element : elements) {
      letters.insert(letters.end(), static_cast<std::size_t>(element), char('a' + element));
      offsets.push_back(std::ssize(letters));
    }
    parts.string_offsets = buffer_of(offsets);
    parts.values = buffer_of(letters);
  }
  return {std::move(name), std::move(parts)};
}

/// Text that `column_of` could not have made is -1, and a float64 counts in sixths.
inline std::int64_t element_of(const levada::column_parts& parts, std::size_t index) {
  switch (parts.type.element()) {
    case levada::dtype::text: {
      const auto ends = parts.string_offsets.as<const std::int64_t>();
      const std::int64_t size = ends[index + 1] - ends[index];
      const char* const text = parts.values.as<const char>().data() + ends[index];
      return std::count(text, text + size, 'a' + size) == size ? size : -1;
    }
    case levada::dtype::boolean:
      return parts.values.as<const bool>()[index] ? 1 : 0;
    case levada::dtype::float64:
      return std::llround(parts.values.as<const double>()[index] * 6);
    default:
      return parts.values.as<const std::int64_t>()[index];
  }
}

inline entries entries_of(const levada::column_parts& parts, std::size_t level, std::size_t first,
                          std::size_t last) {
  entries found;
  for (std::size_t index = first; index < last; ++index) {
    const levada::column_level& at = parts.levels[level];
    entry& each = found.emplace_back();
    each.null = !at.nulls.empty() && at.nulls.as<const bool>()[index];
    if (level < parts.type.depth()) {
      const auto offsets = at.offsets.as<const std::size_t>();
      each.items = entries_of(parts, level + 1, offsets[index], offsets[index + 1]);
    } else if (!each.null) {
      for (std::size_t place = 0; place < parts.type.row_size(); ++place) {
        each.elements.push_back(element_of(parts, (index * parts.type.row_size()) + place));
      }
    }
  }
  return found;
}

}  // namespace data_test
