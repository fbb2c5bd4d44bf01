#include "formats/reading_test.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <levada/runtime/runtime.hpp>

#include "formats/file_reader.hpp"

namespace levada::test::reading {
namespace {

std::vector<std::string> write_numbered(const temporary_folder& folder,
                                        const std::vector<std::string>& contents) {
  std::vector<std::string> names;
  for (const std::string& content : contents) {
    names.push_back(folder.write(std::to_string(names.size()), content));
  }
  return names;
}

bool line_matches(const std::string& found, const std::string& wanted) {
  return wanted.starts_with("! ")
             ? found.starts_with("! ") && found.find(wanted.substr(2)) != std::string::npos
             : found == wanted;
}

}  // namespace

void expect(bool holds, const std::string& what, place where) {
  BOOST_TEST(holds, where.file_name() << ":" << where.line() << ": " << what);
}

void expect_lines(const transcript& found, const transcript& wanted, place where) {
  const bool same = std::ranges::equal(found, wanted, line_matches);
  expect(same,
         same ? ""
              : fmt::format("\nwanted:\n{}\nfound:\n{}", fmt::join(wanted, "\n"),
                            fmt::join(found, "\n"))
                    .substr(0, 3000),
         where);
}

void expect_refusal(const std::function<void()>& work, const std::string& part, place where) {
  transcript found;
  try {
    work();
  } catch (const error& failure) {
    found.push_back(std::string("! ") + failure.what());
  }
  expect_lines(found, {"! " + part}, where);
}

void expect_records(const reader<record>& source, const transcript& wanted, place where) {
  transcriber threaded(source);
  runtime({.threads = 2}).block_on(threaded.read({}, true));
  expect_lines(threaded.lines, wanted, where);
  const transcript& found = threaded.lines;

  // From here on the messages must be the same to the letter.
  const reader<record> fine = detail::with_block_bytes(source, 19);
  BOOST_TEST_CONTEXT("with reads of one byte") {
    const reader<record> fresh = detail::with_block_bytes(source, 4096);
    expect_lines(transcribe(fresh, {.seed = 1, .io = {.longest_read = 1}}), found, where);
  }
  transcriber small(fine);
  BOOST_TEST_CONTEXT("in small blocks") {
    simulation({.seed = found.size()}).block_on(small.read({}, true));
    expect_lines(small.lines, found, where);
  }
  // Each resumes with the other size of blocks.
  for (const auto& [saver, resumer] : {std::pair(&small, source), std::pair(&threaded, fine)}) {
    for (const auto& [before, text] : saver->checkpoints) {
      BOOST_TEST_CONTEXT("resumed from " << text) {
        const auto skipped = static_cast<std::ptrdiff_t>(std::min(before, found.size()));
        expect_lines(transcribe(resumer, {.seed = before}, {.from = checkpoint::parse(text)}),
                     {found.begin() + skipped, found.end()}, where);
      }
    }
  }
}

void expect_files(const reader_maker& make, const std::vector<std::string>& contents,
                  const transcript& wanted, place where) {
  const temporary_folder folder;
  expect_records(make(write_numbered(folder, contents), false), wanted, where);
}

void expect_in_every_form(const reader_maker& make, const std::vector<std::string>& contents,
                          const transcript& wanted, place where) {
  const temporary_folder folder;
  const std::vector<std::string> names = write_numbered(folder, contents);
  expect_records(make(names, false), wanted, where);
  BOOST_TEST_CONTEXT("by index") { expect_records(make(names, true), wanted, where); }
  for (const bool gzip : {true, false}) {
    std::vector<std::string> packed = contents;
    for (std::string& each : packed) {
      each = gzip ? files::gzip(each) : files::zstd(each);
    }
    BOOST_TEST_CONTEXT((gzip ? "in gzip" : "in zstd")) {
      expect_files(make, packed, wanted, where);
    }
  }
}

void expect_cuts_to_show(const reader_maker& make, const std::string& content,
                         const std::vector<std::size_t>& invisible, place where) {
  const temporary_folder folder;
  const std::string name = folder.write("cut", content);
  const transcript whole = transcribe(make(name, false));
  expect(!whole.empty() && !whole.back().starts_with("! "), "the whole file must be read", where);
  std::size_t most = whole.size();
  for (std::size_t size = content.size() - 1; size != 0; --size) {
    std::filesystem::resize_file(name, size);
    transcript found = transcribe(make(name, false), {.seed = size});
    const bool failed = !found.empty() && found.back().starts_with("! " + name);
    found.resize(found.size() - (failed ? 1 : 0));
    const bool hidden = std::ranges::find(invisible, size) != invisible.end();
    expect(failed != hidden && found.size() <= most &&
               std::equal(found.begin(), found.end(), whole.begin()),
           fmt::format("cut to {} bytes, it {} behind: {}", size, failed ? "failed" : "ended",
                       fmt::join(found, " ")),
           where);
    most = found.size();
  }
}

}  // namespace levada::test::reading
