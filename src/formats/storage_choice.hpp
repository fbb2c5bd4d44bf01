#pragma once

// Which storage a path is on, when the user names none.

#include <memory>
#include <string_view>

#include <levada/remote/storage.hpp>

namespace levada::detail {

/// The file system, or for a URL a remote storage. Calls with the same options and environment
/// share that, so credentials are not looked up again for each reader. Of `options` it may be given
/// only those that the command has flags for.
std::shared_ptr<storage> storage_for(std::string_view path, const remote_options& options = {});

}  // namespace levada::detail
