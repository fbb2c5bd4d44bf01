#pragma once

#include <string>

#include <levada/data/types.hpp>

namespace levada::detail {

/// A `scalar` from an option, with its own copy of any text that it views.
class kept_scalar {
 public:
  explicit kept_scalar(scalar value)
      : value_(value), text_(value.text() != nullptr ? *value.text() : "") {}

  [[nodiscard]] scalar get() const noexcept {
    return value_.text() != nullptr ? scalar(text_) : value_;
  }

 private:
  scalar value_;
  std::string text_;
};

}  // namespace levada::detail
