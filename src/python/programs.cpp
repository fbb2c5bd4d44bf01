// Programs, and their ops as the stages on columns.

#include <array>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <levada/program/plan.hpp>

#include "program/ops/declare.hpp"
#include "program/ops/fields.hpp"
#include "python/chain.hpp"
#include "python/module.hpp"
#include "python/operation.hpp"
#include "python/values/entries.hpp"
#include "python/values/exporter.hpp"
#include "python/values/importer.hpp"
#include "stages/elements/fill_rule.hpp"

namespace levada::python {
namespace {

namespace programs = detail::programs;

program_value program_value_of(nb::handle value) {
  PyObject* const given = value.ptr();
  if (given == Py_None) {
    return {};
  }
  if (PyBool_Check(given)) {
    return given == Py_True;
  }
  if (std::int64_t number = 0; PyLong_Check(given) && nb::try_cast(value, number)) {
    return number;
  }
  if (PyFloat_Check(given)) {
    return PyFloat_AS_DOUBLE(given);
  }
  if (PyUnicode_Check(given) || PyBytes_Check(given)) {
    return string_of(value);
  }
  if (PyList_Check(given)) {
    program_value::list items;
    for (const nb::handle each : value) {
      items.push_back(program_value_of(each));
    }
    return items;
  }
  if (nb::isinstance<chain>(value)) {
    const auto& source = nb::cast<const chain&>(value);
    return source.kind == element_kind::batches ? program_value(source.batches("a program"))
                                                : program_value(source.records("a program"));
  }
  item element = importer()(value);
  if (auto* const row = element.get_if<record>()) {
    return std::move(*row);
  }
  if (auto* const batch = element.get_if<record_batch>()) {
    return std::move(*batch);
  }
  throw usage_error(
      "a value must be None, a number, text, a list, a record, a batch or a reader, but is " +
      string_of(support("brief")(value)));
}

chain chain_of(const program_value& value) {
  return value.is(program_type::batch_reader) ? chain(value.as<reader<record_batch>>())
                                              : chain(value.as<reader<record>>());
}

nb::object object_of(const program_value& value) {
  switch (value.type()) {
    case program_type::null:
      return nb::none();
    case program_type::boolean:
      return nb::bool_(value.as<bool>());
    case program_type::integer:
      return nb::int_(value.as<std::int64_t>());
    case program_type::real:
      return nb::float_(value.as<double>());
    case program_type::text:
      return text_object(value.as<std::string>());
    case program_type::record:
      return exporter()(value.as<record>());
    case program_type::batch:
      return nb::cast(value.as<record_batch>(), nb::rv_policy::copy);
    case program_type::list: {
      nb::list items;
      for (const program_value& each : value.as<program_value::list>()) {
        items.append(object_of(each));
      }
      return items;
    }
    default:
      return nb::cast(chain_of(value));
  }
}

std::shared_ptr<const programs::op_entry> op_named(const std::string& name) {
  const op_registry ops;
  const programs::op_table& table = programs::registry_access::table(ops);
  auto entry = table.find(name);
  if (!entry) {
    throw usage_error(table.unknown(name));
  }
  return entry;
}

/// For each attribute of an op its name, its type, its default and its help.
nb::list attributes_of(const std::string& name) {
  constexpr std::array types{"flag",   "count",   "integer", "number", "text",  "schema",
                             "counts", "numbers", "texts",   "value",  "block", "count_or_all"};
  nb::list described;
  const auto entry = op_named(name);
  for (const attribute_declaration& each : entry->declared.attributes) {
    described.append(nb::make_tuple(each.name, types.at(static_cast<std::size_t>(each.type)),
                                    object_of(each.fallback), each.help));
  }
  return described;
}

/// Attaches the op `name` as a program would.
chain attach_op(const std::string& name, const chain& source, const nb::dict& attributes) {
  const auto site = std::make_shared<programs::call_site>();
  site->entry = op_named(name);
  site->plain = site->entry->plain;

  const program_type accepted = site->entry->accepts();
  const bool on_batches =
      accepted == program_type::batch_reader ||
      (accepted == program_type::reader && source.kind == element_kind::batches);
  std::vector<program_value> values{on_batches ? program_value(source.batches(name))
                                               : program_value(source.records(name))};
  for (const attribute_declaration& each : site->entry->declared.attributes) {
    const nb::object given = attributes.attr("get")(each.name);
    values.push_back(given.is_none() && !each.required
                         ? each.fallback
                         : programs::conform(each.name, each.type, program_value_of(given)));
  }
  std::vector<const program_value*> operands(values.size());
  std::ranges::transform(values, operands.begin(), [](const program_value& each) { return &each; });
  op_call attaching = programs::call_access::make(*site, operands, nullptr, nullptr);
  const chain made = chain_of(site->plain(attaching));
  // The types of Python's records may still differ, and a batch of items unifies them.
  return source.kind == element_kind::items && !on_batches ? made.items() : made;
}

/// `fill_null` is the one op that takes both records and batches, and items may be either.
chain attach_fill_null(const chain& source, const nb::dict& attributes) {
  if (source.kind != element_kind::items) {
    return attach_op("fill_null", source, attributes);
  }
  const chain model = attach_op("fill_null", source.records("fill_null"), attributes);
  const program_value value = program_value_of(nb::object(attributes["value"]));
  detail::fill_rule rule{strings_of(nb::object(attributes["columns"])),
                         detail::kept_scalar(programs::scalar_of(value))};
  const auto fill = [rule = std::move(rule), value](item&& element) {
    if (auto* const batch = element.get_if<record_batch>()) {
      return item{rule(std::move(*batch))};
    }
    auto* const row = element.get_if<record>();
    if (row == nullptr) {
      throw usage_error(std::string("fill_null needs records or batches, but got ") +
                        element.what());
    }
    for (const std::string& name : rule.columns) {
      // None alone has no type, so a number brings its own.
      const column entry = row->to_column(name);
      if (entry.type() == dtype::text && entry.is_null(0) &&
          value.is(program_type::boolean | program_type::number)) {
        programs::set_field(*row, name, value);
      }
    }
    return item{rule(std::move(*row))};
  };
  detail::stage_recipe made = *detail::recipe_of(source.items() | levada::map(fill));
  made.name = model.recipe->name;
  made.arguments = model.recipe->arguments;
  return source.with(detail::share(std::move(made)));
}

program_plan plan_of(const program& source, const nb::dict& arguments) {
  compile_options options;
  for (const auto [name, value] : arguments) {
    options.arguments[string_of(name)] = program_value_of(value);
  }
  const without_gil released;
  return compile(source, options);
}

task<program_values> run_plan(program_plan plan) { co_return co_await plan.run(); }

operation start_program(const program& source, const nb::dict& arguments) {
  return operation_for(run_plan(plan_of(source, arguments)),
                       [](const program_values& results) -> nb::object {
                         nb::dict named;
                         for (const auto& [name, value] : results) {
                           named[text_object(name)] = object_of(value);
                         }
                         return named;
                       });
}

chain program_reader(const program& source, const std::string& name, const nb::dict& arguments) {
  const program_plan plan = plan_of(source, arguments);
  const without_gil released;
  return chain_of(programs::plan_access::evaluate(plan, name));
}

}  // namespace

void bind_programs(nb::module_& module) {
  module.def("op", &attach_op);
  module.def("fill_null", &attach_fill_null);
  module.def("attributes_of", &attributes_of);
  nb::class_<program>(module, "Program")
      .def_static("parse",
                  [](nb::handle text, nb::handle name) {
                    return program::parse(string_of(text), string_of(name));
                  })
      .def("to_string", &program::to_string)
      .def("run", &start_program)
      .def("reader", &program_reader);
}

}  // namespace levada::python
