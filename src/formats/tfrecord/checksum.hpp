#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>

#include <isa-l/crc.h>

namespace levada::detail {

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
  return std::rotr(~crc, 15) + 0xa282'ead8U;
}

}  // namespace levada::detail
