#include "formats/index/remembering_source.hpp"

#include <algorithm>

namespace levada::detail {
namespace {

/// A resume may walk through much that it does not fetch, so the oldest reads are let go.
constexpr std::uint64_t most_remembered_bytes = std::uint64_t{16} << 20U;
/// It is not worth dividing a request for less.
constexpr std::size_t least_remembered_read = std::size_t{16} << 10U;

}  // namespace

task<std::size_t> remembering_source::read(std::uint64_t offset, std::span<std::byte> into) {
  if (const std::size_t count = recall(offset, into); count != 0) {
    co_return count;
  }
  const std::size_t count = co_await file_->read(offset, into);
  if (keeps_ && count >= least_remembered_read && count <= into.size()) {
    keep(offset, into.first(count));
  }
  co_return count;
}

std::size_t remembering_source::recall(std::uint64_t offset, std::span<std::byte>& into) {
  const std::lock_guard lock(mutex_);
  for (const auto& [start, bytes] : kept_) {
    if (start > offset) {
      into = into.first(std::min<std::uint64_t>(into.size(), start - offset));
    } else if (offset - start < bytes.size()) {
      const std::size_t count = std::min<std::uint64_t>(into.size(), start + bytes.size() - offset);
      std::copy_n(bytes.data() + (offset - start), count, into.data());
      return count;
    }
  }
  return 0;
}

void remembering_source::keep(std::uint64_t offset, std::span<const std::byte> bytes) {
  buffer copy = buffer::allocate(bytes.size());
  std::ranges::copy(bytes, copy.data());
  const std::lock_guard lock(mutex_);
  kept_.push_back({offset, std::move(copy)});
  for (kept_bytes_ += bytes.size(); kept_bytes_ > most_remembered_bytes; kept_.pop_front()) {
    kept_bytes_ -= kept_.front().bytes.size();
  }
}

}  // namespace levada::detail
