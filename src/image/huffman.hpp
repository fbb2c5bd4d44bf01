#pragma once

// The Huffman coding of a sequential JPEG, by ITU-T T.81, annexes C and F. Most of the time of
// decoding a photograph goes here, and libjpeg-turbo takes much longer over it. This has one lookup
// for nearly every coefficient, and no branch on the supply of bits.

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include <levada/base/buffer.hpp>

namespace levada::detail::images {

class huffman_table {
 public:
  /// What a code stands for.
  struct entry {
    std::uint8_t total_bits = 0;  ///< Of the code and of the value after it. 0 for no code.
    std::uint8_t code_bits = 0;
    std::uint8_t value_shift = 0;  ///< 63 less the bits of the value.
    std::uint8_t zeros = 0;        ///< Before the value. At the end of a block, more than fit.
  };

  /// From the number of codes of each length from 1, and the symbols in the order of their codes.
  huffman_table(std::span<const std::uint8_t, 16> counts,
                std::span<const std::uint8_t, 256> symbols) noexcept;

  /// For the code in the highest 16 of `bits`.
  [[nodiscard]] entry find(std::uint64_t bits) const noexcept {
    const entry found = short_codes_[bits >> (64 - short_bits)];
    if (found.total_bits == 0) [[unlikely]] {
      return find_long(static_cast<std::uint32_t>(bits >> 48U));
    }
    return found;
  }

 private:
  static constexpr unsigned short_bits = 10;

  [[nodiscard]] entry find_long(std::uint32_t bits) const noexcept;

  std::array<entry, std::size_t{1} << short_bits> short_codes_{};
  std::array<entry, 256> in_order_{};
  // For each length: where its codes end when filled up to 16 bits, and where their entries do.
  std::array<std::uint32_t, 17> code_ends_{};
  std::array<std::uint32_t, 17> entry_ends_{};
};

enum class scan_fault : unsigned char { none, ends_early, bad_code };

/// Decodes a scan a unit at a time. A unit has a few blocks of each component.
class scan_decoder {
 public:
  struct block_coding {
    const huffman_table* first = nullptr;  ///< For the DC coefficient.
    const huffman_table* rest = nullptr;
    std::size_t component = 0;  ///< Below 4.
  };
  using block = std::int16_t[64];

  /// `scan` starts with the coded data. `restart_units` is 0 if there are no restarts.
  scan_decoder(std::string_view scan, std::vector<block_coding> unit, std::size_t restart_units);

  /// Writes the next unit into blocks of zeros, or with null passes over it. No call may follow a
  /// fault.
  [[nodiscard]] scan_fault decode_unit(block* const* blocks) noexcept;

 private:
  /// The next bits, from the highest. At least `count` of them are there.
  struct bit_reader {
    void refill() noexcept;
    std::int32_t take_value(huffman_table::entry code) noexcept;

    const std::byte* next = nullptr;
    std::uint64_t bits = 0;
    std::uint64_t count = 0;
  };

  void start_interval() noexcept;
  scan_fault decode_block(const block_coding& coding, std::int16_t* out) noexcept;

  std::string_view unread_;
  std::vector<block_coding> unit_;
  std::size_t restart_units_;
  std::size_t units_in_interval_ = 0;
  unsigned restarts_ = 0;

  buffer interval_;  // The data up to the next marker, without the zero after each 0xff.
  const std::byte* interval_end_ = nullptr;
  bit_reader reader_;
  std::array<std::uint32_t, 4> last_first_{};
};

}  // namespace levada::detail::images
