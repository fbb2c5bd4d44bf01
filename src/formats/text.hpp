#pragma once

// What the text formats share.

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "formats/format.hpp"

namespace levada::detail {

/// `file_decoder::frame` for records that end at a line feed, with `framing_bytes` of 2.
std::size_t frame_lines(const byte_window& window);

std::size_t count_line_ends(std::string_view text, char line_end) noexcept;

/// How many of the first bytes are spaces, tabs, line ends or `also`. It is quick on many.
std::size_t count_leading_blanks(std::string_view text, char also = ' ') noexcept;

/// The size of `text` up to and with its last `line_end`, or 0.
std::size_t whole_lines(std::string_view text, char line_end = '\n') noexcept;

/// These two know only the letters of ASCII, whatever the locale is.
constexpr char to_lower_case(char each) noexcept {
  return each >= 'A' && each <= 'Z' ? static_cast<char>(each - 'A' + 'a') : each;
}
constexpr bool equals_in_any_case(std::string_view one, std::string_view other) noexcept {
  return std::ranges::equal(one, other, [](char first, char second) {
    return to_lower_case(first) == to_lower_case(second);
  });
}

/// The offset of the first byte that is not UTF-8, or `npos`.
std::size_t find_invalid_utf8(std::string_view text) noexcept;

/// The cause to report for such a byte, which names the `encoding` option.
std::string not_utf8_cause(char byte);

/// A user's text for a message: in quotes, escaped, and cut short if it is long.
std::string quoted_excerpt(std::string_view text);

}  // namespace levada::detail
