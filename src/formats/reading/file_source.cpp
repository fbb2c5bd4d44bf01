#include "formats/reading/file_source.hpp"

#include <algorithm>
#include <deque>

#include <fmt/format.h>

#include <levada/reader/detail/failures.hpp>
#include <levada/reader/detail/position.hpp>

#include "formats/reading/survey.hpp"

namespace levada::detail {
namespace {

task<void> read_into(file_input& input, std::optional<buffer>& block) {
  block = co_await input.next();
}

void check_settings(const file_settings& settings, bool has_pipe) {
  at_least_one(settings.cycle, the_option("cycle"));
  at_least_one(settings.max_record_bytes, the_option("max_record_bytes"));
  at_least_one(settings.max_window_bytes, the_option("max_window_bytes"));
  at_least_one(settings.infer_bytes, the_option("infer_bytes"));
  if (settings.cycle == automatic) {
    throw usage_error(the_option("cycle") + " must be a number, because it decides the order");
  }
  if (!settings.encoding.empty()) {
    make_encoding_filter(settings.encoding);
  }
  if (!settings.indexed && !settings.index_file.empty()) {
    throw usage_error(fmt::format("{} needs {}", the_option("index_file"), the_option("indexed")));
  }
  const std::string obstacle = has_pipe                     ? "a pipe"
                               : !settings.encoding.empty() ? the_option("encoding")
                               : settings.cycle != 1        ? the_option("cycle")
                                                            : "";
  if (settings.indexed && !obstacle.empty()) {
    throw usage_error(fmt::format("{} does not go with {}", the_option("indexed"), obstacle));
  }
}

}  // namespace

file_source::file_source(paths wanted, std::shared_ptr<const file_format> format,
                         file_settings settings)
    : files_(std::make_shared<file_list>(std::move(wanted), settings.indexed)),
      given_format_(std::move(format)),
      traits_(given_format_->traits()),
      settings_(std::move(settings)) {
  check_settings(settings_, has_pipe());
}

std::shared_ptr<file_source> file_source::with(file_settings settings) const {
  return std::make_shared<file_source>(files_->wanted(), given_format_, std::move(settings));
}

std::string file_source::arguments() const {
  std::string text = given_format_->arguments();
  const auto add = [&text](bool wanted, const std::string& more) {
    text += wanted ? (text.empty() ? "" : ", ") + more : "";
  };
  add(!settings_.encoding.empty(), "encoding " + settings_.encoding);
  add(settings_.cycle != 1, fmt::format("cycle {}", settings_.cycle));
  add(settings_.indexed, "indexed");
  return text;
}

task<void> file_source::prepare(stream_context* stream) {
  co_await files_->list(stream);
  if (prepared_.load()) {
    co_return;
  }
  const async_mutex::guard held = co_await preparing_.lock();
  if (!format_ && given_format_->needs_sample()) {
    co_await infer(stream);
  } else if (!format_) {
    format_ = given_format_;
  }
  prepared_.store(true);
}

task<source_description> file_source::describe() {
  co_await prepare(nullptr);
  const async_mutex::guard held = co_await preparing_.lock();
  source_description description{.format = traits_.name, .layout = format_->layout(), .files = {}};
  for (const file_entry& entry : files()) {
    const std::shared_ptr<file_input> input = peek_input(entry);
    std::vector<char> start;
    co_await read_start(*input, 1, start, nullptr);
    description.files.push_back(
        {std::string(entry.name()), entry.size, std::string(input->compression())});
  }
  co_return description;
}

std::shared_ptr<file_input> file_source::take_input(const file_entry& entry,
                                                    const file_settings& settings) {
  if (!entry.pipe) {
    return std::make_shared<file_input>(files_->store(), entry, traits_, settings);
  }
  std::shared_ptr<file_input> input = peek_input(entry);
  const std::lock_guard lock(pipes_mutex_);
  pipe_state& pipe = pipes_[entry.path];
  if (std::exchange(pipe.taken, true)) {
    throw usage_error(fmt::format("{} is a pipe, and can be read only once", entry.name()));
  }
  pipe.input = nullptr;
  return input;
}

std::shared_ptr<file_input> file_source::peek_input(const file_entry& entry) {
  if (!entry.pipe) {
    return std::make_shared<file_input>(files_->store(), entry, traits_, settings_);
  }
  const std::lock_guard lock(pipes_mutex_);
  pipe_state& pipe = pipes_[entry.path];
  if (pipe.taken) {
    throw usage_error(fmt::format("{} is a pipe, and can be read only once", entry.name()));
  }
  if (!pipe.input) {
    pipe.input = std::make_shared<file_input>(files_->store(), entry, traits_, settings_);
  }
  return pipe.input;
}

task<bool> file_source::read_start(file_input& input, std::uint64_t most, std::vector<char>& bytes,
                                   stream_context* stream) {
  std::vector<buffer> blocks;
  bool whole = false;
  std::exception_ptr failure;
  try {
    while (bytes.size() < most && !whole) {
      std::optional<buffer> arrived;
      if (stream != nullptr && input.is_pipe()) {
        co_await stream->unless_drained(read_into(input, arrived));
      } else {
        co_await read_into(input, arrived);
      }
      if (!arrived) {
        break;
      }
      buffer& block = *arrived;
      const std::string_view more = chars_of(block).substr(0, most - bytes.size());
      if (const std::size_t needed = bytes.size() + more.size(); needed > bytes.capacity()) {
        bytes.reserve((4 * needed < most ? 2 * needed : most) + block_padding);
      }
      bytes.insert(bytes.end(), more.begin(), more.end());
      whole = block.empty();
      if (input.is_pipe()) {
        blocks.push_back(std::move(block));
      }
    }
  } catch (const error&) {
    // Reading meets it again, in its turn among the records, unless it is temporary.
    if (!input.is_pipe() && is_transient(std::current_exception())) {
      throw;
    }
  } catch (...) {
    // So it does an exception of any other kind from the chunks of `streamed`.
    if (!input.is_pipe() || is_fatal(std::current_exception())) {
      failure = std::current_exception();
    }
  }
  input.put_back(std::move(blocks));
  if (failure) {
    std::rethrow_exception(failure);
  }
  co_return whole;
}

task<void> file_source::infer(stream_context* stream) {
  const bool wants_all = settings_.infer_bytes == everything;
  if (wants_all && has_pipe()) {
    throw usage_error(
        fmt::format("{} cannot scan all of a pipe, which can be read only once; give it a size, or "
                    "give a schema",
                    the_option("infer_bytes")));
  }
  const std::unique_ptr<file_survey> survey =
      has_pipe() ? nullptr : given_format_->make_survey(settings_.infer_bytes);
  if (!wants_all || !survey) {
    try {
      co_await infer_from_start(stream);
      co_return;
    } catch (const sample_too_short&) {
      if (!survey) {
        throw;
      }
    }
  }
  format_ = co_await survey_files(*survey, *files_, traits_, settings_);
}

task<void> file_source::infer_from_start(stream_context* stream) {
  const std::uint64_t widest = saturating_sum(
      settings_.max_record_bytes, saturating_sum(settings_.infer_bytes, traits_.framing_bytes));
  std::deque<std::vector<char>> contents;  // Of each file. Fresh pages cost more than reading does.
  for (std::uint64_t window = settings_.infer_bytes; !format_;
       window = std::min(saturating_product(window, 2), widest)) {
    std::vector<file_sample> samples;
    std::uint64_t left = window;
    for (auto entry = files_->all().begin(); entry != files_->all().end() && left != 0; ++entry) {
      const std::shared_ptr<file_input> input = peek_input(*entry);
      const auto index = static_cast<std::size_t>(entry - files_->all().begin());
      std::vector<char>& bytes =
          index < contents.size() ? contents[index] : contents.emplace_back();
      const bool outgrown = bytes.size() > window / 4 && bytes.capacity() < window + block_padding;
      bytes.clear();
      if (outgrown) {
        bytes.reserve(std::min(widest, saturating_product(window, 64)) + block_padding);
      }
      const bool whole =
          co_await read_start(*input, std::min(left, traits_.most_sample_bytes), bytes, stream);
      left -= bytes.size();
      bytes.resize(bytes.size() + block_padding);
      std::string_view shown(bytes.data(), bytes.size() - block_padding);
      shown.remove_prefix(traits_.text && shown.starts_with("\xEF\xBB\xBF") ? 3 : 0);
      if (!shown.empty()) {
        samples.push_back(
            {.name = entry->name(), .bytes = shown, .whole = whole, .once = has_pipe()});
      }
    }
    format_ = given_format_->infer(samples, left == 0 && window < widest);
  }
}

}  // namespace levada::detail
