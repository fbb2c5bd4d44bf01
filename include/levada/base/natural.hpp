#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>

namespace levada {
namespace detail {

[[noreturn]] void throw_negative(std::int64_t value);

/// Gives `value`, or throws a `usage_error` that names `what` if it is zero.
std::uint64_t at_least_one(std::uint64_t value, std::string_view what);

}  // namespace detail

/// A count, size or seed in an argument or option. Any integer converts to it without narrowing,
/// and a negative one is a `usage_error` rather than a huge number.
class natural {
 public:
  constexpr natural() noexcept = default;

  template <std::integral Integer>
    requires(!std::same_as<Integer, bool>)
  constexpr natural(Integer value) : value_(static_cast<std::uint64_t>(value)) {
    if constexpr (std::is_signed_v<Integer>) {
      if (value < 0) {
        detail::throw_negative(value);
      }
    }
  }

  constexpr operator std::uint64_t() const noexcept { return value_; }
  [[nodiscard]] constexpr std::uint64_t value() const noexcept { return value_; }

 private:
  std::uint64_t value_ = 0;
};

/// Leaves a count to Levada, in the options that say so.
inline constexpr natural automatic = std::numeric_limits<std::uint64_t>::max();

}  // namespace levada
