#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <levada/image/decode.hpp>

namespace levada::detail {
namespace images {

/// How the pixels of one column become numbers.
struct tensor_format {
  levada::colour colour = levada::colour::rgb;
  bool channels_first = false;
  dtype type = dtype::uint8;
  /// Unless the type is uint8: for each channel, the bits of the number for each byte.
  std::vector<std::uint32_t> numbers = {};

  [[nodiscard]] std::size_t channels() const noexcept { return colour == colour::rgb ? 3 : 1; }
};

}  // namespace images

/// The arguments of `decode_image`, checked and owned.
struct image_settings {
  /// Throws `usage_error`.
  image_settings(std::string image_column, const image_options& given);

  /// All that decides the output, for checkpoints. Defaults are left out, so that an option can be
  /// added without changing the text.
  [[nodiscard]] std::string arguments() const;

  std::string column;
  std::string mask;
  std::string valid;
  image_options options;  ///< Without its views.
  images::tensor_format format;
};

}  // namespace levada::detail
