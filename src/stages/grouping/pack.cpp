#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <levada/stages/pack.hpp>

#include "stages/grouping/grouping_stage.hpp"
#include "stages/grouping/sequence_rows.hpp"

namespace levada::detail {
namespace {

struct pack_rule {
  row_format format;
  std::uint64_t open_rows;
  too_long excess;
};

/// The groups are the open rows, oldest first. `progress_` is how much of the input's next sequence
/// has left in rows of its own.
class pack_stage final : public grouping_stage {
 public:
  pack_stage(const opening& how, const pack_rule& rule)
      : grouping_stage(how), rule_(rule), row_length_(rule.format.length), maker_(rule.format) {}

 private:
  std::uint64_t length_of(const void* element) override {
    const std::size_t length =
        maker_.length_of(*static_cast<const record*>(element), input().ordinal());
    if (length > row_length_ && rule_.excess == too_long::error) {
      throw data_error(fmt::format(
          "pack: record {} must be no longer than a row, {}, but has length {}; set .too_long to "
          "split or truncate",
          input().ordinal(), row_length_, length));
    }
    return length;
  }

  /// Where the last piece of a sequence starts: the one that is held.
  [[nodiscard]] std::uint64_t last_start(std::uint64_t length) const noexcept {
    return rule_.excess == too_long::split ? (length - 1) / row_length_ * row_length_ : 0;
  }

  [[nodiscard]] std::uint64_t weight_of(std::uint64_t length) const override {
    return std::min(length - last_start(length), row_length_);
  }

  void take_next(std::uint64_t length, run& out) override {
    if (length == 0) {
      input().ready().drop(1);
      return;
    }
    require_valid_state(progress_ <= last_start(length) && progress_ % row_length_ == 0);
    if (progress_ < last_start(length)) {
      const sequence_piece piece{.source = input().ready().view<record>().data(),
                                 .first = std::exchange(progress_, progress_ + row_length_),
                                 .count = row_length_};
      out.emplace<record>(maker_.make({&piece, 1}));
      return;
    }
    std::erase_if(groups_, [](const group& row) { return row.elements.empty(); });
    const std::uint64_t weight = weight_of(length);
    group* row = fullest_with_room(weight);
    if (row == nullptr && weight < row_length_ && groups_.size() >= rule_.open_rows) {
      emit(*fullest_with_room(0), out);
      return;
    }
    row = row != nullptr ? row : &group_at(groups_.size());
    progress_ = 0;
    hold(*row, length);
    if (row->total == row_length_) {
      emit(*row, out);
    }
  }

  /// The oldest of them, or null.
  group* fullest_with_room(std::uint64_t room) {
    group* best = nullptr;
    for (group& row : groups_) {
      const bool fits = room == 0 || row.total + room <= row_length_;
      if (fits && (best == nullptr || row.total > best->total)) {
        best = &row;
      }
    }
    return best;
  }

  void make(group& row, run& out) override {
    require_valid_state(row.total <= row_length_);
    pieces_.clear();
    for (const record& each : row.elements.view<record>()) {
      const std::size_t length = maker_.known_length_of(each);
      require_valid_state(length != 0);
      pieces_.push_back({.source = &each, .first = last_start(length), .count = weight_of(length)});
    }
    out.emplace<record>(maker_.make(pieces_));
  }

  const pack_rule& rule_;
  std::uint64_t row_length_;
  row_maker maker_;
  std::vector<sequence_piece> pieces_;
};

}  // namespace

recipe_maker pack_recipe(const column_names& columns, std::uint64_t length,
                         const pack_options& options) {
  const pack_rule rule{
      .format = row_format("pack", columns, length, options.value, options.values,
                           {.segments = true, .cumulative_lengths = options.cumulative_lengths}),
      .open_rows = at_least_one(options.open_rows, "pack's .open_rows"),
      .excess = options.too_long};
  return [rule](const shared_recipe& input) {
    constexpr std::array<const char*, 3> excess_words{"", ", split", ", truncate"};
    stage_recipe made("pack", input);
    made.arguments = fmt::format("{}, {} open{}", rule.format.describe(), rule.open_rows,
                                 excess_words.at(static_cast<std::size_t>(rule.excess)));
    made.reads_what_it_skips();
    made.holds_in_step = true;
    made.open = opener<pack_stage>(rule);
    return share(std::move(made));
  };
}

}  // namespace levada::detail
