#include "runtime/simulated_signals.hpp"

#include <levada/async/event.hpp>

namespace levada::detail {

struct simulated_signals::listener : list_link {
  signal_mask wanted = 0;
  int received = 0;
  event arrived;
};

task<int> simulated_signals::wait(signal_mask wanted) {
  listener self;
  self.wanted = wanted;
  listeners_.push_back(self);
  try {
    co_await self.arrived.wait("a signal");
  } catch (const cancelled&) {
    if (self.linked()) {
      self.unlink();
      throw;
    }
  }
  co_return self.received;
}

bool simulated_signals::raise(int number) {
  const signal_mask raised = mask_of_signal(number);
  bool caught = false;
  listeners_.for_each([&](listener& each) {
    if ((each.wanted & raised) != 0) {
      each.unlink();
      each.received = number;
      each.arrived.set();
      caught = true;
    }
  });
  return caught;
}

}  // namespace levada::detail
