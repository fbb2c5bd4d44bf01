#pragma once

// The element of a chain whose type only the run will tell. A function's result becomes one while
// the GIL is still held, so the stages after it work on records and batches without Python.

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include <levada/data/record_batch.hpp>

#include "python/interpreter.hpp"

namespace levada::python {

struct item;

/// A `str` in UTF-8, or `bytes`.
struct item_string {
  std::string bytes;
  bool is_text = true;
};

struct item_group {
  std::vector<item> parts;
  bool is_tuple = false;
};

struct item {
  std::variant<held, std::int64_t, item_string, record, record_batch, item_group> value;

  template <class T>
  [[nodiscard]] const T* get_if() const noexcept {
    return std::get_if<T>(&value);
  }
  template <class T>
  [[nodiscard]] T* get_if() noexcept {
    return std::get_if<T>(&value);
  }

  [[nodiscard]] std::size_t byte_size() const;

  /// "a batch" and so on, for messages.
  [[nodiscard]] const char* what() const noexcept;
};

/// A batch of one or more records, whose columns first get the types that hold them all.
/// Those of `earlier` count as if further records had them.
record_batch unified_batch(std::span<record> records, const schema& earlier = {});

/// Records as a batch, and anything else as a list. It may move from `parts`.
item batch_of_items(std::span<item> parts);

/// `source`, with the first axis of its shape as one more level of lists. It shares the values.
column first_axis_as_lists(const column& source);

/// Whether every entry is null or an empty list, which says nothing of its type.
[[nodiscard]] bool has_no_values(const column& subject) noexcept;

}  // namespace levada::python
