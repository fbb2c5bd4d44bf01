// The code of docs/reference/formats.md.

#include <levada/formats/binary.hpp>
#include <levada/formats/lines.hpp>
#include <levada/formats/tar.hpp>
#include <levada/formats/tfrecord.hpp>
#include <levada/stages/batch.hpp>
#include <levada/stages/collect.hpp>
#include <levada/stages/permute.hpp>
#include <levada/stages/shuffle.hpp>

#include "formats/reading_test.hpp"

namespace levada::test::reading {

BOOST_AUTO_TEST_CASE(the_manual_of_formats_reads_what_it_says) {
  const temporary_folder temporary;
  const std::string folder = temporary.path();
  const std::string example = files::feature("image", files::strings({std::string(784, 'i')})) +
                              files::feature("label", files::integers({7}));
  temporary.write("train-0.tfrecord", files::tfrecord(example) + files::tfrecord(example));
  temporary.write("old.txt", "caf\xE9\n");
  for (const char* shard : {"shard-000.tar", "shard-001.tar", "shard-002.tar", "shard-003.tar"}) {
    temporary.write(shard, files::tar_member("a.jpg", "picture") + files::tar_member("a.cls", "3"));
  }

  const auto layout = levada::schema::parse("image: uint8[28,28], label: int64");
  auto batches = levada::read_tfrecord(folder + "/train-*.tfrecord", layout, {.cycle = 4}) |
                 levada::shuffle(10'000, {.seed = 1}) | levada::batch(256);
  auto samples = levada::read_tar(folder + "/shard-{000..003}.tar", {.columns = {"jpg", "cls"}});
  auto lines = levada::read_lines(folder + "/old.txt", {.encoding = "WINDOWS-1252"});

  const std::string index = folder + "/train.index";
  auto shuffled = levada::read_tfrecord(folder + "/train-*.tfrecord", layout,
                                        {.indexed = true, .index_file = index}) |
                  levada::permute({.seed = 1});

  temporary.write("tokens.bin", std::string(std::size_t{3} * 4096, '\1'));
  auto rows = levada::read_binary(folder + "/*.bin", "uint16[2048]", {.indexed = true}) |
              levada::permute({.seed = 1});
  BOOST_TEST(simulation().block_on(levada::collect(rows)).size() == 3U);

  const std::vector<record_batch> all = simulation().block_on(levada::collect(batches));
  BOOST_TEST(all.at(0)["image"].values<std::uint8_t>().size() == 2U * 784U);
  expect_lines(transcribe(samples), transcript(4, R"({"jpg":"picture","cls":"3"})"));
  expect_lines(transcribe(lines), {R"({"text":"café"})"});
  expect_lines(transcribe(shuffled), transcript(2, levada::to_json(all[0].row(0))));
}

}  // namespace levada::test::reading
