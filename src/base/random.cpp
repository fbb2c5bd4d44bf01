#include <levada/base/random.hpp>

namespace levada::detail {

std::uint64_t digest(std::string_view text, std::uint64_t key) noexcept {
  key = derive_key(key, text.size());
  for (const char letter : text) {
    key = scramble(key + static_cast<unsigned char>(letter));
  }
  return key;
}

}  // namespace levada::detail
