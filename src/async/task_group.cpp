#include <mutex>
#include <vector>

#include <levada/async/task_group.hpp>

namespace levada {

task_group::task_group(detail::executor& runner, task_group_options options)
    : members_(runner), free_places_(detail::at_least_one(options.limit, "a task group's limit")) {}

task<void> task_group::run(task<void> body, std::source_location where) {
  std::vector<task<void>> first;
  first.push_back(std::move(body));
  return members_.run(std::move(first), where);
}

// A child that fails keeps its place, so that no other starts before the group is cancelled.
task<void> task_group::hold_place(task<void> child) {
  co_await std::move(child);
  free_place();
}

void task_group::free_place() noexcept {
  std::unique_lock lock(lock_);
  while (!waiting_.empty()) {
    spawn_awaiter& next = waiting_.pop_front();
    if (next.self_->claim()) {
      next.admitted_ = true;
      lock.unlock();
      next.self_->wake();
      return;
    }
  }
  ++free_places_;
}

bool task_group::spawn_awaiter::suspend(detail::fiber& self) {
  if (self.cancel_requested()) {
    detail::throw_cancelled();
  }
  {
    const std::lock_guard lock(group_->lock_);
    if (group_->free_places_ == 0) {
      self_ = &self;
      self.site = {"a place in a task group", where_};
      group_->waiting_.push_back(*this);
      return self.arm_and_park();
    }
    --group_->free_places_;
  }
  admitted_ = true;
  return self.spend();
}

void task_group::spawn_awaiter::await_resume() {
  if (!admitted_) {
    const std::lock_guard lock(group_->lock_);
    unlink();
    detail::throw_cancelled();
  }
  group_->members_.spawn(group_->hold_place(std::move(child_)));
}

}  // namespace levada
