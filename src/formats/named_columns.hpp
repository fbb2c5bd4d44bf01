#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <levada/data/schema.hpp>

#include "formats/format.hpp"

namespace levada::detail {

/// The columns of a binary format whose records name their own fields: those of a schema, those of
/// the option `columns`, or all that a sample has.
class named_columns {
 public:
  named_columns(const schema& given, std::vector<std::string> picked, std::uint64_t max_columns);

  [[nodiscard]] bool needs_sample() const noexcept { return inferred_; }
  /// For `file_format::arguments`.
  [[nodiscard]] std::string arguments() const;
  [[nodiscard]] std::uint64_t max_columns() const noexcept { return max_columns_; }

  /// Notes a field of the sample. Its first type counts, and one that is only a `guess` gives way.
  void note(std::string_view name, const column_type& type, bool guess = false);
  /// Ends the sample. `first` leads the columns if it is one, and the others are sorted.
  void settle(std::string_view first = {});

  [[nodiscard]] const schema& layout() const noexcept { return layout_; }

  /// Where a record's field goes, or nothing if it is not wanted. Throws `data_error` for one that
  /// would be wanted, had the sample shown it.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const {
    const std::optional<std::size_t> index = layout_.find(name);
    if (!index && inferred_ && picked_.empty()) {
      throw_unknown(name);
    }
    return index;
  }

 private:
  struct noted_type {
    column_type type;
    bool guess;
  };

  [[noreturn]] static void throw_unknown(std::string_view name);
  void require_within_limit(std::size_t count) const;

  bool inferred_;
  std::vector<std::string> picked_;
  std::uint64_t max_columns_;
  std::map<std::string, noted_type, std::less<>> noted_;
  bool saw_any_ = false;
  schema layout_;
};

/// The whole records at the start of each sample, up to any fault. Nothing if there are none, but
/// would be in a larger sample. For a format with no header.
std::optional<std::vector<std::string_view>> sampled_records(file_decoder& decoder,
                                                             std::span<const file_sample> samples,
                                                             std::uint64_t limit, bool can_grow);

}  // namespace levada::detail
