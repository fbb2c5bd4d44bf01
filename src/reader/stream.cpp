#include <levada/reader/stream.hpp>

namespace levada::detail {

void throw_empty_stream() { throw usage_error("this stream was moved from"); }

task<void> consume_runs(stream_core& source, const std::function<task<bool>(run&)>& take) {
  std::exception_ptr failure;
  try {
    for (bool more = true; more;) {
      more = co_await source.refill();
      if (more) {
        more = co_await take(source.ready());
      }
    }
  } catch (...) {
    failure = std::current_exception();
  }
  co_await source.close();
  if (failure) {
    std::rethrow_exception(failure);
  }
}

}  // namespace levada::detail
