#include <algorithm>

#include <fmt/format.h>

#include <levada/base/error.hpp>
#include <levada/formats/file_options.hpp>

namespace levada {

name_list::name_list(std::initializer_list<std::string_view> names) : few_count_(names.size()) {
  if (names.size() > few_.size()) {
    throw usage_error(
        fmt::format("a list in braces must have at most {} names, but has {}; pass a vector",
                    few_.size(), names.size()));
  }
  std::ranges::copy(names, few_.begin());
}

std::vector<std::string> name_list::to_vector() const {
  std::vector<std::string> names(many_.begin(), many_.end());
  names.insert(names.end(), few_.data(), few_.data() + few_count_);
  return names;
}

}  // namespace levada
