#pragma once

// Drawings and the output of `levada check` get shared, so they leave out what may be a secret.

#include <string>

#include "program/editing/model.hpp"

namespace levada::detail::programs {

/// Whether an op takes its HTTP headers from a variable, so that any parameter may hold a token.
bool has_variable_headers(block_data& root);

/// A value that is no block, with long text cut short and without the query of a URL. With
/// `hide_text`, each text is "...".
std::string shown_value(const attribute& value, bool hide_text);

}  // namespace levada::detail::programs
