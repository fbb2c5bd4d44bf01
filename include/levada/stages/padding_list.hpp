#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include <levada/data/types.hpp>

namespace levada {

struct column_padding {
  std::string_view column;
  scalar value;
};

/// Padding values in an option, as in `{{"labels", -100}, {"mask", false}}`: up to 16 in braces, or
/// a vector of any length. It views the vector and the characters.
class padding_list {
 public:
  constexpr padding_list() noexcept = default;
  padding_list(std::initializer_list<column_padding> values);
  padding_list(const std::vector<column_padding>& values) noexcept : many_(values) {}

  [[nodiscard]] std::span<const column_padding> items() const noexcept {
    return many_.empty() ? std::span<const column_padding>(few_.data(), few_count_) : many_;
  }

 private:
  std::array<column_padding, 16> few_ = {};
  std::size_t few_count_ = 0;
  std::span<const column_padding> many_;
};

}  // namespace levada
