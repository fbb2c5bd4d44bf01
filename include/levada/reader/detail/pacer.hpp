#pragma once

#include <cstddef>
#include <cstdint>

#include <levada/async/executor.hpp>
#include <levada/reader/detail/run.hpp>

namespace levada::detail {

/// The bytes at which a run is closed, however many more elements were asked for. The pacer aims at
/// half of this, so it counts only when elements suddenly grow.
std::uint64_t largest_run_bytes(std::uint64_t memory_limit) noexcept;

/// Chooses the length of runs: one element at first, and more while they stay cheap in time and
/// in bytes.
class pacer {
 public:
  /// For `long_runs`, see `stage_recipe::needs_long_runs`.
  pacer(std::size_t longest, std::uint64_t memory_limit, bool long_runs = false) noexcept;

  [[nodiscard]] std::size_t length() const noexcept { return length_; }

  /// Goes back to runs of one element.
  void restart() noexcept { length_ = 1; }

  /// Learns from a run that took `elapsed` to make, when `asked` elements were wanted.
  void observe(std::size_t asked, const run& made, duration elapsed);

 private:
  std::size_t length_ = 1;
  std::size_t longest_;
  std::uint64_t cheap_bytes_;
  std::uint64_t cheap_nanoseconds_;
};

}  // namespace levada::detail
