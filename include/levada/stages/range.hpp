#pragma once

#include <cstdint>

#include <levada/reader/reader.hpp>

namespace levada {

/// `first`, `first + step` and so on, up to but without `last`. `step` may be negative. Indexed.
reader<std::int64_t> range(std::int64_t first, std::int64_t last, std::int64_t step = 1);

/// 0 up to but without `count`. Indexed.
inline reader<std::int64_t> range(std::int64_t count) { return levada::range(0, count); }

}  // namespace levada
