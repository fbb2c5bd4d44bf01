#pragma once

#include <cstdint>

#include <levada/base/natural.hpp>
#include <levada/data/types.hpp>
#include <levada/stages/detail/sequence_stage.hpp>
#include <levada/stages/padding_list.hpp>

namespace levada {

struct chunk_options {
  /// Pads what is left at the end to a last row, with `.value`. Otherwise it is left out.
  bool pad_remainder = false;
  scalar value = {};
  /// As in `pack_options`.
  padding_list values = {};
  /// Adds `segment_ids` and `positions`, as `pack` does. Each part of a sequence is a segment.
  bool segments = false;
  /// As in `pack_options`.
  bool cumulative_lengths = false;
};

namespace detail {

recipe_maker chunk_recipe(const column_names& columns, std::uint64_t length,
                          const chunk_options& options);

}  // namespace detail

/// Joins the sequences of `columns` end to end, cuts them into records whose columns are rows of
/// exactly `length`, and leaves out the other columns. A named column without lists becomes a list
/// with a value for each sequence that the row has a part of.
inline auto chunk(const detail::column_names& columns, natural length,
                  const chunk_options& options = {}) {
  return detail::sequence_adaptor(detail::chunk_recipe(columns, length, options));
}

}  // namespace levada
