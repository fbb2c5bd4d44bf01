#include <string>

#include <levada/base/error.hpp>
#include <levada/channel/broadcast.hpp>

namespace levada::detail {

broadcast_core::broadcast_core(std::size_t capacity)
    : unread_(at_least_one(capacity, "a broadcast's capacity")) {}

std::size_t broadcast_core::add_subscriber() {
  std::size_t subscriber = 0;
  update([&] {
    subscriber = positions_.size();
    positions_.push_back(sent_);
  });
  return subscriber;
}

void broadcast_core::subscriber_left(std::size_t subscriber) noexcept {
  update([&] { deserter_ = deserter_.value_or(subscriber); });
}

void broadcast_core::finish(std::exception_ptr failure) noexcept {
  update([&] {
    if (!std::exchange(closed_, true)) {
      failure_ = std::move(failure);
    }
  });
}

bool broadcast_core::can_send() const noexcept {
  return unread_[sent_ % unread_.size()] == 0 || closed_ || deserter_;
}

std::optional<std::size_t> broadcast_core::slot_to_fill() {
  // Only now has the one who left missed something, and the others must not take this for the end.
  if (deserter_ && !std::exchange(closed_, true)) {
    failure_ = std::make_exception_ptr(peer_left_error("subscriber " + std::to_string(*deserter_) +
                                                       " left its broadcast before the end"));
  }
  if (closed_) {
    return std::nullopt;
  }
  return sent_ % unread_.size();
}

void broadcast_core::filled() noexcept { unread_[sent_++ % unread_.size()] = positions_.size(); }

bool broadcast_core::can_receive(std::size_t subscriber) const noexcept {
  return positions_[subscriber] != sent_ || closed_;
}

std::optional<std::size_t> broadcast_core::slot_to_read(std::size_t subscriber) const {
  if (positions_[subscriber] != sent_) {
    return positions_[subscriber] % unread_.size();
  }
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  return std::nullopt;
}

void broadcast_core::read(std::size_t subscriber) noexcept {
  --unread_[positions_[subscriber]++ % unread_.size()];
}

}  // namespace levada::detail
