#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/writing/block_store.hpp"

namespace levada::detail {

/// Compresses and writes one file. It cuts blocks at fixed offsets, so the result does not depend
/// on the pieces in which the bytes come.
class file_assembler {
 public:
  /// `plan` has no checkpoint. `width` blocks are compressed at once.
  file_assembler(const output_plan& plan, std::unique_ptr<byte_sink> file, std::size_t width);

  task<void> append(std::string_view bytes);

  /// Publishes the file, and gives its size.
  task<std::uint64_t> finish();

 private:
  block_store store_;
  std::size_t width_;
  std::vector<output_block> blocks_;
};

}  // namespace levada::detail
