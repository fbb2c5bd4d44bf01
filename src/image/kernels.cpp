// Highway compiles this file once for each kind of vector. A lane holds one pixel.
//
// Resizing along a row would need each lane to fetch from another place. So a strip is transposed,
// which makes each of its columns a vector, and both axes are then the same sum of vectors.

#include "image/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
// NOLINTNEXTLINE(readability-identifier-naming)
namespace levada::detail::images::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using pixel_lanes = hn::CappedTag<std::int32_t, strip_rows>;

HWY_INLINE const std::int32_t* lanes_at(const pixel* pixels) {
  return reinterpret_cast<const std::int32_t*>(pixels);
}
HWY_INLINE std::int32_t* lanes_at(pixel* pixels) { return reinterpret_cast<std::int32_t*>(pixels); }

template <int Shift>
HWY_INLINE hn::Vec<pixel_lanes> channel_of(hn::Vec<pixel_lanes> pixels) {
  return hn::And(hn::ShiftRight<Shift>(pixels), hn::Set(pixel_lanes(), 255));
}

template <int Shift>
HWY_INLINE hn::Vec<pixel_lanes> channel_from(hn::Vec<pixel_lanes> sum) {
  const pixel_lanes lanes;
  const auto value = hn::ShiftRight<weight_bits>(sum);
  return hn::ShiftLeft<Shift>(hn::Min(hn::Max(value, hn::Zero(lanes)), hn::Set(lanes, 255)));
}

/// The weighted sum of `taps` lines of `width` pixels.
HWY_INLINE void blend(const pixel* first, std::size_t stride, const std::int32_t* weights,
                      std::size_t taps, std::size_t width, pixel* out) {
  const pixel_lanes lanes;
  for (std::size_t x = 0; x < width; x += hn::Lanes(lanes)) {
    auto red = hn::Set(lanes, 1 << (weight_bits - 1));
    auto green = red;
    auto blue = red;
    for (std::size_t tap = 0; tap < taps; ++tap) {
      const auto pixels = hn::LoadU(lanes, lanes_at(first + (tap * stride) + x));
      const auto weight = hn::Set(lanes, weights[tap]);
      red = hn::Add(red, hn::Mul(channel_of<0>(pixels), weight));
      green = hn::Add(green, hn::Mul(channel_of<8>(pixels), weight));
      blue = hn::Add(blue, hn::Mul(channel_of<16>(pixels), weight));
    }
    hn::StoreU(hn::Or(hn::Or(channel_from<0>(red), channel_from<8>(green)), channel_from<16>(blue)),
               lanes, lanes_at(out + x));
  }
}

HWY_INLINE void transpose_four(const pixel* from, std::size_t from_stride, pixel* to,
                               std::size_t to_stride) {
#if HWY_TARGET == HWY_SCALAR
  for (std::size_t at = 0; at < 16; ++at) {
    to[(at % 4 * to_stride) + (at / 4)] = from[(at / 4 * from_stride) + (at % 4)];
  }
#else
  const hn::Full128<pixel> four;
  const auto first = hn::LoadU(four, from);
  const auto second = hn::LoadU(four, from + from_stride);
  const auto third = hn::LoadU(four, from + (2 * from_stride));
  const auto fourth = hn::LoadU(four, from + (3 * from_stride));
  const auto left_odd = hn::InterleaveLower(four, first, third);
  const auto left_even = hn::InterleaveLower(four, second, fourth);
  const auto right_odd = hn::InterleaveUpper(four, first, third);
  const auto right_even = hn::InterleaveUpper(four, second, fourth);
  hn::StoreU(hn::InterleaveLower(four, left_odd, left_even), four, to);
  hn::StoreU(hn::InterleaveUpper(four, left_odd, left_even), four, to + to_stride);
  hn::StoreU(hn::InterleaveLower(four, right_odd, right_even), four, to + (2 * to_stride));
  hn::StoreU(hn::InterleaveUpper(four, right_odd, right_even), four, to + (3 * to_stride));
#endif
}

/// It rounds both sides up to four.
HWY_INLINE void transpose(pixel_rows from, pixel* to, std::size_t to_stride) {
  for (std::size_t y = 0; y < from.height; y += 4) {
    for (std::size_t x = 0; x < from.width; x += 4) {
      transpose_four(from.row(y) + x, from.stride, to + (x * to_stride) + y, to_stride);
    }
  }
}

void blend_rows_for_target(pixel_rows rows, const std::int32_t* weights, pixel* out) {
  blend(rows.data, rows.stride, weights, rows.height, rows.width, out);
}

void blend_columns_for_target(pixel_rows strip, const axis_weights& axis, bool flipped,
                              pixel* scratch, pixel_rows out) {
  const pixel_rows blended{scratch, strip_rows, strip.height, out.width};
  pixel* const columns = scratch + (out.stride * strip_rows);
  transpose(strip, columns, strip_rows);
  const std::size_t taps = axis.taps;
  const std::uint32_t* const starts = axis.starts.data();
  const std::int32_t* const weights = axis.weights.data();
  for (std::size_t x = 0; x < out.width; ++x) {
    blend(columns + (starts[x] * strip_rows), strip_rows, weights + (x * taps), taps, strip_rows,
          blended.row(flipped ? out.width - 1 - x : x));
  }
  transpose(blended, out.data, out.stride);
}

void make_grey_for_target(pixel_rows rows) {
  for (std::size_t y = 0; y < rows.height; ++y) {
    pixel* const row = rows.row(y);
    for (std::size_t x = 0; x < rows.width; ++x) {
      row[x] = (((row[x] & 255U) * 19595) + (((row[x] >> 8U) & 255U) * 38470) +
                (((row[x] >> 16U) & 255U) * 7471) + 32768) >>
               16U;
    }
  }
}

/// `width` must be at least one vector. The last one overlaps the one before it.
template <class Lanes>
HWY_INLINE void pack_by(Lanes lanes, const pixel* row, std::size_t width, std::size_t channels,
                        std::size_t plane, std::uint8_t* out) {
  const std::size_t step = hn::Lanes(lanes);
  for (std::size_t next = 0; next < width; next += step) {
    const std::size_t x = next + step <= width ? next : width - step;
    hn::Vec<Lanes> red;
    hn::Vec<Lanes> green;
    hn::Vec<Lanes> blue;
    hn::Vec<Lanes> unused;
    hn::LoadInterleaved4(lanes, reinterpret_cast<const std::uint8_t*>(row + x), red, green, blue,
                         unused);
    if (channels == 1) {
      hn::StoreU(red, lanes, out + x);
    } else if (plane == 0) {
      hn::StoreInterleaved3(red, green, blue, lanes, out + (3 * x));
    } else {
      hn::StoreU(red, lanes, out + x);
      hn::StoreU(green, lanes, out + plane + x);
      hn::StoreU(blue, lanes, out + (2 * plane) + x);
    }
  }
}

void pack_row_for_target(const pixel* row, std::size_t width, std::size_t channels,
                         std::size_t plane, std::uint8_t* out) {
  const hn::CappedTag<std::uint8_t, 32> bytes;
  if (width >= hn::Lanes(bytes)) {
    pack_by(bytes, row, width, channels, plane, out);
    return;
  }
  for (std::size_t x = 0; x < width; ++x) {
    for (std::size_t channel = 0; channel < channels; ++channel) {
      out[plane == 0 ? (x * channels) + channel : (channel * plane) + x] =
          static_cast<std::uint8_t>(row[x] >> (8 * channel));
    }
  }
}

}  // namespace levada::detail::images::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace levada::detail::images {

// NOLINTBEGIN(readability-identifier-naming)
HWY_EXPORT(blend_rows_for_target);
HWY_EXPORT(blend_columns_for_target);
HWY_EXPORT(make_grey_for_target);
HWY_EXPORT(pack_row_for_target);
// NOLINTEND(readability-identifier-naming)

void blend_rows(pixel_rows rows, const std::int32_t* weights, pixel* out) {
  HWY_DYNAMIC_DISPATCH(blend_rows_for_target)(rows, weights, out);
}

void blend_columns(pixel_rows strip, const axis_weights& axis, bool flipped, pixel* scratch,
                   pixel_rows out) {
  HWY_DYNAMIC_DISPATCH(blend_columns_for_target)(strip, axis, flipped, scratch, out);
}

void make_grey(pixel_rows rows) { HWY_DYNAMIC_DISPATCH(make_grey_for_target)(rows); }

void pack_row(const pixel* row, std::size_t width, std::size_t channels, std::size_t plane,
              std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(pack_row_for_target)(row, width, channels, plane, out);
}

}  // namespace levada::detail::images
#endif
