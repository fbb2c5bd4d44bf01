#include "formats/table/quick_numbers.hpp"

#include <charconv>

namespace levada::detail {
namespace {

/// So many digits always fit 64 bits.
constexpr std::size_t most_quick_digits = 19;

/// Reads 1 to 19 digits.
bool quick_digits(const char* text, std::size_t count, std::uint64_t& number) noexcept {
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

}  // namespace

bool long_magnitude(const char* text, std::size_t count, std::uint64_t& number) noexcept {
  return count - 1 < most_quick_digits && quick_digits(text, count, number) &&
         (number >= powers_of_ten<std::uint64_t>[count - 1] || count == 1);
}

bool long_real(std::string_view text, char decimal, double& out) noexcept {
  const char* const end = text.data() + text.size();
  const bool negative = !text.empty() && text.front() == '-';
  const char* const digits = text.data() + (negative ? 1 : 0);
  const auto size = static_cast<std::size_t>(end - digits);
  const auto mark =
      static_cast<std::size_t>(std::countr_zero(non_digits(digit_values(digits))) / 8);
  std::uint64_t whole = 0;
  if (mark >= size || digits[mark] != decimal || decimal == 0) {
    if (!long_magnitude(digits, size, whole) || whole > largest_exact_integer) {
      return false;
    }
    out = static_cast<double>(static_cast<std::int64_t>(whole));
  } else {
    const std::size_t places = size - mark - 1;
    std::uint64_t fraction = 0;
    if (places == 0 || !long_magnitude(digits, mark, whole)) {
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

}  // namespace levada::detail
