#pragma once

// AWS's signature version 4. libcurl can sign too, but its version 8.14 refuses to do so while it
// leaves paths as they are, which a key that holds "/../" needs.

#include <ctime>
#include <string>
#include <vector>

#include "remote/transfer.hpp"

namespace levada::detail::remote {

/// The headers to add to a request that has a `signature`. Its URL must be percent-encoded, and its
/// query sorted. It must have the header "x-amz-content-sha256".
std::vector<std::string> signature_headers(const request& wanted, std::time_t now);

}  // namespace levada::detail::remote
