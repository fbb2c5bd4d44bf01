#include <cstring>

#include <boost/container/small_vector.hpp>
#include <fmt/format.h>

#include <levada/base/error.hpp>
#include <levada/data/record.hpp>

#include "data/large_record.hpp"
#include "data/support.hpp"
#include "data/thread_cache.hpp"
#include "data/times.hpp"

namespace levada {
namespace {

using detail::field_state;
using detail::field_view;
using field_views = boost::container::small_vector<field_view, 16>;

field_views views_of(const record& source) {
  field_views views;
  for (std::size_t index = 0; index < source.schema().size(); ++index) {
    views.push_back(source.block()->view(index));
  }
  return views;
}

/// The record that replaces `old`.
record record_of(const record& old, const schema& layout, const field_views& views,
                 std::size_t changed) {
  return record(
      detail::reassemble_record(old.block(), layout, {views.data(), views.size()}, changed));
}

/// One field of a record, found by name.
struct named_field {
  named_field(const record& source, std::string_view name)
      : named_field(source, source.schema().index_of(name)) {}
  named_field(const record& source, std::size_t index)
      : declared(&source.schema().fields()[index]), view(source.block()->view(index)) {}

  [[nodiscard]] const column_type& type() const noexcept { return declared->type(); }
  [[nodiscard]] detail::field_elements elements() const noexcept {
    return detail::elements_of(type(), view);
  }

  void require(bool readable, std::string_view wanted) const {
    if (!readable) {
      throw usage_error(fmt::format("column {} is read as {}, but is {}",
                                    detail::in_quotes(declared->name()), wanted,
                                    type().to_string()));
    }
  }

  void require_numbers(dtype element) const {
    require(detail::storage_of(type().element()) == element, levada::to_string(element));
  }
  void require_strings() const { require(detail::is_string(type().element()), "text or bytes"); }

  [[nodiscard]] std::span<const std::byte> only_element() const {
    const detail::field_elements all = elements();
    if (view.state == field_state::null || (all.count == 1 && all.last_is_null)) {
      throw data_error(fmt::format("column {} must have a value, but is null; check is_null first",
                                   detail::in_quotes(declared->name())));
    }
    if (all.count != 1) {
      throw data_error(fmt::format("column {} must have one value, but is {} and has {}",
                                   detail::in_quotes(declared->name()), type().to_string(),
                                   all.count));
    }
    return all.values;
  }

  const field* declared;
  field_view view;
};

}  // namespace

record::record(const record& other) {
  if (other.block_ == nullptr) {
    return;
  }
  if (other.block_->size > detail::largest_small_record) {
    const field_views views = views_of(other);
    block_ = detail::assemble_record(other.schema(), {views.data(), views.size()});
    return;
  }
  constexpr std::size_t header = sizeof(detail::record_block);
  block_ = detail::allocate_record(other.schema(), other.block_->size);
  std::memcpy(block_->bytes() + header, other.block_->bytes() + header,
              other.block_->size - header);
  if (schema().data()->has_objects) {
    detail::for_each_object_field(*block_, detail::object_box::retain);
  }
}

const schema& record::no_fields() noexcept {
  static const levada::schema none;
  return none;
}

bool record::is_null(std::string_view name) const {
  return named_field(*this, name).view.state == field_state::null;
}

std::size_t record::length(std::string_view name) const {
  const named_field found(*this, name);
  const column_type& type = found.type();
  found.require(type.depth() != 0 || !type.shape().empty() || detail::is_string(type.element()),
                "a list, a string or a shaped row");
  if (found.view.state == field_state::null) {
    return 0;
  }
  if (type.depth() == 0) {
    return type.shape().empty() ? found.view.size : type.shape().front();
  }
  return found.view.state == field_state::plain
             ? found.elements().count / type.row_size()
             : detail::payload_reader(found.view.data).read_level().count;
}

std::span<const std::byte> record::numbers(std::string_view name, dtype element) const {
  const named_field found(*this, name);
  found.require_numbers(element);
  return found.elements().values;
}

const std::byte* record::one_number(std::string_view name, dtype element,
                                    std::byte* scratch) const {
  const named_field found(*this, name);
  const dtype held = found.type().element();
  if (held == element) {
    return found.only_element().data();
  }
  found.require(detail::widens_to(held, element), levada::to_string(element));
  return detail::exact_number(found.only_element().data(), held, element, scratch, name);
}

std::int64_t record::one_time(std::string_view name, const column_type& wanted) const {
  const named_field found(*this, name);
  if (!detail::times_are_alike(found.type(), wanted)) {
    found.require(false, wanted.to_string());
  }
  return detail::exact_time(found.only_element().data(), found.type(), wanted, name);
}

std::string_view record::text(std::string_view name) const { return detail::as_chars(bytes(name)); }

std::span<const std::byte> record::bytes(std::string_view name) const {
  const named_field found(*this, name);
  found.require_strings();
  return found.only_element();
}

std::vector<std::string_view> record::texts(std::string_view name) const {
  const named_field found(*this, name);
  found.require_strings();
  const detail::field_elements all = found.elements();
  const std::string_view characters = detail::as_chars(all.values);
  std::vector<std::string_view> strings;
  strings.reserve(all.count);
  std::size_t start = 0;
  for (std::size_t index = 0; index < all.count; ++index) {
    const std::size_t end = all.string_ends != nullptr
                                ? static_cast<std::size_t>(all.string_ends[index])
                                : characters.size();
    strings.push_back(characters.substr(start, end - start));
    start = end;
  }
  return strings;
}

const detail::object_box& record::one_object(std::string_view name,
                                             const std::type_info& type) const {
  const named_field found(*this, name);
  const std::type_info* const held = found.type().object_type();
  if (held == nullptr || *held != type) {
    found.require(false, column_type::of_objects(type).to_string());
  }
  return detail::present(*detail::array_at<const detail::object_box*>(found.only_element().data()),
                         name);
}

std::size_t record::object_bytes() const {
  std::size_t total = 0;
  detail::for_each_object_field(*block_,
                                [&](auto boxes) { total += detail::object_box::bytes_of(boxes); });
  return total;
}

column record::to_column(std::string_view name) const { return to_column(schema().index_of(name)); }

column record::to_column(std::size_t index) const {
  const field& declared = schema()[index];
  detail::column_writer out(declared.type());
  out.append_field(block_->view(index));
  return {declared.name(), std::move(out).finish(), detail::trusted{}};
}

record& record::set(const column& entry) {
  detail::require_host(entry);
  if (entry.size() != 1) {
    throw usage_error(fmt::format("{} must have one entry to be a record's field, but has {}",
                                  detail::label_of(entry), entry.size()));
  }
  detail::column_writer out(entry.type());
  out.append_entries(entry.parts(), 0, 0, 1);
  set_written(entry.name(), out);
  return *this;
}

record& record::set_null(std::string_view name) {
  set_field(name, schema()[name].type(), {});
  return *this;
}

record& record::erase(std::string_view name) {
  field_views views = views_of(*this);
  views.erase(views.begin() + static_cast<std::ptrdiff_t>(schema().index_of(name)));
  return *this =
             record_of(*this, detail::cached_schema_without(schema(), name), views, views.size());
}

void record::set_plain(std::string_view name, const column_type& type,
                       std::span<const std::byte> bytes) {
  set_field(name, type, {field_state::plain, bytes.data(), bytes.size()});
}

void record::set_shaped(std::string_view name, const column_type& type,
                        std::span<const std::byte> bytes) {
  const std::size_t count = bytes.size() / detail::width_of(type.element());
  if (count != type.row_size()) {
    throw usage_error(fmt::format("column {} must have {} values for its type {}, but has {}",
                                  detail::in_quotes(name), type.row_size(), type.to_string(),
                                  count));
  }
  set_plain(name, type, bytes);
}

void record::set_unfilled(std::string_view name, const column_type& type) {
  set_field(name, type,
            {field_state::plain, nullptr, type.row_size() * detail::width_of(type.element())});
}

void record::set_written(std::string_view name, const detail::column_writer& written) {
  detail::byte_vector scratch;
  set_field(name, written.type(), written.as_field(scratch));
}

void record::set_field(std::string_view name, const column_type& type, field_view replacement) {
  const std::size_t index = schema().find(name).value_or(schema().size());
  const bool same_type = index < schema().size() && schema()[index].type() == type;
  if (same_type && replacement.state == field_state::null && !schema()[index].nullable()) {
    throw data_error(
        fmt::format("column {} is required, so it must not be null", detail::in_quotes(name)));
  }
  if (same_type && replacement.state == field_state::plain) {
    const field_view old = block_->view(index);
    if (old.state == field_state::plain && old.size == replacement.size && old.size != 0) {
      if (replacement.data != nullptr) {
        // NOLINTNEXTLINE(*-const-cast): the bytes are ours
        std::memmove(const_cast<std::byte*>(old.data), replacement.data, old.size);
      }
      return;
    }
  }
  field_views views = views_of(*this);
  views.resize(std::max(views.size(), index + 1));
  views[index] = replacement;
  *this = record_of(*this, same_type ? schema() : detail::cached_schema_with(schema(), name, type),
                    views, index);
}

}  // namespace levada
