#include <algorithm>

#include <levada/base/error.hpp>

#include "data/support.hpp"

namespace levada {

column column::fill_null(scalar value) const {
  detail::require_host(*this);
  if (type().element() == dtype::object) {
    throw usage_error(detail::label_of(*this) + " holds C++ objects, which no value can stand for");
  }
  const std::string filling =
      detail::scalar_access::encode(value, type(), "the filling of " + detail::label_of(*this));
  column_parts filled = parts_;
  if (const std::span<const bool> is_null = nulls(depth()); !is_null.empty()) {
    detail::column_writer rows(type().with_depth(0));
    for (auto start = is_null.begin(); start != is_null.end();) {
      const auto end = std::find(start, is_null.end(), !*start);
      const auto length = static_cast<std::size_t>(end - start);
      if (*start) {
        rows.append_filled(filling, length);
      } else {
        rows.append_entries(parts_, depth(), static_cast<std::size_t>(start - is_null.begin()),
                            length);
      }
      start = end;
    }
    column_parts written = std::move(rows).finish();
    filled.values = std::move(written.values);
    filled.string_offsets = std::move(written.string_offsets);
  }
  for (column_level& level : filled.levels) {
    level.nulls = {};
  }
  return {name_, std::move(filled), detail::trusted{}};
}

}  // namespace levada
