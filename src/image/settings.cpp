#include "image/settings.hpp"

#include <bit>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <levada/base/error.hpp>
#include <levada/base/random.hpp>

namespace levada::detail {
namespace {

constexpr std::uint64_t longest_result_side = 65'535;

void require_option(bool holds, std::string_view option, std::string_view rule) {
  if (!holds) {
    throw usage_error(fmt::format("{} {}", the_option(option), rule));
  }
}

void check_geometry(const image_options& options) {
  const bool has_size = options.height != automatic || options.width != automatic;
  const auto check_side = [has_size](natural side, std::string_view name) {
    require_option(!has_size || side != automatic, name, "must be given, as the other side is");
    require_option(
        !has_size || (side >= 1 && side <= longest_result_side), name,
        fmt::format("must be from 1 to {}, but is {}", longest_result_side, side.value()));
  };
  check_side(options.height, "height");
  check_side(options.width, "width");
  require_option(has_size || options.crop == crop::none, "crop", "needs a height and a width");
  require_option(has_size || options.valid.empty(), "valid", "needs a height and a width");
  require_option(options.area[0] > 0 && options.area[0] <= options.area[1] && options.area[1] <= 1,
                 "area", "must be a least and a most share, above 0 and up to 1");
  require_option(options.ratio[0] > 0 && options.ratio[0] <= options.ratio[1] &&
                     std::isfinite(options.ratio[1] / options.ratio[0]),
                 "ratio", "must be a least and a most width over height, above 0");
  require_option(options.centre_fraction >= 0.01 && options.centre_fraction <= 1, "centre_fraction",
                 fmt::format("must be from 0.01 to 1, but is {}", options.centre_fraction));
}

void check_numbers(const image_options& options, std::size_t channels) {
  const image_options usual;
  if (options.type == dtype::uint8) {
    constexpr std::string_view rule = "needs the type float32, float16 or bfloat16";
    require_option(options.mean == usual.mean, "mean", rule);
    require_option(options.deviation == usual.deviation, "deviation", rule);
    return;
  }
  require_option(options.type == dtype::float32 || options.type == dtype::float16 ||
                     options.type == dtype::bfloat16,
                 "type",
                 fmt::format("must be uint8, float32, float16 or bfloat16, but is {}",
                             levada::to_string(options.type)));
  require_option(options.colour != colour::indices, "type", "must be uint8 for indices");
  for (std::size_t channel = 0; channel < channels; ++channel) {
    require_option(std::isfinite(options.mean.at(channel)), "mean", "must be finite");
    require_option(options.deviation.at(channel) > 0, "deviation",
                   "must be above 0 for each channel");
  }
}

/// Each step rounds to a float, as it does in PyTorch.
std::uint32_t normalised(int byte, double mean, double deviation, dtype type) noexcept {
  const float value =
      ((static_cast<float>(byte) / 255) - static_cast<float>(mean)) / static_cast<float>(deviation);
  if (type == dtype::float32) {
    return std::bit_cast<std::uint32_t>(value);
  }
  return type == dtype::float16 ? float16(value).bits() : bfloat16(value).bits();
}

}  // namespace

image_settings::image_settings(std::string image_column, const image_options& given)
    : column(std::move(image_column)),
      mask(given.mask),
      valid(given.valid),
      options(given),
      format{given.colour, given.channels_first, given.type} {
  check_geometry(options);
  check_numbers(options, format.channels());
  require_option(options.parallel != 0, "parallel", "must be at least 1");
  require_option(mask.empty() || mask != column, "mask", "must name another column");
  require_option(valid.empty() || (valid != column && valid != mask), "valid",
                 "must name another column");
  options.mask = options.valid = {};
  for (std::size_t channel = 0; format.type != dtype::uint8 && channel < format.channels();
       ++channel) {
    for (int byte = 0; byte < 256; ++byte) {
      format.numbers.push_back(
          normalised(byte, options.mean.at(channel), options.deviation.at(channel), format.type));
    }
  }
}

std::string image_settings::arguments() const {
  std::string text = column;
  const auto add = [&text](bool differs, std::string_view name, const auto& value) {
    text += differs ? fmt::format(", {} {}", name, value) : "";
  };
  const auto add_choice = [&](auto value, std::string_view name,
                              std::array<std::string_view, 3> words) {
    add(value != decltype(value){}, name, words.at(static_cast<std::size_t>(value)));
  };
  // A number is shown by its bits, since libraries print the digits in different ways.
  const auto add_reals = [&](const auto& values, const auto& usual, std::string_view name) {
    std::uint64_t all = 0;
    for (const double each : values) {
      all = derive_key(all, std::bit_cast<std::uint64_t>(each));
    }
    add(values != usual, name, fmt::format("{:016x}", all));
  };
  const image_options usual;
  add(options.height != automatic, "height", options.height.value());
  add(options.width != automatic, "width", options.width.value());
  add_choice(options.crop, "crop", {"none", "centre", "random"});
  add(options.flip, "flip", true);
  add(options.flip_vertically, "flip_vertically", true);
  add_choice(options.filter, "filter", {"bilinear", "bicubic", "nearest"});
  add_choice(options.colour, "colour", {"rgb", "grey", "indices"});
  add(options.channels_first, "channels_first", true);
  add(options.type != usual.type, "type", levada::to_string(options.type));
  add_reals(options.mean, usual.mean, "mean");
  add_reals(options.deviation, usual.deviation, "deviation");
  add_reals(options.area, usual.area, "area");
  add_reals(options.ratio, usual.ratio, "ratio");
  add_reals(std::array{options.centre_fraction}, std::array{usual.centre_fraction},
            "centre_fraction");
  add(!options.orient, "orient", false);
  add(options.draft, "draft", true);
  add(!mask.empty(), "mask", mask);
  add(!valid.empty(), "valid", valid);
  add(!valid.empty(), "max_pixels", options.max_pixels.value());  // It then decides what is valid.
  return text;
}

}  // namespace levada::detail
