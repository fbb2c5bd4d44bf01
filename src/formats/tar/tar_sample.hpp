#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/tar/tar_entry.hpp"

namespace levada::detail {

struct tar_member {
  std::string field;
  std::string_view data;
  tar_entry_kind kind = tar_entry_kind::file;
  std::string_view link = {};  ///< As in `tar_entry`.
};

/// Groups members into WebDataset samples. It keeps its memory from one sample to the next.
class tar_sample {
 public:
  enum class ending : unsigned char {
    sure,       ///< Something follows that is not part of it.
    bytes_end,  ///< The bytes end exactly between two members.
    cut,        ///< The bytes end within a header or a member.
    fault,      ///< See `fault()`.
  };

  /// Reads the sample at the front of `bytes` or, if they start with what belongs to none, that
  /// one entry. More than `limit` bytes of data or `max_members` members are a fault.
  ending read(std::string_view bytes, std::uint64_t limit = UINT64_MAX,
              std::uint64_t max_members = UINT64_MAX);

  /// Before the next `read`: its bytes start where the last sample has ended. That spares it the
  /// header by which that end was found.
  void go_on() noexcept { starts_with_entry_ = ends_at_entry_; }

  /// The bytes of the whole entries that were read.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::string_view key() const noexcept { return key_; }
  [[nodiscard]] std::span<const tar_member> members() const noexcept { return members_; }
  /// Whether one of them is a hard link.
  [[nodiscard]] bool has_link() const noexcept { return has_link_; }
  /// Whether it is no sample, but a block of an archive's end.
  [[nodiscard]] bool is_archive_end() const noexcept {
    return members_.empty() && entry_.kind == tar_entry_kind::zeros;
  }
  /// Whether the member that was cut or too large is known to belong to this sample.
  [[nodiscard]] bool lacks_member() const noexcept { return lacks_member_; }
  [[nodiscard]] const std::exception_ptr& fault() const noexcept { return fault_; }

 private:
  ending read_entries(std::string_view bytes, std::uint64_t limit, std::uint64_t max_members);

  tar_entry entry_;
  bool ends_at_entry_ = false;  // `entry_` follows the sample.
  bool starts_with_entry_ = false;
  std::size_t size_ = 0;
  std::string key_;
  std::vector<tar_member> members_;
  bool has_link_ = false;
  bool lacks_member_ = false;
  std::exception_ptr fault_;
};

/// Visits the offset of each sample in a split, with `sample` holding it.
template <class Visit>
void visit_tar_samples(std::string_view split, tar_sample& sample, Visit visit) {
  for (std::size_t start = 0; start < split.size(); start += sample.size()) {
    if (start != 0) {
      sample.go_on();
    }
    sample.read(split.substr(start));
    if (sample.size() == 0) {
      return;
    }
    if (!sample.members().empty()) {
      visit(start);
    }
  }
}

}  // namespace levada::detail
