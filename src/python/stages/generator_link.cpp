#include "python/stages/generator_link.hpp"

#include <levada/async/time.hpp>

#include "python/errors.hpp"
#include "python/values/entries.hpp"

namespace levada::python {
namespace {

/// The side of a link that a `_support.Pass` has.
struct pass_link {
  std::shared_ptr<python_thread> thread;
  std::weak_ptr<generator_link> link;  // The link keeps the pass alive.
};

}  // namespace

generator_link::generator_link(user_function function, result_types types, start how, held session)
    : function_(std::move(function)),
      types_(std::move(types)),
      how_(std::move(how)),
      session_(std::move(session)) {}

void generator_link::resume(std::size_t most, std::size_t bytes) {
  {
    const std::lock_guard lock(mutex_);
    status_ = status::running;
  }
  changed_.take();
  thread_->post([self = shared_from_this(), most, bytes] { self->produce(most, bytes); });
}

generator_link::status generator_link::take(detail::run& out, std::size_t most) {
  const std::lock_guard lock(mutex_);
  if (yielded_.empty() && failure_) {
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }
  for (; most != 0 && !yielded_.empty(); --most, yielded_.pop_front()) {
    out.emplace<item>(std::move(yielded_.front()));
  }
  return status_;
}

task<void> generator_link::linger() {
  const time_point now = co_await levada::now();
  std::unique_lock lock(mutex_);
  const bool is_running = status_ == status::running;
  lock.unlock();
  if (is_running) {
    co_await changed_.wait_until(now + std::chrono::milliseconds(1),
                                 "more from a Python generator");
  }
}

std::string generator_link::saved_state() {
  const std::lock_guard lock(mutex_);
  return state_;
}

void generator_link::answer(detail::run& elements, std::exception_ptr failure) {
  {
    const std::lock_guard lock(mutex_);
    while (!elements.empty()) {
      input_.push_back(elements.take<item>());
    }
    input_failure_ = std::move(failure);
    status_ = status::running;
  }
  answered_.notify_all();
}

void generator_link::interrupt() {
  if (!is_interrupted_.exchange(true)) {
    post_errand([self = shared_from_this()] { self->call_pass("interrupt"); });
  }
}

void generator_link::close() {
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
  }
  answered_.notify_all();
  interrupt();
  thread_->post([self = shared_from_this()] {
    self->call_pass("close");
    self->token_ = {};
    self->closed_.set();
  });
}

nb::object generator_link::next_input(nb::handle end) {
  if (std::this_thread::get_id() != own_thread_) {
    throw usage_error(
        "only transform's own thread may read its input; for calls on other threads, use map with "
        "parallel=");
  }
  std::optional<item> element;
  {
    const without_gil released;
    std::unique_lock lock(mutex_);
    if (input_.empty() && !is_closing_) {
      status_ = status::wants_input;
      changed_.set();
      answered_.wait(lock, [this] { return status_ != status::wants_input || is_closing_; });
    }
    if (is_closing_) {
      throw cancelled();
    }
    if (!input_.empty()) {
      element = std::move(input_.front());
      input_.pop_front();
    } else if (input_failure_) {
      std::rethrow_exception(std::exchange(input_failure_, nullptr));
    }
  }
  return element ? exporter()(*element) : nb::borrow(end);
}

/// The `_support.Pass`, which is made at the first call.
nb::object generator_link::pass(nb::handle box) {
  if (!token_) {
    const nb::object saved =
        how_.saved ? nb::object(nb::bytes(how_.saved->data(), how_.saved->size())) : nb::none();
    token_ = held(call(box.attr("start"), nb::cast(pass_link{thread_, weak_from_this()}), saved,
                       nb::bool_(how_.has_input), session_object(session_)));
  }
  return box.attr("kept")[token_.get()];
}

void generator_link::call_pass(const char* method) noexcept {
  try {
    if (token_) {
      call(pass(function_.box()).attr(method));
    }
  } catch (nb::python_error& failure) {
    failure.discard_as_unraisable("a generator that Levada closed");
  } catch (const cancelled&) {  // The reader has gone, and the pass with it.
  }
}

void generator_link::produce(std::size_t most, std::size_t bytes) noexcept {
  own_thread_ = std::this_thread::get_id();
  status after = status::paused;
  std::exception_ptr failure;
  try {
    const nb::object generator = pass(function_.box()).attr("iterator");
    importer from_python(types_);
    const series_deadline deadline;
    for (std::size_t count = 0; !is_interrupted_.load() && !is_exiting();) {
      const nb::object next = nb::steal(into_python([&] { return PyIter_Next(generator.ptr()); }));
      if (!next.is_valid()) {
        if (PyErr_Occurred() != nullptr) {
          throw nb::python_error();
        }
        after = status::ended;
        break;
      }
      std::string state = how_.has_state ? string_of(nb::object(next[0])) : std::string();
      item element = from_python(how_.has_state ? nb::object(next[1]) : next);
      bytes -= std::min(bytes, element.byte_size());
      std::unique_lock lock(mutex_);
      const bool is_first = yielded_.empty();
      yielded_.push_back(std::move(element));
      state_ = std::move(state);
      lock.unlock();
      if (++count == most || bytes == 0 || deadline.has_passed()) {
        break;
      }
      if (is_first) {
        changed_.set();
      }
    }
  } catch (...) {
    failure = current_failure();
    after = status::ended;
  }
  {
    const std::lock_guard lock(mutex_);
    status_ = after;
    failure_ = std::move(failure);
  }
  changed_.set();
}

void bind_generator_link(nb::module_& module) {
  nb::class_<pass_link>(module, "Link")
      .def("post",
           [](const pass_link& self, nb::handle job) {
             self.thread->post([kept = held(job)] {
               if (!nb::steal(into_python([&] {
                      return PyObject_CallNoArgs(kept.get().ptr());
                    })).is_valid()) {
                 PyErr_WriteUnraisable(kept.get().ptr());
               }
             });
           })
      .def("next_input", [](const pass_link& self, nb::handle end) {
        const std::shared_ptr<generator_link> link = self.link.lock();
        if (!link) {
          throw cancelled();
        }
        return link->next_input(end);
      });
}

}  // namespace levada::python
