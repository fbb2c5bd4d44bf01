#include "python/values/typing.hpp"

#include <algorithm>
#include <optional>

#include "python/values/arrays.hpp"
#include "python/values/times.hpp"

namespace levada::python {
namespace {

constexpr std::size_t deepest_lists = 32;  // It also ends a list that holds itself.

/// Looks at the values of one column, and finds what they have in common.
class type_finder {
 public:
  /// With `arrays_are_lists`, an array's first axis is a level of lists, so its length may vary.
  explicit type_finder(bool arrays_are_lists) noexcept : arrays_are_lists_(arrays_are_lists) {}

  void see(nb::handle value, std::size_t level) {
    PyObject* const given = value.ptr();
    if (is_null(value) || is_mixed_) {
      return;
    }
    if (PyList_Check(given) || PyTuple_Check(given)) {
      see_list(given, level);
    } else if (PyBool_Check(given)) {
      add(dtype::boolean, level);
    } else if (PyLong_Check(given)) {
      add(integer_type(given), level);
    } else if (PyFloat_Check(given)) {
      add(dtype::float64, level);
      states_width_ = states_width_ || !PyFloat_CheckExact(given);
    } else if (PyUnicode_Check(given)) {
      const bool is_json = !PyUnicode_CheckExact(given) && support("JsonText").is_type_of(value);
      add(is_json ? dtype::json : dtype::text, level);
    } else if (PyBytes_Check(given) || PyByteArray_Check(given)) {
      add(dtype::bytes, level);
    } else if (const std::optional<foreign_array> array = foreign_array::of(value)) {
      see_array(*array, level);
    } else if (const std::optional<python_time> time = python_time::of(value)) {
      add(time->type, level);
      fits_any_zone_ = time->fits_any_zone;
    } else {
      is_mixed_ = true;
    }
  }

  [[nodiscard]] bool is_mixed() const noexcept {
    return is_mixed_ || (leaf_ && depth_ > leaf_level_);
  }
  [[nodiscard]] bool saw_arrays() const noexcept { return saw_arrays_; }

  [[nodiscard]] column_type result(const column_type* usual) const {
    if (is_mixed()) {
      return object_type();
    }
    if (!leaf_) {
      return usual != nullptr && usual->depth() >= depth_
                 ? *usual
                 : column_type(depth_ == 0 ? dtype::text : dtype::int64, depth_);
    }
    const bool adopts = usual != nullptr && !states_width_ && is_of_kind(*usual);
    return (adopts ? detail::one_element_of(*usual) : *leaf_).with_depth(leaf_level_);
  }

 private:
  static column_type integer_type(PyObject* number) {
    int overflow = 0;
    PyLong_AsLongLongAndOverflow(number, &overflow);
    if (overflow == 0) {
      return dtype::int64;
    }
    const bool fits = overflow > 0 && nb::cast<int>(nb::handle(number).attr("bit_length")()) <= 64;
    return fits ? dtype::uint64 : object_type();
  }

  void see_list(PyObject* list, std::size_t level) {
    depth_ = std::max(depth_, level + 1);
    is_mixed_ = level == deepest_lists;
    for (Py_ssize_t index = 0; index < PySequence_Fast_GET_SIZE(list) && !is_mixed_; ++index) {
      PyObject* const each = PySequence_Fast_GET_ITEM(list, index);
      const bool is_like_the_last = PyFloat_CheckExact(each) && leaf_ && leaf_level_ == level + 1 &&
                                    leaf_->element() == dtype::float64 && leaf_->shape().empty();
      if (!is_like_the_last) {
        see(nb::borrow(each), level + 1);
      }
    }
  }

  void see_array(const foreign_array& array, std::size_t level) {
    const std::size_t lists = arrays_are_lists_ && !array.shape.empty() ? 1 : 0;
    add(column_type(array.element, 0, {array.shape.begin() + lists, array.shape.end()}),
        level + lists);
    states_width_ = true;
    saw_arrays_ = true;
  }

  void add(dtype element, std::size_t level) {
    if (!leaf_ || leaf_->element() != element || leaf_level_ != level || !leaf_->shape().empty()) {
      add(column_type(element), level);
    }
  }

  void add(const column_type& type, std::size_t level) {
    if (type.element() == dtype::object) {
      is_mixed_ = true;
    } else if (!leaf_) {
      leaf_ = type;
      leaf_level_ = level;
    } else if (level != leaf_level_ || type.shape() != leaf_->shape()) {
      is_mixed_ = true;
    } else if (type != *leaf_) {
      const std::optional<dtype> number = common_number(type.element(), leaf_->element());
      is_mixed_ = !number;
      leaf_ = column_type(number.value_or(dtype::float64), 0, type.shape());
    }
  }

  [[nodiscard]] bool is_of_kind(const column_type& usual) const noexcept {
    const dtype own = leaf_->element();
    if (own == dtype::timestamp) {
      return usual.element() == own && (fits_any_zone_ || usual.zone() == leaf_->zone());
    }
    return common_number(own, usual.element()) &&
           detail::is_real(own) == detail::is_real(usual.element());
  }

  bool arrays_are_lists_;
  std::optional<column_type> leaf_;  // What the innermost lists hold.
  std::size_t leaf_level_ = 0;
  std::size_t depth_ = 0;  // Of the deepest list, which may be empty.
  bool is_mixed_ = false;
  bool states_width_ = false;
  bool fits_any_zone_ = false;
  bool saw_arrays_ = false;
};

/// Arrays keep their shape, unless they differ in length or the column usually has them as lists.
template <class See>
column_type find_type(See see, const column_type* usual) {
  type_finder as_rows(false);
  see(as_rows);
  column_type found = as_rows.result(usual);
  const bool is_usually_deeper = usual != nullptr && usual->depth() == found.depth() + 1;
  if (!as_rows.saw_arrays() || (!as_rows.is_mixed() && !is_usually_deeper)) {
    return found;
  }
  type_finder as_lists(true);
  see(as_lists);
  return as_lists.result(usual);
}

}  // namespace

bool is_null(nb::handle value) noexcept {
  const char* const type = Py_TYPE(value.ptr())->tp_name;
  return value.is_none() || (type[0] == 'N' && (type == std::string_view("NaTType") ||
                                                type == std::string_view("NAType")));
}

const column_type& object_type() {
  static const column_type& type = *new column_type(column_type::of_objects(typeid(held)));
  return type;
}

column_type type_of(nb::handle value, const column_type* usual) {
  return find_type([&](type_finder& finder) { finder.see(value, 0); }, usual);
}

column_type type_of_entries(nb::handle entries, const column_type* usual) {
  return find_type(
      [&](type_finder& finder) {
        for (const nb::handle each : entries) {
          finder.see(each, 0);
        }
      },
      usual);
}

}  // namespace levada::python
