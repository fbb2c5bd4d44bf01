#include <algorithm>

#include <levada/reader/detail/stage.hpp>
#include <levada/stages/unbatch.hpp>

namespace levada::detail {
namespace {

/// Saves how many parts it has given of the element that it holds, and that element's position.
class split_stage final : public stage {
 public:
  split_stage(const opening& how, splitter split)
      : stage(how), split_(split), parts_(*recipe().type) {
    add_input(how.input(0, saved_state(how.from).input()));
  }

 private:
  task<void> produce(run& out, std::size_t demand) override {
    while (out.size() < demand) {
      if (parts_.empty()) {
        if (!out.empty() && input().ready().empty()) {
          break;
        }
        // Going by the last element, this many more cover the demand.
        const std::size_t guess = recipe().live ? 1 : std::max<std::size_t>(demand / last_size_, 1);
        const bool more = co_await input().fill(guess);
        if (!more) {
          break;
        }
        split_next();
      }
      const std::size_t count = std::min(demand - out.size(), parts_.size());
      parts_.move_to(out, count);
      advance(count);
    }
  }

  void split_next() {
    try {
      split_(input().ready(), parts_);
    } catch (...) {
      parts_.clear();
      input().ready().drop(1);
      throw;
    }
    last_size_ = std::max<std::size_t>(parts_.size(), 1);
  }

  /// The element stays in the input until its last part has gone, and so does the position.
  void advance(std::size_t count) noexcept {
    given_ += count;
    if (parts_.empty()) {
      input().ready().drop(1);
      given_ = 0;
    }
  }

  position save(std::uint64_t ordinal) override {
    return mark_at(ordinal, {given_}, {input().where()});
  }

  bool reset(const saved_state& saved) override {
    if (!parts_.empty() && saved.input().ordinal == input().ordinal()) {
      return false;  // The element that has been split cannot be split again.
    }
    parts_.clear();
    given_ = 0;
    return true;
  }

  task<void> restore() override {
    if (const std::uint64_t given = saved_state(how().from).number(0); given != 0) {
      co_await require_held(input(), input().ordinal(), 1);
      split_next();
      require_valid_state(given < parts_.size());
      parts_.drop(given);
      advance(given);
    }
  }

  splitter split_;
  run parts_;
  std::uint64_t given_ = 0;
  std::size_t last_size_ = automatic;
};

}  // namespace

shared_recipe split_recipe(const char* name, const shared_recipe& input, const run_type& output,
                           splitter split) {
  stage_recipe made(name, output, {input});
  made.reads_what_it_skips();
  made.holds_in_step = true;
  made.open = opener<split_stage>(split);
  return share(std::move(made));
}

}  // namespace levada::detail
