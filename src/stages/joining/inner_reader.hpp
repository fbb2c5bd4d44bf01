#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include <levada/reader/detail/stage.hpp>

namespace levada::detail {

/// Opens a reader that was made on the way, by a user's function. It is prepared at its first
/// `fill`, and a failure to prepare or open it is its one element.
/// With a `window`, it starts at once to read that many elements ahead on a task of its own,
/// which charges `time`.
std::unique_ptr<stage> open_inner_reader(const opening& how, std::uint64_t window,
                                         std::shared_ptr<time_account> time);

/// Makes the stream refuse checkpoints if such a reader could not be resumed.
void note_refusal(const stage_recipe& chain, stream_context& context) noexcept;

/// Such a reader, and the digest by which a checkpoint knows it.
class inner_chain {
 public:
  /// Of its fingerprint, with its files as the stream has found them.
  std::uint64_t digest();

  shared_recipe recipe;
  std::shared_ptr<file_sizes> sizes;

 private:
  std::optional<std::uint64_t> known_digest_;
  std::uint64_t known_changes_ = 0;
};

}  // namespace levada::detail
