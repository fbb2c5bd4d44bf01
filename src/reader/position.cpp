#include <algorithm>
#include <limits>

#include <levada/base/error.hpp>
#include <levada/reader/detail/position.hpp>

namespace levada::detail {

std::uint64_t saturating_sum(std::uint64_t left, std::uint64_t right) noexcept {
  std::uint64_t sum = 0;
  return __builtin_add_overflow(left, right, &sum) ? std::numeric_limits<std::uint64_t>::max()
                                                   : sum;
}

std::uint64_t saturating_product(std::uint64_t left, std::uint64_t right) noexcept {
  std::uint64_t product = 0;
  return __builtin_mul_overflow(left, right, &product) ? std::numeric_limits<std::uint64_t>::max()
                                                       : product;
}

std::uint64_t position::distance() const noexcept { return ordinal - (mark ? mark->ordinal : 0); }

position position::after(std::uint64_t count, bool none_failed) const noexcept {
  return {.mark = mark,
          .ordinal = saturating_sum(ordinal, count),
          .clean = clean && (none_failed || count == 0),
          .needs_pauses = needs_pauses,
          .reported = reported,
          .weights = weights};
}

position mark_at(std::uint64_t ordinal, std::vector<std::uint64_t> state,
                 std::vector<position> inputs) {
  const bool needs_pauses = std::ranges::any_of(inputs, &position::needs_pauses);
  stage_mark mark{.ordinal = ordinal, .state = std::move(state), .inputs = std::move(inputs)};
  return {.mark = std::make_shared<const stage_mark>(std::move(mark)),
          .ordinal = ordinal,
          .needs_pauses = needs_pauses};
}

void require_valid_state(bool holds) {
  if (!holds) {
    throw checkpoint_error("the checkpoint is damaged: a stage's state does not fit that stage");
  }
}

std::uint64_t saved_state::number(std::size_t index) const {
  if (!exists()) {
    return 0;
  }
  require_valid_state(index < mark_->state.size());
  return mark_->state[index];
}

std::span<const std::uint64_t> saved_state::numbers_from(std::size_t index) const {
  if (!exists()) {
    return {};
  }
  require_valid_state(index <= mark_->state.size());
  return std::span(mark_->state).subspan(index);
}

std::uint64_t stretch::end() const noexcept { return saturating_sum(first, count); }

std::span<const position> saved_state::inputs_from(std::size_t index) const {
  if (!exists()) {
    return {};
  }
  require_valid_state(index <= mark_->inputs.size());
  return std::span(mark_->inputs).subspan(index);
}

position saved_state::input(std::size_t index) const {
  if (!exists()) {
    return {};
  }
  require_valid_state(index < mark_->inputs.size());
  return mark_->inputs[index];
}

}  // namespace levada::detail
