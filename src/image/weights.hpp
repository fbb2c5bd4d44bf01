#pragma once

#include <cstdint>
#include <vector>

#include "image/framing.hpp"

namespace levada::detail::images {

/// The bits after a weight's point. With them, and a rounding to bytes after each axis, the results
/// are those of Pillow.
inline constexpr int weight_bits = 22;

/// How each pixel of the result is made of `taps` neighbouring ones along one axis.
struct axis_weights {
  /// The pixels that are needed, of the reduced image.
  std::size_t first = 0;
  std::size_t length = 0;
  /// Whether those are the result as they are.
  bool is_copy = false;

  std::size_t taps = 0;
  /// For each pixel of the result: its first tap among those needed. They never decrease.
  std::vector<std::uint32_t> starts;
  /// For each pixel of the result, `taps` of them.
  std::vector<std::int32_t> weights;
};

/// For an image that has been made smaller by `reduction`.
axis_weights weights_for(const axis_framing& axis, resize_filter filter, std::size_t reduction);

}  // namespace levada::detail::images
