#pragma once

// Levada's values as Python's. Everything here needs the GIL.

#include <string_view>
#include <vector>

#include "python/values/item.hpp"

namespace levada::python {

/// Bytes that are not UTF-8 become lone surrogates, which turn back into the same bytes.
nb::object text_object(std::string_view text);

/// One entry: a list for a list, and an array for a row of numbers with a shape.
nb::object entry_object(const column& source, std::size_t index);

nb::list records_of(const record_batch& batch);

/// It remembers the keys of the last record, since the next one usually has the same.
class exporter {
 public:
  nb::object operator()(const record& row);
  nb::object operator()(const item& element);

 private:
  schema layout_;
  std::vector<nb::object> keys_;
  nb::object model_;
  nb::object last_;
};

}  // namespace levada::python
