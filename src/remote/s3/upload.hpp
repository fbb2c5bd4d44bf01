#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "remote/s3/service.hpp"

namespace levada::detail::remote {

/// An object of up to `part_bytes` goes out in one request, and a larger one in parts.
task<std::unique_ptr<byte_sink>> create_on_s3(std::shared_ptr<s3_service> service, std::string path,
                                              sink_options options, std::size_t part_bytes);

}  // namespace levada::detail::remote
