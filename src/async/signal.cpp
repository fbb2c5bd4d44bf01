#include <csignal>
#include <string>

#include <levada/async/race.hpp>
#include <levada/async/signal.hpp>

namespace levada::detail {
namespace {

std::unique_ptr<signal_listener> listen_on(executor& runner, signal_mask wanted) {
  auto& signals = static_cast<signal_service&>(runner.find_service(service_slot::signals));
  return signals.listen(runner, wanted);
}

task<void> pass_signals(signal_listener& listener, const std::function<void(int)>& handler) {
  while (true) {
    const int number = co_await listener.next();
    handler(number);
  }
}

}  // namespace

signal_mask mask_of_signal(int number) {
  if (number < 1 || number > highest_signal || number == SIGKILL || number == SIGSTOP) {
    throw usage_error("a signal must be one that can be caught, but is " + std::to_string(number));
  }
  return signal_mask{1} << static_cast<unsigned>(number - 1);
}

task<int> wait_for_any_of(signal_mask wanted) {
  const fiber& self = co_await this_fiber();
  const std::unique_ptr<signal_listener> listener = listen_on(self.executor(), wanted);
  co_return co_await listener->next();
}

task<void> handle_signals(task<void> work, std::function<void(int)> handler, signal_mask wanted) {
  const fiber& self = co_await this_fiber();
  const std::unique_ptr<signal_listener> listener = listen_on(self.executor(), wanted);
  co_await levada::race(pass_signals(*listener, handler), std::move(work));
}

}  // namespace levada::detail
