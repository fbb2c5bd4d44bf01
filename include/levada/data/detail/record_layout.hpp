#pragma once

// A record is one block: a header, a state byte for each field, a slot for each field, and then
// the payloads, each aligned to 8 bytes. A slot holds a single number itself, and otherwise the
// extent of its payload. A large payload may lie outside the block: see large_record.hpp.
//
// A plain payload is a single string, or numbers that need no offsets: one shaped row, or one list
// of rows without nulls. Every other payload is nested. It has for each level from 1 inwards the
// count of entries, whether a null mask follows, that mask, and above the innermost level the end
// of each entry. Then come the end of each string, if they are strings, and the values.
// Dates and timestamps are kept as the numbers of their `storage_of`.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include <levada/data/schema.hpp>

namespace levada::detail {

enum class field_state : std::uint8_t { null, plain, nested };

/// One field of a record, wherever its bytes are.
struct field_view {
  field_state state = field_state::null;
  const std::byte* data = nullptr;
  std::size_t size = 0;
};

struct payload_extent {
  std::size_t offset;
  std::size_t size;
};

constexpr std::size_t round_to_words(std::size_t size) noexcept { return (size + 7) / 8 * 8; }

template <class T>
T load(const std::byte* bytes) noexcept {
  T loaded;
  std::memcpy(static_cast<void*>(&loaded), bytes, sizeof(T));
  return loaded;
}

/// `bytes` as the array of `T` that they are.
template <class T>
const T* array_at(const void* bytes) noexcept {
  return static_cast<const T*>(bytes);
}

struct record_block {
  schema layout;
  std::size_t size;  // of the whole block, and of what it owns outside

  [[nodiscard]] std::byte* bytes() noexcept {
    return static_cast<std::byte*>(static_cast<void*>(this));
  }
  [[nodiscard]] const std::byte* bytes() const noexcept { return array_at<std::byte>(this); }

  /// The offset of a payload outside the block may wrap around, as only an integer's can.
  [[nodiscard]] const std::byte* payload_at(std::size_t offset) const noexcept {
    return reinterpret_cast<const std::byte*>(reinterpret_cast<std::uintptr_t>(this) + offset);
  }

  [[nodiscard]] field_state state(std::size_t index) const noexcept {
    return static_cast<field_state>(bytes()[sizeof(record_block) + index]);
  }

  [[nodiscard]] field_view view(std::size_t index) const noexcept {
    const field_slot slot = layout.data()->slots[index];
    if (slot.width != 0) {
      return {state(index), bytes() + slot.offset, slot.width};
    }
    const auto extent = detail::load<payload_extent>(bytes() + slot.offset);
    return {state(index), payload_at(extent.offset), extent.size};
  }
};

/// A block of `size` bytes with only its header filled in.
record_block* allocate_record(const schema& layout, std::size_t size);

/// A block with a copy of each of `fields`. Null if there are none.
record_block* assemble_record(const schema& layout, std::span<const field_view> fields);

void destroy_record(record_block* block) noexcept;

}  // namespace levada::detail
