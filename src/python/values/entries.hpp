#pragma once

// Writes Python's values into a column of a known type. Everything here needs the GIL.

#include <string>
#include <string_view>
#include <vector>

#include <levada/data/column.hpp>

#include "python/interpreter.hpp"

namespace levada::python {

/// The bytes of a `str` or of `bytes`. They last as long as `value` and `scratch`.
std::string_view bytes_of(nb::handle value, nb::object& scratch);
std::string string_of(nb::handle value);
std::vector<std::string> strings_of(nb::handle values);

/// `value` with a guess of the memory that it keeps alive.
held weighed(nb::handle value);

/// Adds one entry. What does not fit is a `data_error` that names the column.
void write_entry(nb::handle value, detail::column_writer& out, std::string_view name);

/// A column of `values`: a `Column`, an array, or any other sequence. `wanted` is its type, if that
/// is set, and `usual` is as in `type_of`.
column column_of(std::string name, nb::handle values, const column_type* wanted,
                 const column_type* usual);

}  // namespace levada::python
