#include "runtime/process_signals.hpp"

#include <boost/asio/signal_set.hpp>

#include <levada/runtime/asio.hpp>

namespace levada::detail {

task<int> process_signals::wait(signal_mask wanted) {
  const fiber& self = co_await this_fiber();
  boost::asio::signal_set signals(context_of(self.executor()));
  for (int number = 1; wanted != 0; ++number, wanted >>= 1U) {
    if ((wanted & 1U) != 0) {
      signals.add(number);
    }
  }
  co_return co_await signals.async_wait(use_task);
}

}  // namespace levada::detail
