#include "program/catalog/file_conversion.hpp"

#include <algorithm>
#include <filesystem>

#include <fnmatch.h>

#include <fmt/format.h>

#include "data/support.hpp"

namespace levada::detail {
namespace {

const format_entry& choose_output_format(const std::string& path, const settings& given) {
  const auto* const name = given.find<std::string>("to");
  const format_entry* found = name != nullptr ? format_named(*name)
                              : path == "-"   ? format_named("jsonl")
                                              : format_of_path(path);
  if (name == nullptr && found != nullptr && !found->narrower.empty()) {
    found = format_named(found->narrower);
  }
  if (found != nullptr && found->output) {
    return *found;
  }
  const std::string choice = format_names(format_use::writing);
  if (name != nullptr) {
    throw usage_error(
        fmt::format("{} must be {}, but is {}", the_option("to"), choice, in_quotes(*name)));
  }
  throw usage_error(fmt::format(
      "{}: the output's name must end in .txt, .csv, .tsv, .jsonl, .tfrecord, .tar or "
      ".npy, perhaps before .gz or .zst, or in .parquet; for another name, give {} with {}",
      without_query(path), the_option("to"), choice));
}

/// Whether `path` is `pattern`, with numbers for its "{}".
bool fits_output_pattern(std::string_view path, std::string_view pattern) {
  const std::size_t braces = pattern.find("{}");
  if (braces == pattern.npos) {
    return path == pattern;
  }
  const std::string_view after = pattern.substr(braces + 2);
  return path.size() >= braces + 5 + after.size() && path.starts_with(pattern.substr(0, braces)) &&
         path.ends_with(after) &&
         path.substr(braces, path.size() - braces - after.size())
                 .find_first_not_of("0123456789-") == path.npos;
}

/// `partition_by` has the columns whose places in `pattern` may stand for anything.
void refuse_output_as_input(const named_input& input, const std::string& pattern,
                            const std::vector<std::string>& partition_by) {
  const auto resolved = [](const std::string& path) {
    std::error_code unreadable;  // Opening it will say so.
    return is_url(path)
               ? std::string(without_query(path))
               : std::filesystem::weakly_canonical(std::filesystem::absolute(path), unreadable)
                     .string();
  };
  const std::string outputs = resolved(pattern);
  const std::string glob = path_pattern(outputs, partition_by).to_glob();
  const auto fits = [&](const std::string& path) {
    return partition_by.empty() ? fits_output_pattern(path, outputs)
                                : ::fnmatch(glob.c_str(), path.c_str(), FNM_PATHNAME) == 0;
  };
  for (const file_entry& each : input.files) {
    if (!each.pipe && fits(resolved(each.path))) {
      throw usage_error(fmt::format(
          "{}: an input must not have the name of an output; write to another name or folder",
          each.name()));
    }
  }
}

/// "separator" is the input's, if its format has one. "output_separator" is always the output's.
/// An input without quotes takes none from the output.
settings settings_for_output(settings given, const format_entry& input,
                             const format_entry& output) {
  const auto has_separator = [](const std::vector<option_entry>& options) {
    return std::ranges::count(options, "separator", &option_entry::name) != 0;
  };
  if (has_separator(input.read_options)) {
    given.erase("separator");
    if (!given.get<bool>("quotes")) {
      given.erase("quotes");
    }
  }
  if (const auto* const separator = given.find<std::string>("output_separator")) {
    if (!has_separator(output.write_options)) {
      throw usage_error(fmt::format("{} does not apply to writing {}",
                                    the_option("output_separator"), output.name));
    }
    given.set("separator", *separator);
  }
  return given;
}

bool is_json(const format_entry& format) {
  return format.name == "jsonl" || format.narrower == "jsonl";
}

/// "raw" copies JSON only from one JSON file to another. Otherwise it is the other format's.
void settle_raw(settings& reading, settings& writing, const format_entry& input,
                const format_entry& output) {
  if (!reading.has("raw") || is_json(input) == is_json(output)) {
    return;
  }
  if (std::ranges::count(is_json(input) ? output.write_options : input.read_options, "raw",
                         &option_entry::name) == 0) {
    throw usage_error(fmt::format("{} does not apply to converting {} to {}", the_option("raw"),
                                  input.name, output.name));
  }
  (is_json(input) ? reading : writing).erase("raw");
}

}  // namespace

bool rebuilds_objects(const settings& given, const format_entry& input) {
  return given.get<bool>("nested") &&
         (!is_json(input) || given.has("columns") || given.has("schema"));
}

std::string path_for_rank(std::string path, std::string_view number) {
  if (const std::size_t braces = path.find("{}"); braces != path.npos) {
    return path.insert(braces, fmt::format("{}-", number));
  }
  const std::size_t name = path.rfind('/') + 1;  // 0 if there is no folder.
  const auto ending_before = [&](std::size_t end) {
    const std::size_t dot = std::string_view(path).substr(0, end).rfind('.');
    const bool in_place = path.find('}', dot) != path.npos;  // As in "{a.b}".
    return dot != path.npos && dot > name && !in_place ? dot : end;
  };
  std::size_t place = ending_before(path.size());
  if (codec_of_path(path) != output_codec::none) {
    place = ending_before(place);
  }
  return path.insert(place, fmt::format("-{}", number));
}

file_conversion plan_conversion(const named_input& input, const std::string& output,
                                const settings& given, process_rank place) {
  const format_entry& format = choose_output_format(output, given);
  refuse_foreign_options(given, *input.format, &format);

  settings own = given;
  std::string path = output;
  std::string pattern = output;  // Of the files of every rank.
  if (place.world > 1) {
    if (input.files.size() < place.world) {
      throw usage_error(fmt::format("each of the {} ranks must get an input file, but there {} {}",
                                    place.world, input.files.size() == 1 ? "is" : "are",
                                    input.files.size()));
    }
    if (output == "-") {
      throw usage_error("several ranks must write to files, but the output is standard output");
    }
    const std::string number = fmt::format("{:05}", place.rank);
    const std::size_t braces = output.find("{}");
    if (braces != output.npos && !given.has("records_per_shard")) {
      path.replace(braces, 2, number);
    } else {
      path = path_for_rank(output, number);
    }
    pattern = braces != output.npos ? output : path_for_rank(output, "{}");
    for (const char* const name : {"checkpoint", "index_file"}) {
      if (const auto* const shared = given.find<std::string>(name)) {
        own.set(name, path_for_rank(*shared, number));
      }
    }
  }

  settings for_output = settings_for_output(own, *input.format, format);
  if (is_url(input.entries.front())) {
    for_output.erase("http_headers");  // The input's token must not go to the output's server.
  }
  for_output.erase("anonymous");
  for_output.set("nested", rebuilds_objects(own, *input.format));
  settle_raw(own, for_output, *input.format, format);
  output_plan plan = format.plan_output(std::move(path), for_output);
  plan.options.memory_limit = own.get<std::uint64_t>("memory_limit", automatic);

  // One file, written in one go, may replace its own input. Partitions may lie beside their input,
  // as long as no value can make one replace it.
  if (plan.partitioned() ? plan.options.overwrite
                         : pattern.find("{}") != pattern.npos || plan.resumable()) {
    refuse_output_as_input(input, pattern, names_in_text(own, "partition_by"));
  }
  return {input.read(own, place), std::move(plan)};
}

}  // namespace levada::detail
