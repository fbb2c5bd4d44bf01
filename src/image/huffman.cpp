#include "image/huffman.hpp"

#include <algorithm>
#include <cstring>

namespace levada::detail::images {
namespace {

/// The end of the data is checked after each block, which has at most 64 values of 31 bits.
constexpr std::size_t interval_padding = 256 + 32;

constexpr std::uint8_t end_of_block = 64;
constexpr std::uint8_t no_value_shift = 63;

/// The place in a block of each coefficient, which come along its diagonals, there and back.
constexpr std::array<std::uint8_t, 64> zigzag = [] {
  std::array<std::uint8_t, 64> places{};
  std::size_t next = 0;
  for (int diagonal = 0; diagonal < 15; ++diagonal) {
    for (int step = std::max(diagonal - 7, 0); step <= std::min(diagonal, 7); ++step) {
      const int row = diagonal % 2 == 1 ? step : diagonal - step;
      places.at(next++) = static_cast<std::uint8_t>((row * 8) + diagonal - row);
    }
  }
  return places;
}();

}  // namespace

huffman_table::huffman_table(std::span<const std::uint8_t, 16> counts,
                             std::span<const std::uint8_t, 256> symbols) noexcept {
  std::uint32_t code = 0;  // Filled up to 16 bits.
  std::uint32_t number = 0;
  for (unsigned length = 1; length <= 16; ++length) {
    const std::uint32_t step = 1U << (16 - length);
    for (unsigned left = counts[length - 1];
         left != 0 && number < symbols.size() && code + step <= 0x10000; --left, code += step) {
      const unsigned value_bits = symbols[number] & 15U;
      const unsigned zeros = symbols[number] >> 4U;
      const entry made{
          static_cast<std::uint8_t>(length + value_bits), static_cast<std::uint8_t>(length),
          static_cast<std::uint8_t>(63 - value_bits),
          value_bits == 0 && zeros != 15 ? end_of_block : static_cast<std::uint8_t>(zeros)};
      in_order_[number++] = made;
      std::fill_n(&short_codes_[code >> (16 - short_bits)], step >> (16 - short_bits), made);
    }
    code_ends_[length] = code;
    entry_ends_[length] = number;
  }
}

huffman_table::entry huffman_table::find_long(std::uint32_t bits) const noexcept {
  for (unsigned length = short_bits + 1; length <= 16; ++length) {
    if (bits < code_ends_[length]) {
      return in_order_[entry_ends_[length - 1] +
                       ((bits - code_ends_[length - 1]) >> (16 - length))];
    }
  }
  // It ends the block, where the fault is noticed.
  return {.total_bits = 0, .code_bits = 0, .value_shift = no_value_shift, .zeros = end_of_block};
}

/// Leaves at least 56 bits. Those beyond `count` are loaded again by the next call.
inline void scan_decoder::bit_reader::refill() noexcept {
  std::uint64_t word = 0;
  std::memcpy(&word, next, sizeof(word));
  bits |= __builtin_bswap64(word) >> count;
  next += (63 - count) / 8;
  count |= 56U;
}

/// A value that starts with a 0 is negative, and has its bits inverted.
inline std::int32_t scan_decoder::bit_reader::take_value(huffman_table::entry code) noexcept {
  const std::uint64_t value = bits << code.code_bits;
  const std::uint64_t negative = (value >> 63U) - 1;
  const std::uint64_t size = ((value ^ negative) >> 1U) >> code.value_shift;
  bits <<= code.total_bits;
  count -= code.total_bits;
  return static_cast<std::int32_t>((size ^ negative) - negative);
}

scan_decoder::scan_decoder(std::string_view scan, std::vector<block_coding> unit,
                           std::size_t restart_units)
    : unread_(scan),
      unit_(std::move(unit)),
      restart_units_(restart_units),
      interval_(buffer::allocate(scan.size() + interval_padding)) {
  start_interval();
}

/// Leaves `unread_` at the code of the marker that ends the interval.
void scan_decoder::start_interval() noexcept {
  std::byte* end = interval_.data();
  while (!unread_.empty()) {
    const std::size_t plain = std::min(unread_.find('\xff'), unread_.size());
    std::memcpy(end, unread_.data(), plain);
    end += plain;
    unread_.remove_prefix(std::min(unread_.find_first_not_of('\xff', plain), unread_.size()));
    if (!unread_.starts_with('\0')) {
      break;
    }
    *end++ = std::byte{0xff};
    unread_.remove_prefix(1);
  }
  std::memset(end, 0, interval_padding);
  interval_end_ = end;
  reader_ = {.next = interval_.data()};
  reader_.refill();
  last_first_ = {};
  units_in_interval_ = 0;
}

/// Each code is looked up before the refill, so that the two do not wait for each other. A value
/// always leaves enough bits for that.
inline scan_fault scan_decoder::decode_block(const block_coding& coding,
                                             std::int16_t* out) noexcept {
  bit_reader reader = reader_;
  huffman_table::entry code = coding.first->find(reader.bits);
  reader.refill();
  std::uint32_t& first = last_first_[coding.component];
  first += static_cast<std::uint32_t>(reader.take_value(code));
  out[0] = static_cast<std::int16_t>(first);

  const huffman_table& table = *coding.rest;
  bool is_bad = code.total_bits == 0;
  for (std::size_t place = 1; place < zigzag.size(); ++place) {
    code = table.find(reader.bits);
    reader.refill();
    const std::int32_t value = reader.take_value(code);
    place += code.zeros;
    if (place >= zigzag.size()) {
      is_bad = is_bad || code.value_shift != no_value_shift || code.total_bits == 0;
      break;
    }
    out[zigzag[place]] = static_cast<std::int16_t>(value);
  }
  reader_ = reader;
  if ((reader.next - interval_end_) * 8 > static_cast<std::ptrdiff_t>(reader.count)) {
    return scan_fault::ends_early;
  }
  return is_bad ? scan_fault::bad_code : scan_fault::none;
}

scan_fault scan_decoder::decode_unit(block* const* blocks) noexcept {
  if (restart_units_ != 0 && units_in_interval_ == restart_units_) {
    if (!unread_.starts_with(static_cast<char>(0xd0 + (restarts_++ % 8)))) {
      return scan_fault::ends_early;
    }
    unread_.remove_prefix(1);
    start_interval();
  }
  ++units_in_interval_;
  block unwanted;
  for (std::size_t at = 0; at < unit_.size(); ++at) {
    const scan_fault fault = decode_block(unit_[at], blocks != nullptr ? *blocks[at] : unwanted);
    if (fault != scan_fault::none) {
      return fault;
    }
  }
  return scan_fault::none;
}

}  // namespace levada::detail::images
