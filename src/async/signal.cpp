#include <csignal>
#include <string>

#include <levada/async/signal.hpp>

namespace levada::detail {

signal_mask mask_of_signal(int number) {
  if (number < 1 || number > highest_signal || number == SIGKILL || number == SIGSTOP) {
    throw usage_error("a signal must be one that can be caught, but is " + std::to_string(number));
  }
  return signal_mask{1} << static_cast<unsigned>(number - 1);
}

task<int> wait_for_any_of(signal_mask wanted) {
  const fiber& self = co_await this_fiber();
  auto& signals = static_cast<signal_service&>(self.executor().find_service(service_slot::signals));
  co_return co_await signals.wait(wanted);
}

}  // namespace levada::detail
