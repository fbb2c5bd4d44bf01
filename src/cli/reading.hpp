#pragma once

// What the subcommands that read files share.

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "cli/command.hpp"
#include "program/catalog/named_input.hpp"

namespace levada::cli {

inline constexpr std::string_view paths_help =
    "Files or URLs, globs, ranges such as 'a-{00..15}.tar', or - for standard input";

inline constexpr option_entry take_option{"take", option_kind::count, "Stop after so many records"};

/// `own`, and then the options of every reader, grouped by the formats that have them.
std::vector<option_group> with_reading_options(std::vector<option_group> own);

/// The files that a subcommand without an output is to read.
task<detail::named_input> input_of(const invocation& call);

/// Throws a `usage_error` if `command` was given `--follow`.
void refuse_to_follow(const invocation& call, std::string_view command);

/// Notes each error that `--skip-errors` drops and, when it is destroyed, their number.
class error_tally {
 public:
  explicit error_tally(const settings& given) : given_(given) {}
  error_tally(const error_tally&) = delete;
  error_tally& operator=(const error_tally&) = delete;
  ~error_tally();

  /// `files` with the stages that the options ask for.
  [[nodiscard]] reader<record> records_of(const reader<record>& files) const;

 private:
  const settings& given_;
  std::shared_ptr<std::atomic<std::uint64_t>> count_ =
      std::make_shared<std::atomic<std::uint64_t>>(0);
};

}  // namespace levada::cli
