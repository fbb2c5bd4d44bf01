#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include <levada/async/executor.hpp>
#include <levada/async/task.hpp>
#include <levada/base/trace.hpp>
#include <levada/channel/channel.hpp>
#include <levada/reader/detail/call_gate.hpp>
#include <levada/reader/detail/memory_budget.hpp>
#include <levada/reader/detail/pauses.hpp>

namespace levada::detail {

class retry_tally;
class shortcut_list;
class stream_context;
struct processor_time;

struct nested_in {
  stream_context& outer;
};

/// What all the stages of one stream share.
class stream_context {
  // Empty in a nested context.
  std::optional<call_gate> own_gate_;
  std::optional<memory_budget> own_memory_;

 public:
  stream_context(natural memory_limit, const levada::trace* timeline);
  /// For a chain that is drained apart from its running stream, whose gate and memory it shares.
  explicit stream_context(nested_in within);

  /// Asks the sources to stop. From any thread.
  void drain() noexcept;
  [[nodiscard]] bool draining() const noexcept { return draining_.load(); }
  /// A channel that carries nothing, and closes at `drain`: for a source that waits.
  [[nodiscard]] receiver<char>& drained() noexcept { return drained_; }
  /// Awaits `work`, but cancels it at a drain. False if that has happened.
  task<bool> unless_drained(task<void> work);

  /// An account for an activity of the stream, of which `width` parts can run at once.
  [[nodiscard]] std::shared_ptr<time_account> new_activity(natural width) const;

  detail::executor* executor = nullptr;  ///< Set when the stream starts.
  call_gate& gate;
  memory_budget& memory;
  pause_list pauses;
  /// Set if the consumer acknowledges each element, so that a resume must not repeat its calls.
  std::shared_ptr<shortcut_list> shortcuts;
  std::optional<levada::trace> trace;
  std::shared_ptr<retry_tally> retries;
  std::shared_ptr<processor_time> time;
  /// How many more files than usual its readers have open ahead, all together.
  std::atomic<std::uint64_t> extra_files{0};
  /// Why checkpoints are refused, if a chain that was made on the way says so.
  std::atomic<const char*> late_refusal{nullptr};
  /// Only the rest of a record is wanted, so a source of bytes should take one at a time.
  std::atomic<bool> wants_single_bytes{false};

 private:
  using drain_channel = std::pair<sender<char>, receiver<char>>;

  stream_context(natural memory_limit, drain_channel ends);
  stream_context(stream_context& outer, drain_channel ends);

  std::atomic<bool> draining_{false};
  sender<char> drain_;
  receiver<char> drained_;
};

}  // namespace levada::detail
