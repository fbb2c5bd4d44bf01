// What a release has stored must open in every later one. The folder v1 holds version 1 of each
// format, and its files never change: a new version gets a folder beside it.

#include <filesystem>
#include <fstream>
#include <numeric>
#include <sstream>

#include <fcntl.h>
#include <sys/stat.h>

#include <fmt/format.h>

#include <levada/levada.hpp>

#include "released/stored_chains.hpp"
#include "support/levada_test.hpp"

namespace levada::released {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t stored_epoch = 3;

std::string stored(std::string_view name = {}) {
  return fs::path(LEVADA_STORED_FOLDER) / "v1" / name;
}

std::string content_of(const std::string& path) {
  const std::ifstream in(path, std::ios::binary);
  BOOST_TEST_REQUIRE(in.good(), path << " must exist");
  return (std::ostringstream() << in.rdbuf()).str();
}

/// A line of a file of checkpoints has a chain's name, and these, between tabs.
struct stored_pass {
  std::int64_t order = 0;  ///< The whole pass, folded.
  std::ptrdiff_t taken = 0;
  std::string checkpoint;
};

std::map<std::string, stored_pass> passes_in(const std::string& path) {
  std::map<std::string, stored_pass> passes;
  std::istringstream lines(content_of(path));
  for (std::string name; std::getline(lines, name, '\t');) {
    stored_pass& pass = passes[name];
    std::getline(lines >> pass.order >> pass.taken >> std::ws, pass.checkpoint);
  }
  return passes;
}

void check_passes(const named_chains& chains, const std::string& path) {
  runtime runner;
  const std::map<std::string, stored_pass> passes = passes_in(path);
  BOOST_TEST(passes.size() == chains.size());
  for (const auto& [name, chain] : chains) {
    BOOST_TEST_INFO_SCOPE(name);
    const auto whole = runner.block_on(collect(chain.open({.epoch = stored_epoch})));
    const std::int64_t order = std::accumulate(whole.begin(), whole.end(), std::int64_t{1}, fold);

    if (const auto found = passes.find(name); found != passes.end()) {
      const stored_pass& pass = found->second;
      BOOST_TEST_REQUIRE(order == pass.order);
      const auto rest =
          runner.block_on(collect(chain.open({.from = checkpoint::parse(pass.checkpoint)})));
      BOOST_TEST(std::equal(rest.begin(), rest.end(), whole.begin() + pass.taken, whole.end()));
    } else {
      const std::size_t taken = whole.size() * 7 / 8;
      auto elements = runner.iterate(chain, {.epoch = stored_epoch});
      for (std::size_t each = 0; each < taken; ++each) {
        elements.next();
      }
      BOOST_ERROR(fmt::format("add this line to {}:\n{}\t{}\t{}\t{}", path, name, order, taken,
                              elements.checkpoint().to_string()));
    }
  }
}

/// Copies a stored file, and gives it the time that it had when it was stored.
std::string restored(const test::temporary_folder& folder, std::string_view name) {
  std::string path = folder.write(name, content_of(stored(name)));
  const std::array<timespec, 2> times{{{1'700'000'000, 0}, {1'700'000'000, 0}}};
  BOOST_TEST_REQUIRE(::utimensat(AT_FDCWD, path.c_str(), times.data(), 0) == 0);
  return path;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(version_1)

BOOST_AUTO_TEST_CASE(every_stage_keeps_its_order_and_resumes_its_checkpoint) {
  check_passes(chains_of_stages(), stored("stages.checkpoints"));
}

BOOST_AUTO_TEST_CASE(every_file_reader_keeps_its_order_and_resumes_its_checkpoint) {
  const test::temporary_folder folder;
  check_passes(chains_of_files(folder, stored()), stored("files.checkpoints"));
}

BOOST_AUTO_TEST_CASE(images_keep_their_crops_and_pixels_and_resume_their_checkpoints,
                     *boost::unit_test::enable_if<LEVADA_HAS_IMAGE>()) {
  const test::temporary_folder folder;
  for (int number = 0; number < 40; ++number) {
    folder.write(fmt::format("{}/{}.png", number % 11, number), content_of(stored("pattern.png")));
  }
  const auto pixels = [](const record& row) {
    const auto bytes = row.values<std::uint8_t>("data");
    return std::accumulate(bytes.begin(), bytes.end(), row.get<std::int64_t>("label"), fold);
  };
  const auto decoded = [&](const image_options& options) {
    return read_images(folder.path()) | permute({.seed = 4}) | decode_image("data", options) |
           map(pixels);
  };
  const image_options random{.height = 12,
                             .width = 20,
                             .crop = crop::random,
                             .flip = true,
                             .flip_vertically = true,
                             .seed = 4,
                             .area = {0.2, 1}};
  const image_options centre{.height = 20,
                             .width = 12,
                             .crop = crop::centre,
                             .filter = resize_filter::bicubic,
                             .colour = colour::grey};
  check_passes({{"random crops", decoded(random)}, {"centre crops", decoded(centre)}},
               stored("images.checkpoints"));
}

BOOST_AUTO_TEST_CASE(parquet_keeps_its_orders_and_resumes_its_checkpoints,
                     *boost::unit_test::enable_if<LEVADA_HAS_PARQUET>()) {
  const test::temporary_folder folder;
  for (const char* const name : {"day=1/a.parquet", "day=2/a.parquet"}) {
    folder.write(name, content_of(stored("groups.parquet")));
  }
  const auto read = [&](const parquet_options& options) {
    return read_parquet(folder / "*/a.parquet", options) | map([](const record& row) {
             const std::string text = to_json(row);
             return std::accumulate(text.begin(), text.end(), std::int64_t{1}, fold);
           });
  };
  check_passes(
      {{"read_parquet", read({})},
       {"some columns by index", read({.columns = "id", .indexed = true}) | permute({.seed = 4})},
       {"shuffled row groups",
        read({.folder_columns = true, .shuffle_files = true, .shuffle_seed = 4})}},
      stored("parquet.checkpoints"));
}

BOOST_AUTO_TEST_CASE(the_merged_checkpoint_of_two_ranks_resumes_on_four) {
  const auto lane = [](int index, int count) { return range(index, 22, count); };
  const checkpoint merged = checkpoint::parse(content_of(stored("lanes.checkpoint")));
  const auto rest = runtime().block_on(collect(shard_lanes(4, lane, 1, 4).open({.from = merged})));
  BOOST_TEST((rest == std::vector<std::int64_t>{7, 11, 15, 19}));
}

BOOST_AUTO_TEST_CASE(an_index_is_used_and_not_made_anew) {
  const test::temporary_folder folder;
  const std::string index = restored(folder, "rivers.index");
  const auto written = fs::last_write_time(index);
  const auto rivers =
      read_csv(restored(folder, "rivers.csv"), {.indexed = true, .index_file = index}) |
      permute({.seed = 4}) | batch(8);
  const std::vector<record_batch> batches = runtime().block_on(collect(rivers));
  const std::vector<std::string> wanted{"Tejo", "Lima", "Ave", "Douro", "Coa", "Minho"};
  BOOST_TEST(batches.at(0)["name"].to_vector<std::string>() == wanted,
             boost::test_tools::per_element());
  BOOST_TEST((fs::last_write_time(index) == written));
}

BOOST_AUTO_TEST_CASE(an_interrupted_write_continues) {
  const test::temporary_folder folder;
  const std::string progress = restored(folder, "write.checkpoint");
  std::ignore = restored(folder, "numbers-00000.txt");
  const auto spell = [](std::int64_t number) {
    BOOST_TEST(number >= 4);
    return std::to_string(number);
  };
  const write_summary summary =
      runtime().block_on(write_lines(range(7) | map(spell), folder / "numbers-{}.txt",
                                     {.records_per_shard = 4, .checkpoint = progress}));
  BOOST_TEST(summary.records == 7U);
  BOOST_TEST(folder.read("numbers-00000.txt") == "0\n1\n2\n3\n");
  BOOST_TEST(folder.read("numbers-00001.txt") == "4\n5\n6\n");
}

BOOST_AUTO_TEST_CASE(an_interrupted_write_of_partitions_continues_from_its_spool,
                     *boost::unit_test::enable_if<LEVADA_HAS_PARQUET>()) {
  const test::temporary_folder folder;
  const std::string progress = restored(folder, "partitions.checkpoint");
  std::ignore = restored(folder, "0-00000.parquet");
  folder.write(".levada-f0e260ca6b39058c.spool", content_of(stored("partitions.spool")));
  const auto make = [](std::int64_t number) {
    return record()
        .set("k", number % 2)
        .set("text", number % 3 == 0 ? std::nullopt : std::optional(std::to_string(number)))
        .set("list", std::vector<float>(static_cast<std::size_t>(number), 0.5F));
  };
  const auto make_rest = [&](std::int64_t number) {
    BOOST_TEST(number >= 5);
    return make(number);
  };
  runtime().block_on(
      write_parquet(range(8) | map(make_rest), folder / "{k}-{}.parquet",
                    {.records_per_shard = 3, .checkpoint = progress, .partition_by = "k"}));
  BOOST_TEST((runtime().block_on(collect(read_parquet(folder / "*.parquet"))) ==
              runtime().block_on(collect(concat(range(0, 8, 2), range(1, 8, 2)) | map(make)))));
}

BOOST_AUTO_TEST_CASE(a_program_runs_and_so_does_what_it_is_saved_as) {
  const program loaded = program::load(stored("program.json"));
  for (const program& each : {loaded, program::parse(loaded.to_string())}) {
    std::string printed;
    const auto print = [&](std::string_view line) { printed.append(line) += '\n'; };
    const program_plan plan =
        compile(each, {.arguments = {{"input", stored("rivers.csv")}}, .print = print});
    runtime().block_on(plan.run());
    BOOST_TEST(printed == content_of(stored("program.output")));
  }
}

BOOST_AUTO_TEST_CASE(every_op_keeps_its_attributes) {
  const op_registry ops;
  std::istringstream lines(content_of(stored("ops.txt")));
  for (std::string line; std::getline(lines, line);) {
    BOOST_TEST_INFO_SCOPE(line);
    std::istringstream words(line);
    std::string word;
    words >> word;
    const op_declaration* const declared = ops.find(word);
    BOOST_TEST_REQUIRE(declared != nullptr);
    while (words >> word) {
      BOOST_TEST(std::ranges::count(declared->attributes, word, &attribute_declaration::name) == 1);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(version_2)

BOOST_AUTO_TEST_CASE(a_checkpoint_from_after_a_drain_continues_with_the_rest) {
  const checkpoint drained = checkpoint::parse(content_of(stored("../v2/drained.checkpoint")));
  const auto batches = range(16) | prefetch(5) | batch(4);
  const auto rest = runtime().block_on(collect(batches.open({.from = drained})));
  BOOST_TEST((rest == std::vector<std::vector<std::int64_t>>{{9, 10, 11, 12}, {13, 14, 15}}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::released
