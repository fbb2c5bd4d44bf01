#include <algorithm>
#include <bit>
#include <cmath>

#include <levada/data/float16.hpp>

namespace levada {

float16::float16(double value) noexcept : bits_(std::signbit(value) ? 0x8000 : 0) {
  const double size = std::abs(value);
  if (std::isnan(size)) {
    bits_ |= 0x7e00U;
  } else if (size >= 65520) {
    bits_ |= 0x7c00U;
  } else {
    // Count in units of the last place. The leading bit, and any carry, add to the exponent.
    const int exponent = size < 0x1p-14 ? -14 : std::ilogb(size);
    const auto units = static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent)));
    bits_ |= static_cast<std::uint16_t>(((exponent + 14) * 1024) + units);
  }
}

float16::operator float() const noexcept {
  const std::uint32_t sign = (bits_ & 0x8000U) << 16U;
  const std::uint32_t rest = bits_ & 0x7fffU;
  if (rest < 0x0400U) {
    const float size = static_cast<float>(rest) * 0x1p-24F;
    return sign != 0 ? -size : size;
  }
  const std::uint32_t bias = rest >= 0x7c00U ? 224 : 112;
  return std::bit_cast<float>(sign | ((rest << 13U) + (bias << 23U)));
}

}  // namespace levada
