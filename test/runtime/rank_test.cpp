#include <list>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <levada/base/rank.hpp>
#include <levada/runtime/simulation.hpp>
#include <levada/stages/collect.hpp>
#include <levada/stages/range.hpp>
#include <levada/stages/shard.hpp>

#include "runtime/support.hpp"
#include "support/levada_test.hpp"

BOOST_AUTO_TEST_SUITE(ranks)

namespace {

/// Puts `settings` of the form "NAME=value NAME=value" in force, and those of no other launcher.
std::list<levada::test::scoped_variable> launch_with(const std::string& settings) {
  std::list<levada::test::scoped_variable> variables;
  for (const char* name : {"RANK", "WORLD_SIZE", "TORCHELASTIC_RUN_ID", "OMPI_COMM_WORLD_RANK",
                           "OMPI_COMM_WORLD_SIZE", "PMI_RANK", "PMI_SIZE", "SLURM_JOB_ID",
                           "SLURM_PROCID", "SLURM_NTASKS", "SLURM_STEP_NUM_TASKS"}) {
    const std::string key = fmt::format(" {}=", name);
    std::string value;
    if (const std::size_t at = (' ' + settings).find(key); at != std::string::npos) {
      std::istringstream(settings.substr(at + key.size() - 1)) >> value;
    }
    variables.emplace_back(name, value.c_str());
  }
  return variables;
}

/// The rank, or the error.
std::string rank_under(const std::string& settings) {
  const auto variables = launch_with(settings);
  try {
    const auto [rank, world] = levada::rank_from_environment();
    return fmt::format("{} of {}", rank, world);
  } catch (const levada::usage_error& refusal) {
    return refusal.what();
  }
}

void expect_ranks(std::initializer_list<std::pair<std::string, std::string>> cases) {
  for (const auto& [settings, expected] : cases) {
    BOOST_TEST_INFO(settings);
    BOOST_TEST(rank_under(settings) == expected);
  }
}

const std::string open_mpi = " OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8";
const std::string torchrun = " RANK=9 WORLD_SIZE=16 TORCHELASTIC_RUN_ID=none";
const std::string batch_script = " SLURM_JOB_ID=77 SLURM_PROCID=0 SLURM_NTASKS=8";
const std::string srun = " SLURM_JOB_ID=77 SLURM_PROCID=1 SLURM_NTASKS=8 SLURM_STEP_NUM_TASKS=2";

}  // namespace

BOOST_AUTO_TEST_CASE(each_launcher_gives_its_rank) {
  expect_ranks({{"", "0 of 1"},
                {open_mpi, "5 of 8"},
                {"PMI_RANK=2 PMI_SIZE=3", "2 of 3"},
                {srun, "1 of 2"},
                {"SLURM_PROCID=3 SLURM_NTASKS=4", "3 of 4"},
                {torchrun, "9 of 16"},
                {"RANK=0 WORLD_SIZE=2", "0 of 2"}});
}

BOOST_AUTO_TEST_CASE(a_batch_script_without_srun_is_alone) {
  expect_ranks({{batch_script, "0 of 1"}, {"SLURM_JOB_ID=77 SLURM_NTASKS=8", "0 of 1"}});
}

BOOST_AUTO_TEST_CASE(the_inner_launcher_counts) {
  expect_ranks({{batch_script + open_mpi, "5 of 8"},
                {srun + open_mpi, "5 of 8"},
                {srun + " PMI_RANK=1 PMI_SIZE=2" + open_mpi, "5 of 8"},
                {srun + " PMI_RANK=6 PMI_SIZE=8", "6 of 8"},
                {srun + torchrun, "9 of 16"},
                {open_mpi + torchrun, "9 of 16"},
                {srun + " WORLD_SIZE=2", "1 of 2"},
                {open_mpi + " RANK=5 WORLD_SIZE=8", "5 of 8"}});
}

BOOST_AUTO_TEST_CASE(inconsistent_values_are_refused_by_name) {
  const std::string advice = "; unset the one that is stale";
  expect_ranks({{"RANK=1", "RANK and WORLD_SIZE must be set together, but only RANK is"},
                {"PMI_SIZE=2", "PMI_RANK and PMI_SIZE must be set together, but only PMI_SIZE is"},
                {"RANK=4 WORLD_SIZE=4", "RANK must be below WORLD_SIZE, which is 4, but is 4"},
                {"RANK=0 WORLD_SIZE=0", "RANK must be below WORLD_SIZE, which is 0, but is 0"},
                {"RANK=-1 WORLD_SIZE=4", "RANK must be a whole number, but is \"-1\""},
                {"RANK=1 WORLD_SIZE=4x", "WORLD_SIZE must be a whole number, but is \"4x\""},
                {srun + " RANK=0 WORLD_SIZE=2",
                 "RANK must agree with SLURM_PROCID, which is 1, but is 0" + advice},
                {open_mpi + " PMI_RANK=5 PMI_SIZE=6",
                 "PMI_SIZE must agree with OMPI_COMM_WORLD_SIZE, which is 8, but is 6" + advice}});
}

BOOST_AUTO_TEST_CASE(shard_without_arguments_takes_the_rank_of_the_process) {
  using numbers = std::vector<std::int64_t>;
  const auto share_of = [](const auto& stage) {
    return levada::simulation().block_on(levada::collect(levada::range(14) | stage));
  };
  const auto launched = launch_with(open_mpi);
  BOOST_TEST(share_of(levada::shard()) == (numbers{5, 13}));
  BOOST_TEST(share_of(levada::shard({.last_round = levada::last_round::drop})) == numbers{5});
  const auto alone = launch_with("");
  BOOST_TEST(share_of(levada::shard()).size() == 14U);
}

BOOST_AUTO_TEST_SUITE_END()
