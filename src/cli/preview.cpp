#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include <levada/formats/files.hpp>
#include <levada/formats/folders.hpp>
#include <levada/io/local_file.hpp>
#include <levada/stages/collect.hpp>
#include <levada/stages/take.hpp>
#include <levada/stages/unbatch.hpp>

#include "cli/console.hpp"
#include "cli/programs.hpp"
#include "cli/reading.hpp"
#include "image/contact_sheet.hpp"

namespace levada::cli {
namespace {

task<reader<record>> images_in(paths folders, settings given) {
  const detail::format_entry& format = detail::image_folders_entry();
  detail::refuse_foreign_options(given, format, nullptr);
  try {
    co_await levada::image_classes(folders);
  } catch (const data_error&) {
    given.set("class_depth", std::uint64_t{0});  // Some are in no class folder: no labels, then.
  }
  co_return format.read(folders, given);
}

/// A folder holds images. So does a file whose name tells no other format.
task<reader<record>> records_to_preview(invocation call) {
  const std::string first = call.operands.front();
  if (!call.given.has("format") && detail::format_of_path(first) == nullptr) {
    const paths named = detail::on_chosen_storage(call.operands, call.given);
    if (std::error_code gone; first.ends_with('/') || first.ends_with(".zip") ||
                              std::filesystem::is_directory(first, gone)) {
      co_return co_await images_in(named, call.given);
    }
    detail::file_list files(named);
    co_await files.list();
    if (detail::format_of_path(files.all().front().path) == nullptr) {
      call.given.set("format", std::string("files"));
    }
  }
  const detail::named_input input = co_await input_of(call);
  co_return input.read(call.given);
}

task<reader<record>> output_of_program(const invocation& call) {
  if (call.operands.size() != 1) {
    throw usage_error(fmt::format("--program takes one file, but has {}", call.operands.size()));
  }
  detail::format_entry without_options;
  without_options.name = "a program";
  detail::refuse_foreign_options(call.given, without_options, nullptr);
  const program_value last = co_await last_value_of_program(call);
  if (last.is(program_type::batch_reader)) {
    co_return last.as<reader<record_batch>>() | levada::unbatch();
  }
  co_return last.as<reader<record>>();
}

task<void> run_preview(const invocation& call) {
  refuse_to_follow(call, "preview");
  const auto count = [&](std::string_view option, std::uint64_t usual) {
    return detail::at_least_one(call.given.get(option, usual), flag_for(option));
  };
  const detail::images::sheet_options options{.column = call.given.get<std::string>("column"),
                                              .tile = count("size", 224),
                                              .tiles_in_row = count("across", 8)};
  std::optional<reader<record>> source;
  if (call.given.get<bool>("program")) {
    source = co_await output_of_program(call);
  } else if (call.given.has("set")) {
    throw usage_error("--set needs --program");
  } else {
    source = co_await records_to_preview(call);
  }
  const error_tally errors(call.given);
  const reader<record> first = errors.records_of(*source) | levada::take(count("take", 32));
  const std::vector<record> records = co_await levada::collect(first);
  if (records.empty()) {
    throw data_error("there are no records to show");
  }
  if (records.front().has("levada_program")) {
    throw usage_error(call.operands.front() + " is a program; give --program too");
  }
  const detail::images::contact_sheet sheet = detail::images::make_contact_sheet(records, options);

  const auto path = call.given.get<std::string>("output", "preview.png");
  const sink_options how{.overwrite = call.given.get<bool>("overwrite")};
  std::unique_ptr<byte_sink> file;
  try {
    file = co_await levada::create_file(path, how);
    co_await file->write(sheet.png);
    co_await file->commit();
  } catch (const io_error& failure) {
    if (failure.code() != std::errc::file_exists) {
      throw;
    }
    throw usage_error(path + " exists; give --overwrite, or another --output");
  }
  std::string legend;
  for (std::size_t at = 0; at < sheet.captions.size(); ++at) {
    if (!sheet.captions[at].empty()) {
      legend += fmt::format("row {}, column {}: {}\n", (at / options.tiles_in_row) + 1,
                            (at % options.tiles_in_row) + 1, sheet.captions[at]);
    }
  }
  if (path != "-" && !call.given.get<bool>("quiet")) {
    co_await print(legend + fmt::format("{} in {}\n", counted(records.size(), "image"), path));
  }
}

}  // namespace

command preview_command() {
  return {.name = "preview",
          .summary = "Write the first images as one PNG, to look at",
          .operands = "PATH...",
          .operands_help = "Folders of images, image files, files of records, or a program",
          .groups = with_reading_options(
              {{"Options",
                {{"output", option_kind::text, "The PNG to write, or - (preview.png)", 'o'},
                 {"overwrite", option_kind::flag, "Replace that file if it exists"},
                 {"take", option_kind::count, "How many images (32)"},
                 {"permute", option_kind::flag, "Take them at random, rather than the first"},
                 {"seed", option_kind::count, "Decides which those are (0)"},
                 {"column", option_kind::text, "The images' column; by default the first"},
                 {"size", option_kind::count, "The side of a tile, in pixels (224)"},
                 {"across", option_kind::count, "The tiles in a row (8)"},
                 {"program", option_kind::flag, "PATH is a program; show what its last op gives"},
                 set_option}}}),
          .examples =
              "  levada preview photos/train --permute\n"
              "  levada preview 'shard-*.tar' --column jpg -o shards.png\n"
              "  levada preview --program augment.json --set input=photos/train",
          .run = run_preview};
}

}  // namespace levada::cli
