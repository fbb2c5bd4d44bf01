#include <levada/reader/selection.hpp>

namespace levada::detail {

selection select_range(std::uint64_t first, std::uint64_t size, std::uint64_t path) {
  return [next = first, size, path]() mutable -> std::optional<address> {
    if (next >= size) {
      return std::nullopt;
    }
    return address{.index = next++, .path = path};
  };
}

}  // namespace levada::detail
