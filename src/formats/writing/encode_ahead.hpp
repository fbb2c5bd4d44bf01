#pragma once

#include <levada/reader/detail/recipe.hpp>

#include "formats/writing/output_plan.hpp"

namespace levada::detail {

/// Turns the records of `input` into `encoded_record`s on several threads. It shows in no
/// checkpoint. Null if reading ahead could be noticed, or if the bytes of a record depend on those
/// before it.
shared_recipe encode_ahead(const shared_recipe& input, const output_plan& plan);

}  // namespace levada::detail
