#include <algorithm>

#include <fmt/format.h>

#include <levada/base/random.hpp>
#include <levada/stages/permute.hpp>

#include "stages/order/permutation.hpp"
#include "stages/order/selected_stage.hpp"

namespace levada::detail {
namespace {

std::unique_ptr<stage> open_permute(const opening& how) {
  const std::uint64_t size = known_size(how.recipe->input());
  const translation translate = [order = permutation(size), keys = how.order_keys(),
                                 offset = how.recipe->numbers.offset](address at) {
    return address{order.at(derive_key(keys.of(at.path), offset), at.index), at.path};
  };
  if (how.picks) {
    return open_translated(how, translate);
  }
  return std::make_unique<selected_stage>(how, how.from.ordinal, size, translate);
}

/// The stage nearest to the source that is not indexed.
const stage_recipe& first_unindexed(const stage_recipe& recipe) {
  const auto culprit =
      std::ranges::find_if(recipe.inputs, [](auto& each) { return !each->indexed; });
  return culprit == recipe.inputs.end() ? recipe : first_unindexed(**culprit);
}

}  // namespace

shared_recipe permute_recipe(const shared_recipe& input, permute_options options) {
  if (!input->indexed) {
    throw usage_error(fmt::format(
        "permute's input must be indexed, but {} is not; put permute before that stage, read the "
        "files with .indexed = true, or use shuffle",
        first_unindexed(*input).name));
  }
  stage_recipe made("permute", input);
  made.only_reads_files = input->only_reads_files;
  made.arguments =
      fmt::format("seed {}{}", options.seed.value(), options.reshuffle ? "" : ", no reshuffle");
  made.fixes_order = !options.reshuffle;
  made.keep_index_and_size();
  made.is_random(options.seed);
  made.open = open_permute;
  return share(std::move(made));
}

}  // namespace levada::detail
