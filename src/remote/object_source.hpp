#pragma once

// Reads an object of any server: by ranges where that is safe, and otherwise in order.

#include <memory>
#include <string>
#include <vector>

#include "remote/client.hpp"

namespace levada::detail::remote {

/// Where one object is. Any thread may use it.
class object_address {
 public:
  object_address(std::shared_ptr<client> own, std::string shown)
      : web(std::move(own)), name(std::move(shown)) {}
  virtual ~object_address() = default;

  /// One try at a GET with these further headers. It throws `request_failure` for a status of 300
  /// or more.
  virtual task<reply> get(std::vector<std::string> headers) = 0;

  /// Tells the object from every other in the world, and may hold secrets.
  [[nodiscard]] virtual std::string full_address() const = 0;

  const std::shared_ptr<client> web;
  const std::string name;  ///< It holds no secret.
};

/// Pins the object as it is now. Up to `first_bytes` come with that, and serve the first read.
task<std::shared_ptr<byte_source>> open_object(std::shared_ptr<object_address> address,
                                               std::size_t first_bytes);

/// Its size, or 0 if the server does not say. Nothing if there is no such object.
task<std::optional<std::uint64_t>> size_of_object(std::shared_ptr<object_address> address);

}  // namespace levada::detail::remote
