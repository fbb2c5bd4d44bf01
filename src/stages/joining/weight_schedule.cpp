#include "stages/joining/weight_schedule.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>

namespace levada::detail {

bool are_valid_weights(const std::vector<double>& weights) noexcept {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  return std::isfinite(total) && total > 0 && std::ranges::min(weights) >= 0;
}

weight_schedule::weight_schedule(const opening& how, const std::vector<double>& latest)
    : path_(how.path), latest_(latest) {
  if (!how.weights || how.weights->empty() || how.weights->front() != path_) {
    return;  // Or the log is of another pass of a `repeat`.
  }
  for (auto rest = std::span(*how.weights).subspan(1); !rest.empty();
       rest = rest.subspan(1 + latest.size())) {
    require_valid_state(rest.size() > latest.size() && rest.front() >= covered_);
    covered_ = rest.front();
    era& next = earlier_.emplace_back(era{.end = covered_, .weights = {}});
    for (const std::uint64_t bits : rest.subspan(1, latest.size())) {
      next.weights.push_back(std::bit_cast<double>(bits));
    }
    require_valid_state(are_valid_weights(next.weights));
  }
  if (!earlier_.empty() && earlier_.back().weights == latest) {
    earlier_.pop_back();
  }
}

const std::vector<double>& weight_schedule::at(std::uint64_t ordinal) const noexcept {
  const auto found = std::ranges::upper_bound(earlier_, ordinal, {}, &era::end);
  return found != earlier_.end() ? found->weights : latest_;
}

bool weight_schedule::changes_at(std::uint64_t ordinal) const noexcept {
  return std::ranges::binary_search(earlier_, ordinal, {}, &era::end);
}

weight_log weight_schedule::log_before(std::uint64_t ordinal) const {
  std::vector<std::uint64_t> numbers{path_};
  const auto append = [&](std::uint64_t end, const std::vector<double>& weights) {
    numbers.push_back(end);
    for (const double each : weights) {
      numbers.push_back(std::bit_cast<std::uint64_t>(each));
    }
  };
  for (const era& each : earlier_) {
    append(each.end, each.weights);
  }
  if (const std::uint64_t end = std::max(ordinal, covered_);
      earlier_.empty() || end > earlier_.back().end) {
    append(end, latest_);
  }
  return std::make_shared<const std::vector<std::uint64_t>>(std::move(numbers));
}

}  // namespace levada::detail
