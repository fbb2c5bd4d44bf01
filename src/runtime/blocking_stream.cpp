#include <levada/runtime/blocking_stream.hpp>
#include <levada/runtime/runtime.hpp>

namespace levada::detail {

bool refill_blocking(runtime& runner, stream_core& source) {
  refuse_on_runtime_thread("iterate");
  return runner.block_on(source.refill());
}

void close_blocking(runtime& runner, stream_core& source) { runner.block_on(source.close()); }

}  // namespace levada::detail
