#include <algorithm>
#include <chrono>

#include <levada/reader/detail/pacer.hpp>

namespace levada::detail {
namespace {

// Long enough to hide a hand-over between threads; short enough that nobody notices the delay.
constexpr std::uint64_t cheap_nanoseconds = 200'000;

// Python lets a waiting thread in only after 5 ms.
constexpr std::uint64_t long_run_nanoseconds = 20'000'000;
// Stays in a core's second-level cache.
constexpr std::uint64_t cheap_run_bytes = 256 << 10;

}  // namespace

std::uint64_t largest_run_bytes(std::uint64_t memory_limit) noexcept {
  return 2 * std::clamp<std::uint64_t>(memory_limit / 64, 1, cheap_run_bytes);
}

pacer::pacer(std::size_t longest, std::uint64_t memory_limit, bool long_runs) noexcept
    : longest_(longest),
      cheap_bytes_(largest_run_bytes(memory_limit) / 2),
      cheap_nanoseconds_(long_runs ? long_run_nanoseconds : cheap_nanoseconds) {}

void pacer::observe(std::size_t asked, const run& made, duration elapsed) {
  const std::size_t count = made.size();
  if (count == 0) {
    return;
  }
  // The two ends stand for the rest, so that this costs the same for a run of any length.
  const std::uint64_t bytes = (made.bytes(0, 1) + made.bytes(count - 1, 1)) * count / 2;
  const auto time = static_cast<std::uint64_t>(std::chrono::nanoseconds(elapsed).count());
  if (time > 2 * cheap_nanoseconds_ || bytes > 2 * cheap_bytes_) {
    const std::uint64_t by_time = count * cheap_nanoseconds_ / std::max<std::uint64_t>(time, 1);
    const std::uint64_t by_bytes = count * cheap_bytes_ / std::max<std::uint64_t>(bytes, 1);
    length_ = std::max<std::uint64_t>(std::min(by_time, by_bytes), 1);
  } else if (asked >= length_ && time < cheap_nanoseconds_ &&
             bytes / count * length_ < cheap_bytes_) {  // The next run may be a full one.
    length_ = std::min(2 * length_, longest_);
  }
}

}  // namespace levada::detail
