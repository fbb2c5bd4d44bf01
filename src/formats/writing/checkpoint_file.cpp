#include "formats/writing/checkpoint_file.hpp"

#include <fmt/format.h>

#include <levada/io/detail/read_together.hpp>
#include <levada/io/detail/resumable_sink.hpp>

#include "formats/writing/json_text.hpp"

namespace levada::detail {

task<std::string> checkpoint_file::read() const {
  constexpr std::size_t head_bytes = std::size_t{16} << 20U;
  const std::optional<file_entry> found = co_await local_storage()->find(plan_.checkpoint);
  if (!found) {
    co_return std::string();
  }
  if (found->pipe) {
    throw checkpoint_error("a checkpoint must be an ordinary file");
  }
  const source_options plainly;
  const auto source = co_await local_storage()->open(plan_.checkpoint, plainly);
  const std::uint64_t size = source->identity().size.value_or(0);
  buffer text = co_await read_range(*source, 0, head_bytes);
  // A large file that is no checkpoint may be the data, and is not read whole.
  if (text.size() < size && write_state::starts_one(text_in(text))) {
    text = co_await read_range(*source, 0, size);
  }
  co_return std::string(text_in(text));
}

task<write_state> checkpoint_file::load() {
  if (plan_.resumable()) {
    text_ = co_await read();
  }
  // An empty one is as `mktemp` leaves it.
  co_return text_.empty() ? write_state() : write_state::parse(text_, plan_.description());
}

task<void> checkpoint_file::require_own() const {
  const std::string text = co_await read();
  if (!text.empty() && text != text_) {
    refuse_second_write(plan_.checkpoint);
  }
}

task<void> checkpoint_file::save(const write_state& state,
                                 const std::function<task<void>()>& keep_output) {
  std::string text = state.to_string(plan_.description());
  const sink_options replacing{.overwrite = true};
  const auto saved = co_await local_storage()->create_resumable(plan_.checkpoint, replacing);
  co_await saved->lock_draft(if_missing::create);
  co_await require_own();
  co_await saved->start();
  co_await saved->write(std::as_bytes(std::span(text)));
  co_await saved->finish();
  co_await keep_output();
  co_await saved->commit();
  text_ = std::move(text);
}

void refuse_lost_output(const std::string& path) {
  throw checkpoint_error(fmt::format(
      "the checkpoint counts on {}, but that is missing or has changed", without_query(path)));
}

void refuse_resuming_in_place(const std::string& path) {
  throw usage_error(fmt::format("with {} the output must be an ordinary file, but {} is not",
                                the_option("checkpoint"), path));
}

}  // namespace levada::detail
