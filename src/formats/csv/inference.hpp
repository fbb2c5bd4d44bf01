#pragma once

#include <optional>
#include <span>

#include <levada/data/schema.hpp>

#include "formats/csv/settings.hpp"
#include "formats/format.hpp"

namespace levada::detail {

/// The columns of all the samples, or nothing if it takes longer ones to see a record.
/// A file whose form is in doubt is passed over, to fail when it is read.
std::optional<schema> infer_csv_schema(std::span<const file_sample> samples, bool can_grow,
                                       const csv_settings& settings);

}  // namespace levada::detail
