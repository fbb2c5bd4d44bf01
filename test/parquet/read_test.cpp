#include <numeric>

#include "io/distant_storage.hpp"
#include "parquet/parquet_test.hpp"

namespace levada::test::parquet {
namespace {

std::string shown_as(const std::string& path, const char* layout) {
  return shown(read_parquet(path, schema::parse(layout)));
}

/// 100,000 rows of two columns that do not compress, in five pages each.
std::string noisy_file(const temporary_folder& folder) {
  std::vector<std::int64_t> ids(100'000);
  std::vector<std::uint64_t> noise(ids.size());
  std::iota(ids.begin(), ids.end(), 0);
  std::ranges::generate(noise, random_generator(1));
  const record_batch rows{column::of("id", ids), column::of("noise", noise)};
  runtime().block_on(write_parquet(levada::from(std::vector{rows}), folder / "a",
                                   {.compression = compression::none}));
  return folder.read("a");
}

std::uint64_t bytes_read_from(distant_storage& store) {
  std::uint64_t total = 0;
  for (const distant_storage::noted_read& each : store.take_reads()) {
    total += each.size;
  }
  return total;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(parquet_reading)

BOOST_AUTO_TEST_CASE(files_with_other_columns_are_one_data_set) {
  const temporary_folder folder;
  written(folder / "1.parquet", {record().set("a", std::int32_t{1}).set("b", "x")});
  written(folder / "2.parquet",
          {record().set("c", std::vector{0.5}).set("a", std::int64_t{1} << 40U)});
  const std::string both = folder / "*.parquet";
  BOOST_TEST(shown(read_parquet(both)) ==
             "{'a':1,'b':'x','c':null} {'a':1099511627776,'b':null,'c':[0.5]}");
  BOOST_TEST(shown(read_parquet(both, {.columns = {"c", "B"}})) ==
             "{'c':null,'b':'x'} {'c':[0.5],'b':null}");
  BOOST_TEST(shown(read_parquet(paths(both).shard(0, 2))) == "{'a':1,'b':'x','c':null}");
  BOOST_TEST(shown_as(both, "B: text = \"?\", d: int8 = 4") == "{'B':'x','d':4} {'B':'?','d':4}");
  check_says(shown_as(both, "b: text required"), "{'b':'x'}! ");
  check_says(shown_as(both, "d: int8"), "no column 'd'; give it a default");
  check_says(shown(read_parquet(both, {.columns = {"d"}})), "no column 'd'");
  written(folder / "3.parquet", {record().set("a", "one")});
  check_says(shown(read_parquet(both)), "column 'a' must have one type, but is int64 in ");
  BOOST_TEST(all_of(read_parquet(both, {.columns = {"b"}})).size() == 3U);
}

BOOST_AUTO_TEST_CASE(a_schema_converts_only_where_nothing_is_lost) {
  const temporary_folder folder;
  const std::chrono::sys_time<std::chrono::milliseconds> time(std::chrono::milliseconds(1500));
  const record row = record()
                         .set("n", std::int64_t{300})
                         .set("x", 2.5)
                         .set("t", time)
                         .set("s", "12.00")
                         .set("v", std::vector{1.0, 2.0});
  const std::string path = written(folder / "a", {row, record(row).set_null("v").set_null("n")});
  BOOST_TEST(shown_as(path, "n: uint16, x: float16, s: int8, v: float32[2]") ==
             "{'n':300,'x':2.5,'s':12,'v':[1.0,2.0]} {'n':null,'x':2.5,'s':12,'v':null}");
  check_says(shown_as(path, "t: timestamp[us,utc]"), "{'t':'1970-01-01T00:00:01.500000Z'}");
  check_says(shown_as(path, "t: int64, s: float64"), "{'t':1500,'s':12.0}");
  check_says(shown_as(path, "n: int8"), "must fit int8, but is 300");
  check_says(shown_as(path, "n: bool"), "must fit bool, but is 300");
  check_says(shown_as(path, "x: int64"), "must fit int64, but is 2.5");
  check_says(shown_as(path, "t: timestamp[s,utc]"), "must fit timestamp[s,utc]");
  check_says(shown_as(path, "t: timestamp[ms]"), "since it is timestamp[ms,utc]");
  check_says(shown_as(path, "v: float64[3]"), "must have 3 items");
  check_says(shown_as(path, "v: float64"), "since it is float64[]");
  check_says(shown_as(path, "n: text"), "cannot be read as text, since it is int64");
}

BOOST_AUTO_TEST_CASE(folders_give_columns_on_request) {
  const temporary_folder folder;
  written(folder / "day=2026-01-05/town=S%C3%A3o%2F1/0.parquet", {record().set("n", 1)});
  written(folder / "day=2026-01-06/town=__HIVE_DEFAULT_PARTITION__/n=9/0.parquet",
          {record().set("n", 2)});
  const std::string all = folder / "**/*.parquet";
  BOOST_TEST(shown(read_parquet(all)) == "{'n':1} {'n':2}");
  BOOST_TEST(shown(read_parquet(all, {.folder_columns = true})) ==
             "{'n':1,'day':'2026-01-05','town':'São/1'} {'n':2,'day':'2026-01-06','town':null}");
  const auto days = all_of(read_parquet(all, schema::parse("day: date"), {.folder_columns = true}) |
                           levada::batch(2));
  BOOST_TEST(days.at(0)["day"].values<std::int32_t>()[1] == 20'459);
}

BOOST_AUTO_TEST_CASE(it_fetches_only_the_columns_and_the_pages_that_it_needs) {
  const temporary_folder folder;
  const auto store = std::make_shared<distant_storage>();
  store->put("a", noisy_file(folder));
  const paths file = paths("a").on(store);
  BOOST_TEST(
      all_of(read_parquet(file, {.columns = {"id"}}) | levada::batch(100'000)).at(0).size() ==
      100'000U);
  BOOST_TEST(bytes_read_from(*store) < 900'000U);

  const reader<record> rows = read_parquet(file, {.indexed = true});
  BOOST_TEST(all_of(rows | levada::skip(100'000)).empty());
  BOOST_TEST(rows.size().value() == 100'000U);
  BOOST_TEST(bytes_read_from(*store) < 70'000U);

  stream<record> first = (rows | levada::skip(99'990)).open();
  simulation().block_on([&]() -> task<void> { co_await first.next(); }());
  static_cast<void>(bytes_read_from(*store));
  const std::vector<record> rest =
      all_of(rows | levada::skip(99'990), {.from = first.checkpoint()});
  BOOST_TEST(rest.size() == 9U);
  BOOST_TEST(rest.at(0).get<std::int64_t>("id") == 99'991);
  BOOST_TEST(bytes_read_from(*store) < 330'000U);
}

BOOST_AUTO_TEST_CASE(a_row_group_whose_long_rows_lie_together_keeps_to_the_limit) {
  const temporary_folder folder;
  constexpr std::int64_t short_rows = 60'000;
  const auto make = [](std::int64_t n) {
    const std::string bytes = std::to_string(n) + std::string(n < short_rows ? 1 : 100'000, 'x');
    return record().set("n", n).set("bytes", std::as_bytes(std::span(bytes)));
  };
  const reader<record> made = levada::range(short_rows + 300) | levada::map(make);
  runtime threads({.threads = 3});
  threads.block_on(write_parquet(made, folder / "a", {.compression = compression::snappy}));
  const reader<record> stored = read_parquet(folder / "a");

  auto batches = threads.iterate(stored | levada::batch(20), {.memory_limit = 12 << 20});
  auto wanted = threads.iterate(made | levada::batch(20));
  for (const record_batch& batch : wanted) {
    BOOST_TEST((batches.next() == batch));
  }
  BOOST_TEST(!batches.next());
  // The part that the consumer needs starts even if the limit is used up, so the peak is at most
  // the limit and one part. Undivided, the last split would take 30 MB.
  BOOST_TEST(batches.stats().peak_bytes < 26U << 20U);

  const auto some = [&](const reader<record>& rows) {
    const auto far = rows | levada::skip(short_rows - 20) | levada::permute() | levada::take(6);
    return threads.block_on(levada::collect(far));
  };
  BOOST_TEST((some(stored) == some(made)));
}

BOOST_AUTO_TEST_CASE(the_columns_of_a_large_split_decode_in_parallel_and_fail_in_order) {
  const temporary_folder folder;
  std::vector<column> columns;
  for (std::int64_t number = 0; number < 130; ++number) {
    columns.push_back(column::of(std::to_string(number), std::vector(20'000, number)));
  }
  const record_batch rows(std::move(columns));
  runtime threads({.threads = 3});
  threads.block_on(write_parquet(levada::from(std::vector{rows}), folder / "a"));
  const auto whole = read_parquet(folder / "a") | levada::batch(20'000);
  BOOST_TEST((threads.block_on(levada::collect(whole)).at(0) == rows));

  std::string layout = "\"0\": bool";
  for (int number = 1; number < 130; ++number) {
    layout += ", \"" + std::to_string(number) + "\": bool";
  }
  check_says(shown_as(folder / "a", layout.c_str()), "column '2': ");
}

LEVADA_TEST(it_is_permuted_and_sharded_as_any_indexed_reader_is) {
  const temporary_folder folder;
  const reader<record> numbers =
      levada::range(300) | levada::map([](std::int64_t n) { return record().set("n", n); });
  const write_options thirds{.records_per_shard = 100};
  co_await write_parquet(numbers, folder / "{}.parquet", thirds);
  const auto mixed = [](const reader<record>& rows) {
    return rows | levada::permute({.seed = 3}) | levada::shard(1, 4) | levada::batch(7);
  };
  const auto wanted = co_await levada::collect(mixed(numbers));
  const auto found = co_await levada::collect(mixed(read_parquet(folder / "*.parquet")));
  BOOST_TEST((found == wanted));
}

BOOST_AUTO_TEST_CASE(shuffled_row_groups_stay_whole_and_change_with_the_epoch) {
  const temporary_folder folder;
  const auto make = [](std::int64_t n) { return record().set("n", n); };
  simulation().block_on(write_parquet(levada::range(24) | levada::map(make), folder / "{}.parquet",
                                      {.records_per_shard = 3}));
  const auto numbers = [](const reader<record>& rows) {
    return rows | levada::map([](const record& row) { return row.get<std::int64_t>("n"); });
  };
  const auto shuffled =
      numbers(read_parquet(folder / "*", {.shuffle_files = true, .shuffle_seed = 5}));
  const std::vector<std::int64_t> both = all_of(shuffled | levada::repeat(2));
  const std::vector<std::int64_t> first = all_of(shuffled);
  const std::vector<std::int64_t> pinned{
      15, 16, 17, 12, 13, 14, 3, 4,  5,  0,  1,  2,
      6,  7,  8,  18, 19, 20, 9, 10, 11, 21, 22, 23};  // A seeded order is a stored format.
  BOOST_TEST(first == pinned, boost::test_tools::per_element());
  BOOST_TEST(std::is_permutation(first.begin(), first.end(), both.begin() + 24, both.end()));
  BOOST_TEST(!std::equal(both.begin(), both.begin() + 24, both.begin() + 24));
  const std::vector<std::int64_t> odd = all_of(shuffled | levada::repeat(2) | levada::shard(1, 2));
  for (std::size_t at = 0; at < 24; ++at) {
    BOOST_TEST(odd.at(at) == both[(2 * at) + 1]);
    stream<std::int64_t> some = shuffled.open();
    const auto take_some = [&]() -> task<void> {
      for (std::size_t left = at; left != 0; --left) {
        co_await some.next();
      }
    };
    simulation().block_on(take_some());
    BOOST_TEST(all_of(shuffled, {.from = some.checkpoint()}).at(0) == first[at]);
  }

  folder.write("large", noisy_file(temporary_folder()));  // One row group, in five splits.
  const parquet_options in_parts{.columns = {"id"}, .shuffle_files = true, .indexed = true};
  const auto whole = all_of(read_parquet(folder / "large", in_parts) | levada::batch(100'000));
  BOOST_TEST(std::ranges::is_sorted(whole.at(0)["id"].values<std::int64_t>()));
}

BOOST_AUTO_TEST_CASE(more_lanes_than_files_divide_the_rows) {
  const temporary_folder folder;
  folder.write("large", noisy_file(temporary_folder()));
  written(folder / "small", {record().set("id", std::int64_t{-1})});
  const auto ids = [](const reader<record>& rows) {
    const auto batches = all_of(rows | levada::batch(1'000'000));
    std::vector<std::int64_t> all = batches.at(0)["id"].to_vector<std::int64_t>();
    std::ranges::sort(all);
    return all;
  };
  for (const bool indexed : {false, true}) {
    const parquet_options options{.columns = {"id"}, .shuffle_files = true, .indexed = indexed};
    const auto lane = [&](int index, int count) {
      return read_parquet(paths(folder / "*").shard(index, count), options);
    };
    BOOST_TEST((ids(shard_lanes(7, lane, 0, 1)) == ids(lane(0, 1))));
  }
}

BOOST_AUTO_TEST_CASE(a_changed_or_missing_byte_never_changes_a_value_in_silence) {
  const temporary_folder folder;
  const record row =
      record().set("n", std::int64_t{7}).set("words", std::vector<std::string>{"one", "two"});
  written(folder / "a", {row, row, record(row).set_null("n")});
  const std::string file = folder.read("a");
  const std::string whole = shown(read_parquet(in_memory(file)));
  std::uint32_t footer = 0;
  file.copy(reinterpret_cast<char*>(&footer), 4, file.size() - 8);
  std::size_t refused = 0;
  for (std::size_t at = 0; at < file.size(); ++at) {
    BOOST_TEST(shown(read_parquet(in_memory(file.substr(0, at)))).starts_with("! "));
    std::string changed = file;
    changed[at] = static_cast<char>(changed[at] ^ 4);
    const std::string found = shown(read_parquet(in_memory(changed)));
    refused += found.starts_with("! ") ? 1 : 0;
    // The footer has no checksum, and a changed name or type there is another valid file.
    BOOST_TEST((found == whole || found.starts_with("! ") || at >= file.size() - 8 - footer),
               at << ": " << found);
  }
  BOOST_TEST(refused > file.size() / 3);
}

BOOST_AUTO_TEST_CASE(the_manual_of_parquet_does_what_it_says) {
  const temporary_folder temporary;
  const std::string folder = temporary.path();
  written(folder + "/en/0.parquet", {record()
                                         .set("text", "hi")
                                         .set("tokens", std::vector<std::int64_t>{1, 2})
                                         .set("embedding", std::vector(768, 0.5))});

  auto documents = levada::read_parquet(folder + "/**/*.parquet", {.columns = {"text"}});
  const auto layout = levada::schema::parse("tokens: int32[], embedding: float32[768]");
  auto batches = levada::read_parquet(folder + "/en/*.parquet", layout) | levada::batch(256);
  BOOST_TEST(all_of(batches).at(0)["embedding"].values<float>().size() == 768U);

  const auto write = [&]() -> task<void> {
    const levada::write_options sharded{.records_per_shard = 100'000};
    co_await levada::write_parquet(documents, folder + "/train-{}.parquet", sharded);
  };
  simulation().block_on(write());
  BOOST_TEST(shown(read_parquet(folder + "/train-00000.parquet")) == "{'text':'hi'}");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test::parquet
