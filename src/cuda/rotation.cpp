#include "cuda/rotation.hpp"

#include <new>

#include <levada/async/offload.hpp>
#include <levada/async/task_fiber.hpp>

namespace levada::detail {
namespace {

task<void> free_off_the_runtime(std::unique_ptr<transfer_memory> memory) {
  fiber& self = co_await this_fiber();
  const cancellation_shield shield(self);
  const auto release = [&] { memory.reset(); };
  co_await levada::offload(release);
}

void dispose(std::unique_ptr<transfer_memory> memory) noexcept {
  executor* const runner = executor::running_here();
  if (memory != nullptr && runner != nullptr) {
    try {
      detach(*runner, free_off_the_runtime(std::move(memory)))->start();
    } catch (const std::bad_alloc&) {
      // It has been freed here instead.
    }
  }
}

}  // namespace

rotation::~rotation() {
  for (std::unique_ptr<transfer_memory>& memory : idle_) {
    dispose(std::move(memory));
  }
}

task<std::shared_ptr<transfer_memory>> rotation::lend(std::size_t size) {
  std::unique_ptr<transfer_memory> memory = take_idle();
  if (memory == nullptr || memory->bytes().size() < size) {
    const auto replace = [&] {
      // Where sizes vary, the spare quarter keeps replacements rare.
      const std::size_t capacity = memory == nullptr ? size : size + (size / 4);
      memory.reset();
      memory = allocate_(capacity);
    };
    try {
      co_await levada::offload(replace);
    } catch (...) {
      dispose(std::move(memory));
      throw;
    }
  }
  const auto give_back = [home = weak_from_this()](transfer_memory* lent) noexcept {
    std::unique_ptr<transfer_memory> returned(lent);
    returned->note_release();
    if (const std::shared_ptr<rotation> owner = home.lock()) {
      owner->keep_if_wanted(returned);
    }
    dispose(std::move(returned));
  };
  co_return std::shared_ptr<transfer_memory>(memory.release(), give_back);
}

std::unique_ptr<transfer_memory> rotation::take_idle() {
  const std::lock_guard lock(mutex_);
  if (++loans_ <= count_ || idle_.empty()) {
    return nullptr;
  }
  std::unique_ptr<transfer_memory> oldest = std::move(idle_.front());
  idle_.pop_front();
  return oldest;
}

void rotation::keep_if_wanted(std::unique_ptr<transfer_memory>& memory) noexcept {
  const std::lock_guard lock(mutex_);
  try {
    if (idle_.size() < count_) {
      idle_.push_back(std::move(memory));
    }
  } catch (const std::bad_alloc&) {
    // The caller frees it.
  }
}

}  // namespace levada::detail
