#include <algorithm>
#include <limits>

#include <levada/async/detail/event.hpp>
#include <levada/async/detail/task_fiber.hpp>
#include <levada/base/natural.hpp>
#include <levada/io/detail/source_stream.hpp>

#include "io/call.hpp"
#include "io/source_reads.hpp"

namespace levada::detail {
namespace {

/// A wide window is filled by long requests, rather than by more connections to one server.
constexpr std::size_t most_long_requests = 64;

/// The kernel reads ahead by itself, except for direct reads.
std::size_t local_depth(const file& source) noexcept { return source.direct() ? 8 : 1; }

}  // namespace

/// Its task shares it, so the stream can go away.
struct source_stream::request {
  std::uint64_t offset = 0;
  buffer bytes;
  std::exception_ptr failure;
  event done;
  std::shared_ptr<task_fiber> worker;  // Only the stream uses it.

  [[nodiscard]] std::uint64_t end() const noexcept { return offset + bytes.size(); }
};

source_stream::source_stream(std::shared_ptr<byte_source> source, source_stream_options options)
    : source_(std::move(source)),
      options_(options),
      offset_(options.offset),
      end_(source_->identity().size.value_or(std::numeric_limits<std::uint64_t>::max())),
      window_(at_least_one(options.block_size, "block_size")) {
  at_least_one(options.limits.requests, "a storage's requests");
  at_least_one(options.limits.request_bytes, "a storage's request_bytes");
  if (options.offset != 0) {
    require_ranges(*source_);
  }
  if (const file* const local = source_->local_file(); local != nullptr && source_->has_ranges()) {
    local_.emplace(*local, byte_stream_options{.offset = options.offset,
                                               .block_size = options.block_size,
                                               .depth = local_depth(*local),
                                               .padding = options.padding});
  }
}

source_stream::~source_stream() {
  for (const std::shared_ptr<request>& each : requests_) {
    std::exchange(each->worker, nullptr)->cancel();
  }
}

std::uint64_t source_stream::held_bytes() const noexcept {
  const std::uint64_t most = local_ ? local_depth(local_->source()) * options_.block_size : window_;
  return std::min(most, end_ - std::min(end_, options_.offset));
}

task<buffer> source_stream::next() {
  if (local_) {
    return local_->next();
  }
  return source_->has_ranges() ? next_from_requests() : next_at_most(options_.block_size);
}

task<buffer> source_stream::next_at_most(std::size_t most) {
  if (offset_ >= end_) {
    co_return buffer();
  }
  if (spare_.empty()) {
    spare_ = buffer::allocate(options_.block_size + options_.padding);
  }
  const std::size_t wanted = std::min({most, options_.block_size, end_ - offset_});
  const std::size_t count = co_await source_->read(offset_, std::span(spare_.data(), wanted));
  check_count(*source_, count, wanted);
  offset_ += count;
  if (count == 0) {
    if (source_->identity().size) {
      source_->throw_changed(offset_);
    }
    end_ = offset_;  // A terminal would go on after its end of file.
    spare_ = {};
    co_return buffer();
  }
  if (count < options_.block_size / 2) {
    co_return padded_copy(spare_, 0, count, options_.padding);
  }
  co_return std::exchange(spare_, {}).slice(0, count);
}

task<void> source_stream::fetch(std::shared_ptr<byte_source> source,
                                std::shared_ptr<request> wanted) {
  try {
    co_await read_exactly(*source, wanted->offset, wanted->bytes.as<std::byte>());
  } catch (...) {
    wanted->failure = std::current_exception();
  }
  wanted->done.set();
}

void source_stream::request_ahead(executor& runner) {
  const request_limits& limits = options_.limits;
  const std::uint64_t size = std::min<std::uint64_t>(
      std::max<std::uint64_t>(window_ / std::min(limits.requests, most_long_requests),
                              options_.block_size),
      limits.request_bytes);
  const std::uint64_t first = requests_.empty() ? offset_ : requests_.front()->offset;
  for (std::uint64_t at = requests_.empty() ? offset_ : requests_.back()->end();
       at < end_ && at - first + size <= window_ && requests_.size() < limits.requests;
       at += size) {
    const std::uint64_t count = std::min(size, end_ - at);
    const auto added = std::make_shared<request>();
    added->offset = at;
    added->bytes = buffer::allocate(count + options_.padding).slice(0, count);
    requests_.push_back(added);
    try {
      added->worker = detach(runner, fetch(source_, added));
    } catch (...) {
      requests_.pop_back();
      throw;
    }
    added->worker->start();
  }
}

task<buffer> source_stream::next_from_requests() {
  if (offset_ >= end_) {
    co_return buffer();
  }
  co_await charge_for_call();
  const fiber& self = co_await this_fiber();
  request_ahead(self.executor());
  request& first = *requests_.front();
  co_await first.done.wait("a read from storage");
  first.done.set();  // Its later blocks, or its failure, are there too.
  if (first.failure) {
    std::rethrow_exception(first.failure);
  }
  buffer block = first.bytes.slice(
      offset_ - first.offset, std::min<std::uint64_t>(options_.block_size, first.end() - offset_));
  offset_ += block.size();
  if (offset_ == first.end()) {
    const std::uint64_t widest = std::min<std::uint64_t>(
        options_.ahead_bytes, options_.limits.requests * options_.limits.request_bytes);
    window_ = std::max(window_, std::min(window_ + (2 * first.bytes.size()), widest));
    first.worker = nullptr;
    requests_.pop_front();
  }
  co_return block;
}

}  // namespace levada::detail
