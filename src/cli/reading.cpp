#include "cli/reading.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/console.hpp"

namespace levada::cli {
namespace {

std::string title_for(std::string_view option) {
  std::vector<std::string_view> formats;
  for (const detail::format_entry& format : detail::format_catalog()) {
    if (std::ranges::count(format.read_options, option, &option_entry::name) != 0) {
      formats.push_back(format.name);
    }
  }
  return formats.size() == detail::format_catalog().size()
             ? "Reading"
             : fmt::format("Reading {}", fmt::join(formats, ", "));
}

}  // namespace

std::vector<option_group> with_reading_options(std::vector<option_group> own) {
  static const std::string format_help =
      detail::format_names(detail::format_use::reading) + "; by default the name decides";
  own.push_back(
      {"Reading",
       {{"format", option_kind::text, format_help, 'f'},
        {"skip_errors", option_kind::flag, "Report what cannot be read, and go on"},
        {"only_data_errors", option_kind::flag, "With --skip-errors: skip only malformed data"},
        {"quiet", option_kind::flag, "Print no progress and no notes", 'q'}}});
  for (const detail::format_entry& format : detail::format_catalog()) {
    for (const option_entry& option : format.read_options) {
      const std::string title = title_for(option.name);
      auto group = std::ranges::find(own, title, &option_group::title);
      if (group == own.end()) {
        group = own.insert(group, {title, {}});
      }
      if (std::ranges::count(group->options, option.name, &option_entry::name) == 0) {
        group->options.push_back(option);
      }
    }
  }
  return own;
}

task<detail::named_input> input_of(const invocation& call) {
  detail::named_input input = co_await detail::find_input(call.operands, call.given);
  detail::refuse_foreign_options(call.given, *input.format, nullptr);
  co_return input;
}

void refuse_to_follow(const invocation& call, std::string_view command) {
  if (call.given.get<bool>("follow")) {
    throw usage_error(fmt::format("{} needs an input that ends, so leave out --follow", command));
  }
}

error_tally::~error_tally() {
  if (*count_ != 0) {
    note("skipped " + counted(*count_, "error"));
  }
}

reader<record> error_tally::records_of(const reader<record>& files) const {
  return detail::with_named_stages(
      files, given_,
      [count = count_, quiet = given_.get<bool>("quiet")](const std::exception& failure) {
        ++*count;
        if (!quiet) {
          note(failure);
        }
      });
}

}  // namespace levada::cli
