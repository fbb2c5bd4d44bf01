// The class `Batch`.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <fmt/format.h>

#include <levada/cuda/transfer.hpp>

#include "data/support.hpp"
#include "python/module.hpp"
#include "python/operation.hpp"
#include "python/values/entries.hpp"
#include "python/values/exporter.hpp"
#include "python/values/importer.hpp"

namespace levada::python {
namespace {

record_batch batch_of(nb::handle data, const schema& given) {
  const nb::object known = support("as_element")(data, true);
  if (PyDict_Check(known.ptr())) {
    return batch_of_columns(known, given, {});
  }
  if (nb::isinstance<record_batch>(known)) {
    const auto& whole = nb::cast<const record_batch&>(known);
    return given.empty() ? whole : batch_of_columns(support("as_dict")(known), given, {});
  }
  importer from_python({.given = given, .usual = {}});
  std::vector<item> rows;
  for (const nb::handle each : data) {
    if (rows.emplace_back(from_python(each)).get_if<record>() == nullptr) {
      throw usage_error(fmt::format("a batch's records must be dicts with str keys, but one is {}",
                                    string_of(support("brief")(each))));
    }
  }
  return rows.empty() ? record_batch::from_records({}, given)
                      : *batch_of_items(rows).get_if<record_batch>();
}

nb::object look_up(const record_batch& batch, nb::handle where) {
  if (PyUnicode_Check(where.ptr())) {
    const std::string name = string_of(where);
    if (!batch.has(name)) {
      support("raise_missing_column")(where, text_object(detail::summary_of(batch.schema())));
    }
    return nb::cast(batch[name], nb::rv_policy::copy);
  }
  const nb::object found = support("locate")(where, batch.size());
  if (std::size_t index = 0; nb::try_cast(found, index)) {
    return exporter()(batch.row(index));
  }
  return nb::cast(batch.slice(nb::cast<std::size_t>(found[0]), nb::cast<std::size_t>(found[1])));
}

nb::list names_of(const record_batch& batch) {
  nb::list names;
  for (const field& each : batch.schema()) {
    names.append(text_object(each.name()));
  }
  return names;
}

nb::object to_host(const record_batch& batch) {
  return operation_for(
             cuda::copy_to_host(batch),
             [](const record_batch& copied) { return nb::cast(copied, nb::rv_policy::copy); })
      .result();
}

}  // namespace

void bind_batches(nb::class_<record_batch>& batches) {
  using namespace nb::literals;
  batches
      .def(
          "__init__",
          [](record_batch* self, nb::handle data, const std::optional<std::string>& given) {
            new (self) record_batch(batch_of(data, given ? schema::parse(*given) : schema()));
          },
          "data"_a, "schema"_a = nb::none())
      .def_prop_ro(
          "schema", [](const record_batch& self) { return text_object(self.schema().to_string()); },
          R"(The names and types of its columns.

>>> levada.Batch({"id": [1], "name": ["a"]}).schema
'id: int64, name: text')")
      .def_prop_ro(
          "device", [](const record_batch& self) { return self.device().to_string(); },
          R"(Where its memory is: "host", or a name such as "cuda:0".

>>> levada.Batch({"id": [1]}).device
'host')")
      .def("keys", &names_of, R"(The names of its columns. So `dict(batch)` has the columns by name.

>>> levada.Batch({"id": [1], "name": ["a"]}).keys()
['id', 'name'])")
      .def("to_pylist", &records_of, R"(A copy of its records.

>>> levada.Batch({"id": [1, 2]}).to_pylist()
[{'id': 1}, {'id': 2}])")
      .def("copy", &record_batch::copy, R"(A batch that shares no memory with this one.

>>> levada.Batch({"id": [1]}).copy().to_pylist()
[{'id': 1}])")
      .def("to_host", &to_host,
           R"(A copy of a device's batch in host memory. A host's batch stays as it is.

>>> levada.Batch({"id": [1]}).to_host().device
'host')")
      .def("__len__", &record_batch::size)
      .def("__getitem__", &look_up)
      .def("__contains__",
           [](const record_batch& self, nb::handle name) {
             return PyUnicode_Check(name.ptr()) && self.has(string_of(name));
           })
      .def("__iter__", [](const record_batch& self) { return nb::iter(records_of(self)); })
      .def(
          "__eq__",
          [](const record_batch& self, const record_batch& other) { return self == other; },
          nb::is_operator())
      .def("__reduce__", [](nb::handle self) { return support("reduce_batch")(self); })
      .def("__repr__", [](const record_batch& self) {
        return text_object(fmt::format("<levada.Batch of {} record{}, {}>", self.size(),
                                       self.size() == 1 ? "" : "s",
                                       detail::summary_of(self.schema())));
      });
  batches.attr("__hash__") = nb::none();
}

}  // namespace levada::python
