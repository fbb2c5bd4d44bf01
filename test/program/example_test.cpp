// The programs in examples/programs, and the manual's reference page.

#include <fstream>
#include <sstream>

#include <levada/formats/csv.hpp>
#include <levada/formats/write.hpp>
#include <levada/stages/filter.hpp>
#include <levada/stages/map.hpp>
#include <levada/stages/shuffle.hpp>

#include "program/program_test.hpp"

BOOST_AUTO_TEST_SUITE(examples)

using namespace levada::test;
using levada::record;
using levada::task;

namespace {

std::string example_path(const std::string& name) {
  return LEVADA_SOURCE_FOLDER "/examples/programs/" + name;
}

task<std::string> run_example(const std::string& name, const std::string& input,
                              levada::program_values arguments = {}) {
  arguments.emplace("input", example_path(input));
  return output_of(levada::program::load(example_path(name)), {.arguments = std::move(arguments)});
}

bool has_enough_flow(const record& row) {
  return !row.is_null("flow") && row.get<double>("flow") >= 2.5;
}

record narrowed(const record& row) {
  return record()
      .set("gate", row.text("gate"))
      .set("hour", row.get<std::int64_t>("hour"))
      .set("flow", static_cast<float>(row.get<double>("flow")));
}

}  // namespace

LEVADA_THREADED_TEST(csv_to_shards_writes_the_bytes_of_the_same_chain_in_cpp) {
  const temporary_folder folder;
  auto running =
      run_example("csv_to_shards.json", "readings.csv", {{"output", folder / "program-{}"}});
  const std::string output = co_await std::move(running);
  expect_text(output, "records written: 7");

  const auto chain = levada::read_csv(example_path("readings.csv")) |
                     levada::filter(&has_enough_flow) | levada::map(&narrowed) |
                     levada::shuffle(10'000, {.seed = 1});
  auto writing = levada::write_tfrecord(chain, folder / "chain-{}", {.records_per_shard = 4});
  const levada::write_summary written = co_await std::move(writing);
  BOOST_TEST(written.files == 2U);
  for (const std::string shard : {"00000", "00001"}) {
    BOOST_CHECK(folder.read("program-" + shard) == folder.read("chain-" + shard));
  }
}

LEVADA_THREADED_TEST(text_to_buckets_prints_padded_batches_of_similar_lengths) {
  auto running = run_example("text_to_buckets.json", "sentences.txt");
  const std::string output = co_await std::move(running);
  expect_text(output, with_quotes("[['Water','runs','downhill'],['Open','the','gate']]; "
                                  "[['Each','field','has','its','hour','<pad>'],"
                                  "['Leaves','block','the','grate','in','autumn']]; "
                                  "[['The','channel','follows','the','side','of','the','mountain'],"
                                  "['A','narrow','path','runs','along','the','whole','wall']]; "
                                  "[['Rain','fills','it']]"));
}

LEVADA_THREADED_TEST(epochs_sums_the_whole_batches_of_each_shuffled_pass) {
  const auto shuffled =
      levada::read_csv(example_path("readings.csv")) | levada::shuffle(10'000, {.seed = 1});
  std::string expected;
  for (int epoch = 0; epoch < 3; ++epoch) {
    auto rows = shuffled.open({.epoch = epoch});
    double total = 0;
    for (int count = 0; count < 12; ++count) {
      const auto row = co_await rows.next();
      total += row.value().is_null("flow") ? 0 : row.value().get<double>("flow");
    }
    expected += (epoch == 0 ? "epoch " : "; epoch ") + std::to_string(epoch) + ": flow " +
                levada::program_value(total).to_string();
  }
  auto running = run_example("epochs.json", "readings.csv");
  const std::string output = co_await std::move(running);
  expect_text(output, expected);
}

LEVADA_THREADED_TEST(a_bad_program_writes_nothing) {
  const temporary_folder folder;
  const levada::program bad = program_of("{'op': 'range', 'end': 3, 'out': 'rows'}");
  bad.root().append("write_jsonl", {{"path", folder / "first.jsonl"}});
  bad.root().append("shuffle", {{"size", 0}}).set_input("rows");
  const std::string output = co_await output_of(bad);
  expect_part(output, "ops[2]: shuffle: ");
  BOOST_TEST(std::filesystem::is_empty(folder.path()));
}

BOOST_AUTO_TEST_CASE(the_reference_page_is_current) {
  std::ostringstream page;
  page << std::ifstream(LEVADA_SOURCE_FOLDER "/docs/reference/ops.md").rdbuf();
  BOOST_CHECK_MESSAGE(
      page.str() == levada::op_registry().to_markdown(),
      "docs/reference/ops.md is out of date; run: levada ops --markdown > docs/reference/ops.md");
}

BOOST_AUTO_TEST_SUITE_END()
