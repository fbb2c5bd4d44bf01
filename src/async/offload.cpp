#include <levada/async/offload.hpp>

namespace levada::detail {

bool offload_awaiter::suspend(fiber& self) {
  if (self.cancel_requested()) {
    throw_cancelled();
  }
  self_ = &self;
  self.site = {"an offloaded call", where_};
  static_cast<void>(self.arm(wait_mode::uninterruptible));
  self.executor().offload(*this);
  return self.park();
}

void offload_awaiter::run() noexcept {
  try {
    if (self_->cancel_requested()) {
      throw_cancelled();
    }
    call_(function_);
  } catch (...) {
    failure_ = std::current_exception();
  }
  if (self_->claim()) {
    self_->wake();
  }
}

void offload_awaiter::await_resume() {
  if (failure_) {
    std::rethrow_exception(std::exchange(failure_, {}));
  }
}

}  // namespace levada::detail
