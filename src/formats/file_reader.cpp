#include "formats/file_reader.hpp"

#include "formats/follow/follow_stage.hpp"
#include "formats/index/file_index.hpp"
#include "formats/index/planned_source.hpp"
#include "formats/reading/batch_rows.hpp"
#include "formats/reading/file_stage.hpp"
#include "formats/reading/streamed_stage.hpp"

namespace levada::detail {
namespace {

/// A file reader's `stage_recipe::open`, by which its source is found again. An indexed one has
/// both.
struct file_opener {
  std::shared_ptr<file_source> framed;
  std::shared_ptr<planned_source> planned;

  std::unique_ptr<stage> operator()(const opening& how) const {
    return planned ? open_planned_stage(how, *planned) : open_file_stage(how, *framed);
  }

  [[nodiscard]] task<void> prepare(stream_context* stream) const {
    return planned ? planned->prepare(stream) : framed->prepare(stream);
  }
};

reader<record> reader_of_files(const std::shared_ptr<file_list>& files, const file_opener& opener,
                               const format_traits& traits, std::string arguments,
                               std::optional<std::uint64_t> seed) {
  stage_recipe made("read_" + std::string(traits.name), traits.element_type(), {});
  made.arguments = std::move(arguments);
  if (seed) {
    made.is_random(*seed);
    made.arguments += made.arguments.empty() ? "" : ", ";
    made.arguments += "shuffle_files, seed " + std::to_string(*seed);
  }
  made.describe_files = [files](file_sizes& sizes) { return files->describe(sizes); };
  made.advice = "give the runtime more threads; for compressed files, raise its .cycle too";
  made.open = opener;
  made.prepare = [opener](const opening& how) { return opener.prepare(how.context); };
  if (opener.planned) {
    made.size = [source = opener.planned] { return source->size(); };
    made.indexed = true;
  }
  made.only_reads_files = !files->has_pipe() && traits.elements == nullptr;
  if (files->has_pipe()) {
    made.live = made.waits = true;
    made.refusal = "a pipe cannot be read again";
  }
  if (traits.makes_columns) {
    stage_recipe rows = made;
    rows.type = &row_references;
    made.rows = share(std::move(rows));
    made.gather_rows = &gather_rows;
  }
  return reader_of<record>(share(std::move(made)));
}

reader<record> reader_of_source(const std::shared_ptr<file_source>& source) {
  if (!source->settings().indexed) {
    return reader_of_files(source->list(), {source, nullptr}, source->traits(), source->arguments(),
                           source->settings().shuffle_seed);
  }
  format_traits traits = source->traits();
  traits.makes_columns = false;  // Columns of one row each would be slower than records.
  const auto index = std::make_shared<planned_source>(source->list(), index_planner(source),
                                                      source->settings(), traits.elements);
  return reader_of_files(source->list(), {source, index}, traits, source->arguments(),
                         source->settings().shuffle_seed);
}

const file_opener& opener_of(const reader<record>& files) {
  const auto* const opener = recipe_of(files)->open.target<file_opener>();
  if (opener == nullptr) {
    throw usage_error("this must be a reader of files, with no stage behind it");
  }
  return *opener;
}

source_description describe_plans(const planned_source& source) {
  source_description found;
  found.rows = source.next_failure(0) == automatic ? source.size() : std::nullopt;
  const std::vector<file_entry>& files = source.files().own();
  for (std::size_t at = 0; at < files.size(); ++at) {
    const auto& plan = source[at].plan;
    found.layout = found.layout.empty() && plan ? plan->layout() : found.layout;
    found.files.push_back(
        {std::string(files[at].name()), files[at].size, plan ? plan->description() : "unreadable"});
  }
  return found;
}

/// As if all rows took equally many bytes.
source_progress progress_of_plans(const planned_source& source) {
  source_progress progress;
  if (const std::uint64_t rows = source.size().value_or(0); rows != 0) {
    for (const file_entry& each : source.files().own()) {
      progress.total += each.size;
    }
    const auto done = static_cast<double>(std::min(source.elements_done.load(), rows));
    progress.done = static_cast<std::uint64_t>(done / static_cast<double>(rows) *
                                               static_cast<double>(progress.total));
  }
  return progress;
}

}  // namespace

reader<record> file_reader(const paths& files, std::shared_ptr<const file_format> format,
                           file_settings settings) {
  if (settings.follow) {
    return following_reader(files, std::move(format), std::move(settings));
  }
  if (shared_recipe of_chunks = streamed_recipe(files, format, settings)) {
    return reader_of<record>(std::move(of_chunks));
  }
  return reader_of_source(
      std::make_shared<file_source>(files, std::move(format), std::move(settings)));
}

reader<record> planned_reader(const paths& files, std::shared_ptr<const planned_format> format,
                              const planned_options& options, file_settings settings) {
  const auto list = std::make_shared<file_list>(files, true);
  if (list->has_pipe()) {
    throw usage_error("read_" + std::string(options.name) +
                      " needs files that can be read at an offset, but is given a pipe");
  }
  settings.direct = options.direct;
  const format_traits traits{.name = options.name, .makes_columns = options.makes_columns};
  const auto source = std::make_shared<planned_source>(
      list, format_planner(list, std::move(format), options.unify_all_ranks), std::move(settings));
  return reader_of_files(
      list, {nullptr, source}, traits, std::string(options.arguments),
      options.shuffle_files ? std::optional(options.shuffle_seed.value()) : std::nullopt);
}

reader<record> with_block_bytes(const reader<record>& source, std::uint64_t bytes) {
  file_settings settings = opener_of(source).framed->settings();
  settings.block_bytes = bytes;
  return reader_of_source(opener_of(source).framed->with(std::move(settings)));
}

task<source_description> describe_source(reader<record> source) {
  const file_opener& opener = opener_of(source);
  co_await opener.prepare(nullptr);
  if (!opener.framed) {
    co_return describe_plans(*opener.planned);
  }
  co_return co_await opener.framed->describe();
}

task<schema> layout_of_source(reader<record> source) {
  const file_opener& opener = opener_of(source);
  co_await opener.prepare(nullptr);
  co_return opener.framed ? opener.framed->format().layout()
                          : describe_plans(*opener.planned).layout;
}

source_progress progress_of(const reader<record>& source) {
  if (!opener_of(source).framed) {
    return progress_of_plans(*opener_of(source).planned);
  }
  const file_source& files = *opener_of(source).framed;
  source_progress progress{.done = files.bytes_done.load(std::memory_order_relaxed)};
  if (files.list()->listed() && !files.has_pipe()) {
    for (const file_entry& each : files.files()) {
      progress.total += each.size;
    }
  }
  return progress;
}

}  // namespace levada::detail
