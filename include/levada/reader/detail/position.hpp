#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace levada::detail {

struct stage_mark;

/// Which weights a `mix` has used for which of its elements, where they may change at a resume.
/// It travels with the elements, so it covers all that later stages have used. See
/// `weight_schedule`.
using weight_log = std::shared_ptr<const std::vector<std::uint64_t>>;

/// A position in a stage's output: the state that it had at an earlier element, and how far to go
/// on. Ordinals number the elements, and a failed element counts like any other.
struct position {
  /// Null stands for the state at the start.
  std::shared_ptr<const stage_mark> mark;
  std::uint64_t ordinal = 0;
  /// No element failed since the mark. A stage may then turn the distance into one in its input,
  /// without making the elements in between.
  bool clean = true;
  /// It lies before a pause that its stream has loaded, so a checkpoint must keep those.
  bool needs_pauses = false;
  /// Failures before this ordinal were reported already, by a stage that still holds elements
  /// from before them. They are not thrown again.
  std::uint64_t reported = 0;
  /// Only in the position of a whole chain: a stream's, or a lane's of `shard_lanes`.
  weight_log weights = nullptr;

  /// How many elements lie between the mark and the ordinal.
  [[nodiscard]] std::uint64_t distance() const noexcept;

  /// The position `count` elements further on.
  [[nodiscard]] position after(std::uint64_t count, bool none_failed = true) const noexcept;
};

/// A stage's state just before one element. It is immutable, and never holds an element.
/// What each stage stores here is part of the checkpoint format.
struct stage_mark {
  std::uint64_t ordinal = 0;
  std::vector<std::uint64_t> state;
  std::vector<position> inputs;
};

/// The position exactly at a new mark.
position mark_at(std::uint64_t ordinal, std::vector<std::uint64_t> state,
                 std::vector<position> inputs);

/// Reads back what was given to `mark_at`. Without a mark every number is 0 and every input is at
/// its start. Asking for more than was saved is a `checkpoint_error`.
class saved_state {
 public:
  explicit saved_state(const position& from) noexcept : mark_(from.mark.get()) {}

  [[nodiscard]] bool exists() const noexcept { return mark_ != nullptr; }
  [[nodiscard]] std::uint64_t number(std::size_t index) const;
  [[nodiscard]] std::span<const std::uint64_t> numbers_from(std::size_t index) const;
  [[nodiscard]] position input(std::size_t index = 0) const;
  [[nodiscard]] std::span<const position> inputs_from(std::size_t index) const;

 private:
  const stage_mark* mark_;
};

/// Neighbouring ordinals.
struct stretch {
  std::uint64_t first = 0;
  std::uint64_t count = 0;

  [[nodiscard]] std::uint64_t end() const noexcept;
};

/// Throws a `checkpoint_error` unless `holds`: for state that no run of the stage could have saved.
void require_valid_state(bool holds);

/// Arithmetic on ordinals that stops at the largest, which lies past the end of everything.
std::uint64_t saturating_sum(std::uint64_t left, std::uint64_t right) noexcept;
std::uint64_t saturating_product(std::uint64_t left, std::uint64_t right) noexcept;

}  // namespace levada::detail
