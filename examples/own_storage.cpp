// A storage of your own, which keeps its files in a map. Every reader and writer can use it.

#include <algorithm>
#include <iostream>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include <levada/levada.hpp>

/// A file's bytes never change. Writing to its path makes a blob with a new version.
struct blob {
  std::string bytes;
  int version = 0;
};

/// Sinks share it with the storage, because they may outlive the storage.
struct blob_table {
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<const blob>> by_path;
  int versions = 0;
};

class blob_source final : public levada::byte_source {
 public:
  blob_source(std::string path, std::shared_ptr<const blob> file)
      : byte_source(std::move(path),
                    {.size = file->bytes.size(), .tag = std::to_string(file->version)},
                    /*has_ranges=*/true),
        file_(std::move(file)) {}

  levada::task<std::size_t> read(std::uint64_t offset, std::span<std::byte> into) override {
    const std::size_t start = std::min<std::uint64_t>(offset, file_->bytes.size());
    co_return file_->bytes.copy(reinterpret_cast<char*>(into.data()), into.size(), start);
  }

 private:
  std::shared_ptr<const blob> file_;
};

class blob_sink final : public levada::byte_sink {
 public:
  blob_sink(std::shared_ptr<blob_table> table, std::string path, bool overwrite)
      : table_(std::move(table)), path_(std::move(path)), overwrite_(overwrite) {}

  levada::task<void> write(std::span<const std::byte> bytes) override {
    draft_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    co_return;
  }

  levada::task<void> commit() override {
    const std::lock_guard lock(table_->mutex);
    if (!overwrite_ && table_->by_path.contains(path_)) {
      throw levada::io_error(path_ + ": cannot write",
                             std::make_error_code(std::errc::file_exists));
    }
    table_->by_path[path_] = std::make_shared<blob>(blob{std::move(draft_), ++table_->versions});
    co_return;
  }

 private:
  std::shared_ptr<blob_table> table_;
  std::string path_;
  bool overwrite_;
  std::string draft_;
};

class blob_storage final : public levada::storage {
 public:
  levada::task<levada::file_page> list(std::string prefix, std::string page) override {
    const std::lock_guard lock(table_->mutex);
    levada::file_page found;
    for (auto at = table_->by_path.lower_bound(page.empty() ? prefix : page);
         at != table_->by_path.end() && at->first.starts_with(prefix); ++at) {
      if (found.files.size() == 100) {
        found.next = at->first;  // It comes back as `page`.
        break;
      }
      found.files.push_back({.path = at->first, .size = at->second->bytes.size()});
    }
    co_return found;
  }

  levada::task<std::shared_ptr<levada::byte_source>> open(
      std::string path, levada::source_options /*options*/) override {
    const std::lock_guard lock(table_->mutex);
    const auto found = table_->by_path.find(path);
    if (found == table_->by_path.end()) {
      throw levada::io_error(path + ": cannot open",
                             std::make_error_code(std::errc::no_such_file_or_directory));
    }
    co_return std::make_shared<blob_source>(path, found->second);
  }

  levada::task<std::unique_ptr<levada::byte_sink>> create(std::string path,
                                                          levada::sink_options options) override {
    co_return std::make_unique<blob_sink>(table_, path, options.overwrite);
  }

 private:
  std::shared_ptr<blob_table> table_ = std::make_shared<blob_table>();
};

int main() {
  const auto row = [](std::int64_t id) { return levada::record().set("id", id); };
  const auto rows = levada::range(1000) | levada::map(row);

  levada::runtime runtime;
  const auto store = std::make_shared<blob_storage>();
  runtime.block_on(
      levada::write_csv(rows, "logs/{}.csv.gz", {.records_per_shard = 4, .on = store}));
  const auto stored = levada::read_csv(levada::paths("logs/*.csv.gz").on(store));

  const std::vector<levada::record> read = runtime.block_on(levada::collect(stored));
  std::cout << "read " << read.size() << " rows back\n";
  return read == runtime.block_on(levada::collect(rows)) ? 0 : 1;
}
