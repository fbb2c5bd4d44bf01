#include "formats/tar/tar_sample.hpp"

#include <utility>

#include <fmt/format.h>

#include <levada/base/error.hpp>

#include "formats/format.hpp"

namespace levada::detail {
namespace {

/// WebDataset keeps what is no data under a first name such as "__meta__".
bool is_tar_metadata(std::string_view name) noexcept {
  name.remove_prefix(name.starts_with("./") ? 2 : 0);
  if (!name.starts_with("__")) {
    return false;
  }
  name = name.substr(0, name.find('/'));
  return name.size() >= 4 && name.ends_with("__");
}

/// Where the key ends, or `npos` for a member of no sample: one with no extension, or hidden.
std::size_t end_of_key(const tar_entry& entry) noexcept {
  if (entry.kind == tar_entry_kind::other || entry.kind == tar_entry_kind::zeros ||
      is_tar_metadata(entry.name)) {
    return std::string::npos;
  }
  const std::size_t base = entry.name.rfind('/') + 1;  // 0 if there is none.
  const std::size_t dot = entry.name.find('.', base);
  return dot == base ? std::string::npos : dot;
}

}  // namespace

tar_sample::ending tar_sample::read(std::string_view bytes, std::uint64_t limit,
                                    std::uint64_t max_members) {
  size_ = 0;
  members_.clear();
  has_link_ = lacks_member_ = ends_at_entry_ = false;
  try {
    return read_entries(bytes, limit, max_members);
  } catch (const data_error&) {
    fault_ = std::current_exception();
    return ending::fault;
  }
}

tar_sample::ending tar_sample::read_entries(std::string_view bytes, std::uint64_t limit,
                                            std::uint64_t max_members) {
  bool has_entry = std::exchange(starts_with_entry_, false);
  for (std::uint64_t data_bytes = 0; size_ < bytes.size();) {
    const std::string_view rest = bytes.substr(size_);
    if (!std::exchange(has_entry, false) && !read_tar_entry(rest, entry_)) {
      return ending::cut;
    }
    const std::string_view name = entry_.name;
    const std::size_t dot = end_of_key(entry_);
    const bool in_a_sample = dot != std::string::npos;
    if (!members_.empty() &&
        (entry_.kind == tar_entry_kind::zeros || (in_a_sample && name.substr(0, dot) != key_))) {
      ends_at_entry_ = true;
      return ending::sure;
    }
    lacks_member_ = in_a_sample;
    if (data_bytes += entry_.size; data_bytes > limit) {
      throw_record_too_large(data_bytes, limit);
    }
    if (in_a_sample && members_.size() == max_members) {
      throw data_error(fmt::format("a sample must have at most {} members, but has more; raise {}",
                                   max_members, the_option("max_columns")));
    }
    if (entry_.stored_bytes() > rest.size()) {
      return ending::cut;
    }
    lacks_member_ = false;
    size_ += entry_.stored_bytes();
    if (in_a_sample) {
      if (members_.empty()) {
        key_ = name.substr(0, dot);
      }
      members_.push_back({.field = std::string(name.substr(dot + 1)),
                          .data = rest.substr(entry_.header_bytes, entry_.size),
                          .kind = entry_.kind});
      if (entry_.kind == tar_entry_kind::hard_link) {
        members_.back().link = entry_.link;
        has_link_ = true;
      }
    } else if (members_.empty()) {
      return ending::sure;
    }
  }
  return ending::bytes_end;
}

}  // namespace levada::detail
