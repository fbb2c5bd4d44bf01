#include "formats/writing/output_block.hpp"

namespace levada::detail {

block_cutter::block_cutter(const output_plan& plan, encoding_state start, bool within_file)
    : plan_(plan),
      encoder_(make_encoder(plan)),
      state_(std::move(start)),
      within_file_(within_file) {}

bool block_cutter::add(const record& element, std::string_view encoded) {
  try {
    encoder_->append(element, encoded, state_, bytes_);
  } catch (const data_error& cause) {
    plan_.refuse_record(state_.records + 1, cause);
  }
  return bytes_.size() >= output_block_bytes || shard_is_full();
}

bool block_cutter::shard_is_full() const noexcept {
  return plan_.sharded() && state_.records % plan_.options.records_per_shard == 0;
}

output_block block_cutter::cut() { return cut(!empty() && shard_is_full()); }

output_block block_cutter::cut_last() {
  output_block block;
  if (within_file_ || !empty() || state_.records == 0) {
    block = cut(true);
  }
  block.last = true;
  block.after = state_;
  return block;
}

output_block block_cutter::cut(bool ends_file) {
  if (ends_file) {
    encoder_->append_ending(bytes_);
    state_.last_key = 0;
  }
  output_block block;
  if (!within_file_) {
    encoder_->append_heading(state_, 0, block.bytes);
  }
  if (block.bytes.empty()) {
    block.bytes = std::exchange(bytes_, {});
  } else {
    block.bytes.append(bytes_.data(), bytes_.size());
    bytes_.truncate(0);
  }
  block.starts_file = !std::exchange(within_file_, !ends_file);
  block.ends_file = ends_file;
  block.after = state_;
  bytes_.reserve_more(block.bytes.size());
  return block;
}

}  // namespace levada::detail
