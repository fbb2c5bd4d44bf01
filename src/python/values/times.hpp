#pragma once

// Dates and timestamps as `datetime` has them, or as NumPy does where that would lose something.

#include <cstdint>
#include <optional>

#include <levada/data/types.hpp>

#include "python/interpreter.hpp"

namespace levada::python {

struct python_time {
  column_type type;
  std::int64_t count = 0;
  /// NumPy's times have no zone, so they fit a column with any.
  bool fits_any_zone = false;

  /// Nothing if `value` is no time, or one that no column can hold.
  static std::optional<python_time> of(nb::handle value);
};

nb::object time_object(const column_type& type, std::int64_t count);

}  // namespace levada::python
