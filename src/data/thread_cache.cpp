// What each thread keeps so that making and freeing a record takes no lock and no atomic operation:
// free blocks, shares in the schemas that it meets, and the schemas that follow from those.

#include "data/thread_cache.hpp"

#include <array>
#include <functional>
#include <memory>
#include <new>

#include <levada/base/detail/fork.hpp>
#include <levada/base/random.hpp>
#include <levada/data/detail/record_layout.hpp>

#include "data/record_pool.hpp"
#include "data/support.hpp"

namespace levada::detail {
namespace {

constexpr std::size_t shares_at_a_time = 1U << 16U;

class thread_cache {
 public:
  thread_cache() = default;
  thread_cache(const thread_cache&) = delete;
  thread_cache& operator=(const thread_cache&) = delete;
  ~thread_cache() {
    for (share_reserve& reserve : reserves_) {
      reserve.switch_to(nullptr);
    }
  }

  void retain(const schema_data* data) noexcept {
    share_reserve& reserve = reserve_for(data);
    if (reserve.shares <= 1) [[unlikely]] {
      data->owners.fetch_add(shares_at_a_time, std::memory_order_relaxed);  // the caller has one
      reserve.shares += shares_at_a_time;
    }
    --reserve.shares;
  }

  void release(const schema_data* data) noexcept { ++reserve_for(data).shares; }

  block_cache& blocks() noexcept { return blocks_; }

  /// The schema that `from` becomes with the field `name` of `type`, or for no type without it.
  const schema& transition(const schema& from, std::string_view name, const column_type* type) {
    const std::size_t hash = std::hash<std::string_view>{}(name) + hash_of(from.data());
    schema_transition& known = transitions_[hash % transitions_.size()];
    const bool same_type = type != nullptr ? known.type == *type : !known.type.has_value();
    if (!known.to || known.from != from || known.name != name || !same_type) {
      known = {from, std::string(name), type != nullptr ? std::optional(*type) : std::nullopt,
               type != nullptr ? from.with({std::string(name), *type}) : from.without(name)};
    }
    return *known.to;  // NOLINT(bugprone-unchecked-optional-access): set just above
  }

 private:
  /// Holds at least one share between calls, so `data` stays valid.
  struct share_reserve {
    const schema_data* data = nullptr;
    std::size_t shares = 0;

    void switch_to(const schema_data* next) noexcept {
      if (data != nullptr) {
        drop_schema_shares(data, shares);
      }
      *this = {next, 0};
    }
  };

  struct schema_transition {
    schema from;
    std::string name;
    std::optional<column_type> type;
    std::optional<schema> to;
  };

  static std::size_t hash_of(const schema_data* data) noexcept {
    return (std::bit_cast<std::uintptr_t>(data) * golden_ratio) >> 40U;
  }

  share_reserve& reserve_for(const schema_data* data) noexcept {
    share_reserve& reserve = reserves_[hash_of(data) % reserves_.size()];
    if (reserve.data != data) [[unlikely]] {
      reserve.switch_to(data);
    }
    return reserve;
  }

  block_cache blocks_;
  std::array<share_reserve, 64> reserves_;
  std::array<schema_transition, 128> transitions_;
};

constinit thread_local thread_cache* own_cache = nullptr;
constinit thread_local bool cache_was_opened = false;

[[maybe_unused]] const bool depot_survives_fork =
    on_fork([] { depot_lock.lock(); }, [] { depot_lock.unlock(); },
            [] {
              shared_depot.keep_only(own_cache != nullptr ? &own_cache->blocks() : nullptr);
              depot_lock.unlock();
            });

/// Other threads follow at their next record, since only its own thread may touch a cache.
[[gnu::noinline]] void resize_record_pools() noexcept {
  shared_depot.resize();
  if (own_cache != nullptr) {
    own_cache->blocks().resize();
  }
}

[[gnu::noinline]] thread_cache* open_cache() noexcept {
  struct closer {
    closer() = default;
    closer(const closer&) = delete;
    closer& operator=(const closer&) = delete;
    ~closer() { delete std::exchange(own_cache, nullptr); }
  };
  if (!std::exchange(cache_was_opened, true)) {
    static thread_local const closer at_thread_exit;
    own_cache = new (std::nothrow) thread_cache;
    set_record_pool_resizer(&resize_record_pools);
    resize_record_pools();
  }
  return own_cache;
}

/// Null once the thread has begun to exit. Its callers are never inlined, because a coroutine may
/// keep a thread-local's address across a suspension.
thread_cache* current_cache() noexcept { return own_cache != nullptr ? own_cache : open_cache(); }

}  // namespace

[[gnu::noinline]] void retain_schema(const schema_data* data) noexcept {
  if (thread_cache* const cache = current_cache()) {
    cache->retain(data);
  } else {
    data->owners.fetch_add(1, std::memory_order_relaxed);  // the caller has a share
  }
}

[[gnu::noinline]] void release_schema(const schema_data* data) noexcept {
  if (thread_cache* const cache = current_cache()) {
    cache->release(data);
  } else {
    drop_schema_shares(data, 1);
  }
}

[[gnu::noinline]] record_block* allocate_record(const schema& layout, std::size_t size) {
  if (size > largest_small_record) [[unlikely]] {
    return allocate_large_record(layout, size);
  }
  thread_cache* const cache = current_cache();
  void* const memory = cache != nullptr ? cache->blocks().take(size) : new_block(size);
  return new (memory) record_block{layout, size};
}

[[gnu::noinline]] void destroy_record(record_block* block) noexcept {
  if (block->layout.data()->has_objects) [[unlikely]] {
    for_each_object_field(*block, object_box::release);
  }
  const std::size_t size = block->size;
  if (size > largest_small_record) [[unlikely]] {
    free_large_record(block);
    return;
  }
  std::destroy_at(block);
  if (thread_cache* const cache = current_cache()) {
    cache->blocks().give(block, size);
  } else {
    ::operator delete(block);
  }
}

[[gnu::noinline]] schema cached_schema_with(const schema& from, std::string_view name,
                                            const column_type& type) {
  thread_cache* const cache = current_cache();
  return cache != nullptr ? cache->transition(from, name, &type)
                          : from.with({std::string(name), type});
}

[[gnu::noinline]] schema cached_schema_without(const schema& from, std::string_view name) {
  thread_cache* const cache = current_cache();
  return cache != nullptr ? cache->transition(from, name, nullptr) : from.without(name);
}

std::size_t record_depot_bytes() noexcept { return shared_depot.bytes(); }

[[gnu::noinline]] std::size_t thread_magazine_bytes() noexcept {
  return own_cache != nullptr ? own_cache->blocks().bytes() : 0;
}

}  // namespace levada::detail
