#include <algorithm>

#include <levada/async/time.hpp>

namespace levada::detail {

time_point sleep_awaiter::deadline(time_point start) const noexcept {
  return std::max(timer_.deadline, deadline_after(start, delay_));
}

bool sleep_awaiter::suspend(fiber& self) noexcept {
  self_ = &self;
  self.site = {"a timer", where_};
  if (!self.arm()) {
    return false;
  }
  timer_.deadline = deadline(self.executor().now());
  timer_.target = &self;
  self.executor().start_timer(timer_);
  return self.park();
}

void sleep_awaiter::await_resume() {
  if (timer_.target != nullptr) {
    self_->executor().stop_timer(timer_);
  }
  if (self_->interrupted()) {
    throw_cancelled();
  }
}

}  // namespace levada::detail
