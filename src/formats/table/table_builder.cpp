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
  if (missing.stored_default()) {
    writers_[column].append_filled(*missing.stored_default(), 1);
  } else if (missing.nullable()) {
    writers_[column].append_null(0);
  } else {
    return false;
  }
  return true;
}

void table_builder::drop_uncommitted() noexcept {
  for (column_writer& writer : writers_) {
    writer.truncate(rows_);
  }
}

void table_builder::fail(parsed_split& out, std::size_t offset, std::string cause) {
  drop_uncommitted();
  flush(out);
  out.fail(offset, std::move(cause));
}

void table_builder::flush(parsed_split& out) {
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
  std::unordered_map<std::string_view, std::vector<const field*>> within;
  for (const std::string& name : names) {
    within[name];
  }
  for (const field& each : by_path ? layout.fields() : std::span<const field>()) {
    for_each_enclosing(each.name(), [&](std::string_view path) {
      if (const auto named = within.find(path); named != within.end()) {
        named->second.push_back(&each);
      }
    });
  }
  std::vector<field> picked;
  std::unordered_set<const field*> taken;
  for (const std::string& name : names) {
    std::vector<const field*>& found = within[name];
    if (found.empty()) {
      found.push_back(&layout[name]);
    }
    for (const field* const each : found) {
      if (taken.insert(each).second) {
        picked.push_back(*each);
      }
    }
  }
  return schema(std::move(picked));
}

picked_paths::picked_paths(std::span<const std::string> picks) {
  for (const std::string& pick : picks) {
    for_each_enclosing(pick,
                       [&](std::string_view path) { picked_[path] |= path.size() == pick.size(); });
  }
}

bool picked_paths::covers(std::string_view path) const {
  // It stops where no pick lies further in, so a long path with many dots costs little.
  for (std::size_t dot = path.find('.');; dot = path.find('.', dot + 1)) {
    const auto known = picked_.find(path.substr(0, dot));
    if (known == picked_.end() || known->second || dot == path.npos) {
      return known != picked_.end() && known->second;
    }
  }
}

std::string names_to_string(std::span<const std::string> names) {
  std::string text = "[";
  for (const std::string& name : names) {
    text += (text.size() == 1 ? "" : " ") + in_quotes(name);
  }
  return text + "]";
}

}  // namespace levada::detail
