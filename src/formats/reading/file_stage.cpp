// Each of `cycle` lanes holds one file, and they give one element each in turn. A lane whose file
// ends takes the next one and passes its turn, as in `interleave`.

#include "formats/reading/file_stage.hpp"

#include <algorithm>

#include <levada/channel/detail/lane_rotation.hpp>

#include "formats/reading/feed_starter.hpp"
#include "formats/reading/file_lane.hpp"

namespace levada::detail {
namespace {

/// Saves: whose turn it is, the next file to open, and a `file_position` for each lane. If that
/// lies in a later frame of a zstd file, five more numbers follow it: the next file again, which no
/// lane can have, the frame's stored and plain offsets, and two zeros.
class file_stage final : public stage {
 public:
  file_stage(const opening& how, file_source& source)
      : stage(how), source_(source), file_count_(source.files().size()), feeds_(how, source) {
    if (const saved_state saved(how.from); saved.exists()) {
      restore_lanes(saved);
    } else {
      while (next_file_ < feeds_.lanes()) {
        lanes_.add(lane_at({.file = next_file_++}));
      }
    }
    save_every(feeds_.lanes() / 8);
  }

 private:
  [[nodiscard]] file_lane lane_at(file_position start) const {
    return {*recipe().type, start, feeds_.file(start.file).name(), source_.traits().text};
  }

  task<void> produce(run& out, std::size_t demand) override {
    // What was taken from a pipe must flow out, but a file still has it.
    for (bool waited = false; !lanes_.empty() && (!draining() || source_.has_pipe());) {
      start_feeds();
      give(out, demand, waited);
      if (!out.empty()) {
        co_return;
      }
      waited = !lanes_.current().ended() && !lane_is_drained();
      if (waited) {
        co_await lanes_.current().feed->wait();
      } else {
        co_await end_file();
      }
    }
  }

  /// Gives what is ready. `waited` says that the consumer has just waited for the current lane.
  void give(run& out, std::size_t demand, bool waited) {
    // A split counts against the memory limit only until the next is taken, so a run takes few.
    const std::uint64_t most_bytes = out.byte_limit() * (lanes_.size() + 1);
    for (std::uint64_t bytes = 0;
         out.size() < demand && bytes < most_bytes && !lane_is_drained();) {
      file_lane& current = lanes_.current();
      const std::uint64_t before = current.stored_end;
      const bool has_element = current.settle(bytes);
      if (current.stored_end != before) {
        note_progress(stored_end_of(current) - std::min(before, stored_end_of(current)));
      }
      if (std::exchange(waited, false) && current.compressed == true) {
        feeds_.extend_lead(bytes);
      }
      if (!has_element) {
        return;
      }
      lanes_.pass_turn();
      current.give(out, lanes_.size() == 1 ? demand - out.size() : 1);
    }
  }

  [[nodiscard]] bool lane_is_drained() const noexcept {
    return source_.has_pipe() && draining() && !feeds_.file(lanes_.current().position().file).pipe;
  }

  task<void> end_file() {
    file_lane& current = lanes_.current();
    const std::exception_ptr failure = current.failure();
    if (failure && is_lack_of_resources(failure) && current.stored_end == 0 &&
        !source_.has_pipe() && !current.is_second_try) {
      co_await try_again(current);
      co_return;
    }
    if (failure && current.is_resumed() && holds<io_error>(failure) && !is_transient(failure)) {
      throw checkpoint_error("cannot resume: " + message_of(failure));
    }
    if (failure && is_fatal(failure)) {
      std::rethrow_exception(failure);
    }
    co_await current.feed->stop();
    note_progress(feeds_.file(current.position().file).size - stored_end_of(current));
    if (next_file_ == file_count_) {
      lanes_.remove_current();
    } else {
      current = lane_at({.file = next_file_++});
      current.feed = feeds_.feed_of(current.position());
      feeds_.start_ahead(next_file_);
      lanes_.pass_turn();
    }
    if (failure) {
      fail_source(failure);
    }
  }

  /// For a file that could not be opened: the files that were opened ahead make way for it.
  task<void> try_again(file_lane& lane) {
    co_await lane.feed->stop();
    feeds_.give_up_ahead();
    co_await feeds_.stop();
    lane = lane_at(lane.position());
    lane.is_second_try = true;
    lane.feed = feeds_.feed_of(lane.position());
  }

  void start_feeds() {
    if (!std::exchange(feeds_started_, true)) {
      for (file_lane& each : lanes_) {
        each.feed = feeds_.feed_of(each.position());
      }
      feeds_.start_ahead(next_file_);
    }
  }

  /// Each lane keeps its position, from which `start_feeds` reads on.
  task<void> stop() override {
    for (file_lane& each : lanes_) {
      if (each.feed) {
        co_await each.feed->stop();
      }
      bytes_done_ -= stored_end_of(each);
      each = lane_at(each.position());
    }
    co_await feeds_.stop();
    feeds_started_ = false;
  }

  [[nodiscard]] std::uint64_t stored_end_of(const file_lane& lane) const noexcept {
    return std::min(lane.stored_end, feeds_.file(lane.position().file).size);
  }

  void note_progress(std::uint64_t more) noexcept {
    source_.bytes_done.store(bytes_done_ += more, std::memory_order_relaxed);
  }

  position save(std::uint64_t ordinal) override {
    std::vector<std::uint64_t> state;
    state.reserve(2 + (file_position::numbers * lanes_.size()));
    state.insert(state.end(), {lanes_.turn(), next_file_});
    for (const file_lane& each : lanes_) {
      const file_position& at = each.position();
      state.insert(state.end(), {at.file, at.offset, at.lines, at.records, at.used});
      if (at.frame.plain != 0) {
        state.insert(state.end(), {next_file_, at.frame.stored, at.frame.plain, 0, 0});
      }
    }
    return mark_at(ordinal, std::move(state), {});
  }

  static std::vector<file_position> saved_lanes(const saved_state& saved) {
    std::vector<file_position> all;
    for (auto rest = saved.numbers_from(2); !rest.empty();
         rest = rest.subspan(file_position::numbers)) {
      require_valid_state(rest.size() >= file_position::numbers && rest[0] <= saved.number(1));
      if (rest[0] < saved.number(1)) {
        all.push_back({rest[0], rest[1], rest[2], rest[3], rest[4]});
      } else {
        require_valid_state(!all.empty() && rest[2] <= all.back().offset);
        all.back().frame = {rest[1], rest[2]};
      }
    }
    return all;
  }

  void restore_lanes(const saved_state& saved) {
    const std::uint64_t turn = saved.number(0);
    next_file_ = saved.number(1);
    const std::vector<file_position> starts = saved_lanes(saved);
    require_valid_state(next_file_ <= file_count_ &&
                        starts.size() <= std::min(next_file_, feeds_.lanes()) &&
                        (turn < starts.size() || (starts.empty() && next_file_ == file_count_)));
    lanes_.clear();
    lanes_.set_turn(turn);
    bytes_done_ = 0;
    for (std::uint64_t number = 0; number < next_file_; ++number) {
      bytes_done_ += feeds_.file(number).size;
    }
    for (const file_position& start : starts) {
      lanes_.add(lane_at(start));
      bytes_done_ -= feeds_.file(start.file).size;
    }
  }

  /// Opens the files anew, unless that would be slower than reading on: within a file that must be
  /// decoded from its start, or over a short way.
  task<bool> jump(const position& later) override {
    const saved_state saved(later);
    bool is_far = saved.number(1) != next_file_;
    for (const file_position& target : saved_lanes(saved)) {
      const auto same = std::ranges::find(
          lanes_, target.file, [](const file_lane& each) { return each.position().file; });
      if (same == lanes_.end()) {
        continue;
      }
      const std::uint64_t near = same->position().offset + (4 * feeds_.block_bytes());
      const bool can_seek = (same->compressed == false || target.frame.plain > near) &&
                            source_.settings().encoding.empty();
      if (same->feed && !can_seek) {
        co_return false;
      }
      is_far = is_far || target.offset > near;
    }
    if (is_far) {
      co_await stop();
      restore_lanes(saved);
    }
    co_return is_far;
  }

  file_source& source_;
  std::uint64_t file_count_;
  feed_starter feeds_;
  lane_rotation<file_lane> lanes_;
  std::uint64_t next_file_ = 0;
  bool feeds_started_ = false;
  std::uint64_t bytes_done_ = 0;  // As stored, for `progress_of`.
};

}  // namespace

std::unique_ptr<stage> open_file_stage(const opening& how, file_source& source) {
  return std::make_unique<file_stage>(how, source);
}

}  // namespace levada::detail
