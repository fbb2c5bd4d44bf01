#pragma once

#include <functional>
#include <utility>
#include <vector>

#include <levada/reader/reader.hpp>

namespace levada {
namespace detail {

/// `Stream` is a `stream<T>`, or a reference to one.
template <class T, class Stream>
task<std::vector<T>> collect_from(Stream source) {
  std::vector<T> all;
  const std::function<task<bool>(run&)> take = [&all](run& ready) -> task<bool> {
    while (!ready.empty()) {
      all.push_back(ready.take<T>());
    }
    co_return true;
  };
  co_await detail::consume_runs(stream_access::core(source), take);
  co_return std::move(all);
}

}  // namespace detail

/// All the remaining elements. The stream is closed before it returns or throws.
template <class T>
task<std::vector<T>> collect(stream<T>&& source) {
  return detail::collect_from<T, stream<T>>(std::move(source));
}

/// The same from a stream that stays the caller's, for `drain`, `stats` and `checkpoint`.
template <class T>
task<std::vector<T>> collect(stream<T>& source) {
  return detail::collect_from<T, stream<T>&>(source);
}

/// All the elements of epoch 0.
template <class T>
task<std::vector<T>> collect(reader<T> source) {
  return levada::collect(source.open());
}

}  // namespace levada
