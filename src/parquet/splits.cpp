#include "parquet/splits.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include <fmt/format.h>

#include "parquet/bytes.hpp"

namespace levada::detail::parquet {
namespace {

constexpr std::uint64_t longest_footer = std::uint64_t{256} << 20U;
constexpr std::uint64_t usual_footer = std::uint64_t{64} << 10U;
constexpr std::size_t most_splits = 4'000'000;

/// What a split should take once decoded, when it is read in order and by index.
constexpr std::uint64_t ordered_split_bytes = 8 << 20U;
constexpr std::uint64_t indexed_split_bytes = 64 << 10U;
/// What it may take for the sake of whole pages.
constexpr std::uint64_t largest_split_bytes = 32 << 20U;

/// Its bytes, and the eight that follow them.
task<buffer> read_footer(byte_source& file) {
  const std::uint64_t size = *file.identity().size;
  buffer tail = co_await file.read_at(size - std::min(size, usual_footer), usual_footer);
  const std::string_view text(tail.as<char>().data(), tail.size());
  if (text.ends_with("PARE")) {
    throw data_error("the file is encrypted, and Levada does not decrypt");
  }
  if (text.size() < 12 || !text.ends_with("PAR1")) {
    const buffer start = co_await file.read_at(0, 4);
    throw data_error(std::string_view(start.as<char>().data(), start.size()) == "PAR1"
                         ? "the file is cut short, or still being written: it has no footer"
                         : "this is not a Parquet file: it neither starts nor ends with PAR1");
  }
  const std::uint64_t length = std::uint64_t{load<std::uint32_t>(&text[text.size() - 8])} + 8;
  if (length > size - 4) {
    damaged("its footer is longer than the file");
  }
  if (length > longest_footer) {
    throw data_error(
        fmt::format("a footer must have at most {} bytes, but has {}", longest_footer, length));
  }
  if (length <= tail.size()) {
    co_return tail.slice(tail.size() - length, length);
  }
  co_return co_await file.read_at(size - length, length);
}

/// Keeps the chunks of the wanted leaves, and checks those.
void keep_wanted(file_contents& file, std::size_t all_leaves, std::uint64_t file_size) {
  for (std::size_t number = 0; number < file.groups.size(); ++number) {
    row_group& group = file.groups[number];
    if (group.chunks.size() != all_leaves) {
      damaged(fmt::format("row group {} does not have the schema's columns", number + 1));
    }
    std::vector<column_chunk> kept;
    for (const leaf& each : file.leaves) {
      const column_chunk& chunk = kept.emplace_back(group.chunks[each.number]);
      const bool is_inside =
          chunk.offset < file_size && chunk.stored_bytes - 1 < file_size - chunk.offset;
      if (group.rows != 0 && (chunk.obstacle != nullptr || !is_inside)) {
        fail_in_chunk(number, each.name,
                      data_error(chunk.obstacle != nullptr
                                     ? chunk.obstacle
                                     : "the file is damaged: the column does not lie within it"));
      }
    }
    group.chunks = std::move(kept);
  }
}

/// The first dictionary, or the first page of data, from `offset` on. It has no entries if there is
/// none, or if the chunk is damaged, which decoding reports.
task<page_header> first_page(byte_source& file, const column_chunk& chunk, bool of_data) {
  const std::uint64_t end = chunk.offset + chunk.stored_bytes;
  // Some writers give the dictionary's offset as that of the data.
  std::uint64_t offset = of_data ? chunk.first_data_offset : chunk.offset;
  file_window window(file);
  try {
    for (int tries = of_data ? 2 : 1; tries != 0 && offset < end; --tries) {
      const page_header header = co_await window.header_at(offset, end);
      if (header.has_data() == of_data) {
        co_return header;
      }
      offset += header.header_bytes + header.stored_bytes;
    }
  } catch (const data_error&) {
    co_return page_header();
  }
  co_return page_header();
}

double share_of(std::uint64_t part, std::uint64_t whole) noexcept {
  return static_cast<double>(part) / static_cast<double>(std::max<std::uint64_t>(whole, 1));
}

/// What the footer does not say, it finds out from a few headers of pages, once for the file.
class split_planner {
 public:
  split_planner(byte_source& source, file_contents& file, bool indexed)
      : source_(source), file_(file), indexed_(indexed), dictionary_strings_(file.leaves.size()) {}

  task<void> add_group(std::size_t number) {
    const row_group& group = file_.groups[number];
    const auto rows = static_cast<double>(group.rows);
    double bytes = 16 * rows;  // So that no number of rows counts for nothing.
    std::size_t largest = 0;
    for (std::size_t at = 0; at < group.chunks.size(); ++at) {
      const double size = co_await decoded_size(at, group.chunks[at]);
      bytes += size;
      largest = group.chunks[at].plain_bytes > group.chunks[largest].plain_bytes ? at : largest;
    }
    double step =
        rows * static_cast<double>(indexed_ ? indexed_split_bytes : ordered_split_bytes) / bytes;
    if (1.5 * step < rows && !group.chunks.empty()) {
      const column_chunk& chunk = group.chunks[largest];
      const bool is_flat = file_.leaves[largest].highest_repetition() == 0;
      if (page_rows_ < 0) {
        const page_header page = co_await first_page(source_, chunk, true);
        page_rows_ = is_flat ? static_cast<double>(page.entries)
                             : rows * share_of(page.entries, chunk.entries);
        page_bytes_ = std::min<std::uint64_t>(page.plain_bytes + page.stored_bytes, UINT32_MAX);
      }
      // Other columns make a split larger than its page, so that one must be most of the group.
      if (is_flat && page_bytes_ > largest_split_bytes &&
          1.5 * static_cast<double>(chunk.plain_bytes) > bytes) {
        const bool is_done = co_await add_each_page(number, largest, bytes);
        if (is_done) {
          co_return;
        }
      }
      step = in_whole_pages(step, rows * largest_split_bytes / bytes, is_flat);
    }
    const auto length = 1.5 * step < rows
                            ? std::max<std::uint64_t>(static_cast<std::uint64_t>(step), 1)
                            : group.rows;
    require_room(((group.rows - 1) / length) + 1);
    for (std::uint64_t first = 0; first < group.rows; first += length) {
      const std::uint64_t count = std::min(length, group.rows - first);
      const double share = std::min(bytes * share_of(count, group.rows), 0x1p60);
      file_.splits.push_back(
          {number, first, count, static_cast<std::uint64_t>(share), page_bytes_});
    }
  }

 private:
  void require_room(std::uint64_t splits) const {
    if (splits > most_splits - file_.splits.size()) {
      throw data_error(
          fmt::format("a file must have at most {} splits, but has more", most_splits));
    }
  }

  /// Pages as large as DuckDB's are few, and too dear to decompress twice, so each is a split.
  /// False if the column is damaged, which decoding reports.
  task<bool> add_each_page(std::size_t number, std::size_t index, double bytes) {
    const row_group& group = file_.groups[number];
    page_map pages(file_.leaves[index], group.chunks[index], group.rows);
    try {
      co_await pages.extend(source_, group.rows, UINT64_MAX, false);
    } catch (const data_error&) {
      co_return false;
    }
    const row_split whole{.group = number, .rows = group.rows};
    std::vector<row_split> parts = divide(whole, pages.loads_of(0, group.rows));
    require_room(parts.size());
    const double scale = bytes / static_cast<double>(group.chunks[index].plain_bytes);
    for (row_split& each : parts) {
      each.decoded_bytes =
          static_cast<std::uint64_t>(scale * static_cast<double>(each.decoded_bytes));
      file_.splits.push_back(each);
    }
    co_return !parts.empty();
  }

  task<double> decoded_size(std::size_t index, const column_chunk& chunk) {
    const auto entries = static_cast<double>(chunk.entries);
    if (const std::size_t width = file_.leaves[index].width; width != 0) {
      co_return entries* static_cast<double>(width);
    }
    // Each of the strings may be the whole of a dictionary that is stored once.
    const double worst = entries * static_cast<double>(chunk.plain_bytes);
    if (chunk.string_bytes == 0 && worst > ordered_split_bytes && !dictionary_strings_[index]) {
      const page_header dictionary = co_await first_page(source_, chunk, false);
      dictionary_strings_[index] = share_of(dictionary.plain_bytes, dictionary.entries);
    }
    const double strings = chunk.string_bytes != 0
                               ? static_cast<double>(chunk.string_bytes)
                               : entries * dictionary_strings_[index].value_or(0);
    co_return (8 * entries) + std::max(strings, static_cast<double>(chunk.plain_bytes));
  }

  /// A page that two splits share is decompressed twice. Pages of lists end at no known row, so
  /// there a split takes several. A page that is stored much smaller than it decodes, as with a
  /// dictionary, is cheap to share and too large to take whole.
  [[nodiscard]] double in_whole_pages(double step, double longest_step,
                                      bool is_flat) const noexcept {
    if (page_rows_ < 1) {
      return step;
    }
    const double pages = std::max(std::round(step / page_rows_), is_flat || indexed_ ? 1.0 : 3.0);
    return std::min(pages * page_rows_, longest_step);
  }

  byte_source& source_;
  file_contents& file_;
  bool indexed_;
  std::vector<std::optional<double>> dictionary_strings_;  // The mean size, for each leaf.
  // Of a page of the largest column.
  double page_rows_ = -1;
  std::uint64_t page_bytes_ = 0;
};

}  // namespace

std::vector<row_split> divide(const row_split& split, std::vector<page_load> loads) {
  std::ranges::sort(loads, {}, [](const page_load& each) {
    return std::tuple(each.first_row, each.bytes, each.page_bytes);
  });
  std::vector<row_split> parts{{.group = split.group, .first = split.first}};
  std::uint64_t total = 0;
  std::uint64_t largest_page = 0;
  for (const page_load& load : loads) {
    if (row_split& last = parts.back();
        load.first_row != last.first && last.decoded_bytes >= ordered_split_bytes) {
      last.rows = load.first_row - last.first;
      parts.push_back({.group = split.group, .first = load.first_row});
    }
    parts.back().decoded_bytes += load.bytes;
    parts.back().page_bytes = std::max(parts.back().page_bytes, load.page_bytes);
    total += load.bytes;
    largest_page = std::max(largest_page, load.page_bytes);
  }
  parts.back().rows = split.first + split.rows - parts.back().first;
  const std::uint64_t planned = std::max(split.decoded_bytes, ordered_split_bytes);
  const bool fits = total <= 2 * planned && largest_page <= planned + split.page_bytes;
  return fits ? std::vector<row_split>() : parts;
}

void fail_in_chunk(std::size_t group, std::string_view column, const data_error& cause) {
  throw data_error(
      fmt::format("row group {}, column {}: {}", group + 1, in_quotes(column), cause.what()));
}

task<file_contents> read_contents(byte_source& file, const read_settings& settings) {
  const buffer bytes = co_await read_footer(file);
  footer parsed = parse_footer({bytes.as<char>().data(), bytes.size()});
  file_contents contents{leaves_of(parsed.nodes), std::move(parsed.groups), {}};
  const std::size_t all_leaves = contents.leaves.size();
  std::erase_if(contents.leaves, [&](const leaf& each) { return !settings.may_want(each.name); });
  keep_wanted(contents, all_leaves, *file.identity().size);

  split_planner planner(file, contents, settings.indexed);
  for (std::size_t number = 0; number < contents.groups.size(); ++number) {
    if (contents.groups[number].rows != 0) {
      co_await planner.add_group(number);
    }
  }
  co_return contents;
}

}  // namespace levada::detail::parquet
