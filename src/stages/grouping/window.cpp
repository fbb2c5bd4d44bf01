#include <algorithm>
#include <deque>

#include <fmt/format.h>

#include <levada/reader/detail/context.hpp>
#include <levada/reader/detail/stage.hpp>
#include <levada/stages/window.hpp>

namespace levada::detail {
namespace {

struct window_rule {
  window_maker make;
  std::uint64_t size;
  std::uint64_t shift;
  std::uint64_t stride;
  bool drop_remainder;

  /// From a whole window's first element to its last.
  [[nodiscard]] std::uint64_t span() const noexcept {
    return saturating_sum(saturating_product(size - 1, stride), 1);
  }
};

/// Saves how many elements lie before the next window, and the position of the oldest one held.
class window_stage final : public stage {
 public:
  window_stage(const opening& how, const window_rule& rule)
      : stage(how),
        rule_(rule),
        held_(*recipe().input().type),
        between_(saved_state(how.from).number(0)),
        memory_(context().memory) {
    add_input(how.input(0, saved_state(how.from).input())).keep_history();
    load_pauses();
  }

 private:
  task<void> produce(run& out, std::size_t demand) override {
    bool at_end = false;  // Of the input, or at a pause.
    for (std::uint64_t bytes = 0; out.size() < demand && bytes < out.byte_limit();) {
      absorb();
      if (held_.size() == rule_.span() || (at_end && !held_.empty() && !rule_.drop_remainder)) {
        emit(out);
        bytes += out.bytes(out.size() - 1, 1);
        if (at_end && paused()) {
          between_ = 0;  // What follows the pause starts a window, and none of it is passed over.
          break;
        }
      } else if (at_end || !out.empty()) {
        break;
      } else {
        const std::uint64_t first = saturating_sum(between_, rule_.span() - held_.size());
        const std::uint64_t others = saturating_product(demand - 1, rule_.shift);
        const bool more = co_await fill_or_pause(input(), saturating_sum(first, others));
        at_end = !more;
      }
    }
  }

  /// Otherwise it holds no more than the one element that it is making.
  [[nodiscard]] bool is_buffer() const noexcept { return rule_.stride != 1; }

  void absorb() {
    run& in = input().ready();
    const std::size_t passed = std::min(between_, in.size());
    in.drop(passed);
    between_ -= passed;
    const std::size_t count = std::min(rule_.span() - held_.size(), in.size());
    for (std::size_t i = 0; i < count; ++i) {
      ordinals_.push_back(input().ordinal() + i);
    }
    in.move_to(held_, count);
    if (is_buffer()) {
      memory_.require(memory_.bytes() + held_.bytes(held_.size() - count, count), recipe().name);
    }
  }

  void emit(run& out) {
    try {
      rule_.make(held_, ((held_.size() - 1) / rule_.stride) + 1, rule_.stride, out);
    } catch (...) {
      slide();
      throw;
    }
    slide();
  }

  void slide() {
    const std::size_t passed = std::min(rule_.shift, held_.size());
    if (is_buffer()) {
      memory_.set(memory_.bytes() - std::min(memory_.bytes(), held_.bytes(0, passed)));
    }
    held_.drop(passed);
    ordinals_.erase(ordinals_.begin(), ordinals_.begin() + static_cast<std::ptrdiff_t>(passed));
    between_ = rule_.shift - passed;
  }

  position save(std::uint64_t ordinal) override {
    return mark_at(ordinal, {between_},
                   {input().where(ordinals_.empty() ? input().ordinal() : ordinals_.front())});
  }

  bool reset(const saved_state& saved) override {
    held_.clear();
    ordinals_.clear();
    memory_.set(0);
    between_ = saved.number(0);
    return true;
  }

  window_rule rule_;
  run held_;
  std::deque<std::uint64_t> ordinals_;
  std::uint64_t between_;
  memory_share memory_;
};

}  // namespace

shared_recipe window_recipe(const shared_recipe& input, const run_type& output, window_maker make,
                            std::uint64_t size, const window_options& options) {
  const window_rule rule{
      .make = make,
      .size = at_least_one(size, "window's size"),
      .shift = options.shift == automatic ? size : at_least_one(options.shift, "window's .shift"),
      .stride = at_least_one(options.stride, "window's .stride"),
      .drop_remainder = options.drop_remainder};
  stage_recipe made("window", output, {input});
  made.arguments = fmt::format("{}, shift {}, stride {}{}", size, rule.shift, rule.stride,
                               rule.drop_remainder ? ", drop_remainder" : "");
  made.reads_what_it_skips();
  made.holds_in_step = true;
  made.size = [input, rule]() -> std::optional<std::uint64_t> {
    const std::optional<std::uint64_t> total = size_of(*input);
    if (!total) {
      return std::nullopt;
    }
    const std::uint64_t least = rule.drop_remainder ? rule.span() : 1;
    return *total < least ? 0 : ((*total - least) / rule.shift) + 1;
  };
  made.open = opener<window_stage>(rule);
  return share(std::move(made));
}

}  // namespace levada::detail
