#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include <levada/async/executor.hpp>

namespace levada {

/// What one stage of a stream has done so far.
struct stage_stats {
  std::string name;
  std::uint64_t elements = 0;  ///< Handed on.
  std::uint64_t errors = 0;    ///< Handed on; for `skip_errors`, dropped.
  duration busy{};             ///< At its own work, summed over its parallel calls.
  duration starved{};          ///< Waiting for its input.
  duration blocked{};          ///< Waiting for room in its queue.
  std::uint64_t parallel = 1;  ///< How many calls it can run at once.
  /// How full its queue was when it was asked, on average, from 0 to 1. Unset without a queue.
  std::optional<double> queue_fill;
};

/// A snapshot of a stream's counters.
struct stream_stats {
  /// Sources first. The last is the "consumer": the code that calls `next()`.
  std::vector<stage_stats> stages;
  /// The index of the stage that was busy longest, for each of its parallel calls.
  std::size_t bottleneck = 0;
  /// What to try about it.
  std::string advice;
  /// The most bytes that counted against the memory limit at once.
  std::uint64_t peak_bytes = 0;
  /// That limit. What a stream cannot run without, such as one decoder for each file that it reads
  /// at once, may pass it.
  std::uint64_t memory_limit = 0;
  /// The requests that its storages have repeated since it began to read them, also for any other
  /// stream that shares them.
  std::uint64_t retries = 0;
  /// The most cores that the chain could keep busy, however many the runtime has: the time of all
  /// its work, over that of the busiest part which cannot run in parallel. The consumer's loop
  /// counts as such work. It is 0 until some time has been measured.
  double usable_cores = 0;

  /// A table, and lines that name the bottleneck and the usable cores.
  [[nodiscard]] std::string to_string() const;
};

std::ostream& operator<<(std::ostream& out, const stream_stats& stats);

}  // namespace levada
