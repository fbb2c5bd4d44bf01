#include "python/values/exporter.hpp"

#include "data/support.hpp"
#include "python/values/arrays.hpp"
#include "python/values/times.hpp"

namespace levada::python {
namespace {

template <class Make>
nb::object list_of(std::size_t count, Make make) {
  nb::object list = checked(PyList_New(static_cast<Py_ssize_t>(count)));
  for (std::size_t index = 0; index < count; ++index) {
    PyList_SET_ITEM(list.ptr(), index, make(index).release().ptr());
  }
  return list;
}

template <class T>
nb::object number_object(const std::byte* bytes) {
  const auto value = detail::load<T>(bytes);
  if constexpr (std::same_as<T, bool>) {
    return nb::bool_(value);
  } else if constexpr (std::unsigned_integral<T>) {
    return checked(PyLong_FromUnsignedLongLong(value));
  } else if constexpr (std::integral<T>) {
    return checked(PyLong_FromLongLong(value));
  } else {
    return checked(PyFloat_FromDouble(static_cast<double>(value)));
  }
}

nb::object numbers_object(dtype element, const std::byte* bytes, std::size_t count) {
  return detail::visit_number(element, [&]<class T>(T /*zero*/) {
    return list_of(count,
                   [&](std::size_t at) { return number_object<T>(bytes + (at * sizeof(T))); });
  });
}

/// One element, which is no object.
nb::object element_object(const column_type& type, std::string_view stored) {
  const auto* const bytes = detail::array_at<std::byte>(stored.data());
  switch (type.element()) {
    case dtype::text:
      return text_object(stored);
    case dtype::json:
      return support("JsonText")(text_object(stored));
    case dtype::bytes:
      return nb::bytes(stored.empty() ? "" : stored.data(), stored.size());
    case dtype::date:
      return time_object(type, detail::load<std::int32_t>(bytes));
    case dtype::timestamp:
      return time_object(type, detail::load<std::int64_t>(bytes));
    default:
      return detail::visit_number(type.element(),
                                  [&]<class T>(T /*zero*/) { return number_object<T>(bytes); });
  }
}

/// A copy of one row with a shape. NumPy has no bfloat16, so that is a `Column`.
nb::object row_object(const column_type& type, const std::byte* bytes, const std::string& name) {
  const std::vector<std::size_t>& shape = type.shape();
  const std::size_t size = type.row_size() * detail::width_of(type.element());
  column rows(name,
              {.type = column_type(type.element(), 0, {shape.begin() + 1, shape.end()}),
               .levels = {{shape.front()}},
               .values = buffer::copy_of({bytes, size})},
              detail::trusted{});
  return type.element() == dtype::bfloat16 ? nb::cast(std::move(rows)) : numpy_array(rows.tensor());
}

nb::object cursor_object(detail::entry_cursor at) {
  const column& source = *at.source;
  const column_type& type = source.type();
  if (at.is_null()) {
    return nb::none();
  }
  if (!at.is_list() && type.element() == dtype::object) {
    if (*type.object_type() != typeid(held)) {
      throw usage_error(detail::label_of(source) +
                        " holds objects of C++, which Python cannot read");
    }
    return nb::borrow(static_cast<const detail::boxed<held>&>(at.object()).get().get());
  }
  if (!at.is_list()) {
    return element_object(type, at.bytes());
  }
  const std::byte* const values = source.parts().values.data();
  const std::size_t width = detail::width_of(type.element());
  const bool of_numbers = detail::is_number(type.element());
  if (of_numbers && at.level == type.depth()) {
    return row_object(type, values + (at.index * type.row_size() * width), source.name());
  }
  const auto [first, count] = at.items();
  if (of_numbers && !first.is_list() && source.parts().levels.back().nulls.empty()) {
    return numbers_object(type.element(), values + (first.index * width), count);
  }
  return list_of(count, [&, start = first](std::size_t index) {
    return cursor_object({&source, start.level, start.index + index});
  });
}

nb::object field_object(const record& row, std::size_t index) {
  const field& declared = row.schema().fields()[index];
  const column_type& type = declared.type();
  const detail::field_view view = row.block()->view(index);
  if (view.state == detail::field_state::null) {
    return nb::none();
  }
  if (view.state == detail::field_state::plain) {
    if (type.depth() == 0 && type.shape().empty()) {
      return element_object(type, {detail::array_at<char>(view.data), view.size});
    }
    if (detail::is_number(type.element()) && type.depth() == 0) {
      return row_object(type, view.data, declared.name());
    }
    if (detail::is_number(type.element()) && type.shape().empty()) {
      return numbers_object(type.element(), view.data,
                            view.size / detail::width_of(type.element()));
    }
  }
  return entry_object(row.to_column(index), 0);
}

std::vector<nb::object> keys_of(const schema& layout) {
  std::vector<nb::object> keys;
  for (const field& each : layout) {
    // Interned, so that a lookup by a literal compares only addresses.
    PyObject* key = text_object(each.name()).release().ptr();
    PyUnicode_InternInPlace(&key);
    keys.push_back(nb::steal(key));
  }
  return keys;
}

/// Copying a dict that has the keys is faster than growing one.
nb::dict model_of(const std::vector<nb::object>& keys) {
  nb::dict model;
  for (const nb::object& each : keys) {
    model[each] = nb::none();
  }
  return model;
}

/// Whether nobody else has `dict`, and it still has just these keys.
bool is_spare(nb::handle dict, const std::vector<nb::object>& keys) noexcept {
  if (!dict.is_valid() || Py_REFCNT(dict.ptr()) != 1 ||
      static_cast<std::size_t>(PyDict_GET_SIZE(dict.ptr())) != keys.size()) {
    return false;
  }
  Py_ssize_t place = 0;
  return std::ranges::all_of(keys, [&](const nb::object& wanted) {
    PyObject* key = nullptr;
    return PyDict_Next(dict.ptr(), &place, &key, nullptr) != 0 && key == wanted.ptr();
  });
}

template <class Value>
nb::object filled(nb::object made, const std::vector<nb::object>& keys, Value value) {
  for (std::size_t index = 0; index < keys.size(); ++index) {
    if (PyDict_SetItem(made.ptr(), keys[index].ptr(), value(index).ptr()) != 0) {
      throw nb::python_error();
    }
  }
  return made;
}

}  // namespace

nb::object text_object(std::string_view text) {
  return checked(PyUnicode_DecodeUTF8(text.empty() ? "" : text.data(),
                                      static_cast<Py_ssize_t>(text.size()), "surrogateescape"));
}

nb::object entry_object(const column& source, std::size_t index) {
  detail::require_host(source);
  return cursor_object({&source, 0, index});
}

nb::list records_of(const record_batch& batch) {
  const std::vector<nb::object> keys = keys_of(batch.schema());
  const nb::dict model = model_of(keys);
  return nb::borrow<nb::list>(list_of(batch.size(), [&](std::size_t row) {
    return filled(checked(PyDict_Copy(model.ptr())), keys,
                  [&](std::size_t at) { return entry_object(batch.columns()[at], row); });
  }));
}

nb::object exporter::operator()(const record& row) {
  if (row.schema() != layout_ || !model_.is_valid()) {
    keys_ = keys_of(row.schema());
    model_ = model_of(keys_);
    layout_ = row.schema();
  }
  if (!is_spare(last_, keys_)) {
    last_ = checked(PyDict_Copy(model_.ptr()));
  }
  return filled(last_, keys_, [&](std::size_t index) { return field_object(row, index); });
}

nb::object exporter::operator()(const item& element) {
  if (const auto* const row = element.get_if<record>()) {
    return (*this)(*row);
  }
  if (const auto* const batch = element.get_if<record_batch>()) {
    return nb::cast(*batch, nb::rv_policy::copy);
  }
  if (const auto* const number = element.get_if<std::int64_t>()) {
    return checked(PyLong_FromLongLong(*number));
  }
  if (const auto* const string = element.get_if<item_string>()) {
    return element_object(string->is_text ? dtype::text : dtype::bytes, string->bytes);
  }
  if (const auto* const group = element.get_if<item_group>()) {
    const nb::object list = list_of(
        group->parts.size(), [&](std::size_t index) { return (*this)(group->parts[index]); });
    return group->is_tuple ? checked(PyList_AsTuple(list.ptr())) : list;
  }
  return nb::borrow(element.get_if<held>()->get());
}

}  // namespace levada::python
