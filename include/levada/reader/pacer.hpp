#pragma once

#include <cstddef>
#include <cstdint>

#include <levada/async/executor.hpp>
#include <levada/reader/run.hpp>

namespace levada::detail {

/// Chooses the length of runs: one element at first, and more while they stay cheap in time and
/// in bytes.
class pacer {
 public:
  pacer(std::size_t longest, std::uint64_t memory_limit) noexcept;

  [[nodiscard]] std::size_t length() const noexcept { return length_; }

  /// Learns from a run that took `elapsed` to make, when `asked` elements were wanted.
  void observe(std::size_t asked, const run& made, duration elapsed);

 private:
  std::size_t length_ = 1;
  std::size_t longest_;
  std::uint64_t cheap_bytes_;
};

}  // namespace levada::detail
