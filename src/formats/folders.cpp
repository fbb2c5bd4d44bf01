#include <algorithm>
#include <cerrno>
#include <map>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <levada/formats/folders.hpp>
#include <levada/reader/detail/failures.hpp>
#include <levada/stages/map.hpp>
#include <levada/stages/permute.hpp>

#include "data/support.hpp"
#include "formats/reading/file_list.hpp"
#include "formats/text.hpp"
#include "formats/zip/zip_member.hpp"
#include "io/source_reads.hpp"

namespace levada {
namespace detail {
namespace {

constexpr std::size_t most_files_in_flight = 64;

bool has_ending(std::string_view path, std::string_view ending) noexcept {
  return path.size() >= ending.size() &&
         equals_in_any_case(path.substr(path.size() - ending.size()), ending);
}

/// Picks and orders the files of a listing, and tells their classes.
class folder_classifier {
 public:
  folder_classifier(const paths& folders, const folder_options& options)
      : endings_(options.endings.to_vector()),
        classes_(options.classes.to_vector()),
        classes_are_given_(!classes_.empty()),
        class_depth_(options.class_depth) {
    for (const std::string& entry : folders.entries()) {
      if (entry.empty() || entry.find("**") != entry.npos) {
        throw usage_error(fmt::format(
            "give the folder that holds the class folders, rather than {}", in_quotes(entry)));
      }
      roots_.push_back(entry.ends_with('/') ? entry : entry + '/');
    }
    for (const std::string& name : classes_) {
      if (!labels_.emplace(name, labels_.size()).second) {
        throw usage_error(fmt::format("{} has {} twice", the_option("classes"), in_quotes(name)));
      }
    }
  }

  [[nodiscard]] paths everything_in(const paths& folders) const {
    std::vector<std::string> patterns = roots_;
    for (std::string& each : patterns) {
      each += "**";
    }
    return paths(std::move(patterns))
        .shard(folders.rank(), folders.world())
        .on(paths_access::storage_of(folders));
  }

  /// Sees the files of all ranks, before the members below are called.
  void arrange(std::vector<file_entry>& files) {
    std::erase_if(files, [this](const file_entry& each) {
      const auto fits = [&](const std::string& ending) { return has_ending(each.path, ending); };
      return each.pipe || (!endings_.empty() && std::ranges::none_of(endings_, fits));
    });
    if (files.empty()) {
      throw io_error(fmt::format("{}: no file's name ends in {}", fmt::join(roots_, ", "),
                                 fmt::join(endings_, ", ")),
                     std::error_code(ENOENT, std::generic_category()));
    }
    sort(files);
    if (!classes_are_given_) {  // An earlier listing may have failed after this.
      classes_.clear();
      labels_.clear();
    }
    if (!class_of(files.back().path).empty() || (classes_are_given_ && class_depth_ != 0)) {
      number_classes(files);
    }
    std::uint64_t all = 0;
    for (const file_entry& each : files) {
      all = derive_key(digest(within_root(each.path), all), each.size);
    }
    for (const std::string& name : classes_) {
      all = digest(name, all);
    }
    description_ = fmt::format("{} files in {} classes, names and sizes {:016x}", files.size(),
                               classes_.size(), all);
  }

  [[nodiscard]] const std::vector<std::string>& classes() const noexcept { return classes_; }
  [[nodiscard]] const std::string& description() const noexcept { return description_; }

  [[nodiscard]] std::optional<std::int64_t> label_of(std::string_view path) const {
    const auto found = labels_.find(class_of(path));
    return found != labels_.end() ? std::optional(found->second) : std::nullopt;
  }

 private:
  /// What follows the root. If that is a pattern, it has as many slashes as what it matches.
  [[nodiscard]] std::string_view within_root(std::string_view path) const {
    for (const std::string& root : roots_) {
      if (path.starts_with(root)) {
        return path.substr(root.size());
      }
    }
    if (roots_.size() != 1) {
      throw usage_error("a pattern of folders must be the only entry of its paths");
    }
    for (auto left = std::ranges::count(roots_.front(), '/'); left != 0; --left) {
      path.remove_prefix(path.find('/') + 1);
    }
    return path;
  }

  /// Empty for a file that is in no class folder.
  [[nodiscard]] std::string_view class_of(std::string_view path) const {
    const std::string_view rest = within_root(path);
    std::size_t end = 0;
    for (std::uint64_t level = 0; level < class_depth_ && rest.find('/', end + 1) != rest.npos;
         ++level) {
      end = rest.find('/', end + 1);
    }
    return rest.substr(0, end);
  }

  /// By class, then by folder, and then by name.
  void sort(std::vector<file_entry>& files) const {
    std::vector<std::tuple<std::string_view, std::string_view, std::size_t>> keys;
    keys.reserve(files.size());
    for (const file_entry& each : files) {
      const std::string_view path = each.path;
      keys.emplace_back(class_of(path), path.substr(0, path.rfind('/')), keys.size());
    }
    std::ranges::sort(keys);
    std::vector<file_entry> sorted;
    sorted.reserve(files.size());
    for (const auto& key : keys) {
      sorted.push_back(std::move(files[std::get<2>(key)]));
    }
    files = std::move(sorted);
  }

  void number_classes(const std::vector<file_entry>& files) {
    if (class_of(files.front().path).empty()) {
      throw data_error(fmt::format(
          "{}: the file must be in a class folder; move it, or for no labels set {} to 0",
          files.front().path, the_option("class_depth")));
    }
    for (const file_entry& each : files) {
      const std::string_view name = class_of(each.path);
      if (labels_.contains(name)) {
        continue;
      }
      if (classes_are_given_) {
        throw data_error(fmt::format("{}: the class {} must be in {}, but is not", each.path,
                                     in_quotes(name), the_option("classes")));
      }
      labels_.emplace(name, classes_.size());
      classes_.emplace_back(name);
    }
  }

  std::vector<std::string> roots_;  // Each ends in a slash.
  std::vector<std::string> endings_;
  std::vector<std::string> classes_;
  bool classes_are_given_;
  std::map<std::string, std::int64_t, std::less<>> labels_;
  std::uint64_t class_depth_;
  std::string description_;
};

/// The files of a reader's folders, which are listed once for all its streams.
struct folder_source {
  folder_source(const paths& folders, const folder_options& options)
      : classifier(std::make_shared<folder_classifier>(folders, options)),
        files(std::make_shared<file_list>(
            classifier->everything_in(folders), false,
            [own = classifier](std::vector<file_entry>& found) { own->arrange(found); })),
        opening{.direct = options.direct},
        max_bytes(options.max_record_bytes) {}

  task<record> operator()(std::int64_t index) const {
    const file_entry& listed = files->own()[static_cast<std::size_t>(index)];
    buffer bytes;
    try {
      bytes = co_await read_whole(listed);
    } catch (const data_error& failure) {
      throw data_error(listed.path + ": " + marked_message(failure));
    } catch (const io_error&) {
      // Another pass may read this file, so a resume must not count the failure as an element.
      const std::exception_ptr failure = std::current_exception();
      std::rethrow_exception(is_transient(failure) && !is_fatal(failure) ? as_must_report(failure)
                                                                         : failure);
    }
    record row = record().set("path", listed.path);
    if (const std::optional<std::int64_t> label = classifier->label_of(listed.path)) {
      row.set("label", *label);
    }
    row.set("data", std::span<const std::byte>(bytes.data(), bytes.size()));
    co_return row;
  }

  task<buffer> read_whole(const file_entry& listed) const {
    check_size(listed.size);
    std::shared_ptr<byte_source> source =
        co_await open_source(*files->store(), listed.path, opening);
    if (const auto* const zipped = dynamic_cast<const zip_member_file*>(source.get())) {
      source = unpack_member(source, zipped->member(),
                             {.block_bytes = step_bytes,
                              .ahead_bytes = step_bytes,
                              .max_window_bytes = default_max_window_bytes,
                              .max_record_bytes = max_bytes,
                              .limits = files->store()->limits()});
    } else if (source->identity().size.value_or(listed.size) != listed.size) {
      source->throw_changed(0);
    }
    if (source->has_ranges()) {
      co_return co_await source->read_at(0, listed.size);
    }
    // Such a source may have no size, and may check its bytes only at the end.
    byte_vector bytes;
    for (std::size_t count = step_bytes; count != 0;) {
      const std::size_t done = bytes.size();
      const std::span<std::byte> room(bytes.extend(step_bytes), step_bytes);
      count = co_await source->read(done, room);
      check_count(*source, count, step_bytes);
      bytes.truncate(done + count);
      check_size(bytes.size());
    }
    co_return bytes.release();
  }

  void check_size(std::uint64_t size) const {
    if (size > max_bytes) {
      throw data_error(fmt::format("the file must have at most {} bytes; raise {}", max_bytes,
                                   the_option("max_record_bytes")));
    }
  }

  static constexpr std::size_t step_bytes = std::size_t{256} << 10U;

  std::shared_ptr<folder_classifier> classifier;
  std::shared_ptr<file_list> files;
  source_options opening;
  std::uint64_t max_bytes;
};

task<std::vector<std::string>> classes_of(folder_source source) {
  co_await source.files->list();
  co_return source.classifier->classes();
}

folder_options for_images(folder_options options) {
  if (options.endings.empty()) {
    options.endings = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp"};
  }
  return options;
}

reader<record> folder_reader(std::string_view name, const paths& folders,
                             const folder_options& options) {
  const folder_source source(folders, options);
  const std::size_t in_flight =
      std::clamp<std::size_t>(source.files->store()->limits().requests, 2, most_files_in_flight);
  stage_recipe made = *recipe_of(indices_of(source.files) |
                                 levada::map(source, {.parallel = in_flight, .name = name}));
  made.advice = "put the files on a faster storage, or pack them into tar shards";
  made.describe_files = [source](file_sizes& sizes) {
    const paths& wanted = source.files->wanted();
    return source.files->is_known_to(sizes)
               ? fmt::format("{}, part {} of {}", source.classifier->description(), wanted.rank(),
                             wanted.world())
               : std::string(unlisted_files);
  };
  const reader<record> in_order = reader_of<record>(share(std::move(made)));
  return options.shuffle_files ? in_order | levada::permute({.seed = options.shuffle_seed})
                               : in_order;
}

}  // namespace
}  // namespace detail

reader<record> read_folders(const paths& folders, const folder_options& options) {
  return detail::folder_reader("read_folders", folders, options);
}

task<std::vector<std::string>> folder_classes(const paths& folders, const folder_options& options) {
  return detail::classes_of(detail::folder_source(folders, options));
}

reader<record> read_images(const paths& folders, const folder_options& options) {
  return detail::folder_reader("read_images", folders, detail::for_images(options));
}

task<std::vector<std::string>> image_classes(const paths& folders, const folder_options& options) {
  return levada::folder_classes(folders, detail::for_images(options));
}

}  // namespace levada
