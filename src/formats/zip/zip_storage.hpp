#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <levada/async/mutex.hpp>
#include <levada/io/detail/storage.hpp>

#include "formats/zip/zip_directory.hpp"

namespace levada::detail {

/// Whether a part of the pattern other than its last ends in ".zip" or ".npz", in any letter case.
bool may_lead_into_zip(std::string_view pattern);

/// Another storage, in which a zip is a folder too: "data.zip/train/*.csv". A pattern is looked for
/// within zips only if it names no ordinary file. It opens the members that it has found.
class zip_storage final : public prompt_storage {
 public:
  explicit zip_storage(std::shared_ptr<storage> base) noexcept : base_(std::move(base)) {}

  /// It waits for nothing only in the file system.
  [[nodiscard]] std::optional<std::vector<file_entry>> find_at_once(
      std::span<const std::string> patterns) const override;
  /// In place of `find_files`.
  task<std::vector<file_entry>> find_all(std::span<const std::string> patterns);

  /// Whether any pattern has led into a zip.
  [[nodiscard]] bool has_members() const;

  task<std::shared_ptr<byte_source>> open(std::string path, source_options options) override;
  [[nodiscard]] request_limits limits() const noexcept override { return base_->limits(); }
  [[nodiscard]] std::shared_ptr<const std::atomic<std::uint64_t>> retry_counter() const override {
    return base_->retry_counter();
  }
  [[nodiscard]] std::uint64_t current_size(const file_entry& listed) const override;

 private:
  using shared_directory = std::shared_ptr<const zip_directory>;

  bool find_local_members(const std::string& pattern, std::vector<file_entry>& found) const;
  task<bool> find_members(std::string pattern, std::vector<file_entry>& found);
  void add_members(const std::string& zip, shared_directory directory,
                   std::vector<file_entry>& listed) const;
  task<shared_directory> directory_of(std::string zip, byte_source& archive);
  /// The size of the start of `path` that names a known zip, or 0.
  [[nodiscard]] std::size_t zip_in(const std::string& path) const;
  [[nodiscard]] shared_directory kept(const std::string& zip, const byte_source& archive) const;
  void keep(const std::string& zip, shared_directory directory) const;

  std::shared_ptr<storage> base_;
  async_mutex reading_;  // So that members which are opened at once read their directory once.

  mutable std::mutex mutex_;
  /// Every zip that was found. Only the latest keep their directories.
  mutable std::map<std::string, shared_directory> zips_;
  mutable std::deque<std::string> latest_;
  mutable std::uint64_t kept_members_ = 0;
};

}  // namespace levada::detail
