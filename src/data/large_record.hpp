#pragma once

// A large record's block lies in a `buffer`, after a header that owns that buffer. When a field is
// set, the new block shares the buffers that hold the other large fields, so those are not copied.
// No two records share a buffer, because the old block is destroyed at once.

#include <cstddef>
#include <span>

#include <levada/data/detail/record_layout.hpp>

namespace levada::detail {

/// A block or a field of more bytes than this is large.
inline constexpr std::size_t largest_small_record = std::size_t{64} << 10U;

/// `allocate_record` for a large size, and the last step of `destroy_record`.
record_block* allocate_large_record(const schema& layout, std::size_t size);
void free_large_record(record_block* block) noexcept;

/// The steps of `assemble_record` before and after it allocates. No object is retained.
std::size_t record_size(const schema& layout, std::span<const field_view> fields) noexcept;
void fill_record(record_block& block, std::span<const field_view> fields) noexcept;

/// `assemble_record` for the block that replaces `old`, which may be null. The field `changed` is
/// always copied, or is left to be filled in if it has a size but no data.
record_block* reassemble_record(const record_block* old, const schema& layout,
                                std::span<const field_view> fields, std::size_t changed);

}  // namespace levada::detail
