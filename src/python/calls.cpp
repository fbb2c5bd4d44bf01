#include "python/calls.hpp"

#include <ctime>

#include <levada/async/time.hpp>
#include <levada/base/random.hpp>

#include "python/errors.hpp"

namespace levada::python {
namespace {

/// What the event loop calls when it has awaited a result.
class completion {
 public:
  explicit completion(std::shared_ptr<call_series> series) noexcept : series_(std::move(series)) {}
  completion(completion&&) noexcept = default;
  completion& operator=(completion&&) = delete;
  ~completion() {
    if (series_ && !is_exiting()) {
      const nb::error_scope pending;
      (*this)(nb::none(), nb::handle());
    }
  }

  void operator()(nb::handle result, nb::handle exception) noexcept {
    if (const std::shared_ptr<call_series> series = std::exchange(series_, nullptr)) {
      series->complete(result, exception);
    }
  }

 private:
  std::shared_ptr<call_series> series_;
};

bool must_be_awaited(nb::handle result) noexcept {
  const PyAsyncMethods* const methods = Py_TYPE(result.ptr())->tp_as_async;
  return methods != nullptr && methods->am_await != nullptr;
}

class ruled_calls final : public element_calls {
 public:
  struct settings {
    user_function function;
    result_rule rule;
    result_types types;
    bool (*needs_call)(const item&);
  };

  explicit ruled_calls(std::shared_ptr<const settings> given)
      : element_calls(given->function, given->types), given_(std::move(given)) {}

  static task<void> work(std::shared_ptr<const settings> given, detail::run& in, detail::run& out,
                         std::size_t count, const std::uint64_t* keys, detail::call_gate& gate) {
    if (given->needs_call != nullptr) {
      const std::span<const item> elements = in.view<item>().first(count);
      const bool needs = given->needs_call(elements.front());
      count = std::ranges::find(elements, !needs, given->needs_call) - elements.begin();
      if (!needs) {
        in.move_to(out, count);
        co_return;
      }
    }
    task<void> calls = element_calls::run(std::make_shared<ruled_calls>(std::move(given)), in, out,
                                          count, keys, session_of(gate));
    co_await std::move(calls);
  }

 private:
  bool finish(call_context& context, nb::handle result, item& given, detail::run& out) override {
    return given_->rule(context, result, given, out);
  }

  std::shared_ptr<const settings> given_;
};

class single_call final : public call_series {
 public:
  single_call(user_function function, std::function<nb::object(call_context&)> step,
              std::function<void(call_context&, nb::handle)> take)
      : call_series(std::move(function)), step_(std::move(step)), take_(std::move(take)) {}

 private:
  nb::object call_next(call_context& context) override {
    return step_ ? std::exchange(step_, nullptr)(context) : nb::object();
  }
  void take(call_context& context, nb::handle result) override {
    if (take_) {
      take_(context, result);
    }
  }

  std::function<nb::object(call_context&)> step_;
  std::function<void(call_context&, nb::handle)> take_;
};

}  // namespace

user_function::user_function(nb::handle box)
    : reference_(nb::weakref(box)), is_async_(nb::cast<bool>(box.attr("is_async"))) {}

nb::object user_function::box() const {
  nb::object box = reference_.get()();
  if (box.is_none()) {
    throw cancelled();
  }
  return box;
}

std::chrono::nanoseconds series_deadline::now() noexcept {
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

held session_of(const detail::call_gate& gate) {
  return gate.caller ? *static_cast<const held*>(gate.caller.get()) : held();
}

nb::object session_object(const held& session) {
  return session ? nb::borrow(session.get()) : nb::none();
}

task<void> wait_out_grace(detail::event& done) {
  const time_point now = co_await levada::now();
  if (!is_exiting()) {
    co_await detail::event::wait_awaiter(done, {"a Python function to return", {}},
                                         detail::wait_mode::uninterruptible, now + grace);
  }
}

task<void> call_series::run(std::shared_ptr<call_series> self, held session) {
  self->session_ = std::move(session);
  auto job = [self] {
    self->proceed([&](call_context& context) { return self->call_all(context); });
  };
  if (self->function_.is_async()) {
    post_errand(std::move(job));  // Any number may be under way, and none needs a thread.
  } else {
    lease_thread()->post(std::move(job));
  }
  try {
    co_await self->done_.wait("a Python function");
  } catch (const cancelled&) {
    self->stopping_.store(true);
  }
  if (self->stopping_.load()) {
    post_errand([self] {
      if (const held cancel = self->cancel_) {
        call_quietly(cancel.get());
      }
    });
    co_await wait_out_grace(self->done_);
    throw cancelled();
  }
  if (self->failure_) {
    std::rethrow_exception(std::exchange(self->failure_, nullptr));
  }
}

/// `step` gives false if the event loop goes on from there.
template <class Step>
void call_series::proceed(Step step) noexcept {
  call_context context{.box = {}, .function = {}, .to_python = {}, .from_python = importer(types_)};
  const auto attempt = [&](auto action) {
    try {
      try {
        return action();
      } catch (const nb::python_error& raised) {
        const bool may_retry = context.box.is_valid() &&
                               nb::cast<bool>(call(context.box.attr("may_retry"), raised.value()));
        std::rethrow_exception(failure_of(raised.value(), may_retry));
      }
    } catch (...) {
      failure_ = current_failure();
      return true;
    }
  };
  const bool is_over = attempt([&] {
    context.box = function_.box();
    context.function = context.box.attr("function");
    return step(context);
  });
  if (!is_over) {
    return;
  }
  if (context.box.is_valid()) {
    attempt([&] { return conclude(context), true; });
  }
  cancel_ = {};
  done_.set();
}

bool call_series::call_all(call_context& context) {
  while (!stopping_.load(std::memory_order_relaxed) && !is_exiting()) {
    const nb::object result = call_next(context);
    if (!result.is_valid()) {
      return true;
    }
    if (must_be_awaited(result)) {
      const nb::object cancel = support("await_on_loop")(result, session_object(session_),
                                                         nb::cast(completion(shared_from_this())));
      cancel_ = held(cancel);
      if (stopping_.load()) {
        call_quietly(cancel);
      }
      return false;
    }
    take(context, result);
  }
  throw cancelled();
}

void call_series::complete(nb::handle result, nb::handle exception) noexcept {
  proceed([&](call_context& context) {
    if (!exception.is_valid()) {
      support("raise_loop_ended")();
    }
    if (!exception.is_none()) {
      PyErr_SetObject(exception.type().ptr(), exception.ptr());
      throw nb::python_error();
    }
    take(context, result);
    return true;
  });
}

task<void> element_calls::run(std::shared_ptr<element_calls> self, detail::run& in,
                              detail::run& out, std::size_t count, const std::uint64_t* keys,
                              held session) {
  self->count_ = count;
  self->bytes_left_ = out.byte_limit();
  if (keys != nullptr) {
    self->keys_.assign(keys, keys + count);
  }
  self->out_ = detail::run(out.type());
  self->in_ = std::move(in);  // A run's move is a swap.
  std::exception_ptr failure;
  try {
    task<void> calls = call_series::run(self, std::move(session));
    co_await std::move(calls);
  } catch (const cancelled&) {
    throw;
  } catch (...) {
    failure = std::current_exception();
  }
  in = std::move(self->in_);
  self->out_.move_to(out, self->out_.size());
  if (failure) {
    const bool is_of_an_element = self->finished_ < std::max<std::size_t>(self->calls_, 1);
    in.drop(is_of_an_element ? 1 : 0);
    std::rethrow_exception(failure);
  }
}

nb::object element_calls::call_next(call_context& context) {
  if (calls_ == 0) {
    deadline_ = {};
  } else if (calls_ >= count_ || bytes_left_ == 0 || deadline_.has_passed()) {
    return {};
  }
  const std::uint64_t* const key = keys_.empty() ? nullptr : &keys_[calls_];
  ++calls_;
  return call_on(context, context.to_python(in_.view<item>().front()), key);
}

nb::object element_calls::call_on(call_context& context, nb::handle element,
                                  const std::uint64_t* key) {
  return key == nullptr ? call(context.function, element)
                        : call(context.function, element, nb::cast(random_generator(*key)));
}

void element_calls::take(call_context& context, nb::handle result) {
  if (!finish(context, result, in_.view<item>().front(), out_)) {
    count_ = calls_;
  }
  in_.drop(1);
  ++finished_;
  if (!out_.empty()) {
    bytes_left_ -= std::min(bytes_left_, out_.bytes(out_.size() - 1, 1));
  }
}

bool keep_result(call_context& context, nb::handle result, item& given, detail::run& out) {
  out.emplace<item>(context.from_python(result, &given));
  return true;
}

detail::element_work python_work(user_function function, result_rule rule, result_types types,
                                 bool (*needs_call)(const item&)) {
  detail::element_work work;
  work.awaited_run = [given = std::make_shared<const ruled_calls::settings>(ruled_calls::settings{
                          std::move(function), std::move(rule), std::move(types), needs_call})](
                         detail::run& in, detail::run& out, std::size_t count,
                         const std::uint64_t* keys, detail::call_gate& gate) {
    return ruled_calls::work(given, in, out, count, keys, gate);
  };
  return work;
}

task<void> call_once(user_function function, held session,
                     std::function<nb::object(call_context&)> step,
                     std::function<void(call_context&, nb::handle)> take) {
  return call_series::run(
      std::make_shared<single_call>(std::move(function), std::move(step), std::move(take)),
      std::move(session));
}

void bind_calls(nb::module_& module) {
  nb::class_<completion>(module, "Completion")
      .def("__call__", &completion::operator(), nb::arg("result").none(),
           nb::arg("exception").none());

  nb::class_<random_generator>(module, "Random", R"(Random numbers that depend on their key alone.

They are those of C++'s random_generator. `map` gives each element its own.

>>> levada.Random(7).below(100) == levada.Random(7).below(100)
True)")
      .def(nb::init<std::uint64_t>(), nb::arg("key"))
      .def("bits", &random_generator::operator(), R"(64 random bits, as a seed for another library.

>>> numbers = numpy.random.default_rng(levada.Random(7).bits()))")
      .def("below", &random_generator::below, nb::arg("bound"), R"(An integer from 0 up to `bound`.

>>> 0 <= levada.Random(7).below(6) < 6
True)")
      .def("uniform", &random_generator::uniform, R"(A number from 0 up to 1.

>>> 0 <= levada.Random(7).uniform() < 1
True)")
      .def("chance", &random_generator::chance, nb::arg("probability"),
           R"(True with that probability.

>>> levada.Random(7).chance(1.0)
True)");
}

}  // namespace levada::python
