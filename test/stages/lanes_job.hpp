#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "stages/stages_test.hpp"

namespace levada::test {

/// All the ranks of a job that reads batches from `shard_lanes`, in one process.
class lanes_job {
 public:
  using reader_maker = std::function<number_reader(std::uint64_t rank, std::uint64_t world)>;

  lanes_job(const reader_maker& make, std::uint64_t world, std::uint64_t batch_size,
            const std::optional<checkpoint>& from) {
    for (std::uint64_t rank = 0; rank < world; ++rank) {
      const reader<numbers> batches = make(rank, world) | levada::batch(batch_size);
      ranks_.push_back(
          (world % 2 == 0 ? batches | levada::prefetch(2) : batches).open({.from = from}));
    }
  }

  /// Each rank's next batch, which is empty after its end.
  task<std::vector<numbers>> step() {
    std::vector<numbers> batches;
    for (stream<numbers>& each : ranks_) {
      const std::optional<numbers> batch = co_await each.next();
      batches.push_back(batch.value_or(numbers()));
    }
    co_return batches;
  }

  /// Appends the elements of the next steps, in the global order.
  task<void> read(std::size_t steps, numbers& all) {
    for (; steps != 0; --steps) {
      const std::vector<numbers> batches = co_await step();
      for (std::size_t row = 0; row < batches.front().size(); ++row) {
        for (const numbers& batch : batches) {
          all.push_back(batch.at(row));
        }
      }
    }
  }

  /// By way of their text, and the last rank's first.
  [[nodiscard]] std::vector<checkpoint> checkpoints() const {
    std::vector<checkpoint> all;
    for (const stream<numbers>& each : ranks_) {
      all.insert(all.begin(), checkpoint::parse(each.checkpoint().to_string()));
    }
    return all;
  }

  [[nodiscard]] checkpoint merged() const {
    return checkpoint::parse(checkpoint::merge(checkpoints()).to_string());
  }

  task<void> close() {
    for (stream<numbers>& each : ranks_) {
      co_await each.close();
    }
  }

 private:
  std::vector<stream<numbers>> ranks_;
};

}  // namespace levada::test
