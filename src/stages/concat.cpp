#include <algorithm>
#include <deque>

#include <levada/reader/stage.hpp>
#include <levada/stages/concat.hpp>

#include "stages/selected_stage.hpp"

namespace levada::detail {
namespace {

/// Saves which input it reads, and the position there if that is open.
class concat_stage final : public stage {
 public:
  explicit concat_stage(const opening& how) : stage(how) {
    const saved_state saved(how.from);
    current_ = saved.number(0);
    if (saved.number(1) != 0) {
      require_valid_state(current_ < plan().inputs.size());
      add_input(how.input(current_, saved.input()));
    } else if (!saved.exists() && how.from.clean && how.from.ordinal != 0 && size_of(plan())) {
      open_at(how.from.ordinal);
      arrive();
    }
  }

 private:
  void open_at(std::uint64_t ordinal) {
    for (; current_ < plan().inputs.size(); ++current_) {
      const std::uint64_t size = known_size(plan().input(current_));
      if (ordinal < size) {
        add_input(how().input(current_, position().after(ordinal)));
        return;
      }
      ordinal -= size;
    }
  }

  /// False at the end.
  bool open_current() {
    if (input_count() == 0 && current_ < plan().inputs.size()) {
      try {
        add_input(how().input(current_, {}));
      } catch (...) {
        ++current_;
        throw_break(std::current_exception());
      }
    }
    return input_count() != 0;
  }

  task<void> produce(run& out, std::size_t demand) override {
    while (open_current()) {
      const bool more = co_await hand_on(input(), out, demand);
      if (more) {
        co_return;
      }
      co_await close_inputs();
      ++current_;
    }
  }

  task<std::uint64_t> pass_over(std::uint64_t count) override {
    if (input_count() == 0) {
      co_return 0;
    }
    co_return co_await input().skip(count);
  }

  position save(std::uint64_t ordinal) override {
    if (input_count() == 0) {
      return mark_at(ordinal, {current_, 0}, {});
    }
    return mark_at(ordinal, {current_, 1}, {input().where()});
  }

  std::uint64_t current_ = 0;
};

/// Each input is opened for its own part of the selection, when it is first needed. An input that
/// reads ahead cannot know that no later pick is its own, so its part ends at a long gap, and it is
/// opened anew if it is needed again.
class selected_concat_stage final : public stage {
 public:
  explicit selected_concat_stage(const opening& how)
      : stage(how), picks_(how.picks), parts_(plan().inputs.size()) {
    for (const shared_recipe& source : plan().inputs) {
      starts_.push_back(starts_.back() + known_size(*source));
    }
  }

 private:
  static constexpr std::uint64_t longest_gap = 1 << 16;

  struct part {
    std::unique_ptr<stage> source;
    std::exception_ptr failure;   // Why it could not be opened. Each of its picks fails so.
    std::size_t coming = 0;       // How often it stands in `coming_`.
    std::uint64_t last_pick = 0;  // The value of `picked_` at its latest pick.
  };

  task<void> produce(run& out, std::size_t demand) override {
    look_ahead(std::min(demand, longest_gap));
    if (!ended_.empty()) {
      co_await close_ended();
    }
    while (out.size() < demand && !coming_.empty()) {
      part& next = parts_[coming_.front()];
      if (next.failure) {
        coming_.pop_front();
        throw_break(next.failure);
      }
      if (!out.empty() && next.source->ready().empty()) {
        break;
      }
      coming_.pop_front();
      const bool more = co_await next.source->fill(next.coming--);
      if (!more) {
        break;  // It was drained.
      }
      next.source->ready().move_to(out, 1);
    }
  }

  void look_ahead(std::size_t count) {
    while (coming_.size() < count) {
      const std::optional<address> pick = picks_();
      if (!pick) {
        return;
      }
      const auto index = static_cast<std::size_t>(std::ranges::upper_bound(starts_, pick->index) -
                                                  starts_.begin() - 1);
      part& its = parts_[index];
      ++picked_;
      if (picked_ - std::exchange(its.last_pick, picked_) > longest_gap && its.source) {
        ended_.push_back(std::move(its.source));
      }
      if (!its.source && !its.failure) {
        try {
          its.source = open_stage(how().input_selected(index, picks_of(index, *pick)));
        } catch (...) {
          its.failure = std::current_exception();
        }
      }
      ++its.coming;
      coming_.push_back(index);
    }
  }

  /// `first`, and those of the later picks that fall in input `index`, up to a long gap.
  [[nodiscard]] selection picks_of(std::size_t index, address first) const {
    return [rest = picks_, next = std::optional(first), gap = std::uint64_t{0},
            start = starts_[index], end = starts_[index + 1]]() mutable -> std::optional<address> {
      for (; gap < longest_gap; ++gap) {
        const std::optional<address> pick = next ? std::exchange(next, std::nullopt) : rest();
        if (!pick) {
          break;
        }
        if (pick->index >= start && pick->index < end) {
          gap = 0;
          return address{pick->index - start, pick->path};
        }
      }
      return std::nullopt;
    };
  }

  task<void> close_ended() {
    for (const std::unique_ptr<stage>& source : ended_) {
      co_await source->close();
    }
    ended_.clear();
  }

  task<void> stop() override {
    for (const part& each : parts_) {
      if (each.source) {
        co_await each.source->close();
      }
    }
    co_await close_ended();
  }

  selection picks_;
  std::uint64_t picked_ = 0;
  std::vector<part> parts_;
  std::vector<std::unique_ptr<stage>> ended_;
  std::vector<std::uint64_t> starts_{0};
  std::deque<std::size_t> coming_;  // The inputs of the next elements.
};

}  // namespace

shared_recipe concat_recipe(std::vector<shared_recipe> inputs, const run_type& type) {
  recipe made("concat", type, std::move(inputs));
  made.arguments = std::to_string(made.inputs.size());
  made.indexed = std::ranges::all_of(made.inputs, [](const auto& input) { return input->indexed; });
  made.size = [sources = made.inputs]() -> std::optional<std::uint64_t> {
    std::uint64_t total = 0;
    for (const shared_recipe& source : sources) {
      total = saturating_sum(total, size_of(*source).value_or(automatic));
    }
    return total != automatic ? std::optional(total) : std::nullopt;
  };
  made.open = [](const opening& how) -> std::unique_ptr<stage> {
    if (how.picks) {
      return std::make_unique<selected_concat_stage>(how);
    }
    return std::make_unique<concat_stage>(how);
  };
  return share(std::move(made));
}

}  // namespace levada::detail
