#pragma once

// The arguments of the operations that columns and batches share.

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <vector>

#include <levada/base/natural.hpp>
#include <levada/data/codec.hpp>
#include <levada/data/types.hpp>

namespace levada {

enum class side : std::uint8_t { right, left };

struct pad_options {
  scalar value = {};
  /// What the innermost lists are padded to. By default the longest of them.
  natural length = automatic;
  /// Rounds that length up.
  natural multiple_of = 1;
  /// Where the padding goes.
  levada::side side = levada::side::right;
  /// Cuts a list that is longer than `.length`, which is otherwise a `data_error`.
  bool truncate = false;
  /// Without a mask, nothing tells a null row from one that holds `.value`.
  bool mask = true;
  /// Which end `.truncate` cuts off. `side::left` keeps the end of the list.
  levada::side truncate_side = levada::side::right;
};

enum class pooling : std::uint8_t { sum, mean, max, first, last };

struct step_options {
  /// Step 0 has the last item of each sequence.
  bool reversed = false;
};

namespace detail {

/// An argument of positions or offsets: a braced list, or any range of integers.
struct index_list {
  index_list(std::initializer_list<std::int64_t> list) : numbers(list) {}
  template <list_like Range>
    requires std::integral<item_of<Range>>
  index_list(const Range& range) : numbers(std::begin(range), std::end(range)) {}

  std::vector<std::int64_t> numbers;
};

}  // namespace detail
}  // namespace levada
