#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include <levada/base/detail/remote_content.hpp>
#include <levada/data/codec.hpp>
#include <levada/data/column.hpp>
#include <levada/data/detail/record_layout.hpp>
#include <levada/data/schema.hpp>

namespace levada {

/// One row: named fields in memory of its own. Moving it moves a pointer, and a copy is deep.
/// Spans and views of its fields last until it is changed or destroyed.
///
/// A wrong name or type is a `usage_error` that says what the record has. Reading a null, or a
/// list as one value, is a `data_error`.
class record {
 public:
  /// A record with no fields.
  record() noexcept = default;

  /// Takes over a finished block.
  explicit record(detail::record_block* block) noexcept : block_(block) {}

  record(const record& other);
  record(record&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}
  record& operator=(const record& other) { return *this = record(other); }
  record& operator=(record&& other) noexcept {
    detail::record_block* const old = std::exchange(block_, std::exchange(other.block_, nullptr));
    if (old != nullptr) {
      detail::destroy_record(old);
    }
    return *this;
  }
  ~record() {
    if (block_ != nullptr) {
      detail::destroy_record(block_);
    }
  }

  [[nodiscard]] const levada::schema& schema() const noexcept {
    return block_ != nullptr ? block_->layout : no_fields();
  }
  [[nodiscard]] bool has(std::string_view name) const noexcept {
    return schema().find(name).has_value();
  }
  [[nodiscard]] bool is_null(std::string_view name) const;

  /// The length of a list, of a string in bytes, or of a shape's first axis. A null has length 0.
  [[nodiscard]] std::size_t length(std::string_view name) const;

  /// A field that holds one number, alone or in a list. `T` may be any type that holds every value
  /// of the field's own, or `double`; a 64-bit integer that a double would round is a `data_error`.
  template <detail::number T>
  [[nodiscard]] T get(std::string_view name) const {
    std::array<std::byte, sizeof(T)> scratch{};
    return detail::load<T>(one_number(name, detail::dtype_of<T>(), scratch.data()));
  }

  /// A copy of a field as any other type that `set` takes, such as an optional or nested vectors.
  /// A timestamp reads in any unit; one that the unit cannot hold exactly is a `data_error`.
  template <class T>
    requires(!detail::number<T>)
  [[nodiscard]] T get(std::string_view name) const {
    static_assert(!detail::holds_views<T>(), "get makes a copy; for a view use text or bytes");
    if constexpr (detail::time_like<T>) {
      return detail::time_from_count<T>(one_time(name, levada::column_type_of<T>()));
    } else {
      return to_column(name).template get<T>(0);
    }
  }

  /// All numbers of a field, whatever its shape and depth. A null has none. Dates read as
  /// `std::int32_t`, and timestamps as `std::int64_t`.
  template <detail::number T>
  [[nodiscard]] std::span<const T> values(std::string_view name) const {
    const std::span<const std::byte> all = numbers(name, detail::dtype_of<T>());
    return {detail::array_at<T>(all.data()), all.size() / sizeof(T)};
  }

  /// The same, for writing in place.
  template <detail::number T>
  [[nodiscard]] std::span<T> mutable_values(std::string_view name) {
    const std::span<const T> all = values<T>(name);
    return {const_cast<T*>(all.data()), all.size()};  // NOLINT(*-const-cast): the block is ours
  }

  /// A field that holds one string, alone or in a list, or all strings of a field. Each reads
  /// text, bytes and json.
  [[nodiscard]] std::string_view text(std::string_view name) const;
  [[nodiscard]] std::span<const std::byte> bytes(std::string_view name) const;
  [[nodiscard]] std::vector<std::string_view> texts(std::string_view name) const;

  /// A field that holds one object. Copies of the record share it.
  template <class T>
  [[nodiscard]] const T& object(std::string_view name) const {
    return static_cast<const detail::boxed<T>&>(one_object(name, typeid(T))).get();
  }
  /// Release 0.1 kept time points as objects, so they can be read this way too.
  template <detail::time_like T>
  [[nodiscard]] T object(std::string_view name) const {
    return get<T>(name);
  }

  /// A copy of a field as a column with one entry, which has every operation on nested data.
  [[nodiscard]] column to_column(std::string_view name) const;
  [[nodiscard]] column to_column(std::size_t index) const;

  /// Sets a field, or adds it at the end. It takes the type of `entry`: a number, a string, bytes,
  /// a `json_text`, an object, or ranges and optionals of those. `std::chrono::sys_days` is a date,
  /// `sys_time` a timestamp in UTC, and `local_time` one in no zone. `entry` may view this record.
  template <class T>
  record& set(std::string_view name, T&& entry) & {
    using held = std::remove_cvref_t<T>;
    const column_type& type = levada::column_type_of<held>();
    if constexpr (detail::number<held>) {
      set_plain(name, type, std::as_bytes(std::span<const held>(&entry, 1)));
    } else if constexpr (detail::text_like<held>) {
      const std::string_view characters = entry;
      set_plain(name, type, std::as_bytes(std::span(characters)));
    } else if constexpr (detail::bytes_like<held>) {
      set_plain(name, type, entry);
    } else if constexpr (detail::time_like<held>) {
      const auto count = detail::stored_time(entry);
      set_plain(name, type, std::as_bytes(std::span(&count, 1)));
    } else if constexpr (detail::number_array<held>) {
      set_plain(name, type, std::as_bytes(std::span<const detail::item_of<held>>(entry)));
    } else {
      detail::column_writer out(type);
      detail::write_entry(out, 0, std::forward<T>(entry));
      set_written(name, out);
    }
    return *this;
  }

  /// Sets a field to one row of the given shape, which `numbers` fill in C order.
  template <detail::number_array Range>
  record& set(std::string_view name, const Range& numbers, std::vector<std::size_t> shape) & {
    using item = detail::item_of<Range>;
    set_shaped(name, column_type(detail::dtype_of<item>(), 0, std::move(shape)),
               std::as_bytes(std::span<const item>(numbers)));
    return *this;
  }

  /// Sets a field to one row of the given shape, and gives its numbers for the caller to fill in.
  template <detail::number T>
  [[nodiscard]] std::span<T> allocate_values(std::string_view name,
                                             std::vector<std::size_t> shape) {
    set_unfilled(name, column_type(detail::dtype_of<T>(), 0, std::move(shape)));
    return mutable_values<T>(name);
  }

  /// `set` on a temporary, so that `levada::record().set("a", 1).set("b", 2)` is not copied.
  template <class T>
  record set(std::string_view name, T&& entry) && {
    return std::move(set(name, std::forward<T>(entry)));
  }
  template <detail::number_array Range>
  record set(std::string_view name, const Range& numbers, std::vector<std::size_t> shape) && {
    return std::move(set(name, numbers, std::move(shape)));
  }

  /// Sets the field of the column's name to the column's one entry.
  record& set(const column& entry);

  /// Makes a field null, and keeps its type.
  record& set_null(std::string_view name);
  record& erase(std::string_view name);

  [[nodiscard]] std::size_t byte_size() const {
    if (block_ == nullptr) {
      return sizeof(record);
    }
    return sizeof(record) + block_->size + (schema().data()->has_objects ? object_bytes() : 0);
  }

  /// Null if there are no fields.
  [[nodiscard]] const detail::record_block* block() const noexcept { return block_; }

  /// The same fields, in any order. NaN equals NaN.
  friend bool operator==(const record& left, const record& right);
  friend std::ostream& operator<<(std::ostream& out, const record& shown);

 private:
  static const levada::schema& no_fields() noexcept;

  [[nodiscard]] std::size_t object_bytes() const;
  [[nodiscard]] std::span<const std::byte> numbers(std::string_view name, dtype element) const;
  [[nodiscard]] const std::byte* one_number(std::string_view name, dtype element,
                                            std::byte* scratch) const;
  [[nodiscard]] std::int64_t one_time(std::string_view name, const column_type& wanted) const;
  [[nodiscard]] const detail::object_box& one_object(std::string_view name,
                                                     const std::type_info& type) const;

  void set_plain(std::string_view name, const column_type& type, std::span<const std::byte> bytes);
  void set_shaped(std::string_view name, const column_type& type, std::span<const std::byte> bytes);
  void set_unfilled(std::string_view name, const column_type& type);
  void set_written(std::string_view name, const detail::column_writer& written);
  void set_field(std::string_view name, const column_type& type, detail::field_view replacement);

  detail::record_block* block_ = nullptr;
};

template <>
inline constexpr bool detail::moves_as_bytes<record> = true;

template <>
struct detail::remote_content<record> {
  static constexpr bool exists = true;

  /// Two cache lines, which hold the fixed-size fields of most records.
  [[gnu::always_inline]] static void prefetch(const record& row) noexcept {
    if (const record_block* const block = row.block()) {
      __builtin_prefetch(block);
      __builtin_prefetch(block->bytes() + 63);
    }
  }
};

}  // namespace levada
