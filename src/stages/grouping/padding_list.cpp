#include <algorithm>

#include <fmt/format.h>

#include <levada/base/error.hpp>
#include <levada/stages/padding_list.hpp>

namespace levada {

padding_list::padding_list(std::initializer_list<column_padding> values)
    : few_count_(values.size()) {
  if (values.size() > few_.size()) {
    throw usage_error(
        fmt::format("a list in braces must have at most {} values, but has {}; pass a vector",
                    few_.size(), values.size()));
  }
  std::ranges::copy(values, few_.begin());
}

}  // namespace levada
