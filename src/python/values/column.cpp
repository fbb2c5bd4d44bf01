// The class `Column`.

#include <algorithm>
#include <sstream>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <fmt/format.h>

#include "data/support.hpp"
#include "python/module.hpp"
#include "python/values/arrays.hpp"
#include "python/values/entries.hpp"
#include "python/values/exporter.hpp"

namespace levada::python {
namespace {

/// A column of single numbers that shares `values`.
column numbers_in(const column& owner, std::string_view part, dtype element, const buffer& values) {
  return {fmt::format("{}.{}", owner.name(), part),
          {.type = element,
           .levels = {{values.size() / detail::width_of(element)}},
           .values = values,
           .device = owner.device()},
          detail::trusted{}};
}

bool has_nulls(const column& subject) {
  const buffer& mask = subject.parts().levels.front().nulls;
  return subject.device().is_host() ? std::ranges::count(mask.as<const bool>(), true) != 0
                                    : !mask.empty();
}

bool is_strings(const column& subject) {
  return subject.depth() == 0 && detail::is_string(subject.type().element());
}

column values_of(const column& subject) {
  if (is_strings(subject)) {
    return numbers_in(subject, "values", dtype::uint8, subject.parts().values);
  }
  column_parts parts = subject.parts();
  if (subject.depth() == 0) {
    parts.levels.front().nulls = {};
  } else {
    parts.type = parts.type.with_depth(subject.depth() - 1);
    parts.levels.erase(parts.levels.begin());
  }
  return {subject.name(), std::move(parts), detail::trusted{}};
}

/// Lists of one length are an axis. It refuses what an array would show as something else.
tensor_view dense_numbers(const column& subject) {
  if (has_nulls(subject)) {
    throw usage_error(detail::label_of(subject) +
                      " has nulls, which an array would show as zeros; use fill_null, or take its "
                      ".values and .nulls");
  }
  if (subject.depth() == 0) {
    return subject.tensor();
  }
  const bool on_host = subject.device().is_host();
  const std::vector<std::int64_t> lengths =
      on_host ? subject.lengths() : std::vector<std::int64_t>();
  if (!on_host || std::ranges::adjacent_find(lengths, std::not_equal_to()) != lengths.end()) {
    throw usage_error(detail::label_of(subject) +
                      " has lists that may differ in length, so it is no single array; take its "
                      ".values and .offsets, or pad the batches");
  }
  tensor_view items = dense_numbers(values_of(subject));
  items.shape.front() = lengths.empty() ? 0 : lengths.front();
  items.strides.insert(items.strides.begin(),
                       items.strides.front() * std::max<std::int64_t>(items.shape.front(), 1));
  items.shape.insert(items.shape.begin(), static_cast<std::int64_t>(subject.size()));
  return items;
}

column offsets_of(const column& subject) {
  if (subject.depth() == 0 && !is_strings(subject)) {
    throw usage_error(fmt::format("{} must have lists or strings to have offsets, but is {}",
                                  detail::label_of(subject), subject.type().to_string()));
  }
  const column_parts& parts = subject.parts();
  return numbers_in(subject, "offsets", dtype::int64,
                    subject.depth() == 0 ? parts.string_offsets : parts.levels.front().offsets);
}

nb::list entries_of(const column& subject) {
  nb::list entries;
  for (std::size_t index = 0; index < subject.size(); ++index) {
    entries.append(entry_object(subject, index));
  }
  return entries;
}

nb::object to_numpy(const column& subject, nb::handle wanted, nb::handle copy) {
  const dtype element = subject.type().element();
  detail::require_host(subject);
  if (element == dtype::bfloat16) {
    throw usage_error(detail::label_of(subject) + " is bfloat16, which NumPy lacks; use DLPack");
  }
  const bool is_dense = detail::is_stored_as_number(element);
  return support("finish_array")(
      is_dense ? numpy_array(dense_numbers(subject)) : entries_of(subject),
      subject.type().to_string(), wanted, copy);
}

int get_buffer(PyObject* self, Py_buffer* view, int flags) noexcept {
  view->obj = nullptr;
  try {
    const column& subject = nb::cast<const column&>(nb::handle(self));
    if (detail::is_time(subject.type().element())) {  // NumPy then asks `__array__`.
      throw usage_error(detail::label_of(subject) + " has times, which a buffer cannot show");
    }
    return fill_buffer(dense_numbers(subject), view, flags);
  } catch (const std::exception& failure) {
    PyErr_SetString(PyExc_BufferError, failure.what());
    return -1;
  }
}

void make_column(column* self, nb::handle values, nb::handle offsets,
                 const std::optional<std::string>& type) {
  std::optional<column_type> wanted;
  if (type) {
    wanted = column_type::parse(*type);
    if (!offsets.is_none() && wanted->depth() == 0) {
      throw usage_error("a column with offsets must have a type of lists, but has " + *type);
    }
    wanted = wanted->with_depth(wanted->depth() - (offsets.is_none() ? 0 : 1));
  }
  column made = column_of("values", values, wanted ? &*wanted : nullptr, nullptr);
  if (!offsets.is_none()) {
    const column_type integers(dtype::int64);
    const column starts = column_of("offsets", offsets, &integers, nullptr);
    static_cast<void>(dense_numbers(starts));
    made = made.nest(starts.values<std::int64_t>());
  }
  new (self) column(std::move(made));
}

}  // namespace

nb::type_slots column_slots() {
  static const std::array<PyType_Slot, 2> slots{
      {{Py_bf_getbuffer, reinterpret_cast<void*>(&get_buffer)}, {0, nullptr}}};
  return nb::type_slots(slots.data());
}

void bind_columns(nb::class_<column>& columns) {
  using namespace nb::literals;
  columns
      .def("__init__", &make_column, "values"_a, nb::kw_only(), "offsets"_a = nb::none(),
           "type"_a = nb::none())
      .def_prop_ro(
          "type", [](const column& self) { return self.type().to_string(); },
          R"(Its type, as a schema has it.

>>> levada.Column([[1], [2, 3]]).type
'int64[]')")
      .def_prop_ro(
          "values", &values_of,
          R"(The items of all its lists, the bytes of its strings, or its numbers with 0 for a null.

>>> numpy.asarray(levada.Column([[1], [2, 3]]).values)
array([1, 2, 3]))")
      .def_prop_ro("offsets", &offsets_of,
                   R"(Where each list or string starts in `values`, and where the last one ends.

>>> numpy.asarray(levada.Column([[1], [2, 3]]).offsets)
array([0, 1, 3]))")
      .def_prop_ro(
          "nulls",
          [](const column& self) -> std::optional<column> {
            if (!has_nulls(self)) {
              return std::nullopt;
            }
            return numbers_in(self, "nulls", dtype::boolean, self.parts().levels.front().nulls);
          },
          R"(True for each null entry, or None if it has no nulls.

>>> levada.Column([1, None]).nulls.to_pylist()
[False, True])")
      .def("to_pylist", &entries_of, R"(A copy of its entries.

>>> levada.Column(["a", None]).to_pylist()
['a', None])")
      .def("__len__", &column::size)
      .def("__getitem__",
           [](const column& self, nb::handle where) -> nb::object {
             const nb::object found = support("locate")(where, self.size());
             if (std::size_t index = 0; nb::try_cast(found, index)) {
               return entry_object(self, index);
             }
             return nb::cast(
                 self.slice(nb::cast<std::size_t>(found[0]), nb::cast<std::size_t>(found[1])));
           })
      .def("__iter__", [](const column& self) { return nb::iter(entries_of(self)); })
      .def("__eq__",
           [](const column& self, nb::handle other) {
             if (!nb::isinstance<column>(other)) {
               support("refuse_as_one_value")();
             }
             return self == nb::cast<const column&>(other).renamed(self.name());
           })
      .def("__bool__", [](const column& /*self*/) { return support("refuse_as_one_value")(); })
      .def("__repr__",
           [](const column& self) {
             std::ostringstream shown;
             shown << "<levada.Column " << self << '>';
             return text_object(shown.str());
           })
      .def("__array__", &to_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack__",
           [](const column& self, nb::kwargs options) {
             // PyTorch would write to memory that is marked as read-only.
             const nb::object copy = options.attr("pop")("copy", nb::none());
             const bool copies =
                 copy.is_none() ? is_borrowed(dense_numbers(self)) : copy.is(Py_True);
             return exported_array(dense_numbers(copies ? self.copy() : self))
                 .attr("__dlpack__")(**options);
           })
      .def("__dlpack_device__", [](const column& self) {
        const bool on_host = self.device().is_host();
        return nb::make_tuple(on_host ? nb::device::cpu::value : nb::device::cuda::value,
                              self.device().index);
      });
  columns.attr("__hash__") = nb::none();
}

}  // namespace levada::python
