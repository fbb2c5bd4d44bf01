#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <levada/base/random.hpp>
#include <levada/reader/context.hpp>
#include <levada/reader/stage.hpp>
#include <levada/stages/mix.hpp>

namespace levada::detail {
namespace {

/// Saves how many draws it has made, and for each input whether it is exhausted.
class mix_stage final : public stage {
 public:
  mix_stage(const opening& how, std::vector<double> weights, mix_until until)
      : stage(how),
        weights_(std::move(weights)),
        until_(until),
        key_(derive_key(plan().random_key(how.path), plan().numbers.offset)) {
    const saved_state saved(how.from);
    draws_ = saved.number(0);
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      add_input(how.input(i, saved.input(i)));
      weights_[i] = saved.number(i + 1) != 0 ? 0 : weights_[i];
    }
    add_up();
  }

 private:
  void add_up() {
    bounds_.clear();
    std::partial_sum(weights_.begin(), weights_.end(), std::back_inserter(bounds_));
  }

  [[nodiscard]] std::size_t drawn() const noexcept {
    const double point = random_generator(derive_key(key_, draws_)).uniform() * bounds_.back();
    // Rounding may reach the total, which belongs to the last input with a weight.
    const auto chosen = point < bounds_.back() ? std::ranges::upper_bound(bounds_, point)
                                               : std::ranges::lower_bound(bounds_, bounds_.back());
    return static_cast<std::size_t>(chosen - bounds_.begin());
  }

  task<void> produce(run& out, std::size_t demand) override {
    while (out.size() < demand && bounds_.back() > 0) {
      const std::size_t chosen = drawn();
      stage& source = input(chosen);
      if (source.ready().empty() && !out.empty()) {
        break;
      }
      ++draws_;
      const bool more = co_await source.fill(plan().input(chosen).live ? 1 : demand);
      if (more) {
        source.ready().move_to(out, 1);
      } else if (until_ == mix_until::first_exhausted && !context().draining()) {
        std::ranges::fill(weights_, 0);
        add_up();
      } else {
        weights_[chosen] = 0;
        add_up();
      }
    }
  }

  position save(std::uint64_t ordinal) override {
    std::vector<std::uint64_t> state{draws_};
    std::vector<position> positions;
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      state.push_back(weights_[i] > 0 ? 0 : 1);
      positions.push_back(input(i).where());
    }
    return mark_at(ordinal, std::move(state), std::move(positions));
  }

  std::vector<double> weights_;  // 0 once exhausted.
  std::vector<double> bounds_;
  mix_until until_;
  std::uint64_t key_;
  std::uint64_t draws_ = 0;
};

}  // namespace

shared_recipe mix_recipe(std::vector<shared_recipe> inputs, const run_type& type,
                         std::vector<double> weights, mix_options options) {
  if (weights.size() != inputs.size()) {
    throw usage_error(fmt::format("mix must have a weight for each of its {} readers, but has {}",
                                  inputs.size(), weights.size()));
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (!std::isfinite(total) || total <= 0 || std::ranges::min(weights) < 0) {
    throw usage_error(
        fmt::format("mix's weights must be finite, not negative and not all 0, but are [{}]",
                    fmt::join(weights, ", ")));
  }
  recipe made("mix", type, std::move(inputs));
  made.arguments =
      fmt::format("[{}], seed {}{}", fmt::join(weights, ", "), options.seed.value(),
                  options.until == mix_until::first_exhausted ? ", first_exhausted" : "");
  made.has_calls = false;
  made.is_random(options.seed);
  made.open = opener<mix_stage>(std::move(weights), options.until);
  return share(std::move(made));
}

}  // namespace levada::detail
