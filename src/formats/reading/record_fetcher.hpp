#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include <levada/io/read_ranges.hpp>

#include "formats/reading/file_source.hpp"

namespace levada::detail {

/// A record that is wanted, and then what came of it.
struct fetched_record {
  record_address address;
  std::exception_ptr failure = nullptr;
  /// The failure costs more than this record.
  bool breaks = false;
};

/// Reads and parses any records of an indexed source, with many reads in flight. It keeps files
/// open between calls, but never more than half of what the process may.
class record_fetcher {
 public:
  static constexpr std::size_t most_calls_at_once = 8;

  explicit record_fetcher(const file_source& source);

  /// The memory that reading the record takes.
  [[nodiscard]] std::uint64_t cost_of(record_address address) const noexcept;

  /// Appends to `out`, in order, each of `wanted` that does not fail.
  task<void> fetch(std::span<fetched_record> wanted, run& out);

 private:
  class call;

  /// Throws `data_error` if the file is no longer as it was scanned.
  task<file> open(std::size_t number);
  file find_kept(std::size_t number);
  void keep(std::size_t number, const file& opened);

  const file_source& source_;
  std::size_t most_kept_;
  std::mutex mutex_;
  std::unordered_map<std::size_t, file> kept_;
};

}  // namespace levada::detail
