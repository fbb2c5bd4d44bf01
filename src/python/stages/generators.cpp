// `generate` and `transform`.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <levada/stages/generate.hpp>
#include <levada/stages/transform.hpp>

#include "python/stages/generator_link.hpp"
#include "python/stages/support.hpp"
#include "stages/sources/generate_stage.hpp"

namespace levada::python {
namespace {

using status = generator_link::status;

/// `generate` for a generator that blocks a thread of its own.
class generator_stage final : public detail::generate_stage {
 public:
  generator_stage(const detail::opening& how, user_function function, result_types types)
      : generate_stage(how), function_(std::move(function)), types_(std::move(types)) {}

 private:
  /// The thread runs ahead while the first elements go on.
  [[nodiscard]] bool is_under_way() const override { return link_ != nullptr; }

  task<void> generate(detail::run& out, std::size_t demand) override {
    for (;;) {
      const status now = link_ ? link_->take(out, demand) : status::paused;
      if (!out.empty() || now == status::ended || (now == status::paused && draining())) {
        co_return;
      }
      if (now == status::paused) {
        link().resume(demand, out.byte_limit());
      } else if (draining() || !how().drainable) {
        if (draining()) {
          link_->interrupt();
        }
        co_await link_->changed().wait("a Python generator");
      } else {
        task<bool> waiting = context().unless_drained(wait_for_change());
        co_await std::move(waiting);
      }
    }
  }

  task<void> wait_for_change() {
    co_await link_->changed().wait("a Python generator");
    co_await link_->linger();
  }

  generator_link& link() {
    if (!link_) {
      generator_link::start from{.has_state = recipe().has_cursor};
      load_state([&](std::string_view saved) { from.saved = saved; });
      link_ =
          std::make_shared<generator_link>(function_, types_, std::move(from), session_of(gate()));
    }
    return *link_;
  }

  [[nodiscard]] std::string current_state() const override { return link_->saved_state(); }

  task<void> stop() override {
    if (const std::shared_ptr<generator_link> link = std::exchange(link_, nullptr)) {
      link->close();
      co_await wait_out_grace(link->closed());
    }
  }

  user_function function_;
  result_types types_;
  std::shared_ptr<generator_link> link_;
};

chain make_generate(nb::handle function, bool has_state, bool is_arrow) {
  detail::stage_recipe made =
      *detail::generate_recipe(detail::run_type_of<item>, nullptr, has_state);
  made.open = detail::opener<generator_stage>(user_function(function), result_types_of(function));
  made.needs_long_runs = true;
  if (!is_arrow) {
    return {detail::share(std::move(made)), element_kind::items};
  }
  made.name = "from_arrow";
  made.live = true;
  made.refusal = "from_arrow cannot tell that its producer would give the same batches again";
  made.advice = "the chain waits for the Arrow stream's producer, so speed that up";
  return chain(detail::share(std::move(made)), element_kind::items).batches("from_arrow");
}

/// It pulls the input itself, when the generator asks, so that no other thread touches the chain.
class transform_pass final : public detail::generator_pass {
 public:
  transform_pass(user_function function, result_types types, detail::stream_core::handle input)
      : input_(std::move(input)),
        link_(std::make_shared<generator_link>(std::move(function), std::move(types),
                                               generator_link::start{.has_input = true}, held())) {}
  transform_pass(const transform_pass&) = delete;
  transform_pass& operator=(const transform_pass&) = delete;
  ~transform_pass() override { link_->close(); }

  task<bool> fill(detail::run& out, const std::size_t& /*most*/) override {
    for (;;) {
      const status now = link_->take(out, 1);
      if (!out.empty() || now == status::ended) {
        co_return !out.empty();
      }
      if (now == status::paused) {
        link_->resume(1, automatic);
      } else if (now == status::wants_input) {
        co_await feed();
      } else {
        co_await link_->changed().wait("a Python generator");
      }
    }
  }

 private:
  task<void> feed() {
    std::exception_ptr failure;
    try {
      co_await input_->refill();
    } catch (const cancelled&) {
      throw;
    } catch (...) {
      failure = std::current_exception();
    }
    link_->answer(input_->ready(), std::move(failure));
  }

  detail::stream_core::handle input_;
  std::shared_ptr<generator_link> link_;
};

chain attach_transform(const chain& source, nb::handle function) {
  const auto start = [generator = user_function(function),
                      types = result_types_of(function)](detail::stream_core::handle input) {
    return std::make_unique<transform_pass>(generator, types, std::move(input));
  };
  return {
      detail::transform_recipe(detail::recipe_of(source.items()), detail::run_type_of<item>, start),
      element_kind::items};
}

}  // namespace

void bind_generators(nb::module_& module) {
  bind_generator_link(module);
  module.def("generate", &make_generate);
  module.def("transform", &attach_transform);
}

}  // namespace levada::python
