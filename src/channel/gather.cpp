#include <algorithm>
#include <string>

#include <levada/base/error.hpp>
#include <levada/channel/gather.hpp>

namespace levada::detail {

gather_core::gather_core(std::size_t contributors)
    : seats_(at_least_one(contributors, "a gather's number of contributors")) {}

void gather_core::finish(std::size_t contributor, std::exception_ptr failure) noexcept {
  update([&] {
    seat& own = seats_[contributor];
    if (std::exchange(own.closed, true)) {
      return;
    }
    own.failure = std::move(failure);
    note_if_gone(own);
  });
}

void gather_core::note_if_gone(const seat& each) noexcept {
  if (each.closed && !each.filled) {
    ++gone_;
    if (!failure_) {
      failure_ = each.failure;
    }
  }
}

void gather_core::receiver_left(std::size_t /*receiver*/) noexcept {
  update([&] { abandoned_ = true; });
}

bool gather_core::can_send(std::size_t contributor) const noexcept {
  return !seats_[contributor].filled || seats_[contributor].closed || gone_ != 0 || abandoned_;
}

bool gather_core::accepts(std::size_t contributor) const noexcept {
  return !seats_[contributor].filled && !seats_[contributor].closed && !abandoned_;
}

void gather_core::filled(std::size_t contributor) noexcept {
  seats_[contributor].filled = true;
  ++filled_;
}

bool gather_core::can_receive() const noexcept {
  const bool broken = gone_ != 0 && filled_ != 0;
  return filled_ == seats_.size() || gone_ == seats_.size() || broken || failure_;
}

bool gather_core::has_round() const {
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  if (gone_ != 0 && filled_ != 0) {
    const auto missing =
        std::ranges::find_if(seats_, [](const seat& each) { return each.closed && !each.filled; });
    throw peer_left_error(
        "every contributor must take part in each round of a gather, but contributor " +
        std::to_string(missing - seats_.begin()) + " closed while another went on");
  }
  return filled_ != 0;
}

void gather_core::emptied() noexcept {
  filled_ = 0;
  for (seat& each : seats_) {
    each.filled = false;
    note_if_gone(each);
  }
}

}  // namespace levada::detail
