#include "formats/writing/output_sink.hpp"

#include <algorithm>

#include <levada/async/detail/task_fiber.hpp>
#include <levada/io/detail/source_stream.hpp>

namespace levada::detail {
namespace {

class comparing_sink final : public byte_sink {
 public:
  comparing_sink(const std::shared_ptr<byte_source>& file, request_limits limits)
      : name_(file->name()), stored_(file, {.limits = limits}) {}

  task<void> write(std::span<const std::byte> bytes) override {
    while (!bytes.empty()) {
      if (unseen_.empty()) {
        unseen_ = co_await stored_.next();
      }
      const std::size_t count = std::min(bytes.size(), unseen_.size());
      if (count == 0 || !std::equal(unseen_.data(), unseen_.data() + count, bytes.data())) {
        refuse_replacing(name_);
      }
      bytes = bytes.subspan(count);
      unseen_ = unseen_.slice(count, unseen_.size() - count);
    }
  }

  task<void> commit() override {
    const buffer more = co_await stored_.next();
    if (!unseen_.empty() || !more.empty()) {
      refuse_replacing(name_);
    }
  }

 private:
  std::string name_;
  source_stream stored_;
  buffer unseen_;
};

task<void> discard_quietly(std::unique_ptr<byte_sink> sink) {
  const cancellation_shield shield(co_await this_fiber());
  try {
    co_await sink->discard();
  } catch (...) {
    // The write has failed or was given up, and nobody is left to tell.
  }
}

}  // namespace

task<std::unique_ptr<byte_sink>> create_output(const output_plan& plan, std::string path,
                                               bool is_resumed) {
  std::optional<file_entry> found;
  if (is_resumed && !plan.options.overwrite) {
    found = co_await plan.target->find(path);
  }
  if (!found || found->pipe) {
    const sink_options options{.overwrite = plan.options.overwrite};
    co_return co_await plan.target->create(path, options);
  }
  const source_options plainly;
  const std::shared_ptr<byte_source> file = co_await plan.target->open(path, plainly);
  co_return std::make_unique<comparing_sink>(file, plan.target->limits());
}

void discard_later(std::unique_ptr<byte_sink> sink) noexcept {
  try {
    if (executor* const runner = executor::running_here()) {
      detach(*runner, discard_quietly(std::move(sink)))->start();
    }
  } catch (const std::bad_alloc&) {
    // It is left as a kill would leave it.
  }
}

void refuse_replacing(const std::string& path) {
  throw io_error(
      std::string(without_query(path)) + ": cannot replace it without " + the_option("overwrite"),
      std::make_error_code(std::errc::file_exists));
}

}  // namespace levada::detail
