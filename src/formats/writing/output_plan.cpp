#include "formats/writing/output_plan.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "data/support.hpp"
#include "formats/csv/form.hpp"
#include "formats/storage_choice.hpp"
#include "formats/text.hpp"
#include "formats/writing/encoder.hpp"

namespace levada::detail {
namespace {

struct codec_ending {
  std::string_view ending;
  std::string_view stands_for;
  output_codec codec;
};

/// Those with no codec are read, but not written.
constexpr std::array<codec_ending, 14> codec_endings{{{".gz", "", output_codec::gzip},
                                                      {".gzip", "", output_codec::gzip},
                                                      {".tgz", ".tar", output_codec::gzip},
                                                      {".zst", "", output_codec::zstd},
                                                      {".zstd", "", output_codec::zstd},
                                                      {".bz2", "", output_codec::none},
                                                      {".tbz", ".tar", output_codec::none},
                                                      {".tbz2", ".tar", output_codec::none},
                                                      {".xz", "", output_codec::none},
                                                      {".txz", ".tar", output_codec::none},
                                                      {".lz4", "", output_codec::none},
                                                      {".zlib", "", output_codec::none},
                                                      {".zz", "", output_codec::none},
                                                      {".zip", "", output_codec::none}}};

constexpr std::array<std::string_view, 2> foreign_endings{".br", ".7z"};

std::string lower_file_name(std::string_view path) {
  path = without_query(path);
  std::string name(path.substr(path.rfind('/') + 1));
  std::ranges::transform(name, name.begin(), &to_lower_case);
  return name;
}

const codec_ending* find_codec_ending(std::string_view name) {
  const auto* const found = std::ranges::find_if(
      codec_endings, [&](const codec_ending& each) { return name.ends_with(each.ending); });
  return found == codec_endings.end() ? nullptr : found;
}

std::uint64_t compression_level(output_codec codec, natural asked) {
  const bool gzip = codec == output_codec::gzip;
  if (asked == automatic) {
    return codec == output_codec::none ? 0 : gzip ? 2 : 3;
  }
  if (codec == output_codec::none) {
    throw usage_error(the_option("level") + " needs a path that ends in .gz or .zst");
  }
  const std::uint64_t least = gzip ? 0 : 1;
  const std::uint64_t most = gzip ? 3 : 19;
  if (asked < least || asked > most) {
    throw usage_error(fmt::format("{} must be from {} to {} for {}, but is {}", the_option("level"),
                                  least, most, gzip ? "gzip" : "zstd", asked.value()));
  }
  return asked;
}

char csv_separator_for(std::string_view path, char asked) {
  if (asked == 0) {
    return is_tsv_name(without_query(path)) ? '\t' : ',';
  }
  const auto is_within = [asked](char first, char last) { return asked >= first && asked <= last; };
  if (!is_within(1, 127) || is_within('0', '9') || is_within('a', 'z') || is_within('A', 'Z') ||
      std::string_view("\"'\r\n.+-").find(asked) != std::string_view::npos) {
    throw usage_error(fmt::format(
        "{} must be an ASCII character other than a letter, a part of a number, a quote or a line "
        "end, but is {}",
        the_option("separator"), in_quotes({&asked, 1})));
  }
  return asked;
}

}  // namespace

output_codec codec_of_path(std::string_view path) {
  const codec_ending* const found = find_codec_ending(lower_file_name(path));
  return found == nullptr ? output_codec::none : found->codec;
}

bool names_foreign_codec(std::string_view path) {
  const std::string name = lower_file_name(path);
  return std::ranges::any_of(foreign_endings, [&](auto ending) { return name.ends_with(ending); });
}

std::string plain_file_name(std::string_view path) {
  std::string name = lower_file_name(path);
  if (const codec_ending* const found = find_codec_ending(name)) {
    name.replace(name.size() - found->ending.size(), found->ending.size(), found->stands_for);
  }
  return name;
}

output_plan::output_plan(const any_output_format& kind, std::string where,
                         const write_options& given)
    : path(std::move(where)),
      pattern(given.partition_by.empty() ? std::string_view(path) : without_query(path),
              given.partition_by.to_vector()),
      checkpoint(given.checkpoint),
      options(given),
      codec(codec_of_path(path)),
      target(given.on.share()) {
  const std::string shown(without_query(path));
  if (given.on.is_set() && !target) {
    throw usage_error(
        fmt::format("{}: {} must be a storage, but is null", shown, the_option("on")));
  }
  target = target ? target : storage_for(path);
  options.checkpoint = {};
  options.partition_by = options.separate_lists = {};
  options.on = {};
  if (const auto* const plain = std::get_if<output_format>(&kind)) {
    format = *plain;
    options.level = compression_level(codec, given.level);
  } else if (batches = std::get<1>(kind); !batches) {
    throw usage_error(shown + ": the format must not be null");
  }
  if (batches && find_codec_ending(lower_file_name(path)) != nullptr) {
    throw usage_error(
        shown +
        ": this format compresses within the file, so the name must not ask for compression");
  }
  if (format && given.compression) {
    throw usage_error(the_option("compression") + " is for Parquet; end the path in .gz or .zst");
  }
  at_least_one(options.records_per_shard, the_option("records_per_shard"));

  if (path.empty() || path.ends_with('/')) {
    throw usage_error(
        fmt::format("the path to write must name a file, but is {}", in_quotes(shown)));
  }
  if (codec == output_codec::none &&
      (names_foreign_codec(path) || find_codec_ending(lower_file_name(path)) != nullptr)) {
    throw usage_error(fmt::format("{}: a compressed file's name must end in .gz or .zst", shown));
  }
  if (options.seekable && codec != output_codec::zstd) {
    throw usage_error(the_option("seekable") + " needs a path that ends in .zst");
  }
  const std::size_t braces = path.find("{}");
  if (sharded() && (braces == std::string::npos || braces != path.rfind("{}"))) {
    throw usage_error(fmt::format("{}: with {}, the path must have one {{}} for the shard's number",
                                  shown, the_option("records_per_shard")));
  }
  if (!sharded() && braces != std::string::npos) {
    throw usage_error(
        fmt::format("{}: a path with {{}} needs {}", shown, the_option("records_per_shard")));
  }
  if (format != output_format::tfrecord) {
    options.narrow_floats = false;
    options.raw = options.raw && format == output_format::jsonl;
  }
  options.nested = options.nested && format == output_format::jsonl;
  if (format == output_format::csv) {
    options.separator = csv_separator_for(path, given.separator);
    options.quotes = given.quotes.value_or(options.separator != '\t');
  }
  if (checkpoint == "-" || std::filesystem::path(checkpoint).lexically_normal() ==
                               std::filesystem::path(path_of(0)).lexically_normal()) {
    throw usage_error(
        fmt::format("{}: {} must name another file", shown, the_option("checkpoint")));
  }
  if (is_url(checkpoint)) {
    throw usage_error(
        fmt::format("{}: {} must name a local file", shown, the_option("checkpoint")));
  }
  if (partitioned() && is_http_url(path)) {  // Its server would undo the spelling of the values.
    throw usage_error(
        fmt::format("{}: {} does not go with HTTP", shown, the_option("partition_by")));
  }
}

std::string output_plan::path_of(std::uint64_t shard) const {
  return with_shard_number(path, shard);
}

void output_plan::refuse_record(std::uint64_t number, const data_error& cause) const {
  throw data_error(
      fmt::format("{}: cannot write record {}: {}", name(), number, marked_message(cause)));
}

std::string output_plan::description() const {
  // Without the folder, which may have moved.
  const std::string_view shown = without_query(path);
  const std::size_t folder =
      std::min(spooled() ? pattern.folder().size() : path.npos, shown.rfind('/') + 1);
  std::string text =
      fmt::format("{} to {}", batches ? batches->description() : std::string(name_of(*format)),
                  in_quotes(shown.substr(folder)));
  if (partitioned()) {
    text += fmt::format(", partitioned by {}", fmt::join(pattern.columns(), ","));
  }
  if (format == output_format::csv) {
    text += fmt::format(", separator {}{}{}", in_quotes({&options.separator, 1}),
                        *options.quotes ? "" : ", no quotes",
                        options.escape_formulas ? ", escaped formulas" : "");
  }
  if (sharded()) {
    text += fmt::format(", {} records a shard", options.records_per_shard.value());
  }
  if (codec != output_codec::none) {
    text +=
        fmt::format(", level {}{}", options.level.value(), options.seekable ? ", seekable" : "");
  }
  return text + (options.raw ? ", raw" : "") + (options.narrow_floats ? ", narrow floats" : "") +
         (options.nested ? ", nested" : "");
}

}  // namespace levada::detail
