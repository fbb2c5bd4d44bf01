#include <algorithm>
#include <functional>
#include <queue>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <levada/base/random.hpp>
#include <levada/reader/detail/context.hpp>
#include <levada/reader/detail/stage.hpp>
#include <levada/stages/mix.hpp>

#include "stages/joining/weight_schedule.hpp"
#include "stages/joining/weighted_choice.hpp"

namespace levada::detail {
namespace {

struct mix_rule {
  std::vector<double> weights;
  mix_options options;
  element_lengths lengths;
};

/// What both ways to mix share. It saves their `counts_`, and for each input whether it is
/// exhausted.
class mixing_stage : public stage {
 protected:
  mixing_stage(const opening& how, const mix_rule& rule, std::size_t counts)
      : stage(how),
        rule_(rule),
        key_(derive_key(how.order_keys().of(how.path), recipe().numbers.offset)),
        counts_(counts),
        choice_(rule.weights),
        exhausted_(rule.weights.size()),
        schedule_(rule.options.weights_may_change ? how : opening(), rule.weights) {
    const saved_state saved(how.from);
    for (std::size_t i = 0; i < rule.weights.size(); ++i) {
      add_input(how.input(i, saved.input(i)));
    }
    load(saved);
    load_pauses();
    save_every(rule.weights.size() / 4);
  }

  /// At the start of `produce`: brings `choice_` up to date. True if that was needed.
  /// A mix whose weights may change is stepwise, so no run crosses a change.
  bool update_choice() {
    drawing_ = ordinal();
    if (!std::exchange(is_stale_, false) && !changes_weights()) {
      return false;
    }
    std::vector<double> weights = schedule_.at(drawing_);
    for (std::size_t i = 0; i < weights.size(); ++i) {
      weights[i] = exhausted_[i] ? 0 : weights[i];
    }
    choice_ = weighted_choice(weights);
    return true;
  }

  [[nodiscard]] bool changes_weights() const noexcept { return schedule_.changes_at(drawing_); }

  void note_end_of(std::size_t index) {
    const bool ends_all = rule_.options.until == mix_until::first_exhausted;
    for (std::size_t i = ends_all ? 0 : index; i < (ends_all ? input_count() : index + 1); ++i) {
      exhausted_[i] = true;
      choice_.remove(i);
    }
  }

  /// All the inputs together hold about one run, however many they are.
  [[nodiscard]] std::size_t share_of(std::size_t index, std::size_t demand) const noexcept {
    const double share = choice_.weight(index) / choice_.total() * static_cast<double>(demand);
    return recipe().input(index).live ? 1
                                      : std::max<std::size_t>(static_cast<std::size_t>(share), 1);
  }

  const mix_rule& rule_;
  std::uint64_t key_;
  std::vector<std::uint64_t> counts_;
  weighted_choice choice_;  // Without the inputs that are exhausted.

 private:
  void load(const saved_state& saved) {
    for (std::size_t i = 0; i < counts_.size(); ++i) {
      counts_[i] = saved.number(i);
    }
    for (std::size_t i = 0; i < input_count(); ++i) {
      exhausted_[i] = saved.number(counts_.size() + i) != 0;
    }
    is_stale_ = true;
  }

  bool reset(const saved_state& saved) final {
    load(saved);
    return true;
  }

  position save(std::uint64_t ordinal) final {
    std::vector<std::uint64_t> state = counts_;
    std::vector<position> positions;
    for (std::size_t i = 0; i < input_count(); ++i) {
      state.push_back(exhausted_[i] ? 1 : 0);
      positions.push_back(input(i).where());
    }
    return mark_at(ordinal, std::move(state), std::move(positions));
  }

  /// The log also covers a draw that has failed, or has found the end.
  weight_log latest_weights() final {
    return rule_.options.weights_may_change ? schedule_.log_before(drawing_ + 1)
                                            : stage::latest_weights();
  }

  std::vector<bool> exhausted_;
  weight_schedule schedule_;
  std::uint64_t drawing_ = 0;  // The ordinal at which the latest run started.
  bool is_stale_ = true;
};

/// Its one count is that of its draws.
class mix_stage final : public mixing_stage {
 public:
  mix_stage(const opening& how, const mix_rule& rule) : mixing_stage(how, rule, 1) {}

 private:
  task<void> produce(run& out, std::size_t demand) override {
    update_choice();
    std::uint64_t& draws = counts_.front();
    for (std::uint64_t bytes = 0; out.size() < demand && choice_.total() > 0;) {
      const std::size_t chosen =
          choice_.choose(random_generator(derive_key(key_, draws)).uniform());
      stage* source = &input(chosen);
      const bool refills = source->ready().empty();
      if (refills && !out.empty() && (recipe().input(chosen).waits || bytes >= out.byte_limit())) {
        break;
      }
      ++draws;
      const bool more = co_await fill_or_pause(*source, share_of(chosen, demand), chosen);
      const bool is_paused = !more && paused();
      if (is_paused && !out.empty()) {
        --draws;  // A stand-in may keep it waiting.
        break;
      }
      if (is_paused) {
        source = co_await stand_in_for(chosen);
        if (source == nullptr) {
          --draws;
          break;
        }
      }
      if (more || is_paused) {
        bytes += refills ? source->ready().bytes() : 0;
        source->ready().move_to(out, 1);
      } else {
        note_end_of(chosen);
      }
    }
  }

  /// The next input after a paused one that has an element ready, or null.
  task<stage*> stand_in_for(std::size_t chosen) {
    for (std::size_t step = 1; step < input_count(); ++step) {
      const std::size_t index = (chosen + step) % input_count();
      if (choice_.weight(index) > 0) {
        const bool more = co_await fill_or_pause(input(index), 1, index);
        if (more) {
          co_return &input(index);
        }
      }
    }
    co_return nullptr;
  }
};

/// Lays each input's elements end to end on a line, scaled by its weight. Each element has a random
/// point within it, and they leave in the order of those points. Its counts are the length that
/// each input has given since the weights last changed.
class length_mix_stage final : public mixing_stage {
 public:
  length_mix_stage(const opening& how, const mix_rule& rule)
      : mixing_stage(how, rule, rule.weights.size()) {}

 private:
  /// The next element of an input.
  struct head {
    double point;
    std::size_t index;
    std::uint64_t length;

    bool operator>(const head& other) const noexcept {
      return point != other.point ? point > other.point : index > other.index;
    }
  };

  task<void> produce(run& out, std::size_t demand) override {
    if (update_choice()) {
      forget_heads();
    }
    while (out.size() < demand) {
      for (std::size_t at = 0; at < unseen_.size() && choice_.total() > 0;) {
        const std::size_t index = unseen_[at];
        if (input(index).ready().empty() && !out.empty()) {
          co_return;
        }
        const bool more = co_await fill_or_pause(input(index), share_of(index, demand), index);
        if (more) {
          heads_.push(head_of(index));
        } else if (paused()) {
          ++at;
          continue;
        } else {
          note_end_of(index);
        }
        unseen_.erase(unseen_.begin() + static_cast<std::ptrdiff_t>(at));
      }
      if (heads_.empty() || choice_.total() <= 0) {
        co_return;
      }
      const head next = heads_.top();
      heads_.pop();
      unseen_.insert(std::ranges::lower_bound(unseen_, next.index), next.index);
      counts_[next.index] += next.length;
      input(next.index).ready().move_to(out, 1);
    }
  }

  void forget_heads() {
    heads_ = {};
    unseen_.clear();
    for (std::size_t index = 0; index < input_count(); ++index) {
      counts_[index] = changes_weights() ? 0 : counts_[index];
      if (choice_.weight(index) > 0) {
        unseen_.push_back(index);
      }
    }
  }

  /// A throw fails that element.
  head head_of(std::size_t index) {
    stage& source = input(index);
    std::uint64_t length = 0;
    try {
      length = std::max<std::uint64_t>(rule_.lengths.length(source.ready().at(0), gate()), 1);
    } catch (...) {
      source.ready().drop(1);
      throw;
    }
    // In steps that are a power of two, so that the sum is the same with or without fused steps.
    constexpr std::uint64_t steps = 1U << 16U;
    random_generator random(derive_key(derive_key(key_, index), source.ordinal()));
    const double within =
        static_cast<double>(random.below(saturating_product(length, steps))) / steps;
    return {(static_cast<double>(counts_[index]) + within) / choice_.weight(index), index, length};
  }

  std::priority_queue<head, std::vector<head>, std::greater<>> heads_;
  std::vector<std::size_t> unseen_;  // The inputs whose next element is not among those, rising.
};

}  // namespace

shared_recipe mix_recipe(std::vector<shared_recipe> inputs, const run_type& type,
                         std::vector<double> weights, mix_options options,
                         element_lengths lengths) {
  if (weights.size() != inputs.size()) {
    throw usage_error(fmt::format("mix must have a weight for each of its {} readers, but has {}",
                                  inputs.size(), weights.size()));
  }
  if (!are_valid_weights(weights)) {
    throw usage_error(
        fmt::format("mix's weights must be finite, not negative and not all 0, but are [{}]",
                    fmt::join(weights, ", ")));
  }
  stage_recipe made("mix", type, std::move(inputs));
  made.arguments = fmt::format(
      "{}, seed {}{}{}",
      options.weights_may_change ? fmt::format("any {} weights", weights.size())
                                 : fmt::format("[{}]", fmt::join(weights, ", ")),
      options.seed.value(), options.until == mix_until::first_exhausted ? ", first_exhausted" : "",
      lengths.length ? ", by " + lengths.source : "");
  if (options.weights_may_change) {
    made.reweigh(reweighing::logged);
    made.stepwise = true;  // So the log covers just what was used, however runs fall.
  }
  made.holds_nothing = true;
  made.reads_what_it_skips();
  made.is_random(options.seed);
  const mix_rule rule{std::move(weights), options, std::move(lengths)};
  if (rule.lengths.length) {
    made.open = opener<length_mix_stage>(rule);
  } else {
    made.open = opener<mix_stage>(rule);
  }
  return share(std::move(made));
}

}  // namespace levada::detail
