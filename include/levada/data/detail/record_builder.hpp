#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <string_view>
#include <vector>

#include <levada/base/buffer.hpp>
#include <levada/data/detail/column_writer.hpp>
#include <levada/data/detail/record_layout.hpp>
#include <levada/data/record.hpp>
#include <levada/data/schema.hpp>

namespace levada::detail {

/// Makes records of one schema for a parser, with one allocation each. Fields are given by index,
/// in any order, and the caller matches their types. One thread uses it, for many records.
class record_builder {
 public:
  explicit record_builder(schema layout);

  [[nodiscard]] const schema& layout() const noexcept { return layout_; }

  /// Sets a field that is a single number of exactly this type, or a date or timestamp that is
  /// stored as one.
  template <number T>
  void set_number(std::size_t index, T element) noexcept {
    std::memcpy(fixed_.data() + slots_[index].offset, &element, sizeof(T));
    state(index) = std::byte{1};
  }

  /// Sets a field that is a single string, or numbers as they lie in memory, at any alignment: a
  /// single one, one shaped row, or one list of whole rows. `bytes` must last until `finish`.
  void set_view(std::size_t index, std::string_view bytes) noexcept {
    if (slots_[index].width != 0) {
      std::memcpy(fixed_.data() + slots_[index].offset, bytes.data(), slots_[index].width);
    } else {
      fields_[index].view = {field_state::plain, detail::array_at<std::byte>(bytes.data()),
                             bytes.size()};
      fields_[index].source = field_source::view;
    }
    state(index) = std::byte{1};
  }

  /// Sets a field that is a list of strings to one string, which must last until `finish`.
  void set_list_of_one(std::size_t index, std::string_view string) noexcept {
    set_view(index, string);
    fields_[index].source = field_source::list_of_one;
  }

  /// The same as `set_view`, for bytes that do not last.
  void set_copy(std::size_t index, std::string_view bytes);

  /// The writer for a field of any type but a single number. It is empty at the first call for a
  /// record, and later calls continue. Level 0 is the field itself, and `finish` closes that list
  /// if the caller has not. It throws `data_error` if the elements do not fill the field's shape.
  column_writer& write(std::size_t index) {
    if (!is_set(index) || fields_[index].source != field_source::writer) {
      start_writing(index);
    }
    return *fields_[index].writer;
  }

  /// Makes a field missing again, as all are at first.
  void unset(std::size_t index) noexcept { state(index) = std::byte{0}; }
  [[nodiscard]] bool is_set(std::size_t index) const noexcept {
    return fixed_[sizeof(record_block) + index] != std::byte{0};
  }

  /// Gives the record and starts the next, also when it throws. A missing field takes its default,
  /// or is null, or if it is required is a `data_error`.
  [[nodiscard]] record finish();

  /// Drops a half-built record.
  void reset() noexcept;

 private:
  enum class field_source : unsigned char { view, writer, list_of_one };

  struct pending_field {
    field_view view;
    field_source source = field_source::view;
    std::unique_ptr<column_writer> writer;
    byte_vector scratch;
  };

  std::byte& state(std::size_t index) noexcept { return fixed_[sizeof(record_block) + index]; }
  void start_writing(std::size_t index);
  void fill_missing();
  field_view finish_writing(std::size_t index);
  record build();

  schema layout_;
  const field_slot* slots_ = nullptr;
  std::vector<std::byte> fixed_;  // the start of the next record's block
  std::vector<pending_field> fields_;
};

}  // namespace levada::detail
