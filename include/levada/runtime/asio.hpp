#pragma once

// The bridges between Levada and Boost.Asio. This is the only public header that includes Asio.
// With it, an `asio::awaitable<T>` is accepted wherever a `levada::task<T>` is.

#include <atomic>
#include <concepts>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/buffer.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>

#include <levada/async/detail/event.hpp>
#include <levada/async/detail/task_fiber.hpp>
#include <levada/async/task.hpp>
#include <levada/reader/reader.hpp>
#include <levada/runtime/runtime.hpp>

// These settings of Asio change its objects, which the library and the program share. If the two
// were built with different ones, the linker says so, where the program would hang or crash.
#if defined(BOOST_ASIO_ENABLE_HANDLER_TRACKING)
#define LEVADA_ASIO_ABI [[gnu::abi_tag("asio_handler_tracking")]]
#elif !defined(BOOST_ASIO_HAS_EPOLL)
#define LEVADA_ASIO_ABI [[gnu::abi_tag("asio_without_epoll")]]
#else
#define LEVADA_ASIO_ABI
#endif

namespace levada {

/// A runtime that starts no threads for tasks, but runs them on those that run `context`, which
/// must outlive it. `options.threads` says how many of them tasks may take at once. The runtime
/// keeps `context.run()` from returning only while it has something to do.
[[nodiscard]] LEVADA_ASIO_ABI runtime adopt(boost::asio::io_context& context,
                                            runtime_options options = {});

struct use_task_t {};

/// The completion token that makes an Asio operation a `levada::task`. A leading error code or
/// exception is thrown; of the other results, one is given as it is and several as a tuple.
/// Where an operation's signatures give different types, the task gives a variant of them.
/// Cancelling the task cancels the operation, and waits for it: if it succeeded all the same, the
/// task gives its result, and otherwise throws `cancelled`.
inline constexpr use_task_t use_task;

namespace detail {

/// Throws `usage_error` for a simulation.
LEVADA_ASIO_ABI boost::asio::io_context& context_of(executor& runner);

/// One Asio operation that a task waits for. Its start, its handlers and its cancellation all run
/// on a strand of its own, because Asio's cancellation is not safe across threads.
class LEVADA_ASIO_ABI asio_operation : public std::enable_shared_from_this<asio_operation> {
 public:
  using strand = boost::asio::strand<boost::asio::io_context::executor_type>;

  /// Throws `cancelled` if `waiting` is.
  explicit asio_operation(fiber& waiting);

  template <class Initiate>
  void start(Initiate& initiate) {
    boost::asio::dispatch(strand_, [this, &initiate] {
      try {
        initiate();
      } catch (...) {
        start_failure_ = std::current_exception();
      }
      started_.set();
    });
  }

  /// Waits until the handler has been called. Throws if it never will be.
  task<void> join();

  /// From the handler, or from its destructor if it was not `called`.
  void finish(bool called) noexcept;

  void throw_if_failed(const boost::system::error_code& code) const;
  void throw_if_failed(const std::exception_ptr& failure) const;

  [[nodiscard]] const strand& get_executor() const noexcept { return strand_; }
  [[nodiscard]] boost::asio::cancellation_slot slot() noexcept { return signal_.slot(); }

 private:
  strand strand_;
  boost::asio::cancellation_signal signal_;
  event started_;
  event finished_;
  std::exception_ptr start_failure_;
  std::atomic<bool> over_{false};
  bool called_ = false;
  bool cancelling_ = false;
};

/// `List`, and after it each of `More` that it lacks.
template <class List, class... More>
struct with_distinct {
  using type = List;
};
template <class... Have, class Next, class... More>
struct with_distinct<std::variant<Have...>, Next, More...>
    : with_distinct<std::conditional_t<(std::is_same_v<Have, Next> || ...), std::variant<Have...>,
                                       std::variant<Have..., Next>>,
                    More...> {};

template <class Return, class... Results>
std::tuple<std::decay_t<Results>...> results_of(Return (*signature)(Results...));

/// What a handler may be called with: a variant with a tuple for each signature.
template <class... Signatures>
using completion =
    typename with_distinct<std::variant<>,
                           decltype(detail::results_of(std::declval<Signatures*>()))...>::type;

/// A handler's call operator for one signature.
template <class Handler, class Results>
struct handler_call;
template <class Handler, class... Results>
struct handler_call<Handler, std::tuple<Results...>> {
  void operator()(Results... results) {
    static_cast<Handler&>(*this).complete(std::tuple<Results...>(std::move(results)...));
  }
};

template <class... Ways>
class task_handler : public handler_call<task_handler<Ways...>, Ways>... {
 public:
  using executor_type = asio_operation::strand;
  using cancellation_slot_type = boost::asio::cancellation_slot;
  using handler_call<task_handler, Ways>::operator()...;

  task_handler(std::shared_ptr<asio_operation> operation,
               std::optional<std::variant<Ways...>>& results) noexcept
      : operation_(std::move(operation)), results_(&results) {}
  /// Asio may ask a handler for its executor after moving from it, so the operation is shared.
  task_handler(task_handler&& other) noexcept
      // NOLINTNEXTLINE(performance-move-constructor-init)
      : operation_(other.operation_), results_(std::exchange(other.results_, nullptr)) {}
  task_handler& operator=(task_handler&&) = delete;
  ~task_handler() {
    if (results_ != nullptr) {
      operation_->finish(false);
    }
  }

  [[nodiscard]] executor_type get_executor() const noexcept { return operation_->get_executor(); }
  [[nodiscard]] cancellation_slot_type get_cancellation_slot() const noexcept {
    return operation_->slot();
  }

  template <class Way>
  void complete(Way results) {
    results_->emplace(std::in_place_type<Way>, std::move(results));
    results_ = nullptr;
    operation_->finish(true);
  }

 private:
  std::shared_ptr<asio_operation> operation_;
  std::optional<std::variant<Ways...>>* results_;  ///< Null once moved from or called.
};

template <class T>
concept asio_failure =
    std::same_as<T, boost::system::error_code> || std::same_as<T, std::exception_ptr>;

template <class Way>
concept may_fail = std::tuple_size_v<Way> != 0 && asio_failure<std::tuple_element_t<0, Way>>;

/// What a task gives for the `values` that follow an operation's error. It moves from them.
template <class... Values>
auto asio_values(Values&... values) {
  if constexpr (sizeof...(Values) == 1) {
    return std::get<0>(std::tuple<Values...>(std::move(values)...));
  } else if constexpr (sizeof...(Values) > 1) {
    return std::tuple<Values...>(std::move(values)...);
  }
}

template <class... Results>
auto asio_outcome(const asio_operation& operation, std::tuple<Results...>& results) {
  if constexpr (sizeof...(Results) != 0) {
    return std::apply(
        [&]<class First>(First& first, auto&... rest) {
          if constexpr (asio_failure<First>) {
            operation.throw_if_failed(first);
            return detail::asio_values(rest...);
          } else {
            return detail::asio_values(first, rest...);
          }
        },
        results);
  }
}

template <class Way>
using value_of =
    decltype(detail::asio_outcome(std::declval<asio_operation&>(), std::declval<Way&>()));

template <class T>
using or_monostate = std::conditional_t<std::is_void_v<T>, std::monostate, T>;

[[noreturn]] void throw_neither_value_nor_error();

template <class Completion>
struct task_initiation;

template <class... Ways>
struct task_initiation<std::variant<Ways...>> {
  /// Beside signatures that have no error, one that has nothing else is how the operation fails.
  template <class Way>
  static constexpr bool only_fails = may_fail<Way> && std::tuple_size_v<Way> == 1 &&
                                     sizeof...(Ways) > 1 && (int{may_fail<Ways>} + ...) == 1;

  template <class... Values>
  static auto choose_value(std::tuple<Values...>* /*values*/) {
    using several = typename with_distinct<std::variant<>, or_monostate<value_of<Values>>...>::type;
    if constexpr (std::variant_size_v<several> == 1) {
      return std::type_identity<value_of<std::tuple_element_t<0, std::tuple<Values...>>>>();
    } else {
      return std::type_identity<several>();
    }
  }

  using successes = decltype(std::tuple_cat(
      std::declval<std::conditional_t<only_fails<Ways>, std::tuple<>, std::tuple<Ways>>>()...));
  using value = typename decltype(choose_value(static_cast<successes*>(nullptr)))::type;

  template <class Way>
  static value give(const asio_operation& operation, Way& results) {
    if constexpr (only_fails<Way>) {
      detail::asio_outcome(operation, results);
      throw_neither_value_nor_error();
    } else if constexpr (std::is_same_v<value, value_of<Way>>) {
      return detail::asio_outcome(operation, results);
    } else if constexpr (std::is_void_v<value_of<Way>>) {
      detail::asio_outcome(operation, results);
      return std::monostate();
    } else {
      return value(std::in_place_type<value_of<Way>>, detail::asio_outcome(operation, results));
    }
  }

  template <class Initiation, class... Arguments>
  static task<value> run(Initiation initiation, Arguments... arguments) {
    fiber& self = co_await this_fiber();
    const auto operation = std::make_shared<asio_operation>(self);
    std::optional<std::variant<Ways...>> results;
    auto initiate = [&] {
      std::move(initiation)(task_handler<Ways...>(operation, results), std::move(arguments)...);
    };
    operation->start(initiate);
    co_await operation->join();
    const auto outcome = [&](auto& way) -> value { return give(*operation, way); };
    co_return std::visit(outcome, results.value());
  }
};

#if defined(BOOST_ASIO_HAS_CO_AWAIT)

/// `co_spawn` would need a default value to pass beside an exception.
template <class T, class Executor>
boost::asio::awaitable<void, Executor> store_in_asio(boost::asio::awaitable<T, Executor> work,
                                                     std::optional<T>& slot) {
  slot.emplace(co_await std::move(work));
}

/// The coroutine shares the operation's strand, so its cancellation cannot overlap its steps.
struct spawn_on_strand {
  template <class Handler, class Executor>
  void operator()(Handler handler, boost::asio::awaitable<void, Executor> work) const {
    const asio_operation::strand home = handler.get_executor();
    boost::asio::co_spawn(home, std::move(work), std::move(handler));
  }
};

/// What makes an `asio::awaitable` a task. `from_asio` finds it.
template <class T, class Executor>
task<T> run_in_asio(asio_bridge /*tag*/, boost::asio::awaitable<T, Executor> work) {
  static_assert(std::is_convertible_v<asio_operation::strand, Executor>,
                "an asio::awaitable runs on a strand, so it must have the default executor type; "
                "otherwise pass asio::co_spawn(executor, coroutine, levada::use_task)");
  if (!work.valid()) {
    throw_empty_task();
  }
  using spawned = task_initiation<completion<void(std::exception_ptr)>>;
  if constexpr (std::is_void_v<T>) {
    task<void> running = spawned::run(spawn_on_strand(), std::move(work));
    co_await running;
  } else {
    std::optional<T> slot;
    task<void> running =
        spawned::run(spawn_on_strand(), detail::store_in_asio(std::move(work), slot));
    co_await running;
    co_return std::move(slot.value());
  }
}

#endif

/// `failure`, with a cancellation put as Asio puts it.
std::exception_ptr in_asio_terms(std::exception_ptr failure);

template <class T>
struct run_signature {
  using type = void(std::exception_ptr, T);
};
template <>
struct run_signature<void> {
  using type = void(std::exception_ptr);
};

/// Awaits `work`, and posts its outcome to `handler`. The `guards` keep executors running.
template <class T, class Handler, class Guard, class... Guards>
task<void> run_and_post(task<T> work, Handler handler, Guard guard, Guards... /*guards*/) {
  std::exception_ptr failure;
  std::optional<std::conditional_t<std::is_void_v<T>, std::tuple<>, T>> value;
  try {
    if constexpr (std::is_void_v<T>) {
      co_await work;
    } else {
      value.emplace(co_await work);
    }
  } catch (...) {
    failure = std::current_exception();
  }
  boost::asio::post(guard.get_executor(), [handler = std::move(handler),
                                           failure = detail::in_asio_terms(std::move(failure)),
                                           value = std::move(value)]() mutable {
    boost::asio::get_associated_cancellation_slot(handler).clear();
    if constexpr (std::is_void_v<T>) {
      static_cast<void>(value);
      std::move(handler)(std::move(failure));
    } else {
      std::move(handler)(std::move(failure), value ? std::move(*value) : T());
    }
  });
}

struct initiate_run {
  using executor_type = boost::asio::io_context::executor_type;

  /// Tokens that keep a timer, such as `cancel_after`, ask for it.
  [[nodiscard]] executor_type get_executor() const noexcept { return home; }

  template <class Handler, class T>
  void operator()(Handler handler, executor* runner, task<T> work) const {
    auto slot = boost::asio::get_associated_cancellation_slot(handler);
    auto guard = boost::asio::make_work_guard(boost::asio::get_associated_executor(handler, home));
    const std::shared_ptr<task_fiber> running =
        detach(*runner, detail::run_and_post(std::move(work), std::move(handler), std::move(guard),
                                             boost::asio::make_work_guard(home)));
    if (slot.is_connected()) {
      slot.assign([running](boost::asio::cancellation_type type) {
        // A task may have done part of its work, which only a terminal cancellation allows.
        if ((type & boost::asio::cancellation_type::terminal) !=
            boost::asio::cancellation_type::none) {
          running->cancel();
        }
      });
    }
    running->start();
  }

  executor_type home;
};

template <class Operation>
task<await_result<Operation>> await_in_task(Operation operation) {
  co_return co_await std::move(operation);
}

}  // namespace detail

/// Runs `work` on `runner` as an Asio operation, for any completion token. The signature is
/// `void(std::exception_ptr, T)`, without `T` for `task<void>`. A terminal cancellation of the
/// operation cancels the task, as does the runtime's end; that arrives as `operation_aborted`.
template <class T, class Token>
auto async_run(runtime& runner, task<T> work, Token&& token) {
  static_assert(std::is_void_v<T> || std::is_default_constructible_v<T>,
                "async_run needs a default value to pass beside an exception; "
                "let the task give a std::optional");
  return boost::asio::async_initiate<Token, typename detail::run_signature<T>::type>(
      detail::initiate_run{detail::context_of(runner.executor()).get_executor()}, token,
      &runner.executor(), std::move(work));
}

/// The same for anything else that a task can await, such as `stream.next()` or a `receive`.
/// What the operation refers to, such as its stream or a value to send, must live until it ends.
template <detail::awaitable Operation, class Token>
  requires(!detail::is_task<Operation>)
auto async_run(runtime& runner, Operation operation, Token&& token) {
  return levada::async_run(runner, detail::await_in_task(std::move(operation)),
                           std::forward<Token>(token));
}

}  // namespace levada

// Asio takes the `&` or `&&` off a signature that has one, and then comes back here.
template <class... Signatures>
  requires(std::is_pointer_v<std::add_pointer_t<Signatures>> && ...)
class boost::asio::async_result<levada::use_task_t, Signatures...> {
  using initiation = levada::detail::task_initiation<levada::detail::completion<Signatures...>>;

 public:
  using return_type = levada::task<typename initiation::value>;

  template <class Initiation, class... Arguments>
  static return_type initiate(Initiation start, levada::use_task_t /*token*/,
                              Arguments... arguments) {
    return initiation::run(std::move(start), std::move(arguments)...);
  }
};

namespace levada {
namespace detail {

/// A socket's `async_read_some`, less its type.
using socket_read = std::function<task<std::size_t>(std::span<char>)>;

shared_recipe socket_recipe(socket_read read);

}  // namespace detail

/// The bytes that arrive on `socket`, in chunks, until the peer stops sending: for `streamed`.
/// Anything with Asio's `async_read_some` will do, such as a TLS stream. A failed read is an
/// `io_error`. It is a live source: it reads only when asked, can be opened once, and refuses
/// checkpoints. A drain leaves what has not been read in the socket.
///
/// A socket that is moved in is closed when the stream ends. Any other stays open, and must live
/// until the stream has ended or its `close()` has been awaited.
template <class Socket>
reader<std::string> from_socket(Socket&& socket) {
  using plain = std::remove_reference_t<Socket>;
  std::shared_ptr<plain> kept;
  if constexpr (std::is_lvalue_reference_v<Socket>) {
    kept = std::shared_ptr<plain>(std::shared_ptr<void>(), std::addressof(socket));
  } else {
    kept = std::make_shared<plain>(std::forward<Socket>(socket));
  }
  return detail::reader_of<std::string>(
      detail::socket_recipe([kept = std::move(kept)](std::span<char> into) -> task<std::size_t> {
        return kept->async_read_some(boost::asio::buffer(into.data(), into.size()), use_task);
      }));
}

}  // namespace levada
