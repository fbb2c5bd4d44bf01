#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <levada/base/natural.hpp>

namespace levada {

struct trace_options {
  /// Spans beyond this many are counted but not kept, so that a trace is bounded.
  natural max_spans = 1'000'000;
};

/// A timeline of what stages and graph nodes did, for Perfetto or `chrome://tracing`.
/// Copies share one timeline, and any thread may use them.
class trace {
 public:
  using time_point = std::chrono::steady_clock::time_point;

  explicit trace(trace_options options = {});

  /// Adds a span to the row called `track`. Spans that overlap are drawn on rows of their own.
  void add(std::string_view track, std::string_view name, time_point start, time_point end) const;

  /// The timeline in the Trace Event Format.
  [[nodiscard]] std::string to_json() const;

  /// Writes `to_json()` to a file, blocking. Throws `io_error`.
  void save(const std::string& path) const;

 private:
  struct timeline;
  std::shared_ptr<timeline> timeline_;
};

}  // namespace levada
