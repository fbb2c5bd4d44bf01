#pragma once

// Seeded orders are stored data: every formula here is fixed for ever, and none goes through a
// `std` distribution, whose results differ between standard libraries.

#include <cstdint>
#include <limits>
#include <string_view>

namespace levada {
namespace detail {

inline constexpr std::uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15;

/// A bijection in which every input bit affects every output bit (the SplitMix64 finaliser).
constexpr std::uint64_t scramble(std::uint64_t bits) noexcept {
  bits = (bits ^ (bits >> 30U)) * 0xbf58'476d'1ce4'e5b9;
  bits = (bits ^ (bits >> 27U)) * 0x94d0'49bb'1331'11eb;
  return bits ^ (bits >> 31U);
}

/// A new key from `key` and `part`. Order matters: (1, 2) is unrelated to (2, 1).
constexpr std::uint64_t derive_key(std::uint64_t key, std::uint64_t part) noexcept {
  return scramble(scramble(key + golden_ratio) + ((part + 1) * golden_ratio));
}

/// Maps 64 random bits onto [0, bound), with a bias of at most bound / 2^64.
constexpr std::uint64_t scale_below(std::uint64_t bits, std::uint64_t bound) noexcept {
  __extension__ using wide = unsigned __int128;
  return static_cast<std::uint64_t>((static_cast<wide>(bits) * bound) >> 64U);
}

/// A digest that notices accidental change. It is no defence against forgery.
std::uint64_t digest(std::string_view text, std::uint64_t key = 0) noexcept;

}  // namespace detail

/// Random numbers that depend on their key alone: the same with every compiler and release.
/// It also works with the `std` algorithms and distributions, which do not promise that.
class random_generator {
 public:
  using result_type = std::uint64_t;

  explicit constexpr random_generator(std::uint64_t key) noexcept : state_(detail::scramble(key)) {}

  static constexpr result_type min() noexcept { return 0; }
  static constexpr result_type max() noexcept { return std::numeric_limits<result_type>::max(); }

  /// 64 random bits.
  constexpr result_type operator()() noexcept {
    state_ += detail::golden_ratio;
    return detail::scramble(state_);
  }

  /// An integer in [0, bound), or 0 if `bound` is 0.
  constexpr std::uint64_t below(std::uint64_t bound) noexcept {
    return detail::scale_below((*this)(), bound);
  }

  /// A number in [0, 1).
  constexpr double uniform() noexcept { return static_cast<double>((*this)() >> 11U) * 0x1p-53; }

  /// True with the given probability.
  constexpr bool chance(double probability) noexcept { return uniform() < probability; }

 private:
  std::uint64_t state_;
};

}  // namespace levada
