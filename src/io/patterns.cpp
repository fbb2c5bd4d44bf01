#include "io/patterns.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <functional>
#include <optional>

#include <fnmatch.h>

#include <fmt/format.h>

#include <levada/async/all.hpp>
#include <levada/io/detail/storage.hpp>

namespace levada::detail {
namespace {

struct brace_range {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
  std::size_t width = 0;  ///< To pad with zeros.
};

std::optional<brace_range> parse_brace_range(std::string_view text) {
  const std::size_t dots = text.find("..");
  if (dots == std::string_view::npos) {
    return std::nullopt;
  }
  brace_range range;
  const auto read = [&range](std::string_view digits, std::uint64_t& number) {
    if (digits.size() > 1 && digits.front() == '0') {
      range.width = std::max(range.width, digits.size());
    }
    const char* const end = digits.data() + digits.size();
    const auto [stop, status] = std::from_chars(digits.data(), end, number);
    return status == std::errc() && stop == end;
  };
  const bool valid =
      read(text.substr(0, dots), range.first) && read(text.substr(dots + 2), range.last);
  return valid ? std::optional(range) : std::nullopt;
}

/// Gives `visit` `done` and each text that the brace ranges and lists in `rest` stand for, until it
/// gives false. So a range far too long fails at its first missing file.
bool expand_rest(const std::string& done, std::string_view rest,
                 const std::function<bool(const std::string&)>& visit) {
  const std::size_t close = rest.find('}', rest.find('{'));
  if (close == std::string_view::npos) {
    return visit(done + std::string(rest));
  }
  const std::size_t open = rest.rfind('{', close);
  const std::string before = done + std::string(rest.substr(0, open));
  const std::string_view inside = rest.substr(open + 1, close - open - 1);
  const std::string_view after = rest.substr(close + 1);
  if (const std::optional<brace_range> range = parse_brace_range(inside)) {
    for (std::uint64_t at = range->first;; at < range->last ? ++at : --at) {
      const bool more =
          expand_rest(fmt::format("{}{:0{}}", before, at, range->width), after, visit);
      if (!more || at == range->last) {
        return more;
      }
    }
  }
  if (inside.find(',') == std::string_view::npos) {
    return expand_rest(done + std::string(rest.substr(0, close + 1)), after, visit);
  }
  for (std::size_t start = 0; start <= inside.size();) {
    const std::size_t end = std::min(inside.find(',', start), inside.size());
    if (!expand_rest(before + std::string(inside.substr(start, end - start)), after, visit)) {
      return false;
    }
    start = end + 1;
  }
  return true;
}

/// One entry of a `paths`, whose braces stand for several texts. A text without a wildcard must
/// name a file. Of those with one, some must match.
class pattern_tally {
 public:
  /// The first `literal` characters name folders, and are no pattern.
  pattern_tally(std::string pattern, std::size_t literal)
      : pattern_(std::move(pattern)), literal_(literal) {}

  void expand(const std::function<bool(const std::string&)>& visit) const {
    expand_rest(pattern_.substr(0, literal_), std::string_view(pattern_).substr(literal_), visit);
  }

  [[nodiscard]] bool has_wildcard(const std::string& text) const noexcept {
    return is_http_url(text) ? without_query(text).find('*') != std::string::npos
                             : text.find_first_of(glob_characters, literal_) != std::string::npos;
  }

  /// What every file of a text with a wildcard starts with.
  [[nodiscard]] std::string prefix_of(const std::string& text) const {
    return text.substr(
        0, std::min(text.find_first_of(glob_characters, literal_), text.find('\\', literal_)));
  }

  /// `reason` is why `text` is not itself the name of a file.
  void note(const std::string& text, bool found, int reason) {
    if (found) {
      matched_ = true;
    } else if (!has_wildcard(text)) {
      const char* const advice =
          is_url(text) ? " (HTTP 404; check the name, and for the files in a folder end it in /*)"
                       : "";
      throw_not_found(fmt::format("{}: cannot open{}", without_query(text), advice), reason);
    } else if (++misses_ > most_misses) {
      throw_not_found(fmt::format("{}: more than {} of the pattern's alternatives match no file",
                                  without_query(pattern_), most_misses),
                      ENOENT);
    }
  }

  void finish() const {
    if (!matched_) {
      throw_not_found(std::string(without_query(pattern_)) + ": the pattern matches no file",
                      ENOENT);
    }
  }

 private:
  /// Ends the search of a range that is far too long.
  static constexpr std::size_t most_misses = 10'000;

  std::string pattern_;
  std::size_t literal_;
  std::size_t misses_ = 0;
  bool matched_ = false;
};

/// The files of one text of `entry`.
task<std::vector<file_entry>> list_matches(storage& store, const pattern_tally& entry,
                                           std::string text) {
  std::vector<file_entry> found;
  std::optional<file_entry> named = co_await store.find(text);
  if (named) {
    found.push_back(std::move(*named));
    co_return found;
  }
  if (!entry.has_wildcard(text)) {
    co_return found;
  }
  // A file that matches the last part is a candidate. One more in each folder shows that folder.
  const std::string prefix = entry.prefix_of(text);
  const std::string last_part = parts_of_glob(text).back();
  std::vector<file_entry> listed;
  std::string folder;
  file_page page;
  do {
    page = co_await store.list(prefix, page.next);
    for (file_entry& each : page.files) {
      const std::size_t name = each.path.rfind('/') + 1;  // 0 if there is no folder.
      if (std::exchange(folder, each.path.substr(0, name)) != each.path.substr(0, name) ||
          name_matches(last_part, each.path.substr(name))) {
        listed.push_back(std::move(each));
      }
    }
  } while (!page.next.empty());
  listed_tree(std::move(listed)).add_matches(text, found);
  co_return found;
}

task<bool> lists_a_file(storage& store, std::string prefix) {
  file_page page;
  try {
    do {
      page = co_await store.list(prefix, page.next);
    } while (page.files.empty() && !page.next.empty());
  } catch (const usage_error&) {
    co_return false;  // It cannot list, and so has no folders.
  } catch (const io_error& failure) {
    if (failure.code() != std::errc::permission_denied) {  // Braces need no right to list.
      throw;
    }
  }
  co_return !page.files.empty();
}

/// How much of `pattern` is folders with brackets or braces in their names. It asks only about
/// those, since each costs a request.
task<std::size_t> literal_start_in(storage& store, std::string pattern) {
  std::size_t literal = 0;
  while (true) {
    const std::size_t slash = pattern.find('/', pattern.find_first_of("[{", literal));
    if (slash == std::string::npos) {
      co_return literal;
    }
    const bool exists = co_await lists_a_file(store, pattern.substr(0, slash + 1));
    if (!exists) {
      co_return literal;
    }
    literal = slash + 1;
  }
}

/// Looks texts without braces up, many at once, and keeps their files in order.
class pattern_search {
 public:
  explicit pattern_search(storage& store) noexcept : store_(store) {}

  /// `ends_entry` says that `text` is the last of its entry.
  task<void> add(std::shared_ptr<pattern_tally> entry, std::string text, bool ends_entry) {
    waiting_.push_back({std::move(entry), std::move(text), ends_entry});
    if (waiting_.size() >= store_.limits().requests) {
      co_await flush();
    }
  }

  task<void> flush() {
    std::vector<task<std::vector<file_entry>>> searches;
    for (const waiting_text& each : waiting_) {
      searches.push_back(list_matches(store_, *each.entry, each.text));
    }
    const std::vector<std::vector<file_entry>> results = co_await levada::all(std::move(searches));
    for (std::size_t number = 0; number < results.size(); ++number) {
      const waiting_text& each = waiting_[number];
      each.entry->note(each.text, !results[number].empty(), ENOENT);
      if (each.ends_entry) {
        each.entry->finish();
      }
      found.insert(found.end(), results[number].begin(), results[number].end());
    }
    waiting_.clear();
  }

  std::vector<file_entry> found;

 private:
  struct waiting_text {
    std::shared_ptr<pattern_tally> entry;
    std::string text;
    bool ends_entry = false;
  };

  storage& store_;
  std::vector<waiting_text> waiting_;
};

std::vector<std::string> first_expansions(const pattern_tally& entry, std::size_t most) {
  std::vector<std::string> texts;
  entry.expand([&](const std::string& each) {
    texts.push_back(each);
    return texts.size() < most;
  });
  return texts;
}

}  // namespace

std::vector<std::string> parts_of_glob(std::string_view glob) {
  std::vector<std::string> parts;
  for (std::size_t start = 0; start <= glob.size();) {
    const std::size_t end = std::min(glob.find('/', start), glob.size());
    const std::string_view part = glob.substr(start, end - start);
    if (part != any_depth || parts.empty() || parts.back() != any_depth) {
      parts.emplace_back(part);
    }
    start = end + 1;
  }
  if (parts.back() == any_depth) {
    parts.emplace_back("*");
  }
  return parts;
}

bool is_pattern_part(std::string_view part) noexcept {
  return part.find_first_of(glob_characters) != part.npos || part.find('\\') != part.npos;
}

bool name_matches(const std::string& part, const std::string& name) noexcept {
  return ::fnmatch(part.c_str(), name.c_str(), FNM_PERIOD) == 0;
}

void throw_not_found(const std::string& context, int reason) {
  throw io_error(context, std::error_code(reason, std::generic_category()));
}

listed_tree::listed_tree(std::vector<file_entry> files) : files_(std::move(files)) {
  std::ranges::sort(files_, {}, &file_entry::path);
}

std::vector<file_entry>::const_iterator listed_tree::first_from(const std::string& path) const {
  return std::ranges::lower_bound(files_, path, {}, &file_entry::path);
}

int listed_tree::add_file(const std::string& path, std::vector<file_entry>& found) const {
  const auto first = first_from(path);
  if (first == files_.end() || first->path != path) {
    return has_folder(path.ends_with('/') ? path : path + '/') ? EISDIR : ENOENT;
  }
  found.push_back(*first);
  return 0;
}

bool listed_tree::has_folder(const std::string& folder) const {
  const auto first = first_from(folder);
  return first != files_.end() && first->path.starts_with(folder);
}

void listed_tree::add_matches(const std::string& glob, std::vector<file_entry>& found) const {
  const std::vector<std::string> parts = parts_of_glob(glob);
  const std::string prefix =
      glob.substr(0, std::min(glob.find_first_of(glob_characters), glob.find('\\')));
  for (auto each = first_from(prefix); each != files_.end() && each->path.starts_with(prefix);
       ++each) {
    if (matches(parts, each->path, 0)) {
      found.push_back(*each);
    }
  }
}

/// Whether `parts` match what `path` has from `start` on.
bool listed_tree::matches(std::span<const std::string> parts, const std::string& path,
                          std::size_t start) const {
  const std::string& part = parts.front();
  const std::size_t slash = path.find('/', start);
  const std::string name = path.substr(start, slash - start);
  const bool in_folder = slash != std::string::npos;
  if (parts.size() == 1) {
    return !in_folder && name_matches(part, name);
  }
  if (!is_pattern_part(part) || has_folder(path.substr(0, start) + part + '/')) {
    return in_folder && name == part && matches(parts.subspan(1), path, slash + 1);
  }
  if (part == any_depth) {
    return matches(parts.subspan(1), path, start) ||
           (in_folder && !name.starts_with('.') && matches(parts, path, slash + 1));
  }
  return in_folder && name_matches(part, name) && matches(parts.subspan(1), path, slash + 1);
}

void find_in_tree(const file_tree& tree, const std::string& pattern,
                  std::vector<file_entry>& found) {
  if (tree.add_file(pattern, found) == 0) {
    return;
  }
  std::size_t literal = 0;
  for (std::size_t slash = pattern.find('/');
       slash != std::string::npos && tree.has_folder(pattern.substr(0, slash + 1));
       slash = pattern.find('/', literal)) {
    literal = slash + 1;
  }
  pattern_tally entry(pattern, literal);
  entry.expand([&](const std::string& text) {
    const std::size_t before = found.size();
    const int reason = tree.add_file(text, found);
    if (reason == EISDIR) {
      throw_not_found(fmt::format("{0}: cannot open (for the files in it, give {0}{1}*)", text,
                                  text.ends_with('/') ? "" : "/"),
                      reason);
    }
    if (reason != 0 && entry.has_wildcard(text)) {
      tree.add_matches(text, found);
    }
    entry.note(text, found.size() != before, reason);
    return true;
  });
  entry.finish();
}

task<std::vector<file_entry>> find_files(storage& store, std::span<const std::string> patterns) {
  if (std::optional<std::vector<file_entry>> found = find_at_once(store, patterns)) {
    co_return std::move(*found);
  }
  pattern_search search(store);
  for (const std::string& pattern : patterns) {
    std::optional<file_entry> named;
    if (pattern.find('{') != std::string::npos) {
      named = co_await store.find(pattern);
    }
    if (named) {
      co_await search.flush();
      search.found.push_back(std::move(*named));
      continue;
    }
    const std::size_t literal = co_await literal_start_in(store, pattern);
    const auto entry = std::make_shared<pattern_tally>(pattern, literal);
    // A range may be far too long to write out, so its start is looked up first.
    std::size_t done = 0;
    for (bool more = true; more;) {
      const std::size_t most = 2 * (done + 1);
      const std::vector<std::string> texts = first_expansions(*entry, most + 1);
      more = texts.size() > most;
      for (; done < std::min(most, texts.size()); ++done) {
        co_await search.add(entry, texts[done], done + 1 == texts.size());
      }
    }
  }
  co_await search.flush();
  co_return std::move(search.found);
}

}  // namespace levada::detail
