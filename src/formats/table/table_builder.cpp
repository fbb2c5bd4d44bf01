#include "formats/table/table_builder.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include <levada/data/record_batch.hpp>

#include "data/support.hpp"

namespace levada::detail {

table_builder::table_builder(schema layout)
    : layout_(std::move(layout)), value_bytes_(layout_.size()) {
  writers_.reserve(layout_.size());
  for (const field& each : layout_) {
    writers_.emplace_back(each.type());
  }
}

void table_builder::start(std::size_t block_bytes) {
  const double scale =
      parsed_bytes_ == 0 || parsed_bytes_ < block_bytes / 4
          ? 0
          : 1.1 * static_cast<double>(block_bytes) / static_cast<double>(parsed_bytes_);
  const auto scaled = [scale](std::size_t count) {
    return static_cast<std::size_t>(static_cast<double>(count) * scale);
  };
  parsed_bytes_ += block_bytes;
  rows_ = 0;
  for (std::size_t column = 0; column < writers_.size(); ++column) {
    writers_[column].clear();
    writers_[column].reserve(scaled(parsed_rows_), scaled(value_bytes_[column]));
  }
}

bool table_builder::append_missing(std::size_t column) {
  const field& missing = layout_.fields()[column];
  if (default_bytes(missing)) {
    writers_[column].append_filled(*default_bytes(missing), 1);
  } else if (missing.nullable()) {
    writers_[column].append_null(0);
  } else {
    return false;
  }
  return true;
}

void table_builder::fail(parsed_block& out, std::size_t offset, std::string cause) {
  for (column_writer& writer : writers_) {
    writer.truncate(rows_);
  }
  flush(out);
  out.fail(offset, std::move(cause));
}

void table_builder::flush(parsed_block& out) {
  const std::size_t rows = std::exchange(rows_, 0);
  if (rows == 0) {
    return;
  }
  if (layout_.empty()) {
    for (std::size_t row = 0; row < rows; ++row) {
      out.add(record());
    }
    return;
  }
  std::vector<column> columns;
  std::vector<column_writer> fresh;
  columns.reserve(writers_.size());
  fresh.reserve(writers_.size());
  for (std::size_t index = 0; index < writers_.size(); ++index) {
    const field& each = layout_.fields()[index];
    columns.emplace_back(each.name(), std::move(writers_[index]).finish(), trusted{});
    fresh.emplace_back(each.type());
    value_bytes_[index] += columns.back().parts().values.size();
  }
  parsed_rows_ += rows;
  writers_ = std::move(fresh);
  out.add(record_batch(layout_, std::move(columns)));
}

schema pick_columns(const schema& layout, std::span<const std::string> names, bool by_path) {
  if (names.empty()) {
    return layout;
  }
  std::vector<field> picked;
  std::unordered_set<const field*> taken;
  for (const std::string& name : names) {
    const auto pick = [&](const field& each) {
      if (taken.insert(&each).second) {
        picked.push_back(each);
      }
    };
    const auto is_picked = [&](const field& each) { return is_within(each.name(), name); };
    if (!by_path || std::ranges::none_of(layout, is_picked)) {
      pick(layout[name]);
      continue;
    }
    for (const field& each : layout) {
      if (is_picked(each)) {
        pick(each);
      }
    }
  }
  return schema(std::move(picked));
}

std::string names_to_string(std::span<const std::string> names) {
  std::string text = "[";
  for (const std::string& name : names) {
    text += (text.size() == 1 ? "" : " ") + in_quotes(name);
  }
  return text + "]";
}

}  // namespace levada::detail
