// A call to the system that fails once and then works. It must not change what a reader has learnt
// about its files, nor cost records without a word.

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include <levada/levada.hpp>

#include "formats/file_reader.hpp"
#include "formats/reading_test.hpp"

namespace levada::test::reading {
namespace {

using chain_maker = std::function<reader<record>()>;

/// Three tables of six rows. Only the first one shows that `x` is a float.
struct small_tables {
  small_tables() {
    for (int file = 0; file < 3; ++file) {
      std::string content = "id;x\n";
      for (int row = 0; row < 6; ++row) {
        content += fmt::format("{};{}\n", (6 * file) + row, file == 0 && row == 5 ? "0,5" : "1");
      }
      folder.write(fmt::format("{}.csv", file), content);
    }
  }

  [[nodiscard]] reader<record> read(const std::string& name, bool indexed) const {
    return levada::read_csv(folder / name, {.indexed = indexed});
  }

  /// Each makes its readers anew, so that they have yet to learn their schema and index.
  [[nodiscard]] std::vector<chain_maker> chains() const {
    std::vector<chain_maker> all{
        [this] { return read("*.csv", true) | levada::permute({.seed = 1}); }};
    for (const bool indexed : {false, true}) {
      const auto whole = [=, this] { return read("*.csv", indexed); };
      const auto one = [=, this](std::int64_t file) {
        return read(fmt::format("{}.csv", file), indexed);
      };
      const auto any = [](const record& /*row*/) { return true; };
      all.emplace_back([=] { return detail::with_block_bytes(whole(), 16); });
      all.emplace_back([=] { return whole() | levada::shuffle(4, {.seed = 1}); });
      all.emplace_back([=] { return whole() | levada::filter(any) | levada::skip(8); });
      all.emplace_back([=] { return whole() | levada::prefetch(2) | levada::shard(1, 3); });
      all.emplace_back([=] { return levada::range(3) | levada::flat_map(one); });
      all.emplace_back([=] { return levada::range(3) | levada::interleave(one, {.cycle = 2}); });
    }
    return all;
  }

  temporary_folder folder;
};

/// Adds the records behind `place` to `lines`, and moves `place` on. Stops at an `io_error`.
task<void> read_on(reader<record> source, std::optional<checkpoint>& place, transcript& lines,
                   std::size_t most = automatic) {
  stream<record> records = source.open({.from = place});
  try {
    while (lines.size() < most) {
      const std::optional<record> next = co_await records.next();
      if (!next) {
        break;
      }
      lines.push_back(levada::to_json(*next));
      place = records.checkpoint();
    }
  } catch (const error& failure) {
    expect(std::string(failure.what()).ends_with("Input/output error"), failure.what());
  }
}

/// Runs `attempt` in a simulation whose first call fails, then its second, and so on to the last.
void fail_each_call(const std::function<void(simulation&)>& attempt) {
  for (std::uint64_t call = 0;; ++call) {
    simulation world({.seed = call, .io = {.short_chance = 0, .fail_at_call = call}});
    attempt(world);
    if (world.io_calls() <= call) {
      return;
    }
  }
}

bool is_failure_line(const std::string& line) { return line.starts_with("! "); }

}  // namespace

BOOST_AUTO_TEST_SUITE(failed_calls)

BOOST_AUTO_TEST_CASE(the_same_reader_goes_on_exactly_behind_a_failed_call) {
  const small_tables data;
  for (const chain_maker& make : data.chains()) {
    const transcript wanted = transcribe(make());
    transcript before;
    std::optional<checkpoint> start;
    for (const std::size_t count : {0U, 5U}) {
      simulation().block_on(read_on(make(), start, before, count));
      fail_each_call([&](simulation& world) {
        const reader<record> source = make();
        transcript lines = before;
        std::optional<checkpoint> place = start;
        world.block_on(read_on(source, place, lines));
        simulation().block_on(read_on(source, place, lines));
        expect_lines(lines, wanted);
      });
    }
  }
}

BOOST_AUTO_TEST_CASE(under_skip_errors_a_failed_call_costs_no_record_in_silence) {
  const small_tables data;
  for (const chain_maker& make : data.chains()) {
    transcriber whole(make());
    simulation().block_on(whole.read({}, true));
    for (const std::size_t count : {0U, 2U}) {
      open_options options;
      if (count != 0) {
        options.from = checkpoint::parse(whole.checkpoints.at(count - 1).second);
      }
      const transcript wanted(whole.lines.begin() + static_cast<std::ptrdiff_t>(count),
                              whole.lines.end());
      fail_each_call([&](simulation& world) {
        transcriber scribe(make());
        world.block_on(scribe.read(options));
        if (std::ranges::none_of(scribe.lines, is_failure_line)) {
          expect_lines(scribe.lines, wanted);
        }
      });
    }
  }
}

BOOST_AUTO_TEST_CASE(skip_errors_passes_a_file_that_is_gone_unless_an_index_needs_its_size) {
  const small_tables data;
  const reader<record> in_turn = data.read("*.csv", false);
  const reader<record> by_index = data.read("*.csv", true);
  std::filesystem::rename(data.folder / "1.csv", data.folder / "away");
  const transcript rest = transcribe(in_turn);
  BOOST_TEST_REQUIRE(rest.size() == 13U);
  expect_lines({rest[6]}, {"! 1.csv: cannot open"});
  expect_lines(transcribe(by_index), {"! 1.csv: cannot open"});

  std::filesystem::rename(data.folder / "away", data.folder / "1.csv");
  BOOST_TEST(transcribe(by_index).size() == 18U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test::reading
