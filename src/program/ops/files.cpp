// A reader and a writer for each format of the catalog, with its options as attributes.

#include <utility>

#include <fmt/format.h>

#include <levada/base/rank.hpp>
#include <levada/formats/file_options.hpp>
#include <levada/formats/paths.hpp>
#include <levada/stages/filter.hpp>

#include "formats/writing/write_stream.hpp"
#include "program/catalog/catalog.hpp"
#include "program/ops/declare.hpp"
#include "program/running/readers.hpp"

namespace levada::detail::programs {
namespace {

attribute_type type_of_option(const option_entry& option) {
  switch (option.kind) {
    case option_kind::count:
    case option_kind::size:
      return attribute_type::count;
    case option_kind::size_or_all:
      return attribute_type::count_or_all;
    case option_kind::text:
      return option.name == "schema" ? attribute_type::schema : attribute_type::text;
    case option_kind::texts:
    case option_kind::repeated:
      return attribute_type::texts;
    default:
      return attribute_type::flag;
  }
}

void declare_options(const std::vector<option_entry>& options, op_declaration& declared) {
  for (const option_entry& each : options) {
    declared.attributes.push_back({.name = std::string(each.name),
                                   .type = type_of_option(each),
                                   .help = std::string(each.help),
                                   .affects_output = option_affects_output(each.name)});
  }
}

/// `look_up` gives an attribute by its name, or null if only the run will tell.
template <class LookUp>
settings settings_from(const std::vector<option_entry>& options, LookUp look_up) {
  settings given;
  for (const option_entry& each : options) {
    const program_value* const value = look_up(each.name);
    if (value == nullptr || value->is(program_type::null)) {
      continue;
    }
    if (value->is(program_type::boolean)) {
      given.set(each.name, value->as<bool>());
    } else if (value->is(program_type::integer)) {
      given.set(each.name, static_cast<std::uint64_t>(value->as<std::int64_t>()));
    } else if (each.kind == option_kind::size_or_all) {
      given.set(each.name, everything.value());
    } else if (value->is(program_type::text)) {
      given.set(each.name, value->as<std::string>());
    } else {
      std::vector<std::string> texts;
      for (const program_value& item : value->as<program_value::list>()) {
        texts.push_back(item.as<std::string>());
      }
      given.set(each.name, std::move(texts));
    }
  }
  return given;
}

settings settings_in(const op_call& call, const std::vector<option_entry>& options) {
  return settings_from(options, [&](std::string_view name) { return &call[name]; });
}

/// Nothing unless they are all known.
std::optional<settings> settings_in(const static_call& call,
                                    const std::vector<option_entry>& options) {
  bool complete = true;
  settings given = settings_from(options, [&](std::string_view name) {
    complete = complete && call.known(name) != nullptr;
    return call.known(name);
  });
  return complete ? std::optional(std::move(given)) : std::nullopt;
}

paths paths_in(const op_call& call) {
  paths all(items_in<std::string>(call, "paths"));
  if (const std::optional<process_rank> given = rank_in(call)) {
    return all.shard(given->rank, given->world);
  }
  if (!flag_in(call, "shard_files")) {
    return all;
  }
  const process_rank mine = rank_from_environment();
  return all.shard(mine.rank, mine.world);
}

std::vector<attribute_declaration> path_attributes() {
  return {
      needed("paths", attribute_type::texts, "Paths, globs or brace ranges; - is standard input"),
      off_by_default("shard_files",
                     "Takes only this rank's share of the files, as the launcher tells"),
      {"rank", attribute_type::count, "With world: takes that share, whatever the launcher tells"},
      {"world", attribute_type::count, "The number of ranks, or of lanes"}};
}

/// The files need not be there yet, so the options are tried on one that always is.
void infer_read(const format_entry& format, const static_call& call, facts& output) {
  const std::optional<settings> given = settings_in(call, format.read_options);
  if (!given) {
    return;
  }
  if (!given->get<bool>("indexed") && !format.always_indexed) {
    static_cast<void>(format.read("/dev/null", *given));
    output.known = empty_reader(program_type::record_reader).as<reader<record>>() |
                   levada::filter([](const record& /*each*/) { return true; });  // Not indexed.
  }
  if (const auto* const text = given->find<std::string>("schema"); text && !given->has("columns")) {
    output.columns = schema::parse(*text);
  }
}

void add_reader(op_table& table, const format_entry& format) {
  op_declaration declared{fmt::format("read_{}", format.name),
                          fmt::format("Reads {}.", format.contents), path_attributes(),
                          program_type::none, program_type::record_reader};
  declare_options(format.read_options, declared);
  table.add({.declared = std::move(declared),
             .plain =
                 [&format](op_call& call) {
                   return format.read(paths_in(call), settings_in(call, format.read_options));
                 },
             .infer = [&format](const static_call& call,
                                facts& output) { infer_read(format, call, output); },
             .finds_files = true});
}

task<program_value> write_files(const format_entry& format, op_call& call) {
  const call_site& site = call_access::site(call);
  const settings given = settings_in(call, format.write_options);
  output_plan plan = format.plan_output(text_in(call, "path"), given);
  auto writing =
      write_stream(call.input().as<reader<record>>(), std::move(plan), site.opening(call["epoch"]),
                   [&site](const stream_stats& stats) { site.report(stats); });
  const write_summary written = co_await std::move(writing);
  co_return written.records;
}

void add_writer(op_table& table, const format_entry& format) {
  op_declaration declared{
      .name = fmt::format("write_{}", format.name),
      .help = fmt::format("Writes {}. It gives the number of records.", format.contents),
      .attributes = {needed("path", attribute_type::text,
                            "Its ending picks the compression; - is standard output"),
                     epoch_attribute()},
      .input = program_type::record_reader,
      .output = program_type::integer,
      .effect = true};
  declare_options(format.write_options, declared);
  table.add({.declared = std::move(declared),
             .awaited = [&format](op_call& call) { return write_files(format, call); },
             .infer =
                 [&format](const static_call& call, facts& /*output*/) {
                   const program_value* const path = call.known("path");
                   if (const auto given = settings_in(call, format.write_options); given && path) {
                     static_cast<void>(format.plan_output(path->as<std::string>(), *given));
                   }
                 }});
}

program_value list_paths(op_call& call) {
  return levada::list_files(paths_in(call)) |
         levada::map([](const std::string& path) { return record().set("path", path); });
}

}  // namespace

void add_file_ops(op_table& table) {
  table.heading = "Reading";
  for (const format_entry& each : format_catalog()) {
    add_reader(table, each);
  }
  add_reader(table, image_folders_entry());
  table.add({.declared = {"list_files", "Gives a record for each file, with its path.",
                          path_attributes(), program_type::none, program_type::record_reader},
             .plain = list_paths,
             .infer = [](const static_call& /*call*/,
                         facts& output) { output.columns = schema{{"path", dtype::text}}; },
             .finds_files = true});
  table.heading = "Writing";
  for (const format_entry& each : format_catalog()) {
    if (each.output) {
      add_writer(table, each);
    }
  }
}

}  // namespace levada::detail::programs
