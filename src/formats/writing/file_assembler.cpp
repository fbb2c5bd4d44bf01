#include "formats/writing/file_assembler.hpp"

#include <algorithm>

#include "formats/writing/json_text.hpp"

namespace levada::detail {

file_assembler::file_assembler(const output_plan& plan, std::unique_ptr<byte_sink> file,
                               std::size_t width)
    : store_(plan, std::move(file)), width_(width) {
  blocks_.emplace_back().starts_file = true;
}

task<void> file_assembler::append(std::string_view bytes) {
  while (!bytes.empty()) {
    if (blocks_.back().bytes.size() == output_block_bytes) {
      if (blocks_.size() == width_) {
        co_await store_.store(blocks_);
        blocks_.clear();
      }
      blocks_.emplace_back();
    }
    byte_vector& block = blocks_.back().bytes;
    const std::string_view part = bytes.substr(0, output_block_bytes - block.size());
    append_text(block, part);
    bytes.remove_prefix(part.size());
  }
}

task<std::uint64_t> file_assembler::finish() {
  blocks_.back().ends_file = true;
  co_await store_.store(blocks_);
  co_return store_.summary().bytes;
}

}  // namespace levada::detail
