#pragma once

#include <cstdint>

namespace levada {

/// An IEEE 754 half-precision number, for storage. Arithmetic goes through `float`.
class float16 {
 public:
  constexpr float16() noexcept = default;

  /// Rounds to the nearest, ties to even. What is too large becomes an infinity.
  explicit float16(double value) noexcept;

  [[nodiscard]] static constexpr float16 from_bits(std::uint16_t bits) noexcept {
    float16 result;
    result.bits_ = bits;
    return result;
  }

  [[nodiscard]] constexpr std::uint16_t bits() const noexcept { return bits_; }
  operator float() const noexcept;

 private:
  std::uint16_t bits_ = 0;
};

}  // namespace levada
