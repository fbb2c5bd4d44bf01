#include <algorithm>
#include <map>

#include <fmt/format.h>

#include <levada/formats/to_json.hpp>
#include <levada/stages/for_each.hpp>
#include <levada/stages/take.hpp>

#include "cli/console.hpp"
#include "cli/reading.hpp"
#include "formats/file_reader.hpp"

namespace levada::cli {
namespace {

std::string files_in_words(const detail::named_input& input) {
  std::uint64_t size = 0;
  for (const file_entry& each : input.files) {
    size += each.size;
  }
  const bool sized = std::ranges::none_of(input.files, &file_entry::pipe);
  return fmt::format("{} ({})", input.files.size(), sized ? size_in_words(size) : "size unknown");
}

std::string compression_in_words(const detail::source_description& source) {
  std::map<std::string_view, std::uint64_t> counts;
  for (const detail::file_description& each : source.files) {
    ++counts[each.compression];
  }
  std::string text;
  for (const auto& [name, count] : counts) {
    text += counts.size() == 1
                ? std::string(name)
                : fmt::format("{}{} ({})", text.empty() ? "" : ", ", name, counted(count, "file"));
  }
  return text;
}

/// With the commas, the lines together are what `--schema` takes.
std::string schema_in_lines(const schema& layout) {
  std::string text;
  for (std::size_t index = 0; index < layout.size(); ++index) {
    text +=
        fmt::format("  {}{}\n", layout[index].to_string(), index + 1 < layout.size() ? "," : "");
  }
  return text;
}

task<void> print_shortened(record element) {
  std::string line = levada::to_json(element);
  if (std::size_t end = 400; line.size() > end) {
    while ((static_cast<unsigned char>(line[end]) & 0xc0U) == 0x80) {  // Within a character.
      --end;
    }
    line.replace(end, line.npos, "...");
  }
  return print(fmt::format("  {}\n", line));
}

task<void> run_inspect(const invocation& call) {
  refuse_to_follow(call, "inspect");
  const detail::named_input input = co_await input_of(call);
  const reader<record> files = input.read(call.given);
  const detail::source_description source = co_await detail::describe_source(files);
  co_await print(fmt::format("format: {}\nfiles: {}\ncompression: {}\nschema:\n{}first records:\n",
                             input.format->name, files_in_words(input),
                             compression_in_words(source), schema_in_lines(source.layout)));
  const error_tally errors(call.given);
  const reader<record> first =
      errors.records_of(files) | levada::take(call.given.get<std::uint64_t>("records", 3));
  co_await levada::for_each(first, &print_shortened);
}

}  // namespace

command inspect_command() {
  return {
      .name = "inspect",
      .summary = "Show the format, the compression, the schema and the first records",
      .operands = "PATH...",
      .operands_help = paths_help,
      .groups = with_reading_options(
          {{"Options", {{"records", option_kind::count, "How many records to show (3)", 'n'}}}}),
      .examples = "  levada inspect penguins.csv",
      .run = run_inspect};
}

}  // namespace levada::cli
