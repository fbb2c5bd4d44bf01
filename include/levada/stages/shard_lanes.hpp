#pragma once

#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>

#include <levada/base/natural.hpp>
#include <levada/base/rank.hpp>
#include <levada/reader/reader.hpp>
#include <levada/stages/detail/user_function.hpp>

namespace levada {
namespace detail {

using lane_maker = std::function<shared_recipe(int index, int count)>;
using awaited_lane_maker = std::function<task<shared_recipe>(int index, call_gate& gate)>;

/// With `make_awaited`, streams call that, and `make` only describes lane 0.
shared_recipe shard_lanes_recipe(std::uint64_t count, lane_maker make, std::uint64_t rank,
                                 std::uint64_t world, awaited_lane_maker make_awaited = {});

template <class Function>
inline constexpr bool makes_lanes = requires(const Function& lane, int number) {
  requires is_reader<std::remove_cvref_t<decltype(std::invoke(lane, number, number))>>;
};

}  // namespace detail

/// One rank's share of `count` lanes, each of which is the reader that `lane(index, count)` gives.
/// In the global order the lanes give one element each in turn, and this rank gets the elements
/// `rank`, `rank + world`, and so on. `world` must divide `count`. The rank opens only its own
/// lanes, and reads them ahead in parallel. A lane that ends leaves the rotation.
///
/// Each lane has random numbers of its own, except in the stages before a `shard`. Every rank also
/// calls `lane` for lane 0, to describe the chain.
///
/// If nothing but `map`, `batch`, `take` and `prefetch` follows, `checkpoint::merge` joins the
/// ranks' checkpoints into one that resumes with any such world and any batch size.
template <class Function>
auto shard_lanes(natural count, Function lane, natural rank, natural world) {
  static_assert(detail::makes_lanes<Function>,
                "shard_lanes's function must take a lane's index and the count of lanes, return a "
                "levada::reader, and not be mutable");
  if constexpr (detail::makes_lanes<Function>) {
    using made = std::remove_cvref_t<std::invoke_result_t<const Function&, int, int>>;
    auto make = [lane = detail::share_function(std::move(lane))](int index, int lanes) {
      return detail::shared_recipe(detail::recipe_of(std::invoke(*lane, index, lanes)));
    };
    return detail::reader_of<typename made::value_type>(
        detail::shard_lanes_recipe(count, std::move(make), rank, world));
  }
}

/// The same for this process, as `rank_from_environment` finds it.
template <class Function>
auto shard_lanes(natural count, Function lane) {
  const process_rank place = levada::rank_from_environment();
  return levada::shard_lanes(count, std::move(lane), place.rank, place.world);
}

}  // namespace levada
