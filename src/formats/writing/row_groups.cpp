#include "formats/writing/row_groups.hpp"

#include "formats/binary.hpp"
#include "formats/text.hpp"
#include "formats/writing/field_tree.hpp"
#include "formats/writing/json_text.hpp"

namespace levada::detail {
namespace {

void spool_count(std::uint64_t count, byte_vector& out) {
  for (; count >= 0x80; count >>= 7U) {
    out.push(static_cast<std::uint8_t>(count | 0x80U));
  }
  out.push(static_cast<std::uint8_t>(count));
}

void spool_entry(const field_tree& value, std::size_t level, std::size_t entry, byte_vector& out) {
  const dtype element = value.type().element();
  if (value.is_null(level, entry)) {
    spool_count(0, out);
  } else if (level < value.type().depth()) {
    const entry_range items = value.children(level, entry);
    spool_count(items.size() + 1, out);
    for (std::size_t item = items.first; item < items.last; ++item) {
      spool_entry(value, level + 1, item, out);
    }
  } else if (const entry_range row = value.elements({entry, entry + 1}); !is_string(element)) {
    spool_count(1, out);
    append_text(out, value.bytes_of_numbers(row));
  } else {
    spool_count(1, out);
    for (std::size_t at = row.first; at < row.last; ++at) {
      const std::string_view text = value.checked_string_at(at);
      if (element == dtype::text && find_invalid_utf8(text) != text.npos) {
        refuse_column(value.declared(), "must be UTF-8, but is not; give it the type bytes");
      }
      spool_count(text.size(), out);
      append_text(out, text);
    }
  }
}

class row_spooler final : public record_encoder {
  void adopt(const schema& layout) override {
    if (layout.empty()) {
      throw data_error("a record must have a column, but has none");
    }
    order_.clear();
  }

  void encode(const record& element, encoding_state& state, byte_vector& out) override {
    if (order_.empty() || state.layout.empty()) [[unlikely]] {
      const schema& first = state.layout.empty() ? element.schema() : state.layout;
      require_same_columns(first, element.schema(), "record", state.records + 1);
      order_.clear();
      for (const field& column : first) {
        order_.push_back(element.schema().index_of(column.name()));
      }
    }
    out.push(std::uint64_t{0});
    const std::size_t start = out.size();
    for (const std::size_t column : order_) {
      spool_entry(field_tree(element, column), 0, 0, out);
    }
    const std::uint64_t size = out.size() - start;
    std::memcpy(out.data() + start - sizeof(size), &size, sizeof(size));
    if (state.layout.empty()) [[unlikely]] {
      std::vector<field> plain;  // A later record may have a null where this one may not.
      for (const field& column : element.schema()) {
        plain.emplace_back(column.name(), column.type());
      }
      state.layout = schema(std::move(plain));
    }
  }

  std::vector<std::size_t> order_;
};

void require_fitting_spool(bool fits) {
  if (!fits) [[unlikely]] {
    throw checkpoint_error("the spooled records do not fit their columns");
  }
}

std::string_view take_spooled(std::string_view& rest, std::uint64_t size) {
  require_fitting_spool(size <= rest.size());
  rest.remove_prefix(size);
  return {rest.data() - size, size};
}

std::uint64_t take_spooled_count(std::string_view& rest) {
  std::uint64_t count = 0;
  for (unsigned shift = 0;; shift += 7) {
    const auto byte = static_cast<unsigned char>(take_spooled(rest, 1).front());
    count |= std::uint64_t{byte & 0x7FU} << (shift % 64);
    if (byte < 0x80) {
      return count;
    }
  }
}

void take_spooled_entry(std::string_view& rest, std::size_t level, column_writer& out) {
  const column_type& type = out.type();
  const std::uint64_t count = take_spooled_count(rest);
  if (count == 0) {
    out.append_null(level);
  } else if (level < type.depth()) {
    for (std::uint64_t item = 1; item < count; ++item) {
      take_spooled_entry(rest, level + 1, out);
    }
    out.close_list(level);
  } else if (type.row_size() == 0) {
    out.append_filled({}, 1);
  } else if (!is_string(type.element())) {
    const std::size_t size = type.row_size() * width_of(type.element());
    out.append_numbers(take_spooled(rest, size).data(), type.row_size());
  } else {
    for (std::size_t left = type.row_size(); left != 0; --left) {
      const std::uint64_t size = take_spooled_count(rest);
      out.append_string(take_spooled(rest, size));
    }
  }
}

}  // namespace

std::unique_ptr<record_encoder> make_row_spooler() { return std::make_unique<row_spooler>(); }

group_feeder::group_feeder(const batch_format& format, schema layout, file_assembler& file,
                           std::string_view name)
    : layout_(std::move(layout)),
      name_(name),
      file_(file),
      encoder_(format.start_file(layout_)),
      group_bytes_(format.group_bytes()) {}

task<void> group_feeder::append(std::string_view bytes) {
  constexpr std::size_t head = sizeof(std::uint64_t);
  std::string_view rest = unfinished_.append(bytes);
  while (rest.size() >= head && little_endian<std::uint64_t>(rest.data()) <= rest.size() - head) {
    add(take_spooled(rest, head + little_endian<std::uint64_t>(rest.data())).substr(head));
    if (bytes_ >= group_bytes_) {
      co_await end_group();
    }
  }
  unfinished_.erase(0, unfinished_.size() - rest.size());
}

void group_feeder::add(std::string_view whole_record) {
  for (std::size_t at = columns_.size(); at < layout_.size(); ++at) {
    columns_.emplace_back(layout_[at].type());
  }
  // An offset or a null takes more in a column than here.
  bytes_ += whole_record.size() + (columns_.size() * sizeof(std::int64_t));
  for (column_writer& each : columns_) {
    take_spooled_entry(whole_record, 0, each);
  }
  require_fitting_spool(whole_record.empty());
}

task<void> group_feeder::end_group() {
  std::vector<column> group;
  for (column_writer& each : columns_) {
    group.emplace_back(layout_[group.size()].name(), std::move(each).finish(), trusted{});
  }
  columns_.clear();
  bytes_ = 0;
  task<std::string> encoding = encoder_->add(record_batch(layout_, std::move(group)));
  co_await store(std::move(encoding));
}

task<void> group_feeder::store(task<std::string> encoding) {
  std::string encoded;
  try {
    encoded = co_await std::move(encoding);
  } catch (const data_error& cause) {
    throw data_error(name_ + ": " + marked_message(cause));
  }
  co_await file_.append(encoded);
}

task<void> group_feeder::finish() {
  require_fitting_spool(unfinished_.empty());
  if (!columns_.empty()) {
    co_await end_group();
  }
  co_await store(encoder_->finish());
}

}  // namespace levada::detail
