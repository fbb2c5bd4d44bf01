#include "runtime/process_signals.hpp"

#include <boost/asio/signal_set.hpp>

#include <levada/runtime/asio.hpp>

namespace levada::detail {
namespace {

class process_listener final : public signal_listener {
 public:
  process_listener(executor& runner, signal_mask wanted) : signals_(context_of(runner)) {
    for (int number = 1; wanted != 0; ++number, wanted >>= 1U) {
      if ((wanted & 1U) != 0) {
        signals_.add(number);
      }
    }
  }

  task<int> next() override { return signals_.async_wait(use_task); }

 private:
  boost::asio::signal_set signals_;
};

}  // namespace

std::unique_ptr<signal_listener> process_signals::listen(executor& runner, signal_mask wanted) {
  return std::make_unique<process_listener>(runner, wanted);
}

}  // namespace levada::detail
