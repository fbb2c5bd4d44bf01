#pragma once

// Reads many numbers at once, with the results of `quick_number`. Those of up to eight digits are
// read a vector at a time, where the processor can shift each word of a vector on its own.

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>

#include "formats/table/quick_numbers.hpp"
#include "formats/table/value_kinds.hpp"
#include "formats/vectors.hpp"

namespace levada::detail {

inline constexpr std::size_t numbers_in_block = 256;

/// The texts of a block, in words. Each array has room to fill its last vector.
struct number_words {
  using words = std::array<std::uint64_t, numbers_in_block + 8>;

  /// The first eight bytes. Afterwards, the bits of the `int64` or `double`.
  alignas(64) words heads;
  /// The next eight bytes, for floats.
  alignas(64) words tails;
  /// Afterwards, it is zero if the number was read.
  alignas(64) words sizes;
};

// These give whether they have read all `count` numbers. They need more than the baseline.
bool read_short_integers(number_words& block, std::size_t count) noexcept;
bool read_short_reals(number_words& block, std::size_t count, char decimal) noexcept;

template <class T>
class number_block {
 public:
  /// Reads `text_of(0)` and so on, up to `numbers_in_block`. Gives whether all are quick numbers.
  template <class TextOf>
  bool read(std::size_t count, TextOf text_of, char decimal) noexcept {
    bool has_vectors = false;
    if constexpr (std::floating_point<T> || (std::integral<T> && !std::same_as<T, bool>)) {
      has_vectors = vectors_in_use() != vector_level::baseline;
      if (has_vectors && read_short(count, text_of, decimal)) {
        return true;
      }
    }
    bool all = true;
    for (std::size_t index = 0; index < count; ++index) {
      if (!has_vectors || !has(index)) {
        const bool is_read = quick_number(text_of(index), decimal, values_[index]);
        words_.sizes[index] = is_read ? 0 : 1;
        all = all && is_read;
      }
    }
    return all;
  }

  [[nodiscard]] bool has(std::size_t index) const noexcept { return words_.sizes[index] == 0; }
  [[nodiscard]] const T* values() const noexcept { return values_.data(); }

 private:
  template <class TextOf>
  bool read_short(std::size_t count, TextOf text_of, char decimal) noexcept {
    for (std::size_t index = 0; index < count; ++index) {
      const std::string_view text = text_of(index);
      std::memcpy(&words_.heads[index], text.data(), 8);
      if constexpr (std::floating_point<T>) {
        std::memcpy(&words_.tails[index], text.data() + 8, 8);
      }
      words_.sizes[index] = text.size();
    }
    bool all = std::floating_point<T> ? read_short_reals(words_, count, decimal)
                                      : read_short_integers(words_, count);
    if constexpr (std::same_as<T, double> || std::same_as<T, std::int64_t>) {
      std::memcpy(values_.data(), words_.heads.data(), count * sizeof(T));
    } else {
      for (std::size_t index = 0; index < count; ++index) {
        const bool fits = narrow(words_.heads[index], values_[index]);
        words_.sizes[index] |= fits ? 0 : 1;
        all &= fits;
      }
    }
    return all;
  }

  static bool narrow(std::uint64_t bits, T& out) noexcept {
    if constexpr (std::floating_point<T>) {
      return narrow_real(std::bit_cast<double>(bits), out);
    } else {
      out = static_cast<T>(bits);
      return std::in_range<T>(static_cast<std::int64_t>(bits));
    }
  }

  number_words words_;
  std::array<T, numbers_in_block> values_;
};

/// For inference: how many of `count` texts, from the first on, are sure to leave a column of
/// `kinds` the type that it has. It may stop early.
template <class TextOf>
std::size_t count_alike_numbers(value_kinds kinds, std::size_t count, TextOf text_of,
                                char decimal) noexcept {
  const auto count_within = [&]<class T>(T least) {
    constexpr auto most = static_cast<T>(largest_exact_integer);
    number_block<T> numbers;
    for (std::size_t first = 0; first < count; first += numbers_in_block) {
      const std::size_t size = std::min(numbers_in_block, count - first);
      unsigned fits =
          numbers.read(size, [=](std::size_t at) { return text_of(first + at); }, decimal);
      for (const T each : std::span(numbers.values(), fits != 0 ? size : 0)) {
        fits &= unsigned{each >= least} & unsigned{each <= most};
      }
      if (fits == 0) {
        return first;
      }
    }
    return count;
  };
  constexpr auto lowest = -static_cast<std::int64_t>(largest_exact_integer);
  if ((kinds & kind::text) != 0 || (kinds & (kind::integer | kind::real)) == 0) {
    return 0;
  }
  if ((kinds & (decimal == ',' ? kind::decimal_comma : kind::decimal_point)) != 0) {
    return count_within(static_cast<double>(lowest));
  }
  return (kinds & kind::integer) == 0 ? 0
                                      : count_within((kinds & kind::negative) != 0 ? lowest : 0);
}

}  // namespace levada::detail
