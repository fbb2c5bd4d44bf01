#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <levada/data/column.hpp>
#include <levada/data/detail/record_layout.hpp>
#include <levada/data/record_batch.hpp>

namespace levada::detail {

/// `text` in double quotes, with quotes, backslashes and control characters escaped.
std::string in_quotes(std::string_view text);

/// The same, with every byte above ASCII escaped too.
std::string in_ascii_quotes(std::string_view bytes);

/// A bool, a number, a date or a timestamp.
constexpr bool is_stored_as_number(dtype type) noexcept { return is_number(type) || is_time(type); }

/// The number of the given type at `bytes`, in the fewest digits that read back the same.
std::string number_to_string(dtype type, const std::byte* bytes);

/// Whether `get` reads elements of the type `from` as `to`: if every value fits, or as a double.
bool widens_to(dtype from, dtype to);

/// The number at `value` as the type `to`: `value` itself, or `scratch`, which has room for one.
/// Throws a `data_error` that names `column` if that would be another number.
const std::byte* exact_number(const std::byte* value, dtype from, dtype to, std::byte* scratch,
                              std::string_view column);

/// A schema's text for a message, cut short if it is wide.
std::string summary_of(const schema& layout);

/// "column "name"", to start a message.
std::string label_of(const column& subject);

void require_host(const column& subject);
void require_index(const column& subject, std::size_t index);

/// Throws unless `subject` is on the host and its entries on `level` are lists.
void require_lists(const column& subject, std::size_t level = 0);

void require_no_nulls_if_required(const field& declared, const column& subject);

/// Throws a `data_error` unless `found` has the names and types of `wanted`, in any order.
/// `kind` and `position` say whose schema `found` is.
void require_same_columns(const schema& wanted, const schema& found, std::string_view kind,
                          std::size_t position);

/// Throws a `data_error` if there is no object, as in padding.
const object_box& present(const object_box* box, std::string_view name);

[[noreturn]] void throw_null(const column& subject, std::size_t level, std::size_t index);

/// The entries from `first` up to `last` on some level.
struct entry_range {
  std::size_t first;
  std::size_t last;

  [[nodiscard]] std::size_t size() const noexcept { return last - first; }
};

/// What `range` holds on the next level.
inline entry_range inside(const buffer& offsets, entry_range range) noexcept {
  const auto* const at = array_at<std::int64_t>(offsets.data());
  return {static_cast<std::size_t>(at[range.first]), static_cast<std::size_t>(at[range.last])};
}

inline entry_range inside(const buffer& offsets, std::size_t index) noexcept {
  return inside(offsets, {index, index + 1});
}

inline bool is_null_at(const column_level& level, std::size_t index) noexcept {
  return !level.nulls.empty() && level.nulls.data()[index] != std::byte{0};
}

inline std::string_view string_at(const column_parts& parts, std::size_t element) noexcept {
  const entry_range characters = inside(parts.string_offsets, element);
  return {array_at<char>(parts.values.data()) + characters.first, characters.size()};
}

inline std::span<const object_box* const> boxes_in(const std::byte* values,
                                                   std::size_t size) noexcept {
  return {array_at<const object_box*>(values), size / sizeof(void*)};
}

/// The elements of `source`, without its levels, as `count` rows of `type`.
column_parts as_rows(const column_parts& source, column_type type, std::size_t count);

/// `rows`, which stand for the innermost lists of `source`, within its outer lists.
column_parts within_outer_lists(const column& source, column_parts rows);

/// Whether `count` entries on `level` are equal, from `left_first` and from `right_first`.
bool same_entries(const column_parts& left, std::size_t left_first, const column_parts& right,
                  std::size_t right_first, std::size_t count, std::size_t level = 0);

/// The first column with lists on `level`. Throws a `usage_error` that names `operation` if there
/// is none.
const column& first_with_lists(const record_batch& batch, std::string_view operation,
                               std::size_t level = 0);

/// Throws a `data_error` unless the lists of `subject` are as long as those of `model`.
void require_same_lengths(const column& model, const column& subject);

/// `change` of each column.
template <class Change>
std::vector<column> each_column(const record_batch& batch, Change change) {
  std::vector<column> changed;
  changed.reserve(batch.columns().size());
  for (const column& each : batch.columns()) {
    changed.push_back(change(each));
  }
  return changed;
}

/// The elements of a record's field, without the lists around them.
struct field_elements {
  std::size_t count = 0;
  const std::int64_t* string_ends = nullptr;  // null for a plain string
  std::span<const std::byte> values;
  bool last_is_null = false;
};

field_elements elements_of(const column_type& type, field_view field) noexcept;

/// Calls `visit` with the boxes of each field that holds objects.
template <class Visit>
void for_each_object_field(const record_block& block, Visit visit) {
  for (const std::size_t index : block.layout.data()->variable_fields) {
    const column_type& type = block.layout.fields()[index].type();
    if (type.element() == dtype::object) {
      const std::span<const std::byte> values = elements_of(type, block.view(index)).values;
      visit(boxes_in(values.data(), values.size()));
    }
  }
}

/// Reads the levels of a nested payload, from the outermost.
class payload_reader {
 public:
  struct level {
    std::size_t count;
    const std::byte* nulls;  // null without a mask
  };

  explicit payload_reader(const std::byte* payload) noexcept : next_(payload) {}

  level read_level() noexcept {
    const std::int64_t* const header = read_words(2);
    const level read{static_cast<std::size_t>(header[0]), header[1] != 0 ? next_ : nullptr};
    next_ += header[1] != 0 ? round_to_words(read.count) : 0;
    return read;
  }

  const std::int64_t* read_words(std::size_t count) noexcept {
    return array_at<std::int64_t>(std::exchange(next_, next_ + (count * sizeof(std::int64_t))));
  }

  [[nodiscard]] const std::byte* rest() const noexcept { return next_; }

 private:
  const std::byte* next_;
};

/// Whether a field of this type can have a plain payload.
inline bool can_be_plain(const column_type& type) noexcept {
  if (is_string(type.element())) {
    return type.depth() == 0 && type.shape().empty();
  }
  return is_stored_as_number(type.element()) &&
         (type.depth() == 0 || (type.depth() == 1 && type.row_size() != 0));
}

/// Asks early for the start of a record's block, which has often left this core's cache. Further
/// on, the processor sees for itself what is coming.
template <bool ToWrite>
void prefetch_block(const void* block, std::size_t size) noexcept {
  for (std::size_t done = 0; done < size && done < 1024; done += 64) {
    __builtin_prefetch(array_at<std::byte>(block) + done, ToWrite ? 1 : 0);
  }
}

}  // namespace levada::detail
