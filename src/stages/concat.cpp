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

/// Each input is opened for its own part of the selection, when it is first needed.
class selected_concat_stage final : public stage {
 public:
  explicit selected_concat_stage(const opening& how)
      : stage(how), picks_(how.picks), parts_(plan().inputs.size()) {
    for (const shared_recipe& source : plan().inputs) {
      starts_.push_back(starts_.back() + known_size(*source));
    }
  }

 private:
  struct part {
    stage* source = nullptr;
    std::size_t coming = 0;  // How often it stands in `coming_`.
  };

  task<void> produce(run& out, std::size_t demand) override {
    look_ahead(demand);
    while (out.size() < demand && !coming_.empty()) {
      part& next = parts_[coming_.front()];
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

  void look_ahead(std::size_t demand) {
    while (coming_.size() < demand) {
      const std::optional<address> pick = picks_();
      if (!pick) {
        return;
      }
      const auto index = static_cast<std::size_t>(std::ranges::upper_bound(starts_, pick->index) -
                                                  starts_.begin() - 1);
      if (parts_[index].source == nullptr) {
        parts_[index].source = &add_input(how().input_selected(index, picks_of(index, *pick)));
      }
      ++parts_[index].coming;
      coming_.push_back(index);
    }
  }

  /// `first`, and those of the later picks that fall in input `index`.
  [[nodiscard]] selection picks_of(std::size_t index, address first) const {
    return [rest = picks_, next = std::optional(first), start = starts_[index],
            end = starts_[index + 1]]() mutable -> std::optional<address> {
      std::optional<address> pick = next ? std::exchange(next, std::nullopt) : rest();
      while (pick && (pick->index < start || pick->index >= end)) {
        pick = rest();
      }
      return pick ? std::optional(address{pick->index - start, pick->path}) : std::nullopt;
    };
  }

  selection picks_;
  std::vector<part> parts_;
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
