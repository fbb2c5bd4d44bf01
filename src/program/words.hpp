#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace levada::detail::programs {

/// `text` as a JSON string.
std::string in_quotes(std::string_view text);
/// The same for a message, which cuts it short if it is long.
std::string cite(std::string_view text);

/// The shortest text that reads back as this real, and not as an integer.
std::string real_text(double number);

/// `; did you mean "x"?` for the known name that is nearest to `wrong`, or nothing if none is near.
std::string nearest_hint(std::string_view wrong, const std::vector<std::string_view>& known);
/// The same, but if none is near it lists them all.
std::string choices_hint(std::string_view wrong, const std::vector<std::string_view>& known);

}  // namespace levada::detail::programs
