#pragma once

#include <string_view>

// The release that these headers belong to, for use in `#if`.
#define LEVADA_VERSION_MAJOR 0
#define LEVADA_VERSION_MINOR 2
#define LEVADA_VERSION_PATCH 0

namespace levada {

/// The release that these headers belong to, as "major.minor.patch".
inline constexpr std::string_view version = "0.2.0";

}  // namespace levada
