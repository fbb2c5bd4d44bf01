#pragma once

// Reads the usual spellings of numbers, eight digits at a time. What these functions refuse may
// still be a number, and goes to `spell_number`. What they accept is valid in CSV and JSON alike.
// Sixteen bytes behind the text must be readable.

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string_view>
#include <type_traits>

namespace levada::detail {

/// Every integer up to this one is a `double`.
inline constexpr std::uint64_t largest_exact_integer = std::uint64_t{1} << 53U;

template <class T>
inline constexpr auto powers_of_ten = [] {
  std::array<T, 20> powers{1};
  for (std::size_t index = 1; index < powers.size(); ++index) {
    powers[index] = powers[index - 1] * 10;
  }
  return powers;
}();

/// Eight characters, the first in the lowest byte, with each digit turned into its value.
inline std::uint64_t digit_values(const char* text) noexcept {
  std::uint64_t word = 0;
  std::memcpy(&word, text, sizeof(word));
  if constexpr (std::endian::native == std::endian::big) {
    word = __builtin_bswap64(word);
  }
  return word ^ 0x3030303030303030U;
}

/// The top bit of the first byte that is no digit's value, and perhaps of later ones.
inline std::uint64_t non_digits(std::uint64_t values) noexcept {
  return ((values + 0x7676767676767676U) | values) & 0x8080808080808080U;
}

/// Joins neighbours into pairs, the pairs into fours, and those into one number.
inline std::uint64_t join_digits(std::uint64_t values) noexcept {
  values = ((values * ((10U << 8U) + 1)) >> 8U) & 0x00FF00FF00FF00FFU;
  values = ((values * ((100U << 16U) + 1)) >> 16U) & 0x0000FFFF0000FFFFU;
  return (values * ((std::uint64_t{10'000} << 32U) + 1)) >> 32U;
}

/// Reads 1 to 19 digits, with no zero in front of others.
bool long_magnitude(const char* text, std::size_t count, std::uint64_t& number) noexcept;

/// `quick_number` for the floats that take more than one word, or have no fraction.
bool long_real(std::string_view text, char decimal, double& out) noexcept;

/// Gives `out` the number with this sign and magnitude, if it can hold it.
template <std::integral T>
bool narrow_integer(bool negative, std::uint64_t magnitude, T& out) noexcept {
  constexpr auto most = static_cast<std::uint64_t>(std::numeric_limits<T>::max());
  out = static_cast<T>(negative ? 0 - magnitude : magnitude);
  return magnitude <= (!negative ? most : std::is_signed_v<T> ? most + 1 : 0);
}

template <std::integral T>
[[gnu::always_inline]] inline bool quick_number(std::string_view text, char /*decimal*/,
                                                T& out) noexcept {
  const bool negative = *text.data() == '-';
  const char* const digits = text.data() + (negative ? 1 : 0);
  const std::size_t size = text.size() - (negative ? 1 : 0);
  if (size - 1 >= 8) {
    std::uint64_t magnitude = 0;
    return long_magnitude(digits, size, magnitude) && narrow_integer(negative, magnitude, out);
  }
  const std::uint64_t values = digit_values(digits) << (8 * (8 - size));
  return non_digits(values) == 0 && (*digits != '0' || size == 1) &&
         narrow_integer(negative, join_digits(values), out);
}

/// A `decimal` of 0 allows no fraction.
[[gnu::always_inline]] inline bool quick_number(std::string_view text, char decimal,
                                                double& out) noexcept {
  const bool negative = *text.data() == '-';
  const char* const digits = text.data() + (negative ? 1 : 0);
  const std::size_t size = text.size() - (negative ? 1 : 0);
  const std::uint64_t values = digit_values(digits);
  const auto mark = static_cast<std::size_t>(std::countr_zero(non_digits(values)) / 8);
  // Up to eight digits, with the mark among them.
  if (size - 3 > 6 || mark - 1 >= size - 2 || digits[mark] != decimal || decimal == 0 ||
      (*digits == '0' && mark != 1)) {
    return long_real(text, decimal, out);
  }
  const std::uint64_t before_mark = (std::uint64_t{1} << (8 * mark)) - 1;
  const std::uint64_t joined = ((values & before_mark) | (digit_values(digits + 1) & ~before_mark))
                               << (8 * (9 - size));
  if (non_digits(joined) != 0) {
    return long_real(text, decimal, out);
  }
  const double number = static_cast<double>(static_cast<std::int64_t>(join_digits(joined))) /
                        powers_of_ten<double>[size - mark - 1];
  out = std::bit_cast<double>(std::bit_cast<std::uint64_t>(number) |
                              (std::uint64_t{negative} << 63U));
  return true;
}

/// Gives `out` the float that the text of `wide` would, unless that is in doubt.
inline bool narrow_real(double wide, float& out) noexcept {
  const double size = wide < 0 ? -wide : wide;
  if (size > 1e38 || (size < 1e-37 && size != 0)) {
    return false;
  }
  out = static_cast<float>(wide);
  // Rounding twice goes wrong only from exactly halfway between two floats.
  return (std::bit_cast<std::uint64_t>(wide) & 0x1FFF'FFFFU) != 0x1000'0000U;
}

inline bool quick_number(std::string_view text, char decimal, float& out) noexcept {
  double wide = 0;
  return quick_number(text, decimal, wide) && narrow_real(wide, out);
}

inline bool quick_number(std::string_view text, char /*decimal*/, bool& out) noexcept {
  out = text == "true";
  return out || text == "false";
}

/// Other types have no quick way.
template <class T>
  requires std::is_class_v<T>
bool quick_number(std::string_view /*text*/, char /*decimal*/, T& /*out*/) noexcept {
  return false;
}

}  // namespace levada::detail
