#include <algorithm>

#include <levada/async/children.hpp>
#include <levada/formats/write.hpp>
#include <levada/io/detail/file.hpp>

#include "cli/console.hpp"
#include "cli/reading.hpp"
#include "program/catalog/file_conversion.hpp"

namespace levada::cli {
namespace {

task<void> run_cat(const invocation& call) {
  const detail::named_input input = co_await input_of(call);
  detail::settings reading = call.given;
  if (std::ranges::count(input.format->read_options, "nested", &detail::option_entry::name) == 0) {
    reading.erase("nested");  // It is for the output alone.
  }
  const reader<record> files = input.read(reading);
  const write_options form{.raw = call.given.get<bool>("raw"),
                           .nested = detail::rebuilds_objects(call.given, *input.format)};
  const error_tally errors(call.given);
  // Through a terminal or a pipe, the records would run into the bar.
  const bool shown = is_watched(call.given) &&
                     detail::file::standard_output().status().kind == detail::file_kind::regular;
  task<void> work = detail::as_child(levada::write_jsonl(errors.records_of(files), "-", form));
  co_await with_progress(std::move(work), files, shown);
}

}  // namespace

command cat_command() {
  return {.name = "cat",
          .summary = "Print each record as a line of JSON",
          .operands = "PATH...",
          .operands_help = paths_help,
          .groups = with_reading_options({{"Options", {take_option}}}),
          .examples =
              "  levada cat 'train-*.tfrecord.gz' --take 3\n"
              "  levada cat --follow /var/log/app.log\n"
              "  levada cat --format csv --columns name,age - < people.csv",
          .run = run_cat};
}

}  // namespace levada::cli
