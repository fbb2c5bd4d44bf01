#include "formats/storage_choice.hpp"

#include <map>
#include <mutex>

#include <unistd.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <levada/base/detail/fork.hpp>
#include <levada/io/detail/storage.hpp>

namespace levada::detail {
namespace {

constexpr std::size_t most_shared_storages = 16;

constinit std::mutex sharing_storages;
[[maybe_unused]] const bool sharing_survives_fork =
    on_fork([] { sharing_storages.lock(); }, [] { sharing_storages.unlock(); },
            [] { sharing_storages.unlock(); });

}  // namespace

std::shared_ptr<storage> storage_for(std::string_view path, const remote_options& options) {
  if (!is_url(path)) {
    return local_storage();
  }
  std::string key =
      fmt::format("{} {} {:?} {} {} {} {}", ::getpid(), options.http_headers, options.cache_folder,
                  options.cache_bytes.value(), options.attempts.value(), options.requests.value(),
                  options.anonymous);
  for (char** each = environ; *each != nullptr; ++each) {
    key += std::string(*each) + '\0';
  }
  // It is never destroyed, because streams may still start while the process exits.
  static auto* const shared = new std::map<std::string, std::shared_ptr<storage>>;
  const std::lock_guard lock(sharing_storages);
  if (shared->size() >= most_shared_storages) {
    shared->clear();
  }
  std::shared_ptr<storage>& found = (*shared)[key];
  found = found ? found : levada::remote_storage(options);
  return found;
}

}  // namespace levada::detail
