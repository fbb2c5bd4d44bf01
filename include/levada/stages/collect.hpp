#pragma once

#include <functional>
#include <utility>
#include <vector>

#include <levada/reader/reader.hpp>

namespace levada {

/// All the remaining elements. The stream is closed before it returns or throws.
template <class T>
task<std::vector<T>> collect(stream<T> source) {
  std::vector<T> all;
  const std::function<task<bool>(detail::run&)> take = [&all](detail::run& ready) -> task<bool> {
    while (!ready.empty()) {
      all.push_back(ready.take<T>());
    }
    co_return true;
  };
  co_await detail::consume_runs(detail::stream_access::core(source), take);
  co_return std::move(all);
}

/// All the elements of epoch 0.
template <class T>
task<std::vector<T>> collect(reader<T> source) {
  return levada::collect(source.open());
}

}  // namespace levada
