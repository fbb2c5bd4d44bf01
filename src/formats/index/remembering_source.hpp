#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>

#include <levada/io/storage.hpp>

namespace levada::detail {

/// Keeps a copy of what a plan reads while it locates a split, so that the fetch of that split
/// need not ask a distant storage for the same bytes again.
class remembering_source final : public byte_source {
 public:
  explicit remembering_source(std::shared_ptr<byte_source> file)
      : byte_source(file->name(), file->identity(), file->has_ranges()), file_(std::move(file)) {}

  /// While no read runs: whether the following ones are kept.
  void keep_reads(bool keeps) noexcept { keeps_ = keeps; }

  task<std::size_t> read(std::uint64_t offset, std::span<std::byte> into) override;

 private:
  struct kept_read {
    std::uint64_t offset;
    buffer bytes;
  };

  /// Gives how many bytes it has for the front of `into`. With none, it shortens `into` to what
  /// lies before the next that it has.
  std::size_t recall(std::uint64_t offset, std::span<std::byte>& into);
  void keep(std::uint64_t offset, std::span<const std::byte> bytes);

  std::shared_ptr<byte_source> file_;
  bool keeps_ = false;
  std::mutex mutex_;
  std::deque<kept_read> kept_;
  std::uint64_t kept_bytes_ = 0;
};

}  // namespace levada::detail
