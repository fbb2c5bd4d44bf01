#pragma once

#include <levada/base/random.hpp>
#include <levada/image/decode.hpp>

#include "image/pixels.hpp"

namespace levada::detail::images {

/// Along one axis: `length` pixels from `first` are resized to `scaled`, of which the result has
/// `size` from `start`. The filter sees nothing outside those `length`.
struct axis_framing {
  std::size_t first = 0;
  std::size_t length = 0;
  std::size_t scaled = 0;
  std::size_t start = 0;
  std::size_t size = 0;
  bool flipped = false;  ///< After all that.
};

/// What becomes of an upright image.
struct framing {
  axis_framing x;
  axis_framing y;

  [[nodiscard]] extent size() const noexcept { return {x.size, y.size}; }
};

/// `part`, resized to `size`.
framing framing_of(region part, extent size) noexcept;

/// The crop and the flips that `options` ask for. What a generator gives is fixed for ever.
framing choose_framing(extent image, const image_options& options, random_generator random);

}  // namespace levada::detail::images
