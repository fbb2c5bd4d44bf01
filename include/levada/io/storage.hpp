#pragma once

// Where bytes come from and go to. A file, a pipe, memory and an object store differ only here.
//
// A storage of your own implements `open` and its source's `read`, with `list` or `find`. Levada
// matches patterns, reads ahead, joins ranges and decompresses. Report a failure as an `io_error`
// that names the path.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <levada/async/task.hpp>
#include <levada/base/buffer.hpp>

namespace levada {
namespace detail {
class file;
class resumable_sink;
}  // namespace detail

/// A file as a listing shows it.
struct file_entry {
  std::string path;        ///< "-" is standard input.
  std::uint64_t size = 0;  ///< 0 if its source has no size.
  /// A local pipe or device, which can be read only once. Other storages leave this false.
  bool pipe = false;

  /// For messages and checkpoints. An HTTP URL is without its query, which may be a secret.
  [[nodiscard]] std::string_view name() const noexcept;
};

/// One page of a listing, in any order.
struct file_page {
  std::vector<file_entry> files = {};
  std::string next = {};  ///< What gives the next page. Empty on the last.
};

/// Tells one content of a path from another.
struct source_identity {
  std::optional<std::uint64_t> size = std::nullopt;
  std::int64_t modified = 0;  ///< Nanoseconds since 1970.
  std::string tag = {};       ///< Such as an ETag.

  bool operator==(const source_identity&) const = default;
};

/// How a storage is best asked for bytes.
struct request_limits {
  /// The most that one reader has in flight for a file, or for an index.
  std::size_t requests = 16;
  /// The most bytes in one request.
  std::size_t request_bytes = std::size_t{8} << 20U;
  /// Ranges that are no further apart share a request. Above 0, it also says that requests take
  /// long, so readers start more of them early.
  std::size_t gap_bytes = 0;
};

/// An open file, as it was when it was opened. A cancelled read may outlast its stream and the
/// storage, so a source must own what its reads use.
class byte_source {
 public:
  /// `has_ranges` says that it can be read at any offset. That also takes a size.
  byte_source(std::string name, source_identity identity, bool has_ranges)
      : name_(std::move(name)),
        identity_(std::move(identity)),
        has_ranges_(has_ranges && identity_.size) {}
  byte_source(const byte_source&) = delete;
  byte_source& operator=(const byte_source&) = delete;
  virtual ~byte_source() = default;

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] const source_identity& identity() const noexcept { return identity_; }
  [[nodiscard]] bool has_ranges() const noexcept { return has_ranges_; }

  /// Fills the front of `into` with the bytes from `offset`, and gives their count: 0 only at the
  /// end. If the file has changed, it calls `throw_changed`. If cancelled, it has taken nothing.
  /// With ranges, calls overlap, on any thread. Without, each goes on where the last one ended.
  virtual task<std::size_t> read(std::uint64_t offset, std::span<std::byte> into) = 0;

  /// `size` bytes from `offset`; fewer only at the end. Calls may overlap, and the source must
  /// outlive them. Without ranges it is a `usage_error`.
  [[nodiscard]] task<buffer> read_at(std::uint64_t offset, std::uint64_t size);

  /// Throws the `io_error` for a file that is no longer the one that was opened.
  [[noreturn]] void throw_changed(std::uint64_t offset) const;

  /// Private to Levada: reads of local files share system calls.
  [[nodiscard]] virtual const detail::file* local_file() const noexcept { return nullptr; }

 private:
  std::string name_;
  source_identity identity_;
  bool has_ranges_;
};

/// A file that appears at its path whole or not at all: destroying the sink before `commit` leaves
/// the path as it was. Calls come one at a time, and none follows a failure or `commit`.
class byte_sink {
 public:
  byte_sink() = default;
  byte_sink(const byte_sink&) = delete;
  byte_sink& operator=(const byte_sink&) = delete;
  virtual ~byte_sink() = default;

  /// Appends all of `bytes`, which must live until this ends.
  virtual task<void> write(std::span<const std::byte> bytes) = 0;
  task<void> write(std::string_view text) { return write(std::as_bytes(std::span(text))); }

  /// Gives the file its name, durably. After a failure or a cancellation the path is as it was,
  /// unless the error says that the file is written.
  virtual task<void> commit() = 0;

  /// Removes what a file that is not to be committed has left in the storage, if the destructor
  /// cannot. Writers call it last, also after a failure, and ignore its errors. Keep it brief.
  /// Only a `writer` that is destroyed outside any task has no way to call it.
  virtual task<void> discard();

  /// True for a pipe or a device, which gets each write at once and cannot take it back.
  [[nodiscard]] virtual bool in_place() const noexcept { return false; }
};

struct source_options {
  /// Bypasses the page cache, where there is one.
  bool direct = false;
};

struct sink_options {
  /// Without it, a path that is taken is the error `EEXIST`, at the latest from `commit`.
  bool overwrite = false;
};

/// Tasks on any thread may use it at once. It must outlive its calls, but not its sources or sinks.
class storage {
 public:
  storage() = default;
  storage(const storage&) = delete;
  storage& operator=(const storage&) = delete;
  virtual ~storage() = default;

  /// The files whose paths start with `prefix`, at any depth. `page` is empty, or the `next` of the
  /// page before. By default it is an error, and globs cannot be used.
  virtual task<file_page> list(std::string prefix, std::string page);

  /// The file at `path`, if there is one. By default it is found by `list`.
  virtual task<std::optional<file_entry>> find(std::string path);

  virtual task<std::shared_ptr<byte_source>> open(std::string path, source_options options) = 0;

  /// By default it is an error.
  virtual task<std::unique_ptr<byte_sink>> create(std::string path, sink_options options);

  [[nodiscard]] virtual request_limits limits() const noexcept { return {}; }

  /// For a stream's statistics: a counter of the requests that it has had to repeat, or null. It is
  /// the same one each time, and a stream may keep it for longer than the storage.
  [[nodiscard]] virtual std::shared_ptr<const std::atomic<std::uint64_t>> retry_counter() const {
    return nullptr;
  }

  /// Private to Levada: a sink that a later process can continue. By default a `usage_error`.
  virtual task<std::unique_ptr<detail::resumable_sink>> create_resumable(std::string path,
                                                                         sink_options options);
};

}  // namespace levada
