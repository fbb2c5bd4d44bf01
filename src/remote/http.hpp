#pragma once

// Objects at "http://" and "https://".

#include <memory>
#include <string>

#include "remote/object_source.hpp"

namespace levada::detail::remote {

/// Throws `usage_error` if `url` is none.
std::shared_ptr<object_address> http_object(std::shared_ptr<client> web, const std::string& url);

/// The file waits in the temporary folder, and goes out in one PUT.
task<std::unique_ptr<byte_sink>> create_over_http(std::shared_ptr<client> web, std::string url,
                                                  sink_options options);

}  // namespace levada::detail::remote
