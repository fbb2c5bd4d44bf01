#include "formats/tar/tar_entry.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include <levada/base/error.hpp>

#include "formats/binary.hpp"
#include "formats/vectors.hpp"

namespace levada::detail {
namespace {

/// What earlier headers say of the member that follows them.
struct tar_overrides {
  std::optional<std::string_view> name;
  std::optional<std::string_view> link;
  std::optional<std::uint64_t> size;
  bool sparse = false;
};

std::string_view up_to_zero(std::string_view text) noexcept {
  return text.substr(0, text.find('\0'));
}

std::optional<std::uint64_t> pax_number(std::string_view digits) noexcept {
  std::uint64_t number = 0;
  const char* const end = digits.data() + digits.size();
  const auto [stop, status] = std::from_chars(digits.data(), end, number);
  return status == std::errc() && stop == end && number >> 62U == 0 ? std::optional(number)
                                                                    : std::nullopt;
}

/// Up to twelve digits between spaces. What follows a NUL does not count.
std::optional<std::uint64_t> octal_field(std::string_view field) noexcept {
  const auto is_space = [](char each) { return each == ' '; };
  const auto* at = std::find_if_not(field.begin(), field.end(), is_space);
  std::uint64_t number = 0;
  for (; at != field.end() && *at >= '0' && *at <= '7'; ++at) {
    number = (8 * number) + static_cast<unsigned>(*at - '0');
  }
  at = std::find_if_not(at, field.end(), is_space);
  return at == field.end() || *at == '\0' ? std::optional(number) : std::nullopt;
}

/// The same for a field that has `Digits` digits and a NUL, as nearly all have, without a branch.
template <std::size_t Digits>
std::optional<std::uint64_t> usual_octal_field(std::string_view field) noexcept {
  std::uint64_t number = 0;
  unsigned all = 0;
  for (const char each : field.substr(0, Digits)) {
    const unsigned digit = static_cast<unsigned char>(each) ^ unsigned { '0' };
    number = (8 * number) + digit;
    all |= digit;
  }
  return all < 8 && field[Digits] == '\0' ? number : octal_field(field);
}

std::uint64_t size_in_header(std::string_view header) {
  const std::string_view field = header.substr(124, 12);
  std::optional<std::uint64_t> size;
  if (big_endian<std::uint32_t>(field.data()) == 0x8000'0000) {  // GNU's form, from 8 GiB on.
    size = big_endian<std::uint64_t>(field.data() + 4);
  } else {
    size = usual_octal_field<11>(field);
  }
  if (!size || *size >> 62U != 0) {
    throw data_error("a tar header is corrupt: its size is no valid number");
  }
  return *size;
}

/// The sum of the header's bytes, as `Byte`, with spaces in the checksum's own place.
template <class Byte>
[[gnu::always_inline]] inline int tar_checksum(std::string_view header) noexcept {
  const char* const bytes = header.data();
  int sum = 8 * ' ';
  // The sum of half a header fits 16 bits, of which a vector adds more at a time.
  using half_sum = std::conditional_t<std::is_signed_v<Byte>, std::int16_t, std::uint16_t>;
  for (const char* const half : {bytes, bytes + (tar_block / 2)}) {
    half_sum part = 0;
    for (std::size_t i = 0; i < tar_block / 2; ++i) {
      part = static_cast<half_sum>(part + static_cast<Byte>(half[i]));
    }
    sum += part;
  }
  for (std::size_t i = 148; i < 156; ++i) {
    sum -= static_cast<Byte>(bytes[i]);
  }
  return sum;
}

void check_tar_checksum(std::string_view header) {
  const std::optional<std::uint64_t> stored = usual_octal_field<6>(header.substr(148, 8));
  const auto unsigned_sum = [header](auto /*vectors*/) {
    return tar_checksum<std::uint8_t>(header);
  };
  // Some old programs add signed bytes.
  if (!stored || (!std::cmp_equal(*stored, with_vectors(unsigned_sum)) &&
                  !std::cmp_equal(*stored, tar_checksum<std::int8_t>(header)))) {
    throw data_error("a tar header is corrupt, or this is no tar: its checksum does not match");
  }
}

/// Each record is "LENGTH KEY=VALUE\n", where the length counts all of it.
void read_pax_records(std::string_view records, tar_overrides& overrides) {
  const auto require = [](bool holds) {
    if (!holds) {
      throw data_error("a pax header is malformed");
    }
  };
  while (!records.empty() && records.front() != '\0') {
    const std::size_t space = records.find(' ');
    const std::uint64_t length = pax_number(records.substr(0, space)).value_or(0);
    require(space < length && length <= records.size() && records[length - 1] == '\n');
    const std::string_view pair = records.substr(space + 1, length - space - 2);
    const std::size_t equals = pair.find('=');
    require(equals != std::string_view::npos);
    const std::string_view key = pair.substr(0, equals);
    const std::string_view value = pair.substr(equals + 1);
    overrides.sparse = overrides.sparse || key.starts_with("GNU.sparse.");
    // The path of a sparse file is a made-up one.
    if (key == "GNU.sparse.name" || (key == "path" && !(overrides.sparse && overrides.name))) {
      overrides.name = value;
    } else if (key == "linkpath") {
      overrides.link = value;
    } else if (key == "size") {
      overrides.size = pax_number(value);
      require(overrides.size.has_value());
    }
    records.remove_prefix(length);
  }
}

void require_short_headers(std::uint64_t bytes) {
  if (bytes > longest_tar_headers) {
    throw data_error(fmt::format("a member's headers must have at most {} bytes, but have {}",
                                 longest_tar_headers, bytes));
  }
}

/// The map of a GNU sparse file goes on in blocks that its size leaves out. Each says whether
/// another follows. False if they are not all in `bytes`.
bool pass_sparse_map(std::string_view header, std::string_view bytes, tar_entry& entry) {
  for (bool more = header[482] != '\0'; more; entry.header_bytes += tar_block) {
    require_short_headers(entry.header_bytes + tar_block);
    if (entry.header_bytes + tar_block > bytes.size()) {
      return false;
    }
    more = bytes[entry.header_bytes + 504] != '\0';
  }
  return true;
}

void describe_member(std::string_view header, const tar_overrides& overrides, tar_entry& entry) {
  entry.name.clear();
  if (!overrides.name && header[345] != '\0' && up_to_zero(header.substr(257, 6)) == "ustar") {
    entry.name.append(up_to_zero(header.substr(345, 155))).push_back('/');
  }
  entry.name += overrides.name.value_or(up_to_zero(header.substr(0, 100)));
  const char type = header[156];
  const bool has_no_data = type >= '1' && type <= '6';
  entry.size = has_no_data ? 0 : overrides.size.value_or(entry.size);
  if (type == '1') {
    entry.kind = tar_entry_kind::hard_link;
    entry.link = overrides.link.value_or(up_to_zero(header.substr(157, 100)));
  } else if (type == '2' || type == 'S' || overrides.sparse) {
    entry.kind = tar_entry_kind::unreadable;
  } else {
    const bool regular = type == '0' || type == '\0' || type == '7';
    entry.kind = regular ? tar_entry_kind::file : tar_entry_kind::other;
  }
}

}  // namespace

bool read_tar_entry(std::string_view bytes, tar_entry& entry) {
  tar_overrides overrides;
  for (std::size_t at = 0; at + tar_block <= bytes.size(); at = entry.stored_bytes()) {
    const std::string_view header = bytes.substr(at, tar_block);
    entry.header_bytes = at + tar_block;
    if (at == 0 && header.find_first_not_of('\0') == std::string_view::npos) {
      entry.kind = tar_entry_kind::zeros;
      entry.size = 0;
      return true;
    }
    check_tar_checksum(header);
    entry.size = size_in_header(header);
    const char type = header[156];
    if (type != 'x' && type != 'X' && type != 'L' && type != 'K') {
      describe_member(header, overrides, entry);
      return type != 'S' || pass_sparse_map(header, bytes, entry);
    }
    require_short_headers(entry.stored_bytes());
    if (entry.stored_bytes() > bytes.size()) {
      break;
    }
    const std::string_view data = bytes.substr(entry.header_bytes, entry.size);
    if (type == 'L') {
      overrides.name = up_to_zero(data);
    } else if (type == 'K') {
      overrides.link = up_to_zero(data);
    } else {
      read_pax_records(data, overrides);
    }
  }
  return false;
}

}  // namespace levada::detail
