#pragma once

// The wording of what can be wrong with a value in a text table.

#include <cstdint>
#include <string>
#include <string_view>

#include <levada/data/schema.hpp>

#include "formats/table/value_kinds.hpp"

namespace levada::detail {

/// "an integer", "true or false" and so on.
std::string describe_element(dtype type);

/// The element type to advise for a column of `type` that meets a value of these kinds.
dtype type_to_advise(dtype type, value_kinds kinds) noexcept;

/// `column "age" must be an integer, but is "41.5"; give it the type float64 in a schema`.
std::string misfit_cause(const field& column, std::string_view expected, std::string_view found,
                         const column_type& advised, bool inferred);

std::string missing_value_cause(const field& column);

/// For a column or key (`what`) that the sample for inference did not have.
std::string unforeseen_cause(std::string_view what, std::string_view name);

std::string too_many_columns_cause(std::uint64_t limit);

}  // namespace levada::detail
