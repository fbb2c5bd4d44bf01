#pragma once

#include <optional>
#include <span>

#include "formats/format.hpp"
#include "formats/json/settings.hpp"

namespace levada::detail {

/// The columns of the samples' well-formed lines, or nothing if it takes longer ones to see a line.
/// Throws `data_error` if there are too many, or if one that was picked is not there.
std::optional<json_columns> infer_json_columns(std::span<const file_sample> samples, bool can_grow,
                                               const json_settings& settings);

}  // namespace levada::detail
