#include <fmt/format.h>

#include <levada/async/children.hpp>

#include "cli/console.hpp"
#include "cli/reading.hpp"
#include "formats/file_reader.hpp"

namespace levada::cli {
namespace {

task<void> run_count(const invocation& call) {
  refuse_to_follow(call, "count");
  const detail::named_input input = co_await input_of(call);
  const reader<record> files = input.read(call.given);
  const error_tally errors(call.given);
  std::optional<std::uint64_t> count;
  const reader<record> records = errors.records_of(files);
  if (input.format->name == "parquet" && !call.given.get<bool>("skip_errors")) {
    const detail::source_description source = co_await detail::describe_source(files);
    count = source.rows;
  }
  if (!count) {
    task<void> work = detail::await_into(detail::count_records(records), count);
    co_await with_progress(std::move(work), files, is_watched(call.given));
  }
  co_await print(fmt::format("{}\n", *count));
}

}  // namespace

command count_command() {
  return {.name = "count",
          .summary = "Read and check every record, and print their number",
          .operands = "PATH...",
          .operands_help = paths_help,
          .groups = with_reading_options({}),
          .examples = "  levada count 'shard-{000..127}.tar'",
          .run = run_count};
}

}  // namespace levada::cli
