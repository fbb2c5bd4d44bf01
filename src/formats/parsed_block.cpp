#include "formats/parsed_block.hpp"

namespace levada::detail {

void parsed_block::add(record_batch rows) {
  if (rows.empty()) {
    return;
  }
  if (!wants_columns_) {
    for (record& row : rows.to_records()) {
      add(std::move(row));
    }
    return;
  }
  if (pieces_.back().size() != 0) {
    start_piece();
  }
  pieces_.back().columns = std::move(rows);
  start_piece();
}

void parsed_block::fail(std::size_t offset, std::string cause) {
  piece& last = pieces_.back();
  last.failed = true;
  last.failure_offset = offset;
  last.cause = std::move(cause);
  ++earlier_;
  start_piece();
}

std::vector<parsed_block::piece> parsed_block::finish() && {
  convert_last();
  return std::move(pieces_);
}

void parsed_block::convert_last() {
  if (piece& last = pieces_.back(); wants_columns_ && !last.records.empty()) {
    last.columns = record_batch::from_records(last.records.view<record>());
    last.records.clear();
  }
}

void parsed_block::start_piece() {
  convert_last();
  earlier_ += pieces_.back().size();
  pieces_.emplace_back();
}

}  // namespace levada::detail
