#pragma once

// Numbers and bools in every spelling that a table may have.

#include <cstddef>
#include <string>
#include <string_view>

#include <levada/data/types.hpp>

#include "formats/table/quick_numbers.hpp"
#include "formats/table/value_kinds.hpp"

namespace levada::detail {

struct number_style {
  /// '.', ',', or 0 if it is not known.
  char decimal = '.';
  /// Without one, digits are grouped only where there is no doubt: by no-break spaces, or in
  /// front of a decimal mark.
  char thousands = 0;
  /// The other decimal mark counts too, in a number that can be read in only one way.
  bool either = false;
  /// (2.75) and 2.75- are negative numbers, and full-width digits are digits.
  bool dressed = false;
  /// Two commas or more group digits, whatever the other marks are.
  bool many_commas = false;
};

struct spelled_value {
  value_kinds kinds = kind::text;
  /// A number as C writes it, or "1" or "0" for a bool.
  std::string plain = {};
};

/// Of a number, a bool, or else of text. `text` has no spaces around it.
spelled_value spell_value(std::string_view text, number_style style);

/// The kinds alone, faster. Sixteen bytes behind `text` must be readable.
inline value_kinds kinds_of(std::string_view text, number_style style) {
  std::int64_t whole = 0;
  constexpr auto exact = static_cast<std::int64_t>(largest_exact_integer);
  if (quick_number(text, 0, whole) && whole <= exact && whole >= -exact) {
    return kind::integer | (whole < 0 ? kind::negative : 0);
  }
  if (double real = 0; quick_number(text, style.decimal, real)) {
    return kind::real | (style.decimal == ',' ? kind::decimal_comma : kind::decimal_point);
  }
  return spell_value(text, style).kinds;
}

/// Writes one element of `type`, a number or bool, to `out`, unless that would lose part of it.
/// An `inferred` type takes only what inference would have given it.
[[nodiscard]] bool store_value(const spelled_value& value, dtype type, bool inferred,
                               std::byte* out);

/// Without the spaces, tabs and line ends around it.
inline std::string_view without_blanks(std::string_view text) noexcept {
  const auto blank = [](char each) {
    return each == ' ' || each == '\t' || each == '\r' || each == '\n';
  };
  while (!text.empty() && blank(text.back())) {
    text.remove_suffix(1);
  }
  while (!text.empty() && blank(text.front())) {
    text.remove_prefix(1);
  }
  return text;
}

}  // namespace levada::detail
