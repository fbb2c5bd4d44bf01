#include "reader/lanes_state.hpp"

#include <charconv>
#include <functional>
#include <queue>
#include <string_view>
#include <utility>

#include <fmt/format.h>

namespace levada::detail {
namespace {

constexpr std::string_view lanes_label = "shard_lanes(";
constexpr std::size_t numbers_before_lanes = 3;

/// The stage saves a mark once in each round, and only a drain keeps it from that.
constexpr std::uint64_t farthest_from_mark = std::uint64_t{1} << 24U;

/// Takes `label` and the number after it off the front of `text`.
bool take_number(std::string_view& text, std::string_view label, std::uint64_t& number) {
  if (!text.starts_with(label)) {
    return false;
  }
  const auto [stop, fault] =
      std::from_chars(text.data() + label.size(), text.data() + text.size(), number);
  text.remove_prefix(static_cast<std::size_t>(stop - text.data()));
  return fault == std::errc();
}

}  // namespace

lanes_state lanes_state::of_mark(const position& at) {
  const saved_state saved(at);
  lanes_state state{.owner = {.rank = saved.number(1), .world = saved.number(0)},
                    .place = saved.number(2),
                    .lanes = {}};
  const std::span<const std::uint64_t> numbers = saved.numbers_from(numbers_before_lanes);
  const std::span<const position> positions = saved.inputs_from(0);
  require_valid_state(state.owner.rank < state.owner.world && !positions.empty() &&
                      numbers.size() == 2 * positions.size());
  for (std::size_t own = 0; own < positions.size(); ++own) {
    state.lanes.push_back({numbers[2 * own], numbers[(2 * own) + 1] != 0, positions[own]});
  }
  return state;
}

lanes_state lanes_state::of_position(const position& at) {
  lanes_state state = of_mark(at);
  using turn = std::pair<std::uint64_t, std::size_t>;
  std::priority_queue<turn, std::vector<turn>, std::greater<>> turns;
  for (std::size_t own = 0; own < state.lanes.size(); ++own) {
    if (!state.lanes[own].ended) {
      turns.emplace(state.lanes[own].at.ordinal, own);
    }
  }
  require_valid_state(at.distance() <= (turns.empty() ? 0 : farthest_from_mark));
  for (std::uint64_t left = at.distance(); left != 0; --left) {
    const std::size_t own = turns.top().second;
    turns.pop();
    position& within = state.lanes[own].at;
    within = within.after(1, at.clean);
    turns.emplace(within.ordinal, own);
  }
  state.place += at.distance() * state.owner.world;
  return state;
}

position lanes_state::to_mark(std::uint64_t ordinal) const {
  std::vector<std::uint64_t> numbers{owner.world, owner.rank, place};
  std::vector<position> positions;
  numbers.reserve(numbers_before_lanes + (2 * lanes.size()));
  positions.reserve(lanes.size());
  for (const lane_state& each : lanes) {
    numbers.insert(numbers.end(), {each.digest, each.ended ? 1U : 0U});
    positions.push_back(each.at);
  }
  return mark_at(ordinal, std::move(numbers), std::move(positions));
}

lanes_state lanes_state::share_of(process_rank taker) const {
  require_valid_state(owner.world == 1 && lanes.size() % taker.world == 0);
  lanes_state share{.owner = taker, .place = place, .lanes = {}};
  while (share.lanes.size() < lanes.size() / taker.world) {
    share.lanes.push_back(lanes[share.index_of(share.lanes.size())]);
  }
  return share;
}

std::string rank_argument(process_rank owner, bool merges) {
  if (merges && owner.world == 1) {
    return {};
  }
  return fmt::format("{}rank {} of {}, ", merges ? "" : "only ", owner.rank, owner.world);
}

std::optional<process_rank> rank_in(const std::string& line) {
  if (!line.starts_with(lanes_label)) {
    return std::nullopt;
  }
  std::string_view rest = std::string_view(line).substr(lanes_label.size());
  process_rank owner{.rank = 0, .world = 1};
  if (std::uint64_t count = 0; take_number(rest, "", count)) {
    return owner;
  }
  const bool is_named = take_number(rest, "rank ", owner.rank) &&
                        take_number(rest, " of ", owner.world) && owner.rank < owner.world;
  return is_named ? std::optional(owner) : std::nullopt;
}

std::string without_rank(std::string line) {
  if (const std::optional<process_rank> owner = rank_in(line)) {
    line.erase(lanes_label.size(), rank_argument(*owner, true).size());
  }
  return line;
}

}  // namespace levada::detail
