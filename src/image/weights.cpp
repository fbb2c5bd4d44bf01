// The order of the operations on doubles decides how they round, so it must stay as it is.

#include "image/weights.hpp"

#include <algorithm>
#include <cmath>

namespace levada::detail::images {
namespace {

constexpr std::int32_t whole_weight = 1 << weight_bits;

/// An axis in pixels of the reduced image, from the first one that the filter may see.
struct axis_scale {
  double offset;  // Of the crop's edge within that pixel.
  double step;    // From one pixel of the result to the next.
  std::size_t visible;
};

double triangle(double distance) noexcept { return std::max(1 - distance, 0.0); }

/// The Catmull-Rom spline.
double cubic(double distance) noexcept {
  if (distance < 1) {
    return (((1.5 * distance) - 2.5) * distance * distance) + 1;
  }
  return distance < 2 ? (((((distance - 5) * distance) + 8) * distance) - 4) * -0.5 : 0;
}

void pick_nearest(const axis_framing& axis, const axis_scale& scale, axis_weights& out) {
  out.taps = 1;
  out.weights.assign(axis.size, whole_weight);
  double place = scale.offset + (scale.step / 2);
  for (std::size_t at = 0; at < axis.start + axis.size; ++at, place += scale.step) {
    if (at >= axis.start) {
      out.starts.push_back(
          static_cast<std::uint32_t>(std::min(static_cast<std::size_t>(place), scale.visible - 1)));
    }
  }
}

/// When shrinking, the filter is as much wider as the image is made smaller. Every pixel gets the
/// same number of taps, some with no weight, so that the loops over them are predicted well.
template <double (*Filter)(double)>
void weigh(const axis_framing& axis, const axis_scale& scale, double radius, axis_weights& out) {
  const double widening = std::max(scale.step, 1.0);
  const double reach = radius * widening;
  const auto centre_of = [&](std::size_t at) {
    return scale.offset + ((static_cast<double>(axis.start + at) + 0.5) * scale.step);
  };
  const auto edge = [&](double place) {
    return std::min(static_cast<std::size_t>(std::max(place + 0.5, 0.0)), scale.visible);
  };
  for (std::size_t at = 0; at < axis.size; ++at) {
    out.taps = std::max(out.taps, edge(centre_of(at) + reach) - edge(centre_of(at) - reach));
  }
  const std::size_t last_start = edge(centre_of(axis.size - 1) + reach) - out.taps;
  out.weights.assign(axis.size * out.taps, 0);
  std::vector<double> exact(out.taps);
  const double narrowing = 1 / widening;
  for (std::size_t at = 0; at < axis.size; ++at) {
    const double centre = centre_of(at);
    const std::size_t first = edge(centre - reach);
    const std::size_t count = edge(centre + reach) - first;
    double sum = 0;
    for (std::size_t tap = 0; tap < count; ++tap) {
      exact[tap] = Filter(std::abs((static_cast<double>(first + tap) - centre + 0.5) * narrowing));
      sum += exact[tap];
    }
    const std::size_t start = std::min(first, last_start);
    out.starts.push_back(static_cast<std::uint32_t>(start));
    for (std::size_t tap = 0; tap < count; ++tap) {
      const double weight = exact[tap] / sum * whole_weight;
      out.weights[(at * out.taps) + (first - start) + tap] =
          static_cast<std::int32_t>(weight + std::copysign(0.5, weight));
    }
  }
}

}  // namespace

axis_weights weights_for(const axis_framing& axis, resize_filter filter, std::size_t reduction) {
  const std::size_t origin = axis.first / reduction;
  const auto reduced = [&](std::size_t pixels) {
    return static_cast<double>(pixels) / static_cast<double>(reduction);
  };
  const axis_scale scale{
      .offset = reduced(axis.first % reduction),
      .step = reduced(axis.length) / static_cast<double>(axis.scaled),
      .visible = ((axis.first + axis.length + reduction - 1) / reduction) - origin};

  axis_weights made;
  made.starts.reserve(axis.size);
  made.is_copy = scale.offset == 0 && axis.length == axis.scaled * reduction;
  if (made.is_copy || filter == resize_filter::nearest) {
    pick_nearest(axis, scale, made);
  } else if (filter == resize_filter::bilinear) {
    weigh<triangle>(axis, scale, 1, made);
  } else {
    weigh<cubic>(axis, scale, 2, made);
  }
  const std::uint32_t unused = made.starts.front();
  for (std::uint32_t& start : made.starts) {
    start -= unused;
  }
  made.first = origin + unused;
  made.length = made.starts.back() + made.taps;
  return made;
}

}  // namespace levada::detail::images
