#pragma once

#include <span>
#include <string>

#include "cli/command.hpp"

namespace levada::cli {

/// What the arguments ask for: a command, or else some text such as the help.
struct request {
  const command* chosen = nullptr;
  invocation call;
  std::string text;
};

/// Throws `usage_error`.
request parse_arguments(std::span<const command> commands, int count, const char* const* arguments);

}  // namespace levada::cli
