#pragma once

// The loops over pixels, for the widest vectors that the processor has. They work on integers, so
// every width gives the same bytes.

#include <cstddef>
#include <cstdint>

#include "image/pixels.hpp"
#include "image/weights.hpp"

namespace levada::detail::images {

/// Makes `out` the weighted sum of `rows`, which have a weight each. It fills whole vectors.
void blend_rows(pixel_rows rows, const std::int32_t* weights, pixel* out);

/// Resizes the rows of a strip into `out`, whose stride is whole vectors and which has all the rows
/// of a strip. `scratch` has `strip_rows` pixels for each of both strides, rounded to vectors.
void blend_columns(pixel_rows strip, const axis_weights& axis, bool flipped, pixel* scratch,
                   pixel_rows out);

/// Puts each pixel's brightness, by ITU-R 601, into its lowest byte.
void make_grey(pixel_rows rows);

/// Writes the lowest `channels` bytes of each pixel, which are 1 or 3. With a `plane` of 0 they go
/// side by side, and otherwise each channel starts that many bytes after the last.
void pack_row(const pixel* row, std::size_t width, std::size_t channels, std::size_t plane,
              std::uint8_t* out);

}  // namespace levada::detail::images
