#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include <levada/base/buffer.hpp>
#include <levada/reader/checkpoint.hpp>

#include "formats/writing/encoder.hpp"
#include "formats/writing/output_plan.hpp"

namespace levada::detail {

/// Changing it would change the bytes of a conversion that is resumed.
inline constexpr std::size_t output_block_bytes = std::size_t{1} << 20U;

/// Bytes of one file, which are compressed and written together.
struct output_block {
  byte_vector bytes;
  byte_vector compressed;
  bool starts_file = false;
  bool ends_file = false;
  bool last = false;  ///< After an ended file, the last block may be part of none.
  encoding_state after;
  std::optional<levada::checkpoint> input;  ///< The stream's place after its last record.
};

/// Encodes records and cuts them into blocks. The cuts depend on the records alone, and so the
/// compressed bytes do too.
class block_cutter {
 public:
  /// Continues after `start`, in a file that has begun or else in a new one.
  block_cutter(const output_plan& plan, encoding_state start, bool within_file);

  /// Gives whether a block is due. If it throws, it has added nothing.
  /// `encoded` is as for `record_encoder::append`.
  bool add(const record& element, std::string_view encoded = {});

  [[nodiscard]] bool empty() const noexcept { return bytes_.empty(); }

  output_block cut();

  /// The block that ends the output. No records at all make one empty file.
  output_block cut_last();

 private:
  [[nodiscard]] bool shard_is_full() const noexcept;
  output_block cut(bool ends_file);

  const output_plan& plan_;
  std::unique_ptr<record_encoder> encoder_;
  encoding_state state_;
  bool within_file_;  // A block of the current file has been cut.
  byte_vector bytes_;
};

}  // namespace levada::detail
