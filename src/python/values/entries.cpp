#include "python/values/entries.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <levada/data/json_text.hpp>

#include "data/support.hpp"
#include "data/times.hpp"
#include "python/values/arrays.hpp"
#include "python/values/exporter.hpp"
#include "python/values/times.hpp"
#include "python/values/typing.hpp"

namespace levada::python {
namespace {

std::size_t guess_bytes(nb::handle value, int levels) {
  constexpr Py_ssize_t sample = 8;
  PyObject* const given = value.ptr();
  const auto own = static_cast<std::size_t>(Py_TYPE(given)->tp_basicsize);
  if (PyBytes_Check(given) || PyByteArray_Check(given) || PyUnicode_Check(given)) {
    return own + nb::len(value);
  }
  if (PyLong_Check(given) || PyFloat_Check(given) || given == Py_None || levels == 0) {
    return own;
  }
  if (PyDict_Check(given)) {
    return own + guess_bytes(checked(PyDict_Values(given)), levels);
  }
  if (PyList_Check(given) || PyTuple_Check(given)) {
    const Py_ssize_t size = PySequence_Fast_GET_SIZE(given);
    std::size_t total = 0;
    Py_ssize_t seen = 0;
    for (; seen < std::min(sample, PySequence_Fast_GET_SIZE(given)); ++seen) {
      total += sizeof(void*) +
               guess_bytes(nb::borrow(PySequence_Fast_GET_ITEM(given, seen)), levels - 1);
    }
    return own + (seen == 0 ? 0 : total / seen * size);
  }
  std::size_t stated = 0;
  return own + (nb::try_cast(nb::getattr(value, "nbytes", nb::none()), stated) ? stated : 0);
}

class entry_writer {
 public:
  entry_writer(detail::column_writer& out, std::string_view name) noexcept
      : out_(out), type_(out.type()), name_(name) {}

  /// The axes of the shape count as further levels.
  void write(nb::handle value, std::size_t level) {
    PyObject* const given = value.ptr();
    if (is_null(value) && level <= type_.depth()) {
      out_.append_null(level);
    } else if (level == type_.depth() + type_.shape().size()) {
      write_element(value);
    } else if (PyList_Check(given) || PyTuple_Check(given)) {
      write_list(given, level);
    } else if (const std::optional<foreign_array> array = foreign_array::of(value)) {
      write_array(*array, array->data(), 0, level);
    } else {
      refuse(value);
    }
  }

  /// The part of `array` at `data`, which has its axes from `axis` on.
  void write_array(const foreign_array& array, const std::byte* data, std::size_t axis,
                   std::size_t level) {
    const std::span<const std::size_t> axes = std::span(array.shape).subspan(axis);
    const std::span<const std::size_t> shape(type_.shape());
    const std::size_t lists = type_.depth() - std::min(level, type_.depth());
    if (!detail::is_number(type_.element()) || axes.size() < lists ||
        !std::ranges::equal(axes.subspan(lists), shape.subspan(level + lists - type_.depth()))) {
      throw data_error(
          fmt::format("column {} must be {}, but is an array of {} with the shape [{}]",
                      detail::in_quotes(name_), type_.to_string(), to_string(array.element),
                      fmt::join(axes, ",")));
    }
    const auto product = [](std::span<const std::size_t> extents) {
      return std::accumulate(extents.begin(), extents.end(), std::size_t{1}, std::multiplies());
    };
    if (lists > 1) {
      const std::size_t step = product(axes.subspan(1)) * detail::width_of(array.element);
      for (std::size_t index = 0; index < axes.front(); ++index) {
        write_array(array, data + (index * step), axis + 1, level + 1);
      }
    } else if (type_.row_size() == 0) {
      out_.append_filled({}, lists == 0 ? 1 : axes.front());
    } else {
      append(data, array.element, product(axes));
    }
    if (lists != 0) {
      out_.close_list(level);
    }
  }

 private:
  void write_list(PyObject* list, std::size_t level) {
    Py_ssize_t count = 0;
    for (; count < PySequence_Fast_GET_SIZE(list); ++count) {
      write(nb::borrow(PySequence_Fast_GET_ITEM(list, count)), level + 1);
    }
    if (level < type_.depth()) {
      out_.close_list(level);
    } else if (static_cast<std::size_t>(count) != type_.shape()[level - type_.depth()]) {
      throw data_error(fmt::format("column {} must be {}, but has a list of {}",
                                   detail::in_quotes(name_), type_.to_string(), count));
    } else if (type_.row_size() == 0 && level == type_.depth()) {
      out_.append_filled({}, 1);
    }
  }

  void write_element(nb::handle value) {
    const dtype element = type_.element();
    if (detail::is_number(element)) {
      write_number(value);
    } else if (detail::is_string(element)) {
      write_string(value);
    } else if (detail::is_time(element)) {
      write_time(value);
    } else {
      out_.append_object(std::make_unique<detail::boxed<held>>(weighed(value)));
    }
  }

  void write_number(nb::handle value) {
    PyObject* const given = value.ptr();
    if (PyBool_Check(given) && type_.element() == dtype::boolean) {
      out_.append(given == Py_True);
    } else if (PyLong_Check(given)) {
      int overflow = 0;
      const std::int64_t number = PyLong_AsLongLongAndOverflow(given, &overflow);
      std::uint64_t large = 0;
      if (overflow != 0 && !nb::try_cast(value, large)) {
        refuse(value);
      }
      overflow == 0 ? append_one(number) : append_one(large);
    } else if (PyFloat_Check(given)) {
      append_one(PyFloat_AS_DOUBLE(given));
    } else if (const auto array = foreign_array::of(value); array && array->shape.empty()) {
      append(array->data(), array->element, 1);
    } else {
      refuse(value);
    }
  }

  template <class T>
  void append_one(T number) {
    if (type_.element() == detail::dtype_of<T>()) {
      out_.append(number);
    } else {
      append(detail::array_at<std::byte>(&number), detail::dtype_of<T>(), 1);
    }
  }

  void append(const std::byte* numbers, dtype element, std::size_t count) {
    try {
      convert_numbers(numbers, element, out_.extend(count), type_.element(), count, name_);
    } catch (const data_error& failure) {
      throw data_error(
          fmt::format("{}; give the column a wider type with schema=", failure.what()));
    }
  }

  void write_string(nb::handle value) {
    PyObject* const given = value.ptr();
    if (type_.element() == dtype::json && !PyUnicode_Check(given)) {
      write_string(support("as_json")(text_object(name_), value));
      return;
    }
    const bool fits = type_.element() == dtype::bytes
                          ? PyBytes_Check(given) || PyByteArray_Check(given)
                          : PyUnicode_Check(given);
    if (!fits) {
      refuse(value);
    }
    nb::object scratch;
    const std::string_view bytes = bytes_of(value, scratch);
    if (type_.element() == dtype::json) {
      static_cast<void>(json_text(std::string(bytes)));
    }
    out_.append_string(bytes);
  }

  void write_time(nb::handle value) {
    const std::optional<python_time> time = python_time::of(value);
    if (!time || time->type.element() != type_.element() ||
        (time->type.zone() != type_.zone() && !time->fits_any_zone)) {
      refuse(value);
    }
    if (type_.element() == dtype::date) {
      out_.append(detail::stored_date(time->count));
    } else {
      out_.append(
          detail::exact_time(detail::array_at<std::byte>(&time->count), time->type, type_, name_));
    }
  }

  [[noreturn]] void refuse(nb::handle value) const {
    throw data_error(fmt::format("column {} must be {}, but has {}", detail::in_quotes(name_),
                                 type_.to_string(), string_of(support("brief")(value))));
  }

  detail::column_writer& out_;
  const column_type& type_;
  std::string_view name_;
};

}  // namespace

std::string_view bytes_of(nb::handle value, nb::object& scratch) {
  PyObject* given = value.ptr();
  if (PyUnicode_Check(given)) {
    Py_ssize_t size = 0;
    if (const char* const text = PyUnicode_AsUTF8AndSize(given, &size)) {
      return {text, static_cast<std::size_t>(size)};
    }
    PyErr_Clear();
    scratch = checked(PyUnicode_AsEncodedString(given, "utf-8", "surrogateescape"));
    given = scratch.ptr();
  } else if (!PyBytes_Check(given)) {
    scratch = checked(PyBytes_FromObject(given));
    given = scratch.ptr();
  }
  return {PyBytes_AS_STRING(given), static_cast<std::size_t>(PyBytes_GET_SIZE(given))};
}

std::string string_of(nb::handle value) {
  nb::object scratch;
  return std::string(bytes_of(value, scratch));
}

std::vector<std::string> strings_of(nb::handle values) {
  std::vector<std::string> strings;
  for (const nb::handle each : values) {
    strings.push_back(string_of(each));
  }
  return strings;
}

held weighed(nb::handle value) { return held(value, guess_bytes(value, 3)); }

void write_entry(nb::handle value, detail::column_writer& out, std::string_view name) {
  entry_writer(out, name).write(value, 0);
}

column column_of(std::string name, nb::handle values, const column_type* wanted,
                 const column_type* usual) {
  const bool is_column = nb::isinstance<column>(values);
  if (is_column && (wanted == nullptr || *wanted == nb::cast<const column&>(values).type())) {
    return nb::cast<const column&>(values).renamed(std::move(name));
  }
  const std::optional<foreign_array> array = is_column ? std::nullopt : foreign_array::of(values);
  if (array && !array->shape.empty()) {
    // An array is one list of rows.
    const column_type own(array->element, 0, {array->shape.begin() + 1, array->shape.end()});
    const column_type& type = wanted != nullptr ? *wanted : own;
    detail::column_writer out(type.with_depth(type.depth() + 1));
    entry_writer(out, name).write_array(*array, array->data(), 0, 0);
    return column(std::move(name), std::move(out).finish(), detail::trusted{}).unnest();
  }
  const nb::object entries = support("entries_of")(values);
  detail::column_writer out(wanted != nullptr ? *wanted : type_of_entries(entries, usual));
  for (const nb::handle each : entries) {
    write_entry(each, out, name);
  }
  return {std::move(name), std::move(out).finish(), detail::trusted{}};
}

}  // namespace levada::python
