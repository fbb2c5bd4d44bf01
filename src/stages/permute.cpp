#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include <levada/base/random.hpp>
#include <levada/stages/permute.hpp>

#include "stages/selected_stage.hpp"

namespace levada::detail {
namespace {

/// A keyed bijection on [0, size). It is a stored format.
///
/// A Feistel network permutes the numbers of as many bits as `size` needs; applying it again until
/// the result is below `size` keeps it a bijection, in under two tries on average. Halves of a few
/// bits mix slowly, so those get more rounds. Adding, where exclusive-or is usual, lets the rounds
/// make odd permutations as well as even ones.
class permutation {
 public:
  explicit permutation(std::uint64_t size) noexcept : size_(size) {
    const auto bits = std::max(static_cast<unsigned>(std::bit_width(size - 1)), 2U);
    low_bits_ = bits / 2;
    low_mask_ = (std::uint64_t{1} << low_bits_) - 1;
    high_mask_ = (std::uint64_t{1} << (bits - low_bits_)) - 1;
    double_rounds_ = bits < 12 ? 12 : 3;
  }

  [[nodiscard]] std::uint64_t at(std::uint64_t key, std::uint64_t index) const noexcept {
    for (;;) {
      std::uint64_t high = index >> low_bits_;
      std::uint64_t low = index & low_mask_;
      std::uint64_t round_key = key;
      for (unsigned round = 0; round < double_rounds_; ++round) {
        round_key += golden_ratio;
        high = (high + scramble(round_key + low)) & high_mask_;
        round_key += golden_ratio;
        low = (low + scramble(round_key + high)) & low_mask_;
      }
      index = (high << low_bits_) | low;
      if (index < size_) {
        return index;
      }
    }
  }

 private:
  std::uint64_t size_;
  unsigned low_bits_;
  std::uint64_t low_mask_;
  std::uint64_t high_mask_;
  unsigned double_rounds_;
};

std::unique_ptr<stage> open_permute(const opening& how) {
  const std::uint64_t size = known_size(how.plan->input());
  const translation translate = [order = permutation(size), plan = how.plan.get()](address at) {
    const std::uint64_t key = derive_key(plan->random_key(at.path), plan->numbers.offset);
    return address{order.at(key, at.index), at.path};
  };
  if (how.picks) {
    return open_translated(how, translate);
  }
  return std::make_unique<selected_stage>(how, how.from.ordinal, size, translate);
}

/// The stage nearest to the source that is not indexed.
const recipe& first_unindexed(const recipe& plan) {
  const auto culprit = std::ranges::find_if(plan.inputs, [](auto& each) { return !each->indexed; });
  return culprit == plan.inputs.end() ? plan : first_unindexed(**culprit);
}

}  // namespace

shared_recipe permute_recipe(const shared_recipe& input, permute_options options) {
  if (!input->indexed) {
    throw usage_error(fmt::format(
        "permute's input must be indexed, but {} is not; put permute before that stage, read the "
        "files with .indexed = true, or use shuffle",
        first_unindexed(*input).name));
  }
  recipe made("permute", input);
  made.arguments = fmt::format("seed {}", options.seed.value());
  made.keep_index_and_size();
  made.is_random(options.seed);
  made.open = open_permute;
  return share(std::move(made));
}

}  // namespace levada::detail
