#pragma once

// Text as URLs and headers have it.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace levada::detail::remote {

/// Percent-encodes all but letters, digits, "-._~" and the characters of `kept`.
std::string escaped(std::string_view text, std::string_view kept = {});

/// The reverse for a form, in which "+" is a space.
std::string unescaped(std::string text);

std::string_view trimmed(std::string_view text) noexcept;
std::string in_lower_case(std::string_view text);

/// Whether `text` can stand in a header without ending it.
bool fits_header(std::string_view text) noexcept;

/// Nothing unless all of `text` is a decimal number.
std::optional<std::uint64_t> whole_number(std::string_view text) noexcept;

/// In hexadecimal.
std::string sha256_of(std::span<const std::byte> bytes);

/// Empty for what is no URL.
struct url_parts {
  explicit url_parts(const std::string& url);

  /// Credentials stay within one.
  [[nodiscard]] std::string origin() const { return scheme + "://" + host + ':' + port; }

  std::string scheme;
  std::string host;
  std::string port;
  bool has_user = false;
};

}  // namespace levada::detail::remote
