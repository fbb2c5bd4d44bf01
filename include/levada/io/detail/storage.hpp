#pragma once

// What Levada itself adds to the storage interface.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <levada/io/storage.hpp>

namespace levada::detail {

/// Whether `path` starts with a scheme and "://", and whether that is HTTP's or HTTPS's.
bool is_url(std::string_view path) noexcept;
bool is_http_url(std::string_view path) noexcept;

/// `path`, but for the query of an HTTP URL, which may be a secret and changes when it is renewed.
std::string_view without_query(std::string_view path) noexcept;

/// A storage that lists without waiting. Its readers look their files up when they are made.
class prompt_storage : public storage {
 public:
  /// What `find_files` gives, unless these patterns take a listing after all.
  [[nodiscard]] virtual std::optional<std::vector<file_entry>> find_at_once(
      std::span<const std::string> patterns) const = 0;

  /// The size that a listed file has by now.
  [[nodiscard]] virtual std::uint64_t current_size(const file_entry& listed) const {
    return listed.size;
  }
};

/// The same two for any storage. Unless it is prompt, they give nothing and the listed size.
std::optional<std::vector<file_entry>> find_at_once(const storage& store,
                                                    std::span<const std::string> patterns);
std::uint64_t current_size(const storage& store, const file_entry& listed);

/// The files that `patterns` name, as `paths` describes. Throws `io_error` for a pattern that
/// matches nothing.
task<std::vector<file_entry>> find_files(storage& store, std::span<const std::string> patterns);

/// `store.open`, which must not give null.
task<std::shared_ptr<byte_source>> open_source(storage& store, std::string path,
                                               source_options options);

/// The file system, with its pipes and devices. "-" is standard input or output.
const std::shared_ptr<storage>& local_storage();

std::shared_ptr<byte_source> source_of_file(file opened);

}  // namespace levada::detail
