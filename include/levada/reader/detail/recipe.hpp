#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <levada/async/task.hpp>
#include <levada/reader/detail/run.hpp>

namespace levada::detail {

class file_sizes;
class stage;
struct opening;
struct stage_recipe;

using shared_recipe = std::shared_ptr<const stage_recipe>;

/// The most stages between a source and the consumer. Opening, saving and destroying a chain
/// recurse over its stages, and this many fit in a stack of 8 MiB, even without optimisation.
inline constexpr std::size_t deepest_chain = 4096;

/// Throws a `usage_error` if `depth` is more than `deepest_chain`.
void require_depth(std::size_t depth);

/// How a stage shows in a checkpoint's fingerprint.
enum class identity_role : unsigned char {
  fixed,        ///< By its name and arguments.
  invisible,    ///< Not at all: it changes neither output nor positions.
  elementwise,  ///< Like `fixed`, and it may follow a shard that resumes on other ranks.
  batch,        ///< Without its arguments, when it follows such a shard.
  shard,        ///< Without its arguments, when only the three roles above follow it.
  limit,        ///< Like `fixed`, and it may follow `lanes` that resume on other ranks.
  lanes,        ///< With its rank, and whether the checkpoints of the ranks can be merged.
};

/// Whether a stage is, or follows, a `mix` whose weights may change at a resume.
enum class reweighing : unsigned char {
  none,
  logged,    ///< Its `weight_log` covers all its elements.
  reopened,  ///< Its log may not cover earlier elements, so no later stage may hold any.
};

/// Element k of a stage was element `offset + k * stride` before any sharding.
struct numbering {
  std::uint64_t offset = 0;
  std::uint64_t stride = 1;

  [[nodiscard]] std::uint64_t of(std::uint64_t ordinal) const noexcept {
    return offset + (ordinal * stride);
  }
};

/// What a `reader` is, less its type: an immutable description of one stage and its inputs.
struct stage_recipe {
  /// Takes over from `sources` what holds for a whole chain. The stage is not indexed, and its
  /// size is unknown, until it says otherwise.
  stage_recipe(std::string stage_name, const run_type& output, std::vector<shared_recipe> sources);

  /// Of the same type as `source`.
  stage_recipe(std::string stage_name, const shared_recipe& source);

  [[nodiscard]] const stage_recipe& input(std::size_t index = 0) const { return *inputs[index]; }

  /// Declares that element k comes from the input's element k alone.
  void keep_index_and_size();

  /// Declares that the stage must see its input's elements even to skip its own.
  void reads_what_it_skips() noexcept;

  /// Declares that a resume makes the input again from its start.
  void replays_from_start() noexcept;

  /// Declares that it opens inputs on the way, and not all at its start.
  void opens_inputs_late() noexcept;

  /// Sets `reweighs`. Throws a `usage_error` if it is set already.
  void reweigh(reweighing how);

  /// The key of this stage's random numbers in the epoch `path`, once `is_random()` was called.
  [[nodiscard]] std::uint64_t random_key(std::uint64_t path) const noexcept;
  void is_random(std::uint64_t its_seed);

  /// Empty for a stage that a user did not write, which statistics count with the next.
  std::string name;
  /// Everything that decides the output, and nothing else. Part of the checkpoint format.
  std::string arguments;
  /// For a source of files: their count, names and sizes, as one stream has found them.
  std::function<std::string(file_sizes&)> describe_files;
  identity_role role = identity_role::fixed;
  /// What to try when this stage is the bottleneck.
  const char* advice = nullptr;

  const run_type* type;
  std::vector<shared_recipe> inputs;

  /// Makes the running stage, without waiting and without starting anything.
  std::function<std::unique_ptr<stage>(const opening&)> open;
  /// Optional work before any `open`, such as a scan. It is called for each stream, from any
  /// thread and perhaps at once, so it keeps its own result. A failure ends the stream.
  /// It is given the opening of the whole chain.
  std::function<task<void>(const opening&)> prepare;
  /// For an indexed stage, it has a value once `prepare` has run.
  std::function<std::optional<std::uint64_t>()> size;

  /// For a source that parses to columns: the same source with references to rows as its elements,
  /// and the function with which `batch` gathers those. So no record is made on the way.
  shared_recipe rows;
  void (*gather_rows)(run& references, std::size_t count, run& out) = nullptr;

  /// It can be opened with a `selection`.
  bool indexed = false;
  /// A channel or a pipe feeds it, so nothing may be taken before it is asked for.
  bool live = false;
  /// Its next element may be long in coming, so what is at hand must not wait for it.
  bool waits = false;
  /// Skipping one of its elements may save a call of a user's function.
  bool has_calls = false;
  /// Skipping one of its elements makes such calls all the same, as after `map | filter`.
  bool skip_is_costly = false;
  /// It is, or follows, a `map` of a coroutine or of another language's function. Such a call may
  /// fail for an element in one pass only.
  bool awaits_calls = false;
  /// Between two of its elements, it needs none of the input's earlier ones. Not inherited.
  bool holds_nothing = false;
  /// It cannot be replayed from an earlier mark, so it and later stages save one for each element.
  bool stepwise = false;
  /// It gives other elements each time, so it can continue but not repeat. It is also `stepwise`.
  bool varies = false;
  /// Its first elements may be gone by the time of a resume.
  bool forgets_start = false;
  /// Its source has a user's cursor, and the elements before that may have changed.
  bool has_cursor = false;
  /// It holds elements, but reads its input only within its own calls. Not inherited.
  bool holds_in_step = false;
  /// It, and the stages before it, give one order in all epochs. Not inherited.
  bool fixes_order = false;
  /// Each of its runs waits for another language's interpreter, so runs must be long to pay for it.
  bool needs_long_runs = false;
  /// Its elements come from files, through no function of a user's. So nobody can tell when they
  /// are made, and a later stage may work ahead. Not inherited.
  bool only_reads_files = false;
  reweighing reweighs = reweighing::none;
  /// Why it cannot be checkpointed, or null.
  const char* refusal = nullptr;
  std::size_t depth = 1;  ///< Counts this stage and those of its deepest input.
  numbering numbers;
  std::uint64_t random_stages = 0;
  std::uint64_t seed_key = 0;
};

shared_recipe share(stage_recipe made);

/// The size of a stage, where it is known.
std::optional<std::uint64_t> size_of(const stage_recipe& recipe);

/// Runs `prepare` for the whole chain of `how`, sources first. False if a drain has cut that short.
task<bool> prepare_chain(const opening& how);

/// One line for each stage that decides the output, sources first.
std::vector<std::string> fingerprint(const stage_recipe& recipe, file_sizes& sizes);
/// The same with the files as they are now.
std::vector<std::string> fingerprint(const stage_recipe& recipe);

}  // namespace levada::detail
