#include <algorithm>
#include <map>

#include <levada/reader/detail/context.hpp>
#include <levada/reader/detail/stage.hpp>
#include <levada/stages/concat.hpp>

#include "stages/order/selected_stage.hpp"

namespace levada::detail {
namespace {

/// Saves which input it reads, and the position there if that is open. Then come the starts of the
/// inputs that would forget theirs, since a resume may yet have to open those.
class concat_stage final : public stage {
 public:
  explicit concat_stage(const opening& how) : stage(how) {
    note_starts();
    if (how.from.mark) {
      open_at(how.from);
    } else if (how.from.clean && how.from.ordinal != 0 && size_of(recipe()) &&
               context().pauses.loaded().empty()) {
      open_by_sizes(how.from.ordinal);
      arrive();
    }
  }

  void expect(const wanted_elements& wanted) override {
    wanted_ = wanted;
    if (input_count() != 0) {
      input().expect(wanted_.for_input(input_start_, 0));
    }
  }

 private:
  void note_starts() {
    const saved_state saved(how().from);
    for (std::size_t index = 0; index < recipe().inputs.size(); ++index) {
      if (recipe().input(index).forgets_start && how().tracking) {
        position start = saved.exists()
                             ? saved.input((saved.number(1) != 0 ? 1 : 0) + starts_.size())
                             : open_stage(how().input(index, {}))->where();
        starts_.emplace(index, std::move(start));
      }
    }
  }

  void open_input(position start) {
    if (const auto noted = starts_.find(current_); noted != starts_.end() && !start.mark) {
      start = noted->second.after(start.ordinal, start.clean);
    }
    add_input(how().input(current_, std::move(start))).expect(wanted_.for_input(input_start_, 0));
  }

  void open_at(const position& at) {
    const saved_state saved(at);
    current_ = saved.number(0);
    input_start_ = at.mark->ordinal;
    if (saved.number(1) != 0) {
      require_valid_state(current_ < recipe().inputs.size());
      input_start_ -= saved.input().ordinal;
      open_input(saved.input());
    }
  }

  void open_by_sizes(std::uint64_t ordinal) {
    for (; current_ < recipe().inputs.size(); ++current_) {
      const std::uint64_t size = known_size(recipe().input(current_));
      if (ordinal - input_start_ < size) {
        open_input(position().after(ordinal - input_start_));
        return;
      }
      input_start_ += size;
    }
  }

  /// False at the end.
  bool open_current() {
    if (input_count() == 0 && current_ < recipe().inputs.size()) {
      try {
        open_input({});
      } catch (...) {
        ++current_;
        ++input_start_;
        fail_source(std::current_exception());
      }
    }
    return input_count() != 0;
  }

  task<void> produce(run& out, std::size_t demand) override {
    while (open_current()) {
      const bool more = co_await hand_on(input(), out, demand);
      if (more || draining()) {  // A drain is not the end of that input.
        co_return;
      }
      co_await leave_input();
    }
  }

  task<void> leave_input() {
    input_start_ += input().ordinal();
    ++current_;
    return close_inputs();
  }

  task<bool> jump(const position& later) override {
    const saved_state saved(later);
    if (saved.number(0) == current_ && saved.number(1) != 0 && input_count() != 0) {
      const position target = saved.input();
      co_await input().advance_to(target.ordinal, &target);
    } else {
      co_await close_inputs();
      open_at(later);
    }
    co_return true;
  }

  task<std::uint64_t> pass_over(std::uint64_t count) override {
    while (current_ < recipe().inputs.size()) {
      try {
        if (input_count() == 0) {
          open_input({});
        }
      } catch (...) {
        co_return 0;  // `produce` meets it again, and fails in its turn.
      }
      const std::uint64_t passed = co_await input().skip(count);
      if (passed != 0) {
        co_return passed;
      }
      co_await leave_input();
    }
    co_return 0;
  }

  position save(std::uint64_t ordinal) override {
    std::vector<position> positions;
    if (input_count() != 0) {
      positions.push_back(input().where());
    }
    for (const auto& [index, start] : starts_) {
      positions.push_back(start);
    }
    return mark_at(ordinal, {current_, input_count()}, std::move(positions));
  }

  std::map<std::size_t, position> starts_;
  std::uint64_t current_ = 0;
  std::uint64_t input_start_ = 0;  // The ordinal of the current input's first element.
  wanted_elements wanted_;
};

/// It takes many picks at a time, and deals them to the inputs. Each input is opened for its share
/// when it is first needed, and can read ahead to the end of that share.
class selected_concat_stage final : public stage {
 public:
  explicit selected_concat_stage(const opening& how)
      : stage(how),
        picks_(how.picks),
        deal_size_(context().executor->longest_run() *
                   std::max<std::size_t>(64, recipe().inputs.size() / 16)),
        parts_(recipe().inputs.size()) {
    for (const shared_recipe& source : recipe().inputs) {
      starts_.push_back(starts_.back() + known_size(*source));
    }
  }

 private:
  struct part {
    std::vector<address> picks;  // Until it is opened.
    std::size_t left = 0;        // How many of its picks are still to be handed on.
    std::unique_ptr<stage> source;
    std::exception_ptr failure;  // Why it could not be opened. Each of its picks fails so.
  };

  task<void> produce(run& out, std::size_t demand) override {
    if (next_ == turns_.size()) {
      co_await stop();
      deal();
    }
    for (std::uint64_t bytes = 0;
         out.size() < demand && next_ < turns_.size() && bytes < out.byte_limit();) {
      part& next = open(turns_[next_++]);
      // No input is asked for much more than its share of the demand.
      const std::size_t share = (next.left-- * demand / (turns_.size() - next_ + 1)) + 1;
      if (next.failure) {
        fail_source(next.failure);
      }
      const bool more = co_await next.source->fill(std::min(share, demand - out.size()));
      if (!more) {
        turns_.resize(next_);  // It was drained.
        picks_ = select_range(0, 0, 0);
        break;
      }
      bytes += next.source->ready().bytes(0, 1);
      next.source->ready().move_to(out, 1);
    }
  }

  void deal() {
    turns_.clear();
    next_ = 0;
    for (std::optional<address> pick; turns_.size() < deal_size_ && (pick = picks_());) {
      const auto index = static_cast<std::size_t>(std::ranges::upper_bound(starts_, pick->index) -
                                                  starts_.begin() - 1);
      parts_[index].picks.push_back({pick->index - starts_[index], pick->path});
      ++parts_[index].left;
      turns_.push_back(index);
    }
  }

  part& open(std::size_t index) {
    part& its = parts_[index];
    if (!its.source && !its.failure) {
      try {
        its.source = open_stage(how().input_selected(index, select_listed(std::move(its.picks))));
      } catch (...) {
        its.failure = std::current_exception();
      }
    }
    return its;
  }

  task<void> stop() override {
    for (part& each : parts_) {
      if (each.source) {
        co_await each.source->close();
      }
      each = {};
    }
  }

  selection picks_;
  std::size_t deal_size_;
  std::vector<part> parts_;
  std::vector<std::uint64_t> starts_{0};
  std::vector<std::size_t> turns_;  // The input of each pick that was dealt.
  std::size_t next_ = 0;
};

}  // namespace

shared_recipe concat_recipe(std::vector<shared_recipe> inputs, const run_type& type) {
  stage_recipe made("concat", type, std::move(inputs));
  made.arguments = std::to_string(made.inputs.size());
  made.holds_nothing = true;
  made.opens_inputs_late();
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
