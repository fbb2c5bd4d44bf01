#include "remote/cache.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <vector>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fmt/format.h>
#include <isa-l/crc.h>

#include <levada/async/offload.hpp>
#include <levada/base/error.hpp>

#include "remote/descriptor.hpp"
#include "remote/spelling.hpp"

namespace levada::detail::remote {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t block_bytes = std::size_t{1} << 20U;
constexpr std::size_t piece_bytes = std::size_t{64} << 10U;
using piece_checks = std::array<std::uint32_t, block_bytes / piece_bytes>;

std::uint32_t check_of(std::span<const std::byte> block, std::size_t piece) noexcept {
  block = block.subspan(piece * piece_bytes);
  return ::crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(block.data()),
                           std::min(block.size(), piece_bytes));
}

/// About what a file takes on the disk.
std::uint64_t charge_for(std::uint64_t size) noexcept { return (size + 4095) / 4096 * 4096; }

descriptor open_in_cache(const fs::path& path, int flags) noexcept {
  return descriptor(::open(path.c_str(), flags | O_CLOEXEC, DEFFILEMODE));
}

bool put_at(const descriptor& file, std::size_t offset, std::span<const std::byte> bytes) noexcept {
  return ::pwrite(file.number(), bytes.data(), bytes.size(), static_cast<off_t>(offset)) ==
         std::ssize(bytes);
}

bool get_at(const descriptor& file, std::size_t offset, std::span<std::byte> into) noexcept {
  return ::pread(file.number(), into.data(), into.size(), static_cast<off_t>(offset)) ==
         std::ssize(into);
}

}  // namespace

class block_cache::cached_source final : public byte_source {
 public:
  cached_source(std::shared_ptr<block_cache> cache, std::shared_ptr<byte_source> source,
                const std::string& address)
      : byte_source(source->name(), source->identity(), true),
        cache_(std::move(cache)),
        source_(std::move(source)),
        key_(fmt::format("{}\n{}\n{}\n", address, identity().tag, *identity().size)) {}

  task<std::size_t> read(std::uint64_t offset, std::span<std::byte> into) override {
    if (offset >= *identity().size || into.empty()) {
      co_return 0;
    }
    const std::size_t within = offset % block_bytes;
    const std::size_t size =
        std::min<std::uint64_t>(block_bytes, *identity().size - (offset - within));
    into = into.first(std::min(into.size(), size - within));
    const std::string key = key_ + std::to_string(offset / block_bytes);
    const std::string name = sha256_of(std::as_bytes(std::span(key))).insert(2, "/");

    const auto load = [&] { return cache_->load(name, size, within, into); };
    bool is_there = co_await levada::offload(load);
    if (!is_there && cache_->is_full()) {
      co_return co_await source_->read(offset, into);  // The rest of the block would be of no use.
    }
    if (!is_there) {
      async_mutex& lock =
          cache_->fetching_[std::hash<std::string>()(name) % cache_->fetching_.size()];
      const async_mutex::guard held = co_await lock.lock();
      is_there = co_await levada::offload(load);
      if (!is_there) {
        const buffer block = co_await source_->read_at(offset - within, size);
        const auto store = [&] { cache_->store(name, block.as<const std::byte>()); };
        co_await levada::offload(store);
        std::copy_n(block.data() + within, into.size(), into.data());
      }
    }
    co_return into.size();
  }

 private:
  std::shared_ptr<block_cache> cache_;
  std::shared_ptr<byte_source> source_;
  std::string key_;
};

block_cache::block_cache(const fs::path& folder, std::uint64_t most_bytes)
    : folder_(fs::absolute(folder) / "levada-cache-1"),
      most_bytes_(most_bytes),
      made_(fs::file_time_type::clock::now()),
      full_until_(made_) {
  std::error_code ignored;  // The file then fails too.
  fs::create_directories(folder, ignored);
  ::mkdir(folder_.c_str(), S_IRWXU);  // The data may be private.
  const descriptor usage = open_in_cache(folder_ / "usage", O_RDWR | O_CREAT);
  if (usage.number() < 0 ||
      (::flock(usage.number(), LOCK_EX | LOCK_NB) != 0 && errno != EWOULDBLOCK)) {
    const std::error_code reason(errno, std::generic_category());
    throw io_error(folder.string() + ": cannot keep a cache there", reason);
  }
}

std::shared_ptr<byte_source> block_cache::wrap(std::shared_ptr<byte_source> source,
                                               const std::string& address) {
  return std::make_shared<cached_source>(shared_from_this(), std::move(source), address);
}

bool block_cache::load(const std::string& name, std::size_t size, std::size_t offset,
                       std::span<std::byte> into) const {
  const descriptor file = open_in_cache(folder_ / name, O_RDONLY);
  piece_checks checks{};
  if (!get_at(file, 0, std::as_writable_bytes(std::span(checks)))) {
    return false;
  }
  const std::size_t first = offset / piece_bytes;
  const std::size_t count = ((offset + into.size() - 1) / piece_bytes) + 1 - first;
  const buffer pieces =
      buffer::allocate(std::min(count * piece_bytes, size - (first * piece_bytes)));
  bool is_sound = get_at(file, sizeof(checks) + (first * piece_bytes), pieces.as<std::byte>());
  for (std::size_t at = 0; is_sound && at < count; ++at) {
    is_sound = check_of(pieces.as<const std::byte>(), at) == checks[first + at];
  }
  if (is_sound) {
    std::copy_n(pieces.data() + (offset % piece_bytes), into.size(), into.data());
    std::error_code ignored;
    fs::last_write_time(folder_ / name, fs::file_time_type::clock::now(), ignored);
  }
  return is_sound;
}

void block_cache::store(const std::string& name, std::span<const std::byte> block) {
  piece_checks checks{};
  for (std::size_t at = 0; at * piece_bytes < block.size(); ++at) {
    checks[at] = check_of(block, at);
  }
  const descriptor usage = open_in_cache(folder_ / "usage", O_RDWR | O_CREAT);
  if (::flock(usage.number(), LOCK_EX) != 0) {
    return;
  }
  std::string text(20, '0');
  const std::optional<std::uint64_t> noted =
      get_at(usage, 0, std::as_writable_bytes(std::span(text))) ? whole_number(text) : std::nullopt;
  const std::uint64_t charge = charge_for(sizeof(checks) + block.size());
  const auto has_room = [&](std::uint64_t used) {
    return used <= most_bytes_ && charge <= most_bytes_ - used;
  };
  const bool counts_anew = !noted || (!has_room(*noted) && !is_full());
  const std::uint64_t used = counts_anew ? evict() : *noted;
  std::error_code ignored;
  const bool is_new = !fs::exists(folder_ / name, ignored);  // Another process may have been first.
  if (!has_room(used) && !is_full()) {
    full_until_ = fs::file_time_type::clock::now() + std::chrono::minutes(1);
  }
  text = fmt::format("{:020}", used + (is_new && has_room(used) ? charge : 0));
  if (!put_at(usage, 0, std::as_bytes(std::span(text))) || (is_new && !has_room(used))) {
    return;
  }
  const fs::path draft = folder_ / "draft";
  const descriptor file = open_in_cache(draft, O_WRONLY | O_CREAT | O_TRUNC);
  if (put_at(file, 0, std::as_bytes(std::span(checks))) && put_at(file, sizeof(checks), block)) {
    fs::create_directory((folder_ / name).parent_path(), ignored);
    fs::last_write_time(draft, fs::file_time_type::clock::now(), ignored);
    fs::rename(draft, folder_ / name, ignored);
  }
}

/// Blocks that this job has used stay. If an epoch does not fit, letting its oldest block go for
/// the newest would leave none there when it is wanted again.
std::uint64_t block_cache::evict() {
  struct kept_block {
    fs::file_time_type used;
    std::uint64_t charge;
    fs::path path;
  };
  std::vector<kept_block> blocks;
  std::uint64_t total = 0;
  std::error_code ignored;
  for (fs::recursive_directory_iterator each(folder_, ignored), end; each != end;
       each.increment(ignored)) {
    if (const std::uintmax_t size = each->file_size(ignored); each.depth() == 1 && !ignored) {
      blocks.push_back({each->last_write_time(ignored), charge_for(size), each->path()});
      total += blocks.back().charge;
    }
  }
  std::ranges::sort(blocks, {}, &kept_block::used);
  const auto now = fs::file_time_type::clock::now();
  const auto stale = std::max(made_, now - std::chrono::hours(24));
  const std::uint64_t wanted =
      most_bytes_ -
      std::min(most_bytes_, std::max<std::uint64_t>(most_bytes_ / 10, charge_for(block_bytes + 1)));
  for (const kept_block& each : blocks) {
    if (total > wanted && (each.used < stale || total > most_bytes_) &&
        fs::remove(each.path, ignored)) {
      total -= each.charge;
    }
  }
  return total;
}

}  // namespace levada::detail::remote
