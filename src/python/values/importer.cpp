#include "python/values/importer.hpp"

#include <algorithm>
#include <array>

#include "data/support.hpp"
#include "python/values/entries.hpp"
#include "python/values/typing.hpp"

namespace levada::python {
namespace {

const column_type* type_in(const schema& layout, std::string_view name) {
  const std::optional<std::size_t> index = layout.find(name);
  return index ? &layout[*index].type() : nullptr;
}

/// The plain type of Python's for which `type_of` gives `type`, or null.
PyTypeObject* plain_type_for(const column_type& type, const column_type* usual) {
  if (type.depth() != 0 || !type.shape().empty()) {
    return nullptr;
  }
  const std::array<nb::object, 4> samples{nb::int_(0), nb::float_(0.0), nb::str(""), nb::bytes("")};
  for (const nb::object& each : samples) {
    if (type_of(each, usual) == type) {
      return Py_TYPE(each.ptr());
    }
  }
  return nullptr;
}

/// A missing column is null, but this one would be null although its value is there.
void refuse_if_nested(const std::string& missing, const std::vector<field>& present) {
  for (const field& each : present) {
    if (each.type().element() == dtype::object && missing.starts_with(each.name() + '.')) {
      throw data_error(
          "the schema's column " + detail::in_quotes(missing) +
          " must be a key with that whole name, but the record has a nested value under " +
          detail::in_quotes(each.name()));
    }
  }
}

}  // namespace

record_batch batch_of_columns(nb::handle columns, const schema& given, const schema& usual) {
  std::vector<column> made;
  for (const nb::handle pair : checked(PyDict_Items(columns.ptr()))) {
    const nb::object key = pair[0];
    if (!PyUnicode_Check(key.ptr())) {
      throw usage_error("a column's name must be a str, but is " +
                        string_of(support("brief")(key)));
    }
    const std::string name = string_of(key);
    made.push_back(
        column_of(name, nb::object(pair[1]), type_in(given, name), type_in(usual, name)));
  }
  return record_batch(std::move(made));
}

item importer::operator()(nb::handle value, const item* origin) {
  PyObject* const given = value.ptr();
  const auto* const from_batch = origin != nullptr ? origin->get_if<record_batch>() : nullptr;
  if (PyDict_Check(given)) {
    if (from_batch != nullptr && nb::cast<bool>(support("holds_columns")(value))) {
      return {batch_of_columns(value, types_.given, from_batch->schema())};
    }
    const auto* const from_record = origin != nullptr ? origin->get_if<record>() : nullptr;
    // An OrderedDict may have another order than its entries as a dict.
    const nb::object plain =
        PyDict_CheckExact(given) ? nb::borrow(value) : support("as_dict")(value);
    if (auto row =
            record_of(plain, from_record != nullptr ? from_record->schema() : types_.usual)) {
      return {std::move(*row)};
    }
    return {weighed(value)};
  }
  if (std::int64_t number = 0; PyLong_CheckExact(given) && nb::try_cast(value, number)) {
    return {number};
  }
  if (PyBytes_CheckExact(given)) {
    return {item_string{string_of(value), false}};
  }
  if (PyUnicode_CheckExact(given)) {
    if (PyUnicode_AsUTF8AndSize(given, nullptr) != nullptr) {
      return {item_string{string_of(value), true}};
    }
    PyErr_Clear();
  }
  if (nb::isinstance<record_batch>(value)) {
    return {nb::cast<const record_batch&>(value)};
  }
  if (!PyTuple_Check(given) && !PyList_Check(given) && !PyFloat_Check(given)) {
    const nb::object known = support("as_element")(value, from_batch != nullptr);
    if (!known.is(value)) {
      return (*this)(known, origin);
    }
  }
  return {weighed(value)};
}

/// False if a key is no `str`.
bool importer::learn_keys(nb::handle dict, const schema& usual) {
  keys_.clear();
  builder_.reset();
  usual_ = usual;
  PyObject* key = nullptr;
  for (Py_ssize_t place = 0; PyDict_Next(dict.ptr(), &place, &key, nullptr) != 0;) {
    if (!PyUnicode_Check(key)) {
      keys_.clear();
      return false;
    }
    const std::string name = string_of(key);
    const column_type* const given = type_in(types_.given, name);
    keys_.push_back(
        {nb::borrow(key), given, type_in(usual_, name), given != nullptr ? *given : object_type()});
  }
  return true;
}

/// The usual case: the last record's keys, with plain values or arrays of the same types.
bool importer::fill_like_last(nb::handle dict) {
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  Py_ssize_t place = 0;
  builder_->reset();
  for (std::size_t index = 0; index < keys_.size(); ++index) {
    const known_key& each = keys_[index];
    if (PyDict_Next(dict.ptr(), &place, &key, &value) == 0 || key != each.key.ptr()) {
      return false;
    }
    const bool is_set = Py_TYPE(value) == each.plain_type
                            ? set_plain(index, each.type.element(), value)
                            : set_array(index, each.type, value);
    if (!is_set) {
      return false;
    }
  }
  return true;
}

/// False unless `value` is NumPy's, and exactly one row of `type`.
bool importer::set_array(std::size_t index, const column_type& type, PyObject* value) {
  if (type.depth() != 0 || type.shape().empty() ||
      std::string_view(Py_TYPE(value)->tp_name) != "numpy.ndarray") {
    return false;
  }
  std::optional<foreign_array> array = foreign_array::of(value);
  if (!array || array->element != type.element() || array->shape != type.shape()) {
    return false;
  }
  builder_->set_view(index, {detail::array_at<char>(array->data()),
                             array->size() * detail::width_of(array->element)});
  arrays_.push_back(std::move(*array));
  return true;
}

/// False if `value`, whose type suits `element`, needs a conversion.
bool importer::set_plain(std::size_t index, dtype element, PyObject* value) {
  if (element == dtype::int64) {
    int overflow = 0;
    builder_->set_number(index, std::int64_t{PyLong_AsLongLongAndOverflow(value, &overflow)});
    return overflow == 0;
  }
  if (element == dtype::float64) {
    builder_->set_number(index, PyFloat_AS_DOUBLE(value));
    return true;
  }
  if (element == dtype::bytes) {
    builder_->set_view(
        index, {PyBytes_AS_STRING(value), static_cast<std::size_t>(PyBytes_GET_SIZE(value))});
    return true;
  }
  Py_ssize_t size = 0;
  const char* const text = element == dtype::text ? PyUnicode_AsUTF8AndSize(value, &size) : nullptr;
  if (text == nullptr) {
    PyErr_Clear();
    return false;
  }
  builder_->set_view(index, {text, static_cast<std::size_t>(size)});
  return true;
}

std::optional<record> importer::record_of(nb::handle dict, const schema& usual) {
  values_.clear();
  arrays_.clear();
  bool is_known =
      usual == usual_ && static_cast<std::size_t>(PyDict_GET_SIZE(dict.ptr())) == keys_.size();
  if (is_known && builder_ && fill_like_last(dict)) {
    return builder_->finish();
  }
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t place = 0; PyDict_Next(dict.ptr(), &place, &key, &value) != 0;) {
    PyObject* const known = is_known ? keys_[values_.size()].key.ptr() : nullptr;
    is_known =
        is_known && (key == known || (PyUnicode_Check(key) && PyUnicode_Compare(key, known) == 0));
    values_.push_back(nb::borrow(value));
  }
  if (!is_known && !learn_keys(dict, usual)) {
    return std::nullopt;
  }
  for (std::size_t index = 0; index < keys_.size(); ++index) {
    known_key& each = keys_[index];
    PyObject* const given = values_[index].ptr();
    const bool is_like_last = Py_TYPE(given) == each.plain_type && !PyLong_Check(given);
    if (each.given == nullptr && !is_like_last) {
      if (column_type type = type_of(values_[index], each.usual); type != each.type) {
        each.type = std::move(type);
        each.plain_type = nullptr;
        builder_.reset();
      }
    }
  }
  if (!builder_) {
    std::vector<field> fields;
    for (known_key& each : keys_) {
      each.plain_type = plain_type_for(each.type, each.given != nullptr ? each.given : each.usual);
      std::string name = string_of(each.key);
      fields.push_back(each.given != nullptr ? types_.given[name]
                                             : field(std::move(name), each.type));
    }
    for (const field& each : types_.given) {
      if (std::ranges::find(fields, each.name(), &field::name) == fields.end()) {
        refuse_if_nested(each.name(), fields);
        fields.push_back(each);
      }
    }
    builder_.emplace(schema(std::move(fields)));
  }
  builder_->reset();
  for (std::size_t index = 0; index < keys_.size(); ++index) {
    set_field(index, values_[index]);
  }
  record made = builder_->finish();
  values_.clear();
  return made;
}

void importer::set_field(std::size_t index, nb::handle value) {
  PyObject* const given = value.ptr();
  const field& declared = builder_->layout().fields()[index];
  const column_type& type = declared.type();
  if (is_null(value)) {
    return;
  }
  if (Py_TYPE(given) == keys_[index].plain_type && set_plain(index, type.element(), given)) {
    return;
  }
  if (type.depth() == 0 && type.shape().empty() && detail::is_stored_as_number(type.element())) {
    std::optional<detail::column_writer>& one = keys_[index].one_number;
    if (!one || one->type() != type) {
      one.emplace(type);
    }
    one->clear();
    write_entry(value, *one, declared.name());
    detail::byte_vector unused;
    const detail::field_view written = one->as_field(unused);
    builder_->set_view(index, {detail::array_at<char>(written.data), written.size});
  } else {
    write_entry(value, builder_->write(index), declared.name());
  }
}

}  // namespace levada::python
