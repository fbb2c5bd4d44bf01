#include <fcntl.h>
#include <sys/stat.h>

#include <levada/formats/lines.hpp>
#include <levada/runtime/runtime.hpp>
#include <levada/stages/collect.hpp>
#include <levada/stages/filter.hpp>
#include <levada/stages/from.hpp>
#include <levada/stages/map.hpp>
#include <levada/stages/shuffle.hpp>

#include "formats/stepped_write.hpp"

namespace levada::test::writing {
namespace {

/// Every file in a folder or below it, by its path from there.
folder_content tree_of(const temporary_folder& folder) {
  folder_content content;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.path())) {
    if (entry.is_regular_file()) {
      const std::string name = entry.path().lexically_relative(folder.path());
      content[name] = folder.read(name);
    }
  }
  return content;
}

/// Records with the column "k", which takes `keys` values in turn, and a numbered "text".
reader<record> keyed_texts(std::int64_t count, std::int64_t keys, std::size_t padding = 0) {
  return levada::indexed(count, [=](std::int64_t number) {
    const std::string text = std::to_string(number) + std::string(padding, 'x');
    return record().set("k", number % keys).set("text", text);
  });
}

folder_content partitioned(output_format format, const reader<record>& source,
                           const std::string& name, const write_options& options) {
  const temporary_folder folder;
  check_text(stepped_write(write_as(format, source, folder / name, options)).finish(), "");
  return tree_of(folder);
}

template <class T>
std::string name_for_value(T value) {
  const record row = record().set("k", std::move(value)).set("text", "t");
  const folder_content files =
      partitioned(output_format::lines, levada::from({row}), "{k}", {.partition_by = "k"});
  BOOST_TEST_REQUIRE(files.size() == 1U);
  return files.begin()->first;
}

std::string failure_of_partitions(std::vector<record> rows, const temporary_folder& folder,
                                  const std::string& name, const write_options& options) {
  return stepped_write(levada::write_jsonl(levada::from(std::move(rows)), folder / name, options))
      .finish();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(partitions)

BOOST_AUTO_TEST_CASE(each_has_the_files_of_its_records_alone_under_any_memory_limit) {
  const reader<record> source = keyed_texts(14, 3) | levada::map([](record row) {
                                  const std::string key(row.text("text"));
                                  return std::move(row).set("__key__", key);
                                });
  for (const auto format :
       {output_format::csv, output_format::jsonl, output_format::tfrecord, output_format::tar}) {
    folder_content wanted;
    for (const std::int64_t key : {0, 1, 2}) {
      const auto has_key = [key](const record& row) { return row.get<std::int64_t>("k") == key; };
      for (const auto& [name, bytes] : partitioned(format, source | levada::filter(has_key),
                                                   "{}.gz", {.records_per_shard = 4})) {
        wanted["k=" + std::to_string(key) + '/' + name] = bytes;
      }
    }
    BOOST_TEST(wanted.size() == 5U);
    for (const natural limit : {automatic, natural(400), natural(1)}) {
      const write_options options{
          .records_per_shard = 4, .memory_limit = limit, .partition_by = "k"};
      BOOST_TEST((partitioned(format, source, "k={k}/{}.gz", options) == wanted));
    }
  }
}

LEVADA_TEST(a_writer_gives_the_same_files_and_publishes_each_full_shard_at_once) {
  const temporary_folder folder;
  const write_options options{.records_per_shard = 2, .memory_limit = 8, .partition_by = "k"};
  writer out(output_format::lines, folder / "{k}-{}", options);
  const reader<record> source = keyed_texts(4, 3);
  co_await out.write(source);
  check_text(names_in(folder), "0-00000");
  const write_summary written = co_await out.close();
  const folder_content wanted{{"0-00000", "0\n3\n"}, {"1-00000", "1\n"}, {"2-00000", "2\n"}};
  BOOST_TEST((content_of(folder) == wanted));
  BOOST_TEST((written.records == 4 && written.files == 3 && written.bytes == 8));
}

BOOST_AUTO_TEST_CASE(large_files_have_the_same_bytes_under_any_memory_limit) {
  const reader<record> source = keyed_texts(16, 2, 300'000);
  const auto files = [&](natural limit) {
    return partitioned(output_format::lines, source, "{k}.zst",
                       {.memory_limit = limit, .partition_by = "k"});
  };
  const folder_content wanted = files(automatic);
  BOOST_TEST((files(12 << 20) == wanted));
  BOOST_TEST((files(1) == wanted));
  const temporary_folder folder;
  const auto lines = runtime().block_on(collect(read_lines(folder.write("a", wanted.at("1.zst")))));
  BOOST_TEST_REQUIRE(lines.size() == 8U);
  BOOST_TEST((lines.back().text("text") == "15" + std::string(300'000, 'x')));
}

BOOST_AUTO_TEST_CASE(a_thousand_take_few_descriptors_and_keep_to_the_memory_limit) {
  const temporary_folder folder;
  int highest = 0;
  std::size_t spilled = 0;
  const auto watch = [&](const detail::io_call& call) {
    const int result = quick_disk(call);
    highest = std::max(highest, call.operation == detail::io_operation::open ? result : 0);
    const bool spills = call.operation == detail::io_operation::write &&
                        (::fcntl(call.descriptor, F_GETFL) & O_ACCMODE) == O_RDWR;
    spilled += spills ? call.size : 0;
    return result;
  };
  const write_options options{.memory_limit = 1 << 20, .partition_by = "k"};
  check_text(
      stepped_write(write_lines(keyed_texts(3000, 1000, 1000), folder / "{k}", options), watch)
          .finish(),
      "");
  BOOST_TEST(highest < 128);
  BOOST_TEST(spilled > 3'000'000U - (1U << 18U));
  const folder_content files = content_of(folder);
  BOOST_TEST(files.size() == 1000U);
  const std::string end = std::string(1000, 'x') + '\n';
  BOOST_TEST((files.at("999") == "999" + end + "1999" + end + "2999" + end));

  check_mentions(message_thrown<memory_limit_error>([&] {
                   simulate(write_lines(keyed_texts(9000, 9000), folder / "again-{k}", options));
                 }),
                 "partition by a column with fewer values");
}

BOOST_AUTO_TEST_CASE(the_disk_gets_back_the_room_of_a_published_shard) {
  const temporary_folder folder;
  blkcnt_t most_blocks = 0;
  bool has_holes = true;
  const auto watch = [&](const detail::io_call& call) {
    if (struct stat facts{};
        call.operation == detail::io_operation::read && ::fstat(call.descriptor, &facts) == 0) {
      most_blocks = std::max(most_blocks, facts.st_blocks);
      has_holes = ::fallocate(call.descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                              off_t{1} << 30U, 4096) == 0;
    }
    return quick_disk(call);
  };
  const write_options options{.records_per_shard = 4, .memory_limit = 1, .partition_by = "k"};
  check_text(
      stepped_write(write_lines(keyed_texts(100, 2, 9000), folder / "{k}-{}", options), watch)
          .finish(),
      "");
  BOOST_TEST((most_blocks * 512 < 300'000 || !has_holes), most_blocks);
}

BOOST_AUTO_TEST_CASE(a_value_becomes_one_harmless_name_of_its_own) {
  using namespace std::string_literals;
  const std::vector<std::pair<std::string, std::string>> spellings{
      {"eu-west_1.a", "eu-west_1.a"},
      {"São Paulo", "São%20Paulo"},
      {"..", "%2E."},
      {".", "%2E"},
      {"../../a", "%2E.%2F..%2Fa"},
      {"/a\\b", "%2Fa%5Cb"},
      {"%2Fa", "%252Fa"},
      {"-", "%2D"},
      {"", "__empty__"},
      {"__null__", "%5F_null__"},
      {"a\0\n"s, "a%00%0A"},
      {"{}{k}*~", "%7B%7D%7Bk%7D%2A%7E"},
      {"\xC3\xA9\xFF", "%C3%A9%FF"},
      {"a\xE2\x80\xAE", "a%E2%80%AE"}};
  for (const auto& [value, name] : spellings) {
    check_text(name_for_value(value), name);
  }
  check_text(name_for_value(std::optional<int>()), "__null__");
  check_text(name_for_value(-5) + name_for_value(true) + name_for_value(0.5), "-5true0.5");

  const std::string many(5000, '/');
  BOOST_TEST(name_for_value(many).size() == 99U + 17U);
  BOOST_TEST(name_for_value(many + 'a') != name_for_value(many + 'b'));
}

BOOST_AUTO_TEST_CASE(values_that_would_share_a_file_are_an_error) {
  const temporary_folder folder;
  const std::vector<record> rows{record().set("a", "x-y").set("b", "z"),
                                 record().set("a", "x").set("b", "y-z")};
  check_mentions(failure_of_partitions(rows, folder, "{a}-{b}", {.partition_by = {"a", "b"}}),
                 "record 2: other values have the same path, \"x-y-z\"");
  check_text(names_in(folder), "");
  check_text(failure_of_partitions(rows, folder, "{b}/{a}/{b}", {.partition_by = {"a", "b"}}), "");
  check_text(folder.read("y-z/x/y-z"), "{\"a\":\"x\",\"b\":\"y-z\"}\n");

  // As where letter case is ignored.
  std::filesystem::create_symlink(folder.write("x", "old"), folder / "x-y");
  check_mentions(
      failure_of_partitions(rows, folder, "{a}", {.overwrite = true, .partition_by = "a"}),
      "are one file here");
}

BOOST_AUTO_TEST_CASE(the_folders_above_the_partitions_are_made_and_a_name_may_have_a_comma) {
  const record row = record().set("a,b", 1).set("text", "x");
  BOOST_TEST((partitioned(output_format::lines, levada::from({row}), "new/out/{a,b}/t",
                          {.partition_by = "a,b"}) == folder_content{{"new/out/1/t", "x\n"}}));
}

BOOST_AUTO_TEST_CASE(mistakes_are_reported_before_any_file_is_made) {
  const temporary_folder folder;
  const record row = record().set("a", 1).set("list", std::vector{1});
  const auto failure = [&](const std::string& name, std::string_view columns) {
    return failure_of_partitions({record(row).set("a", 0), row}, folder, name,
                                 {.partition_by = columns});
  };
  check_mentions(message_thrown<usage_error>([&] { failure("a", "a"); }), "must have {a}");
  check_mentions(message_thrown<usage_error>([&] { failure("{{a}}", "{a}"); }), "without braces");
  check_mentions(failure("{b}", "b"), "must have the column \"b\" of the option partition_by");
  check_mentions(failure("{list}", "list"), "must be a single number, bool, time or string");
  folder.write("1", "theirs");
  check_mentions(failure("{a}", "a"), "the option overwrite");
  check_mentions(failure("1/below/{a}", "a"), "1/below: cannot create the folder");
  check_text(failure_of_partitions({}, folder, "{a}", {.partition_by = "a"}), "");
  BOOST_TEST((content_of(folder) == folder_content{{"1", "theirs"}}));
}

BOOST_AUTO_TEST_CASE(whichever_call_fails_each_file_is_whole_and_a_resume_finishes) {
  const reader<record> source = keyed_texts(5, 2) | levada::shuffle(3, {.seed = 1});
  const write_options usual{.records_per_shard = 2, .memory_limit = 4096, .partition_by = "k"};
  const folder_content wanted = partitioned(output_format::csv, source, "{k}/{}.gz", usual);
  for (const bool resumable : {false, true}) {
    for (int failing = 0, calls = 0; failing <= calls; ++failing) {
      BOOST_TEST_INFO_SCOPE("call " << failing);
      const temporary_folder output;
      const temporary_folder state;
      const std::string checkpoint = resumable ? state / "checkpoint" : "";
      write_options options = usual;
      options.checkpoint = checkpoint;
      const auto write = [&] { return levada::write_csv(source, output / "{k}/{}.gz", options); };
      calls = 0;
      const auto faulty = [&](const detail::io_call& call) {
        const bool fails = calls++ == failing;
        const int result =
            fails && call.operation != detail::io_operation::close ? 0 : quick_disk(call);
        return fails ? -EIO : result;
      };
      const bool succeeded = stepped_write(write(), faulty).finish().empty();
      for (const auto& [name, bytes] : tree_of(output)) {
        BOOST_TEST(((resumable && name.ends_with(".spool")) || bytes == wanted.at(name)), name);
      }
      if (resumable) {
        check_text(stepped_write(write()).finish(), "");
      }
      BOOST_TEST((tree_of(output) == wanted || !(succeeded || resumable)));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_resume_reads_only_the_rest_and_refuses_what_has_changed) {
  std::int64_t first_seen = -1;
  bool broken = true;
  const reader<record> source = levada::indexed(40, [&](std::int64_t number) {
    first_seen = first_seen < 0 ? number : first_seen;
    if (broken && number == 35) {
      throw data_error("broken");
    }
    const std::vector<std::int64_t> row(10'000, number);
    return record().set("k", number == 20 ? 9 : number % 2).set("row", row);
  });
  const temporary_folder output;
  const temporary_folder state;
  const std::string checkpoint = state / "checkpoint";
  const auto write = [&](const std::string& name = "{k}.npy") {
    first_seen = -1;
    return stepped_write(
               write_npy(source, output / name, {.checkpoint = checkpoint, .partition_by = "k"}))
        .finish();
  };
  check_text(write(), "broken");
  broken = false;
  const std::string spool = names_in(output);
  const std::string held = output.read(spool);
  BOOST_TEST(state.read("checkpoint").size() < 1000U);

  check_mentions(write("a/{k}.npy"), "missing or has changed");
  check_mentions(write("{k}.npy.gz"), "the checkpoint is from writing npy to \"{k}.npy\"");
  output.write(spool, std::string(held.size(), '?'));
  check_mentions(write(), ".spool, but that is missing or has changed");
  output.write(spool, std::string(held).replace(100, 1, "?"));
  check_mentions(write(), "set aside on the disk have changed");
  output.write(spool, held + "what a crash left");
  output.write("0.npy", "theirs");
  check_mentions(write(), "0.npy: cannot replace it without the option overwrite");
  std::filesystem::remove(output / "0.npy");

  check_text(write(), "");
  BOOST_TEST(first_seen > 20);
  BOOST_TEST((content_of(output) ==
              partitioned(output_format::npy, source, "{k}.npy", {.partition_by = "k"})));
  check_text(write(), "");
  BOOST_TEST(first_seen == -1);
  std::filesystem::remove(output / "9.npy");
  check_mentions(write(), "9.npy, but that is missing");
}

BOOST_AUTO_TEST_CASE(a_second_resumable_write_to_the_same_files_is_refused) {
  const temporary_folder output;
  const temporary_folder state;
  const auto write = [&](const std::string& checkpoint) {
    return write_lines(keyed_texts(2, 2), output / "{k}",
                       {.checkpoint = checkpoint, .partition_by = "k"});
  };
  stepped_write first(write(state / "first"));
  while (names_in(state).empty()) {
    BOOST_TEST_REQUIRE(first.advance(1));
  }
  check_mentions(stepped_write(write(state / "second")).finish(), "another");
  check_text(first.finish(), "");
  check_text(names_in(output), "0 1");
}

BOOST_AUTO_TEST_CASE(without_unnamed_files_no_spool_is_left) {
  const temporary_folder folder;
  const auto disk = [](const detail::io_call& call) {
    const bool unnamed =
        call.operation == detail::io_operation::open && (call.flags & O_TMPFILE) == O_TMPFILE;
    return unnamed ? -EOPNOTSUPP : quick_disk(call);
  };
  const write_options options{.memory_limit = 1, .partition_by = "k"};
  check_text(stepped_write(write_lines(keyed_texts(3, 2), folder / "{k}", options), disk).finish(),
             "");
  BOOST_TEST((content_of(folder) == folder_content{{"0", "0\n2\n"}, {"1", "1\n"}}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test::writing
