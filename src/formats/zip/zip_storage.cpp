#include "formats/zip/zip_storage.hpp"

#include <algorithm>
#include <cerrno>

#include <levada/base/error.hpp>

#include "formats/text.hpp"
#include "formats/zip/zip_member.hpp"
#include "io/patterns.hpp"

namespace levada::detail {
namespace {

/// The directories of other zips than the latest are kept up to this many members.
constexpr std::uint64_t most_kept_members = 250'000;

/// The offset of each slash that follows the name of a zip.
std::vector<std::size_t> ends_of_zip_names(std::string_view path) {
  std::vector<std::size_t> ends;
  if (without_query(path) != path) {
    return ends;  // A member's name could not keep the query that its zip needs.
  }
  for (std::size_t slash = path.find('/', 4); slash != path.npos;
       slash = path.find('/', slash + 1)) {
    const std::string_view ending = path.substr(slash - 4, 4);
    if (equals_in_any_case(ending, ".zip") || equals_in_any_case(ending, ".npz")) {
      ends.push_back(slash);
    }
  }
  return ends;
}

/// Whether a search has failed only because there are no such files. A storage that cannot list
/// refuses a glob with a `usage_error`.
bool has_found_nothing(const std::exception_ptr& failure) noexcept {
  try {
    std::rethrow_exception(failure);
  } catch (const io_error& fault) {
    return fault.code() == std::errc::no_such_file_or_directory ||
           fault.code() == std::errc::not_a_directory || fault.code() == std::errc::is_a_directory;
  } catch (const usage_error&) {
    return true;
  } catch (...) {
    return false;
  }
}

/// Adds the files of `pattern` to `found`, or gives why there are none.
task<std::exception_ptr> add_found_files(storage& store, std::string pattern,
                                         std::vector<file_entry>& found) {
  try {
    const std::span<const std::string> one(&pattern, 1);
    const std::vector<file_entry> files = co_await find_files(store, one);
    found.insert(found.end(), files.begin(), files.end());
  } catch (...) {
    if (!has_found_nothing(std::current_exception())) {
      throw;
    }
    co_return std::current_exception();
  }
  co_return nullptr;
}

/// For a pattern that has matched files in folders whose names end as a zip's does.
void refuse_zips_beside_folders(const std::string& pattern, std::span<const file_entry> zips) {
  if (!zips.empty()) {
    throw usage_error(pattern + " must lead into folders or into zips, but matches both, such as " +
                      zips.front().path);
  }
}

/// Adds as many as there are.
void add_local_files(const std::string& pattern, std::vector<file_entry>& found) {
  try {
    find_in_tree(local_tree(), pattern, found);
  } catch (const io_error&) {
    if (!has_found_nothing(std::current_exception())) {
      throw;
    }
  }
}

[[noreturn]] void refuse_named_zip(const std::string& zip, const data_error& cause) {
  throw data_error(zip + ": " + marked_message(cause));
}

}  // namespace

bool may_lead_into_zip(std::string_view pattern) { return !ends_of_zip_names(pattern).empty(); }

std::optional<std::vector<file_entry>> zip_storage::find_at_once(
    std::span<const std::string> patterns) const {
  if (base_ != local_storage()) {
    return detail::find_at_once(*base_, patterns);
  }
  std::vector<file_entry> found;
  for (const std::string& pattern : patterns) {
    try {
      const auto files = detail::find_at_once(*base_, std::span(&pattern, 1));
      found.insert(found.end(), files->begin(), files->end());
      for (const std::size_t end : ends_of_zip_names(pattern)) {
        std::vector<file_entry> zips;
        add_local_files(pattern.substr(0, end), zips);
        refuse_zips_beside_folders(pattern, zips);
      }
    } catch (const io_error&) {
      if (!has_found_nothing(std::current_exception()) || !find_local_members(pattern, found)) {
        throw;
      }
    }
  }
  return found;
}

/// False if the pattern leads into no zip.
bool zip_storage::find_local_members(const std::string& pattern,
                                     std::vector<file_entry>& found) const {
  for (const std::size_t end : ends_of_zip_names(pattern)) {
    std::vector<file_entry> zips;
    try {
      find_in_tree(local_tree(), pattern.substr(0, end), zips);
    } catch (const io_error& fault) {
      // Where a range lacks one of its zips, this is the error that names it.
      if (!has_found_nothing(std::make_exception_ptr(fault)) || !zips.empty()) {
        throw;
      }
      continue;
    }
    std::vector<file_entry> listed;
    for (const file_entry& zip : zips) {
      if (zip.pipe) {
        throw usage_error(zip.path + " must be a regular file to have its members picked");
      }
      try {
        add_members(zip.path, zip_directory::read_now(zip.path), listed);
      } catch (const data_error& cause) {
        refuse_named_zip(zip.path, cause);
      }
    }
    find_in_tree(listed_tree(std::move(listed)), pattern, found);
    return true;
  }
  return false;
}

task<std::vector<file_entry>> zip_storage::find_all(std::span<const std::string> patterns) {
  std::vector<file_entry> found;
  for (const std::string& pattern : patterns) {
    const std::exception_ptr failure = co_await add_found_files(*base_, pattern, found);
    if (failure) {
      const bool in_zips = co_await find_members(pattern, found);
      if (!in_zips) {
        std::rethrow_exception(failure);
      }
      continue;
    }
    const std::vector<std::size_t> ends = ends_of_zip_names(pattern);
    for (const std::size_t end : ends) {
      std::vector<file_entry> zips;
      co_await add_found_files(*base_, pattern.substr(0, end), zips);
      refuse_zips_beside_folders(pattern, zips);
    }
  }
  co_return found;
}

/// The same as `find_local_members`, in any storage.
task<bool> zip_storage::find_members(std::string pattern, std::vector<file_entry>& found) {
  const std::vector<std::size_t> ends = ends_of_zip_names(pattern);
  for (const std::size_t end : ends) {
    std::vector<file_entry> zips;
    const std::exception_ptr none = co_await add_found_files(*base_, pattern.substr(0, end), zips);
    if (none) {
      continue;
    }
    std::vector<file_entry> listed;
    for (const file_entry& zip : zips) {
      const source_options plainly;
      const std::shared_ptr<byte_source> archive = co_await open_source(*base_, zip.path, plainly);
      try {
        shared_directory directory = co_await zip_directory::read(*archive);
        add_members(zip.path, std::move(directory), listed);
      } catch (const data_error& cause) {
        refuse_named_zip(zip.path, cause);
      }
    }
    find_in_tree(listed_tree(std::move(listed)), pattern, found);
    co_return true;
  }
  co_return false;
}

void zip_storage::add_members(const std::string& zip, shared_directory directory,
                              std::vector<file_entry>& listed) const {
  for (const zip_member& each : directory->members()) {
    listed.push_back({.path = zip + '/' + each.name, .size = each.stored_size});
  }
  keep(zip, std::move(directory));
}

bool zip_storage::has_members() const {
  const std::lock_guard lock(mutex_);
  return !zips_.empty();
}

task<std::shared_ptr<byte_source>> zip_storage::open(std::string path, source_options options) {
  const std::size_t end = zip_in(path);
  if (end == 0) {
    co_return co_await base_->open(std::move(path), options);
  }
  const std::string zip = path.substr(0, end);
  std::shared_ptr<byte_source> archive = co_await open_source(*base_, zip, options);
  const shared_directory directory = co_await directory_of(zip, *archive);
  const zip_member* const listed = directory->find(std::string_view(path).substr(end + 1));
  if (listed == nullptr) {
    throw_not_found(path + ": cannot open", ENOENT);
  }
  zip_member member = co_await directory->locate(*archive, *listed);
  co_return std::make_shared<zip_member_file>(std::move(path), std::move(archive),
                                              std::move(member));
}

std::uint64_t zip_storage::current_size(const file_entry& listed) const {
  return zip_in(listed.path) != 0 ? listed.size : detail::current_size(*base_, listed);
}

task<zip_storage::shared_directory> zip_storage::directory_of(std::string zip,
                                                              byte_source& archive) {
  shared_directory directory = kept(zip, archive);
  if (!directory) {
    const async_mutex::guard held = co_await reading_.lock();
    directory = kept(zip, archive);
    if (!directory) {
      directory = co_await zip_directory::read(archive);
      keep(zip, directory);
    }
  }
  co_return directory;
}

std::size_t zip_storage::zip_in(const std::string& path) const {
  const std::lock_guard lock(mutex_);
  for (const std::size_t end : ends_of_zip_names(path)) {
    if (zips_.contains(path.substr(0, end))) {
      return end;
    }
  }
  return 0;
}

zip_storage::shared_directory zip_storage::kept(const std::string& zip,
                                                const byte_source& archive) const {
  const std::lock_guard lock(mutex_);
  const shared_directory& directory = zips_.at(zip);
  return directory && directory->identity() == archive.identity() ? directory : nullptr;
}

void zip_storage::keep(const std::string& zip, shared_directory directory) const {
  const std::lock_guard lock(mutex_);
  const auto drop = [this](const std::string& name) {
    const shared_directory old = std::exchange(zips_[name], nullptr);
    kept_members_ -= old ? old->members().size() : 0;
  };
  if (zips_[zip]) {
    drop(zip);
    std::erase(latest_, zip);
  }
  for (; kept_members_ > most_kept_members; latest_.pop_front()) {
    drop(latest_.front());
  }
  kept_members_ += directory->members().size();
  zips_[zip] = std::move(directory);
  latest_.push_back(zip);
}

}  // namespace levada::detail
