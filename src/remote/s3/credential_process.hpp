#pragma once

#include <string>

#include <levada/async/task.hpp>

namespace levada::detail::remote {

/// What the shell command prints. Throws `request_failure` if it fails, and kills it if cancelled.
task<std::string> output_of_command(std::string command);

}  // namespace levada::detail::remote
