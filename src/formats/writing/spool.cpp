#include "formats/writing/spool.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <random>

#include <fcntl.h>
#include <unistd.h>

#include <fmt/format.h>
#include <isa-l/crc.h>

#include <levada/async/offload.hpp>
#include <levada/io/detail/file_system.hpp>

#include "formats/writing/json_text.hpp"
#include "io/call.hpp"

namespace levada::detail {
namespace {

constexpr std::size_t largest_spool_chunk = std::size_t{1} << 20U;
constexpr std::size_t spool_page = 4096;

std::uint64_t crc_of_chunk(std::string_view chunk) noexcept {
  return crc32_gzip_refl(0, detail::array_at<unsigned char>(chunk.data()), chunk.size());
}

task<int> open_spool(const std::string& path, int flags) {
  return make_call({.operation = io_operation::open,
                    .path = c_path(path),
                    .flags = flags | O_RDWR | O_NOCTTY | O_CLOEXEC});
}

}  // namespace

spool::~spool() {
  if (removes_path_ && lock_.covers_path()) {
    ::unlink(path_.c_str());
  }
  if (descriptor_ >= 0) {
    ::close(descriptor_);
  }
}

task<void> spool::create_unnamed(std::string folder) {
  descriptor_ = co_await open_spool(folder, O_TMPFILE);
  if (descriptor_ == -EOPNOTSUPP) {
    const std::string path = fmt::format("{}/.levada-{:08x}.spool", folder, std::random_device()());
    descriptor_ = co_await open_spool(path, O_CREAT | O_EXCL);
    if (descriptor_ >= 0) {
      co_await remove_file(path);
    }
  }
  checked(descriptor_, name_, "create");
}

task<bool> spool::open_named(std::string path, if_missing missing) {
  name_ = path_ = std::move(path);
  const bool found = co_await lock_.acquire(path_, missing);
  removes_path_ = lock_.created_draft();
  if (found) {
    descriptor_ = co_await open_spool(path_, O_NOFOLLOW);
    checked(descriptor_, name_, "open");
  }
  co_return found;
}

task<bool> spool::continue_at(std::uint64_t size, spool_link newest) {
  const std::optional<file_status> found = co_await status_of(path_);
  if (!found || found->size < size || newest.offset + newest.size > size) {
    co_return false;
  }
  const buffer chunk = co_await read_range(newest.offset, newest.size);
  if (newest.size != 0 && crc_of_chunk(text_in(chunk)) != newest.crc) {
    co_return false;
  }
  auto cut = [this, size] {
    checked(::ftruncate(descriptor_, static_cast<off_t>(size)) == 0 ? 0 : -errno, name_,
            "truncate");
  };
  co_await levada::offload(cut);
  flushed_ = size;
  co_return true;
}

task<spool_link> spool::append(spool_link last, std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, largest_spool_chunk - sizeof(spool_link));
    bytes.remove_prefix(part.size());
    pending_.append_zeros(releases_ ? round_up(size(), spool_page) - size() : 0);
    const std::size_t start = pending_.size();
    pending_.push(last);
    append_text(pending_, part);
    const std::string_view chunk = text_in(pending_).substr(start);
    last = {flushed_ + start, chunk.size(), crc_of_chunk(chunk)};
    if (pending_.size() >= largest_spool_chunk) {
      co_await flush();
    }
  }
  co_return last;
}

task<void> spool::flush() {
  for (std::size_t done = 0; done < pending_.size();) {
    const io_call call{.operation = io_operation::write,
                       .descriptor = descriptor_,
                       .data = pending_.data() + done,
                       .size = transfer_size(pending_.size() - done),
                       .offset = flushed_ + done,
                       .plain = true};
    const int result = co_await make_call(call);
    done += static_cast<std::size_t>(checked(result == 0 ? -ENOSPC : result, name_, "write"));
  }
  flushed_ += pending_.size();
  pending_.truncate(0);
}

task<void> spool::sync() {
  const io_call call{.operation = io_operation::sync, .descriptor = descriptor_};
  const int result = co_await make_call(call);
  checked(result, name_, "sync");
}

task<void> spool::keep() {
  auto sync_name = [this] { sync_output_folder(std::filesystem::absolute(path_).parent_path()); };
  if (removes_path_) {
    co_await levada::offload(sync_name);
    removes_path_ = false;
  }
}

task<void> spool::remove() { co_await remove_file(path_); }

task<buffer> spool::read_range(std::uint64_t offset, std::size_t size) const {
  if (size > largest_spool_chunk) {
    throw_damaged();
  }
  const buffer bytes = buffer::allocate(size);
  for (std::size_t done = 0; done < size;) {
    const io_call call{.operation = io_operation::read,
                       .descriptor = descriptor_,
                       .data = bytes.data() + done,
                       .size = transfer_size(size - done),
                       .offset = offset + done,
                       .plain = true};  // It may be on FUSE.
    const int result = co_await make_call(call);
    if (result == 0) {
      throw_damaged();
    }
    done += static_cast<std::size_t>(checked(result, name_, "read back"));
  }
  co_return buffer(bytes);
}

task<std::vector<spool_link>> spool::chunks_up_to(spool_link last) const {
  std::vector<spool_link> chunks;
  while (last.size != 0) {
    // The links are not checked before `read`, and must not lead in a circle.
    if (last.size < sizeof(spool_link) ||
        last.offset >= (chunks.empty() ? flushed_ : chunks.back().offset)) {
      throw_damaged();
    }
    chunks.push_back(last);
    const buffer link = co_await read_range(last.offset, sizeof(spool_link));
    std::memcpy(&last, link.data(), sizeof(spool_link));
  }
  std::ranges::reverse(chunks);
  co_return chunks;
}

task<buffer> spool::read(spool_link chunk) const {
  const buffer bytes = co_await read_range(chunk.offset, chunk.size);
  if (crc_of_chunk(text_in(bytes)) != chunk.crc) {
    throw_damaged();
  }
  co_return bytes.slice(sizeof(spool_link), bytes.size() - sizeof(spool_link));
}

task<void> spool::release(std::span<const spool_link> chunks) const {
  auto punch = [this, chunks] {
    for (const spool_link& each : chunks) {
      ::fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  static_cast<off_t>(each.offset),
                  static_cast<off_t>(round_up(each.size, spool_page)));
    }
  };
  if (releases_ && !chunks.empty()) {
    co_await levada::offload(punch);
  }
}

void spool::throw_damaged() const {
  throw io_error(name_ + ": the records that were set aside on the disk have changed",
                 std::make_error_code(std::errc::io_error));
}

void sync_output_folder(const std::string& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0 && errno == EACCES) {  // A drop box may not be read.
    ::sync();
    return;
  }
  checked(descriptor < 0 ? -errno : 0, folder, "open");
  const int result = ::fsync(descriptor) == 0 || errno == EINVAL ? 0 : -errno;
  ::close(descriptor);
  checked(result, folder, "sync");
}

}  // namespace levada::detail
