#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace levada::detail {

/// "column_1" for position 0.
std::string name_by_position(std::size_t position);

/// Names the empty ones by position, and numbers repeated ones: "a", "a_2".
void make_names_distinct(std::vector<std::string>& names);

/// For each of `wanted`, its position in `header`: under the same name, or else as the only one
/// that differs from it just in letter case or the spaces around it.
std::vector<std::optional<std::size_t>> match_names(std::span<const std::string> wanted,
                                                    std::span<const std::string> header);

}  // namespace levada::detail
