#include "image/framing.hpp"

#include <algorithm>
#include <cmath>

namespace levada::detail::images {
namespace {

constexpr int random_crop_tries = 10;

double real(std::size_t count) noexcept { return static_cast<double>(count); }

/// Halves go to the even neighbour.
std::size_t rounded(double value) noexcept {
  return static_cast<std::size_t>(std::nearbyint(std::min(value, 0x1p60)));
}

/// A number whose logarithm is uniform. It takes only square roots, because `exp` and `log` round
/// differently from one processor or C library to the next.
double log_uniform(std::array<double, 2> range, std::uint64_t bits) noexcept {
  double value = range[0];
  double root = range[1] / range[0];
  for (unsigned bit = 0; bit < 20; ++bit) {
    root = std::sqrt(root);
    value *= ((bits >> bit) & 1U) != 0 ? root : 1;
  }
  return value;
}

region random_part(extent image, const image_options& options, random_generator& random) {
  const auto [least, most] = options.area;
  for (int tries = 0; tries < random_crop_tries; ++tries) {
    const double area =
        real(image.width * image.height) * (least + ((most - least) * random.uniform()));
    const double ratio = log_uniform(options.ratio, random());
    const std::size_t width = rounded(std::sqrt(area * ratio));
    const std::size_t height = rounded(std::sqrt(area / ratio));
    if (width != 0 && width <= image.width && height != 0 && height <= image.height) {
      const std::size_t top = random.below(image.height - height + 1);
      return {random.below(image.width - width + 1), top, width, height};
    }
  }
  // The largest part in the middle whose proportions are allowed.
  const std::size_t width =
      std::clamp<std::size_t>(rounded(real(image.height) * options.ratio[1]), 1, image.width);
  const std::size_t height =
      std::clamp<std::size_t>(rounded(real(image.width) / options.ratio[0]), 1, image.height);
  return {(image.width - width) / 2, (image.height - height) / 2, width, height};
}

/// Resizes the whole image until it just covers `size` over `fraction`, and keeps the middle.
framing centre_framing(extent image, extent size, double fraction) noexcept {
  extent scaled{static_cast<std::size_t>(real(size.width) / fraction),
                static_cast<std::size_t>(real(size.height) / fraction)};
  if (image.width * scaled.height > image.height * scaled.width) {
    scaled.width = scaled.height * image.width / image.height;
  } else {
    scaled.height = scaled.width * image.height / image.width;
  }
  return {{0, image.width, scaled.width, rounded(real(scaled.width - size.width) / 2), size.width},
          {0, image.height, scaled.height, rounded(real(scaled.height - size.height) / 2),
           size.height}};
}

}  // namespace

framing framing_of(region part, extent size) noexcept {
  return {{part.left, part.width, size.width, 0, size.width},
          {part.top, part.height, size.height, 0, size.height}};
}

framing choose_framing(extent image, const image_options& options, random_generator random) {
  // Both are always drawn, so that asking for a flip does not change the crops.
  const bool flips_x = random.chance(0.5);
  const bool flips_y = random.chance(0.5);
  const extent size = options.width == automatic ? image : extent{options.width, options.height};
  framing chosen = framing_of({0, 0, image.width, image.height}, size);
  if (options.crop == crop::centre) {
    chosen = centre_framing(image, size, options.centre_fraction);
  } else if (options.crop == crop::random) {
    chosen = framing_of(random_part(image, options, random), size);
  }
  chosen.x.flipped = flips_x && options.flip;
  chosen.y.flipped = flips_y && options.flip_vertically;
  return chosen;
}

}  // namespace levada::detail::images
