#pragma once

// Most JSON Lines come from a program that writes the same keys in the same way on every line. This
// learns the text between the values from one line, and finds the values of the next lines by
// comparing with it. They can then be converted a column at a time, as those of CSV are.
//
// It knows objects whose values are words, strings without escapes, and lists of words. A word is
// all up to the next expected byte, so the caller must see that it is a number, a bool or null.
// Whatever fails here goes through the general parser, which alone reports errors.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace levada::detail {

/// The values of one key in a group of lines.
class flat_field {
 public:
  std::string key;
  bool is_list = false;

  /// Counts the elements of lists.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// A function that gives the values from `first` on, by their index. Strings have their quotes.
  [[nodiscard]] auto texts_from(std::size_t first) const noexcept {
    return [text = text_, starts = starts_.data() + first,
            ends = ends_.data() + first](std::size_t index) {
      const std::uint32_t start = starts[index] + (text[starts[index]] == ' ' ? 1 : 0);
      return std::string_view(text + start, ends[index] - start);
    };
  }

  /// For each line, how many elements there are up to the end of its list.
  [[nodiscard]] std::span<const std::uint32_t> list_ends() const noexcept { return list_ends_; }

  /// Whether each value is a quick number, a string, a bool or null.
  [[nodiscard]] bool is_valid() const noexcept;

 private:
  friend class flat_lines;

  void make_room(std::size_t count);
  void keep(std::size_t lines);

  std::string lead_;  // From the end of the value before, to the start of its own.
  char follower_ = 0;
  const char* text_ = nullptr;
  std::size_t size_ = 0;
  std::vector<std::uint32_t> starts_;
  std::vector<std::uint32_t> ends_;
  std::vector<std::uint32_t> list_starts_;
  std::vector<std::uint32_t> list_ends_;
};

class flat_lines {
 public:
  /// Takes groups of lines off the front of `split` for as long as `use()` gives true for each.
  /// `block_padding` must follow it.
  template <class Use>
  void take(std::string_view& split, Use use) {
    while (!fields_.empty() && !split.empty()) {
      const std::size_t size = scan(split);
      if (size == 0 || !use()) {
        give_up(lines_);
        return;
      }
      split.remove_prefix(size);
      taken_ += lines_;
    }
  }

  /// Tells it of a line, without its line feed, that the general parser has accepted. Now and then
  /// it learns from that, and keeps the pattern if `can_use()`.
  template <class CanUse>
  void observe(std::string_view line, CanUse can_use) {
    if (wait_ != 0) {
      --wait_;
    } else if (!learn(line) || !can_use()) {
      give_up(0);
    }
  }

  [[nodiscard]] std::span<const flat_field> fields() const noexcept { return fields_; }
  /// In the group.
  [[nodiscard]] std::size_t lines() const noexcept { return lines_; }

 private:
  bool learn(std::string_view line);
  /// Fills the fields, and gives the bytes of the lines that match.
  std::size_t scan(std::string_view text);
  template <class Vectors>
  std::size_t scan_line(std::string_view text, std::size_t at);
  template <class Vectors>
  static std::size_t scan_list(flat_field& field, std::string_view text, std::size_t at);
  void give_up(std::size_t wasted_lines) noexcept;

  std::vector<flat_field> fields_;  // Empty while it has no pattern.
  std::string ending_;
  std::size_t lines_ = 0;
  bool has_strings_ = false;
  std::size_t taken_ = 0;  // Lines, with this pattern.
  std::size_t wait_ = 0;   // Lines until it learns again.
  std::size_t last_wait_ = 0;
};

}  // namespace levada::detail
