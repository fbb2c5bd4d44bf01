#include "formats/csv/scanner.hpp"

#include <bit>

#include "formats/text.hpp"
#include "formats/vectors.hpp"

namespace levada::detail {
namespace {

constexpr std::uint64_t every_bit = ~std::uint64_t{0};

/// Sets each bit that has an odd number of set bits at or below it.
constexpr std::uint64_t running_parity(std::uint64_t bits) noexcept {
  for (unsigned shift = 1; shift < 64; shift *= 2) {
    bits ^= bits << shift;
  }
  return bits;
}

bool ends_csv_field(char each, const csv_dialect& dialect) noexcept {
  return each == dialect.separator || each == '\n' || (each == '\r' && dialect.return_ends_row);
}

bool is_csv_space(char each, const csv_dialect& dialect) noexcept {
  return (each == ' ' || each == '\t' || each == '\r') && !ends_csv_field(each, dialect);
}

/// Whether the byte at `at` ends a field, unless it is in quotes.
bool is_csv_field_end(std::string_view text, std::size_t at, const csv_dialect& dialect) noexcept {
  if (!ends_csv_field(text[at], dialect)) {
    return false;
  }
  std::size_t escapes = 0;
  while (dialect.escape != 0 && escapes < at && text[at - escapes - 1] == dialect.escape) {
    ++escapes;
  }
  return escapes % 2 == 0;
}

bool starts_csv_field(std::string_view text, std::size_t at, const csv_dialect& dialect) noexcept {
  while (dialect.trim && at != 0 && is_csv_space(text[at - 1], dialect)) {
    --at;
  }
  return at == 0 || is_csv_field_end(text, at - 1, dialect);
}

/// Whether the field goes on behind the closing quote at `at`, other than by an escaped quote.
bool is_stray_quote(std::string_view text, std::size_t at, const csv_dialect& dialect) noexcept {
  if (++at < text.size() && text[at] == '"') {
    return false;
  }
  while (at < text.size() && is_csv_space(text[at], dialect)) {
    ++at;
  }
  return at < text.size() && !ends_csv_field(text[at], dialect);
}

/// A bit for each byte of a chunk.
struct csv_marks {
  std::uint64_t field_ends;
  std::uint64_t row_ends;
  /// The closing quotes that no separator, line end or quote of this chunk follows.
  std::uint64_t loose_quotes = 0;
};

/// The bytes of a chunk that are in quotes, from an opening one up to the closing one.
std::uint64_t quoted_bytes(std::string_view text, const csv_dialect& dialect, std::uint64_t quotes,
                           std::uint64_t field_ends, const csv_position& position) noexcept {
  const std::uint64_t before = position.quoted ? every_bit : 0;
  const bool first_may_open =
      position.offset == position.closed || is_csv_field_end(text, position.offset - 1, dialect);
  const std::uint64_t may_open = ((field_ends | quotes) << 1U) | (first_may_open ? 1 : 0);
  std::uint64_t inside = running_parity(quotes) ^ before;
  if ((quotes & inside & ~may_open) == 0) {
    return inside;
  }
  // Some quote is text, or has spaces before it, so each needs a look.
  inside = before;
  for (std::size_t closed = position.closed; quotes != 0; quotes &= quotes - 1) {
    const auto bit = static_cast<unsigned>(std::countr_zero(quotes));
    const std::size_t at = position.offset + bit;
    const bool closes = ((inside >> bit) & 1U) != 0;
    if (closes || at == closed || starts_csv_field(text, at, dialect)) {
      inside ^= every_bit << bit;
    }
    closed = closes ? at + 1 : closed;
  }
  return inside;
}

/// Those of the `size` bytes at `chunk` that an escape character makes text. `next` says so of
/// the first, and then of the one after the last.
inline std::uint64_t escaped_bytes(const char* chunk, std::size_t size, char escape,
                                   bool& next) noexcept {
  std::uint64_t escaped = next ? 1 : 0;
  std::uint64_t escapes =
      baseline_vectors::bits_where(chunk, escape) & (every_bit >> (chunk_bytes - size)) & ~escaped;
  next = false;
  while (escapes != 0) {
    const auto bit = static_cast<unsigned>(std::countr_zero(escapes));
    next = bit + 1 == size;
    escaped |= std::uint64_t{2} << bit;
    escapes &= ~(std::uint64_t{3} << bit);
  }
  return escaped;
}

/// Looks at the chunk at `position`, and moves that behind it.
template <class Vectors>
[[gnu::always_inline]] inline csv_marks mark_chunk(std::string_view text,
                                                   const csv_dialect& dialect,
                                                   csv_position& position) noexcept {
  const char* const chunk = text.data() + position.offset;
  const std::size_t size = std::min(chunk_bytes, text.size() - position.offset);
  std::uint64_t valid = every_bit >> (chunk_bytes - size);
  if (dialect.escape != 0) [[unlikely]] {
    valid &= ~escaped_bytes(chunk, size, dialect.escape, position.escaped);
  }
  const std::uint64_t row_ends =
      (Vectors::bits_where(chunk, '\n') |
       (dialect.return_ends_row ? Vectors::bits_where(chunk, '\r') : 0)) &
      valid;
  csv_marks marks{(Vectors::bits_where(chunk, dialect.separator) & valid) | row_ends, row_ends};
  const std::uint64_t quotes = dialect.quotes ? Vectors::bits_where(chunk, '"') & valid : 0;
  if (quotes != 0 || position.quoted) {
    const std::uint64_t inside = quoted_bytes(text, dialect, quotes, marks.field_ends, position);
    const std::uint64_t closing = ~inside & ((inside << 1U) | (position.quoted ? 1 : 0));
    if (closing != 0) {
      position.closed = position.offset + static_cast<std::size_t>(std::bit_width(closing));
    }
    position.quoted = (inside >> 63U) != 0;
    marks = {marks.field_ends & ~inside, row_ends & ~inside,
             closing & ~((marks.field_ends | quotes) >> 1U)};
  }
  position.offset += size;
  return marks;
}

std::string_view with_single_quotes(std::string_view text, std::string& scratch) {
  std::size_t quote = text.find('"');
  if (quote == std::string_view::npos) {
    return text;
  }
  scratch.clear();
  std::size_t done = 0;
  for (; quote != std::string_view::npos; quote = text.find('"', done)) {
    scratch.append(text, done, quote + 1 - done);
    done = std::min(quote + 2, text.size());
  }
  return scratch.append(text, done);
}

}  // namespace

std::size_t whole_csv_rows(std::string_view text, const csv_dialect& dialect,
                           csv_position& position) noexcept {
  const std::size_t from = position.offset;
  if (from == text.size()) {
    return 0;
  }
  if (!position.quoted && !dialect.return_ends_row && dialect.escape == 0 &&
      (!dialect.quotes || text.find('"', from) == std::string_view::npos)) {
    position.offset = text.size();
    const std::size_t more = whole_lines(text.substr(from));
    return more == 0 ? 0 : from + more;
  }
  return with_vectors([&]<class Vectors>(Vectors /*chosen*/) {
    std::size_t size = 0;
    while (position.offset < text.size()) {
      const std::size_t base = position.offset;
      const std::uint64_t row_ends = mark_chunk<Vectors>(text, dialect, position).row_ends;
      size = row_ends == 0 ? size : base + static_cast<std::size_t>(std::bit_width(row_ends));
    }
    return size;
  });
}

/// Fills `starts_` and `row_ends_` for at least one row, and gives the number of rows.
template <class Vectors>
[[gnu::always_inline]] inline std::size_t csv_scanner::find_fields(std::string_view rest) {
  const csv_dialect dialect = dialect_;
  csv_position position;
  std::size_t count = 0;
  std::size_t count_at_row_end = 0;
  std::size_t rows = 0;
  stray_quotes_.clear();
  while (position.offset < rest.size() && (position.offset < stretch_bytes_ || rows == 0)) {
    if (starts_.size() < count + (2 * chunk_bytes)) {
      starts_.resize(2 * (count + chunk_bytes));
      row_ends_.resize(starts_.size());
    }
    const std::size_t base = position.offset;
    const csv_marks marks = mark_chunk<Vectors>(rest, dialect, position);
    if (count - count_at_row_end > max_fields_ && marks.row_ends == 0) {
      continue;  // The row has failed already, and takes no more memory.
    }
    rows += Vectors::write_ranks(marks.row_ends, marks.field_ends, count + 1, &row_ends_[rows]);
    count += Vectors::write_places(marks.field_ends, base + 1, &starts_[count + 1]);
    count_at_row_end = marks.row_ends != 0 ? count : count_at_row_end;
    for (std::uint64_t loose = marks.loose_quotes; loose != 0; loose &= loose - 1) {
      const std::size_t at = base + static_cast<std::size_t>(std::countr_zero(loose));
      if (is_stray_quote(rest, at, dialect)) {
        stray_quotes_.push_back(static_cast<std::uint32_t>(at));
      }
    }
  }
  ends_in_quotes_ = position.offset == rest.size() && position.quoted;
  if (position.offset == rest.size() &&
      (starts_[count] != rest.size() || rest.back() == dialect.separator)) {
    starts_[++count] = static_cast<std::uint32_t>(rest.size() + 1);
    row_ends_[rows++] = static_cast<std::uint32_t>(count);
  }
  return rows;
}

bool csv_scanner::next() {
  std::string_view rest = text_.substr(stretch_offset() + stretch_.size());
  // Blank rows are passed over in bulk. Those within a stretch are left out one by one.
  if (!dialect_.keeps_blank_rows) {
    rest.remove_prefix(whole_lines(rest.substr(0, count_leading_blanks(rest, dialect_.separator)),
                                   dialect_.line_end()));
  }
  if (rest.empty()) {
    return false;
  }
  find_rows(rest, with_vectors([&]<class Vectors>(Vectors /*chosen*/) {
              return find_fields<Vectors>(rest);
            }));
  mark_faults();
  return true;
}

void csv_scanner::find_rows(std::string_view rest, std::size_t count) {
  const std::uint32_t* const starts = starts_.data();
  const std::uint32_t* const row_ends = row_ends_.data();
  const char separator = dialect_.separator;
  stretch_ = rest.substr(0, starts[row_ends[count - 1]]);

  rows_.resize(std::max(rows_.size(), count));
  if (dialect_.keeps_blank_rows) {
    keep_every_row({row_ends, count});
    return;
  }
  csv_row* row = rows_.data();
  const auto blank = [separator](char each) {
    return each == separator || each == ' ' || each == '\t' || each == '\r';
  };
  std::uint32_t first = 0;
  for (const std::uint32_t end : std::span(row_ends, count)) {
    if (const char lead = rest[starts[first]];
        (lead > ' ' && lead != separator) ||
        !std::all_of(rest.data() + starts[first], rest.data() + starts[end] - 1, blank)) {
      *row++ = {first, end - first, quote_fault::none};
    }
    first = end;
  }
  row_count_ = static_cast<std::size_t>(row - rows_.data());
}

void csv_scanner::keep_every_row(std::span<const std::uint32_t> row_ends) noexcept {
  row_count_ = 0;
  std::uint32_t first = 0;
  for (const std::uint32_t end : row_ends) {
    // Where a carriage return ends rows, the line feed of a CRLF is no further row.
    if (!dialect_.return_ends_row || stretch_[starts_[first]] != '\n') {
      rows_[row_count_++] = {first, end - first, quote_fault::none};
    }
    first = end;
  }
}

bool csv_scanner::is_blank(const csv_row& row) const noexcept {
  const std::string_view text = text_.substr(start_of(row), end_of(row) - start_of(row));
  return count_leading_blanks(text, dialect_.separator) == text.size();
}

void csv_scanner::mark_faults() noexcept {
  std::size_t index = 0;
  for (const std::uint32_t at : stray_quotes_) {
    while (index < row_count_ && end_of(rows_[index]) <= stretch_offset() + at) {
      ++index;
    }
    if (index < row_count_) {
      rows_[index].fault = quote_fault::text_follows;
    }
  }
  if (ends_in_quotes_) {
    rows_[row_count_ - 1].fault = quote_fault::never_closed;
  }
}

std::string_view unescape_cell(std::string_view text, bool quoted, const csv_dialect& dialect,
                               std::string& scratch) {
  if (dialect.escape == 0 || text.find(dialect.escape) == std::string_view::npos) {
    return quoted ? with_single_quotes(text, scratch) : text;
  }
  const auto is_special = [&](char each) {
    return each == '"' || each == dialect.separator || each == '\n' || each == '\r' ||
           each == dialect.escape;
  };
  scratch.clear();
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool escapes =
        at + 1 < text.size() &&
        (text[at] == dialect.escape ? is_special(text[at + 1]) : quoted && text[at] == '"');
    at += escapes ? 1 : 0;
    scratch += text[at];
  }
  return scratch;
}

}  // namespace levada::detail
