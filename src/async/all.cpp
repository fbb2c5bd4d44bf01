#include <exception>

#include <levada/async/all.hpp>
#include <levada/async/fiber_group.hpp>

namespace levada::detail {

task<void> run_all(std::vector<task<void>> children, std::source_location where) {
  const fiber& self = co_await this_fiber();
  fiber_group group(self.executor());
  if (self.cancel_requested()) {
    throw_cancelled();
  }
  std::exception_ptr failure;
  try {
    for (task<void>& child : children) {
      group.spawn(std::move(child));
    }
  } catch (...) {
    failure = std::current_exception();
  }
  if (failure) {
    children.clear();
    co_await group.stop();
    std::rethrow_exception(failure);
  }
  co_await group.join(where);
}

}  // namespace levada::detail
