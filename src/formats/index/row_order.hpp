#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <levada/base/random.hpp>

#include "formats/index/planned_source.hpp"

namespace levada::detail {

/// What the option `shuffle_files` does. The order for each `key` is a stored format.
template <class T>
void shuffle_by_key(std::vector<T>& items, std::uint64_t key) {
  random_generator random(key);
  for (std::size_t at = 0; at < items.size(); ++at) {
    std::swap(items[at], items[at + random.below(items.size() - at)]);
  }
}

/// The order in which a stream gives the rows of a prepared source: as they are stored, or with the
/// groups of all files shuffled. A file's failure is a group of its own.
class row_order {
 public:
  row_order(const planned_source& source, std::optional<std::uint64_t> key);

  [[nodiscard]] std::optional<std::uint64_t> key() const noexcept { return key_; }

  /// As in `planned_source`.
  [[nodiscard]] row_span find(std::uint64_t index) const noexcept;
  [[nodiscard]] std::uint64_t next_failure(std::uint64_t index) const noexcept;

 private:
  struct row_group {
    std::uint64_t stored_first = 0;
    std::uint64_t rows = 0;
    bool is_failure = false;
    std::uint64_t first = 0;
  };

  const planned_source* source_;
  std::optional<std::uint64_t> key_;
  std::vector<row_group> groups_;
  std::vector<std::uint64_t> failures_;
};

}  // namespace levada::detail
