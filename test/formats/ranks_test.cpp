#include <cstdint>
#include <fstream>
#include <string>

#include <levada/formats/lines.hpp>
#include <levada/runtime/simulation.hpp>
#include <levada/stages/collect.hpp>
#include <levada/stages/shard.hpp>

#include "runtime/support.hpp"
#include "support/levada_test.hpp"

BOOST_AUTO_TEST_SUITE(ranks_over_files)

namespace {

/// The first character of each line.
std::string initials_of(const levada::reader<levada::record>& lines) {
  std::string initials;
  for (const levada::record& line : levada::simulation().block_on(levada::collect(lines))) {
    initials += line.text("text").front();
  }
  return initials;
}

/// By the kernel's count, which covers a simulation's reads. 0 where it keeps none.
std::uint64_t bytes_read_by_this_thread() {
  std::string label;
  std::uint64_t bytes = 0;
  std::ifstream("/proc/thread-self/io") >> label >> bytes;
  return bytes;
}

}  // namespace

BOOST_AUTO_TEST_CASE(an_indexed_shard_reads_only_its_own_records) {
  const levada::test::temporary_folder folder;
  constexpr std::size_t line_bytes = 20'000;
  std::string content;
  for (char letter = 'a'; letter <= 'z'; ++letter) {
    content += std::string(line_bytes - 1, letter) + '\n';
  }
  const auto lines = levada::read_lines(folder.write("a", content), {.indexed = true});
  BOOST_TEST(initials_of(lines | levada::shard(0, 8)) == "aiqy");  // Also makes the index.

  const std::uint64_t before = bytes_read_by_this_thread();
  BOOST_TEST(initials_of(lines | levada::shard(3, 8)) == "dlt");
  BOOST_TEST((bytes_read_by_this_thread() - before) / line_bytes == (before != 0 ? 3U : 0U));
}

BOOST_AUTO_TEST_CASE(the_launcher_picks_the_files_and_every_rank_refuses_too_few) {
  const levada::test::temporary_folder folder;
  for (const std::string name : {"a", "b", "c"}) {
    folder.write(name, name);
  }
  const levada::test::scoped_variable launcher("TORCHELASTIC_RUN_ID", "none");
  const auto read_as = [&](const char* rank, const char* world) {
    const levada::test::scoped_variable own("RANK", rank);
    const levada::test::scoped_variable all("WORLD_SIZE", world);
    return levada::read_lines(levada::paths(folder / "*").shard());
  };
  BOOST_TEST(initials_of(read_as("0", "2")) == "ac");
  BOOST_TEST(initials_of(read_as("1", "2")) == "b");
  for (const char* rank : {"0", "3"}) {
    BOOST_CHECK_THROW(static_cast<void>(read_as(rank, "4")), levada::usage_error);
  }
}

BOOST_AUTO_TEST_SUITE_END()
