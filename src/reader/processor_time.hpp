#pragma once

// How long the tasks of a stream have run, without their waits, and how much of that had to run
// one piece after another. The ratio is the most cores that the stream could keep busy.

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include <levada/async/detail/fiber.hpp>
#include <levada/base/natural.hpp>
#include <levada/reader/detail/stopwatch.hpp>

namespace levada::detail {

/// The totals of one stream. From any thread; they order nothing.
struct processor_time {
  std::atomic<std::uint64_t> all{0};
  /// The least time that the busiest activity would take, however many cores there were.
  std::atomic<std::uint64_t> longest{0};
};

/// The time of one activity of a stream, of which no more than `width` parts can run at once.
class activity_time final : public time_account {
 public:
  activity_time(std::shared_ptr<processor_time> totals, natural width) noexcept
      : totals_(std::move(totals)), width_(width) {}

  void add(duration time) noexcept override {
    constexpr auto relaxed = std::memory_order_relaxed;
    const auto more = static_cast<std::uint64_t>(time.count());
    totals_->all.fetch_add(more, relaxed);
    const std::uint64_t least = (own_.fetch_add(more, relaxed) + more) / width_;
    std::uint64_t known = totals_->longest.load(relaxed);
    while (known < least && !totals_->longest.compare_exchange_weak(known, least, relaxed)) {
    }
  }

  [[nodiscard]] duration total() const noexcept {
    return duration(own_.load(std::memory_order_relaxed));
  }

 private:
  std::shared_ptr<processor_time> totals_;
  std::uint64_t width_;
  std::atomic<std::uint64_t> own_{0};
};

/// Times the pulls of the fiber that runs a chain. Where they are very short, it times only some.
class pull_timer {
 public:
  explicit pull_timer(std::shared_ptr<processor_time> totals) : all_(std::move(totals), 1) {}

  // From a task of that fiber.
  void begin(fiber& own) noexcept {
    if ((is_timing_ = laps_.times_next())) {
      own.charge_time_to(timed_);
    }
  }
  void end(fiber& own) noexcept {
    if (std::exchange(is_timing_, false)) {
      own.charge_time_to(nullptr);
      const duration total = timed_->total();
      all_.add(laps_.record(total - std::exchange(recorded_, total)));
    }
  }

  /// From any thread.
  [[nodiscard]] duration total() const noexcept { return all_.total(); }

 private:
  activity_time all_;
  std::shared_ptr<activity_time> timed_ =
      std::make_shared<activity_time>(std::make_shared<processor_time>(), 1);
  duration recorded_{};
  stopwatch laps_;
  bool is_timing_ = false;
};

}  // namespace levada::detail
