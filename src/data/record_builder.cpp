#include <algorithm>

#include <fmt/format.h>

#include <levada/base/error.hpp>
#include <levada/data/detail/record_builder.hpp>

#include "data/large_record.hpp"
#include "data/support.hpp"

namespace levada::detail {
namespace {

/// Copies a payload to `end`, notes that in its slot, and gives the new end of the block.
std::size_t place_payload(record_block& block, std::size_t slot, std::size_t end,
                          field_view field) noexcept {
  const payload_extent extent{end, field.size};
  std::memcpy(block.bytes() + slot, &extent, sizeof(extent));
  if (field.data != nullptr) {
    std::copy_n(field.data, field.size, block.bytes() + end);
  }
  return end + round_to_words(field.size);
}

/// What stands before the string in the nested payload of a list of one.
struct list_of_one_head {
  std::uint64_t count = 1;
  std::uint64_t has_nulls = 0;
  std::uint64_t end;
};

std::size_t place_list_of_one(record_block& block, std::size_t slot, std::size_t end,
                              field_view string) noexcept {
  const list_of_one_head head{.end = string.size};
  std::memcpy(block.bytes() + end, &head, sizeof(head));
  std::copy_n(string.data, string.size, block.bytes() + end + sizeof(head));
  return place_payload(block, slot, end, {.size = sizeof(head) + string.size});
}

}  // namespace

std::size_t record_size(const schema& layout, std::span<const field_view> fields) noexcept {
  std::size_t size = layout.data()->fixed_bytes;
  for (const std::size_t index : layout.data()->variable_fields) {
    size += round_to_words(fields[index].size);
  }
  return size;
}

void fill_record(record_block& block, std::span<const field_view> fields) noexcept {
  const schema_data& data = *block.layout.data();
  std::size_t end = data.fixed_bytes;
  for (std::size_t index = 0; index < fields.size(); ++index) {
    const field_view field = fields[index];
    const field_slot slot = data.slots[index];
    block.bytes()[sizeof(record_block) + index] = static_cast<std::byte>(field.state);
    if (slot.width == 0) {
      end = place_payload(block, slot.offset, end, field);
    } else if (field.state == field_state::null || field.data == nullptr) {
      std::memset(block.bytes() + slot.offset, 0, sizeof(std::int64_t));
    } else {
      std::memcpy(block.bytes() + slot.offset, field.data, slot.width);
    }
  }
}

record_block* assemble_record(const schema& layout, std::span<const field_view> fields) {
  if (layout.empty()) {
    return nullptr;
  }
  record_block* const block = allocate_record(layout, record_size(layout, fields));
  fill_record(*block, fields);
  if (layout.data()->has_objects) {
    for_each_object_field(*block, object_box::retain);
  }
  return block;
}

record_builder::record_builder(schema layout)
    : layout_(std::move(layout)), fields_(layout_.size()) {
  if (!layout_.empty()) {
    slots_ = layout_.data()->slots.data();
    fixed_.resize(layout_.data()->fixed_bytes);
  }
}

void record_builder::set_copy(std::size_t index, std::string_view bytes) {
  byte_vector& scratch = fields_[index].scratch;
  scratch.truncate(0);
  scratch.append(bytes.data(), bytes.size());
  set_view(index, {array_at<char>(scratch.data()), scratch.size()});
}

void record_builder::start_writing(std::size_t index) {
  pending_field& pending = fields_[index];
  if (pending.writer) {
    pending.writer->clear();
  } else {
    pending.writer = std::make_unique<column_writer>(layout_[index].type());
  }
  pending.source = field_source::writer;
  state(index) = std::byte{1};
}

void record_builder::fill_missing() {
  for (std::size_t index = 0; index < fields_.size(); ++index) {
    if (is_set(index)) {
      continue;
    }
    const field& missing = layout_.fields()[index];
    const std::optional<std::string>& fallback = missing.stored_default();
    if (fallback && missing.type().shape().empty()) {
      set_view(index, *fallback);
    } else if (fallback) {
      write(index).append_filled(*fallback, 1);
    } else if (!missing.nullable()) {
      throw data_error(fmt::format(
          "column {} must have a value, but has none; give it a default, or do not require it",
          in_quotes(missing.name())));
    } else if (slots_[index].width != 0) {
      std::memset(fixed_.data() + slots_[index].offset, 0, sizeof(std::int64_t));
    } else {
      fields_[index].view = {};
      fields_[index].source = field_source::view;
    }
  }
}

field_view record_builder::finish_writing(std::size_t index) {
  column_writer& writer = *fields_[index].writer;
  const column_type& type = writer.type();
  if (type.depth() != 0 && writer.count(0) == 0) {
    writer.close_list(0);
  }
  const std::size_t rows = type.depth() == 0 ? 1 : writer.count(type.depth());
  if (writer.elements() != rows * type.row_size()) {
    throw data_error(fmt::format("column {} must have {}{} values for its type {}, but has {}",
                                 in_quotes(layout_[index].name()),
                                 type.depth() == 0 ? "" : "a multiple of ", type.row_size(),
                                 type.to_string(), writer.elements()));
  }
  return writer.as_field(fields_[index].scratch);
}

record record_builder::build() {
  const schema_data& data = *layout_.data();
  bool is_complete = true;
  for (std::size_t index = 0; index < fields_.size(); ++index) {
    is_complete &= is_set(index);
  }
  if (!is_complete) {
    fill_missing();
  }
  std::size_t size = data.fixed_bytes;
  for (const std::size_t index : data.variable_fields) {
    pending_field& pending = fields_[index];
    if (pending.source == field_source::writer) {
      pending.view = finish_writing(index);
      state(index) = static_cast<std::byte>(pending.view.state);
    } else if (pending.source == field_source::list_of_one) {
      size += sizeof(list_of_one_head);
      state(index) = static_cast<std::byte>(field_state::nested);
    }
    size += round_to_words(pending.view.size);
  }
  record_block* const block = allocate_record(layout_, size);
  std::memcpy(block->bytes() + sizeof(record_block), fixed_.data() + sizeof(record_block),
              data.fixed_bytes - sizeof(record_block));
  std::size_t end = data.fixed_bytes;
  for (const std::size_t index : data.variable_fields) {
    const pending_field& pending = fields_[index];
    end = pending.source == field_source::list_of_one
              ? place_list_of_one(*block, slots_[index].offset, end, pending.view)
              : place_payload(*block, slots_[index].offset, end, pending.view);
  }
  if (data.has_objects) {
    for_each_object_field(*block, object_box::retain);
  }
  return record(block);
}

record record_builder::finish() {
  try {
    record built = layout_.empty() ? record() : build();
    reset();
    return built;
  } catch (...) {
    reset();
    throw;
  }
}

void record_builder::reset() noexcept {
  for (std::size_t done = 0; done < fields_.size(); done += 8) {
    std::memset(&state(done), 0, 8);
  }
}

}  // namespace levada::detail
