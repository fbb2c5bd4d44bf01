#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include <levada/base/natural.hpp>
#include <levada/reader/reader.hpp>

namespace levada {

class storage;

namespace detail {
struct paths_access;
}  // namespace detail

/// The files to read, in order. Each entry is a path, a glob (`*.csv`, `**/*.csv`; sorted), a brace
/// range or list (`train-{000..127}.tar`, `{a,b}.txt`), or `-` for standard input. The name of an
/// existing file or folder is no pattern, whatever characters it has. A zip can be entered as a
/// folder: `data.zip/train/*.csv`.
///
/// The entries may instead all be URLs: "s3://", "http://" or "https://".
///
/// A reader looks local files up when it is made, and throws `io_error` if an entry matches
/// nothing.
class paths {
 public:
  template <std::convertible_to<std::filesystem::path> Path>
  paths(const Path& entry) : entries_{std::filesystem::path(entry).string()} {}

  paths(std::initializer_list<std::filesystem::path> entries)
      : entries_(entries.begin(), entries.end()) {}
  paths(std::vector<std::string> entries) noexcept : entries_(std::move(entries)) {}
  paths(const std::vector<std::filesystem::path>& entries)
      : entries_(entries.begin(), entries.end()) {}

  /// Of all the files, those numbered `rank`, `rank + world` and so on. A schema is still inferred
  /// from the start of all of them, so that the ranks agree.
  ///
  /// An indexed reader, such as Parquet's, may have more ranks than files. Each rank then gets
  /// neighbouring records of one file, and a larger file is divided among more ranks.
  [[nodiscard]] paths shard(natural rank, natural world) const;
  /// The same for this process, by `rank_from_environment()`.
  [[nodiscard]] paths shard() const;

  /// The same entries in `store` rather than the file system. They are looked up when a reader's
  /// first stream starts, so that is where an entry that matches nothing fails.
  [[nodiscard]] paths on(std::shared_ptr<storage> store) const;

  [[nodiscard]] const std::vector<std::string>& entries() const noexcept { return entries_; }
  [[nodiscard]] std::uint64_t rank() const noexcept { return rank_; }
  [[nodiscard]] std::uint64_t world() const noexcept { return world_; }

 private:
  friend detail::paths_access;

  std::vector<std::string> entries_;
  std::uint64_t rank_ = 0;
  std::uint64_t world_ = 1;
  std::shared_ptr<storage> storage_;  // Null for local files.
};

/// The path of each file. It is indexed, so `permute` and `shard` can follow.
reader<std::string> list_files(const paths& files);

namespace detail {

struct paths_access {
  static std::shared_ptr<storage> storage_of(const paths& files);
};

}  // namespace detail

}  // namespace levada
