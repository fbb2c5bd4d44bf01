#include <levada/reader/stream.hpp>

namespace levada::detail {

void throw_empty_stream() { throw usage_error("this stream was moved from"); }

task<void> consume_runs(stream_core& source, const std::function<task<bool>(run&)>& take) {
  return source.consume(take);
}

}  // namespace levada::detail
