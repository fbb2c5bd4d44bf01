#include <limits>
#include <string>

#include <levada/base/error.hpp>
#include <levada/base/natural.hpp>
#include <levada/channel/connector_core.hpp>

namespace levada::detail {

connector_core::connector_core(std::size_t producers, std::size_t consumers, std::size_t capacity)
    : capacity_(at_least_one(capacity, "a connector's capacity")),
      lanes_(at_least_one(producers, "a connector's number of producers")),
      epochs_told_(at_least_one(consumers, "a connector's number of consumers")),
      lanes_in_rotation_(producers) {
  const std::size_t most = std::numeric_limits<std::ptrdiff_t>::max() / producers;
  if (capacity > most) {
    throw usage_error("a connector's capacity must be at most " + std::to_string(most) +
                      ", but is " + std::to_string(capacity));
  }
}

void connector_core::require_open(std::size_t producer) const {
  if (lanes_[producer].closed) {
    throw usage_error("producer " + std::to_string(producer) +
                      " must not push or end an epoch after it has closed");
  }
}

void connector_core::end_epoch(std::size_t producer) {
  update([&] {
    require_open(producer);
    lanes_[producer].epoch_ends.push_back(lanes_[producer].pushed);
    find_next_element();
  });
}

void connector_core::finish(std::size_t producer, std::exception_ptr failure) noexcept {
  update([&] {
    if (!std::exchange(lanes_[producer].closed, true)) {
      lanes_[producer].failure = std::move(failure);
      find_next_element();
    }
  });
}

void connector_core::consumer_left(std::size_t consumer) noexcept {
  update([&] {
    if (!ended_ && !failure_) {
      failure_ = std::make_exception_ptr(
          peer_left_error("consumer " + std::to_string(consumer) +
                          " left its connector before the end of the stream"));
    }
  });
}

bool connector_core::can_push(std::size_t producer) const noexcept {
  const lane& own = lanes_[producer];
  return own.pushed - own.popped < capacity_ || own.closed || failure_;
}

std::size_t connector_core::slot_to_fill(std::size_t producer) const {
  require_open(producer);
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  return (producer * capacity_) + (lanes_[producer].pushed % capacity_);
}

bool connector_core::can_pop(std::size_t consumer) const noexcept {
  const lane& current = lanes_[lane_turn_];
  return (consumer == consumer_turn_ && current.popped != current.pushed) ||
         epochs_told_[consumer] != epochs_ended_ || ended_ || failure_;
}

connector_core::news connector_core::take_news(std::size_t consumer) {
  if (epochs_told_[consumer] != epochs_ended_) {
    ++epochs_told_[consumer];
    return news::end_of_epoch;
  }
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  return ended_ ? news::end_of_stream : news::element;
}

std::size_t connector_core::slot_to_empty() const noexcept {
  return (lane_turn_ * capacity_) + (lanes_[lane_turn_].popped % capacity_);
}

void connector_core::emptied() noexcept {
  ++lanes_[lane_turn_].popped;
  lane_turn_ = (lane_turn_ + 1) % lanes_.size();
  consumer_turn_ = (consumer_turn_ + 1) % epochs_told_.size();
  find_next_element();
}

/// Acts on the end of an epoch, close or failure that is next in the lane, if one is.
bool connector_core::leaves_rotation(lane& current) noexcept {
  if (!current.epoch_ends.empty() && current.epoch_ends.front() == current.popped) {
    current.epoch_ends.pop_front();
    another_epoch_ = true;
    return true;
  }
  if (current.closed && current.popped == current.pushed) {
    failure_ = current.failure;
    return true;
  }
  return false;
}

/// Moves the turn on to a lane that has an element next, or must be waited for.
void connector_core::find_next_element() noexcept {
  while (!ended_ && !failure_) {
    if (lanes_in_rotation_ != 0) {
      lane& current = lanes_[lane_turn_];
      if (current.in_rotation) {
        if (!leaves_rotation(current)) {
          return;
        }
        current.in_rotation = false;
        --lanes_in_rotation_;
      }
      lane_turn_ = (lane_turn_ + 1) % lanes_.size();
    } else if (std::exchange(another_epoch_, false)) {
      ++epochs_ended_;
      for (lane& each : lanes_) {
        each.in_rotation = true;
      }
      lanes_in_rotation_ = lanes_.size();
      lane_turn_ = 0;
      consumer_turn_ = 0;
    } else {
      ended_ = true;
    }
  }
}

}  // namespace levada::detail
