#include <algorithm>
#include <cstring>

#include <levada/reader/run.hpp>

namespace levada::detail {

run::~run() {
  clear();
  ::operator delete(storage_, std::align_val_t{type_->alignment});
}

void run::swap(run& other) noexcept {
  std::swap(type_, other.type_);
  std::swap(storage_, other.storage_);
  std::swap(head_, other.head_);
  std::swap(tail_, other.tail_);
  std::swap(capacity_, other.capacity_);
}

void run::relocate(void* to, void* from, std::size_t count) const noexcept {
  if (type_->relocate != nullptr) {
    type_->relocate(to, from, count);
  } else if (count != 0) {
    std::memcpy(to, from, count * type_->size);
  }
}

void run::make_room(std::size_t count) {
  const std::size_t held = size();
  // Sliding down only when the two places do not overlap also keeps its cost amortised.
  if (held + count <= capacity_ && held <= head_) {
    relocate(storage_, at(0), held);
  } else {
    const std::size_t capacity = std::max(held + count, 2 * held);
    const std::align_val_t alignment{type_->alignment};
    void* const storage = ::operator new(capacity * type_->size, alignment);
    relocate(storage, at(0), held);
    ::operator delete(std::exchange(storage_, storage), alignment);
    capacity_ = capacity;
  }
  head_ = 0;
  tail_ = held;
}

void run::move_to(run& target, std::size_t count) {
  if (count == size() && target.empty()) {
    swap(target);
    return;
  }
  relocate(target.room(count), at(0), count);
  target.commit(count);
  head_ += count;
}

void run::extract(std::size_t index, run& target) {
  relocate(target.room(1), at(index), 1);
  target.commit(1);
}

void run::refill(std::size_t gap, run& source) noexcept {
  relocate(at(gap), source.at(0), 1);
  ++source.head_;
}

void run::close_gap(std::size_t gap) noexcept {
  --tail_;
  if (gap != size()) {
    relocate(at(gap), at(size()), 1);
  }
}

void run::drop(std::size_t count) noexcept {
  if (type_->destroy != nullptr) {
    type_->destroy(at(0), count);
  }
  head_ += count;
}

}  // namespace levada::detail
