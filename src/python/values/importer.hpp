#pragma once

// Python's values as Levada's. Everything here needs the GIL.

#include <optional>
#include <string>
#include <vector>

#include <levada/data/detail/record_builder.hpp>

#include "python/values/arrays.hpp"
#include "python/values/item.hpp"

namespace levada::python {

/// What is known of the columns of a function's results.
struct result_types {
  /// The user's. A column that is named here has this type, and takes its default if it is missing.
  schema given;
  /// As `usual` in `type_of`, for a source.
  schema usual;
};

/// A batch of `columns`, which is a dict. `usual` is as in `result_types`.
record_batch batch_of_columns(nb::handle columns, const schema& given, const schema& usual);

/// It remembers the layout of the last record, since the next one usually has the same.
class importer {
 public:
  explicit importer(result_types types = {}) noexcept : types_(std::move(types)) {}

  /// `origin` is the element that `value` was made of, or null. Its columns keep their types, and
  /// a dict of sequences that is made of a batch is a batch.
  item operator()(nb::handle value, const item* origin = nullptr);

 private:
  struct known_key {
    nb::object key;
    const column_type* given;
    const column_type* usual;
    column_type type;
    PyTypeObject* plain_type = nullptr;  // Its values have `type`, but for huge integers.
    std::optional<detail::column_writer> one_number = std::nullopt;  // To convert it in.
  };

  std::optional<record> record_of(nb::handle dict, const schema& usual);
  bool learn_keys(nb::handle dict, const schema& usual);
  bool fill_like_last(nb::handle dict);
  bool set_plain(std::size_t index, dtype element, PyObject* value);
  bool set_array(std::size_t index, const column_type& type, PyObject* value);
  void set_field(std::size_t index, nb::handle value);

  result_types types_;
  schema usual_;
  std::vector<known_key> keys_;
  std::vector<nb::object> values_;
  std::vector<foreign_array> arrays_;  // Those that the builder views.
  std::optional<detail::record_builder> builder_;
};

}  // namespace levada::python
