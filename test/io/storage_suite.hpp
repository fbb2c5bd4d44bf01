#pragma once

// What every storage must do. Each check takes an empty one.

#include <array>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <levada/io/detail/read_together.hpp>
#include <levada/io/detail/source_stream.hpp>

#include "io/io_test.hpp"
#include "io/storage_subjects.hpp"

namespace levada::test::suite {

using detail::source_range;
using detail::source_stream;
using detail::source_stream_options;

/// A remote storage says in brackets what to check.
inline std::string without_advice(std::string message) {
  const std::size_t start = message.find(" (");
  return start == message.npos ? message : message.erase(start, message.rfind(')') + 1 - start);
}

inline task<std::shared_ptr<byte_source>> open_in(const storage_subject& subject,
                                                  const std::string& name) {
  return subject.store->open(subject.folder + name, {});
}

inline task<std::unique_ptr<byte_sink>> create_in(const storage_subject& subject,
                                                  const std::string& name, bool overwrite) {
  return subject.store->create(subject.folder + name, {.overwrite = overwrite});
}

inline task<std::string> rest_of(source_stream& stream) {
  for (std::string bytes;;) {
    const buffer block = co_await stream.next();
    if (block.empty()) {
      co_return bytes;
    }
    bytes += text_of(block);
  }
}

inline task<std::string> content_in(const storage_subject& subject, std::string name) {
  const std::optional<file_entry> found = co_await subject.store->find(subject.folder + name);
  if (!found) {
    co_return "absent";
  }
  const std::shared_ptr<byte_source> source = co_await open_in(subject, name);
  source_stream stream(source);
  co_return co_await rest_of(stream);
}

/// The names that patterns with spaces between them find, or the failure.
inline task<std::string> names_in(const storage_subject& subject, std::string text) {
  std::vector<std::string> patterns;
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    patterns.push_back(subject.folder + word);
  }
  std::vector<std::string> names;
  try {
    const std::vector<file_entry> found = co_await detail::find_files(*subject.store, patterns);
    for (const file_entry& each : found) {
      names.push_back(each.path.substr(subject.folder.size()));
      BOOST_TEST(each.size == (subject.has_size ? names.back().size() : 0));
    }
  } catch (const io_error& failure) {
    co_return without_advice(failure.what() + subject.folder.size());
  }
  co_return fmt::format("{}", fmt::join(names, " "));
}

inline task<void> write_whole(const storage_subject& subject, std::string name, std::string bytes,
                              bool overwrite) {
  const std::unique_ptr<byte_sink> sink = co_await create_in(subject, name, overwrite);
  co_await sink->write(bytes_of(bytes).first(bytes.size() / 2));
  co_await sink->write(bytes_of(bytes).subspan(bytes.size() / 2));
  co_await sink->commit();
}

inline task<void> read_all_of(std::shared_ptr<byte_source> source, source_stream_options options,
                              std::string& bytes) {
  source_stream stream(std::move(source), options);
  bytes = co_await rest_of(stream);
}

inline task<void> patterns_find_the_same_files(const storage_subject& subject) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"*.txt", "a.txt b.txt n08.txt n09.txt n10.txt {x,y}.txt"},
      {"b.txt a.txt", "b.txt a.txt"},
      {"n{10..08}.txt {x,y}.txt {b,a}.txt", "n10.txt n09.txt n08.txt {x,y}.txt b.txt a.txt"},
      {"*/?.txt [ab].csv", "in/c.txt a.csv"},
      {"*.tar", "*.tar: the pattern matches no file: No such file or directory"},
      {"a.txt n{08..99999999999}.txt", "n11.txt: cannot open: No such file or directory"}};
  for (const char* const name : {"b.txt", "a.txt", "a.csv", ".hidden.txt", "in/c.txt", "n08.txt",
                                 "n09.txt", "n10.txt", "{x,y}.txt"}) {
    subject.put(name, name);
  }
  for (const auto& [patterns, wanted] : cases) {
    if (!subject.can_list && patterns.find('*') != patterns.npos) {
      continue;
    }
    const std::string found = co_await names_in(subject, patterns);
    BOOST_TEST(found == wanted, subject.name << ": " << found);
  }
}

inline task<void> an_identity_changes_only_with_the_file(const storage_subject& subject) {
  const std::string name = "a";
  const std::string missing = co_await failure_of(open_in(subject, name));
  BOOST_TEST(without_advice(missing) ==
             subject.folder + "a: cannot open: No such file or directory");
  subject.put(name, "first");
  const auto first = co_await open_in(subject, name);
  const auto again = co_await open_in(subject, name);
  subject.put(name, "second");
  const auto second = co_await open_in(subject, name);
  BOOST_TEST((first->identity() == again->identity()), subject.name);
  BOOST_TEST((first->identity() != second->identity()), subject.name);
  BOOST_TEST(first->identity().size.value_or(0) == (subject.has_size ? 5U : 0U));
  BOOST_TEST(first->has_ranges() == subject.has_ranges);
}

inline task<void> a_stream_gives_the_bytes_in_order_from_any_offset(
    const storage_subject& subject) {
  for (std::size_t size = 0; size < 30'000; size = (9 * size) + 1000) {
    const std::string name = std::to_string(size);
    const std::string content = noise(size);
    subject.put(name, content);
    for (std::size_t offset = 0; offset <= (subject.has_ranges ? size : 0);
         offset += 999 + size / 3) {
      const source_stream_options options{
          .offset = offset, .block_size = 500, .limits = subject.store->limits()};
      const auto source = co_await open_in(subject, name);
      std::string bytes;
      co_await read_all_of(source, options, bytes);
      BOOST_TEST((bytes == content.substr(offset)), subject.name);
    }
  }
}

inline task<void> ranges_may_overlap_and_pass_the_end(const storage_subject& subject) {
  const std::array<std::string, 2> contents{noise(20'000), noise(700)};
  std::vector<std::shared_ptr<byte_source>> sources;
  for (const std::string& content : contents) {
    const std::string name = std::to_string(content.size());
    subject.put(name, content);
    const auto source = co_await open_in(subject, name);
    sources.push_back(source);
  }
  random_generator random(1);
  std::vector<source_range> ranges;
  for (std::size_t number = 0; number < 40; ++number) {
    const std::size_t file = number / 10 % 2;
    ranges.push_back({sources[file].get(), random() % (contents[file].size() + 200),
                      random() % (number % 7 == 0 ? 9000 : 300)});
  }
  task<buffer> reading = detail::read_together(ranges, subject.store->limits());
  if (!subject.has_ranges) {
    const std::string refusal = co_await failure_of(std::move(reading));
    BOOST_TEST(refusal.ends_with("can be read only in order"), refusal);
    co_return;
  }
  const buffer all = co_await std::move(reading);
  for (const source_range& range : ranges) {
    const std::string& content = contents[range.source == sources[0].get() ? 0 : 1];
    BOOST_TEST((range.bytes == content.substr(std::min(range.offset, content.size()), range.size)),
               subject.name);
  }
}

inline task<void> a_change_under_a_read_is_an_error(const storage_subject& subject) {
  const std::string name = "a";
  subject.put(name, noise(subject.opening_bytes + 20'000));
  const auto source = co_await open_in(subject, name);
  source_stream stream(source, {.block_size = 500, .limits = subject.store->limits()});
  co_await stream.next();
  subject.put(name, noise(15'000));
  for (int tries = 0; tries < 2; ++tries) {
    const std::string message = co_await failure_of(rest_of(stream));
    BOOST_TEST(message.starts_with(subject.folder + "a: cannot read at byte"), message);
    BOOST_TEST(message.ends_with("the file changed while it was being read"), message);
  }
  if (subject.has_ranges) {
    const std::string message = co_await failure_of(detail::read_range(*source, 100, 100));
    BOOST_TEST(message.ends_with("the file changed while it was being read"), message);
  }
}

inline task<void> a_sink_gives_its_file_whole_or_not_at_all(const storage_subject& subject) {
  const std::string name = "out";
  std::unique_ptr<byte_sink> dropped = co_await create_in(subject, name, false);
  const std::unique_ptr<byte_sink> late = co_await create_in(subject, name, false);
  co_await dropped->write(bytes_of("dropped"));
  co_await late->write(bytes_of("late"));
  dropped.reset();
  const std::string before = co_await content_in(subject, name);
  BOOST_TEST(before == "absent");

  co_await write_whole(subject, name, "first", false);
  const std::string too_late = co_await failure_of(late->commit());
  const std::string taken = co_await failure_of(create_in(subject, name, false));
  BOOST_TEST(too_late.ends_with("File exists"), too_late);
  BOOST_TEST(taken.ends_with("without the option overwrite: File exists"), taken);
  dropped = co_await create_in(subject, name, true);
  co_await dropped->write(bytes_of("dropped"));
  dropped.reset();
  const std::string kept = co_await content_in(subject, name);
  BOOST_TEST(kept == "first");

  co_await write_whole(subject, name, "second", true);
  const std::string replaced = co_await content_in(subject, name);
  BOOST_TEST(replaced == "second");
}

}  // namespace levada::test::suite
