#include <levada/runtime/blocking_stream.hpp>
#include <levada/runtime/runtime.hpp>

namespace levada::detail {

bool refill_blocking(runtime& runner, stream_core& source) {
  refuse_on_runtime_thread("iterate");
  // The hand-over between the threads is not the consumer's own work.
  const auto tell = [&](void (stream_core::*note)(executor&) noexcept) {
    const stream_core::turn mine(source);
    (source.*note)(runner.executor());
  };
  tell(&stream_core::consumer_rests);
  const bool more = runner.block_on(source.refill());
  if (more) {
    tell(&stream_core::consumer_works);
  }
  return more;
}

void close_blocking(runtime& runner, stream_core& source) { runner.block_on(source.close()); }

}  // namespace levada::detail
