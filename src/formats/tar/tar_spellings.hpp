#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "formats/tar/tar_sample.hpp"
#include "formats/text.hpp"

namespace levada::detail {

/// The names of the columns, whether picked or not, for fields that differ only in letter case.
class tar_spellings {
 public:
  void add(std::string_view name) {
    if (std::ranges::count(names_, name) == 0) {
      names_.emplace_back(name);
    }
  }

  [[nodiscard]] bool resembles(std::string_view field) const {
    return std::ranges::any_of(names_,
                               [&](const auto& name) { return equals_in_any_case(name, field); });
  }

  /// So `1.JPG` goes to `jpg`, unless `JPG` is a column too, or the sample has a `jpg` as well.
  [[nodiscard]] std::string_view column_for(std::string_view field,
                                            const tar_sample& sample) const {
    std::string_view found = field;
    for (const std::string& name : names_) {
      if (name == field) {
        return field;
      }
      if (equals_in_any_case(name, field) &&
          std::ranges::count(sample.members(), name, &tar_member::field) == 0) {
        found = name;
      }
    }
    return found;
  }

 private:
  std::vector<std::string> names_;
};

}  // namespace levada::detail
