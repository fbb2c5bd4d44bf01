#include <algorithm>
#include <mutex>

#include <levada/base/detail/fork.hpp>
#include <levada/reader/detail/context.hpp>
#include <levada/reader/detail/stage.hpp>
#include <levada/stages/cache.hpp>

namespace levada::detail {
namespace {

struct cached_pass {
  run elements;
  std::uint64_t bytes = 0;
};

/// What all the streams of one `cache` share.
class cache_store {
 public:
  [[nodiscard]] std::shared_ptr<const cached_pass> get() {
    const std::lock_guard lock(mutex_);
    return pass_;
  }

  void offer(std::shared_ptr<const cached_pass> pass) {
    const std::lock_guard lock(mutex_);
    if (!pass_) {
      pass_ = std::move(pass);
    }
  }

 private:
  fork_safe_mutex mutex_;
  std::shared_ptr<const cached_pass> pass_;
};

/// Its positions are bare counts, which the input understands too.
class cached_stage final : public stage {
 public:
  cached_stage(const opening& how, std::shared_ptr<const cached_pass> pass, copier copy)
      : stage(how),
        pass_(std::move(pass)),
        copy_(copy),
        next_(std::min(how.from.ordinal, pass_->elements.size())),
        memory_(context().memory) {
    memory_.set(pass_->bytes);
    arrive();
  }

 private:
  task<void> produce(run& out, std::size_t demand) override {
    std::size_t count = draining() ? 0 : std::min(demand, pass_->elements.size() - next_);
    while (count > 1 && pass_->elements.bytes(next_, count) > out.byte_limit()) {
      count /= 2;
    }
    try {
      copy_(pass_->elements, next_, count, out);
    } catch (...) {
      next_ += out.size() + 1;
      throw;
    }
    next_ += count;
    co_return;
  }

  task<std::uint64_t> pass_over(std::uint64_t count) override {
    const std::uint64_t passed = std::min(count, pass_->elements.size() - next_);
    next_ += passed;
    co_return passed;
  }

  std::shared_ptr<const cached_pass> pass_;
  copier copy_;
  std::size_t next_;
  memory_share memory_;
};

class caching_stage final : public transparent_stage {
 public:
  caching_stage(const opening& how, std::shared_ptr<cache_store> store, copier copy)
      : transparent_stage(how, at_epoch_zero(how.passed_on())),
        store_(std::move(store)),
        copy_(copy),
        kept_(*recipe().type),
        keeping_(how.from.ordinal == 0),
        memory_(context().memory) {}

 private:
  static opening at_epoch_zero(opening input_how) {
    input_how.path = epoch_path(0);
    input_how.lane_key = 0;  // Any lane may be the one that fills it.
    input_how.counted_on = true;
    return input_how;
  }

  task<void> produce(run& out, std::size_t demand) override {
    const bool more = co_await input().fill(demand);
    if (keeping_ && (kept_.size() != input().ordinal() || context().draining())) {
      keeping_ = false;  // An element has failed, or the end is not the real one.
      kept_.clear();
      memory_.set(0);
    }
    take(std::min(demand, input().ready().size()), out);
    if (keeping_ && more) {
      memory_.require(memory_.bytes() + out.bytes(), "cache");
    } else if (keeping_) {
      auto pass = std::make_shared<cached_pass>(cached_pass{std::move(kept_), memory_.bytes()});
      store_->offer(std::move(pass));
    }
  }

  /// Hands on `count` elements. One that is to be kept, but cannot be copied, fails in its place.
  void take(std::size_t count, run& out) {
    run& in = input().ready();
    if (keeping_ && count != 0) {
      kept_.room(count);
      const std::size_t before = kept_.size();
      try {
        copy_(in, 0, count, kept_);
      } catch (...) {
        in.move_to(out, kept_.size() - before);
        in.drop(1);
        throw;
      }
    }
    in.move_to(out, count);
  }

  task<std::uint64_t> pass_over(std::uint64_t count) override {
    if (keeping_) {
      co_return 0;
    }
    co_return co_await input().skip(count);
  }

  std::shared_ptr<cache_store> store_;
  copier copy_;
  run kept_;
  bool keeping_;
  memory_share memory_;
};

}  // namespace

shared_recipe cache_recipe(const shared_recipe& input, copier copy) {
  stage_recipe made("cache", input);
  made.keep_index_and_size();
  made.indexed = false;
  made.has_calls = false;
  made.open = [store = std::make_shared<cache_store>(),
               copy](const opening& how) -> std::unique_ptr<stage> {
    if (std::shared_ptr<const cached_pass> pass = store->get()) {
      return std::make_unique<cached_stage>(how, std::move(pass), copy);
    }
    return std::make_unique<caching_stage>(how, store, copy);
  };
  return share(std::move(made));
}

}  // namespace levada::detail
