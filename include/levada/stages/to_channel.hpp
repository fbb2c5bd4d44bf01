#pragma once

#include <exception>
#include <functional>
#include <utility>

#include <levada/channel/channel.hpp>
#include <levada/reader/reader.hpp>

namespace levada {

/// Sends each remaining element, until the stream ends or the channel is closed, and then drops
/// `target`. The stream's error fails the channel, and is thrown here too.
/// The stream is closed before this returns or throws.
template <class T>
task<void> to_channel(stream<T> source, sender<T> target) {
  const std::function<task<bool>(detail::run&)> send = [&target](detail::run& ready) -> task<bool> {
    const std::size_t sent = co_await target.send_many(ready.view<T>());
    ready.drop(sent);
    co_return !target.closed();
  };
  try {
    co_await detail::consume_runs(detail::stream_access::core(source), send);
  } catch (...) {
    // Also for a cancellation: receivers must not take a part of the stream for the whole.
    target.fail(std::current_exception());
    throw;
  }
}

/// The same for all the elements of epoch 0.
template <class T>
task<void> to_channel(reader<T> source, sender<T> target) {
  return levada::to_channel(source.open(), std::move(target));
}

}  // namespace levada
