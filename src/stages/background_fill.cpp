#include "stages/background_fill.hpp"

#include <levada/async/time.hpp>

namespace levada::detail {

task<background_fill::outcome> background_fill::until(time_point deadline, stage& source,
                                                      std::size_t demand) {
  if (!under_way_ && source.ready().empty()) {
    fibers_.spawn(fill(source, demand));
    under_way_ = true;
  }
  if (under_way_) {
    const bool done = co_await done_.wait_until(deadline, "a live source");
    if (!done) {
      co_return outcome::timed_out;
    }
    under_way_ = false;
  }
  if (failure_) {
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }
  co_return source.ready().empty() ? outcome::ended : outcome::ready;
}

task<void> background_fill::fill(stage& source, std::size_t demand) {
  try {
    co_await source.fill(demand);
  } catch (...) {
    failure_ = std::current_exception();
  }
  arrival_ = co_await levada::now();
  done_.set();
}

}  // namespace levada::detail
