#pragma once

// One record of JSON through simdjson's On Demand interface, which finds the tokens and checks the
// structure around what is visited. We read numbers and words ourselves: simdjson would refuse
// long integers, which are text here, and the NaN and Infinity that Python writes.
// Faults are thrown as `simdjson::simdjson_error` or `data_error`.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <simdjson.h>

#include "formats/json/settings.hpp"
#include "formats/table/numbers.hpp"
#include "formats/text.hpp"

namespace levada::detail {

using json_value = simdjson::ondemand::value;
using json_field = simdjson::ondemand::field;

/// A value's first character, which tells its kind.
inline char first_of(json_value& value) noexcept { return *value.raw_json_token().data(); }

/// Of a token that is no string, list or object: a number, a bool or null. Throws for any other.
spelled_value spell_json_word(std::string_view token);

/// Appends the byte or the escape that starts `text`, which lies within a string, and gives its
/// size. Half a surrogate pair becomes the escape of U+FFFD.
std::size_t append_mended_character(std::string_view text, std::string& out);

inline bool is_quoted_float_word(std::string_view text) noexcept {
  return text == "NaN" || text == "Infinity" || text == "-Infinity";
}

/// pandas writes this for a missing value of any type.
inline bool is_bare_nan(json_value& value) noexcept {
  return first_of(value) == 'N' && without_blanks(value.raw_json_token()) == "NaN";
}

class json_line {
 public:
  explicit json_line(const json_settings& settings) noexcept
      : max_depth_(settings.max_depth), by_lines_(settings.by_lines) {}

  /// Starts on a line, which must be an object. `block_padding` follows it.
  simdjson::ondemand::object open_record(std::string_view line);

  /// Throws unless the value that was visited was all of the line.
  void close();

  /// Throws if `depth` objects and lists are too many to be open at once.
  void enter(std::size_t depth) const {
    if (depth > max_depth_) [[unlikely]] {
      throw_too_deep();
    }
  }

  /// Checks all of `value`, which lies in `depth` objects and lists, and gives it as it is written.
  /// If that takes several lines, it loses its blanks, and lasts until the next call.
  std::string_view text_of(json_value& value, std::size_t depth);

  /// `json` itself, or if it has several lines, the same without blanks. As long-lived as above.
  std::string_view on_one_line(std::string_view json);

  /// Decodes a string or a key. Half a surrogate pair becomes U+FFFD. 32 bytes are readable from
  /// its start, until the next call of either or the next line.
  std::string_view string_of(json_value& value);
  std::string_view key_of(json_field& field);

  /// Why `line` is no record, if it is not.
  std::optional<std::string> find_fault(std::string_view line);

  /// Whether the key of `field` is written as `quoted`, which ends with the closing quote.
  [[nodiscard]] bool has_key(const json_field& field, std::string_view quoted) const noexcept {
    const char* const key = field.key().raw();
    return std::string_view(key, static_cast<std::size_t>(end_ - key)).starts_with(quoted);
  }

 private:
  [[noreturn]] void throw_too_deep() const;
  void start(std::string_view line);
  void check(json_value& value, std::size_t depth);
  std::string_view mended_string(const char* characters);

  std::size_t max_depth_;
  bool by_lines_;
  simdjson::ondemand::parser parser_;
  simdjson::ondemand::document document_;
  std::string copy_;
  std::string mended_;
  std::string compacted_;
  const char* end_ = nullptr;
};

/// What is known of each key of the objects at one place. Keys mostly come in the same order as
/// the last time, and are then found by one comparison.
template <class T>
class key_table {
 public:
  struct entry {
    std::string key;
    std::string quoted;  // with a quote behind it; empty if the key needs escapes
    entry* next = nullptr;
    T value;
  };

  /// Follows the keys of one object.
  class cursor {
   public:
    explicit cursor(key_table& table) noexcept : table_(table), expected_(&table.first_) {}

    /// For a new key, `make(key)` gives the value to keep; or nothing, and this gives null.
    template <class Make>
    entry* find(json_line& line, json_field& field, Make make) {
      entry* found = *expected_;
      if (found == nullptr || found->quoted.empty() || !line.has_key(field, found->quoted)) {
        found = table_.find(line.key_of(field), make);
        *expected_ = found;
      }
      expected_ = found != nullptr ? &found->next : expected_;
      return found;
    }

   private:
    key_table& table_;
    entry** expected_;
  };

  /// Null for a key that it does not know.
  [[nodiscard]] const T* value_of(std::string_view key) const {
    const auto known = by_key_.find(key);
    return known != by_key_.end() ? &known->second->value : nullptr;
  }

  /// In the order in which they first came.
  [[nodiscard]] const std::vector<std::unique_ptr<entry>>& entries() const noexcept {
    return entries_;
  }

 private:
  template <class Make>
  [[gnu::noinline]] entry* find(std::string_view key, Make& make) {
    if (const auto known = by_key_.find(key); known != by_key_.end()) {
      return known->second;
    }
    std::optional<T> value = make(key);
    if (!value) {
      return nullptr;
    }
    const bool plain = key.find_first_of("\"\\") == std::string_view::npos;
    entry& added = *entries_.emplace_back(std::make_unique<entry>(
        entry{std::string(key), plain ? std::string(key) + '"' : "", nullptr, std::move(*value)}));
    by_key_.emplace(added.key, &added);
    return &added;
  }

  std::vector<std::unique_ptr<entry>> entries_;
  std::unordered_map<std::string_view, entry*> by_key_;
  entry* first_ = nullptr;
};

}  // namespace levada::detail
