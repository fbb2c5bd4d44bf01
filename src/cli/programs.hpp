#pragma once

#include <levada/program/value.hpp>

#include "cli/command.hpp"

namespace levada::cli {

inline constexpr option_entry set_option{"set", option_kind::repeated,
                                         "Give a parameter its value, as NAME=VALUE"};

/// The reader that the program in the first operand ends with, or gives to its last op. No effect
/// is run.
task<program_value> last_value_of_program(const invocation& call);

}  // namespace levada::cli
