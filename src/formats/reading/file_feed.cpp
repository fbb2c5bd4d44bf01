#include "formats/reading/file_feed.hpp"

#include <algorithm>
#include <chrono>

#include <levada/channel/timeout.hpp>

#include "formats/text.hpp"

namespace levada::detail {
namespace {

/// A smaller split is parsed on the spot, which is cheaper than handing it to another task.
constexpr std::size_t least_parallel_split = std::size_t{16} << 10U;

/// The most that a record's values take for each of its bytes: an `int64` for "1,".
constexpr std::uint64_t value_expansion = 4;

/// How long a pipe that is being drained may be silent within a record.
constexpr std::chrono::seconds drain_patience{1};

void count_lines(fed_split& split, std::string_view bytes, char line_end) {
  std::size_t counted = 0;
  for (const parsed_split::parsed_run& each : split.runs) {
    if (each.failed && each.failure_offset > counted) {
      split.lines +=
          count_line_ends(bytes.substr(counted, each.failure_offset - counted), line_end);
      counted = std::min(each.failure_offset, bytes.size());
    }
    split.failure_lines.push_back(split.lines);
  }
  split.lines += count_line_ends(bytes.substr(counted), line_end);
}

}  // namespace

class file_feed::split_entry final : public queue_entry {
 public:
  explicit split_entry(file_feed& feed) noexcept : feed_(feed) {}

  task<void> work(ordered_queue& /*queue*/) override {
    if (linked_file) {
      try {
        co_await feed_.decoder_->links()->fetch(chars_of(raw), split.offset, *linked_file, links);
      } catch (...) {
        split.last = true;
        split.failure = std::current_exception();
        co_return;
      }
      linked_file.reset();
    }
    feed_.parse(*this);
  }

  buffer raw;
  std::shared_ptr<byte_source> linked_file;  // Set if the split has links to fetch.
  linked_bytes links;
  fed_split split;

 private:
  file_feed& feed_;
};

file_feed::file_feed(stream_context& context, file_source& source, const file_entry& entry,
                     const file_settings& settings, feed_options options)
    : context_(context),
      source_(source),
      entry_(entry),
      settings_(settings),
      options_(std::move(options)),
      most_rows_(std::max<std::uint64_t>(options_.split_bytes / options_.record_bytes, 1)),
      queue_(context, *this,
             {.most_bytes = options_.plain_bytes,
              .parallel = context.executor->concurrency(),
              .keeps_one = false,
              .source_time = options_.reading_time}) {
  queue_.start();
}

std::optional<fed_split> file_feed::try_take() {
  queue_.release(std::exchange(taken_count_, 0), std::exchange(taken_bytes_, 0));
  const std::unique_ptr<queue_entry> entry = queue_.try_pop();
  if (!entry) {
    return std::nullopt;
  }
  taken_count_ = entry->count;
  taken_bytes_ = entry->bytes;
  return std::move(static_cast<split_entry&>(*entry).split);
}

std::uint64_t file_feed::held_bytes() const noexcept {
  const std::uint64_t in_chunks = chunks_ != nullptr ? chunks_->held_bytes() : 0;
  return reader_ ? reader_->held_bytes() + input_->held_bytes() + in_chunks : 0;
}

void file_feed::open() {
  input_ = source_.take_input(entry_, settings_);
  input_->on_open(options_.on_open);
  input_->list_frames(options_.frame);
  if (const auto* const store = dynamic_cast<const chunk_storage*>(source_.list()->store().get())) {
    chunks_ = store->pipe();
  }
  decoder_ = source_.format().make_decoder(entry_.name());
  reader_.emplace(*input_, *decoder_, source_.traits(), settings_.max_record_bytes, options_.start);
}

task<std::unique_ptr<queue_entry>> file_feed::next_entry(std::uint64_t /*room*/) {
  std::exception_ptr failure;
  try {
    if (!reader_) {
      open();
    }
    std::unique_ptr<split_entry> entry = gave_last_record_ ? nullptr : cut_split();
    bool more = !gave_last_record_ && !reader_->ended();
    if (!entry && more && chunks_ != nullptr) {
      more = co_await read_chunks();
    } else if (!entry && more && entry_.pipe && options_.drainable) {
      more = co_await read_pipe();
    } else if (!entry && more) {
      co_await reader_->read_more();
    }
    if (entry || more) {
      co_return entry;
    }
  } catch (...) {
    failure = std::current_exception();
  }
  std::unique_ptr<split_entry> end = make_entry();
  end->count = 0;
  end->split.last = true;
  end->split.failure = std::move(failure);
  reader_.reset();
  input_.reset();  // Closes the file while its splits still wait.
  ended_ = true;
  co_return end;
}

std::unique_ptr<file_feed::split_entry> file_feed::make_entry() {
  auto entry = std::make_unique<split_entry>(*this);
  if (reader_) {
    fed_split& split = entry->split;
    split.offset = reader_->offset();
    split.header_lines = reader_->header_lines();
    split.compressed = input_->compressed();
    split.frame = input_->frame_before(reader_->offset());
    split.stored_end = split.compressed ? input_->stored_position() : reader_->offset();
  }
  return entry;
}

std::unique_ptr<file_feed::split_entry> file_feed::cut_split() {
  if (input_->compressed() && !std::exchange(knows_compression_, true)) {
    queue_.allow_bytes(options_.compressed_bytes);
    queue_.separate_source_time();
    // What is decompressed far ahead waits as bytes, since records would fall out of the cache.
    // Each block makes two splits, as the record that spans two blocks is one of its own.
    queue_.work_only_on_first(2 * options_.plain_bytes / settings_.block_bytes);
  }
  const format_pass pass(source_.traits().elements, context_.gate);
  if (source_.traits().text && !reader_->pass_header()) {
    return nullptr;  // It tells what ends a line.
  }
  const std::size_t longest = longest_split(reader_->at_hand());
  std::optional<raw_split> raw = reader_->cut(longest);
  if (!raw) {
    return nullptr;
  }
  gave_last_record_ = flow_ == pipe_flow::trickle;
  std::unique_ptr<split_entry> entry = make_entry();
  const std::uint64_t size = raw->bytes.size();
  entry->split.offset = raw->offset;
  entry->split.size = entry->bytes = size;
  entry->raw = std::move(raw->bytes);
  entry->growth = (value_expansion * size) + (std::min(size, most_rows_) * options_.record_bytes);
  if (const link_resolver* const links = decoder_->links();
      links != nullptr && links->has_links(chars_of(entry->raw))) {
    entry->linked_file = input_->seekable();
  }
  entry->needs_work = size >= std::min(least_parallel_split, longest) || entry->linked_file;
  if (!entry->needs_work) {
    parse(*entry);
  }
  return entry;
}

/// How many of `bytes` hold no more than `most_rows_` records. A few bytes can make a very wide
/// record, so text is cut by its lines. Any other record has at least one byte.
std::size_t file_feed::longest_split(std::string_view bytes) const noexcept {
  bytes = bytes.substr(0, 2 * settings_.block_bytes);  // Any more is one long record.
  if (!source_.traits().text || bytes.size() <= most_rows_) {
    return most_rows_;
  }
  const auto keep_most_rows = [&](char mark) {
    if (count_line_ends(bytes, mark) > most_rows_) {
      std::size_t size = 0;
      for (std::uint64_t rows = 0; rows < most_rows_; ++rows) {
        size = bytes.find(mark, size) + 1;
      }
      bytes = bytes.substr(0, size);
    }
  };
  keep_most_rows(decoder_->line_end());
  if (decoder_->record_mark() != decoder_->line_end()) {
    keep_most_rows(decoder_->record_mark());
  }
  return bytes.size();
}

/// Reads more of a pipe. After a drain it gives what it has taken, and then takes only the rest of
/// a record that has begun. False once there is nothing more to take.
task<bool> file_feed::read_pipe() {
  if (flow_ == pipe_flow::free) {
    const bool finished = co_await context_.unless_drained(reader_->read_more());
    if (!finished) {
      input_->set_flow(flow_ = pipe_flow::shut);
    }
  } else if (flow_ == pipe_flow::shut) {
    try {
      co_await reader_->read_more();
    } catch (const pipe_is_shut&) {
      input_->set_flow(flow_ = pipe_flow::trickle);
      co_return !reader_->at_hand().empty() || input_->undecided();
    }
  } else {
    const auto arrived = co_await levada::with_timeout(reader_->read_more(), drain_patience);
    if (!arrived) {
      throw_cut_by_drain();
    }
  }
  co_return true;
}

/// The same for `streamed`, whose source minds a drain itself.
task<bool> file_feed::read_chunks() {
  const auto within_record = [this] { return !reader_->at_hand().empty() || input_->holds_back(); };
  chunks_->set_within_record(within_record());
  try {
    co_await reader_->read_more();
  } catch (const pipe_is_shut&) {
    if (!within_record()) {
      co_return false;
    }
    // A resume would take the failure for the record, and pass over it.
    context_.late_refusal.store("a drain has cut one of its streamed records short");
    throw_cut_by_drain();
  }
  co_return true;
}

void file_feed::throw_cut_by_drain() const {
  throw data_error("the stream was drained within this record, whose rest did not come after " +
                   quoted_excerpt(reader_->at_hand()));
}

void file_feed::parse(split_entry& entry) {
  const buffer raw = std::move(entry.raw);
  const std::string_view bytes = chars_of(raw);
  fed_split& split = entry.split;
  entry.bytes = sizeof(split_entry);
  try {
    std::unique_ptr<split_parser> parser;
    if (const std::lock_guard lock(parsers_mutex_); !idle_parsers_.empty()) {
      parser = std::move(idle_parsers_.back());
      idle_parsers_.pop_back();
    }
    if (!parser) {
      parser = decoder_->make_parser();
    }
    const format_pass pass(source_.traits().elements, context_.gate);
    parsed_split parsed(options_.columns, &pass);
    parsed.links().swap(entry.links);
    parser->parse(bytes, parsed);
    split.runs = std::move(parsed).finish();
    if (source_.traits().text) {
      count_lines(split, bytes, decoder_->line_end());
    }
    for (const parsed_split::parsed_run& each : split.runs) {
      entry.bytes += sizeof each + each.records.bytes() + each.records.spare_bytes() +
                     each.columns.byte_size() + each.cause.size();
    }
    if (pass.elements() != nullptr) {  // A user's type may hide its contents from `byte_size`.
      entry.bytes = std::max<std::uint64_t>(entry.bytes, bytes.size());
    }
    const std::lock_guard lock(parsers_mutex_);
    idle_parsers_.push_back(std::move(parser));
  } catch (...) {
    split.last = true;
    split.failure = std::current_exception();
  }
}

}  // namespace levada::detail
