#include <filesystem>

#include <levada/formats/lines.hpp>
#include <levada/stages/collect.hpp>

#include "formats/reading_test.hpp"

namespace levada::test::reading {
namespace {

/// A folder of files that each hold their own name.
struct named_files {
  named_files() {
    for (const char* name :
         {"t-08.a", "t-09.a", "t-10.a", "T-11.a", "t-9.b", "[x]{1,2}", "d.a/in"}) {
      folder.write(name, name);
    }
  }

  void expect_names(const paths& wanted, const transcript& names,
                    place where = place::current()) const {
    transcript found = simulation().block_on(levada::collect(levada::list_files(wanted)));
    for (std::string& each : found) {
      each.erase(0, folder.path().string().size() + 1);
    }
    expect_lines(found, names, where);
  }

  temporary_folder folder;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(finding_files, named_files)

BOOST_AUTO_TEST_CASE(a_glob_is_sorted_by_bytes_and_leaves_out_folders) {
  expect_names(folder / "*.a", {"T-11.a", "t-08.a", "t-09.a", "t-10.a"});
  expect_names(folder / "*/i?", {"d.a/in"});
}

BOOST_AUTO_TEST_CASE(braces_keep_their_order_and_their_zeros) {
  expect_names(folder / "t-{08..10}.a", {"t-08.a", "t-09.a", "t-10.a"});
  expect_names(folder / "t-{10..9}.{?,*}", {"t-10.a", "t-10.a", "t-9.b", "t-9.b"});
}

BOOST_AUTO_TEST_CASE(braces_around_neither_a_list_nor_a_range_are_part_of_the_name) {
  folder.write("{x}{1..y}-2", "");
  folder.write("{x}{1..y}-1", "");
  expect_names(folder / "{x}{1..y}-{2,1}", {"{x}{1..y}-2", "{x}{1..y}-1"});
}

BOOST_AUTO_TEST_CASE(a_list_keeps_its_order_and_an_existing_name_is_no_pattern) {
  expect_names({folder / "t-9.b", folder / "[x]{1,2}"}, {"t-9.b", "[x]{1,2}"});
  expect_names(std::vector{folder.path() / "t-9.b"}, {"t-9.b"});
  expect_names(folder.path() / "t-9.b", {"t-9.b"});
}

BOOST_AUTO_TEST_CASE(what_matches_nothing_is_an_error_that_names_it) {
  const auto reading = [this](const char* entry) {
    return [name = folder / entry] { static_cast<void>(levada::read_lines(name)); };
  };
  expect_refusal(reading("*.none"), "*.none: the pattern matches no file");
  expect_refusal(reading("missing/*"), "missing/*: the pattern matches no file");
  expect_refusal(reading("missing"), "missing: cannot open");
  expect_refusal(reading("t-{08..99999999999}.a"), "t-11.a: cannot open");
  expect_refusal(reading("d.a"), "d.a/*");
  expect_refusal(reading("d.a/"), "d.a/*");
  expect_refusal([] { static_cast<void>(levada::list_files(std::vector<std::string>())); },
                 "empty");
}

BOOST_AUTO_TEST_CASE(a_glob_passes_over_nothing_that_it_cannot_open) {
  std::filesystem::create_symlink("gone", folder / "t-11.a");
  std::filesystem::create_symlink("loop", folder / "loop");
  expect_refusal([this] { static_cast<void>(levada::list_files(folder / "t-*.a")); },
                 "t-11.a: cannot open");
  expect_refusal([this] { static_cast<void>(levada::list_files(folder / "loop/*")); },
                 "loop/*: cannot list a folder");
}

BOOST_AUTO_TEST_CASE(ranks_share_the_files_and_each_must_get_one) {
  const paths all = folder / "*.a";
  expect_names(all.shard(0, 3), {"T-11.a", "t-10.a"});
  expect_names(all.shard(1, 2).shard(1, 2), {"t-10.a"});
  expect_records(levada::read_lines(all.shard(2, 3)), {R"({"text":"t-09.a"})"});
  expect_refusal([&] { static_cast<void>(levada::read_lines(all.shard(0, 5))); },
                 "5 ranks, but has 4");
  expect_refusal([&] { static_cast<void>(all.shard(2, 2)); }, "rank must be below");
}

BOOST_AUTO_TEST_CASE(a_checkpoint_knows_names_and_sizes_but_not_the_folder) {
  const reader<record> source = levada::read_lines(folder / "t-0*");
  transcriber first(source);
  simulation().block_on(first.read({}, true));
  const open_options resume{.from = checkpoint::parse(first.checkpoints.front().second)};

  const temporary_folder moved;
  std::filesystem::copy(folder.path(), moved.path());
  expect_lines(transcribe(levada::read_lines(moved / "t-0*"), {}, resume), {first.lines.back()});
  expect_lines(transcribe(levada::read_lines(moved / "t-0*", {.cycle = 2}), {}, resume),
               {"! cycle"});
  expect_lines(transcribe(levada::read_lines(moved / "t-*.a"), {}, resume), {"! 3 files"});
  std::filesystem::rename(moved / "t-09.a", moved / "t-09.z");
  expect_lines(transcribe(levada::read_lines(moved / "t-0*"), {}, resume), {"! names and sizes"});
  folder.write("t-09.a", "longer now");
  expect_lines(transcribe(source, {}, resume), {"! 16 bytes"});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test::reading
