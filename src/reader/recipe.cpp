#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include <levada/base/random.hpp>
#include <levada/reader/detail/context.hpp>
#include <levada/reader/detail/file_sizes.hpp>
#include <levada/reader/detail/stage.hpp>

#include "reader/lanes_state.hpp"

namespace levada::detail {
namespace {

bool lets_ranks_change(const stage_recipe& recipe) {
  return recipe.role != identity_role::fixed && recipe.role != identity_role::shard &&
         !recipe.inputs.empty();
}

bool follows_a_shard(const stage_recipe& recipe) {
  const stage_recipe* each = &recipe;
  bool is_limited = false;
  for (; lets_ranks_change(*each); each = &each->input()) {
    is_limited = is_limited || each->role == identity_role::limit;
  }
  return each->role == identity_role::lanes || (each->role == identity_role::shard && !is_limited);
}

void require_logged_weights(const stage_recipe& made) {
  for (const shared_recipe& source : made.inputs) {
    const bool may_hold = source->reweighs == reweighing::logged && made.holds_in_step;
    if (source->reweighs == reweighing::none || may_hold || (made.holds_nothing && !made.varies)) {
      continue;
    }
    throw usage_error(fmt::format(
        "{} cannot follow {}, because a resume could not tell which elements had the old weights; "
        "{}",
        made.name,
        made.holds_in_step
            ? "a repeat, concat or shard_lanes that has a mix with .weights_may_change in it"
            : "a mix with .weights_may_change",
        made.holds_in_step ? "put it directly after the mix" : "put it in the inputs of the mix"));
  }
}

/// `elastic` says that this stage is a shard that may resume on other ranks, or follows one.
void describe_chain(const stage_recipe& recipe, bool elastic, file_sizes& sizes,
                    std::vector<std::string>& lines) {
  for (const shared_recipe& source : recipe.inputs) {
    describe_chain(*source, elastic && lets_ranks_change(recipe), sizes, lines);
  }
  if (recipe.role == identity_role::invisible) {
    return;
  }
  const bool may_change =
      elastic && (recipe.role == identity_role::batch || recipe.role == identity_role::shard);
  std::string arguments = may_change ? "" : recipe.arguments;
  if (recipe.role == identity_role::lanes) {
    arguments.insert(0, rank_argument({recipe.numbers.offset, recipe.numbers.stride}, elastic));
  }
  if (recipe.describe_files) {
    arguments += (arguments.empty() ? "" : ", ") + recipe.describe_files(sizes);
  }
  lines.push_back(recipe.name.empty() ? arguments : recipe.name + '(' + arguments + ')');
}

void list_preparations(const stage_recipe& recipe, std::vector<const stage_recipe*>& into) {
  for (const shared_recipe& source : recipe.inputs) {
    list_preparations(*source, into);
  }
  if (recipe.prepare) {
    into.push_back(&recipe);
  }
}

task<void> prepare_each(const std::vector<const stage_recipe*>& stages, const opening& how) {
  for (const stage_recipe* const each : stages) {
    co_await each->prepare(how);
  }
  how.sizes->note_listed();
}

}  // namespace

void require_depth(std::size_t depth) {
  if (depth > deepest_chain) {
    throw usage_error(fmt::format(
        "a chain must be at most {} stages deep, but this one is deeper; give concat, mix or zip "
        "many readers at once rather than two at a time, or join several maps into one",
        deepest_chain));
  }
}

stage_recipe::stage_recipe(std::string stage_name, const run_type& output,
                           std::vector<shared_recipe> sources)
    : name(std::move(stage_name)), type(&output), inputs(std::move(sources)) {
  for (const shared_recipe& source : inputs) {
    live = live || source->live;
    waits = waits || source->waits;
    has_calls = has_calls || source->has_calls;
    skip_is_costly = skip_is_costly || source->skip_is_costly;
    awaits_calls = awaits_calls || source->awaits_calls;
    stepwise = stepwise || source->stepwise;
    varies = varies || source->varies;
    forgets_start = forgets_start || source->forgets_start;
    has_cursor = has_cursor || source->has_cursor;
    needs_long_runs = needs_long_runs || source->needs_long_runs;
    refusal = refusal != nullptr ? refusal : source->refusal;
    if (source->reweighs != reweighing::none) {
      reweigh(source->reweighs);
    }
    random_stages += source->random_stages;
    if (numbers.stride == 1) {
      numbers = source->numbers;
    }
    depth = std::max(depth, source->depth + 1);
  }
  require_depth(depth);
}

stage_recipe::stage_recipe(std::string stage_name, const shared_recipe& source)
    : stage_recipe(std::move(stage_name), *source->type, {source}) {}

void stage_recipe::keep_index_and_size() {
  indexed = input().indexed;
  size = [source = inputs.front()] { return size_of(*source); };
}

void stage_recipe::reads_what_it_skips() noexcept {
  skip_is_costly = std::exchange(has_calls, false) || skip_is_costly;
}

void stage_recipe::replays_from_start() noexcept {
  if ((forgets_start || has_cursor) && refusal == nullptr) {
    refusal =
        "a resume of transform, distinct, streamed or a scan without .save_state reads its input "
        "from the start, and the start of a followed file or of a generate with state may be gone "
        "by then";
  }
}

void stage_recipe::opens_inputs_late() noexcept {
  reweighs = reweighs == reweighing::none ? reweighs : reweighing::reopened;
}

void stage_recipe::reweigh(reweighing how) {
  if (std::exchange(reweighs, how) != reweighing::none) {
    throw usage_error(
        "a chain, or a lane of shard_lanes, must have at most one mix with .weights_may_change, "
        "but this has more; give all the readers to one mix");
  }
}

void stage_recipe::is_random(std::uint64_t its_seed) {
  seed_key = derive_key(derive_key(0, its_seed), random_stages);
  ++random_stages;
}

std::uint64_t stage_recipe::random_key(std::uint64_t path) const noexcept {
  return derive_key(seed_key, path);
}

shared_recipe share(stage_recipe made) {
  require_logged_weights(made);
  if (made.varies && !made.holds_nothing && made.refusal == nullptr) {
    made.refusal =
        "a merge, or a batch with a .timeout, gives other elements each time, and a stage after it "
        "would need the same ones again; move that stage before it";
  }
  return std::make_shared<const stage_recipe>(std::move(made));
}

std::optional<std::uint64_t> size_of(const stage_recipe& recipe) {
  return recipe.size ? recipe.size() : std::nullopt;
}

task<bool> prepare_chain(const opening& how) {
  std::vector<const stage_recipe*> stages;
  list_preparations(*how.recipe, stages);
  if (stages.empty()) {
    co_return true;
  }
  // A live source may have taken data already, which must flow out. It minds a drain itself.
  if (how.drainable && !how.recipe->live) {
    co_return co_await how.context->unless_drained(prepare_each(stages, how));
  }
  co_await prepare_each(stages, how);
  co_return true;
}

std::vector<std::string> fingerprint(const stage_recipe& recipe, file_sizes& sizes) {
  std::vector<std::string> lines;
  bool listed = false;
  do {  // The stream may list its files meanwhile, and the lines must be all from before or after.
    listed = sizes.is_listed();
    lines.clear();
    describe_chain(recipe, follows_a_shard(recipe), sizes, lines);
  } while (listed != sizes.is_listed() && sizes.has_late_lists());
  return lines;
}

std::vector<std::string> fingerprint(const stage_recipe& recipe) {
  file_sizes sizes(false);
  return fingerprint(recipe, sizes);
}

}  // namespace levada::detail
