#include "formats/index/file_index.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <levada/base/random.hpp>

#include "formats/index/index_file.hpp"
#include "formats/reading/file_error.hpp"
#include "formats/reading/file_source.hpp"
#include "formats/reading/split_cutter.hpp"
#include "formats/storage_choice.hpp"

namespace levada::detail {
namespace {

constexpr std::size_t most_openings_at_once = 64;
constexpr std::uint64_t most_scanned_ahead = std::uint64_t{128} << 20U;

/// One for each thread, and some in any case to overlap their waits.
std::size_t scans_at_once(const executor& runner) noexcept {
  return std::clamp<std::size_t>(runner.concurrency(), 8, most_openings_at_once);
}

/// Each part of a row is a read of its own.
constexpr std::uint64_t most_row_parts = std::uint64_t{1} << 20U;

enum class scan_depth : bool { header, records };

struct scan_means {
  call_gate& gate;
  file_settings settings;  ///< With each file's share of the read-ahead.
};

/// Keeps the whole rows of a grid, and throws if the file has fewer or more.
void fit_grid(indexed_file& out) {
  row_grid& grid = *out.grid;
  const std::uint64_t size = out.plain_size();
  const std::uint64_t stored = size - std::min(size, out.offsets.front());
  if (grid.uncounted) {
    grid.rows = stored / grid.row_bytes;
    if (stored % grid.row_bytes != 0) {
      throw_partial_row(stored % grid.row_bytes, grid.row_bytes);
    }
  }
  const std::uint64_t promised = grid.rows;
  if (grid.rows * grid.row_bytes > stored) {
    grid.rows = grid.parts == 1 ? stored / grid.row_bytes : 0;
    throw data_error(fmt::format("the file is cut short: its header promises {} rows", promised));
  }
  if (grid.rows * grid.row_bytes < stored) {
    throw data_error(fmt::format("the file goes on behind the {} rows of its header", promised));
  }
}

void add_records_at_hand(split_cutter& reader, const format_pass& /*held*/, indexed_file& out) {
  std::vector<std::size_t> starts;
  while (const std::optional<raw_split> block = reader.cut()) {
    starts.clear();
    out.decoder->locate(chars_of(block->bytes), starts);
    out.offsets.pop_back();
    for (const std::size_t start : starts) {
      out.offsets.push_back(block->offset + start);
    }
    out.offsets.push_back(reader.offset());
  }
}

[[noreturn]] void refuse_large_frames(const file_entry& listed) {
  throw usage_error(fmt::format(
      "{}: {} needs zstd frames of at most {} bytes, but this has a larger one; write the file "
      "again with {}",
      listed.name(), the_option("indexed"), most_indexed_frame, the_option("seekable")));
}

/// So that a large file of one frame is refused without being read to its end.
void check_latest_frame(const file_input& input, const file_entry& listed) {
  const frame_log* const log = input.frames();
  if (log != nullptr && log->reached.plain - log->starts.back().plain > most_indexed_frame) {
    refuse_large_frames(listed);
  }
}

task<void> locate_records(file_input& input, split_cutter& reader, const file_entry& listed,
                          const format_traits& traits, call_gate& gate, indexed_file& out) {
  while (true) {
    add_records_at_hand(reader, format_pass(traits.elements, gate), out);
    if (reader.ended()) {
      break;
    }
    check_latest_frame(input, listed);
    co_await reader.read_more();
  }
}

/// For a zstd file whose records need no scan. Without a seek table, its frames still do.
task<void> find_frames(file_input& input, const file_entry& listed, indexed_file& out) {
  const std::shared_ptr<byte_source> stored = input.at_any_offset();
  out.frames = co_await read_seek_table(*stored);
  for (bool more = out.frames.starts.empty(); more;) {
    check_latest_frame(input, listed);
    const buffer block = co_await input.next();
    more = !block.empty();
  }
}

void keep_frames(const frame_log& log, bool is_damaged, const file_entry& listed,
                 frame_table& out) {
  if (out.starts.empty()) {
    out.starts.assign(log.starts.begin(), log.starts.end());
    out.starts.push_back(log.reached.plain != log.starts.back().plain ? log.reached
                                                                      : log.starts.back());
    out.open_ended = is_damaged;
  }
  if (!out.is_usable()) {
    refuse_large_frames(listed);
  }
}

/// For a file whose size alone says where its records are. `damage` has cut it short, if it is set.
void fit_size(indexed_file& out, std::uint64_t limit, const std::exception_ptr& damage) {
  try {
    if (out.grid) {
      fit_grid(out);
    } else if (out.plain_size() > limit) {
      throw_record_too_large(out.plain_size(), limit);
    } else if (!damage) {
      out.offsets = {0, out.plain_size()};
    }
  } catch (const data_error&) {
    if (!damage) {
      throw;
    }
  }
}

task<void> scan_header(file_input& input, split_cutter& reader, const file_entry& listed) {
  try {
    while (!reader.pass_header()) {
      co_await reader.read_more();
    }
  } catch (const data_error&) {
    if (input.has_random_access()) {
      throw;
    }
  }
  if (!input.has_random_access()) {
    throw usage_error(fmt::format("{}: {} needs uncompressed files or zstd, but this is {}",
                                  listed.name(), the_option("indexed"), input.compression()));
  }
}

task<void> scan_records(const file_source& source, const file_entry& listed, scan_depth depth,
                        const scan_means& means, indexed_file& out) {
  const format_traits& traits = source.traits();
  const std::uint64_t limit = source.settings().max_record_bytes;
  file_input input(source.list()->store(), listed, traits, means.settings);
  input.list_frames();
  const byte_source* const opened = co_await input.open();
  if (!opened->has_ranges()) {
    throw usage_error(fmt::format("{}: {} needs files that can be read at an offset", listed.name(),
                                  the_option("indexed")));
  }
  out.identity = opened->identity();
  out.decoder = source.format().make_decoder(listed.name());
  split_cutter reader(input, *out.decoder, traits, limit, 0);
  co_await scan_header(input, reader, listed);
  out.view = input.view();
  out.view_size = input.at_any_offset()->identity().size;
  out.has_frames = input.frames() != nullptr;
  out.grid = reader.ended() ? std::nullopt : out.decoder->grid();
  if (out.grid) {
    if (out.grid->parts > most_row_parts) {
      throw usage_error(fmt::format("{}: {} needs rows this long to be stored in C order",
                                    listed.name(), the_option("indexed")));
    }
    out.offsets = {reader.offset()};
  }
  const bool goes_by_size = out.grid || traits.whole_file;
  if (depth == scan_depth::header && (out.has_frames || !goes_by_size)) {
    co_return;
  }

  std::exception_ptr damage;
  try {
    if (!goes_by_size) {
      co_await locate_records(input, reader, listed, traits, means.gate, out);
    } else if (out.has_frames) {
      co_await find_frames(input, listed, out);
    }
  } catch (const data_error&) {
    damage = std::current_exception();
  }
  if (out.has_frames) {
    keep_frames(*input.frames(), damage != nullptr, listed, out.frames);
  }
  if (goes_by_size) {
    fit_size(out, limit, damage);
  }
  if (damage) {
    std::rethrow_exception(damage);
  }
}

task<void> scan_file(const file_source& source, const file_entry& listed, scan_depth depth,
                     const scan_means& means, indexed_file& out) {
  try {
    co_await scan_records(source, listed, depth, means, out);
  } catch (const data_error&) {
    // Only damage is found at the same record by every scan. An `io_error` must end this one, or
    // all later records would have other ordinals than on another rank or before a checkpoint.
    const std::uint64_t rows = out.grid ? out.grid->rows * out.grid->row_bytes : 0;
    out.failure = located({listed.name(), false, out.records(), out.offsets.back() + rows},
                          std::current_exception());
  }
  out.offsets.shrink_to_fit();
}

task<std::vector<indexed_file>> scan_files(const file_source& source, scan_depth depth,
                                           const scan_means& means) {
  std::vector<indexed_file> files(source.files().size());
  const std::function<task<void>(std::size_t)> scan = [&](std::size_t number) {
    return scan_file(source, source.files()[number], depth, means, files[number]);
  };
  // These scans read only the start of each file.
  const bool only_waits =
      source.list()->is_distant() && (depth == scan_depth::header || source.traits().whole_file);
  const fiber& self = co_await this_fiber();
  const std::size_t at_once =
      only_waits ? source.list()->store()->limits().requests : scans_at_once(self.executor());
  co_await for_each_number(files.size(), std::clamp<std::size_t>(at_once, 1, most_openings_at_once),
                           scan);
  co_return files;
}

/// Changes with anything that could move a record.
std::uint64_t stamp_of(const file_source& source, std::span<const indexed_file> files) {
  std::uint64_t stamp = digest(fmt::format("{}({}) {}", source.traits().name, source.arguments(),
                                           source.settings().max_record_bytes),
                               digest_of_names(source.files()));
  for (const indexed_file& each : files) {
    const auto& [size, modified, tag] = each.identity;
    stamp = derive_key(derive_key(stamp, size.value_or(0)), static_cast<std::uint64_t>(modified));
    stamp = tag.empty() ? stamp : digest(tag, stamp);
    const std::string_view variant = each.decoder ? each.decoder->index_variant() : "";
    stamp = variant.empty() ? stamp : digest(variant, stamp);
  }
  return stamp;
}

/// The grid of a zstd file can be fitted only once an index file has given its frames.
bool fit_packed_grids(std::span<indexed_file> files) {
  try {
    for (indexed_file& each : files) {
      if (each.has_frames && each.grid) {
        fit_grid(each);
      }
    }
  } catch (const data_error&) {
    return false;
  }
  return true;
}

/// All buckets count as one.
std::string_view server_of(std::string_view url) noexcept {
  const std::size_t host = url.find("://") + 3;
  return url.substr(0, is_http_url(url) ? url.find_first_of("/?", host) : host);
}

task<std::vector<indexed_file>> index_files(const file_source& source, const scan_means& means) {
  const std::string& path = source.settings().index_file;
  // The files' storage may have headers, which are for their server alone.
  const bool beside_files =
      is_url(path) && server_of(path) == server_of(source.files().front().path);
  const std::shared_ptr<storage> store =
      beside_files ? paths_access::storage_of(source.list()->wanted()) : storage_for(path);
  // A broken file is scanned each time, since only the scan can say what is wrong with it.
  const auto are_sound = [](const std::vector<indexed_file>& files) {
    return std::ranges::none_of(files, [](const indexed_file& each) { return !!each.failure; });
  };
  std::vector<indexed_file> files;
  buffer saved;
  if (!path.empty()) {
    saved = co_await load_index(*store, path);
  }
  if (!saved.empty()) {
    files = co_await scan_files(source, scan_depth::header, means);
    if (are_sound(files) &&
        decode_index(chars_of(saved), without_query(path), stamp_of(source, files), files) &&
        fit_packed_grids(files)) {
      co_return files;
    }
  }
  files = co_await scan_files(source, scan_depth::records, means);
  if (!path.empty() && are_sound(files)) {
    co_await save_index(*store, path, encode_index(stamp_of(source, files), files));
  }
  co_return files;
}

class record_decoder final : public split_decoder {
 public:
  explicit record_decoder(std::unique_ptr<split_parser> parser) noexcept
      : parser_(std::move(parser)) {}

  void decode(std::uint64_t /*split*/, std::span<const std::string_view> blocks,
              split_output& output) override {
    auto& out = static_cast<parsed_split&>(output);
    if (blocks.size() == 1) {
      parser_->parse(blocks.front(), out);
      return;
    }
    joined_.clear();
    for (const std::string_view part : blocks) {
      joined_ += part;
    }
    joined_.append(block_padding, '\0');
    parser_->parse(std::string_view(joined_).substr(0, joined_.size() - block_padding), out);
  }

 private:
  std::unique_ptr<split_parser> parser_;
  std::string joined_;
};

class index_plan final : public file_plan {
 public:
  explicit index_plan(indexed_file file)
      : file_plan(each_row_a_split(), file.records()), file_(std::move(file)) {
    const bool may_link = file_.decoder && file_.decoder->links() != nullptr;
    for (std::size_t at = 1; may_link && at < file_.offsets.size(); ++at) {
      largest_ = std::max(largest_, file_.offsets[at] - file_.offsets[at - 1]);
    }
  }

  /// A record with links may come to be as large as any other.
  [[nodiscard]] std::uint64_t decoded_bytes(std::uint64_t /*split*/) const override {
    return largest_ != 0 && file_.decoder->links()->has_met_links() ? 2 * largest_ : 0;
  }

  [[nodiscard]] bool stays_after_previous(std::uint64_t /*split*/) const override { return true; }

  void add_ranges(std::uint64_t split, std::vector<byte_range>& ranges) const override {
    const std::vector<std::uint64_t>& offsets = file_.offsets;
    if (!file_.grid) {
      ranges.push_back({offsets[split], offsets[split + 1] - offsets[split]});
      return;
    }
    const std::uint64_t size = file_.grid->row_bytes / file_.grid->parts;
    for (std::uint64_t part = 0; part < file_.grid->parts; ++part) {
      ranges.push_back({offsets.front() + (((part * rows()) + split) * size), size});
    }
  }

  [[nodiscard]] std::unique_ptr<split_decoder> make_decoder() const override {
    return std::make_unique<record_decoder>(file_.decoder->make_parser());
  }

 private:
  indexed_file file_;
  std::uint64_t largest_ = 0;  // Of its records, if they may have links.
};

task<std::vector<planned_file>> plan_by_index(file_source& source, stream_context* stream) {
  call_gate always_open;
  co_await source.prepare(nullptr);
  scan_means means{stream != nullptr ? stream->gate : always_open, source.settings()};
  if (stream != nullptr) {
    means.settings.ahead_bytes = std::min(stream->memory.limit() / 4, most_scanned_ahead) /
                                 std::min(source.files().size(), scans_at_once(*stream->executor));
  }
  std::vector<indexed_file> files = co_await index_files(source, means);
  std::vector<planned_file> planned;
  for (indexed_file& each : files) {
    planned_file& added = planned.emplace_back();
    added.identity = each.identity;
    added.failure = each.failure;
    added.links = each.decoder ? each.decoder->links() : nullptr;
    added.view = std::move(each.view);
    added.frames = std::move(each.frames);
    added.plan = std::make_unique<index_plan>(std::move(each));
  }
  co_return planned;
}

}  // namespace

file_planner index_planner(std::shared_ptr<file_source> source) {
  return [source = std::move(source)](stream_context* stream) {
    return plan_by_index(*source, stream);
  };
}

}  // namespace levada::detail
