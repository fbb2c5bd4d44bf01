// One task cuts encoded records into blocks, while another compresses and stores those that are
// ready.
// A spooled write needs only one, since it stores nothing before a file's records are all there.

#include <vector>

#include <fmt/format.h>

#include <levada/async/all.hpp>
#include <levada/channel/channel.hpp>
#include <levada/formats/write.hpp>

#include "formats/writing/block_store.hpp"
#include "formats/writing/json_text.hpp"
#include "formats/writing/spooled_store.hpp"
#include "formats/writing/write_stream.hpp"

namespace levada {
namespace detail {
namespace {

class block_feed {
 public:
  block_feed(write_source& records, stream_core& source, const output_plan& plan,
             const block_store& store, sender<output_block> blocks)
      : records_(records),
        source_(source),
        cutter_(plan, store.state().encoding,
                !store.state().file_ended && store.state().encoding.records != 0),
        blocks_(std::move(blocks)),
        resumable_(plan.resumable()),
        in_place_(store.in_place()),
        prompt_(in_place_ && plan.codec == output_codec::none) {}

  /// A failure goes down the channel, behind the blocks before it.
  task<void> run() {
    const std::function<task<bool>(detail::run&)> take = [this](detail::run& ready) {
      return feed(ready);
    };
    std::exception_ptr failure;
    try {
      co_await consume_runs(source_, take);
    } catch (const cancelled&) {
      throw;
    } catch (...) {
      failure = std::current_exception();
    }
    if (!failure) {
      co_await send(cutter_.cut_last());
      blocks_.close();
      co_return;
    }
    if (in_place_ && !cutter_.empty()) {
      co_await send(cutter_.cut());
    }
    blocks_.fail(failure);
  }

 private:
  task<bool> feed(detail::run& ready) {
    while (const encoded_record* const next = records_.take(ready)) {
      if (cutter_.add(next->element, text_in(next->bytes))) {
        co_await send(cutter_.cut());
      }
    }
    if (prompt_ && !cutter_.empty()) {
      co_await send(cutter_.cut());
    }
    co_return true;
  }

  task<void> send(output_block block) {
    if (resumable_) {
      block.input = source_.checkpoint();
    }
    const bool delivered = co_await blocks_.send(std::move(block));
    if (!delivered) {
      throw_cancelled();  // The store has failed.
    }
  }

  write_source& records_;
  stream_core& source_;
  block_cutter cutter_;
  sender<output_block> blocks_;
  bool resumable_;
  bool in_place_;  // So the records before a failure are of use.
  bool prompt_;    // Somebody may be waiting for them, and a cut does not show in the bytes.
};

task<void> store_blocks(block_store& store, const receiver<output_block>& blocks) {
  for (std::vector<output_block> ready;; ready.clear()) {
    const std::size_t count = co_await blocks.receive_many(ready, blocks.capacity());
    if (count == 0) {
      break;
    }
    co_await store.store(ready);
  }
}

task<void> fill_store(block_store& store, write_source& records, stream_core& source,
                      const output_plan& plan) {
  constexpr std::size_t most_blocks_at_once = 32;
  const fiber& self = co_await this_fiber();
  auto ends =
      make_channel<output_block>(std::min(self.executor().concurrency(), most_blocks_at_once));
  block_feed feed(records, source, plan, store, std::move(ends.first));
  co_await levada::all(feed.run(), store_blocks(store, ends.second));
}

task<void> fill_store(spooled_store& store, write_source& records, stream_core& source,
                      const output_plan& /*plan*/) {
  const std::function<task<bool>(run&)> take = [&](run& ready) -> task<bool> {
    while (const encoded_record* const next = records.take(ready)) {
      if (store.add(next->element, text_in(next->bytes))) {
        co_await store.store(&source);
      }
    }
    co_return true;
  };
  co_await consume_runs(source, take);
  co_await store.finish(&source);
}

task<void> open_store(block_store& store, std::optional<checkpoint> start) {
  return store.open(std::move(start));
}

task<void> open_store(spooled_store& store, const std::optional<checkpoint>& /*start*/) {
  return store.open();
}

template <class Store>
task<void> write_and_close(Store& store, write_source& records, stream_core& source,
                           const output_plan& plan) {
  std::exception_ptr failure;
  try {
    std::optional<checkpoint> start;
    if (plan.resumable()) {
      start = source.checkpoint();  // A refusal comes before any file is touched.
    }
    co_await source.check_resume();
    co_await open_store(store, std::move(start));
    if (!store.state().finished) {
      co_await fill_store(store, records, source, plan);
    }
  } catch (...) {
    failure = std::current_exception();
  }
  co_await source.close();
  if (failure && !store.complete()) {  // Otherwise it is a cancellation that came too late.
    std::rethrow_exception(failure);
  }
}

template <class Store>
task<write_summary> write_through(write_source records, output_plan plan, open_options where,
                                  std::function<void(const stream_stats&)> report) {
  Store store(plan);
  try {
    co_await store.load_checkpoint();
    where.from = store.state().input;
    const fiber& self = co_await this_fiber();
    if (self.executor().concurrency() > 1) {
      records.encode_ahead(plan);
    }
    stream_core& source = records.open(where);
    co_await write_and_close(store, records, source, plan);
    if (report) {
      report(source.stats());
    }
    co_return store.summary();
  } catch (const checkpoint_error& cause) {
    if (!plan.resumable()) {
      throw;
    }
    throw checkpoint_error(
        fmt::format("{}: {}{}", plan.checkpoint, marked_message(cause),
                    store.state().input ? "; to start anew, remove the checkpoint" : ""));
  }
}

}  // namespace

task<write_summary> write_reader(write_source source, output_plan plan) {
  open_options where;
  where.memory_limit = plan.options.memory_limit;
  return write_stream(std::move(source), std::move(plan), std::move(where), {});
}

task<write_summary> write_stream(write_source source, output_plan plan, open_options where,
                                 std::function<void(const stream_stats&)> report) {
  if (source.is_open() && plan.resumable()) {
    throw usage_error(the_option("checkpoint") +
                      " needs a reader to resume, but the stream is already open; pass its reader");
  }
  plan.options.memory_limit = where.memory_limit;
  const auto write = plan.spooled() ? write_through<spooled_store> : write_through<block_store>;
  return write(std::move(source), std::move(plan), std::move(where), std::move(report));
}

}  // namespace detail

task<write_summary> write_lines(detail::write_source source, std::string path,
                                write_options options) {
  return detail::write_reader(std::move(source), {output_format::lines, std::move(path), options});
}

task<write_summary> write_csv(detail::write_source source, std::string path,
                              write_options options) {
  return detail::write_reader(std::move(source), {output_format::csv, std::move(path), options});
}

task<write_summary> write_jsonl(detail::write_source source, std::string path,
                                write_options options) {
  return detail::write_reader(std::move(source), {output_format::jsonl, std::move(path), options});
}

task<write_summary> write_tfrecord(detail::write_source source, std::string path,
                                   write_options options) {
  return detail::write_reader(std::move(source),
                              {output_format::tfrecord, std::move(path), options});
}

task<write_summary> write_tar(detail::write_source source, std::string path,
                              write_options options) {
  return detail::write_reader(std::move(source), {output_format::tar, std::move(path), options});
}

task<write_summary> write_batches(detail::write_source source, std::string path,
                                  std::shared_ptr<const batch_format> format,
                                  write_options options) {
  return detail::write_reader(std::move(source), {std::move(format), std::move(path), options});
}

task<write_summary> write_npy(detail::write_source source, std::string path,
                              write_options options) {
  return detail::write_reader(std::move(source), {output_format::npy, std::move(path), options});
}

}  // namespace levada
