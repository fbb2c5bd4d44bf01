#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <levada/async/task.hpp>

#include "program/catalog/settings.hpp"

namespace levada::cli {

using detail::option_entry;
using detail::option_kind;
using detail::settings;

/// What the user typed after the subcommand's name.
struct invocation {
  std::vector<std::string> operands;
  settings given;
};

struct option_group {
  std::string title;
  std::vector<option_entry> options;
};

/// A subcommand. `main` parses its options, runs it on a runtime, cancels it on a signal, and turns
/// a `usage_error` into the exit status 2 and any other failure into 1.
struct command {
  std::string_view name;
  std::string_view summary;
  /// How the help shows the operands: "" for none, "FILE" for one, "[FILE]" for at most one and
  /// "FILE..." for one or more.
  std::string_view operands;
  std::string_view operands_help;
  std::vector<option_group> groups;
  /// For the end of the help.
  std::string_view examples;
  task<void> (*run)(const invocation& call);
  /// Whether a closed pipe is a failure, rather than a reader that has seen enough.
  bool must_deliver = false;
};

/// Writes to standard output, and also reports a failure that shows only at a close, as on NFS. If
/// its reader has gone, the command ends quietly.
task<void> print(std::string text);

/// Writes a line to standard error, clear of the progress bar. From any thread.
void note(std::string_view message);

/// The same for an error, whose options are spelled as flags.
void note(const std::exception& failure);

// Each is listed in main.cpp.
command cat_command();
command count_command();
command inspect_command();
command stats_command();
command convert_command();
command preview_command();
command run_command();
command check_command();
command draw_command();
command ops_command();

}  // namespace levada::cli
