// Readers and writers on every storage.

#include <fmt/format.h>

#include <levada/levada.hpp>

#include "formats/file_reader.hpp"
#include "formats/reading/file_input.hpp"
#include "formats/reading_test.hpp"
#include "formats/writing/write_stream.hpp"
#include "io/storage_subjects.hpp"

namespace levada::test::reading {
namespace {

paths paths_in(const storage_subject& subject, const std::string& pattern) {
  return paths(subject.folder + pattern).on(subject.store);
}

void put_tables(const storage_subject& subject) {
  for (int file = 0; file < 4; ++file) {
    std::string text = "id,word\n";
    for (int row = 0; row < 5; ++row) {
      text += fmt::format("{},w{}\n", (10 * file) + row, row);
    }
    subject.put(fmt::format("{}.csv", file), text);
    subject.put(fmt::format("{}.csv.gz", file),
                file % 2 == 0 ? files::gzip(text) : files::zstd(text));
  }
}

struct stored_chain {
  bool needs_ranges;
  reader<record> (*make)(const storage_subject&);
};

std::vector<stored_chain> chains_on_storage() {
  return {
      {false, [](const storage_subject& in) { return read_csv(paths_in(in, "*.csv")); }},
      {false,
       [](const storage_subject& in) {
         return detail::with_block_bytes(read_csv(paths_in(in, "*.csv"), {.cycle = 3}), 16);
       }},
      {false, [](const storage_subject& in) { return read_csv(paths_in(in, "*.gz").shard(1, 2)); }},
      {true,
       [](const storage_subject& in) {
         return read_csv(paths_in(in, "*.csv"), {.indexed = true}) | permute({.seed = 3});
       }},
      {true,
       [](const storage_subject& in) {
         const auto lane = [files = paths_in(in, "*.csv")](int index, int count) {
           return read_csv(files.shard(index, count), {.indexed = true, .shuffle_files = true});
         };
         return shard_lanes(6, lane, 0, 1);
       }},
      {false, [](const storage_subject& in) {
         return list_files(paths_in(in, "*.csv")) | permute({.seed = 1}) |
                interleave([store = in.store](
                               const std::string& path) { return read_csv(paths(path).on(store)); },
                           {.cycle = 2});
       }}};
}

/// The least that a storage can be: it finds and opens one file, which has no size and no ranges.
class one_file_storage final : public storage {
 public:
  enum class fault : unsigned char { none, no_source, too_many_bytes, lost_connection };

  explicit one_file_storage(fault its_fault) noexcept : fault_(its_fault) {}

  task<std::optional<file_entry>> find(std::string path) override {
    if (path != "file") {
      co_return std::nullopt;
    }
    co_return file_entry{std::move(path)};
  }

  task<std::shared_ptr<byte_source>> open(std::string path, source_options /*options*/) override {
    if (fault_ == fault::no_source) {
      co_return nullptr;
    }
    co_return std::make_shared<source>(std::move(path), fault_);
  }

 private:
  class source final : public byte_source {
   public:
    source(std::string path, fault its_fault)
        : byte_source(std::move(path), {}, false), fault_(its_fault) {}

    task<std::size_t> read(std::uint64_t offset, std::span<std::byte> into) override {
      if (fault_ == fault::lost_connection && offset == 5) {
        throw io_error(name() + ": cannot read", std::make_error_code(std::errc::connection_reset));
      }
      if (fault_ == fault::too_many_bytes) {
        co_return into.size() + 1;
      }
      co_return std::string_view("one\ntwo\n")
          .copy(reinterpret_cast<char*>(into.data()), 1, offset);
    }

   private:
    fault fault_;
  };

  fault fault_;
};

checkpoint checkpoint_after(const reader<record>& source, std::size_t count) {
  transcriber scribe(source);
  simulation().block_on(scribe.read({}, true));
  return checkpoint::parse(scribe.checkpoints.at(count - 1).second);
}

task<std::uint64_t> held_after(std::string stored, std::uint64_t count) {
  const auto memory = std::make_shared<detail::memory_storage>();
  memory->put("a", std::move(stored));
  detail::file_settings settings;
  settings.block_bytes = 1024;
  settings.ahead_bytes = 1024;
  detail::file_input input(memory, {.path = "a"}, {}, settings);
  for (std::uint64_t read = 0; read < count;) {
    const buffer block = co_await input.next();
    read += block.size();
  }
  co_return input.held_bytes();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(on_every_storage)

BOOST_AUTO_TEST_CASE(readers_give_the_same_records_and_checkpoints) {
  const std::vector<storage_subject> subjects = every_storage();
  std::ranges::for_each(subjects, put_tables);
  for (const stored_chain& chain : chains_on_storage()) {
    transcriber local(chain.make(subjects.front()));
    simulation().block_on(local.read({}, true));
    BOOST_TEST_REQUIRE(local.checkpoints.size() >= 10U);
    for (const storage_subject& subject : subjects) {
      BOOST_TEST_INFO_SCOPE(subject.name);
      if (chain.needs_ranges && !subject.has_ranges) {
        expect_lines(transcribe(chain.make(subject)),
                     {"! the option indexed needs files that can"});
        continue;
      }
      for (const io_backend io : {io_backend::automatic, io_backend::threads}) {
        transcriber threaded(chain.make(subject));
        runtime({.threads = 2, .io = io}).block_on(threaded.read({}));
        expect_lines(threaded.lines, local.lines);
      }
      transcriber own(chain.make(subject));
      simulation().block_on(own.read({}, true));
      expect_lines(own.lines, local.lines);
      // A checkpoint names the files' sizes, so it fits every storage that has those.
      for (const transcriber* const from : {&own, subject.has_size ? &local : &own}) {
        for (const auto& [count, text] : from->checkpoints) {
          expect_lines(
              transcribe(chain.make(subject), {}, {.from = checkpoint::parse(text)}),
              {local.lines.begin() + static_cast<std::ptrdiff_t>(count), local.lines.end()});
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_resume_is_refused_once_the_files_turn_out_to_differ) {
  for (const storage_subject& subject : every_storage()) {
    for (const stored_chain& chain : chains_on_storage()) {
      if (subject.has_ranges) {
        put_tables(subject);
        const checkpoint saved = checkpoint_after(chain.make(subject), 2);
        subject.put("1.csv", "id,word\n");
        subject.put("1.csv.gz", files::gzip("id,word\n"));
        expect_lines(transcribe(chain.make(subject), {}, {.from = saved}), {"! other files"});
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_checkpoint_from_before_a_late_listing_resumes) {
  const storage_subject subject = every_storage().at(2);
  put_tables(subject);
  for (const stored_chain& chain : chains_on_storage()) {
    const transcript all = transcribe(chain.make(subject));
    const auto skipping = [&] { return chain.make(subject) | skip_errors([](const auto&) {}); };
    const checkpoint fresh = checkpoint::parse(skipping().open().checkpoint().to_string());
    expect_lines(transcribe(chain.make(subject), {}, {.from = fresh}), all);

    const checkpoint later = checkpoint_after(chain.make(subject), 3);
    BOOST_TEST(skipping().open({.from = later}).checkpoint().to_string() == later.to_string());
  }
}

BOOST_AUTO_TEST_CASE(a_late_listing_gives_sizes_and_errors_when_the_stream_starts) {
  const storage_subject subject = every_storage().at(2);
  put_tables(subject);
  const reader<std::string> names = list_files(paths_in(subject, "*.csv").shard(1, 2));
  BOOST_TEST(!names.size().has_value());
  BOOST_TEST(simulation().block_on(collect(names)) ==
             (std::vector<std::string>{"bucket/1.csv", "bucket/3.csv"}));
  BOOST_TEST(names.size().value() == 2U);
  expect_lines(transcribe(read_csv(paths_in(subject, "*.tsv"))), {"! the pattern matches no file"});
  expect_lines(transcribe(read_csv(paths_in(subject, "*.csv").shard(0, 5))),
               {"! a file for each of its 5 ranks"});
}

BOOST_AUTO_TEST_CASE(an_index_file_notices_a_new_tag) {
  const auto store = std::make_shared<distant_storage>();
  const temporary_folder folder;
  const std::string index = folder / "index";
  const auto read = [&] {
    return transcribe(read_lines(paths("a").on(store), {.indexed = true, .index_file = index}));
  };
  store->put("a", "1\n234\n");
  expect_lines(read(), {R"({"text":"1"})", R"({"text":"234"})"});
  store->put("a", "123\n4\n");
  expect_lines(read(), {R"({"text":"123"})", R"({"text":"4"})"});
}

BOOST_AUTO_TEST_CASE(the_least_storage_is_read_and_its_mistakes_are_named) {
  using fault = one_file_storage::fault;
  const auto lines = [](const char* pattern, fault its_fault) {
    return read_lines(paths(pattern).on(std::make_shared<one_file_storage>(its_fault)));
  };
  expect_records(lines("file", fault::none), {R"({"text":"one"})", R"({"text":"two"})"});
  expect_lines(transcribe(lines("other", fault::none)), {"! other: cannot open"});
  expect_lines(transcribe(lines("f*", fault::none)), {"! cannot list its files"});
  expect_lines(transcribe(lines("file", fault::no_source)), {"! must give a source or throw"});
  expect_lines(transcribe(lines("file", fault::too_many_bytes)), {"! read must give at most"});
  expect_lines(transcribe(lines("file", fault::lost_connection)),
               {R"({"text":"one"})", "! file: cannot read: Connection reset"});
}

BOOST_AUTO_TEST_CASE(bytes_in_memory_are_read_as_a_file_is) {
  const std::string text = "id\n1\nx\n3\n";
  const schema layout = schema::parse("id: int64");
  const transcript wanted{R"({"id":1})", "! {a,b}*:", R"({"id":3})"};
  for (const std::string& stored : {text, files::gzip(text), files::zstd(text)}) {
    expect_records(read_csv(in_memory(stored, "{a,b}*"), layout), wanted);
  }
  const buffer bytes = buffer::copy_of(std::as_bytes(std::span(text)));
  expect_records(read_csv(in_memory(bytes, "{a,b}*"), layout, {.indexed = true}), wanted);
  expect_records(read_lines(in_memory(std::string_view("ab\n").substr(1))), {R"({"text":"b"})"});
  expect_records(read_lines(in_memory("")), {});
  expect_records(read_lines(in_memory(buffer())), {});
}

BOOST_AUTO_TEST_CASE(an_index_file_of_other_bytes_in_memory_is_made_anew) {
  const temporary_folder folder;
  const std::string index = folder / "index";
  const auto read = [&](const char* text) {
    return transcribe(read_lines(in_memory(text), {.indexed = true, .index_file = index}));
  };
  expect_lines(read("1\n234\n"), {R"({"text":"1"})", R"({"text":"234"})"});
  expect_lines(read("123\n4\n"), {R"({"text":"123"})", R"({"text":"4"})"});
}

BOOST_AUTO_TEST_CASE(writers_give_the_same_files_on_every_storage) {
  for (const storage_subject& subject : every_storage()) {
    BOOST_TEST_INFO_SCOPE(subject.name);
    put_tables(subject);
    const temporary_folder folder;
    const reader<record> source = read_csv(paths_in(subject, "*.csv"));
    const auto write = [&](const std::string& name, write_options options) {
      options.on = subject.store;
      return simulation().block_on(write_jsonl(source, subject.folder + name, options));
    };
    BOOST_TEST(write("out-{}.jsonl.gz", {.records_per_shard = 8}).files == 3U);
    expect_lines(transcribe(read_jsonl(paths_in(subject, "out-*"))), transcribe(source));

    const std::string saved = folder / "state";
    write("again.jsonl", {.checkpoint = saved});
    expect_lines(transcribe(read_jsonl(paths_in(subject, "again.jsonl"))), transcribe(source));
  }
}

BOOST_AUTO_TEST_CASE(a_write_that_failed_anywhere_resumes_to_the_same_bytes_on_every_storage) {
  const auto rows = [](std::int64_t bad) {
    return range(5) | map([bad](std::int64_t id) {
             return id == bad ? throw data_error("bad row") : record().set("id", id);
           });
  };
  for (const storage_subject& subject : every_storage()) {
    const temporary_folder folder;
    const auto write = [&](const std::string& name, std::int64_t bad) {
      const std::string saved = folder / (name + ".state");
      const write_options options{.records_per_shard = 3, .checkpoint = saved, .on = subject.store};
      simulation().block_on(write_csv(rows(bad), subject.folder + name, options));
    };
    for (const std::string ending : {".csv", ".csv.gz", ".csv.zst"}) {
      for (const std::int64_t bad : {0, 2, 3, 4}) {
        const std::string start = fmt::format("{}-", bad);
        BOOST_TEST_INFO_SCOPE(subject.name << ": " << start << ending);
        const std::string name = fmt::format("{}{{}}{}", start, ending);
        BOOST_CHECK_THROW(write(name, bad), data_error);
        write(name, -1);
        expect_lines(transcribe(read_lines(paths_in(subject, fmt::format("{}*{}", start, ending)))),
                     {R"({"text":"id"})", R"({"text":"0"})", R"({"text":"1"})", R"({"text":"2"})",
                      R"({"text":"id"})", R"({"text":"3"})", R"({"text":"4"})"});
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_null_storage_is_not_taken_for_the_local_files) {
  const temporary_folder folder;
  const std::shared_ptr<storage> none;
  expect_refusal([&] { writer(output_format::lines, folder / "a", {.on = none}); }, "is null");
}

BOOST_AUTO_TEST_CASE(an_input_counts_what_its_decompressor_has_touched) {
  constexpr std::uint64_t mib = 1 << 20U;
  const std::string text(8 * mib, 'x');
  const auto held = [](const std::string& stored, std::uint64_t count) {
    return simulation().block_on(held_after(stored, count));
  };
  BOOST_TEST(held(text, 1) == 1024U);
  BOOST_TEST(held(files::gzip(text), 1) > 64U * 1024);
  const std::string wide = files::zstd(text, 23);
  BOOST_TEST(held(wide, 1) < mib);
  BOOST_TEST(held(wide, 4 * mib) > 4 * mib);
  BOOST_TEST(held(wide, 4 * mib) < 5 * mib);
  BOOST_TEST(held(files::zstd(text, 20), 4 * mib) < 2 * mib);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test::reading
