#include "formats/table/numbers.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "formats/text.hpp"

namespace levada::detail {
namespace {

/// A plus sign in front of so many digits makes a telephone number.
constexpr std::size_t telephone_digits = 7;

bool take_prefix(std::string_view& text, std::string_view prefix) noexcept {
  const bool found = text.starts_with(prefix);
  text.remove_prefix(found ? prefix.size() : 0);
  return found;
}

bool take_mark(std::string_view& text, char mark) noexcept {
  return mark != 0 && take_prefix(text, {&mark, 1});
}

/// Moves the digits at the front of `text` to `out`, and counts them.
std::size_t take_digits(std::string_view& text, std::string& out) {
  const auto count = static_cast<std::size_t>(
      std::ranges::find_if(text, [](char each) { return each < '0' || each > '9'; }) -
      text.begin());
  out.append(text.substr(0, count));
  text.remove_prefix(count);
  return count;
}

/// Gives nothing if `plain` is out of `T`'s range. What is too small for a float is zero.
template <class T>
std::optional<T> number_from(std::string_view plain) noexcept {
  T number{};
  if (std::from_chars(plain.data(), plain.data() + plain.size(), number).ec == std::errc()) {
    return number;
  }
  if constexpr (std::floating_point<T>) {
    const std::size_t exponent = std::min(plain.find('e'), plain.size());
    const auto first_digit = static_cast<std::int64_t>(plain.find_first_of("123456789"));
    const auto point = static_cast<std::int64_t>(std::min(plain.find('.'), exponent));
    const std::string_view power = exponent < plain.size() ? plain.substr(exponent + 1) : "0";
    const std::optional<std::int64_t> shift = number_from<std::int64_t>(power);
    if (shift ? *shift < first_digit - point : power.starts_with('-')) {
      return plain.starts_with('-') ? -T{} : T{};
    }
  }
  return std::nullopt;
}

value_kinds kinds_of_integer(std::string_view plain) noexcept {
  const bool negative = take_prefix(plain, "-");
  const std::optional<std::uint64_t> magnitude = number_from<std::uint64_t>(plain);
  std::int64_t narrow = 0;
  const bool fits_int64 = magnitude && narrow_integer(negative, *magnitude, narrow);
  if (!magnitude || (negative && !fits_int64)) {
    return kind::integer | kind::code;
  }
  return kind::integer | (narrow < 0 && negative ? kind::negative : 0) |
         (*magnitude > largest_exact_integer ? kind::wide : 0) |
         (fits_int64 ? 0 : kind::beyond_int64);
}

/// Reads what follows the sign, with these marks.
std::optional<spelled_value> spell_digits(std::string_view text, bool negative, char decimal,
                                          char thousands) {
  spelled_value value{0, negative ? "-" : ""};
  const bool leading_zero = text.starts_with('0');
  std::size_t digits = take_digits(text, value.plain);
  const bool may_group = digits >= 1 && digits <= 3 && !leading_zero;
  while (may_group && (take_mark(text, thousands) || take_prefix(text, "\u00A0") ||
                       take_prefix(text, "\u202F"))) {
    if (take_digits(text, value.plain) != 3) {
      return std::nullopt;
    }
  }
  value.kinds |= leading_zero && digits > 1 ? kind::code : 0;
  if (take_mark(text, decimal)) {
    value.kinds |= kind::real | (decimal == ',' ? kind::decimal_comma : kind::decimal_point);
    value.plain += '.';
    digits += take_digits(text, value.plain);
  }
  if (take_mark(text, 'e') || take_mark(text, 'E')) {
    value.kinds |= kind::real;
    value.plain += !take_mark(text, '+') && take_mark(text, '-') ? "e-" : "e";
    digits = take_digits(text, value.plain) == 0 ? 0 : digits;
  }
  if (digits == 0 || !text.empty()) {
    return std::nullopt;
  }
  if ((value.kinds & kind::real) == 0) {
    value.kinds |= kinds_of_integer(value.plain);
  } else if (!number_from<double>(value.plain)) {
    value.kinds |= kind::code;
  }
  return value;
}

std::optional<spelled_value> spell_with_mark(std::string_view text, bool negative, char decimal,
                                             char thousands) {
  if (thousands == 0 && text.find(decimal) != std::string_view::npos) {
    thousands = decimal == '.' ? ',' : '.';
  }
  return spell_digits(text, negative, decimal, thousands);
}

std::optional<spelled_value> spell_in_style(std::string_view text, bool negative,
                                            number_style style) {
  if (style.many_commas && text.find(',') != text.rfind(',')) {
    if (std::optional<spelled_value> grouped = spell_digits(text, negative, '.', ',')) {
      grouped->kinds |= kind::many_commas;
      return grouped;
    }
  }
  std::optional<spelled_value> value =
      style.decimal != 0 ? spell_with_mark(text, negative, style.decimal, style.thousands)
                         : spell_digits(text, negative, 0, style.thousands);
  if (value || !style.either) {
    return value;
  }
  if (spell_digits(text, negative, 0, '.') || spell_digits(text, negative, 0, ',')) {
    return spelled_value{kind::real | kind::ambiguous};
  }
  value = spell_with_mark(text, negative, '.', 0);
  return value ? value : spell_with_mark(text, negative, ',', 0);
}

/// Unicode has a full-width form of each ASCII character from '!' to '9', in the same order.
std::string without_full_width(std::string_view text) {
  std::string narrow;
  while (!text.empty()) {
    const auto last = static_cast<unsigned char>(text.size() < 3 ? 0 : text[2]);
    const bool wide = text.starts_with("\xEF\xBC") && last >= 0x81 && last <= 0x99;
    narrow += wide ? static_cast<char>(last - 0x81 + '!') : text.front();
    text.remove_prefix(wide ? 3 : 1);
  }
  return narrow;
}

/// Of text that is no plain number.
spelled_value spell_dressed(std::string_view text, number_style style) {
  std::string plain = without_full_width(text);
  if (plain.starts_with('(') && plain.ends_with(')')) {
    plain = "-" + plain.substr(1, plain.size() - 2);
  } else if (plain.ends_with('-') || plain.ends_with("\u2212")) {
    plain = "-" + plain.substr(0, plain.size() - (plain.ends_with('-') ? 1 : 3));
  }
  style.dressed = false;
  spelled_value value = plain == text ? spelled_value{} : spell_value(plain, style);
  if ((value.kinds & (kind::integer | kind::real)) == 0) {
    return {};
  }
  value.kinds |= kind::dressed;
  return value;
}

/// The magnitude of a real number without a sign, if it is a whole number of 64 bits. It works on
/// the digits, since a `double` would round them.
std::optional<std::uint64_t> whole_magnitude(std::string_view plain) {
  const std::size_t exponent = std::min(plain.find('e'), plain.size());
  const std::size_t point = std::min(plain.find('.'), exponent);
  std::string digits(plain.substr(0, exponent));
  digits.erase(point, 1);
  digits.erase(digits.find_last_not_of('0') + 1);
  if (digits.empty()) {
    return 0;
  }
  const std::optional<std::int32_t> shift =
      exponent < plain.size() ? number_from<std::int32_t>(plain.substr(exponent + 1)) : 0;
  const std::int64_t zeros = std::int64_t{shift.value_or(0)} + static_cast<std::int64_t>(point) -
                             static_cast<std::int64_t>(digits.size());
  if (!shift || zeros < 0 || zeros > std::numeric_limits<std::uint64_t>::digits10) {
    return std::nullopt;
  }
  return number_from<std::uint64_t>(digits.append(static_cast<std::size_t>(zeros), '0'));
}

template <std::integral T>
std::optional<T> element_from(const spelled_value& value, T /*type*/) {
  std::string_view digits = value.plain;
  const bool negative = take_prefix(digits, "-");
  const std::optional<std::uint64_t> magnitude = (value.kinds & kind::real) != 0
                                                     ? whole_magnitude(digits)
                                                     : number_from<std::uint64_t>(digits);
  T element{};
  return magnitude && narrow_integer(negative, *magnitude, element) ? std::optional(element)
                                                                    : std::nullopt;
}

template <std::floating_point T>
std::optional<T> element_from(const spelled_value& value, T /*type*/) {
  return number_from<T>(value.plain);
}

template <half_float T>
std::optional<T> element_from(const spelled_value& value, T /*type*/) {
  const std::optional<double> wide = number_from<double>(value.plain);
  if (!wide || std::isinf(static_cast<float>(T(*wide))) != std::isinf(*wide)) {
    return std::nullopt;
  }
  return T(*wide);
}

}  // namespace

spelled_value spell_value(std::string_view text, number_style style) {
  if (equals_in_any_case(text, "true")) {
    return {kind::boolean, "1"};
  }
  if (equals_in_any_case(text, "false")) {
    return {kind::boolean, "0"};
  }
  const std::string_view whole = text;
  const bool plus = take_mark(text, '+');
  const bool negative = !plus && (take_mark(text, '-') || take_prefix(text, "\u2212"));
  if (equals_in_any_case(text, "nan")) {
    return {kind::float_word, "nan"};
  }
  if (equals_in_any_case(text, "inf") || equals_in_any_case(text, "infinity")) {
    return {kind::float_word, negative ? "-inf" : "inf"};
  }
  spelled_value value = spell_in_style(text, negative, style).value_or(spelled_value{});
  if (plus && (value.kinds & kind::integer) != 0 && value.plain.size() >= telephone_digits) {
    value.kinds |= kind::code;
  }
  if (value.kinds == kind::text && style.dressed) {
    return spell_dressed(whole, style);
  }
  return value;
}

bool store_value(const spelled_value& value, dtype type, bool inferred, std::byte* out) {
  const auto has = [&](value_kinds any) { return (value.kinds & any) != 0; };
  if (type == dtype::boolean) {
    *out = std::byte{value.plain == "1"};
    return has(kind::boolean) || (!inferred && (value.plain == "1" || value.plain == "0"));
  }
  if (!has(kind::number) || has(kind::ambiguous) ||
      (inferred && has(kind::code | (type == dtype::float64 ? kind::wide : 0)))) {
    return false;
  }
  return visit_number(type, [&](auto zero) {
    const auto element = element_from(value, zero);
    if (element) {
      std::memcpy(out, &*element, sizeof(*element));
    }
    return element.has_value();
  });
}

}  // namespace levada::detail
