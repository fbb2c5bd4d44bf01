#include "python/values/importer.hpp"

#include <algorithm>

#include "data/support.hpp"
#include "python/values/arrays.hpp"
#include "python/values/entries.hpp"
#include "python/values/typing.hpp"

namespace levada::python {
namespace {

const column_type* type_in(const schema& layout, std::string_view name) {
  const std::optional<std::size_t> index = layout.find(name);
  return index ? &layout[*index].type() : nullptr;
}

/// Whether `value` is a plain one that `type_of` would give `type` again. It spares most calls.
bool surely_has_type(PyObject* value, const column_type& type, const column_type* usual) {
  if (type.depth() != 0 || !type.shape().empty()) {
    return false;
  }
  const dtype element = type.element();
  const auto is_decided = [&](dtype own) {
    const bool adopts = usual != nullptr && common_number(own, usual->element()) &&
                        detail::is_real(own) == detail::is_real(usual->element());
    return element == (adopts ? usual->element() : own);
  };
  if (PyLong_CheckExact(value)) {
    int overflow = 0;
    PyLong_AsLongLongAndOverflow(value, &overflow);
    return overflow == 0 && is_decided(dtype::int64);
  }
  return PyFloat_CheckExact(value)     ? is_decided(dtype::float64)
         : PyUnicode_CheckExact(value) ? element == dtype::text
                                       : PyBytes_CheckExact(value) && element == dtype::bytes;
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

std::optional<record> importer::record_of(nb::handle dict, const schema& usual) {
  values_.clear();
  bool is_known =
      usual == usual_ && static_cast<std::size_t>(PyDict_GET_SIZE(dict.ptr())) == keys_.size();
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
    if (each.given == nullptr && !surely_has_type(values_[index].ptr(), each.type, each.usual)) {
      if (column_type type = type_of(values_[index], each.usual); type != each.type) {
        each.type = std::move(type);
        builder_.reset();
      }
    }
  }
  if (!builder_) {
    std::vector<field> fields;
    for (const known_key& each : keys_) {
      std::string name = string_of(each.key);
      fields.push_back(each.given != nullptr ? types_.given[name]
                                             : field(std::move(name), each.type));
    }
    for (const field& each : types_.given) {
      if (std::ranges::find(fields, each.name(), &field::name) == fields.end()) {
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
  if (given == Py_None) {
    return;
  }
  const bool is_single = type.depth() == 0 && type.shape().empty();
  if (is_single && type.element() == dtype::float64 && PyFloat_Check(given)) {
    builder_->set_number(index, PyFloat_AS_DOUBLE(given));
  } else if (std::int64_t number = 0; is_single && type.element() == dtype::int64 &&
                                      PyLong_CheckExact(given) && nb::try_cast(value, number)) {
    builder_->set_number(index, number);
  } else if (is_single && ((type.element() == dtype::text && PyUnicode_Check(given)) ||
                           (type.element() == dtype::bytes && PyBytes_Check(given)))) {
    nb::object scratch;
    const std::string_view bytes = bytes_of(value, scratch);
    scratch.is_valid() ? builder_->set_copy(index, bytes) : builder_->set_view(index, bytes);
  } else if (is_single && detail::is_stored_as_number(type.element())) {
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
