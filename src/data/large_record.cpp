#include "data/large_record.hpp"

#include <algorithm>
#include <bit>
#include <memory>
#include <new>
#include <vector>

#include <levada/base/buffer.hpp>

#include "data/support.hpp"

namespace levada::detail {
namespace {

struct alignas(buffer::alignment) large_header {
  buffer own;
  std::vector<buffer> taken_over;
};

const large_header& header_of(const record_block& block) noexcept {
  return *array_at<large_header>(block.bytes() - sizeof(large_header));
}

/// Its `size` counts the buffers that it takes over too.
record_block* new_large_block(const schema& layout, std::size_t own_size,
                              std::vector<buffer> taken_over) {
  buffer own = buffer::allocate(sizeof(large_header) + own_size);
  std::byte* const start = own.data();
  std::size_t size = own_size;
  for (const buffer& each : taken_over) {
    size += each.size();
  }
  new (start) large_header{std::move(own), std::move(taken_over)};
  return new (start + sizeof(large_header)) record_block{layout, size};
}

bool lies_in(const buffer& memory, field_view field) noexcept {
  return std::bit_cast<std::uintptr_t>(field.data) - std::bit_cast<std::uintptr_t>(memory.data()) <
         memory.size();
}

}  // namespace

record_block* allocate_large_record(const schema& layout, std::size_t size) {
  return new_large_block(layout, size, {});
}

void free_large_record(record_block* block) noexcept {
  auto* const header = std::bit_cast<large_header*>(block->bytes() - sizeof(large_header));
  const buffer own = std::move(header->own);
  std::destroy_at(block);
  std::destroy_at(header);
}

record_block* reassemble_record(const record_block* old, const schema& layout,
                                std::span<const field_view> fields, std::size_t changed) {
  if (old == nullptr || old->size <= largest_small_record || layout.empty()) {
    return assemble_record(layout, fields);
  }
  const auto can_stay = [&](std::size_t index, const buffer& memory) {
    return index != changed && fields[index].size > largest_small_record &&
           lies_in(memory, fields[index]);
  };
  std::vector<field_view> copied(fields.begin(), fields.end());
  std::vector<buffer> kept;
  const auto keep_if_mostly_used = [&](const buffer& memory) {
    std::size_t used = 0;
    for (std::size_t index = 0; index < fields.size(); ++index) {
      used += can_stay(index, memory) ? fields[index].size : 0;
    }
    if (2 * used < memory.size()) {
      return;
    }
    kept.push_back(memory);
    for (std::size_t index = 0; index < fields.size(); ++index) {
      copied[index].size = can_stay(index, memory) ? 0 : copied[index].size;
    }
  };
  keep_if_mostly_used(header_of(*old).own);
  std::ranges::for_each(header_of(*old).taken_over, keep_if_mostly_used);
  if (kept.empty()) {
    return assemble_record(layout, fields);
  }

  record_block* const block = new_large_block(layout, record_size(layout, copied), std::move(kept));
  fill_record(*block, copied);
  for (std::size_t index = 0; index < fields.size(); ++index) {
    if (copied[index].size != fields[index].size) {
      const payload_extent extent{
          std::bit_cast<std::uintptr_t>(fields[index].data) - std::bit_cast<std::uintptr_t>(block),
          fields[index].size};
      std::memcpy(block->bytes() + layout.data()->slots[index].offset, &extent, sizeof(extent));
    }
  }
  for_each_object_field(*block, object_box::retain);
  return block;
}

}  // namespace levada::detail
