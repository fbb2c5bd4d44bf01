#include <levada/async/race.hpp>
#include <levada/reader/detail/context.hpp>

#include "reader/processor_time.hpp"
#include "reader/retry_tally.hpp"

namespace levada::detail {
namespace {

task<void> until_closed(const receiver<char>& channel) {
  [[maybe_unused]] const std::optional<char> nothing = co_await channel.receive();
}

}  // namespace

stream_context::stream_context(natural memory_limit, const levada::trace* timeline)
    : stream_context(memory_limit, levada::make_channel<char>(0)) {
  if (timeline != nullptr) {
    trace = *timeline;
  }
}

stream_context::stream_context(nested_in within)
    : stream_context(within.outer, levada::make_channel<char>(0)) {}

stream_context::stream_context(natural memory_limit, drain_channel ends)
    : gate(own_gate_.emplace()),
      memory(own_memory_.emplace(memory_limit)),
      retries(std::make_shared<retry_tally>()),
      time(std::make_shared<processor_time>()),
      drain_(std::move(ends.first)),
      drained_(std::move(ends.second)) {}

stream_context::stream_context(stream_context& outer, drain_channel ends)
    : executor(outer.executor),
      gate(outer.gate),
      memory(outer.memory),
      trace(outer.trace),
      retries(outer.retries),
      time(outer.time),
      drain_(std::move(ends.first)),
      drained_(std::move(ends.second)) {}

std::shared_ptr<time_account> stream_context::new_activity(natural width) const {
  return std::make_shared<activity_time>(time, width);
}

void stream_context::drain() noexcept {
  draining_.store(true);
  drain_.close();
}

task<bool> stream_context::unless_drained(task<void> work) {
  if (draining()) {
    co_return false;
  }
  const auto outcome = co_await levada::race(std::move(work), until_closed(drained_));
  co_return static_cast<bool>(std::get<0>(outcome));
}

}  // namespace levada::detail
