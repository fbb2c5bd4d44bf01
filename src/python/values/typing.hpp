#pragma once

// Which column type a Python value has. Everything here needs the GIL.

#include <levada/data/types.hpp>

#include "python/interpreter.hpp"

namespace levada::python {

/// Whether it is None, or pandas's NA or NaT.
[[nodiscard]] bool is_null(nb::handle value) noexcept;

/// The type of a column that holds any Python object.
const column_type& object_type();

/// The narrowest type that holds `value`: a level of lists for each list or tuple, a shape for an
/// array, and `object_type()` for what has no other.
///
/// Python's own numbers, times and None do not say how wide they are, so they take the element type
/// of `usual` if that is of their kind. `usual` may be null.
column_type type_of(nb::handle value, const column_type* usual);

/// The same for each entry of a column, which `entries` lists.
column_type type_of_entries(nb::handle entries, const column_type* usual);

}  // namespace levada::python
