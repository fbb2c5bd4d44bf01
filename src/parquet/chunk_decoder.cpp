#include "parquet/chunk_decoder.hpp"

#include <algorithm>
#include <optional>

namespace levada::detail::parquet {
namespace {

using level_span = std::span<const std::uint8_t>;

/// The index of the entry that follows `rows` more starts of rows from `from` on, or the size if
/// there is none. Lowers `rows` by those that it has passed.
std::size_t pass_rows(level_span repetitions, std::size_t size, std::size_t from,
                      std::uint64_t& rows) {
  if (repetitions.empty()) {
    const std::uint64_t passed = std::min<std::uint64_t>(rows, size - from);
    rows -= passed;
    return from + passed;
  }
  constexpr std::size_t step = 255;  // A count of that many fits a byte, which vectorises well.
  for (; from + step <= size; from += step) {
    std::uint8_t starts = 0;
    for (std::size_t at = 0; at < step; ++at) {
      starts += repetitions[from + at] == 0 ? 1 : 0;
    }
    if (starts > rows) {
      break;
    }
    rows -= starts;
  }
  for (; from < size && (repetitions[from] != 0 || rows != 0); ++from) {
    rows -= repetitions[from] == 0 ? 1 : 0;
  }
  return from;
}

/// Builds the offsets and masks of a column from the levels of its entries.
class level_builder {
 public:
  level_builder(const leaf& column, std::uint64_t limit) : rules_(column.levels) {
    while (levels_.size() < rules_.size()) {
      levels_.push_back({byte_store(limit), byte_store(limit)});
    }
  }

  void expect_rows(std::uint64_t rows) {
    levels_.front().offsets.expect(levels_.size() > 1 ? (rows + 1) * sizeof(std::int64_t) : 0);
  }

  /// An empty span stands for levels that are all the same, as in `open_page`.
  void add(level_span repetitions, level_span definitions, std::size_t count) {
    if (levels_.size() == 1) {
      add_values(definitions, count);
    } else if (levels_.size() == 2 && definitions.empty() && !repetitions.empty()) {
      add_full_lists(repetitions);
    } else {
      for (std::size_t at = 0; at < count; ++at) {
        add_entry(repetitions.empty() ? 0 : repetitions[at],
                  definitions.empty() ? rules_.back().present : definitions[at]);
      }
    }
  }

  std::vector<column_level> finish() {
    std::vector<column_level> done;
    for (std::size_t depth = 0; depth < levels_.size(); ++depth) {
      level& each = levels_[depth];
      if (depth + 1 < levels_.size()) {
        each.offsets.push(static_cast<std::int64_t>(levels_[depth + 1].count));
      }
      if (each.nulls.size() != 0) {
        each.complete_mask();
      }
      done.push_back({each.count, each.offsets.release(), each.nulls.release()});
    }
    return done;
  }

 private:
  struct level {
    byte_store offsets;
    byte_store nulls;  // It ends at about the latest null.
    std::size_t count = 0;

    void complete_mask() {
      const std::size_t missing = count - nulls.size();
      std::memset(nulls.extend(missing), 0, missing);
    }
  };

  void add_values(level_span definitions, std::size_t count) {
    level& only = levels_.front();
    if (!definitions.empty()) {
      only.complete_mask();
      std::ranges::transform(
          definitions, only.nulls.extend<bool>(count),
          [present = rules_.back().present](std::uint8_t each) { return each < present; });
    }
    only.count += count;
  }

  /// The usual lists: one level, and neither nulls nor empty lists.
  void add_full_lists(level_span repetitions) {
    require_open(repetitions.front());
    level& lists = levels_.front();
    const auto* const first = reinterpret_cast<const char*>(repetitions.data());
    for (std::size_t at = 0; at < repetitions.size(); at += 8) {
      // A level is 0 or 1, so this leaves a bit for each start of a list.
      for (std::uint64_t starts = load<std::uint64_t>(first + at) ^ 0x0101010101010101U;
           starts != 0; starts &= starts - 1) {
        const std::size_t start = at + (static_cast<std::size_t>(std::countr_zero(starts)) / 8);
        if (start >= repetitions.size()) {
          break;
        }
        lists.offsets.push(static_cast<std::int64_t>(levels_.back().count + start));
        ++lists.count;
      }
    }
    levels_.back().count += repetitions.size();
    open_ = 1;
  }

  void add_entry(std::size_t depth, std::uint8_t definition) {
    require_open(definition >= rules_[depth].exists ? depth : levels_.size());
    for (; depth < levels_.size() && definition >= rules_[depth].exists; ++depth) {
      level& each = levels_[depth];
      if (definition < rules_[depth].present) {
        each.complete_mask();
        each.nulls.push(true);
      }
      if (depth + 1 < levels_.size()) {
        each.offsets.push(static_cast<std::int64_t>(levels_[depth + 1].count));
      }
      ++each.count;
      open_ = depth;
    }
  }

  void require_open(std::size_t depth) const {
    if (depth > open_) {
      damaged("an item is added to a list that is null or empty");
    }
  }

  std::span<const level_rule> rules_;
  std::vector<level> levels_;
  std::size_t open_ = 0;  // The deepest level of the entry before.
};

class row_decoder {
 public:
  row_decoder(const leaf& column, const column_chunk& chunk, const wanted_rows& rows,
              page_opener& pages)
      : column_(column),
        compression_(chunk.compression),
        pages_(pages),
        to_skip_(rows.skipped),
        to_take_(rows.count),
        at_chunk_start_(rows.starts_chunk),
        levels_(column, pages.largest_column()),
        values_(column.width, pages.largest_column()) {
    // The metadata may be wrong, so it only spares the first steps of growth.
    const auto expected = [&](double whole) {
      const double most = std::max(0x1p25, 4.0 * static_cast<double>(rows.blocks.back().size()));
      return static_cast<std::uint64_t>(
          std::min(whole * rows.share * (rows.share < 1 ? 1.1 : 1), most));
    };
    const auto entries = static_cast<double>(chunk.entries);
    levels_.expect_rows(rows.count);
    values_.offsets.expect(column.width == 0 ? expected(entries * sizeof(std::int64_t)) : 0);
    values_.bytes.expect(expected(
        column.width != 0 ? entries * static_cast<double>(column.width)
                          : static_cast<double>(chunk.string_bytes != 0 ? chunk.string_bytes
                                                                        : chunk.plain_bytes)));
  }

  /// Whether a row after the wanted ones has started.
  [[nodiscard]] bool has_passed_end() const noexcept { return passed_end_; }

  void add(const stored_page& page) {
    if (page.header.kind == page_kind::dictionary) {
      if (std::exchange(dictionary_page_, page)) {
        damaged("a column has two dictionaries");
      }
    } else if (page.header.has_data() && page.header.entries != 0) {
      if (page.header.needs_dictionary() && dictionary_page_ && !dictionary_) {
        dictionary_ = pages_.open_dictionary(*dictionary_page_, compression_, column_);
      }
      add_data(page.header, pages_.open_data(page, compression_, column_));
    }
  }

  decoded_column finish() {
    if (to_take_ != 0) {
      damaged("the column has fewer rows than its row group");
    }
    return {levels_.finish(), std::move(values_)};
  }

 private:
  void add_data(const page_header& header, const open_page& page) {
    if (std::exchange(at_chunk_start_, false) && !page.repetitions.empty() &&
        page.repetitions.front() != 0) {
      damaged("the column starts within a row");
    }
    const std::size_t size = header.entries;
    const std::size_t first = has_begun_ ? 0 : pass_rows(page.repetitions, size, 0, to_skip_);
    const std::size_t end = pass_rows(page.repetitions, size, first, to_take_);
    has_begun_ = first != size;
    passed_end_ = end != size;
    if (first == end) {
      return;
    }
    const auto values_in = [&](std::size_t from, std::size_t to) -> std::uint64_t {
      return page.definitions.empty()
                 ? to - from
                 : static_cast<std::uint64_t>(std::ranges::count(
                       page.definitions.subspan(from, to - from), column_.levels.back().present));
    };
    const auto wanted = [&](level_span all) {
      return all.empty() ? all : all.subspan(first, end - first);
    };
    decode_values({header.values, page.values, size, values_in(0, first), values_in(first, end)},
                  column_.type, dictionary_ ? &*dictionary_ : nullptr, values_);
    levels_.add(wanted(page.repetitions), wanted(page.definitions), end - first);
  }

  const leaf& column_;
  codec compression_;
  page_opener& pages_;
  std::uint64_t to_skip_;
  std::uint64_t to_take_;  // The rows that have yet to start.
  bool at_chunk_start_;
  bool has_begun_ = false;
  bool passed_end_ = false;
  std::optional<stored_page> dictionary_page_;
  std::optional<value_list> dictionary_;
  level_builder levels_;
  value_list values_;
};

}  // namespace

decoded_column decode_rows(const leaf& column, const column_chunk& chunk, const wanted_rows& rows,
                           page_opener& pages) {
  row_decoder decoder(column, chunk, rows, pages);
  for (std::string_view rest : rows.blocks) {
    while (!rest.empty() && !decoder.has_passed_end()) {
      decoder.add(take_page(rest));
    }
  }
  if (rows.ends_chunk && decoder.has_passed_end()) {
    damaged("the column has more rows than its row group");
  }
  return decoder.finish();
}

}  // namespace levada::detail::parquet
