#include "program/catalog/catalog.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include <levada/formats/binary.hpp>
#include <levada/formats/csv.hpp>
#include <levada/formats/files.hpp>
#include <levada/formats/folders.hpp>
#include <levada/formats/idx.hpp>
#include <levada/formats/json.hpp>
#include <levada/formats/lines.hpp>
#include <levada/formats/npy.hpp>
#include <levada/formats/tar.hpp>
#include <levada/formats/tfrecord.hpp>
#include <levada/parquet/read.hpp>
#include <levada/parquet/write.hpp>

#include "data/support.hpp"
#include "formats/csv/form.hpp"
#include "formats/storage_choice.hpp"

namespace levada::detail {
namespace {

/// Calls `visit` with the entry and the member of each option that `Options` has.
template <class Options, class Visit>
void for_each_option(Options& options, Visit visit) {
#define LEVADA_OPTION(member, kind, help)                                  \
  if constexpr (requires { options.member; }) {                            \
    visit(option_entry{#member, option_kind::kind, help}, options.member); \
  }
  LEVADA_OPTION(columns, texts, "Read only these columns, in this order")
  LEVADA_OPTION(encoding, text, "The text's encoding as iconv names it, if it is not UTF-8")
  LEVADA_OPTION(infer_bytes, size_or_all, "Infer the schema from this much input, or all (4 MiB)")
  LEVADA_OPTION(follow, flag, "Go on reading as the file grows and is rotated, as tail -F does")
  LEVADA_OPTION(raw, flag, "Keep each JSON object or TFRecord payload as it is, in one column")
  LEVADA_OPTION(nested, flag, "Keep JSON objects whole, and rebuild them from paths when writing")

  LEVADA_OPTION(separator, text, "The character between fields, or tab or space")
  LEVADA_OPTION(header, toggle, "Whether the first row names the columns")
  LEVADA_OPTION(quotes, toggle, "Whether a field may be in quotes")
  LEVADA_OPTION(skip_rows, count, "The lines above the header")
  LEVADA_OPTION(decimal, text, "The decimal mark: a point or a comma")
  LEVADA_OPTION(thousands, text, "The mark between groups of three digits")
  LEVADA_OPTION(trim, toggle, "Whether to drop the spaces around text")
  LEVADA_OPTION(nulls, texts, "The cells that are null in any column")
  LEVADA_OPTION(exact, flag, "Read as Levada writes: quotes mean text, and an empty cell null")
  LEVADA_OPTION(escape, text, "The character that makes text of a quote or separator after it")
  LEVADA_OPTION(keep_empty_rows, flag, "A blank row is a record")
  LEVADA_OPTION(fill_short_rows, flag, "A row with too few fields lacks its last columns")
  LEVADA_OPTION(row_names, flag, "Rows start with a name that the header lacks, as R writes them")
  LEVADA_OPTION(date_format, text, "How the schema's dates are written, as in %d/%m/%Y")

  LEVADA_OPTION(shuffle_files, flag, "Read the files, or Parquet's row groups, in a random order")
  LEVADA_OPTION(shuffle_seed, count, "With the epoch, it decides that order (0)")
  LEVADA_OPTION(folder_columns, flag, "Folders that are named as KEY=VALUE give columns")

  LEVADA_OPTION(endings, texts, "Read the files whose names end so (JPEG, PNG and WebP)")
  LEVADA_OPTION(classes, texts, "The classes in the order of their labels (all, sorted)")
  LEVADA_OPTION(class_depth, count, "The levels of folders in a class's name; 0 for no labels (1)")

  LEVADA_OPTION(header_bytes, size, "Pass over this much at the start of each file (0)")
  LEVADA_OPTION(big_endian, flag, "The numbers have their highest byte first")
  LEVADA_OPTION(decompress, toggle, "Whether a file that starts as compressed data does is that")

  LEVADA_OPTION(cycle, count, "Read this many files at once, a record from each in turn (1)")
  LEVADA_OPTION(indexed, flag, "Scan the files first, then read by position")
  LEVADA_OPTION(index_file, text, "Keep that scan in this file")
  LEVADA_OPTION(direct, flag, "Bypass the page cache")
  LEVADA_OPTION(max_record_bytes, size, "The largest record (256 MiB)")
  LEVADA_OPTION(max_window_bytes, size, "The largest window of a decompressor (128 MiB)")
  LEVADA_OPTION(max_columns, count, "The most columns (65536)")
  LEVADA_OPTION(max_depth, count, "The deepest nesting (64)")

  LEVADA_OPTION(records_per_shard, count, "Start a new file after so many; the path needs {}")
  LEVADA_OPTION(overwrite, flag, "Replace files that are in the way")
  LEVADA_OPTION(compression, text, "For Parquet: zstd (the default), snappy or none")
  LEVADA_OPTION(separate_lists, text, "For Parquet: names that stay a struct of lists")
  LEVADA_OPTION(level, count, "Of the compression: 0 to 3 for gzip (2), 1 to 19 for zstd (3)")
  LEVADA_OPTION(seekable, flag, "For zstd: write small frames, which are quick to read by index")
  LEVADA_OPTION(narrow_floats, flag, "Round float64 columns to TFRecord's 32 bits")
  LEVADA_OPTION(checkpoint, text, "Keep the progress in this file, and continue from it")
  LEVADA_OPTION(partition_by, text, "A file for each value of these columns; the path needs {NAME}")
  LEVADA_OPTION(escape_formulas, flag, "Put ' before text that a spreadsheet would run")

  LEVADA_OPTION(http_headers, repeated,
                "For URLs: each is a line such as 'Authorization: Bearer X'")
  LEVADA_OPTION(anonymous, flag, "For S3: use no credentials")
  LEVADA_OPTION(attempts, count, "For URLs: the most tries of a request (10)")
  LEVADA_OPTION(requests, count, "For URLs: the most requests in flight (128)")
  LEVADA_OPTION(cache_folder, text, "For URLs: keep what is read in this folder")
  LEVADA_OPTION(cache_bytes, size, "The most that is kept there (16 GiB)")
#undef LEVADA_OPTION
}

char character_named(std::string_view option, std::string_view text) {
  if (text == "tab" || text == "\\t") {
    return '\t';
  }
  if (text == "space") {
    return ' ';
  }
  if (text.size() != 1 || text.front() == '\0') {
    throw usage_error(fmt::format("{} must be one ASCII character, tab or space, but is {}",
                                  the_option(option), in_quotes(text)));
  }
  return text.front();
}

compression compression_named(std::string_view name) {
  if (name != "zstd" && name != "snappy" && name != "none") {
    throw usage_error(fmt::format("{} must be zstd, snappy or none, but is {}",
                                  the_option("compression"), in_quotes(name)));
  }
  return name == "zstd"     ? compression::zstd
         : name == "snappy" ? compression::snappy
                            : compression::none;
}

/// The result views `given`. It lacks the lists that are given as one text: see `names_in_text`.
template <class Options>
Options options_from(const settings& given) {
  Options options;
  for_each_option(options, [&]<class T>(const option_entry& entry, T& member) {
    if (!given.has(entry.name)) {
      return;
    }
    if constexpr (std::same_as<T, natural>) {
      member = *given.find<std::uint64_t>(entry.name);
    } else if constexpr (std::same_as<T, std::string_view>) {
      member = *given.find<std::string>(entry.name);
    } else if constexpr (std::same_as<T, char>) {
      member = character_named(entry.name, *given.find<std::string>(entry.name));
    } else if constexpr (std::same_as<T, name_list> ||
                         std::same_as<T, std::span<const std::string>>) {
      if (entry.kind != option_kind::text) {
        member = *given.find<std::vector<std::string>>(entry.name);
      }
    } else if constexpr (std::same_as<T, std::optional<compression>>) {
      member = compression_named(*given.find<std::string>(entry.name));
    } else {
      member = *given.find<bool>(entry.name);
    }
  });
  return options;
}

template <class Options>
std::vector<option_entry> entries_of_options() {
  std::vector<option_entry> entries;
  const Options options{};
  for_each_option(options,
                  [&](const option_entry& entry, const auto&) { entries.push_back(entry); });
  return entries;
}

template <class Options>
using plain_read = reader<record> (*)(const paths&, const Options&);
template <class Options>
using typed_read = reader<record> (*)(const paths&, const schema&, const Options&);

template <class Options>
format_entry readable(std::string_view name, std::string_view contents,
                      std::vector<std::string_view> endings, plain_read<Options> plain,
                      typed_read<Options> typed = nullptr) {
  format_entry entry{name, contents, std::move(endings), entries_of_options<Options>(),
                     [=](const paths& files, const settings& given) {
                       const Options options = options_from<Options>(given);
                       const auto* const layout = given.find<std::string>("schema");
                       return typed != nullptr && layout != nullptr
                                  ? typed(files, schema::parse(*layout), options)
                                  : plain(files, options);
                     }};
  if (typed != nullptr) {
    entry.read_options.insert(entry.read_options.begin(),
                              {"schema", option_kind::text,
                               "The columns and their types, as in 'id: int64, tags: text[]'"});
  }
  return entry;
}

/// `read_csv` expects tabs in files that are named as TSV, and notices one that was saved
/// otherwise.
csv_options with_tabs(const paths& files, csv_options options) {
  const bool all_named = std::ranges::all_of(
      files.entries(), [](const std::string& entry) { return is_tsv_name(without_query(entry)); });
  options.separator = options.separator != 0 || all_named ? options.separator : '\t';
  return options;
}

reader<record> read_tsv(const paths& files, const csv_options& options) {
  return read_csv(files, with_tabs(files, options));
}

reader<record> read_tsv(const paths& files, const schema& layout, const csv_options& options) {
  return read_csv(files, layout, with_tabs(files, options));
}

format_entry binary_format_entry() {
  const auto read = [](const paths& files, const settings& given) {
    const auto* const type = given.find<std::string>("type");
    if (type == nullptr) {
      throw usage_error(
          fmt::format("a binary file does not say what its rows are; give {}, such "
                      "as uint16 or float32[768]",
                      the_option("type")));
    }
    return read_binary(files, column_type::parse(*type), options_from<binary_options>(given));
  };
  format_entry entry{"binary",
                     "flat files of numbers, a record for each row",
                     {".bin"},
                     entries_of_options<binary_options>(),
                     read};
  entry.read_options.insert(
      entry.read_options.begin(),
      {"type", option_kind::text, "The type and the shape of a row, as in 'uint16[2048]'"});
  return entry;
}

/// `own` names the options for writing that no other format has.
format_entry writable(output_format output, format_entry entry,
                      std::vector<std::string_view> own = {}) {
  own.insert(own.end(),
             {"records_per_shard", "overwrite", "level", "seekable", "checkpoint", "partition_by"});
  entry.output = [output](const write_options& /*options*/) { return output; };
  entry.write_options = entries_of_options<write_options>();
  std::erase_if(entry.write_options,
                [&](const option_entry& each) { return std::ranges::count(own, each.name) == 0; });
  return entry;
}

format_entry parquet_format_entry() {
  format_entry entry =
      writable({},
               readable<parquet_options>("parquet", "Parquet files, a record for each row",
                                         {".parquet", ".parq", ".pq"}, read_parquet, read_parquet),
               {"compression", "separate_lists"});
  entry.output = &parquet_format;
  entry.always_indexed = true;
  std::erase_if(entry.write_options,
                [](const option_entry& each) { return each.name == "seekable"; });
  return entry;
}

format_entry wider_than(std::string_view narrower, format_entry entry) {
  entry.narrower = narrower;
  return entry;
}

/// Gives every format the options of remote storage.
std::vector<format_entry> with_remote_options(std::vector<format_entry> formats) {
  for (format_entry& format : formats) {
    for (const option_entry& each : entries_of_options<remote_options>()) {
      format.read_options.push_back(each);
      if (format.output && (each.name == "http_headers" || each.name == "attempts")) {
        format.write_options.push_back(each);
      }
    }
    format.read = [read = std::move(format.read)](const paths& files, const settings& given) {
      return read(on_chosen_storage(files, given), given);
    };
  }
  return formats;
}

/// Without the "-00003-of-00016" that TensorFlow's tools put behind a shard's ending.
std::string_view without_shard_number(std::string_view name) {
  const auto without_number = [](std::string_view text) {
    const std::size_t last = text.find_last_not_of("0123456789");
    return last + 1 < text.size() && last != text.npos && text[last] == '-' ? text.substr(0, last)
                                                                            : text;
  };
  name = without_number(name);
  return name.ends_with("-of") ? without_number(name.substr(0, name.size() - 3)) : name;
}

}  // namespace

std::span<const format_entry> format_catalog() {
  static const std::vector<format_entry> catalog = with_remote_options({
      writable(output_format::lines,
               readable<lines_options>("lines", "text, a record for each line",
                                       {".txt", ".text", ".log"}, read_lines)),
      writable(
          output_format::csv,
          readable<csv_options>("csv", "CSV, a record for each row", {".csv"}, read_csv, read_csv),
          {"separator", "quotes", "escape_formulas"}),
      writable(output_format::csv,
               readable<csv_options>("tsv", "tab-separated values, a record for each row",
                                     {".tsv", ".tab"}, read_tsv, read_tsv),
               {"separator", "quotes", "escape_formulas"}),
      writable(output_format::jsonl,
               readable<jsonl_options>("jsonl", "JSON Lines, a record for each object",
                                       {".jsonl", ".ndjson"}, read_jsonl, read_jsonl),
               {"raw", "nested"}),
      wider_than("jsonl",
                 readable<json_options>(
                     "json", "JSON arrays or objects on any lines, a record for each object",
                     {".json"}, read_json, read_json)),
      parquet_format_entry(),
      writable(output_format::tfrecord,
               readable<tfrecord_options>("tfrecord", "TFRecord files, a record for each example",
                                          {".tfrecord", ".tfrecords", ".tfrec", ".tfr"},
                                          read_tfrecord, read_tfrecord),
               {"raw", "narrow_floats"}),
      writable(output_format::tar,
               readable<tar_options>("tar", "WebDataset tar files, a record for each sample",
                                     {".tar"}, read_tar, read_tar)),
      writable(
          output_format::npy,
          readable<file_options>("npy", "NumPy arrays, a record for each row", {".npy"}, read_npy)),
      readable<npz_options>("npz", "NumPy archives, a column for each array", {".npz"}, read_npz),
      binary_format_entry(),
      readable<file_options>("idx", "IDX arrays, a record for each row", {".idx", "-ubyte"},
                             read_idx),
      readable<file_options>("files", "whole files, a record of path and data for each", {},
                             read_files),
  });
  return catalog;
}

const format_entry& image_folders_entry() {
  static const format_entry entry = [] {
    format_entry made = readable<folder_options>(
        "images", "the images in class folders, a record of path, label and data for each", {},
        read_images);
    made.always_indexed = true;
    return with_remote_options({std::move(made)}).front();
  }();
  return entry;
}

bool option_affects_output(std::string_view name) noexcept {
  return name != "index_file" && name != "direct" && !name.starts_with("max_") &&
         name != "http_headers" && name != "anonymous" && name != "attempts" &&
         name != "requests" && !name.starts_with("cache_");
}

paths on_chosen_storage(const paths& files, const settings& given) {
  const std::vector<std::string>& entries = files.entries();
  const auto is_given = [&](const option_entry& each) { return given.has(each.name); };
  return !entries.empty() && std::ranges::all_of(entries, &is_url) &&
                 std::ranges::any_of(entries_of_options<remote_options>(), is_given)
             ? files.on(storage_for(entries.front(), options_from<remote_options>(given)))
             : files;
}

std::vector<std::string> names_in_text(const settings& given, std::string_view option) {
  std::vector<std::string> names;
  const auto text = given.get<std::string>(option);
  for (const auto name : std::views::split(text, ',')) {
    names.emplace_back(name.begin(), name.end());
  }
  return names;
}

output_plan format_entry::plan_output(std::string path, const settings& given) const {
  auto options = options_from<levada::write_options>(given);
  const std::vector<std::string> partitions = names_in_text(given, "partition_by");
  const std::vector<std::string> separate = names_in_text(given, "separate_lists");
  options.partition_by = partitions;
  options.separate_lists = separate;
  options.separator = options.separator == 0 && name == "tsv" ? '\t' : options.separator;
  output_plan plan(output(options), std::move(path), options);
  plan.target = storage_for(plan.path, options_from<remote_options>(given));
  return plan;
}

std::string format_names(format_use use) {
  std::string names;
  for (const format_entry& each : format_catalog()) {
    if (use == format_use::reading || each.output) {
      names += fmt::format("{}{}", names.empty() ? "" : ", ", each.name);
    }
  }
  return names.replace(names.rfind(", "), 2, " or ");
}

const format_entry* format_named(std::string_view name) {
  const auto found = std::ranges::find(format_catalog(), name, &format_entry::name);
  return found == format_catalog().end() ? nullptr : &*found;
}

const format_entry* format_of_path(std::string_view path) {
  const std::string plain = plain_file_name(path);
  const std::string_view name = without_shard_number(plain);
  for (const format_entry& each : format_catalog()) {
    if (std::ranges::any_of(each.endings, [&](auto ending) { return name.ends_with(ending); })) {
      return &each;
    }
  }
  return nullptr;
}

}  // namespace levada::detail
