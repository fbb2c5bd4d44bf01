#pragma once

// What `shard_lanes` stores in a checkpoint, and `checkpoint::merge` joins.
//
// A rank always takes its next element from the lane that has given the fewest, and among those
// from the first. So the lanes' own positions say whose turn it is, on any number of ranks.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <levada/base/rank.hpp>
#include <levada/reader/detail/position.hpp>

namespace levada::detail {

struct lane_state {
  std::uint64_t digest = 0;  ///< Of its chain, or 0 if that has not been made yet.
  bool ended = false;
  position at;
};

/// The lanes of one rank. A merged checkpoint has those of rank 0 of 1.
///
/// As a mark it is the world, the rank and `place`, then each lane's digest and whether it has
/// ended, with each lane's position as an input.
struct lanes_state {
  /// That of `at.mark`, which must exist.
  static lanes_state of_mark(const position& at);

  /// The same at `at` itself. No lane may have ended since the mark.
  static lanes_state of_position(const position& at);

  [[nodiscard]] position to_mark(std::uint64_t ordinal) const;

  /// Which of all the lanes `lanes[own]` is.
  [[nodiscard]] std::uint64_t index_of(std::uint64_t own) const noexcept {
    return ((place + owner.rank) % owner.world) + (own * owner.world);
  }

  /// From the state of all lanes, that of one rank's.
  [[nodiscard]] lanes_state share_of(process_rank taker) const;

  process_rank owner;
  /// The number of rank 0's next element in the global order. It rises by the world with each.
  std::uint64_t place = 0;
  std::vector<lane_state> lanes;
};

/// What the arguments of `shard_lanes` start with in a fingerprint. `merges` says whether only
/// stages that let the ranks change follow it. Part of the checkpoint format.
std::string rank_argument(process_rank owner, bool merges);

/// The rank in a line of a fingerprint, if it is that of lanes that can be merged.
std::optional<process_rank> rank_in(const std::string& line);

/// Such a line as it is in a merged checkpoint, and any other as it is.
std::string without_rank(std::string line);

}  // namespace levada::detail
