#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include <isa-l/crc.h>

namespace levada::detail {

constexpr std::uint32_t mask_crc(std::uint32_t crc) noexcept {
  return std::rotr(~crc, 15) + 0xa282'ead8U;
}

/// The checksum of a TFRecord's length or payload: CRC-32C, rotated and offset.
inline std::uint32_t masked_crc32c(std::string_view bytes) noexcept {
  constexpr std::size_t longest_piece = std::size_t{1} << 30U;  // ISA-L counts in an `int`.
  std::uint32_t crc = ~std::uint32_t{0};
  while (!bytes.empty()) {
    const std::size_t size = std::min(bytes.size(), longest_piece);
    // NOLINTNEXTLINE(*-const-cast): it is only read.
    void* const piece = const_cast<char*>(bytes.data());
    crc = crc32_iscsi(static_cast<unsigned char*>(piece), static_cast<int>(size), crc);
    bytes.remove_prefix(size);
  }
  return mask_crc(crc);
}

/// What each value of each of eight bytes adds to their CRC-32C.
inline constexpr auto crc32c_of_bytes = [] {
  std::array<std::array<std::uint32_t, 256>, 8> tables{};
  for (std::uint32_t value = 0; value < 256; ++value) {
    std::uint32_t crc = value;
    for (std::size_t place = tables.size(); place-- != 0;) {
      for (int bit = 0; bit < 8; ++bit) {
        crc = (crc >> 1U) ^ ((crc & 1U) * 0x82F6'3B78U);
      }
      tables[place][value] = crc;
    }
  }
  return tables;
}();

/// The same as `masked_crc32c` for the eight bytes of a length, where ISA-L is slow to start.
inline std::uint32_t masked_crc32c(std::uint64_t length) noexcept {
  length ^= 0xFFFF'FFFFU;
  std::uint32_t crc = 0;
  for (const auto& table : crc32c_of_bytes) {
    crc ^= table[length & 0xFFU];
    length >>= 8U;
  }
  return mask_crc(crc);
}

}  // namespace levada::detail
