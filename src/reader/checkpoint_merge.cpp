// Between `shard_lanes` and the consumer only a `batch` has a mark of its own. Lanes are stepwise,
// so that mark stands exactly at its position, and its one input says where the lanes are.

#include <algorithm>
#include <span>
#include <utility>

#include <fmt/format.h>

#include <levada/base/error.hpp>
#include <levada/reader/checkpoint.hpp>

#include "reader/lanes_state.hpp"

namespace levada {
namespace detail {
namespace {

[[noreturn]] void refuse_merge(const std::string& cause) {
  throw checkpoint_error("cannot merge the checkpoints: " + cause);
}

/// The lanes are the source of a chain that can be merged, so theirs is its first line.
process_rank owner_of(const std::vector<std::string>& chain) {
  if (const auto owner = chain.empty() ? std::nullopt : rank_in(chain.front())) {
    return *owner;
  }
  refuse_merge(
      "the chain must be a shard_lanes with only map, batch, take and prefetch after it; move "
      "other "
      "stages into the lanes, or let each rank resume its own checkpoint");
}

void require_same_chain(const std::vector<std::string>& first, std::vector<std::string> other,
                        std::uint64_t rank) {
  other.front() = without_rank(other.front());
  const auto [left, right] = std::ranges::mismatch(first, other);
  if (left != first.end() || right != other.end()) {
    refuse_merge(fmt::format(
        "they are of different chains or files: stage {} is {} on rank 0, but {} on rank {}",
        left - first.begin() + 1, left == first.end() ? "absent" : *left,
        right == other.end() ? "absent" : *right, rank));
  }
}

position merge_lanes(std::span<const position> ranks, std::uint64_t ordinal) {
  std::vector<lanes_state> shares;
  lanes_state all{.owner = {.rank = 0, .world = 1}, .place = 0, .lanes = {}};
  for (const position& each : ranks) {
    const process_rank owner{.rank = shares.size(), .world = ranks.size()};
    lanes_state share = lanes_state::of_position(each);
    // A rank that has given nothing since it resumed still has the merged state.
    shares.push_back(share.owner.world == owner.world ? std::move(share) : share.share_of(owner));
    require_valid_state(shares.back().owner.rank == owner.rank &&
                        shares.back().lanes.size() == shares.front().lanes.size());
    all.place = std::max(all.place, shares.back().place);
  }
  all.lanes.resize(shares.front().lanes.size() * shares.size());
  for (const lanes_state& share : shares) {
    // A rank's last batch may be short.
    const bool is_used_up = std::ranges::all_of(share.lanes, &lane_state::ended) &&
                            (all.place - share.place) % shares.size() == 0;
    if (share.place != all.place && !is_used_up) {
      refuse_merge(fmt::format(
          "they are of different steps or batch sizes: rank {} is at element {} of the global "
          "order, but another is at {}",
          share.owner.rank, share.place, all.place));
    }
    for (std::size_t own = 0; own < share.lanes.size(); ++own) {
      all.lanes[share.index_of(own)] = share.lanes[own];
    }
  }
  return all.to_mark(ordinal);
}

/// `ranks` has a position for each, in order.
position merge_positions(std::vector<position> ranks, std::size_t batches) {
  const std::uint64_t ordinal = std::ranges::max(ranks, {}, &position::ordinal).ordinal;
  if (std::ranges::any_of(ranks, [](const position& each) { return !each.mark; })) {
    return position().after(ordinal);  // It is the start, or the end of a `take`.
  }
  if (batches == 0) {
    return merge_lanes(ranks, ordinal);
  }
  const std::uint64_t size = saved_state(ranks.front()).number(0);
  for (position& each : ranks) {
    require_valid_state(each.distance() == 0);
    each = saved_state(each).input();
  }
  return mark_at(ordinal, {size}, {merge_positions(std::move(ranks), batches - 1)});
}

}  // namespace
}  // namespace detail

checkpoint checkpoint::merge(const std::vector<checkpoint>& ranks) {
  if (ranks.empty()) {
    detail::refuse_merge("there must be one from each rank, but there are none");
  }
  const std::uint64_t world = detail::owner_of(*ranks.front().chain_).world;
  std::vector<const checkpoint*> in_order(ranks.size());
  for (const checkpoint& each : ranks) {
    const process_rank owner = detail::owner_of(*each.chain_);
    if (owner.world != world) {
      detail::refuse_merge(
          fmt::format("one is from {} ranks, but another from {}", world, owner.world));
    }
    if (owner.rank < in_order.size() && std::exchange(in_order[owner.rank], &each) != nullptr) {
      detail::refuse_merge(fmt::format(
          "there must be one from each of {} ranks, but rank {} has two", world, owner.rank));
    }
  }
  if (const auto gap = std::ranges::find(in_order, nullptr);
      gap != in_order.end() || world != ranks.size()) {
    detail::refuse_merge(
        fmt::format("there must be one from each of {} ranks, but rank {} is missing", world,
                    gap - in_order.begin()));
  }

  const checkpoint& first = *in_order.front();
  auto chain = std::make_shared<std::vector<std::string>>(*first.chain_);
  chain->front() = detail::without_rank(chain->front());
  std::vector<detail::position> positions;
  for (const checkpoint* const each : in_order) {
    detail::require_same_chain(*chain, *each->chain_, positions.size());
    if (!each->pauses_.empty() && world != 1) {
      detail::refuse_merge(
          fmt::format("rank {} was drained, and can only resume its own; take them before drain()",
                      positions.size()));
    }
    if (each->epoch_ != first.epoch_ || each->position_.ordinal != first.position_.ordinal) {
      detail::refuse_merge(fmt::format(
          "they are of different steps: rank 0 is at step {} of epoch {}, but rank {} at step {} "
          "of epoch {}",
          first.position_.ordinal, first.epoch_, positions.size(), each->position_.ordinal,
          each->epoch_));
    }
    positions.push_back(each->position_);
  }
  if (world == 1) {
    return first;
  }
  const auto batches = std::ranges::count_if(
      *chain, [](const std::string& line) { return line.starts_with("batch("); });
  return {first.epoch_,
          std::move(chain),
          detail::merge_positions(std::move(positions), static_cast<std::size_t>(batches)),
          {}};
}

}  // namespace levada
