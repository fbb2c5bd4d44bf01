// The spelling of a value in a path is part of the output, and of a write's checkpoint.

#include "formats/writing/path_pattern.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include <levada/base/random.hpp>

#include "formats/text.hpp"
#include "formats/writing/encoder.hpp"
#include "formats/writing/json_text.hpp"

namespace levada::detail {
namespace {

/// Whether one byte, or one character of UTF-8, may stand in a file's name as it is.
bool is_plain_in_name(std::string_view character) noexcept {
  if (character.size() > 1) {  // Not those that control, are invisible or turn the text round.
    return character > "\u00A0" && !(character >= "\u2000" && character <= "\u206F");
  }
  const char each = character.front();
  return (each >= '0' && each <= '9') || (each >= 'a' && each <= 'z') ||
         (each >= 'A' && each <= 'Z') || each == '-' || each == '_' || each == '.';
}

/// Different texts get different spellings, short of a collision of digests. None holds a slash or
/// a wildcard, is hidden, or looks like a flag.
void append_text_as_name(std::string& name, std::string_view text) {
  constexpr std::size_t longest = 100;  // Two fit in the 255 bytes of a name, with their digests.
  const bool utf8 = find_invalid_utf8(text) == text.npos;
  const bool odd_start = text.starts_with('.') || text.starts_with('-') || text.starts_with("__");
  const std::size_t start = name.size();
  name += text.empty() ? "__empty__" : "";
  for (std::size_t at = 0; at < text.size();) {
    const int length = utf8 ? std::countl_one(static_cast<unsigned char>(text[at])) : 1;
    const std::string_view character = text.substr(at, std::max(length, 1));
    const std::size_t before = name.size();
    if (is_plain_in_name(character) && !(at == 0 && odd_start)) {
      name += character;
    } else {
      for (const char each : character) {
        name += fmt::format("%{:02X}", static_cast<unsigned char>(each));
      }
    }
    if (name.size() - start > longest) {
      name.resize(before);
      name += fmt::format("~{:016x}", detail::digest(text));
      return;
    }
    at += character.size();
  }
}

/// Gives a digest of the value, under `key`.
std::uint64_t append_value_as_name(std::string& name, const record& element,
                                   const std::string& column, std::uint64_t key) {
  const std::optional<std::size_t> index = element.schema().find(column);
  if (!index) {
    throw data_error(fmt::format("a record must have the column {} of {}, but has {}",
                                 in_quotes(column), the_option("partition_by"),
                                 summary_of(element.schema())));
  }
  const field& declared = element.schema().fields()[*index];
  const column_type& type = declared.type();
  if (type.depth() != 0 || !type.shape().empty() || type.element() == dtype::object) {
    refuse_column(
        declared,
        fmt::format("must be a single number, bool, time or string to name a file, but is {}",
                    type.to_string()));
  }
  const field_tree value(element, *index);
  if (value.is_null()) {
    name += "__null__";
    return derive_key(key, ~std::uint64_t{0});
  }
  if (is_string(type.element())) {
    append_text_as_name(name, value.string_at(0));
    return detail::digest(value.string_at(0), key);
  }
  byte_vector digits;
  append_bare_value(digits, value);
  if (is_time(type.element())) {
    append_text_as_name(name, text_in(digits));
  } else {
    name += text_in(digits);
  }
  return detail::digest(text_in(digits), key);
}

}  // namespace

path_pattern::path_pattern(std::string_view path, std::vector<std::string> columns)
    : columns_(std::move(columns)) {
  std::size_t first_place = path.find("{}");
  for (const std::string& column : columns_) {
    if (column.empty() || column.find_first_of("{}") != column.npos) {
      throw usage_error(fmt::format("{} must be names of columns, without braces, but has {}",
                                    the_option("partition_by"), in_quotes(column)));
    }
    if (path.find('{' + column + '}') == path.npos) {
      throw usage_error(fmt::format("{}: with {}, the path must have {{{}}} for the column's value",
                                    path, the_option("partition_by"), column));
    }
    first_place = std::min(first_place, path.find('{' + column + '}'));
  }
  folder_ = path.substr(0, path.rfind('/', first_place) + 1);
  for (path.remove_prefix(folder_.size()); !path.empty();) {
    const auto column = std::ranges::find_if(
        columns_, [path](const std::string& each) { return path.starts_with('{' + each + '}'); });
    if (column == columns_.end()) {
      ending_ += path.front();
      path.remove_prefix(1);
    } else {
      path.remove_prefix(column->size() + 2);
      const bool starts_folder =
          ending_.ends_with('/' + *column + '=') || (places_.empty() && ending_ == *column + '=');
      places_.push_back(
          {std::exchange(ending_, {}), *column, starts_folder && path.starts_with('/')});
    }
  }
}

std::uint64_t path_pattern::fill(const record& element, std::string& name) const {
  std::uint64_t values = 1;
  name.clear();
  for (const place& each : places_) {
    name += each.text_before;
    const std::size_t start = name.size();
    values = append_value_as_name(name, element, each.column, values);
    if (each.is_hive_folder && std::string_view(name).substr(start).starts_with("__")) {
      name.replace(start, name.npos,
                   name.ends_with("__null__") ? "__HIVE_DEFAULT_PARTITION__" : "");
    }
  }
  name += ending_;
  return values;
}

bool path_pattern::has_hive_folder(std::string_view column) const noexcept {
  return std::ranges::any_of(places_, [column](const place& each) {
    return each.is_hive_folder && each.column == column;
  });
}

std::string path_pattern::to_glob() const {
  std::string glob;
  const auto append_literal = [&glob](std::string_view text) {
    for (; !text.empty(); text.remove_prefix(text.starts_with("{}") ? 2 : 1)) {
      glob += text.starts_with("{}") ? "*" : text.front() == '/' ? "/" : std::string{'\\', text[0]};
    }
  };
  append_literal(folder_);
  for (const place& each : places_) {
    append_literal(each.text_before);
    glob += '*';
  }
  append_literal(ending_);
  return glob;
}

std::string with_shard_number(std::string path, std::uint64_t shard) {
  if (const std::size_t braces = path.find("{}"); braces != path.npos) {
    path.replace(braces, 2, fmt::format("{:05}", shard));
  }
  return path;
}

}  // namespace levada::detail
