// libzip reads through a function that cannot wait, and a storage must. So the function serves only
// bytes that have been fetched. For any others it gives zeros and notes the first that was missing.
// The result of that call to libzip is dropped, the bytes are fetched, and the call is made again.

#include "formats/zip/zip_directory.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <map>
#include <mutex>
#include <new>
#include <optional>

#include <sys/stat.h>
#include <zip.h>

#include <fmt/format.h>

#include <levada/base/detail/fork.hpp>
#include <levada/base/error.hpp>
#include <levada/data/detail/record_layout.hpp>
#include <levada/formats/planned_format.hpp>

#include "formats/binary.hpp"
#include "formats/compression/codec.hpp"
#include "formats/text.hpp"
#include "io/call.hpp"

namespace levada::detail {
namespace {

/// The parts of a zip that have been fetched. They do not overlap.
class fetched_parts {
 public:
  /// `least` is the size of a fetch that does not continue another.
  fetched_parts(std::uint64_t file_size, std::uint64_t least) noexcept
      : file_size_(file_size), least_(least) {}

  /// Fills `into`, and gives the offset of the first byte that it lacks.
  std::optional<std::uint64_t> copy(std::uint64_t offset,
                                    std::span<std::byte> into) const noexcept {
    while (!into.empty()) {
      auto part = parts_.upper_bound(offset);
      if (part == parts_.begin() || offset - (--part)->first >= part->second.size()) {
        std::ranges::fill(into, std::byte{0});
        return offset;
      }
      const std::size_t count = std::min(into.size(), part->second.size() - (offset - part->first));
      std::copy_n(part->second.data() + (offset - part->first), count, into.data());
      offset += count;
      into = into.subspan(count);
    }
    return std::nullopt;
  }

  /// What to fetch for a missing byte. Fetches that continue each other grow, so there are few.
  [[nodiscard]] byte_range range_for(std::uint64_t missing) const {
    constexpr std::size_t most_fetches = 256;
    const auto next = parts_.upper_bound(missing);
    std::uint64_t size = least_;
    if (next != parts_.begin()) {
      const auto& [start, before] = *std::prev(next);
      size = start + before.size() == missing ? std::max(size, 7 * before.size()) : size;
    }
    if (bytes_ >= most_zip_directory_bytes || parts_.size() >= most_fetches) {
      throw data_error(fmt::format(
          "a zip's list of members must be in one piece of at most {} bytes, but is not",
          most_zip_directory_bytes));
    }
    const std::uint64_t end = next != parts_.end() ? next->first : file_size_;
    return {missing, std::min({size, end - missing, most_zip_directory_bytes - bytes_})};
  }

  void add(const byte_range& wanted, buffer bytes) {
    if (bytes.size() != wanted.size) {
      throw data_error("the zip is cut short");
    }
    const std::string_view text(array_at<char>(bytes.data()), bytes.size());
    if (wanted.offset == 0) {
      refuse_lfs_pointer(text);
    }
    if (wanted.offset + wanted.size == file_size_) {
      check_claimed_members(text);
      refuse_joined_zips(text, wanted.offset);
    }
    bytes_ += bytes.size();
    parts_.emplace(wanted.offset, std::move(bytes));
  }

  static void check_members(std::uint64_t count) {
    if (count > most_zip_members) {
      throw data_error(
          fmt::format("a zip must have at most {} members, but has {}", most_zip_members, count));
    }
  }

 private:
  /// libzip allocates by the count in zip64's end record, which stands before its locator.
  static void check_claimed_members(std::string_view tail) {
    for (std::size_t at = tail.find("PK\6\6"); at != tail.npos; at = tail.find("PK\6\6", at + 1)) {
      if (at + 60 <= tail.size() && tail.substr(at + 56, 4) == "PK\6\7") {
        check_members(little_endian<std::uint64_t>(tail.data() + at + 32));
      }
    }
  }

  /// The last end record must count its offsets from the start of the file. Otherwise libzip takes
  /// an earlier one, and leaves out the members that follow it.
  static void refuse_joined_zips(std::string_view tail, std::uint64_t offset) {
    const std::size_t at = tail.rfind("PK\5\6");
    if (at == tail.npos || at + 22 > tail.size() ||
        at + 22 + little_endian<std::uint16_t>(tail.data() + at + 20) != tail.size()) {
      return;
    }
    const char* const end = tail.data() + at;
    const bool is_zip64 = at >= 76 && tail.substr(at - 20, 4) == "PK\6\7";
    const std::uint64_t claimed = is_zip64 ? little_endian<std::uint64_t>(end - 12) + 76
                                           : std::uint64_t{little_endian<std::uint32_t>(end + 12)} +
                                                 little_endian<std::uint32_t>(end + 16);
    if (claimed < offset + at && tail.substr(0, at).find("PK\5\6") != tail.npos) {
      throw data_error("the file must be one zip, but is several that were joined");
    }
  }

  std::uint64_t file_size_;
  std::uint64_t least_;
  std::uint64_t bytes_ = 0;
  std::map<std::uint64_t, buffer> parts_;
};

/// More than libzip searches for the end record, which a comment may follow.
constexpr std::uint64_t least_directory_fetch = std::uint64_t{128} << 10U;
constexpr std::uint64_t least_header_fetch = 32;

std::string path_of_member(std::string name) {
  std::ranges::replace(name, '\\', '/');  // As some tools on Windows write it.
  std::size_t start = 0;
  while (name.compare(start, 1, "/") == 0 || name.compare(start, 2, "./") == 0) {
    ++start;
  }
  return name.substr(start);
}

bool is_zip_litter(std::string_view name) noexcept {
  const std::string_view base = name.substr(name.rfind('/') + 1);
  return base.empty() || base == ".DS_Store" || name.starts_with("__MACOSX/") ||
         name.find("/__MACOSX/") != name.npos;
}

/// libzip calls `mktime` for each member. The C library's lock for that does not survive a fork,
/// and ThreadSanitizer cannot see it.
constinit std::mutex opening_turn;
[[maybe_unused]] const bool turn_survives_fork = on_fork(
    [] { opening_turn.lock(); }, [] { opening_turn.unlock(); }, [] { opening_turn.unlock(); });

zip_t* open_in_turn(zip_source_t* source, zip_error_t& fault) {
  const std::lock_guard lock(opening_turn);
  return ::zip_open_from_source(source, ZIP_RDONLY, &fault);
}

}  // namespace

class zip_directory::parser {
 public:
  explicit parser(std::uint64_t size) noexcept : size_(size) { ::zip_error_init(&no_error_); }
  parser(const parser&) = delete;
  parser& operator=(const parser&) = delete;
  ~parser() { ::zip_discard(archive_); }

  /// Lists the members, or else gives the offset of a byte that it needs.
  std::optional<std::uint64_t> try_open(const fetched_parts& parts, std::vector<zip_member>& out) {
    parts_ = &parts;
    missing_.reset();
    zip_error_t fault;
    ::zip_error_init(&fault);
    const std::unique_ptr<zip_error_t, void (*)(zip_error_t*)> cleanup(&fault, &::zip_error_fini);
    zip_source_t* const source = ::zip_source_function_create(&serve, this, &fault);
    archive_ = source != nullptr ? open_in_turn(source, fault) : nullptr;
    if (archive_ == nullptr) {
      ::zip_source_free(source);
    }
    if (missing_) {
      ::zip_discard(std::exchange(archive_, nullptr));
      return missing_;
    }
    if (archive_ == nullptr) {
      refuse(fault);
    }
    list(out);
    return std::nullopt;
  }

  /// Sets the member's offset, or else gives the offset of a byte that it needs. libzip does not
  /// tell where a member's bytes lie, but shows it by where it reads the first of them.
  std::optional<std::uint64_t> try_locate(const fetched_parts& parts, zip_member& member) {
    const std::lock_guard lock(mutex_);
    parts_ = &parts;
    missing_.reset();
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> opened(
        ::zip_fopen_index(archive_, member.index, ZIP_FL_COMPRESSED), &::zip_fclose);
    if (missing_) {
      return missing_;
    }
    if (!opened) {
      refuse(*::zip_get_error(archive_));
    }
    char first = 0;
    if (::zip_fread(opened.get(), &first, 1) != 1 ||
        member.stored_size > size_ - std::min(size_, last_read_)) {
      throw data_error("the zip is corrupt: a member goes on beyond its end");
    }
    member.offset = last_read_;
    return std::nullopt;
  }

 private:
  static zip_int64_t serve(void* state, void* data, zip_uint64_t size,
                           zip_source_cmd_t command) noexcept {
    parser& self = *static_cast<parser*>(state);
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_STAT:
        static_cast<zip_stat_t*>(data)->size = self.size_;
        static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      case ZIP_SOURCE_READ:
        return self.read({static_cast<std::byte*>(data), std::min(size, self.size_ - self.at_)});
      case ZIP_SOURCE_SEEK: {
        const zip_int64_t target =
            ::zip_source_seek_compute_offset(self.at_, self.size_, data, size, &self.no_error_);
        self.at_ = target >= 0 ? static_cast<std::uint64_t>(target) : self.size_;
        return 0;  // A place beyond the end has no bytes.
      }
      case ZIP_SOURCE_TELL:
        return static_cast<zip_int64_t>(self.at_);
      case ZIP_SOURCE_ERROR:
        return ::zip_error_to_data(&self.no_error_, data, size);
      default:
        return 0;
    }
  }

  zip_int64_t read(std::span<std::byte> into) noexcept {
    const std::optional<std::uint64_t> lacking = parts_->copy(at_, into);
    missing_ = missing_ ? missing_ : lacking;
    last_read_ = std::exchange(at_, at_ + into.size());
    return static_cast<zip_int64_t>(into.size());
  }

  [[nodiscard]] bool is_link(std::uint64_t index) const noexcept {
    zip_uint8_t system = 0;
    zip_uint32_t attributes = 0;
    return ::zip_file_get_external_attributes(archive_, index, 0, &system, &attributes) == 0 &&
           system == ZIP_OPSYS_UNIX && S_ISLNK(attributes >> 16U);
  }

  void list(std::vector<zip_member>& out) {
    const auto count = static_cast<std::uint64_t>(::zip_get_num_entries(archive_, 0));
    fetched_parts::check_members(count);
    for (std::uint64_t index = 0; index < count; ++index) {
      zip_stat_t facts;
      if (::zip_stat_index(archive_, index, 0, &facts) != 0) {
        refuse(*::zip_get_error(archive_));
      }
      if (std::string name = path_of_member(facts.name); !is_zip_litter(name)) {
        out.push_back({.name = std::move(name),
                       .index = index,
                       .size = facts.size,
                       .stored_size = facts.comp_size,
                       .checksum = facts.crc,
                       .method = facts.comp_method,
                       .encrypted = facts.encryption_method != ZIP_EM_NONE,
                       .is_link = is_link(index)});
      }
    }
    std::ranges::sort(out, {}, &zip_member::name);
  }

  [[noreturn]] static void refuse(zip_error_t& fault) {
    switch (::zip_error_code_zip(&fault)) {
      case ZIP_ER_MEMORY:
        throw std::bad_alloc();
#ifdef ZIP_ER_TRUNCATED_ZIP  // From libzip 1.11 on.
      case ZIP_ER_TRUNCATED_ZIP:
#endif
      case ZIP_ER_NOZIP:
        throw data_error("this is no zip, or one that is cut short: it has no list of members");
      default:
        throw data_error(fmt::format("the zip is corrupt: {}", ::zip_error_strerror(&fault)));
    }
  }

  std::uint64_t size_;
  std::mutex mutex_;  // Once the zip is open, it guards the rest.
  zip_t* archive_ = nullptr;
  zip_error_t no_error_{};
  const fetched_parts* parts_ = nullptr;  // Of the call under way.
  std::optional<std::uint64_t> missing_;
  std::uint64_t at_ = 0;
  std::uint64_t last_read_ = 0;
};

zip_directory::zip_directory(source_identity archive)
    : identity_(std::move(archive)), parser_(std::make_unique<parser>(*identity_.size)) {}

zip_directory::~zip_directory() = default;

task<std::shared_ptr<const zip_directory>> zip_directory::read(byte_source& archive) {
  if (!archive.has_ranges()) {
    throw data_error(
        "a zip lists its members at its end, so it must be in a file that can be read at an "
        "offset; save it as one first");
  }
  const auto made = std::make_shared<zip_directory>(archive.identity());
  fetched_parts parts(*archive.identity().size, least_directory_fetch);
  while (const auto missing = made->parser_->try_open(parts, made->members_)) {
    const byte_range wanted = parts.range_for(*missing);
    buffer bytes = co_await archive.read_at(wanted.offset, wanted.size);
    parts.add(wanted, std::move(bytes));
  }
  co_return made;
}

std::shared_ptr<const zip_directory> zip_directory::read_now(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> archive(std::fopen(c_path(path), "rbe"),
                                                                &std::fclose);
  checked(archive ? 0 : -errno, path, "open");
  struct stat facts{};
  checked(::fstat(::fileno(archive.get()), &facts) == 0 ? 0 : -errno, path, "examine");
  const file_status status = status_from(facts);
  const auto made = std::make_shared<zip_directory>(
      source_identity{.size = status.size, .modified = status.modified});
  fetched_parts parts(status.size, least_directory_fetch);
  while (const auto missing = made->parser_->try_open(parts, made->members_)) {
    const byte_range wanted = parts.range_for(*missing);
    const buffer bytes = buffer::allocate(wanted.size);
    const bool placed = ::fseeko(archive.get(), static_cast<off_t>(wanted.offset), SEEK_SET) == 0;
    const std::size_t count = placed ? std::fread(bytes.data(), 1, wanted.size, archive.get()) : 0;
    checked(placed && std::ferror(archive.get()) == 0 ? 0 : -errno, path, "read");
    parts.add(wanted, bytes.slice(0, count));
  }
  return made;
}

const zip_member* zip_directory::find(std::string_view name) const {
  const auto same = std::ranges::equal_range(
      members_, name, {}, [](const zip_member& each) { return std::string_view(each.name); });
  if (same.size() > 1) {
    throw data_error(fmt::format("the zip must have one member named {}, but has {}",
                                 quoted_excerpt(name), same.size()));
  }
  return same.empty() ? nullptr : &same.front();
}

task<zip_member> zip_directory::locate(byte_source& archive, zip_member member) const {
  if (member.stored_size == 0 || member.encrypted) {
    member.stored_size = std::min(member.stored_size, *identity_.size);
    co_return member;  // None of its bytes will be read.
  }
  fetched_parts parts(*identity_.size, least_header_fetch);
  while (const auto missing = parser_->try_locate(parts, member)) {
    const byte_range wanted = parts.range_for(*missing);
    buffer bytes = co_await archive.read_at(wanted.offset, wanted.size);
    parts.add(wanted, std::move(bytes));
  }
  co_return member;
}

}  // namespace levada::detail
