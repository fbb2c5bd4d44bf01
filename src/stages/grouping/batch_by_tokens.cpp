#include <algorithm>

#include <fmt/format.h>

#include <levada/stages/batch_by_tokens.hpp>

#include "stages/grouping/grouping_stage.hpp"

namespace levada::detail {
namespace {

class token_batch_stage final : public grouping_stage {
 public:
  token_batch_stage(const opening& how, const measured_elements& elements, std::uint64_t budget)
      : grouping_stage(how), elements_(elements), budget_(budget) {}

 private:
  std::uint64_t length_of(const void* element) override {
    const std::uint64_t length = elements_.length(element, gate());
    if (length > budget_) {
      throw data_error(fmt::format(
          "batch_by_tokens: element {} must be no longer than the budget, {}, but has length {}; "
          "raise the budget, or filter out or cut such elements",
          input().ordinal(), budget_, length));
    }
    return std::max<std::uint64_t>(length, 1);
  }

  [[nodiscard]] bool has_room(const group& rows, std::uint64_t length) const noexcept {
    return rows.elements.size() < budget_ / std::max(rows.longest, length);
  }

  void take_next(std::uint64_t length, run& out) override {
    group& rows = group_at(0);
    if (has_room(rows, length)) {
      hold(rows, length);
    }
    // Either this element is for the next batch, or no other would fit.
    if (!has_room(rows, length)) {
      emit(rows, out);
    }
  }

  void make(group& rows, run& out) override {
    elements_.gather(rows.elements, rows.elements.size(), out);
  }

  const measured_elements& elements_;
  std::uint64_t budget_;
};

}  // namespace

shared_recipe token_batch_recipe(const shared_recipe& input, measured_elements elements,
                                 std::uint64_t budget) {
  stage_recipe made("batch_by_tokens", *elements.output, {input});
  made.arguments =
      fmt::format("{}, {}", elements.source, at_least_one(budget, "batch_by_tokens's budget"));
  made.reads_what_it_skips();
  made.holds_in_step = true;
  made.open = opener<token_batch_stage>(std::move(elements), budget);
  return share(std::move(made));
}

}  // namespace levada::detail
