#pragma once

#include <cstdint>
#include <string>

namespace levada {

enum class device_kind : std::uint8_t { host, cuda };

/// Where a column's memory is. The default is the host.
struct device {
  device_kind kind = device_kind::host;
  int index = 0;

  [[nodiscard]] static constexpr device host() noexcept { return {}; }
  [[nodiscard]] static constexpr device cuda(int index = 0) noexcept {
    return {device_kind::cuda, index};
  }

  [[nodiscard]] constexpr bool is_host() const noexcept { return kind == device_kind::host; }

  /// "host" or "cuda:0".
  [[nodiscard]] std::string to_string() const {
    return is_host() ? "host" : "cuda:" + std::to_string(index);
  }

  friend bool operator==(const device&, const device&) = default;
};

}  // namespace levada
