#include "formats/writing/output_file.hpp"

#include <cerrno>
#include <filesystem>
#include <random>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fmt/format.h>

#include <levada/async/offload.hpp>
#include <levada/io/file_system.hpp>

#include "io/call.hpp"

namespace levada::detail {
namespace {

std::string folder_holding(const std::string& path) {
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  return folder.empty() ? "." : folder.string();
}

std::string hidden_beside(const std::string& path, std::string_view name) {
  return std::filesystem::path(path).replace_filename(fmt::format(".{}.partial", name));
}

std::string draft_path_of(const std::string& path) {
  return hidden_beside(path, std::filesystem::path(path).filename().string());
}

/// A name that no other writer uses.
std::string private_path_beside(const std::string& path) {
  std::random_device entropy;
  return hidden_beside(path, fmt::format("levada-{:08x}{:08x}", entropy(), entropy()));
}

/// Keeps other processes from the draft while it is open. The lock is of the kind that ends with
/// its process, and not only with the last of that one's rings.
void lock_draft(const file& draft) {
  struct flock whole{};
  whole.l_type = F_WRLCK;
  if (::fcntl(draft.descriptor(), F_SETLK, &whole) != 0 && (errno == EAGAIN || errno == EACCES)) {
    checked(-EBUSY, draft.name(), "write while another process does");
  }
}

}  // namespace

output_file::~output_file() {
  if (!draft_path_.empty() && !keeps_draft_) {
    ::unlink(draft_path_.c_str());
  }
}

task<std::optional<file_status>> output_file::resolve() {
  const std::optional<file_status> found = co_await status_of(path_);
  if (found && found->kind == file_kind::regular && overwrite_) {
    // A symbolic link stays, and what it points to is replaced.
    auto follow = [this] {
      if (std::filesystem::is_symlink(path_)) {
        path_ = std::filesystem::canonical(path_);
      }
    };
    co_await levada::offload(follow);
  }
  co_return found;
}

task<std::string> output_file::locate_draft() {
  co_await resolve();
  co_return draft_path_of(path_);
}

task<void> output_file::create() {
  if (path_ == "-") {
    in_place_ = true;
    file_ = file::standard_output();
    co_return;
  }
  const std::optional<file_status> found = co_await resolve();
  if (found && found->kind != file_kind::regular) {
    in_place_ = true;
    file_ = co_await file::create(path_, if_exists::keep);
    co_return;
  }
  if (found && !overwrite_) {
    refuse_to_replace();
  }
  if (kind_ == draft_kind::named) {
    co_await open_draft(0);
  } else {
    file_ = co_await file::create_unnamed(folder_holding(path_), path_);
    if (!file_) {
      const std::string name = private_path_beside(path_);
      file_ = co_await file::create(name, if_exists::fail);
      draft_path_ = name;
    }
  }
  if (found) {
    auto inherit_permissions = [this] {
      struct stat old{};
      if (::stat(path_.c_str(), &old) == 0) {
        // A resume must be able to open the draft. A file system without permissions refuses.
        ::fchmod(file_.descriptor(), (old.st_mode & ACCESSPERMS) | S_IWUSR);
      }
    };
    co_await levada::offload(inherit_permissions);
  }
}

task<void> output_file::continue_at(std::uint64_t size) {
  keeps_draft_ = true;
  const std::optional<file_status> found = co_await resolve();
  if (found && !overwrite_) {
    refuse_to_replace();
  }
  co_await open_draft(size);
}

task<void> output_file::open_draft(std::uint64_t size) {
  const std::string name = draft_path_of(path_);
  file_ = co_await file::create(name, if_exists::keep);
  lock_draft(file_);
  draft_path_ = name;
  size_ = size;
  if (file_.size() != size) {
    auto cut = [this] {
      const int result = ::ftruncate(file_.descriptor(), static_cast<off_t>(size_));
      checked(result == 0 ? 0 : -errno, file_.name(), "truncate");
    };
    co_await levada::offload(cut);
  }
}

task<void> output_file::write(std::string_view bytes) {
  const std::span<const std::byte> all = std::as_bytes(std::span(bytes));
  if (in_place_) {
    co_await file_.write(all);
  } else {
    co_await file_.write_at(size_, all);
  }
  size_ += all.size();
}

task<void> output_file::keep_draft() {
  if (!keeps_draft_) {
    co_await sync_folder(folder_holding(path_));
    keeps_draft_ = true;
  }
}

task<void> output_file::publish() {
  if (in_place_) {
    co_await file_.close();
    co_return;
  }
  if (draft_path_.empty() && overwrite_) {
    // A link cannot replace anything, and only what has a name can be renamed.
    const std::string name = private_path_beside(path_);
    co_await file_.link_as(name);
    draft_path_ = name;
  }
  if (draft_path_.empty()) {
    co_await file_.link_as(path_);
  } else if (overwrite_) {
    co_await rename_over(draft_path_, path_);
  } else {
    co_await rename_new(draft_path_, path_);
  }
  draft_path_.clear();
  co_await file_.close();
  co_await sync_folder(folder_holding(path_));
}

void output_file::refuse_to_replace() const {
  throw io_error(path_ + ": cannot replace it without the option overwrite",
                 std::make_error_code(std::errc::file_exists));
}

}  // namespace levada::detail
