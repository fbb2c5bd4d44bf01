#pragma once

#include <string>
#include <string_view>

namespace levada::detail::flow {

/// `text` inside a label's quotes. Graphviz gives a meaning to backslashes and entities there.
std::string dot_text(std::string_view text);

}  // namespace levada::detail::flow
