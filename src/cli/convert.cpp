#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include <levada/async/children.hpp>

#include "cli/console.hpp"
#include "cli/reading.hpp"
#include "formats/writing/write_stream.hpp"
#include "program/catalog/file_conversion.hpp"

namespace levada::cli {
namespace {

process_rank rank_of(const settings& given) {
  if (!given.has("rank") && !given.has("world")) {
    return levada::rank_from_environment();
  }
  const process_rank place{given.get<std::uint64_t>("rank"), given.get<std::uint64_t>("world")};
  if (place.rank >= place.world || (place.world > 1 && !given.has("rank"))) {
    throw usage_error("--rank and --world go together, and the rank must be below the world");
  }
  return place;
}

void report_written(const detail::output_plan& output, const write_summary& written,
                    const settings& given) {
  if (is_watched(given) && output.path != "-") {
    note(fmt::format("{} has {} in {} ({})", output.name(), counted(written.records, "record"),
                     counted(written.files, "file"), size_in_words(written.bytes)));
  }
  std::error_code unreadable;
  if (const std::string next = output.path_of(written.files);
      output.sharded() && std::filesystem::exists(next, unreadable)) {
    note(next + " is left from an earlier run, and is no part of this output");
  }
}

task<void> run_convert(const invocation& call) {
  const settings& given = call.given;
  const auto* const output = given.find<std::string>("output");
  if (output == nullptr) {
    throw usage_error("convert needs -o with the file to write");
  }
  const process_rank place = rank_of(given);
  if (place.world > 1 && (given.has("distinct") || given.has("distinct_by"))) {
    throw usage_error("--distinct and --distinct-by must see every record, so run one process");
  }
  const detail::named_input input = co_await detail::find_input(call.operands, given);
  const detail::file_conversion part = detail::plan_conversion(input, *output, given, place);
  if (place.world > 1 && !given.get<bool>("quiet")) {
    note(fmt::format("rank {} of {} converts its share of {} to {}", place.rank, place.world,
                     counted(input.files.size(), "file"), part.output.name()));
  }

  const error_tally errors(given);
  std::optional<write_summary> written;
  task<void> work =
      detail::await_into(detail::write_reader(errors.records_of(part.files), part.output), written);
  try {
    co_await with_progress(std::move(work), part.files, is_watched(given) && *output != "-");
  } catch (const cancelled&) {
    if (given.has("checkpoint") && !given.get<bool>("quiet")) {
      note("stopped; the same command continues from here");
    }
    throw;
  }
  report_written(part.output, *written, given);
}

std::vector<option_group> convert_options() {
  static const std::string to_help =
      detail::format_names(detail::format_use::writing) + "; by default the name decides";
  option_group writing{
      "Writing",
      {{"output", option_kind::text, "The file or URL to write, or -; .gz and .zst compress", 'o'},
       {"to", option_kind::text, to_help},
       {"output_separator", option_kind::text, "For CSV: the character between fields"}}};
  for (const detail::format_entry& format : detail::format_catalog()) {
    for (const option_entry& each : format.write_options) {
      const auto is_in = [&](const std::vector<option_entry>& options) {
        return std::ranges::count(options, each.name, &option_entry::name) != 0;
      };
      // One that is among the options for reading serves both.
      if (!is_in(writing.options) && std::ranges::none_of(detail::format_catalog(), is_in,
                                                          &detail::format_entry::read_options)) {
        writing.options.push_back(each);
      }
    }
  }
  return with_reading_options(
      {writing,
       {"Choosing records",
        {{"shuffle", option_kind::count, "Shuffle with a buffer of so many records"},
         {"permute", option_kind::flag, "Shuffle exactly; implies --indexed"},
         {"seed", option_kind::count, "Decides the order of either (0)"},
         {"split_by", option_kind::texts, "Hash these columns to a point from 0 up to 1"},
         {"split_from", option_kind::text, "Keep the records from this point on (0)"},
         {"split_to", option_kind::text, "Keep the records below this point (1)"},
         {"split_seed", option_kind::count, "Another gives another split (0)"},
         {"distinct", option_kind::flag, "Keep only the first of equal records"},
         {"distinct_by", option_kind::texts, "The same, comparing only these columns"},
         take_option,
         {"memory_limit", option_kind::size, "For buffers (a quarter of the memory)"},
         {"rank", option_kind::count, "With --world, in place of what mpirun or srun says"},
         {"world", option_kind::count, "The processes that divide the input files among them"}}}});
}

}  // namespace

command convert_command() {
  return {.name = "convert",
          .summary = "Write the records in another format, shuffled or in shards",
          .operands = "PATH...",
          .operands_help = paths_help,
          .groups = convert_options(),
          .examples =
              "  levada convert penguins.csv -o penguins.tfrecord --narrow-floats\n"
              "  levada convert sales.jsonl -o 'out/{region}.csv.gz' --partition-by region\n"
              "  levada convert all.parquet -o held-out.parquet --split-by id --split-from 0.98\n"
              "  levada convert 'raw/*.jsonl.zst' -o 'train-{}.tfrecord.gz' --shuffle 100000 \\\n"
              "      --records-per-shard 50000 --checkpoint train.checkpoint",
          .run = run_convert,
          .must_deliver = true};
}

}  // namespace levada::cli
