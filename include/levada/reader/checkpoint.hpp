#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <levada/reader/detail/pauses.hpp>
#include <levada/reader/detail/position.hpp>

namespace levada {
namespace detail {

class stream_core;

/// A stage's last argument in a fingerprint, where its function is known by a digest. Two stages
/// differ in it only if both have one. Part of the checkpoint format.
std::string function_argument(std::uint64_t digest);

/// A line of a fingerprint, less those arguments.
std::string without_function(std::string line);

}  // namespace detail

/// The position in a stream just after the last element that its consumer got. It holds no element.
class checkpoint {
 public:
  /// Reads what `to_string` wrote, in this release or an earlier one. Throws `checkpoint_error`
  /// for text that is damaged, no checkpoint, or from a newer release.
  static checkpoint parse(std::string_view text);

  /// Joins one checkpoint from each rank of a `shard_lanes`, in any order, into one that resumes on
  /// any number of ranks. Throws `checkpoint_error` if a rank is missing, or if they are of
  /// different chains, epochs or steps.
  static checkpoint merge(const std::vector<checkpoint>& ranks);

  /// One line of versioned JSON.
  [[nodiscard]] std::string to_string() const;

  /// The epoch that the stream was opened at.
  [[nodiscard]] std::uint64_t epoch() const noexcept { return epoch_; }

 private:
  friend class detail::stream_core;

  using fingerprint = std::shared_ptr<const std::vector<std::string>>;

  checkpoint(std::uint64_t epoch, fingerprint chain, detail::position at,
             std::vector<detail::input_pause> pauses) noexcept;

  /// Throws a `checkpoint_error` that says where `chain` differs from the one that was saved.
  void require_chain(const std::vector<std::string>& chain) const;

  std::uint64_t epoch_;
  fingerprint chain_;
  detail::position position_;
  std::vector<detail::input_pause> pauses_;
};

}  // namespace levada
