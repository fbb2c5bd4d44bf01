#include <levada/async/detail/fiber.hpp>

namespace levada::detail {

void fiber::charge_time_to(std::shared_ptr<time_account> account) noexcept {
  account_ = std::move(account);
  slice_->switch_to(account_, executor());
}

void fiber::slice::switch_to(const std::shared_ptr<time_account>& other,
                             detail::executor& clock) noexcept {
  const time_point now = clock.now();
  if (account) {
    account->add(now - since);
  }
  account = other;
  since = now;
}

}  // namespace levada::detail
