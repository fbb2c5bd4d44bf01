#pragma once

#include <array>
#include <concepts>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <levada/base/natural.hpp>
#include <levada/data/record.hpp>
#include <levada/reader/reader.hpp>

namespace levada {

/// The part of an image that is resized.
enum class crop : unsigned char {
  none,    ///< All of it, whatever its proportions.
  centre,  ///< The middle, in the result's proportions: for evaluation.
  random,  ///< A part of random place, area and proportions: for training.
};

/// The first two are antialiased.
enum class resize_filter : unsigned char { bilinear, bicubic, nearest };

enum class colour : unsigned char {
  rgb,   ///< Three channels. Alpha is left out.
  grey,  ///< One channel.
  /// For masks: the numbers that a palette or grey image stores. The result has no axis of
  /// channels, and is always resized with `nearest`.
  indices,
};

struct image_options {
  /// Of the result. Give both, or neither for each image's own size.
  natural height = automatic;
  natural width = automatic;
  levada::crop crop = levada::crop::none;
  /// Mirrors half of the images from left to right.
  bool flip = false;
  /// Turns half of the images upside down.
  bool flip_vertically = false;
  /// With the epoch and the element's number, it decides the crop and the flips.
  natural seed = 0;
  resize_filter filter = resize_filter::bilinear;
  levada::colour colour = levada::colour::rgb;
  /// Gives the shape [channels, height, width] rather than [height, width, channels].
  bool channels_first = false;
  /// With float32, float16 or bfloat16, a value is `(byte / 255 - mean) / deviation`.
  dtype type = dtype::uint8;
  /// For each channel.
  std::array<double, 3> mean = {0, 0, 0};
  std::array<double, 3> deviation = {1, 1, 1};
  /// For `crop::random`: the least and the most of the image's area, and of width over height.
  std::array<double, 2> area = {0.08, 1};
  std::array<double, 2> ratio = {3.0 / 4, 4.0 / 3};
  /// For `crop::centre`: how much of the shorter side is kept. The default is 224 of 256.
  double centre_fraction = 0.875;
  /// Turns an image upright, as its EXIF data says.
  bool orient = true;
  /// Decodes a JPEG at a half, a quarter or an eighth of its size, where the crop still has as many
  /// pixels as the result. That is faster for large photographs, and gives slightly other values.
  bool draft = false;
  /// Another column, which is decoded as `colour::indices` with the same crop and flips.
  std::string_view mask = {};
  /// Adds a bool column of this name. A bad image is then no error: it gives zeros, and false.
  std::string_view valid = {};
  /// A larger image is a `data_error`.
  natural max_pixels = 200'000'000;
  /// As for `map`.
  natural parallel = automatic;
};

namespace detail {

struct image_settings;

/// A stage that still lacks its input.
class [[nodiscard]] image_adaptor {
 public:
  explicit image_adaptor(std::shared_ptr<const image_settings> settings) noexcept
      : settings_(std::move(settings)) {}

  template <class T>
  friend reader<T> operator|(const reader<T>& source, const image_adaptor& next) {
    static_assert(std::same_as<T, record>,
                  "decode_image needs a reader of records, so put it before batch");
    if constexpr (std::same_as<T, record>) {
      return next.attach(source);
    } else {
      return source;
    }
  }

 private:
  [[nodiscard]] reader<record> attach(const reader<record>& source) const;

  std::shared_ptr<const image_settings> settings_;
};

}  // namespace detail

/// Replaces the JPEG, PNG or WebP file in the field `column` of each record by its pixels, such as
/// `uint8[224,224,3]`. It is a parallel `map`, so it may stand wherever one may.
/// A cut or corrupt image is a `data_error` that names the record's path or key.
detail::image_adaptor decode_image(std::string column, const image_options& options = {});

}  // namespace levada
