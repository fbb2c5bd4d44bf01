#pragma once

#include <cstdint>
#include <vector>

#include <levada/reader/detail/stage.hpp>

namespace levada::detail {

/// The weights of a `mix` for each of its elements. A resume makes some elements again, for the
/// stages that held them, and must draw those as before. So new weights start only after the last
/// element that the checkpoint's `weight_log` covers.
///
/// A log is the mix's epoch path and then, for each set of weights in turn, the ordinal before
/// which it was used and the bits of each weight. Part of the checkpoint format.
class weight_schedule {
 public:
  weight_schedule(const opening& how, const std::vector<double>& latest);

  [[nodiscard]] const std::vector<double>& at(std::uint64_t ordinal) const noexcept;

  /// Whether the element `ordinal` has other weights than the one before it.
  [[nodiscard]] bool changes_at(std::uint64_t ordinal) const noexcept;

  /// The log once the elements before `ordinal` are drawn.
  [[nodiscard]] weight_log log_before(std::uint64_t ordinal) const;

 private:
  struct era {
    std::uint64_t end;
    std::vector<double> weights;
  };

  std::uint64_t path_;
  const std::vector<double>& latest_;
  std::vector<era> earlier_;
  std::uint64_t covered_ = 0;  // By the checkpoint.
};

/// Whether a `mix` can have these.
bool are_valid_weights(const std::vector<double>& weights) noexcept;

}  // namespace levada::detail
