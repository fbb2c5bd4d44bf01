#pragma once

#include <levada/async/signal.hpp>

namespace levada::detail {

/// The process's real signals, by way of Asio.
class process_signals final : public signal_service {
 public:
  std::unique_ptr<signal_listener> listen(executor& runner, signal_mask wanted) override;
};

}  // namespace levada::detail
