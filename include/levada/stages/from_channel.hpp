#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <levada/channel/channel.hpp>
#include <levada/channel/select.hpp>
#include <levada/reader/reader.hpp>

namespace levada {
namespace detail {

/// A receiver, less its type.
class channel_source {
 public:
  virtual ~channel_source() = default;

  /// Appends from 1 to `demand` elements, or none once the channel has ended or `stop` has closed.
  virtual task<void> receive(run& out, std::size_t demand, const receiver<char>& stop) = 0;
  /// Appends up to `demand` of the elements that are there.
  virtual void take_buffered(run& out, std::size_t demand) = 0;
  [[nodiscard]] virtual channel_end& end() noexcept = 0;
};

template <class T>
class typed_channel_source final : public channel_source {
 public:
  explicit typed_channel_source(receiver<T> source) noexcept : source_(std::move(source)) {}

  task<void> receive(run& out, std::size_t demand, const receiver<char>& stop) override {
    auto outcome = co_await levada::select(source_.receive(), stop.receive());
    if (auto& received = std::get<0>(outcome); received && *received) {
      out.emplace<T>(std::move(**received));
      take_buffered(out, demand - 1);
    }
  }

  void take_buffered(run& out, std::size_t demand) override {
    for (; demand != 0; --demand) {
      auto received = source_.try_receive();
      if (!received) {
        return;
      }
      out.emplace<T>(std::move(*received));
    }
  }

  [[nodiscard]] channel_end& end() noexcept override { return source_; }

 private:
  receiver<T> source_;
};

shared_recipe from_channel_recipe(const run_type& type, std::unique_ptr<channel_source> source);

}  // namespace detail

/// What `source` receives, until its channel closes or fails. A live source: it takes only what is
/// asked for, can be opened once, and refuses checkpoints. The stream takes the receiver over, so
/// leaving the stream drops it.
///
/// At `drain()`, the channel's only receiver closes it and lets the buffered elements flow out.
/// One of several leaves them to the others.
template <class T>
reader<T> from_channel(receiver<T> source) {
  return detail::reader_of<T>(detail::from_channel_recipe(
      detail::run_type_of<T>,
      std::make_unique<detail::typed_channel_source<T>>(std::move(source))));
}

}  // namespace levada
