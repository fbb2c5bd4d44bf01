#pragma once

#include <levada/async/signal.hpp>
#include <levada/base/intrusive_list.hpp>

namespace levada::detail {

/// Signals that a test raises, and that never leave the simulation. For its thread alone.
class simulated_signals final : public signal_service {
 public:
  task<int> wait(signal_mask wanted) override;

  /// False if no task waits for the signal.
  bool raise(int number);

 private:
  struct listener;

  intrusive_list<listener> listeners_;
};

}  // namespace levada::detail
