#pragma once

#include <concepts>
#include <cstddef>
#include <iterator>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

namespace levada {

/// Tells the memory limit how much a `T` occupies, itself included. It knows the standard
/// containers, tuples, optionals, variants and smart pointers, and any type with a `byte_size()`
/// member. Specialise it for another type that owns memory; otherwise that counts as its `sizeof`.
template <class T>
struct byte_size_of;

/// The bytes that `value` occupies, itself included.
template <class T>
std::size_t byte_size(const T& value) {
  return byte_size_of<T>{}(value);
}

namespace detail {

template <class T>
std::size_t bytes_owned_by(const T& value) {
  const std::size_t total = levada::byte_size(value);
  return total > sizeof(T) ? total - sizeof(T) : 0;
}

/// Spelled out, so as not to include <filesystem>.
template <class T>
concept path_like = requires(const T& path) {
  typename T::string_type;
  path.native();
};

/// An owning range. Views are trivially copyable.
template <class T>
concept container = !std::is_trivially_copyable_v<T> && requires(const T& range) {
  typename T::value_type;
  range.size();
  std::begin(range);
};

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_instance<Template<Arguments...>, Template> = true;

template <class T>
concept pointer_to_one =
    (is_instance<T, std::unique_ptr> || is_instance<T, std::shared_ptr>) && requires(const T& p) {
      sizeof(*p);
      requires !std::is_void_v<typename T::element_type>;
    };

template <container T>
std::size_t bytes_in(const T& range) {
  using item = typename T::value_type;
  std::size_t slots = range.size();
  if constexpr (requires { range.capacity(); }) {
    slots = range.capacity();
  }
  // The slots of a `std::array` are a part of its `sizeof`, and a `std::vector<bool>`'s are bits.
  std::size_t total = slots * sizeof(item);
  if constexpr (requires { std::tuple_size<T>::value; }) {
    total = 0;
  } else if constexpr (requires(T bits) { bits.flip(); }) {
    total = slots / 8;
  }
  if constexpr (!std::is_arithmetic_v<item>) {
    for (const item& element : range) {
      total += detail::bytes_owned_by(element);
    }
  }
  return total;
}

}  // namespace detail

template <class T>
struct byte_size_of {
  std::size_t operator()([[maybe_unused]] const T& value) const {
    if constexpr (requires { value.byte_size(); }) {
      return value.byte_size();
    } else if constexpr (detail::path_like<T>) {
      return sizeof(T) + detail::bytes_in(value.native());
    } else if constexpr (detail::container<T>) {
      return sizeof(T) + detail::bytes_in(value);
    } else if constexpr (detail::is_instance<T, std::tuple> || detail::is_instance<T, std::pair>) {
      return std::apply(
          [](const auto&... parts) { return (sizeof(T) + ... + detail::bytes_owned_by(parts)); },
          value);
    } else if constexpr (detail::is_instance<T, std::optional>) {
      return sizeof(T) + (value ? detail::bytes_owned_by(*value) : 0);
    } else if constexpr (detail::is_instance<T, std::variant>) {
      return sizeof(T) + std::visit([](const auto& v) { return detail::bytes_owned_by(v); }, value);
    } else if constexpr (detail::pointer_to_one<T>) {
      return sizeof(T) + (value ? levada::byte_size(*value) : 0);
    } else {
      return sizeof(T);
    }
  }
};

}  // namespace levada
