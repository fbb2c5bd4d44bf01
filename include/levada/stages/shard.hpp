#pragma once

#include <cstdint>

#include <levada/base/natural.hpp>
#include <levada/base/rank.hpp>
#include <levada/reader/reader.hpp>

namespace levada {

/// What becomes of a last round that has fewer elements than there are ranks.
enum class last_round : unsigned char {
  keep,  ///< The first ranks get one element more.
  drop,  ///< No rank gets any of it.
  pad,   ///< It is filled up from the start of the input.
};

struct shard_options {
  levada::last_round last_round = levada::last_round::keep;
};

namespace detail {

shared_recipe shard_recipe(const shared_recipe& input, std::uint64_t rank, std::uint64_t world,
                           shard_options options);

}  // namespace detail

/// Elements `rank`, `rank + world`, and so on. An indexed input makes only those. If nothing but
/// `map`, `batch` and `prefetch` follows, any rank's checkpoint resumes with any rank, world and
/// batch size.
inline auto shard(natural rank, natural world, shard_options options = {}) {
  return detail::same_type_adaptor([=](const detail::shared_recipe& input) {
    return detail::shard_recipe(input, rank, world, options);
  });
}

/// The same for this process, as `rank_from_environment` finds it.
inline auto shard(shard_options options = {}) {
  const process_rank place = levada::rank_from_environment();
  return levada::shard(place.rank, place.world, options);
}

}  // namespace levada
