// A planned format on a storage that takes 30 ms for each request.

#include <numeric>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <levada/levada.hpp>

#include "formats/column_file.hpp"
#include "formats/file_reader.hpp"
#include "formats/reading_test.hpp"
#include "io/distant_storage.hpp"

namespace levada::test::reading {
namespace {

using id_list = std::vector<std::int64_t>;

id_list ids_from(std::int64_t first, std::int64_t end) {
  id_list ids(static_cast<std::size_t>(end - first));
  std::iota(ids.begin(), ids.end(), first);
  return ids;
}

id_list ids_of(const reader<record>& source, const open_options& options = {}) {
  id_list ids;
  for (const record& each : simulation().block_on(collect(source.open(options)))) {
    ids.push_back(each.get<std::int64_t>("c0"));
  }
  return ids;
}

task<checkpoint> checkpoint_at(reader<record> source, std::uint64_t count) {
  stream<record> records = source.open();
  for (; count != 0; --count) {
    co_await records.next();
  }
  co_return records.checkpoint();
}

/// One file of 100 row groups, with 10 rows each. Its footer has been read.
struct hundred_groups {
  explicit hundred_groups(std::vector<std::uint64_t> wanted = {0})
      : format(std::make_shared<column_file::format>(std::move(wanted))) {
    store->put("a", column_file::encode(0, std::vector<std::uint64_t>(100, 10)));
    BOOST_TEST(!source.size().has_value());
    ids_of(source | skip(1000));
    BOOST_TEST(source.size().value() == 1000U);
    BOOST_TEST(store->take_reads().size() == 2U);
    store->take_peak();
  }

  /// The groups that were fetched since the last call. Each must have been decoded at most once.
  [[nodiscard]] std::multiset<std::uint64_t> take_groups() const {
    std::multiset<std::uint64_t> groups;
    for (const distant_storage::noted_read& read : store->take_reads()) {
      groups.insert(read.offset / 320);
    }
    BOOST_TEST(format->decoded.exchange(0) <= groups.size());
    return groups;
  }

  std::shared_ptr<distant_storage> store =
      std::make_shared<distant_storage>(distant_options{.limits = {.requests = 12}});
  std::shared_ptr<column_file::format> format;
  reader<record> source =
      detail::planned_reader(paths("a").on(store), format, column_file::options, with_blocks_of(1));

  static detail::file_settings with_blocks_of(std::uint64_t bytes) {
    detail::file_settings settings;
    settings.block_bytes = bytes;
    return settings;
  }
};

/// A file has a digit for each split, its count of rows. Each row tells how many rows all the plans
/// that `unify` saw have. Other letters stand for mistakes of a format's author.
class digits_format final : public planned_format {
 public:
  [[nodiscard]] task<std::unique_ptr<file_plan>> plan(byte_source& file) const override {
    const buffer content = co_await file.read_at(0, 100);
    std::vector<std::uint64_t> rows;
    for (const char digit : content.as<char>()) {
      if (digit == 'n') {
        co_return nullptr;
      }
      rows.push_back(digit >= '0' && digit <= '9' ? static_cast<std::uint64_t>(digit - '0') : 2);
    }
    co_return std::make_unique<digits_plan>(std::move(rows));
  }

  void unify(std::span<file_plan* const> plans) const override {
    std::uint64_t total = 0;
    for (const file_plan* const each : plans) {
      total += each->rows();
    }
    for (file_plan* const each : plans) {
      static_cast<digits_plan*>(each)->total = total;
    }
  }

 private:
  struct digits_decoder final : split_decoder {
    explicit digits_decoder(std::uint64_t rows) noexcept : total(rows) {}

    void decode(std::uint64_t /*split*/, std::span<const std::string_view> blocks,
                split_output& out) override {
      const char digit = blocks.front().front();
      if (digit == 'x') {
        throw data_error("the split is damaged");
      }
      for (int left = digit == 'f' ? 1 : digit - '0'; left != 0; --left) {
        record row;
        row.set("of", static_cast<std::int64_t>(total));
        out.add(std::move(row));
      }
    }

    std::uint64_t total;
  };

  struct digits_plan final : file_plan {
    using file_plan::file_plan;

    void add_ranges(std::uint64_t split, std::vector<byte_range>& ranges) const override {
      ranges.push_back({split, 1});
    }
    [[nodiscard]] std::unique_ptr<split_decoder> make_decoder() const override {
      return std::make_unique<digits_decoder>(total);
    }

    std::uint64_t total = 0;
  };
};

reader<record> read_digits(const paths& files, const planned_options& options = {}) {
  return read_planned(files, std::make_shared<digits_format>(), options);
}

std::string listed(const std::multiset<std::uint64_t>& groups) {
  return fmt::to_string(fmt::join(groups, " "));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(planned_formats)

BOOST_AUTO_TEST_CASE(only_the_wanted_columns_are_fetched_and_many_at_once) {
  const hundred_groups data({0, 1, 3});
  const std::vector<record> rows = simulation().block_on(collect(data.source));
  BOOST_TEST_REQUIRE(rows.size() == 1000U);
  BOOST_TEST(to_json(rows[987]) == R"({"c0":987,"c1":1000987,"c3":3000987})");
  std::multiset<std::pair<std::uint64_t, std::uint64_t>> found;
  std::multiset<std::pair<std::uint64_t, std::uint64_t>> wanted;
  for (const distant_storage::noted_read& read : data.store->take_reads()) {
    found.emplace(read.offset, read.size);
  }
  for (std::uint64_t start = 0; start < 32'000; start += 320) {
    wanted.emplace(start, 160);
    wanted.emplace(start + 240, 80);
  }
  BOOST_TEST((found == wanted));
  BOOST_TEST(data.store->take_peak() == 12U);
}

BOOST_AUTO_TEST_CASE(a_tight_memory_limit_keeps_few_requests_in_flight) {
  const hundred_groups data;
  BOOST_TEST(ids_of(data.source, {.memory_limit = 1}) == ids_from(0, 1000));
  BOOST_TEST(data.store->take_peak() == 1U);
}

BOOST_AUTO_TEST_CASE(a_skip_or_a_resume_fetches_nothing_before_its_row) {
  const hundred_groups data;
  BOOST_TEST(ids_of(data.source | skip(975)) == ids_from(975, 1000));
  BOOST_TEST(listed(data.take_groups()) == "97 98 99");
  const checkpoint saved = simulation().block_on(checkpoint_at(data.source, 983));
  static_cast<void>(data.take_groups());
  BOOST_TEST(ids_of(data.source, {.from = saved}) == ids_from(983, 1000));
  BOOST_TEST(listed(data.take_groups()) == "98 99");
}

BOOST_AUTO_TEST_CASE(a_shard_fetches_only_the_groups_of_its_rows) {
  const hundred_groups data;
  BOOST_TEST(ids_of(data.source | shard(15, 250)) == (id_list{15, 265, 515, 765}));
  BOOST_TEST(listed(data.take_groups()) == "1 26 51 76");
  BOOST_TEST(ids_of(data.source | shard(1, 2)).size() == 500U);
  BOOST_TEST(data.take_groups().size() == 100U);
}

BOOST_AUTO_TEST_CASE(a_permutation_fetches_only_the_groups_of_its_rows) {
  const hundred_groups data;
  const id_list order = simulation().block_on(collect(range(1000) | permute({.seed = 5})));
  const id_list last(order.end() - 4, order.end());
  BOOST_TEST(ids_of(data.source | permute({.seed = 5}) | skip(996)) == last);
  std::multiset<std::uint64_t> groups;
  for (const std::int64_t id : last) {
    groups.insert(static_cast<std::uint64_t>(id) / 10);
  }
  BOOST_TEST(listed(data.take_groups()) == listed(groups));
  const reader<record> in_one_entry =
      read_planned(paths("a").on(data.store), data.format, column_file::options);
  BOOST_TEST(ids_of(in_one_entry | permute({.seed = 5})) == order);
  BOOST_TEST(data.format->decoded.load() == 100U);
}

BOOST_AUTO_TEST_CASE(a_long_skip_in_a_running_stream_fetches_little_of_what_it_passes) {
  const hundred_groups data;
  const auto same = [](record row) { return row; };
  // The filter makes the chain lose its index, so the shard skips in its input between its rows.
  const reader<record> unindexed =
      concat(data.source,
             from(std::vector<record>()) | filter([](const record&) { return true; })) |
      map(same);
  BOOST_TEST(ids_of(unindexed | shard(0, 400)) == (id_list{0, 400, 800}));
  BOOST_TEST(data.take_groups().size() <= 3U * 8);
}

BOOST_AUTO_TEST_CASE(the_resume_of_a_shuffle_fetches_only_what_it_held) {
  const hundred_groups data;
  const reader<record> source = data.source | shuffle(20, {.seed = 2});
  const id_list all = ids_of(source);
  const checkpoint saved = simulation().block_on(checkpoint_at(source, 970));
  static_cast<void>(data.take_groups());
  const id_list rest(all.begin() + 970, all.end());
  BOOST_TEST(ids_of(source, {.from = saved}) == rest);
  std::set<std::uint64_t> needed;
  for (const std::int64_t id : rest) {
    needed.insert(static_cast<std::uint64_t>(id) / 10);
  }
  BOOST_TEST(listed(data.take_groups()) == listed({needed.begin(), needed.end()}));
}

BOOST_AUTO_TEST_CASE(a_batch_right_after_it_makes_no_records) {
  const hundred_groups data;
  for (const bool permuted : {false, true}) {
    const reader<record_batch> batches = data.source | batch(7);
    id_list ids = ids_of((permuted ? batches | permute({.seed = 1}) : batches) | unbatch());
    BOOST_TEST(std::ranges::is_sorted(ids) == !permuted);
    std::ranges::sort(ids);
    BOOST_TEST(ids == ids_from(0, 1000));
  }
  BOOST_TEST(data.format->decoded.load() >= 200U);
  BOOST_TEST(data.format->decoded_to_records.load() == 0U);
}

BOOST_AUTO_TEST_CASE(failures_keep_their_ordinals_and_resume) {
  const temporary_folder folder;
  std::string first = column_file::encode(0, {2, 0, 3});
  first[64 + 8 + 7] = '\xFF';
  folder.write("0", first);
  folder.write("1", "no footer");
  folder.write("2", column_file::encode(5, {}));
  folder.write("3", column_file::encode(5, {1}));
  const reader<record> source = read_planned(
      folder / "*", std::make_shared<column_file::format>(std::vector<std::uint64_t>{0}));
  const transcript wanted{R"({"c0":0})", R"({"c0":1})",
                          R"({"c0":2})", "! 0: record 4 (byte 72): a value must not be negative",
                          R"({"c0":4})", "! 1: the footer is damaged",
                          R"({"c0":5})"};
  transcriber scribe(source);
  runtime({.threads = 2}).block_on(scribe.read({}, true));
  expect_lines(scribe.lines, wanted);
  BOOST_TEST(source.size().value() == wanted.size());
  for (const auto& [count, text] : scribe.checkpoints) {
    expect_lines(transcribe(source, {}, {.from = checkpoint::parse(text)}),
                 {wanted.begin() + static_cast<std::ptrdiff_t>(count), wanted.end()});
  }
}

BOOST_AUTO_TEST_CASE(a_file_that_has_changed_since_its_footer_was_read_is_an_error) {
  const hundred_groups data;
  data.store->put("a", column_file::encode(7, std::vector<std::uint64_t>(100, 10)));
  expect_lines(transcribe(data.source | skip(998)),
               {"! the file has changed", "! the file has changed"});
}

BOOST_AUTO_TEST_CASE(metadata_that_points_past_the_end_is_damage_and_no_change) {
  const auto damaged = in_memory(files::little(1, 8) + files::little(1, 8));
  const auto source =
      read_planned(damaged, std::make_shared<column_file::format>(std::vector<std::uint64_t>{3}));
  expect_lines(transcribe(source), {"! must lie within the file, but has 8 bytes from byte 24"});
  const auto ignore = [](const std::exception& /*failure*/) {};
  BOOST_TEST(ids_of(source | skip_errors(ignore, {.only_data_errors = true})).empty());
}

BOOST_AUTO_TEST_CASE(unify_sees_the_plans_of_this_rank_or_of_all) {
  const auto store = std::make_shared<distant_storage>();
  store->put("a", "1");
  store->put("b", "101");
  store->put("c", "3");
  const paths files = paths("*").on(store);
  expect_lines(transcribe(read_digits(files)), transcript(6, R"({"of":6})"));
  expect_lines(transcribe(read_digits(files.shard(1, 2))), transcript(2, R"({"of":2})"));
  for (const unsigned rank : {0U, 1U}) {
    expect_lines(transcribe(read_digits(files.shard(rank, 2), {.unify_all_ranks = true})),
                 transcript(rank == 0 ? 4 : 2, R"({"of":6})"));
  }
}

BOOST_AUTO_TEST_CASE(the_name_and_the_arguments_are_part_of_a_checkpoint) {
  const auto with = [](std::string_view arguments) {
    return read_digits(in_memory("3"), {.name = "digits", .arguments = arguments});
  };
  const checkpoint saved = simulation().block_on(checkpoint_at(with("a"), 1));
  BOOST_TEST(saved.to_string().find("read_digits(a, 1 file") != std::string::npos);
  BOOST_TEST(simulation().block_on(collect(with("a").open({.from = saved}))).size() == 2U);
  expect_refusal([&] { static_cast<void>(with("b").open({.from = saved})); }, "read_digits(b");
}

BOOST_AUTO_TEST_CASE(a_mistake_of_the_format_or_its_user_is_named) {
  const std::string damaged = "! memory: record 2 (byte 1): the split is damaged";
  expect_lines(transcribe(read_digits(in_memory("1x1"))),
               {R"({"of":4})", damaged, damaged, R"({"of":4})"});
  expect_lines(transcribe(read_digits(in_memory("f"))),
               transcript(2, "! the split must have 2 rows, but decodes to 1"));
  expect_lines(transcribe(read_digits(in_memory("n"))), {"! must give a plan or throw"});
  const auto store = std::make_shared<distant_storage>(distant_options{.has_ranges = false});
  store->put("a", "1");
  expect_lines(transcribe(read_digits(paths("a").on(store))), {"! must be readable at an offset"});
  expect_refusal([] { static_cast<void>(read_digits("-")); }, "is given a pipe");
  expect_refusal([] { static_cast<void>(read_planned(in_memory(""), nullptr)); }, "given null");
  expect_refusal([] { static_cast<void>(paths("a").on(nullptr)); }, "given null");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test::reading
