#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <string_view>

#include <fmt/format.h>

#include <levada/base/error.hpp>
#include <levada/base/rank.hpp>

namespace levada {
namespace {

/// Empty for a variable that is not set.
std::string_view launcher_setting(const char* name) {
  const char* const setting = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return setting != nullptr ? setting : "";
}

bool launcher_sets(const char* name) { return !launcher_setting(name).empty(); }

struct rank_variable {
  rank_variable() = default;

  explicit rank_variable(const char* variable) : name(variable) {
    const std::string_view text = launcher_setting(name);
    if (text.empty()) {
      return;
    }
    const auto [end, failure] = std::from_chars(text.begin(), text.end(), value.emplace());
    if (failure != std::errc() || end != text.end()) {
      throw usage_error(fmt::format("{} must be a whole number, but is \"{}\"", name, text));
    }
  }

  void require_same_as(const rank_variable& other) const {
    if (value && value != other.value) {
      throw usage_error(
          fmt::format("{} must agree with {}, which is {}, but is {}; unset the one that is stale",
                      name, other.name, other.value.value(), *value));
    }
  }

  const char* name = "";
  std::optional<std::uint64_t> value;
};

/// What one launcher's variables say.
struct rank_claim {
  rank_claim() = default;
  rank_claim(const char* rank_name, const char* world_name) : rank(rank_name), world(world_name) {}

  [[nodiscard]] bool complete() const noexcept { return rank.value && world.value; }

  [[nodiscard]] bool same_as(const rank_claim& other) const noexcept {
    return rank.value == other.rank.value && world.value == other.world.value;
  }

  void refuse_half() const {
    if (rank.value || world.value) {
      throw usage_error(fmt::format("{} and {} must be set together, but only {} is", rank.name,
                                    world.name, rank.value ? rank.name : world.name));
    }
  }

  [[nodiscard]] process_rank checked() const {
    const process_rank found{.rank = rank.value.value(), .world = world.value.value()};
    if (found.rank >= found.world) {
      throw usage_error(fmt::format("{} must be below {}, which is {}, but is {}", rank.name,
                                    world.name, found.world, found.rank));
    }
    return found;
  }

  rank_variable rank;
  rank_variable world;
};

rank_claim claim_of_slurm() {
  if (launcher_sets("SLURM_STEP_NUM_TASKS")) {
    return {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"};
  }
  // A job's own script is told that it is task 0 of those asked for, yet it runs alone.
  return launcher_sets("SLURM_JOB_ID") ? rank_claim() : rank_claim("SLURM_PROCID", "SLURM_NTASKS");
}

}  // namespace

process_rank rank_from_environment() {
  const rank_claim torch("RANK", "WORLD_SIZE");
  if (torch.complete() && launcher_sets("TORCHELASTIC_RUN_ID")) {
    return torch.checked();  // It is torchrun itself, which the others start once a node.
  }
  const rank_claim slurm = claim_of_slurm();
  const std::array claims{rank_claim("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
                          rank_claim("PMI_RANK", "PMI_SIZE"), slurm, torch};
  const auto chosen = std::ranges::find_if(claims, &rank_claim::complete);
  if (chosen == claims.end()) {
    std::ranges::for_each(claims, &rank_claim::refuse_half);
    return {};
  }
  for (const rank_claim& other : claims) {
    // In a Slurm job, an MPI launcher starts its helpers with srun, whose numbers then linger.
    if (&other == &claims.back() || !other.same_as(slurm)) {
      other.rank.require_same_as(chosen->rank);
      other.world.require_same_as(chosen->world);
    }
  }
  return chosen->checked();
}

}  // namespace levada
