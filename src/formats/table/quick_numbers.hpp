#pragma once

// Reads the usual spellings of numbers, eight digits at a time. What these functions refuse may
// still be a number, and goes to `spell_number`. What they accept is valid in CSV and JSON alike.
// Eight bytes behind the text must be readable.

#include <array>
#include <bit>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string_view>
#include <type_traits>

namespace levada::detail {

/// Every integer up to this one is a `double`.
inline constexpr std::uint64_t largest_exact_integer = std::uint64_t{1} << 53U;

/// So many digits always fit 64 bits.
inline constexpr std::size_t most_quick_digits = 19;

template <class T>
inline constexpr auto powers_of_ten = [] {
  std::array<T, most_quick_digits + 1> powers{1};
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

/// Reads 1 to 19 digits.
inline bool quick_digits(const char* text, std::size_t count, std::uint64_t& number) noexcept {
  const std::size_t first = ((count - 1) % 8) + 1;
  std::uint64_t values = digit_values(text) << (8 * (8 - first));
  std::uint64_t faults = non_digits(values);
  number = join_digits(values);
  for (std::size_t done = first; done < count; done += 8) {
    values = digit_values(text + done);
    faults |= non_digits(values);
    number = (number * 100'000'000) + join_digits(values);
  }
  return faults == 0;
}

/// The same, but not with a zero in front of other digits.
inline bool quick_magnitude(const char* text, std::size_t count, std::uint64_t& number) noexcept {
  return count - 1 < most_quick_digits && quick_digits(text, count, number) &&
         (number >= powers_of_ten<std::uint64_t>[count - 1] || count == 1);
}

/// Gives `out` the number with this sign and magnitude, if it can hold it.
template <std::integral T>
bool narrow_integer(bool negative, std::uint64_t magnitude, T& out) noexcept {
  constexpr auto most = static_cast<std::uint64_t>(std::numeric_limits<T>::max());
  out = static_cast<T>(negative ? 0 - magnitude : magnitude);
  return magnitude <= (!negative ? most : std::is_signed_v<T> ? most + 1 : 0);
}

template <std::integral T>
bool quick_number(std::string_view text, char /*decimal*/, T& out) noexcept {
  const bool negative = !text.empty() && text.front() == '-';
  text.remove_prefix(negative ? 1 : 0);
  std::uint64_t magnitude = 0;
  return quick_magnitude(text.data(), text.size(), magnitude) &&
         narrow_integer(negative, magnitude, out);
}

/// A `decimal` of 0 allows no fraction.
inline bool quick_number(std::string_view text, char decimal, double& out) noexcept {
  const char* const end = text.data() + text.size();
  const bool negative = !text.empty() && text.front() == '-';
  const char* const digits = text.data() + (negative ? 1 : 0);
  const auto size = static_cast<std::size_t>(end - digits);
  const auto mark =
      static_cast<std::size_t>(std::countr_zero(non_digits(digit_values(digits))) / 8);
  std::uint64_t whole = 0;
  if (mark >= size || digits[mark] != decimal || decimal == 0) {
    if (!quick_magnitude(digits, size, whole) || whole > largest_exact_integer) {
      return false;
    }
    out = static_cast<double>(static_cast<std::int64_t>(whole));
  } else {
    const std::size_t places = size - mark - 1;
    std::uint64_t fraction = 0;
    if (places == 0 || !quick_magnitude(digits, mark, whole)) {
      return false;
    }
    const bool few = size <= most_quick_digits && quick_digits(digits + mark + 1, places, fraction);
    whole = few ? (whole * powers_of_ten<std::uint64_t>[places]) + fraction : 0;
    if (!few || whole > largest_exact_integer) {
      const auto [stop, fault] = std::from_chars(text.data(), end, out);
      const char first_place = digits[mark + 1];
      return stop == end && fault == std::errc() && first_place >= '0' && first_place <= '9';
    }
    // Both numbers are exact, so the quotient is rounded once, and correctly.
    out = static_cast<double>(static_cast<std::int64_t>(whole)) / powers_of_ten<double>[places];
  }
  out = negative ? -out : out;
  return true;
}

inline bool quick_number(std::string_view text, char decimal, float& out) noexcept {
  double wide = 0;
  if (!quick_number(text, decimal, wide)) {
    return false;
  }
  const double size = wide < 0 ? -wide : wide;
  if (size > 1e38 || (size < 1e-37 && size != 0)) {
    return false;
  }
  out = static_cast<float>(wide);
  // Rounding twice goes wrong only from exactly halfway between two floats.
  return (std::bit_cast<std::uint64_t>(wide) & 0x1FFF'FFFFU) != 0x1000'0000U;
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
