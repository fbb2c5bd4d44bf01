#include <levada/base/random.hpp>
#include <levada/reader/detail/context.hpp>
#include <levada/reader/detail/stage.hpp>
#include <levada/stages/repeat.hpp>

#include "stages/order/selected_stage.hpp"

namespace levada::detail {
namespace {

/// Saves the pass, and whether it has given anything. Once ended it saves no input.
class repeat_stage final : public stage {
 public:
  repeat_stage(const opening& how, std::uint64_t passes) : stage(how), passes_(passes) {
    const saved_state saved(how.from);
    position start = load(saved);
    const std::uint64_t size = size_of(recipe().input()).value_or(0);
    if (!saved.exists() && how.from.clean && size != 0 && context().pauses.loaded().empty()) {
      pass_ = how.from.ordinal / size;
      start = start.after(how.from.ordinal % size);
      gave_any_ = start.ordinal != 0;
      arrive();
    }
    open_pass(start, ordinal() - (replaying() ? how.from.distance() : 0));
  }

  void expect(const wanted_elements& wanted) override {
    wanted_ = wanted;
    if (input_count() != 0) {
      input().expect(wanted_.for_input(pass_start_, 0));
    }
  }

 private:
  /// Gives the position in the pass.
  position load(const saved_state& saved) {
    pass_ = saved.number(0);
    gave_any_ = saved.number(1) != 0;
    return pass_ < passes_ ? saved.input() : position();
  }

  /// The element at `start` is this stage's element `ordinal`.
  void open_pass(position start, std::uint64_t ordinal) {
    if (pass_ < passes_) {
      pass_start_ = ordinal - start.ordinal;
      opening input_how = how().input(0, std::move(start));
      input_how.path = derive_key(how().path, pass_);
      add_input(input_how).expect(wanted_.for_input(pass_start_, 0));
    }
  }

  task<bool> jump(const position& later) override {
    const std::uint64_t current = pass_;
    const position start = load(saved_state(later));
    if (pass_ == current && input_count() != 0) {
      co_await input().advance_to(start.ordinal, &start);
    } else {
      co_await close_inputs();
      open_pass(start, later.mark->ordinal);
    }
    co_return true;
  }

  task<void> next_pass() {
    // Without an end, a pass in which everything failed counts as empty too.
    const bool empty = passes_ == automatic ? !gave_any_ : input().ordinal() == 0;
    const std::uint64_t end = pass_start_ + input().ordinal();
    co_await close_inputs();
    pass_ = empty || draining() ? passes_ : pass_ + 1;
    gave_any_ = false;
    open_pass({}, end);
  }

  task<void> produce(run& out, std::size_t demand) override {
    while (input_count() != 0) {
      const bool more = co_await hand_on(input(), out, demand);
      if (more) {
        gave_any_ = true;
        co_return;
      }
      co_await next_pass();
    }
  }

  task<std::uint64_t> pass_over(std::uint64_t count) override {
    std::uint64_t left = count;
    while (left != 0 && input_count() != 0) {
      const std::uint64_t passed = co_await input().skip(left);
      gave_any_ = gave_any_ || passed != 0;
      left -= passed;
      if (left != 0) {
        co_await next_pass();
      }
    }
    co_return count - left;
  }

  position save(std::uint64_t ordinal) override {
    if (input_count() == 0) {
      return mark_at(ordinal, {passes_, 0}, {});
    }
    return mark_at(ordinal, {pass_, gave_any_ ? 1U : 0U}, {input().where()});
  }

  std::uint64_t passes_;
  std::uint64_t pass_ = 0;
  bool gave_any_ = false;
  std::uint64_t pass_start_ = 0;  // The ordinal of the pass's first element.
  wanted_elements wanted_;
};

}  // namespace

shared_recipe repeat_recipe(const shared_recipe& input, natural passes) {
  stage_recipe made("repeat", input);
  made.only_reads_files = input->only_reads_files;
  made.holds_nothing = true;
  made.opens_inputs_late();
  if (passes != automatic) {
    made.arguments = std::to_string(passes);
    made.indexed = input->indexed;
    made.size = [input, passes]() -> std::optional<std::uint64_t> {
      const std::uint64_t size = saturating_product(size_of(*input).value_or(automatic), passes);
      return size != automatic ? std::optional(size) : std::nullopt;
    };
  }
  made.open = [passes](const opening& how) -> std::unique_ptr<stage> {
    if (how.picks) {
      return open_translated(how, [size = size_of(how.recipe->input()).value_or(1)](address at) {
        return address{at.index % size, derive_key(at.path, at.index / size)};
      });
    }
    return std::make_unique<repeat_stage>(how, passes);
  };
  return share(std::move(made));
}

}  // namespace levada::detail
