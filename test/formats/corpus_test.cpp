// Facts about public files, which other programs have worked out.

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <levada/data/record_batch.hpp>
#include <levada/formats/files.hpp>
#include <levada/formats/idx.hpp>
#include <levada/formats/lines.hpp>
#include <levada/formats/npy.hpp>
#include <levada/formats/tar.hpp>
#include <levada/formats/tfrecord.hpp>
#include <levada/runtime/runtime.hpp>
#include <levada/stages/collect.hpp>

#include "formats/reading_test.hpp"

namespace levada::test::reading {
namespace {

boost::test_tools::assertion_result corpus_is_set(boost::unit_test::test_unit_id /*test*/) {
  return std::getenv("LEVADA_CORPUS") != nullptr;
}

std::string in_corpus(const char* name) {
  return fmt::format("{}/{}", std::getenv("LEVADA_CORPUS"), name);
}

std::vector<record> all_records(const reader<record>& source) {
  return runtime({.threads = 2}).block_on(levada::collect(source));
}

/// The records, and for each column its entries on each level and the sum of its numbers or bytes.
transcript facts_of(const reader<record>& source) {
  const record_batch all = record_batch::from_records(all_records(source));
  transcript facts;
  for (const column& each : all.columns()) {
    std::string& line = facts.emplace_back(each.name() + ' ' + each.type().to_string());
    for (std::size_t level = 0; level <= each.depth(); ++level) {
      line += fmt::format(" {}", each.count(level));
    }
    const auto add_sum = [&line](auto values) {
      line += fmt::format(" sum {:.0f}", std::accumulate(values.begin(), values.end(), 0.0));
    };
    if (each.type().element() == dtype::float32) {
      add_sum(each.values<float>());
    } else if (each.type().element() == dtype::int64) {
      add_sum(each.values<std::int64_t>());
    } else if (each.type().element() == dtype::uint8) {
      add_sum(each.values<std::uint8_t>());
    } else if (each.name() == "__key__") {
      line += fmt::format(" from {}", each.text(0));
    } else {
      line += fmt::format(" of {} B", each.parts().values.size());
    }
  }
  return facts;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(reading_the_corpus, *boost::unit_test::precondition(corpus_is_set))

BOOST_AUTO_TEST_CASE(tfrecords_have_their_features) {
  const std::string example = in_corpus("tfrecord/torchdata/example.tfrecord");
  const std::string sequence = in_corpus("tfrecord/torchdata/sequence_example.tfrecord");
  const transcript context{"x_byte bytes[] 4 4 of 32 B", "x_float float32[] 4 40 sum 780",
                           "x_int int64[] 4 40 sum 7800"};
  expect_lines(facts_of(levada::read_tfrecord(example)), context);
  expect_lines(facts_of(levada::read_tfrecord(sequence)),
               {context[0], "x_byte_seq bytes[][] 4 24 24 of 192 B", context[1],
                "x_float_seq float32[][] 4 24 240 sum 5680", context[2],
                "x_int_seq int64[][] 4 24 240 sum 56800"});
  expect_lines(facts_of(levada::read_tfrecord(example, {.raw = true})), {"data bytes 4 of 459 B"});
  expect_lines(facts_of(levada::read_tfrecord(sequence, {.raw = true})),
               {"data bytes 4 of 2696 B"});
}

BOOST_AUTO_TEST_CASE(payloads_that_are_no_examples_are_read_only_raw) {
  const std::string name = in_corpus("tfrecord/nucleus/test_reads.fastq.tfrecord");
  expect_lines(transcribe(levada::read_tfrecord(name)), transcript(4, "! the option raw"));
  expect_lines(facts_of(levada::read_tfrecord(name, {.raw = true})), {"data bytes 4 of 408 B"});
  expect_records(levada::read_tfrecord(name + ".gz", {.raw = true}),
                 transcribe(levada::read_tfrecord(name, {.raw = true})));
  BOOST_TEST(all_records(levada::read_files(name + ".gz")).at(0).length("data") == 472U);
}

BOOST_AUTO_TEST_CASE(tars_have_their_samples) {
  const std::vector<std::pair<const char*, transcript>> cases{
      {"tar/torchdata/json.tar", {"__key__ text 3 from json/0", "json bytes 3 of 138 B"}},
      {"tar/torchdata/txt.tar.gz", {"__key__ text 3 from txt/0", "txt bytes 3 of 57 B"}},
      {"tar/torchdata/256_ObjectCategories.tar",
       {"__key__ text 6 from 256_ObjectCategories/257.clutter/257_0002", "jpg bytes 6 of 4172 B"}},
      {"tar/torchdata/101_ObjectCategories.tar.gz",
       {"__key__ text 10 from 101_ObjectCategories/yin_yang/image_0002", "jpg bytes 10 of 7068 B"}},
  };
  for (const auto& [name, facts] : cases) {
    expect_lines(facts_of(levada::read_tar(in_corpus(name))), facts);
  }
}

BOOST_AUTO_TEST_CASE(arrays_have_their_values) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"npy/numpy/python3.npy", "1.0 1.0"},
      {"npy/numpy/win64python2.npy", "1.0 1.0"},
      {"npy/npyio/data_float32_2x3_corder.npy", "[0.0,1.0,2.0] [3.0,4.0,5.0]"},
      {"npy/npyio/data_float32_2x3_forder.npy", "[0.0,2.0,4.0] [1.0,3.0,5.0]"},
      {"npy/npyio/data_int16_2x3_forder.npy", "[0,2,4] [1,3,5]"},
      {"npy/npyio/data_uint8_2x3_corder.npy", "[0,1,2] [3,4,5]"},
      {"npy/npyio/data_int64_6x1_corder.npy", "[0] [1] [2] [3] [4] [5]"},
      {"npy/npyio/data_float64_2x3x4_corder.npy",
       "[[0.0,1.0,2.0,3.0],[4.0,5.0,6.0,7.0],[8.0,9.0,10.0,11.0]] "
       "[[12.0,13.0,14.0,15.0],[16.0,17.0,18.0,19.0],[20.0,21.0,22.0,23.0]]"},
      {"npy/npyio/data_float64_scalar_corder.npy", "42.0"},
      {"npy/npyio/nans_inf.npy", R"("NaN" "-Infinity" 0.0 "Infinity")"},
  };
  for (const auto& [name, rows] : cases) {
    transcript found = transcribe(levada::read_npy(in_corpus(name)));
    for (std::string& row : found) {
      row = row.substr(9, row.size() - 10);  // Out of {"value":...}.
    }
    expect_lines({fmt::format("{}", fmt::join(found, " "))}, {rows});
  }
  expect_records(levada::read_npy(in_corpus("npy/numpy/py3-objarr.npy")), {"! pickled objects"});

  const auto labels = levada::read_idx(in_corpus("idx/fashion-mnist/t10k-labels-idx1-ubyte.gz"));
  expect_lines(facts_of(labels), {"value uint8 10000 sum 45000"});
  std::string first;
  for (const record& each : all_records(labels)) {
    first += first.size() < 8 ? std::to_string(each.get<std::uint8_t>("value")) : "";
  }
  expect_lines({first}, {"92116146"});
}

BOOST_AUTO_TEST_CASE(texts_have_their_lines) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"text/shakespeare/input.txt", "40000 lines, 7223 empty, 1075394 B, longest 63"},
      {"text/wnut17/emerging.dev.conll", "16742 lines, 1009 empty, 98007 B, longest 68"},
      {"text/wnut17/emerging.test.annotated", "24681 lines, 1287 empty, 167744 B, longest 197"},
  };
  for (const auto& [name, facts] : cases) {
    std::vector<std::size_t> sizes;
    for (const record& line : all_records(levada::read_lines(in_corpus(name)))) {
      sizes.push_back(line.length("text"));
    }
    expect_lines(
        {fmt::format(
            "{} lines, {} empty, {} B, longest {}", sizes.size(), std::ranges::count(sizes, 0U),
            std::accumulate(sizes.begin(), sizes.end(), std::size_t{0}), std::ranges::max(sizes))},
        {facts});
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test::reading
