#include "formats/writing/spooled_store.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>

#include <sys/stat.h>

#include <fmt/format.h>

#include <levada/async/all.hpp>
#include <levada/async/offload.hpp>
#include <levada/async/time.hpp>
#include <levada/base/random.hpp>

#include "base/resources.hpp"
#include "formats/writing/file_assembler.hpp"
#include "formats/writing/json_text.hpp"
#include "formats/writing/output_sink.hpp"
#include "formats/writing/row_groups.hpp"
#include "io/call.hpp"

namespace levada::detail {
namespace {

constexpr std::uint64_t most_gathered_bytes = std::uint64_t{32} << 20U;
constexpr std::uint64_t bytes_per_partition = 256;

/// Files that are published at once: one for each thread, and some in any case to overlap their
/// syncs. Each takes two descriptors.
std::size_t publishers_for(std::size_t threads) noexcept {
  return std::clamp<std::size_t>(threads, 8, 64);
}

/// Makes the folders of `path` that come after its first `known` characters. It blocks.
void make_folders_after(const std::string& path, std::size_t known) {
  for (std::size_t slash = path.find('/', known); slash != path.npos;
       known = slash + 1, slash = path.find('/', known)) {
    const std::string folder = path.substr(0, slash);
    if (::mkdir(folder.c_str(), ACCESSPERMS) == 0) {
      sync_output_folder(path.substr(0, known) + '.');
    } else {
      checked(errno == EEXIST ? 0 : -errno, folder, "create the folder");
    }
  }
}

}  // namespace

spooled_store::spooled_store(const output_plan& plan)
    : plan_(plan),
      file_plan_(plan),
      memory_limit_(plan.options.memory_limit == automatic ? usable_memory() / 4
                                                           : plan.options.memory_limit.value()),
      most_gathered_(std::clamp<std::uint64_t>(memory_limit_ / 4, 1, most_gathered_bytes)),
      encoder_(make_encoder(plan)),
      checkpoint_(plan),
      spool_(plan.name(), plan.sharded()) {
  file_plan_.checkpoint.clear();
}

task<void> spooled_store::load_checkpoint() {
  state_ = co_await checkpoint_.load();
  resumed_ = checkpoint_.has_state();
  for (partition_state& each : std::exchange(state_.partitions, {})) {
    add_partition(std::move(each));
  }
}

task<void> spooled_store::open() {
  const std::string& base = plan_.pattern.folder();
  bool beside_output = plan_.is_local();
  if (!plan_.partitioned()) {
    const bool in_place = co_await check_path(plan_.path_of(0));
    beside_output = beside_output && !in_place;
    if (!resumed_) {
      const std::uint64_t values = plan_.pattern.fill(record(), name_);
      add_partition({.name = name_, .values = values});
    }
  } else if (beside_output && !resumed_) {
    auto make = [&base] { make_folders_after(base, base.starts_with('/') ? 1 : 0); };
    co_await levada::offload(make);
  }
  const std::string folder = !beside_output ? std::filesystem::temp_directory_path().string() + '/'
                             : base.empty() ? "./"
                                            : base;
  if (!plan_.resumable()) {
    co_await spool_.create_unnamed(folder);
    co_return;
  }
  // The name depends on the output alone, so its lock keeps out a second write to the same files.
  const std::string path =
      !plan_.is_local()
          ? plan_.checkpoint + ".spool"
          : fmt::format("{}.levada-{:016x}.spool", folder,
                        detail::digest(std::string_view(plan_.path).substr(base.size())));
  if (resumed_) {
    co_await recover(path);
  } else {
    co_await spool_.open_named(path, if_missing::create);
    co_await checkpoint_.require_own();
    co_await spool_.continue_at(0, spool_link());
  }
}

task<void> spooled_store::recover(std::string spool_path) {
  spool_link newest;
  for (const partition& part : partitions_) {
    newest = part.last.size != 0 && part.last.offset >= newest.offset ? part.last : newest;
    for (std::uint64_t shard = 0; shard < part.files; ++shard) {
      const std::optional<file_entry> found = co_await plan_.target->find(path_of(part, shard));
      if (!found) {
        refuse_lost_output(path_of(part, shard));
      }
    }
  }
  bool usable = co_await spool_.open_named(spool_path, if_missing::give_up);
  co_await checkpoint_.require_own();
  if (state_.finished) {
    if (usable) {
      co_await spool_.remove();
    }
    complete_ = true;
    co_return;
  }
  if (usable) {
    usable = co_await spool_.continue_at(state_.spool_size, newest);
  }
  if (!usable) {
    refuse_lost_output(spool_path);
  }
  for (partition& part : partitions_) {
    if (is_full(part)) {
      co_await publish_shard(part);
    }
  }
}

/// Reports early what would keep a file from being published. Gives whether it is a pipe or a
/// device.
task<bool> spooled_store::check_path(std::string path) const {
  std::optional<file_entry> found;
  if (path != "-" && !is_http_url(path) && (plan_.is_local() || !plan_.options.overwrite)) {
    found = co_await plan_.target->find(path);
  }
  const bool in_place = path == "-" || (found && found->pipe);
  if (in_place && plan_.resumable()) {
    refuse_resuming_in_place(path);
  }
  if (found && !in_place && !plan_.options.overwrite && !resumed_) {
    refuse_replacing(path);
  }
  co_return in_place;
}

spooled_store::partition& spooled_store::add_partition(partition_state state) {
  const std::uint64_t bytes = bytes_per_partition + state.name.size();
  if (table_bytes_ + bytes > std::max<std::uint64_t>(memory_limit_, output_block_bytes)) {
    throw memory_limit_error(fmt::format(
        "{}: the list of partitions must fit in the memory limit of {} bytes, but already has {}; "
        "partition by a column with fewer values, or raise {}",
        plan_.path, memory_limit_, partitions_.size(), the_option("memory_limit")));
  }
  table_bytes_ += bytes;
  partition& added = partitions_.emplace_back(partition{std::move(state), {}});
  by_name_.emplace(added.name, &added);
  return added;
}

spooled_store::partition& spooled_store::partition_of(const record& element) {
  if (!plan_.partitioned()) {
    return partitions_.front();
  }
  const std::uint64_t values = plan_.pattern.fill(element, name_);
  const auto found = by_name_.find(name_);
  if (found == by_name_.end()) {
    return add_partition({.name = name_, .values = values});
  }
  if (found->second->values != values) {
    throw data_error(fmt::format(
        "other values have the same path, {}; put a character such as / or + between their places",
        in_quotes(name_)));
  }
  return *found->second;
}

/// A format with room for one column gets the one that is not in the file's name. A file with types
/// leaves a column to its Hive folder, or pyarrow would refuse the two types.
const record& spooled_store::content_of(const record& element) {
  const bool one_column = plan_.format == output_format::lines ||
                          plan_.format == output_format::npy || plan_.options.raw;
  if (!(one_column || plan_.batches) || !plan_.partitioned()) {
    return element;  // NOLINT(bugprone-return-const-ref-from-parameter): no caller has a temporary.
  }
  content_ = element;
  for (const std::string& column : plan_.pattern.columns()) {
    if (content_.schema().size() > 1 && content_.has(column) &&
        (one_column || plan_.pattern.has_hive_folder(column))) {
      content_.erase(column);
    }
  }
  return content_;
}

bool spooled_store::add(const record& element, std::string_view encoded) {
  std::size_t added = 0;
  try {
    latest_ = &partition_of(element);
    const std::size_t before = latest_->gathered.size();
    state_.encoding.last_key = latest_->last_key;
    encoder_->append(content_of(element), encoded, state_.encoding, latest_->gathered);
    added = latest_->gathered.size() - before;
  } catch (const data_error& cause) {
    plan_.refuse_record(state_.encoding.records + 1, cause);
  }
  latest_->last_key = std::exchange(state_.encoding.last_key, 0);
  ++latest_->records;
  gathered_ += added;
  bytes_since_check_ += plan_.resumable() ? added : 0;
  return latest_->records == 1 || is_full(*latest_) || gathered_ >= most_gathered_ ||
         bytes_since_check_ >= output_block_bytes;
}

task<void> spooled_store::store(const stream_core* source) {
  if (plan_.batches && state_.encoding.records == 1) {
    static_cast<void>(plan_.batches->start_file(state_.encoding.layout));  // It may refuse.
  }
  if (latest_->records == 1) {
    co_await check_path(path_of(*latest_, latest_->files));
  }
  const bool ends_shard = is_full(*latest_);
  if (ends_shard) {
    if (plan_.resumable() && !checkpoint_.has_state()) {
      co_await save(*source);  // Without one, the next call would not know the file for its own.
    }
    co_await publish_shard(*latest_);
  }
  if (gathered_ >= most_gathered_) {
    co_await spill();
  }
  if (plan_.resumable() && (ends_shard || bytes_since_check_ >= output_block_bytes)) {
    bytes_since_check_ = 0;
    const time_point start = co_await levada::now();
    if (start >= next_save_) {
      co_await save(*source);
      const time_point saved = co_await levada::now();
      next_save_ = saved + (work_per_save * (saved - start));
    }
  }
}

task<void> spooled_store::finish(const stream_core* source) {
  if (plan_.resumable() && !checkpoint_.has_state()) {
    co_await save(*source);
  }
  co_await publish_all();

  fiber& self = co_await this_fiber();
  const cancellation_shield shield(self);
  if (plan_.partitioned() && plan_.is_local()) {
    auto check = [this] { require_distinct_files(); };
    co_await levada::offload(check);
  }
  if (plan_.resumable()) {
    state_.finished = true;
    co_await save(*source);
    co_await spool_.remove();
  }
  complete_ = true;
}

task<void> spooled_store::spill() {
  for (partition& part : partitions_) {
    if (!part.gathered.empty()) {
      const byte_vector bytes = std::move(part.gathered);
      part.last = co_await spool_.append(part.last, text_in(bytes));
    }
  }
  co_await spool_.flush();
  gathered_ = 0;
}

task<void> spooled_store::save(const stream_core& source) {
  co_await spill();
  if (!state_.finished) {
    co_await spool_.sync();
  }
  write_state saved = state_;
  saved.partitions.assign(partitions_.begin(), partitions_.end());
  saved.spool_size = spool_.size();
  saved.input = source.checkpoint();
  const std::function<task<void>()> keep_spool = [this] { return spool_.keep(); };
  co_await checkpoint_.save(saved, keep_spool);
  co_await spool_.release(published_chunks_);
  published_chunks_.clear();
}

task<void> spooled_store::publish_shard(partition& part) {
  gathered_ -= part.gathered.size();
  const std::vector<spool_link> chunks = co_await publish(part, 1);
  if (plan_.resumable()) {
    published_chunks_.insert(published_chunks_.end(), chunks.begin(), chunks.end());
  } else {
    const cancellation_shield shield(co_await this_fiber());
    co_await spool_.release(chunks);
  }
}

task<void> spooled_store::publish_all() {
  std::vector<partition*> parts;
  for (partition& part : partitions_) {
    if (is_under_way(part)) {
      parts.push_back(&part);
    }
  }
  const fiber& self = co_await this_fiber();
  const std::size_t most_publishers = publishers_for(self.executor().concurrency());
  // A group is held as columns, as pages and as compressed pages.
  const std::uint64_t affordable =
      plan_.batches ? memory_limit_ / 4 / std::max<std::uint64_t>(plan_.batches->group_bytes(), 1)
                    : most_publishers;
  const std::size_t publishers =
      std::min(parts.size(), std::clamp<std::size_t>(affordable, 1, most_publishers));
  std::vector<task<void>> jobs;
  for (std::size_t first = 0; first < publishers; ++first) {
    jobs.push_back(publish_each(parts, first, publishers));
  }
  try {
    co_await levada::all(std::move(jobs));
  } catch (const cancelled&) {  // It comes too late once the last file has its name.
    if (std::ranges::any_of(parts, [this](const partition* each) { return is_under_way(*each); })) {
      throw;
    }
  }
}

task<void> spooled_store::publish_each(std::span<partition* const> parts, std::size_t first,
                                       std::size_t step) {
  for (std::size_t index = first; index < parts.size(); index += step) {
    co_await publish(*parts[index], step);
  }
}

/// It changes only `part`, so `publishers` calls may overlap. Gives the chunks that the file had.
task<std::vector<spool_link>> spooled_store::publish(partition& part, std::size_t publishers) {
  const fiber& self = co_await this_fiber();
  const std::size_t width = std::clamp<std::size_t>(
      most_gathered_ / (publishers * output_block_bytes), 1, self.executor().concurrency());
  const std::string path = path_of(part, part.files);
  std::unique_ptr<byte_sink> sink = co_await create_file(path);
  file_assembler file(file_plan_, std::move(sink), width);

  std::optional<group_feeder> groups;
  if (plan_.batches) {
    groups.emplace(*plan_.batches, state_.encoding.layout, file, without_query(path));
  }
  const auto append = [&](std::string_view bytes) {
    return groups ? groups->append(bytes) : file.append(bytes);
  };

  byte_vector heading;
  encoder_->append_heading(state_.encoding, part.records, heading);
  co_await file.append(text_in(heading));
  std::vector<spool_link> chunks = co_await spool_.chunks_up_to(part.last);
  for (const spool_link& chunk : chunks) {
    const buffer bytes = co_await spool_.read(chunk);
    co_await append(text_in(bytes));
  }
  byte_vector rest = std::move(part.gathered);
  encoder_->append_ending(rest);
  co_await append(text_in(rest));
  if (groups) {
    co_await groups->finish();
  }
  const std::uint64_t size = co_await file.finish();

  part.bytes += size;
  ++part.files;
  part.records = part.last_key = 0;
  part.last = {};
  co_return chunks;
}

task<std::unique_ptr<byte_sink>> spooled_store::create_file(std::string path) const {
  const std::size_t known = plan_.pattern.folder().size();
  if (plan_.partitioned() && plan_.is_local() && path.find('/', known) != path.npos) {
    auto make = [&path, known] { make_folders_after(path, known); };
    co_await levada::offload(make);
  }
  co_return co_await create_output(plan_, std::move(path), resumed_);
}

/// Two paths can be one file, by a link or where letter case is ignored. It blocks.
void spooled_store::require_distinct_files() const {
  std::map<std::pair<dev_t, ino_t>, std::pair<const partition*, std::uint64_t>> seen;
  for (const partition& part : partitions_) {
    for (std::uint64_t shard = 0; shard < part.files; ++shard) {
      struct stat facts{};
      if (::stat(path_of(part, shard).c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) {
        continue;
      }
      const auto [entry, is_new] = seen.try_emplace({facts.st_dev, facts.st_ino}, &part, shard);
      if (!is_new) {
        throw io_error(
            fmt::format("{} and {} are one file here, so it lacks the records of one of them",
                        path_of(*entry->second.first, entry->second.second), path_of(part, shard)),
            std::make_error_code(std::errc::file_exists));
      }
    }
  }
}

std::string spooled_store::path_of(const partition& part, std::uint64_t shard) const {
  return plan_.pattern.folder() + with_shard_number(part.name, shard);
}

bool spooled_store::is_full(const partition& part) const noexcept {
  return part.records == plan_.options.records_per_shard;
}

/// Without partitions, no records at all make one file.
bool spooled_store::is_under_way(const partition& part) const noexcept {
  return part.records != 0 || (part.files == 0 && !plan_.partitioned());
}

write_summary spooled_store::summary() const noexcept {
  write_summary all{.records = state_.encoding.records};
  for (const partition& part : partitions_) {
    all.files += part.files;
    all.bytes += part.bytes;
  }
  return all;
}

}  // namespace levada::detail
