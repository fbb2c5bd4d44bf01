#include "program/catalog/named_input.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include <levada/stages/distinct.hpp>
#include <levada/stages/permute.hpp>
#include <levada/stages/shuffle.hpp>
#include <levada/stages/split_by.hpp>
#include <levada/stages/take.hpp>

#include "data/support.hpp"
#include "formats/zip/zip_storage.hpp"

namespace levada::detail {
namespace {

task<std::vector<file_entry>> files_named_by(std::vector<std::string> entries,
                                             const settings& given) {
  file_list found(on_chosen_storage(std::move(entries), given));
  co_await found.list();
  co_return found.all();
}

/// The name of a zip may say nothing of what it holds, and then those of its members decide.
task<const format_entry*> format_of_input(const file_entry& file, const settings& given) {
  const format_entry* const announced = format_of_path(file.path);
  const std::vector<std::string> members(1, file.path + "/**");
  if (announced != nullptr || file.pipe || !may_lead_into_zip(members.front())) {
    co_return announced;
  }
  try {
    const std::vector<file_entry> within = co_await files_named_by(members, given);
    const auto found = std::ranges::find_if(
        within, [](const file_entry& each) { return format_of_path(each.path) != nullptr; });
    co_return found != within.end() ? format_of_path(found->path) : nullptr;
  } catch (const io_error&) {
    co_return nullptr;
  }
}

task<const format_entry*> choose_input_format(const std::vector<file_entry>& files,
                                              const settings& given) {
  if (const auto* const name = given.find<std::string>("format")) {
    if (const format_entry* const named = format_named(*name)) {
      co_return named;
    }
    throw usage_error(fmt::format("{} must be {}, but is {}", the_option("format"),
                                  format_names(format_use::reading), in_quotes(*name)));
  }
  const format_entry* first = nullptr;
  for (const file_entry& each : files) {
    const format_entry* const announced = co_await format_of_input(each, given);
    if (names_foreign_codec(each.path)) {
      throw usage_error(fmt::format(
          "{}: a compressed file must be gzip, zstd, bzip2, xz, lz4, zlib or zip; unpack this one, "
          "perhaps into a pipe",
          each.name()));
    }
    if (announced == nullptr) {
      throw usage_error(fmt::format("{}: the name does not tell the format; give {} with {}",
                                    each.name(), the_option("format"),
                                    format_names(format_use::reading)));
    }
    first = first == nullptr || announced->narrower == first->name ? announced : first;
    if (announced != first && announced->name != first->narrower) {
      throw usage_error(fmt::format(
          "the files must have one format, but by their names {} is {} and {} is {}; read them "
          "apart, or give {}",
          files.front().name(), first->name, each.name(), announced->name, the_option("format")));
    }
  }
  co_return first;
}

bool lists_option(const std::vector<option_entry>& options, std::string_view name) {
  return std::ranges::find(options, name, &option_entry::name) != options.end();
}

double split_point(const settings& given, std::string_view name, double fallback) {
  const auto* const text = given.find<std::string>(name);
  if (text == nullptr) {
    return fallback;
  }
  double point = -1;
  const char* const end = text->data() + text->size();
  if (std::from_chars(text->data(), end, point).ptr == end && point >= 0 && point <= 1) {
    return point;
  }
  throw usage_error(fmt::format("{} must be a number from 0 to 1, but is {}", the_option(name),
                                in_quotes(*text)));
}

reader<record> with_named_split(const reader<record>& source, const settings& given) {
  const auto* const columns = given.find<std::vector<std::string>>("split_by");
  const bool has_range = given.has("split_from") || given.has("split_to");
  if (columns == nullptr && !has_range && !given.has("split_seed")) {
    return source;
  }
  if (columns == nullptr || !has_range) {
    throw usage_error(fmt::format("a split needs {}, and {} or {}", the_option("split_by"),
                                  the_option("split_from"), the_option("split_to")));
  }
  return source | levada::split_by(*columns, {.from = split_point(given, "split_from", 0),
                                              .to = split_point(given, "split_to", 1),
                                              .seed = given.get<std::uint64_t>("split_seed")});
}

}  // namespace

task<named_input> find_input(std::vector<std::string> patterns, const settings& given) {
  named_input input{.entries = std::move(patterns), .files = {}};
  if (given.get<bool>("follow") && !input.entries.empty()) {
    input.files.push_back({.path = input.entries.front()});  // It need not exist yet.
  } else {
    input.files = co_await files_named_by(input.entries, given);
  }
  input.format = co_await choose_input_format(input.files, given);
  co_return input;
}

reader<record> named_input::read(const settings& given, process_rank place) const {
  settings completed = given;
  if (given.get<bool>("permute")) {
    completed.set("indexed", true);
  }
  return format->read(paths(entries).shard(place.rank, place.world), completed);
}

void refuse_foreign_options(const settings& given, const format_entry& input,
                            const format_entry* output) {
  const auto check = [&](const std::vector<option_entry>& options, std::string_view doing) {
    for (const option_entry& each : options) {
      if (given.has(each.name) && !lists_option(input.read_options, each.name) &&
          (output == nullptr || !lists_option(output->write_options, each.name))) {
        throw usage_error(fmt::format("{} does not apply to {}", the_option(each.name), doing));
      }
    }
  };
  for (const format_entry& other : format_catalog()) {
    check(other.read_options, fmt::format("reading {}", input.name));
    if (output != nullptr) {
      check(other.write_options, fmt::format("writing {}", output->name));
    }
  }
}

reader<record> with_named_stages(reader<record> source, const settings& given,
                                 error_report report) {
  const auto seed = given.get<std::uint64_t>("seed");
  if (given.get<bool>("permute")) {
    source = source | levada::permute({.seed = seed});
  }
  const bool only_data_errors = given.get<bool>("only_data_errors");
  if (given.get<bool>("skip_errors")) {
    source =
        source | levada::skip_errors(std::move(report), {.only_data_errors = only_data_errors});
  } else if (only_data_errors) {
    throw usage_error(the_option("only_data_errors") + " needs " + the_option("skip_errors"));
  }
  source = with_named_split(source, given);
  if (const auto* const columns = given.find<std::vector<std::string>>("distinct_by")) {
    source = source | levada::distinct(*columns);
  } else if (given.get<bool>("distinct")) {
    source = source | levada::distinct();
  }
  if (const auto* const size = given.find<std::uint64_t>("shuffle")) {
    source = source | levada::shuffle(at_least_one(*size, the_option("shuffle")), {.seed = seed});
  }
  if (const auto* const count = given.find<std::uint64_t>("take")) {
    source = source | levada::take(*count);
  }
  return source;
}

task<std::uint64_t> count_records(reader<record> source) {
  std::uint64_t count = 0;
  const std::function<task<bool>(run&)> tally = [&count](run& ready) -> task<bool> {
    count += ready.size();
    ready.clear();
    co_return true;
  };
  const stream<record> records = source.open();
  co_await consume_runs(stream_access::core(records), tally);
  co_return count;
}

}  // namespace levada::detail
