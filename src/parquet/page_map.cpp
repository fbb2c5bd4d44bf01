#include "parquet/page_map.hpp"

#include <algorithm>

#include "parquet/page.hpp"

namespace levada::detail::parquet {
namespace {

/// A header may hold the least and the greatest value of its page.
constexpr std::uint64_t longest_page_header = std::uint64_t{16} << 20U;
constexpr std::uint64_t longest_page_index = std::uint64_t{256} << 20U;
constexpr std::uint64_t longest_page_read_through = std::uint64_t{2} << 20U;
constexpr std::uint64_t longest_look_ahead = std::uint64_t{8} << 20U;

/// `whole` times `part` over `all`.
std::uint64_t in_proportion(std::uint64_t whole, std::uint64_t part, std::uint64_t all) noexcept {
  const double share =
      static_cast<double>(part) / static_cast<double>(std::max<std::uint64_t>(all, 1));
  return static_cast<std::uint64_t>(std::min(share * static_cast<double>(whole), 0x1p40));
}

}  // namespace

task<std::string_view> file_window::bytes_at(std::uint64_t offset, std::uint64_t size,
                                             std::uint64_t ahead) {
  const std::uint64_t file_size = *file_.identity().size;
  if (offset > file_size || size > file_size - offset) {
    damaged("its metadata points beyond its end");
  }
  if (offset < offset_ || offset + size + slack > offset_ + bytes_.size()) {
    const std::uint64_t wanted = std::min(std::max(size, ahead) + slack, file_size - offset);
    bytes_ = co_await file_.read_at(offset, wanted);
    offset_ = offset;
    if (bytes_.size() != wanted) {
      file_.throw_changed(offset);
    }
    if (wanted < size + slack) {
      const buffer unpadded = std::exchange(bytes_, buffer::allocate(size + slack));
      std::copy_n(unpadded.data(), size, bytes_.data());
    }
  }
  co_return std::string_view(bytes_.as<char>().data() + (offset - offset_), size);
}

task<page_header> file_window::header_at(std::uint64_t offset, std::uint64_t end,
                                         std::uint64_t ahead) {
  for (std::uint64_t size = 1024;; size *= 128) {
    const std::string_view bytes = co_await bytes_at(offset, std::min(size, end - offset), ahead);
    try {
      co_return parse_page_header(bytes);
    } catch (const cut_short&) {
      if (size >= std::min(end - offset, longest_page_header)) {
        throw;
      }
    }
  }
}

/// The last rows take all pages that are left, so that a surplus row is noticed.
bool page_map::covers(std::uint64_t end) const noexcept {
  const bool may_continue = column_.highest_repetition() != 0 || end == rows_;
  return next_offset_ == chunk_end() || known_rows_ >= end + (may_continue ? 1 : 0);
}

std::uint64_t page_map::decoded_size(std::uint64_t entries, std::uint64_t plain) const noexcept {
  return column_.width != 0 ? entries * column_.width : (8 * entries) + plain;
}

/// About what the pages up to row `end` take, if they are small enough to read through.
std::uint64_t page_map::bytes_ahead(std::uint64_t end, bool reads_through) const noexcept {
  if (!reads_through ||
      (!pages_.empty() && next_offset_ - pages_.back().offset > longest_page_read_through)) {
    return 0;
  }
  const std::uint64_t rows = end - std::min(end, known_rows_);
  return std::min({in_proportion(chunk_.stored_bytes, rows, rows_), chunk_end() - next_offset_,
                   longest_look_ahead});
}

task<void> page_map::extend(byte_source& source, std::uint64_t end, std::uint64_t largest_page,
                            bool reads_through) {
  const async_mutex::guard held = co_await extending_.lock();
  file_window file(source);
  if (chunk_.index_bytes != 0 && !covers(end)) {
    co_await read_index(file);
  }
  page_opener opener(largest_page);
  while (!covers(end)) {
    const std::uint64_t ahead = bytes_ahead(end, reads_through);
    const page_header header = co_await file.header_at(next_offset_, chunk_end(), ahead);
    const std::uint64_t start = next_offset_ + header.header_bytes;
    opener.check_size(header);
    if (header.stored_bytes > chunk_end() - start) {
      throw cut_short();
    }
    if (column_.highest_repetition() == 0 || !header.has_data()) {
      add(header, header.entries, false);
      continue;
    }
    const std::uint64_t size = header.kind == page_kind::data
                                   ? header.stored_bytes
                                   : std::min(header.repetition_bytes, header.stored_bytes);
    const std::string_view bytes = co_await file.bytes_at(start, size, ahead);
    const auto levels = opener.repetitions_of({header, bytes}, chunk_.compression, column_);
    std::uint64_t rows = header.entries;
    for (const std::uint8_t each : levels) {
      rows -= each != 0 ? 1 : 0;
    }
    add(header, rows, !levels.empty() && levels.front() != 0);
  }
}

task<void> page_map::read_index(file_window& file) {
  if (chunk_.index_bytes > longest_page_index) {
    damaged("its page index is too large");
  }
  const std::string_view bytes = co_await file.bytes_at(chunk_.index_offset, chunk_.index_bytes);
  std::vector<page_start> pages = parse_page_index(bytes);
  if (pages.empty() || pages.front().offset < chunk_.offset || pages.back().offset >= chunk_end()) {
    damaged("its page index points outside the column");
  }
  const std::uint64_t whole = decoded_size(chunk_.entries, chunk_.plain_bytes);
  for (std::size_t at = 0; at < pages.size(); ++at) {
    const std::uint64_t end = at + 1 < pages.size() ? pages[at + 1].offset : chunk_end();
    pages[at].needs_dictionary = at < chunk_.dictionary_pages;
    pages[at].decoded_bytes = std::clamp<std::uint64_t>(
        pages[at].decoded_bytes, in_proportion(whole, end - pages[at].offset, chunk_.stored_bytes),
        std::uint64_t{1} << 40U);
  }
  const std::lock_guard lock(mutex_);
  pages_ = std::move(pages);
  known_rows_ = rows_;
  next_offset_ = chunk_end();
}

void page_map::add(const page_header& header, std::uint64_t rows, bool continues_row) {
  const std::lock_guard lock(mutex_);
  if (header.has_data() && header.entries != 0) {
    pages_.push_back({next_offset_, known_rows_, continues_row, header.needs_dictionary(),
                      decoded_size(header.entries, header.plain_bytes)});
    known_rows_ += std::min(rows, header.entries);
  }
  next_offset_ += header.header_bytes + header.stored_bytes;
}

std::vector<page_load> page_map::loads_of(std::uint64_t first, std::uint64_t end) const {
  std::vector<page_load> loads;
  const std::lock_guard lock(mutex_);
  auto page = std::ranges::upper_bound(pages_, first, {}, &page_start::rows_before);
  for (page -= pages_.empty() ? 0 : 1; page != pages_.end() && page->rows_before < end; ++page) {
    const std::uint64_t next = page + 1 != pages_.end() ? page[1].rows_before : known_rows_;
    const std::uint64_t from = std::max(first, page->rows_before);
    const std::uint64_t rows = std::clamp(next, from, end) - from;
    // A page in which no row starts has only the rest of a long one.
    const std::uint64_t bytes =
        rows == 0 ? page->decoded_bytes
                  : in_proportion(page->decoded_bytes, rows, next - page->rows_before);
    loads.push_back({from, bytes, page->decoded_bytes});
  }
  return loads;
}

double page_map::share_of_rows(std::uint64_t first, std::uint64_t end) const {
  double bytes = 0;
  for (const page_load& each : loads_of(first, end)) {
    bytes += static_cast<double>(each.bytes);
  }
  const auto whole = static_cast<double>(decoded_size(chunk_.entries, chunk_.plain_bytes));
  return std::min(bytes / std::max(whole, 1.0), 1.0);
}

page_range page_map::find(std::uint64_t first, std::uint64_t end) const {
  const std::lock_guard lock(mutex_);
  if (!covers(end) || pages_.empty()) {
    const std::uint64_t size = in_proportion(chunk_.stored_bytes, end - first, rows_);
    return {.dictionary = {}, .pages = {chunk_.offset, std::min(size + 1, chunk_.stored_bytes)}};
  }
  const auto from = std::ranges::upper_bound(pages_, first, {}, &page_start::rows_before) - 1;
  const auto to =
      end == rows_
          ? pages_.end()
          : std::find_if(from + 1, pages_.end(), [end](const page_start& page) {
              return page.rows_before > end || (page.rows_before == end && !page.continues_row);
            });
  const bool needs_dictionary =
      std::any_of(from, to, [](const page_start& page) { return page.needs_dictionary; });
  return {
      .dictionary = {chunk_.offset, needs_dictionary ? pages_.front().offset - chunk_.offset : 0},
      .pages = {from->offset, (to != pages_.end() ? to->offset : next_offset_) - from->offset},
      .rows_before = from->rows_before,
      .starts_chunk = from == pages_.begin()};
}

}  // namespace levada::detail::parquet
