// With more threads, `batch` and the writers work ahead of a chain that only reads files. That must
// show in no element, error, checkpoint or byte.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <levada/levada.hpp>

#include "formats/file_reader.hpp"
#include "formats/reading_test.hpp"

namespace levada::test::reading::working_ahead {
namespace {

/// The rows from `first` on, of which the one numbered `broken` has no number.
std::string table_of(int first, int count, int broken = -1) {
  std::string text = "n,s\n";
  for (int row = first; row < first + count; ++row) {
    text += row == broken ? "?,?\n" : fmt::format("{},row {}\n", row, row);
  }
  return text;
}

reader<record> rows_in(const paths& files) {
  return detail::with_block_bytes(levada::read_csv(files, schema::parse("n: int64, s: text")), 128);
}

std::string text_of(const record_batch& batch) {
  return fmt::format("{}", fmt::join(batch["n"].values<std::int64_t>(), " "));
}

struct pass {
  transcript lines;
  std::vector<std::string> checkpoints;  // One after each batch.
  bool had_queue = false;
};

task<pass> read_batches(reader<record_batch> source, open_options options = {},
                        std::size_t drain_after = automatic) {
  pass made;
  stream<record_batch> batches = source.open(options);
  try {
    while (const std::optional<record_batch> batch = co_await batches.next()) {
      made.lines.push_back(text_of(*batch));
      made.checkpoints.push_back(batches.checkpoint().to_string());
      if (made.lines.size() == drain_after) {
        batches.drain();
      }
    }
  } catch (const data_error& failure) {
    made.lines.emplace_back(failure.what());
  }
  const stream_stats stats = batches.stats();
  made.had_queue = stats.stages[stats.stages.size() - 2].queue_fill.has_value();
  co_return made;
}

pass on_threads(natural threads, std::uint64_t seed, task<pass> work) {
  return simulation({.seed = seed, .concurrency = threads}).block_on(std::move(work));
}

std::vector<reader<record_batch>> chains_over(const paths& files) {
  return {rows_in(files) | levada::batch(7),
          rows_in(files) | levada::shuffle(20) | levada::batch(7, {.drop_remainder = true}),
          rows_in(files) | levada::repeat(2) | levada::skip(3) | levada::batch(50)};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(working_ahead_of_files)

BOOST_AUTO_TEST_CASE(batches_and_checkpoints_do_not_depend_on_who_gathers_them) {
  const temporary_folder folder;
  folder.write("a.csv", table_of(0, 60));
  for (const int broken : {-1, 100}) {
    folder.write("b.csv", table_of(60, 63, broken));
    for (const reader<record_batch>& chain : chains_over(folder / "*.csv")) {
      for_each_seed(3, [&](std::uint64_t seed) {
        const pass alone = on_threads(1, seed, read_batches(chain));
        const pass together = on_threads(8, seed, read_batches(chain));
        BOOST_TEST((!alone.had_queue && together.had_queue));
        BOOST_TEST(together.lines == alone.lines, boost::test_tools::per_element());
        for (std::size_t at = seed; at < alone.checkpoints.size(); at += 3) {
          const transcript rest(alone.lines.begin() + static_cast<std::ptrdiff_t>(at) + 1,
                                alone.lines.end());
          const auto from = [&](const pass& earlier) {
            return read_batches(chain, {.from = checkpoint::parse(earlier.checkpoints[at])});
          };
          BOOST_TEST((on_threads(8, seed, from(alone)).lines == rest));
          BOOST_TEST((on_threads(1, seed, from(together)).lines == rest));
        }
      });
    }
  }
}

BOOST_AUTO_TEST_CASE(a_drain_and_its_resume_give_each_row_once) {
  const temporary_folder folder;
  const reader<record_batch> chain =
      rows_in(folder.write("a.csv", table_of(0, 600))) | levada::batch(7);
  const auto joined = [](const transcript& lines) {
    return fmt::format("{} ", fmt::join(lines, " "));
  };
  const std::string all = joined(on_threads(1, 0, read_batches(chain)).lines);
  for_each_seed(10, [&](std::uint64_t seed) {
    pass both = on_threads(3, seed, read_batches(chain, {}, 1 + seed));
    const open_options resume{.from = checkpoint::parse(both.checkpoints.back())};
    std::ranges::move(on_threads(3, seed, read_batches(chain, resume)).lines,
                      std::back_inserter(both.lines));
    BOOST_TEST(joined(both.lines) == all);
  });
}

BOOST_AUTO_TEST_CASE(nothing_works_ahead_of_a_function_of_the_user) {
  const temporary_folder folder;
  const auto same = [](record row) { return row; };
  const reader<record_batch> chain =
      rows_in(folder.write("a.csv", table_of(0, 60))) | levada::map(same) | levada::batch(7);
  BOOST_TEST(!on_threads(8, 0, read_batches(chain)).had_queue);
}

BOOST_AUTO_TEST_CASE(a_plain_thread_gets_every_batch_before_an_error) {
  const temporary_folder folder;
  const reader<record_batch> chain =
      rows_in(folder.write("a.csv", table_of(0, 3000, 2900))) | levada::batch(7);
  const transcript wanted = on_threads(1, 0, read_batches(chain)).lines;
  for (const std::size_t threads : {2U, 4U}) {
    runtime runner({.threads = threads});
    blocking_stream<record_batch> batches = runner.iterate(chain);
    transcript lines;
    std::optional<checkpoint> saved;
    try {
      for (const record_batch& batch : batches) {
        lines.push_back(text_of(batch));
        saved = lines.size() == 300 ? batches.checkpoint() : saved;
      }
    } catch (const data_error& failure) {
      lines.emplace_back(failure.what());
    }
    BOOST_TEST(lines == wanted, boost::test_tools::per_element());
    BOOST_TEST(text_of(runner.iterate(chain, {.from = saved}).next().value()) == wanted.at(300));
  }
}

BOOST_AUTO_TEST_CASE(a_write_has_the_same_bytes_and_errors_on_any_number_of_threads) {
  const temporary_folder folder;
  const reader<record> good = rows_in(folder.write("good.csv", table_of(0, 300)));
  const reader<record> broken = rows_in(folder.write("broken.csv", table_of(0, 300, 250)));
  const reader<record> with_null = levada::read_jsonl(folder.write(
      "null.jsonl", "{\"s\": \"a\"}\n{\"s\": \"b\"}\n{\"s\": \"c\"}\n{}\n{\"s\": \"d\"}\n"));
  const std::string path = folder / "out-{}";
  const write_options options{.records_per_shard = 110, .overwrite = true};
  const std::vector<std::function<task<write_summary>()>> writes = {
      [&] { return levada::write_jsonl(good, path, options); },
      [&] { return levada::write_csv(good | levada::shuffle(9), path, options); },
      [&] { return levada::write_tfrecord(good, path, options); },
      [&] { return levada::write_csv(broken, path, options); },
      [&] { return levada::write_lines(with_null, path, options); }};
  for (const auto& write : writes) {
    const auto outcome = [&](natural threads, std::uint64_t seed) {
      std::string all;
      try {
        simulation({.seed = seed, .concurrency = threads}).block_on(write());
        all = folder.read("out-00000") + '|' + folder.read("out-00001") + '|' +
              folder.read("out-00002");
      } catch (const data_error& failure) {
        all = failure.what();
      }
      return all;
    };
    const std::string wanted = outcome(1, 0);
    for_each_seed(4, [&](std::uint64_t seed) { BOOST_TEST(outcome(4, seed) == wanted); });
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test::reading::working_ahead
