#include "stages/joining/inner_reader.hpp"

#include <levada/base/random.hpp>
#include <levada/reader/checkpoint.hpp>
#include <levada/reader/detail/context.hpp>
#include <levada/reader/detail/file_sizes.hpp>
#include <levada/reader/detail/read_ahead.hpp>

namespace levada::detail {
namespace {

constexpr std::uint64_t lane_bytes = 4 << 20;

class prepared_stage final : public stage {
 public:
  prepared_stage(const opening& how, shared_recipe chain) : stage(how), chain_(std::move(chain)) {
    arrive();
  }

 private:
  task<void> produce(run& out, std::size_t demand) override {
    if (!std::exchange(tried_, true)) {
      co_await open_chain();
    }
    if (input_count() != 0) {
      // The outer chain may not know that it has a live source, and ask for more than is wanted.
      const std::size_t wanted = recipe().live ? 1 : demand;
      co_await hand_on(input(), out, wanted);
    }
  }

  task<void> open_chain() {
    try {
      const opening inner = how().inner(chain_, how().from);
      require_depth(inner.depth + chain_->depth);
      const bool prepared = co_await prepare_chain(inner);
      if (prepared) {
        add_input(inner);
      }
    } catch (...) {
      const std::exception_ptr failure = std::current_exception();
      const position& from = how().from;
      if (from.ordinal == 0) {
        fail_source(failure);
      }
      const bool failed_before = from.ordinal == 1 && !from.mark && !from.clean;
      if (!failed_before || !is_skipped(failure, how().skipped)) {
        std::rethrow_exception(as_fatal(failure));
      }
    }
  }

  position save(std::uint64_t ordinal) override {
    return input_count() != 0 ? input().where()
                              : how().from.after(ordinal - how().from.ordinal, false);
  }

  task<bool> jump(const position& later) override {
    if (!std::exchange(tried_, true)) {
      co_await open_chain();
    }
    if (input_count() == 0) {
      co_return false;
    }
    co_return co_await jump_input(input(), later);
  }

  task<std::uint64_t> pass_over(std::uint64_t count) override {
    if (input_count() == 0) {
      co_return 0;
    }
    co_return co_await input().skip(count);
  }

  shared_recipe chain_;
  bool tried_ = false;
};

}  // namespace

void note_refusal(const stage_recipe& chain, stream_context& context) noexcept {
  if (chain.refusal != nullptr) {
    context.late_refusal.store(chain.refusal);
  } else if (chain.varies) {
    context.late_refusal.store(
        "a reader within interleave, flat_map or shard_lanes has a merge or a batch with a "
        ".timeout, which gives other elements each time; move that stage after them");
  } else if (chain.forgets_start) {
    context.late_refusal.store(
        "a resume opens the readers within interleave, flat_map or shard_lanes anew, and the start "
        "of a followed file may be gone by then; join followed files with merge");
  }
}

std::unique_ptr<stage> open_inner_reader(const opening& how, std::uint64_t window,
                                         std::shared_ptr<time_account> time) {
  note_refusal(*how.recipe, *how.context);
  if (how.recipe->reweighs != reweighing::none) {
    how.context->late_refusal.store(
        "a reader within interleave or flat_map has a mix with .weights_may_change; move the mix "
        "after the interleave or flat_map");
  }
  if (window == 0) {
    return std::make_unique<prepared_stage>(how, how.recipe);
  }
  stage_recipe lazy("", *how.recipe->type, {});
  lazy.open = opener<prepared_stage>(how.recipe);
  return open_read_ahead(
      how, how.inner(share(std::move(lazy)), how.from),
      {.window = window, .most_bytes = lane_bytes, .input_time = std::move(time)}, true);
}

std::uint64_t inner_chain::digest() {
  if (const std::uint64_t changes = sizes->changes(); !known_digest_ || changes != known_changes_) {
    std::uint64_t all = 0;
    for (const std::string& line : fingerprint(*recipe, *sizes)) {
      all = detail::digest(without_function(line), all);
    }
    known_digest_ = all;
    known_changes_ = changes;
  }
  return *known_digest_;
}

}  // namespace levada::detail
