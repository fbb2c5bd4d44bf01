#pragma once

#include <cstdint>

#include <levada/base/natural.hpp>
#include <levada/data/types.hpp>
#include <levada/stages/detail/sequence_stage.hpp>
#include <levada/stages/padding_list.hpp>

namespace levada {

/// What `pack` does with a sequence that is longer than a row.
enum class too_long : std::uint8_t {
  error,
  split,     ///< Into whole rows and a rest, each a segment of its own.
  truncate,  ///< Keeps its start.
};

struct pack_options {
  /// The rows being filled at once. More of them leave less padding, and take more memory.
  natural open_rows = 16;
  levada::too_long too_long = levada::too_long::error;
  /// The padding.
  scalar value = {};
  /// The padding of the columns that have their own.
  padding_list values = {};
  /// Adds `cumulative_lengths`, a list of int32: 0, and then where each segment ends in its row.
  bool cumulative_lengths = false;
};

namespace detail {

recipe_maker pack_recipe(const column_names& columns, std::uint64_t length,
                         const pack_options& options);

}  // namespace detail

/// Puts whole sequences into records whose `columns` are rows of `length`, and leaves out the other
/// columns. It adds the rows `segment_ids` (from 1, and 0 for padding) and `positions` (from 0 in
/// each segment), of int32. A named column without lists becomes a list with a value a segment.
///
/// A sequence goes to the open row that it fills best. A row leaves when it is full, or when it is
/// the fullest and another must open. Empty and null sequences are passed over.
inline auto pack(const detail::column_names& columns, natural length,
                 const pack_options& options = {}) {
  return detail::sequence_adaptor(detail::pack_recipe(columns, length, options));
}

}  // namespace levada
