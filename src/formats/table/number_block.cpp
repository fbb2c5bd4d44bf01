// The steps of `quick_number`, for each word of a vector and without a branch. A condition is the
// top bit of a difference, because GCC makes slow code of a comparison that is inlined from a
// function for another processor.

#include "formats/table/number_block.hpp"

namespace levada::detail {
namespace {

constexpr std::uint64_t in_each_byte = 0x0101010101010101U;

/// Its functions take references, since how a vector is passed depends on the processor.
template <std::size_t Bytes>
struct digit_vector {
  using words [[gnu::vector_size(Bytes)]] = std::uint64_t;
  using halves [[gnu::vector_size(Bytes)]] = std::uint32_t;
  using quarters [[gnu::vector_size(Bytes)]] = std::uint16_t;
  using reals [[gnu::vector_size(Bytes)]] = double;

  /// Takes the texts from `first` on, and cuts off their signs.
  [[gnu::always_inline]] digit_vector(const number_words& block, std::size_t first) noexcept {
    std::memcpy(&values, &block.heads[first], Bytes);
    std::memcpy(&size, &block.sizes[first], Bytes);
    values ^= '0' * in_each_byte;
    minus = (((values & 0xFFU) ^ ('-' ^ '0')) - 1) >> 63U;
    values >>= minus << 3U;
    size -= minus;
  }

  [[gnu::always_inline]] void read_integers() noexcept {
    faults = ((size + minus - 1) >> 3U) | ((((values & 0xFFU) - 1) & (1 - size)) >> 63U);
    align_and_join();
    values = (values ^ -minus) + minus;
  }

  /// `mark` has the decimal mark in each byte, as `values` would.
  [[gnu::always_inline]] void read_reals(const std::uint64_t* tails, std::uint64_t mark) noexcept {
    words tail;
    std::memcpy(&tail, tails, Bytes);
    tail ^= '0' * in_each_byte;
    values |= (tail << 56U) & -minus;
    tail >>= minus << 3U;

    const words others = ((values + (0x76 * in_each_byte)) | values) & (0x80 * in_each_byte);
    const words first_other = (others & -others) >> 7U;  // The lowest bit of its byte, or 0.
    const words unlike = (values ^ mark) & ((first_other << 8U) - first_other);
    const words has_mark = ((unlike - 1) & ~unlike & ~(first_other - 1)) >> 63U;
    faults = (((values & 0xFFU) - 1) >> 63U) & ~(others >> 15U);  // A zero before a digit.

    const words before_mark = (first_other - 1) | (has_mark - 1);
    values = (values & before_mark) | (((values >> 8U) | (tail << 56U)) & ~before_mark);
    size -= has_mark;
    // A 1 in the place of the last whole digit, which read as a number is the divisor.
    words divisor = ((first_other >> 8U) & -has_mark) << ((64 - (size << 3U)) & 63U);
    const words is_whole = (divisor - 1) >> 63U;
    faults |= (divisor >> 56U) | (is_whole & has_mark);  // The mark needs digits on both sides.
    divisor |= is_whole << 56U;
    align_and_join();
    join(divisor);

    // Below 2^52, a double with this exponent counts in its lowest bits.
    constexpr std::uint64_t exponent = std::bit_cast<std::uint64_t>(0x1p52);
    const reals quotient = (reinterpret_cast<reals>(values | exponent) - 0x1p52) /
                           (reinterpret_cast<reals>(divisor | exponent) - 0x1p52);
    values = reinterpret_cast<words>(quotient) | (minus << 63U);
  }

  [[gnu::always_inline]] void align_and_join() noexcept {
    values <<= (64 - (size << 3U)) & 63U;
    faults |=
        ((size - 1) >> 3U) | (((values + (0x76 * in_each_byte)) | values) & (0x80 * in_each_byte));
    join(values);
  }

  /// As `join_digits`.
  [[gnu::always_inline]] static void join(words& digits) noexcept {
    const quarters pairs = (reinterpret_cast<quarters>(digits) * ((10U << 8U) + 1)) >> 8U;
    const halves fours = (reinterpret_cast<halves>(pairs) * ((100U << 16U) + 1)) >> 16U;
    digits = reinterpret_cast<words>(fours);
    digits = ((digits & 0xFFFFFFFFU) * 10'000) + (digits >> 32U);
  }

  words values;
  words size;
  words minus;
  words faults;
};

template <bool Reals>
bool read_short_numbers(number_words& block, std::size_t count, std::uint64_t mark) noexcept {
  std::fill_n(&block.heads[count], 8, '0');
  std::fill_n(&block.tails[count], 8, 0);
  std::fill_n(&block.sizes[count], 8, 1);
  return with_vectors([&block, count, mark]<class Vectors>(Vectors /*chosen*/) {
    using digits = digit_vector<Vectors::bytes>;
    constexpr std::size_t lanes = Vectors::bytes / 8;
    typename digits::words faults{};
    for (std::size_t first = 0, end = count; first < end; first += lanes) {
      digits some(block, first);
      Reals ? some.read_reals(&block.tails[first], mark) : some.read_integers();
      std::memcpy(&block.heads[first], &some.values, Vectors::bytes);
      std::memcpy(&block.sizes[first], &some.faults, Vectors::bytes);
      faults |= some.faults;
    }
    std::uint64_t any = 0;
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      any |= faults[lane];
    }
    return any == 0;
  });
}

}  // namespace

bool read_short_integers(number_words& block, std::size_t count) noexcept {
  return read_short_numbers<false>(block, count, 0);
}

bool read_short_reals(number_words& block, std::size_t count, char decimal) noexcept {
  const auto mark = static_cast<unsigned char>(decimal == 0 ? 0 : decimal ^ '0');
  return read_short_numbers<true>(block, count, mark * in_each_byte);
}

}  // namespace levada::detail
