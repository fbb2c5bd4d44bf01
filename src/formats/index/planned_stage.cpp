// Each entry of the queue fetches and decodes the splits of the next few wanted rows.

#include <algorithm>
#include <mutex>
#include <set>

#include "formats/index/row_order.hpp"
#include "formats/index/split_fetcher.hpp"
#include "formats/reading/batch_rows.hpp"
#include "reader/ordered_queue.hpp"

namespace levada::detail {
namespace {

constexpr std::size_t most_splits_in_entry = 512;
/// So that an entry has enough requests to wait for together.
constexpr std::uint64_t distant_entry_bytes = std::uint64_t{8} << 20U;

/// What shuffles the source's groups in the epoch `path`, if anything does.
std::optional<std::uint64_t> group_order_key(const opening& how, std::uint64_t path) {
  return how.recipe->random_stages != 0 ? std::optional(how.order_keys().of(path)) : std::nullopt;
}

class planned_entry final : public queue_entry {
 public:
  explicit planned_entry(split_fetcher& fetcher) noexcept : fetcher_(fetcher) { needs_work = true; }

  task<void> work(ordered_queue& queue) override {
    if (has_parts_) {
      pass_on(queue, affordable_spans());
    }
    fetch_result result = co_await fetcher_.fetch(wanted);
    runs = std::move(result.runs);
    wanted = std::move(result.divided);
    pass_on(queue, 0);
    bytes = sizeof(*this);
    for (const fetched_run& each : runs) {
      bytes += sizeof(each) + each.records.bytes() + (each.columns ? each.columns->byte_size() : 0);
    }
  }

  std::vector<row_span> wanted;
  std::deque<fetched_run> runs;

 private:
  /// How many of the wanted spans fit into what the queue has reserved: at least one.
  [[nodiscard]] std::size_t affordable_spans() const {
    fetch_tally tally;
    std::size_t spans = 0;
    for (std::uint64_t cost = 0; spans < wanted.size(); ++spans) {
      cost = saturating_sum(cost, fetcher_.cost_of(wanted[spans], tally));
      if (cost > growth && spans != 0) {
        break;
      }
    }
    return spans;
  }

  /// Leaves all but the first `kept` spans to a new entry, which starts when there is memory.
  void pass_on(ordered_queue& queue, std::size_t kept) {
    if (kept == wanted.size()) {
      return;
    }
    auto rest = std::make_unique<planned_entry>(fetcher_);
    rest->wanted.assign(wanted.begin() + static_cast<std::ptrdiff_t>(kept), wanted.end());
    wanted.resize(kept);
    fetch_tally tally;
    rest->growth = fetcher_.cost_of(rest->wanted.front(), tally);
    rest->has_parts_ = true;
    rest->count = std::exchange(count, 0);
    queue.insert_after(*this, std::move(rest));
  }

  split_fetcher& fetcher_;
  bool has_parts_ = false;  // It may want more than its `growth` allows for.
};

/// Goes through the wanted rows, and groups them into entries.
class row_cursor final : public entry_source {
 public:
  row_cursor(const opening& how, const planned_source& source, split_fetcher& fetcher)
      : source_(source),
        how_(how),
        order_(source, group_order_key(how, how.path)),
        fetcher_(fetcher),
        picks_(how.picks),
        size_(source.size().value_or(0)),
        entry_bytes_(std::min(
            source.files().is_distant() ? distant_entry_bytes : source.settings().block_bytes,
            how.context->memory.limit() / 16)),
        frame_entry_bytes_(std::min(most_indexed_frame, how.context->memory.limit() / 16)) {}

  /// From any thread: if all rows in entries lie before `ordinal`, makes no more, and gives true.
  bool halt_before(std::uint64_t ordinal) {
    const std::lock_guard lock(mutex_);
    halted_ = next_ < ordinal;
    return halted_;
  }

  /// While no queue uses it: goes on at `ordinal`, or at the end, and gives which. With picks it
  /// cannot go back.
  std::uint64_t move_to(std::uint64_t ordinal, wanted_elements wanted) {
    wanted_ = std::move(wanted);
    if (!picks_) {
      next_ = std::min(ordinal, size_);
    }
    for (; picks_ && next_ < ordinal && peek_pick(); ++next_) {
      pick_.reset();
    }
    ended_ = halted_ = false;
    return next_;
  }

  task<std::unique_ptr<queue_entry>> next_entry(std::uint64_t /*room*/) override {
    co_return make_entry();
  }

  [[nodiscard]] bool ended() const noexcept override { return ended_; }

  /// From any thread, if there are no picks.
  [[nodiscard]] const row_order& order() const noexcept { return order_; }

 private:
  std::unique_ptr<queue_entry> make_entry() {
    const std::lock_guard lock(mutex_);
    auto entry = std::make_unique<planned_entry>(fetcher_);
    std::set<std::pair<std::size_t, std::uint64_t>> long_splits;
    std::size_t splits = 0;
    std::uint64_t spare_rows = 0;  // Of its splits. They come at no further cost.
    for (std::optional<row_span> rows = peek(); rows; rows = peek()) {
      const std::pair key(rows->file, rows->split.first_row);
      if (rows->count > spare_rows || !long_splits.contains(key)) {
        // The next entry would have to decompress a shared frame again.
        const bool is_full =
            splits >= most_splits_in_entry || (splits != 0 && entry->growth >= 2 * entry_bytes_);
        if (is_full &&
            (entry->growth >= frame_entry_bytes_ || !fetcher_.shares_frame(*rows, tally_))) {
          break;
        }
        ++splits;
        entry->growth = saturating_sum(entry->growth, fetcher_.cost_of(*rows, tally_));
        spare_rows += rows->split.rows;
        if (rows->split.rows > 1) {
          long_splits.insert(key);
        }
      }
      spare_rows -= rows->count;
      entry->wanted.push_back(*rows);
      next_ = rows->ordinal + rows->count;
      pick_.reset();
    }
    entry->growth = saturating_sum(entry->growth, std::exchange(tally_.frame_bytes, 0));
    tally_.frame.reset();
    entry->bytes = entry->wanted.capacity() * sizeof(row_span);
    return splits != 0 ? std::move(entry) : nullptr;
  }

  bool peek_pick() {
    if (!pick_) {
      pick_ = picks_();
    }
    return pick_.has_value();
  }

  std::optional<row_span> peek() {
    const stretch next = picks_ ? stretch{next_, 1} : wanted_.next_from(next_);
    ended_ = halted_ || (picks_ ? !peek_pick() : next.first >= size_);
    if (ended_) {
      return std::nullopt;
    }
    if (picks_ && group_order_key(how_, pick_->path) != order_.key()) {
      order_ = row_order(source_, group_order_key(how_, pick_->path));
    }
    row_span rows = order_.find(picks_ ? pick_->index : next.first);
    rows.count = std::min(rows.count, next.count);
    rows.ordinal = next.first;
    return rows;
  }

  const planned_source& source_;
  opening how_;
  row_order order_;  // With picks, that of the latest one's epoch.
  split_fetcher& fetcher_;
  selection picks_;
  std::optional<address> pick_;  // That of `next_`, if it has been asked for.
  wanted_elements wanted_;
  std::uint64_t size_;
  std::uint64_t entry_bytes_;
  std::uint64_t frame_entry_bytes_;
  std::mutex mutex_;  // While a queue runs, it guards the two below.
  std::uint64_t next_ = 0;
  bool halted_ = false;
  bool ended_ = false;
  fetch_tally tally_;
};

class planned_stage final : public stage {
 public:
  planned_stage(const opening& how, const planned_source& source)
      : stage(how),
        source_(source),
        fetcher_(source, recipe().type == &row_references, context()),
        cursor_(how, source, fetcher_),
        next_(cursor_.move_to(how.from.ordinal, {})) {
    const std::vector<file_entry>& files = source.files().own();
    for (std::size_t file = 0; file < files.size(); ++file) {
      note_size(files, file, source[file].identity.size.value_or(0), *how.sizes);
    }
    arrive();
  }

  void expect(const wanted_elements& wanted) override {
    if (!how().picks) {
      wanted_ = wanted;
    }
  }

 private:
  task<void> produce(run& out, std::size_t demand) override {
    if (draining()) {
      co_return;
    }
    fetched_run* first = co_await front();
    if (!how().picks && (first != nullptr ? first->ordinal != next_ : next_ < *size_of(recipe()))) {
      wanted_ = {};  // The consumer takes an element that it meant to skip.
      co_await stop();
      first = co_await front();
    }
    if (first == nullptr) {
      co_return;
    }
    const std::size_t count = first->failure ? 1 : std::min<std::uint64_t>(demand, first->count);
    if (first->failure && is_fatal(first->failure)) {
      fail_source(first->failure);
    }
    first->count -= count;
    first->ordinal = next_ += count;
    source_.elements_done.store(next_, std::memory_order_relaxed);
    if (first->failure) {
      first->breaks ? fail_source(first->failure) : std::rethrow_exception(first->failure);
    } else if (!first->columns) {
      first->records.move_to(out, count);
    } else {
      refer_to_rows(first->columns, first->columns->size() - first->count - count, count, out);
    }
  }

  /// The first run that has an element left, or null at the end.
  task<fetched_run*> front() {
    if (!queue_) {
      cursor_.move_to(next_, wanted_);
      queue_.emplace(context(), cursor_,
                     queue_options{.most_entries = fetcher_.most_calls(),
                                   .parallel = fetcher_.most_calls(),
                                   .keeps_one = false});
      queue_->start();
      has_read_ = true;
    }
    while (!entry_ || entry_->runs.empty() || entry_->runs.front().count == 0) {
      if (entry_ && !entry_->runs.empty()) {
        entry_->runs.pop_front();
        continue;
      }
      if (entry_) {
        queue_->release(entry_->count, entry_->bytes);
        entry_.reset();
      }
      const bool more = co_await queue_->wait();
      if (!more) {
        co_return nullptr;
      }
      entry_.reset(static_cast<planned_entry*>(queue_->try_pop().release()));
    }
    co_return &entry_->runs.front();
  }

  /// What is already in an entry is handed on and dropped, so that the rest of the queue is kept.
  task<std::uint64_t> pass_over(std::uint64_t count) override {
    const std::uint64_t start = next_;
    std::uint64_t target = saturating_sum(next_, count);
    // Once it reads, a damaged file must fail a skip however far the queue happens to have got.
    if (has_read_ && source_.next_failure(0) != automatic) {
      target = how().picks ? next_ : std::min(target, cursor_.order().next_failure(next_));
    }
    if (target == start) {
      co_return 0;
    }
    if (queue_ && cursor_.halt_before(target)) {
      co_await stop();
    }
    if (!queue_) {
      next_ = cursor_.move_to(target, wanted_);
    } else if (!draining()) {
      const fetched_run* const first = co_await front();
      next_ = first != nullptr ? std::min(target, first->ordinal) : next_;
    }
    co_return next_ - start;
  }

  task<void> stop() override {
    if (queue_) {
      co_await queue_->stop();
    }
    entry_.reset();
    queue_.reset();
  }

  const planned_source& source_;
  split_fetcher fetcher_;
  row_cursor cursor_;
  std::uint64_t next_;  // The ordinal of the next element.
  bool has_read_ = false;
  wanted_elements wanted_;
  std::optional<ordered_queue> queue_;
  std::unique_ptr<planned_entry> entry_;
};

}  // namespace

std::unique_ptr<stage> open_planned_stage(const opening& how, const planned_source& source) {
  return std::make_unique<planned_stage>(how, source);
}

}  // namespace levada::detail
