#include <algorithm>

#include <levada/stages/chunk.hpp>

#include "stages/grouping/grouping_stage.hpp"
#include "stages/grouping/sequence_rows.hpp"

namespace levada::detail {
namespace {

/// The one group has the sequences that end within the next row. `progress_` is how much has left
/// of the first of them or, if there are none, of the input's next sequence.
class chunk_stage final : public grouping_stage {
 public:
  chunk_stage(const opening& how, const row_format& format, bool pad_remainder)
      : grouping_stage(how),
        row_length_(format.length),
        pad_remainder_(pad_remainder),
        maker_(format) {}

 private:
  std::uint64_t length_of(const void* element) override {
    return maker_.length_of(*static_cast<const record*>(element), input().ordinal());
  }

  void take_next(std::uint64_t length, run& out) override {
    group& started = group_at(0);
    if (length == 0) {
      input().ready().drop(1);
      return;
    }
    require_valid_state(progress_ < started.total + length);
    const std::uint64_t at_hand = started.total + length - progress_;
    if (at_hand <= row_length_) {
      hold(started, length);
    }
    if (at_hand >= row_length_) {
      overhang_ = at_hand > row_length_;
      emit(started, out);
    }
  }

  void make(group& started, run& out) override {
    pieces_.clear();
    std::size_t room = row_length_;
    std::size_t first = std::exchange(progress_, 0);
    for (const record& each : started.elements.view<record>()) {
      const std::size_t length = maker_.known_length_of(each);
      require_valid_state(first < length && length - first <= room);
      pieces_.push_back({.source = &each, .first = first, .count = length - first});
      room -= pieces_.back().count;
      first = 0;
    }
    if (std::exchange(overhang_, false)) {
      const record* const next = input().ready().view<record>().data();
      pieces_.push_back({.source = next, .first = first, .count = room});
      progress_ = first + std::exchange(room, 0);
    }
    if (room == 0 || pad_remainder_) {
      out.emplace<record>(maker_.make(pieces_));
    }
  }

  std::size_t row_length_;
  bool pad_remainder_;
  bool overhang_ = false;  // The row being made ends within the input's next sequence.
  row_maker maker_;
  std::vector<sequence_piece> pieces_;
};

}  // namespace

recipe_maker chunk_recipe(const column_names& columns, std::uint64_t length,
                          const chunk_options& options) {
  const row_format format("chunk", columns, length, options.value, options.values,
                          {options.segments, options.cumulative_lengths});
  return [format, pad_remainder = options.pad_remainder](const shared_recipe& input) {
    stage_recipe made("chunk", input);
    made.arguments = format.describe() + (pad_remainder ? ", pad_remainder" : "") +
                     (format.added.segments ? ", segments" : "");
    made.reads_what_it_skips();
    made.holds_in_step = true;
    made.open = opener<chunk_stage>(format, pad_remainder);
    return share(std::move(made));
  };
}

}  // namespace levada::detail
