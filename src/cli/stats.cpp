#include <optional>

#include <levada/async/children.hpp>

#include "cli/console.hpp"
#include "cli/reading.hpp"
#include "formats/file_reader.hpp"
#include "formats/summary/summariser.hpp"

namespace levada::cli {
namespace {

task<void> run_stats(const invocation& call) {
  refuse_to_follow(call, "stats");
  const detail::named_input input = co_await input_of(call);
  const reader<record> files = input.read(call.given);
  const error_tally errors(call.given);
  std::optional<detail::table_summary> summary;
  task<void> work = detail::await_into(detail::summarise(errors.records_of(files)), summary);
  co_await with_progress(std::move(work), files, is_watched(call.given));
  if (summary->records == 0) {  // A header or a schema may still name columns.
    const schema layout = co_await detail::layout_of_source(files);
    summary = detail::summariser(layout).result();
  }
  std::string text = call.given.get<bool>("json") ? detail::summary_as_json(*summary)
                                                  : detail::summary_as_text(*summary);
  co_await print(std::move(text));
}

}  // namespace

command stats_command() {
  return {.name = "stats",
          .summary = "Show each column's nulls, range, mean, distinct values and histogram",
          .operands = "PATH...",
          .operands_help = paths_help,
          .groups = with_reading_options(
              {{"Options", {{"json", option_kind::flag, "Print one JSON object"}, take_option}}}),
          .examples =
              "  levada stats penguins.csv\n"
              "  levada stats 'train-*.jsonl.zst' --take 100000 --json",
          .run = run_stats};
}

}  // namespace levada::cli
