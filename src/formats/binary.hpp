#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstring>

namespace levada::detail {

static_assert(std::endian::native == std::endian::little,
              "the file formats need a little-endian machine; build with -Dformats=disabled");

template <std::unsigned_integral T>
T little_endian(const char* bytes) noexcept {
  T number;
  std::memcpy(&number, bytes, sizeof(T));
  return number;
}

template <std::unsigned_integral T>
T big_endian(const char* bytes) noexcept {
  T number = 0;
  for (std::size_t i = 0; i < sizeof(T); ++i) {
    number = static_cast<T>((number << 8U) | static_cast<unsigned char>(bytes[i]));
  }
  return number;
}

}  // namespace levada::detail
