#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include <levada/async/task.hpp>
#include <levada/base/natural.hpp>
#include <levada/reader/detail/call_gate.hpp>
#include <levada/reader/detail/recipe.hpp>
#include <levada/reader/detail/run.hpp>

namespace levada::detail {

/// What turns each element into one other. Exactly one of the functions is set. Either consumes
/// from the front of `in` and appends to `out`; a throw consumes the element that failed.
/// They may be called from several threads at once.
struct element_work {
  /// For `count` elements, or fewer once `out` is full. `keys` has one for each of them, if the
  /// stage has keys.
  std::function<void(run& in, run& out, std::size_t count, const std::uint64_t* keys,
                     call_gate& gate)>
      plain;
  /// For one element.
  std::function<task<void>(run& in, run& out, std::uint64_t key, call_gate& gate)> awaited;
  /// As `plain`, for calls that another thread makes. It may stop early, but consumes at least one.
  std::function<task<void>(run& in, run& out, std::size_t count, const std::uint64_t* keys,
                           call_gate& gate)>
      awaited_run;

  /// Calls `awaited`, and consumes the element even if moving it into the call throws.
  task<void> start(run& in, run& out, std::uint64_t key, call_gate& gate) const;
};

/// Gives the key of the element with an ordinal. Ordinals only rise.
using key_source = std::function<std::uint64_t(std::uint64_t ordinal)>;

struct read_ahead_options {
  /// The most elements held, finished or not. `automatic` is four runs for each parallel call.
  natural window = automatic;
  /// The most bytes held, apart from the stream's limit.
  natural most_bytes = automatic;
  /// Calls at once. `automatic` follows the load, up to the executor's threads.
  natural parallel = 1;
  bool ordered = true;
  /// Null to hand elements on as they are. It must outlive the stage.
  const element_work* work = nullptr;
  /// Makes the keys for `work`, given the input once it is open.
  std::function<key_source(const stage& input)> keys = nullptr;
  /// Where the time of the input goes. By default it is an activity of its own.
  std::shared_ptr<time_account> input_time = nullptr;
};

/// A stage that runs `input` on another task and queues its elements, within the memory limit:
/// the engine of `prefetch`, parallel `map` and the lanes of `interleave`. Its positions are its
/// input's. With `start_now` it reads before it is asked.
std::unique_ptr<stage> open_read_ahead(const opening& how, const opening& input,
                                       const read_ahead_options& options, bool start_now = false);

}  // namespace levada::detail
