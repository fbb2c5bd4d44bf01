#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <levada/data/record.hpp>
#include <levada/data/record_batch.hpp>
#include <levada/program/block.hpp>
#include <levada/reader/reader.hpp>

namespace levada {

/// A set of the types that a program's variables can hold. Join them with `|`.
enum class program_type : std::uint16_t {
  none = 0,
  null = 1U << 0U,
  boolean = 1U << 1U,
  integer = 1U << 2U,
  real = 1U << 3U,
  text = 1U << 4U,
  list = 1U << 5U,
  record = 1U << 6U,
  batch = 1U << 7U,
  record_reader = 1U << 8U,
  batch_reader = 1U << 9U,

  number = integer | real,
  value = null | boolean | number | text | list,
  element = record | batch,
  reader = record_reader | batch_reader,
  any = value | element | reader,
};

constexpr program_type operator|(program_type left, program_type right) noexcept {
  return static_cast<program_type>(static_cast<unsigned>(left) | static_cast<unsigned>(right));
}

constexpr program_type operator&(program_type left, program_type right) noexcept {
  return static_cast<program_type>(static_cast<unsigned>(left) & static_cast<unsigned>(right));
}

/// What a variable holds while a program runs.
class program_value {
 public:
  using list = std::vector<program_value>;

  /// Null.
  program_value() noexcept = default;
  program_value(bool flag) noexcept : held_(flag) {}
  template <std::signed_integral Integer>
  program_value(Integer number) noexcept : held_(std::int64_t{number}) {}
  template <std::unsigned_integral Integer>
  program_value(Integer number) : held_(detail::programs::signed_integer(number)) {}
  program_value(double number) noexcept : held_(number) {}
  program_value(std::string text) noexcept : held_(std::move(text)) {}
  program_value(std::string_view text) : held_(std::in_place_type<std::string>, text) {}
  program_value(const char* text) : program_value(std::string_view(text)) {}
  program_value(list items) noexcept : held_(std::move(items)) {}
  program_value(record row) noexcept : held_(std::move(row)) {}
  program_value(record_batch rows) noexcept : held_(std::move(rows)) {}
  program_value(const reader<record>& source) noexcept : held_(source) {}
  program_value(const reader<record_batch>& source) noexcept : held_(source) {}

  [[nodiscard]] program_type type() const noexcept {
    // Not a shift, for which Clang loads the index too wide, and stalls behind its store.
    return static_cast<program_type>(type_bits[held_.index()]);
  }
  [[nodiscard]] bool is(program_type types) const noexcept {
    return (type() & types) != program_type::none;
  }

  /// `T` is `bool`, `std::int64_t`, `double`, `std::string`, `list`, `record`, `record_batch` or a
  /// reader of one of the last two. Throws `usage_error` if it holds another.
  template <class T>
  [[nodiscard]] const T& as() const& {
    const T* const held = std::get_if<T>(&held_);
    if (held == nullptr) {
      refuse(type_of<T>());
    }
    return *held;
  }
  template <class T>
  [[nodiscard]] T as() && {
    T* const held = std::get_if<T>(&held_);
    if (held == nullptr) {
      refuse(type_of<T>());
    }
    return std::move(*held);
  }

  /// An integer or a real, as a real.
  [[nodiscard]] double number() const;

  /// Text as it is, and anything else but a reader as JSON.
  [[nodiscard]] std::string to_string() const;

 private:
  // In the order of `program_type`.
  using choices = std::variant<std::monostate, bool, std::int64_t, double, std::string, list,
                               record, record_batch, reader<record>, reader<record_batch>>;
  static constexpr std::array<std::uint16_t, std::variant_size_v<choices>> type_bits{
      1, 2, 4, 8, 16, 32, 64, 128, 256, 512};

  template <class T, std::size_t Index = 0>
  static constexpr program_type type_of() noexcept {
    if constexpr (std::is_same_v<T, std::variant_alternative_t<Index, choices>>) {
      return static_cast<program_type>(1U << Index);
    } else {
      return type_of<T, Index + 1>();
    }
  }

  [[noreturn]] void refuse(program_type wanted) const;

  choices held_;
};

}  // namespace levada
