#pragma once

// Keeps blocks of objects in a folder that several processes may share.
//
// Format 1 is the folder "levada-cache-1". A block is the file XX/NAME, named by a digest of the
// object's address, its version and the block's number. It has the CRC-32 of each 64 KiB, and then
// the bytes. The file "usage" has the bytes of all blocks as text, and is the lock for every
// change. A block is counted before it is written and named once it is whole, so a kill leaves at
// most a count that is too high. A block that fails its check is fetched again.

#include <array>
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include <levada/async/mutex.hpp>
#include <levada/io/storage.hpp>

namespace levada::detail::remote {

class block_cache : public std::enable_shared_from_this<block_cache> {
 public:
  /// Makes the folder. Throws `io_error` if it cannot be used.
  block_cache(const std::filesystem::path& folder, std::uint64_t most_bytes);

  /// `source`, which must have ranges, through the cache.
  std::shared_ptr<byte_source> wrap(std::shared_ptr<byte_source> source,
                                    const std::string& address);

 private:
  class cached_source;

  /// Once it has found no room, it does not look again for a while.
  [[nodiscard]] bool is_full() const noexcept {
    return std::filesystem::file_time_type::clock::now() < full_until_.load();
  }

  // These block. The source is always there to fall back on, so they report no failure.
  bool load(const std::string& name, std::size_t size, std::size_t offset,
            std::span<std::byte> into) const;
  void store(const std::string& name, std::span<const std::byte> block);
  /// Under the lock. Gives the bytes that are left.
  std::uint64_t evict();

  std::filesystem::path folder_;
  std::uint64_t most_bytes_;
  std::filesystem::file_time_type made_;
  std::atomic<std::filesystem::file_time_type> full_until_;
  std::array<async_mutex, 1024> fetching_;  // By a block's name, so that it is fetched once.
};

}  // namespace levada::detail::remote
