#include <levada/base/random.hpp>
#include <levada/reader/recipe.hpp>

namespace levada::detail {
namespace {

bool lets_ranks_change(const recipe& plan) {
  return plan.role != identity_role::fixed && plan.role != identity_role::shard;
}

bool follows_a_shard(const recipe& plan) {
  return plan.role == identity_role::shard ||
         (lets_ranks_change(plan) && !plan.inputs.empty() && follows_a_shard(plan.input()));
}

/// `elastic` says that this stage is a shard that may resume on other ranks, or follows one.
void describe_chain(const recipe& plan, bool elastic, std::vector<std::string>& lines) {
  for (const shared_recipe& source : plan.inputs) {
    describe_chain(*source, elastic && lets_ranks_change(plan), lines);
  }
  if (plan.role == identity_role::invisible) {
    return;
  }
  std::string arguments = elastic && plan.role != identity_role::elementwise ? "" : plan.arguments;
  if (plan.late_arguments) {
    arguments += (arguments.empty() ? "" : ", ") + plan.late_arguments();
  }
  lines.push_back(plan.name.empty() ? arguments : plan.name + '(' + arguments + ')');
}

}  // namespace

recipe::recipe(std::string stage_name, const run_type& output, std::vector<shared_recipe> sources)
    : name(std::move(stage_name)), type(&output), inputs(std::move(sources)) {
  for (const shared_recipe& source : inputs) {
    live = live || source->live;
    waits = waits || source->waits;
    has_calls = has_calls || source->has_calls;
    refusal = refusal != nullptr ? refusal : source->refusal;
    random_stages += source->random_stages;
    if (numbers.stride == 1) {
      numbers = source->numbers;
    }
  }
}

recipe::recipe(std::string stage_name, const shared_recipe& source)
    : recipe(std::move(stage_name), *source->type, {source}) {}

void recipe::keep_index_and_size() {
  indexed = input().indexed;
  size = [source = inputs.front()] { return size_of(*source); };
}

void recipe::is_random(std::uint64_t its_seed) {
  seed_key = derive_key(derive_key(0, its_seed), random_stages);
  ++random_stages;
}

std::uint64_t recipe::random_key(std::uint64_t path) const noexcept {
  return derive_key(seed_key, path);
}

shared_recipe share(recipe made) { return std::make_shared<const recipe>(std::move(made)); }

std::optional<std::uint64_t> size_of(const recipe& plan) {
  return plan.size ? plan.size() : std::nullopt;
}

task<void> prepare_chain(const recipe& plan) {
  for (const shared_recipe& source : plan.inputs) {
    co_await prepare_chain(*source);
  }
  if (plan.prepare) {
    co_await plan.prepare();
  }
}

std::vector<std::string> fingerprint(const recipe& plan) {
  std::vector<std::string> lines;
  describe_chain(plan, follows_a_shard(plan), lines);
  return lines;
}

}  // namespace levada::detail
