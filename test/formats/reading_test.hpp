#pragma once

#include <functional>
#include <source_location>
#include <string>
#include <vector>

#include <levada/formats/paths.hpp>

#include "formats/sample_files.hpp"
#include "formats/transcript.hpp"
#include "support/levada_test.hpp"

namespace levada::test::reading {

using place = std::source_location;

/// Makes the reader under test. It must pass `indexed` on to the option of that name.
using reader_maker = std::function<reader<record>(const paths& files, bool indexed)>;

void expect(bool holds, const std::string& what, place where = place::current());

/// A wanted line that starts with "! " matches a failure whose message has the rest in it.
void expect_lines(const transcript& found, const transcript& wanted,
                  place where = place::current());

/// Checks that `work` throws an `error` that mentions `part`.
void expect_refusal(const std::function<void()>& work, const std::string& part,
                    place where = place::current());

/// Checks a reader of files: on threads, with reads of one byte, with blocks of a few bytes, and
/// resumed behind every record.
void expect_records(const reader<record>& source, const transcript& wanted,
                    place where = place::current());

/// The same for files named 0, 1 and so on with these contents.
void expect_files(const reader_maker& make, const std::vector<std::string>& contents,
                  const transcript& wanted, place where = place::current());

/// The same, and again with the files in gzip, in zstd, and read by index.
void expect_in_every_form(const reader_maker& make, const std::vector<std::string>& contents,
                          const transcript& wanted, place where = place::current());

/// Cuts `content` at every byte. Each cut must give the first records of the whole and then one
/// failure, or no failure if it is among `invisible`.
void expect_cuts_to_show(const reader_maker& make, const std::string& content,
                         const std::vector<std::size_t>& invisible, place where = place::current());

}  // namespace levada::test::reading
