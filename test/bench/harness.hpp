#pragma once

// Times Levada beside its peers. Absolute times on a shared machine move by a factor of two, so the
// contenders take turns, round after round, and what counts is the ratio of their medians.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

namespace levada::bench {

/// What one run did.
struct sample {
  /// `own_seconds` is for a run that times itself, to leave out its set-up or a process's start.
  sample(std::uint64_t work, std::optional<double> own_seconds = std::nullopt)
      : checksum(work), seconds(own_seconds) {}

  std::uint64_t checksum;  ///< Must be the same for every contender.
  std::optional<double> seconds;
};

struct contender {
  std::string name;
  /// Does the work once. Empty for a peer that is not installed, which is reported as missing.
  std::function<sample()> run = {};
  /// How many times as fast as this peer Levada must be, and aims to be.
  double must_reach = 0;
  double goal = 0;
};

struct workload {
  std::string name;
  std::uint64_t items = 1;  ///< How many one run handles.
  int rounds = 5;
};

/// The seconds that `work` takes.
template <class Work>
double seconds_of(Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  std::forward<Work>(work)();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The times of one contender's runs.
class timings {
 public:
  void add(double seconds) {
    sorted_.insert(std::upper_bound(sorted_.begin(), sorted_.end(), seconds), seconds);
  }

  [[nodiscard]] double median() const {
    return (sorted_[(sorted_.size() - 1) / 2] + sorted_[sorted_.size() / 2]) / 2;
  }

  /// From the fastest run to the slowest, as a share of the median.
  [[nodiscard]] double spread() const { return (sorted_.back() - sorted_.front()) / median(); }

 private:
  std::vector<double> sorted_;
};

inline std::string verdict(const contender& peer, double ratio) {
  if (peer.must_reach == 0) {
    return "";
  }
  const bool at_goal = peer.goal != 0 && ratio >= peer.goal;
  return fmt::format("  must reach {}x{}: {}", peer.must_reach,
                     peer.goal != 0 ? fmt::format(", goal {}x", peer.goal) : "",
                     at_goal                    ? "goal reached"
                     : ratio >= peer.must_reach ? "reached"
                                                : "MISSED");
}

/// Runs the contenders, of which the first is Levada. Throws if their checksums differ.
inline std::vector<timings> measure(const workload& work,
                                    const std::vector<contender>& contenders) {
  std::vector<timings> times(contenders.size());
  std::optional<std::uint64_t> expected;
  for (int round = 0; round < work.rounds; ++round) {
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      if (!contenders[i].run) {
        continue;
      }
      sample result = 0;
      const double seconds = seconds_of([&] { result = contenders[i].run(); });
      if (result.checksum != expected.value_or(result.checksum)) {
        throw std::runtime_error(fmt::format("{}: the checksum of {} must be {}, but is {}",
                                             work.name, contenders[i].name, *expected,
                                             result.checksum));
      }
      expected = result.checksum;
      times[i].add(result.seconds.value_or(seconds));
    }
  }
  return times;
}

/// One benchmark program. Its first argument, if any, picks the workloads whose names contain it.
class suite {
 public:
  suite(int argc, char** argv) : filter_(argc > 1 ? argv[1] : "") {}

  /// Measures, and prints each contender's median, its spread, and how many times as fast as it
  /// Levada is. A missed target is printed but fails nothing: a busy machine could cause it.
  void compare(const workload& work, const std::vector<contender>& contenders) const {
    if (work.name.find(filter_) == std::string::npos) {
      return;
    }
    const std::vector<timings> times = measure(work, contenders);
    fmt::print("\n{} ({} items, median of {})\n", work.name, work.items, work.rounds);
    fmt::print("  {:<32}{:>12}{:>16}{:>8}{:>10}\n", "", "ns an item", "items a second", "spread",
               "Levada is");
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      fmt::print("  {:<32}", contenders[i].name);
      if (!contenders[i].run) {
        fmt::print("{:>12}\n", "missing");
        continue;
      }
      const double each = times[i].median() / static_cast<double>(work.items);
      fmt::print("{:>12.1f}{:>16.0f}{:>7.0f}%", each * 1e9, 1 / each, times[i].spread() * 100);
      if (i != 0) {
        const double ratio = times[i].median() / times[0].median();
        fmt::print("{:>9.2f}x{}", ratio, verdict(contenders[i], ratio));
      }
      fmt::print("\n");
    }
    std::fflush(stdout);
  }

 private:
  std::string_view filter_;
};

}  // namespace levada::bench
