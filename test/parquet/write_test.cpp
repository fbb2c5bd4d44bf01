#include <map>

#include "parquet/parquet_test.hpp"

namespace levada::test::parquet {
namespace {

/// Parquet in groups of a few rows.
class small_groups final : public batch_format {
 public:
  [[nodiscard]] std::string description() const override { return "small groups"; }
  [[nodiscard]] std::unique_ptr<file_encoder> start_file(const schema& layout) const override {
    return parquet_->start_file(layout);
  }
  [[nodiscard]] natural group_bytes() const override { return 3000; }

 private:
  std::shared_ptr<const batch_format> parquet_ = parquet_format();
};

template <class T>
using maybe_list = std::optional<std::vector<T>>;

record random_row(random_generator& random) {
  const auto maybe = [&](auto value) {
    return random.chance(0.2) ? std::nullopt : std::optional(value);
  };
  const auto word = [&] {
    return maybe(std::string(random.below(40), static_cast<char>('a' + random.below(3))));
  };
  std::vector<maybe_list<std::optional<std::string>>> lists(random.below(4));
  for (auto& each : lists) {
    each = maybe(std::vector<std::optional<std::string>>(random.below(4)));
    for (std::size_t at = 0; each && at < each->size(); ++at) {
      (*each)[at] = word();
    }
  }
  const std::chrono::sys_time<std::chrono::nanoseconds> time(
      std::chrono::nanoseconds(static_cast<std::int64_t>(random())));
  return record()
      .set("flag", maybe(random.chance(0.9)))
      .set("i8", maybe(static_cast<std::int8_t>(random())))
      .set("u16", static_cast<std::uint16_t>(random()))
      .set("u32", static_cast<std::uint32_t>(random()))
      .set("u64", maybe(random()))
      .set("half", float16(static_cast<double>(random.below(9))))
      .set("real", maybe(static_cast<double>(random.below(3)) / 3))
      .set("m.word", word())
      .set("m.lists", maybe(lists))
      .set("time", time)
      .set("day", std::chrono::floor<std::chrono::days>(time))
      .set("json", json_text("[1]"))
      .set("tokens",
           std::vector<std::int32_t>(random.below(50), static_cast<std::int32_t>(random.below(5))));
}

std::map<std::string, std::string> files_in(const temporary_folder& folder) {
  std::map<std::string, std::string> files;
  for (const auto& each : std::filesystem::directory_iterator(folder.path())) {
    files[each.path().filename()] = folder.read(each.path().filename().string());
  }
  return files;
}

std::string refusal_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const error& failure) {
    return failure.what();
  }
  return "no error";
}

}  // namespace

BOOST_AUTO_TEST_SUITE(parquet_writing)

BOOST_AUTO_TEST_CASE(random_rows_read_back_the_same) {
  for (std::uint64_t seed = 0; seed < 18; ++seed) {
    const temporary_folder folder;
    random_generator random(seed);
    std::vector<record> rows(1 + random.below(300));
    std::ranges::generate(rows, [&] { return random_row(random); });
    const std::array compressions{compression::zstd, compression::snappy, compression::none};
    written(folder / "one", rows, {.compression = compressions[seed % 3]});
    runtime().block_on(
        write_batches(levada::from(rows), folder / "many", std::make_shared<small_groups>()));
    BOOST_TEST((all_of(read_parquet(folder / "one")) == rows), "seed " << seed);
    BOOST_TEST((all_of(read_parquet(folder / "many")) == rows), "seed " << seed);
  }
}

BOOST_AUTO_TEST_CASE(types_that_parquet_lacks_come_back_with_a_schema) {
  const temporary_folder folder;
  const record_batch rows{
      column::of("image", std::vector<std::uint8_t>{1, 2, 3, 4, 5, 6, 7, 8}, {2, 2}),
      column::of("b", {bfloat16(1.5), bfloat16(-2)}),
      column::of("t",
                 {std::chrono::sys_seconds(std::chrono::seconds(5)), std::chrono::sys_seconds()})};
  const std::string path = written(folder / "a", rows.to_records());
  BOOST_TEST(all_of(read_parquet(path)).at(0).schema() ==
             schema::parse("image: uint8[][], b: float32, t: timestamp[ms,utc]"));
  BOOST_TEST(all_of(read_parquet(path, rows.schema()) | levada::batch(2)).at(0) == rows);
}

BOOST_AUTO_TEST_CASE(a_shape_of_strings_may_have_a_null_row) {
  const temporary_folder folder;
  const record row = record().set("x", std::vector<std::string>{"a", "b"});
  const std::string path = written(folder / "a", {record(row).set_null("x"), row});
  BOOST_TEST(shown(read_parquet(path, schema::parse("x: text[2]"))) ==
             "{'x':null} {'x':['a','b']}");
}

BOOST_AUTO_TEST_CASE(names_that_are_no_paths_stay_whole) {
  const temporary_folder folder;
  const record row =
      record().set("a.x", 1).set("No.", 2).set("b", 3).set("b.c", 4).set("a.y", 5).set("", 6);
  BOOST_TEST(shown(read_parquet(written(folder / "a", {row}))) ==
             "{'a.x':1,'a.y':5,'No.':2,'b':3,'b.c':4,'':6}");
  BOOST_TEST(shown(read_parquet(written(folder / "none", {}))) == "");
}

BOOST_AUTO_TEST_CASE(a_write_that_is_stopped_anywhere_continues_to_the_same_bytes) {
  const auto make = [](std::int64_t n) {
    return record().set("part", n % 2).set("text", std::string(90'000, static_cast<char>('a' + n)));
  };
  const reader<record> rows = levada::range(26) | levada::map(make);
  const auto write = [&](const temporary_folder& folder, const std::string& state,
                         simulation_options how) {
    simulation(how).block_on(
        write_parquet(rows, folder / "{part}-{}.parquet",
                      {.records_per_shard = 5, .checkpoint = state, .partition_by = "part"}));
  };
  const temporary_folder unbroken;
  write(unbroken, "", {});
  BOOST_TEST(files_in(unbroken).size() == 6U);
  std::size_t stops = 0;
  for (std::uint64_t step = 0; step == 9 * stops; step += 9) {
    const temporary_folder folder;
    const temporary_folder state;
    try {
      write(folder, state / "state", {.cancel_at_step = step});
    } catch (const cancelled&) {
      ++stops;
    }
    write(folder, state / "state", {});
    BOOST_TEST((files_in(folder) == files_in(unbroken)), "step " << step);
  }
  BOOST_TEST(stops > 5U);
}

BOOST_AUTO_TEST_CASE(records_of_any_size_come_through_the_spool) {
  const temporary_folder folder;
  std::vector<record> rows;
  for (const std::size_t size : {700'000, 5, 2'500'000, 0, 1'048'540, 9}) {
    rows.push_back(record().set("text", std::string(size, static_cast<char>('a' + rows.size()))));
  }
  written(folder / "spooled", rows, {.memory_limit = 1000});
  written(folder / "gathered", rows);
  BOOST_TEST((all_of(read_parquet(folder / "spooled")) == rows));
  BOOST_TEST((folder.read("spooled") == folder.read("gathered")));
}

BOOST_AUTO_TEST_CASE(shards_agree_on_where_their_lists_are) {
  const temporary_folder folder;
  const record even = record().set("m.a", std::vector{1}).set("m.b", std::vector{2});
  const std::vector rows{even, record(even).set("m.b", std::vector{2, 3})};
  const std::string refusal =
      refusal_of([&] { written(folder / "x{}", rows, {.records_per_shard = 1}); });
  check_says(refusal, "x00001: the columns of \"m\"");
  check_says(refusal, "name it in the option separate_lists");
  const auto endless = levada::from(rows) | levada::repeat();
  BOOST_CHECK_THROW(
      simulation().block_on(write_parquet(endless, folder / "z", {.separate_lists = {"m", "n"}})),
      usage_error);
  BOOST_TEST(!std::filesystem::exists(folder / "z"));
  written(folder / "y{}", rows, {.records_per_shard = 1, .separate_lists = "m"});
  BOOST_TEST((all_of(read_parquet(folder / "y*")) == rows));
}

BOOST_AUTO_TEST_CASE(a_hive_folder_holds_its_column) {
  const temporary_folder folder;
  const record row = record().set("k", "").set("n", 1);
  simulation().block_on(write_parquet(levada::from(std::vector{row, record(row).set_null("k")}),
                                      folder / "k={k}/p", {.partition_by = "k"}));
  BOOST_TEST(shown(read_parquet(folder / "k=__HIVE_DEFAULT_PARTITION__/p")) == "{'n':1}");
  BOOST_TEST(shown(read_parquet(folder / "*/p", {.folder_columns = true})) ==
             "{'n':1,'k':''} {'n':1,'k':null}");
}

LEVADA_TEST(a_writer_refuses_one_record_and_goes_on) {
  const temporary_folder folder;
  writer out(parquet_format(), folder / "a");
  const std::vector<record> rows{record().set("n", 1).set("t", "one"), record().set("n", "two"),
                                 record().set("n", 3).set("t", "\xFF"),
                                 record().set("t", "four").set("n", 4)};
  std::string refusals;
  for (const record& row : rows) {
    try {
      co_await out.write(row);
    } catch (const data_error& cause) {
      refusals += cause.what();
    }
  }
  const write_summary summary = co_await out.close();
  BOOST_TEST(summary.records == 2U);
  check_says(refusals, "cannot write record 2");
  check_says(refusals, "must be UTF-8");
  const std::vector<record> back = co_await levada::collect(read_parquet(folder / "a"));
  BOOST_TEST(to_json(back.at(1)) == R"({"n":4,"t":"four"})");
}

BOOST_AUTO_TEST_CASE(bad_options_are_refused_before_any_file_is_made) {
  const temporary_folder folder;
  const auto refusal = [&](const char* name, const write_options& options) {
    return refusal_of([&] { written(folder / name, {record().set("a", 1)}, options); });
  };
  check_says(refusal("a", {.level = 20}), "from 1 to 19");
  check_says(refusal("a", {.level = 2, .compression = compression::snappy}), "for zstd");
  check_says(refusal("a.parquet.gz", {}), "compresses within the file");
  check_says(refusal_of([&] {
               writer(output_format::csv, folder / "a", {.compression = compression::zstd});
             }),
             "is for Parquet");
  BOOST_TEST(files_in(folder).empty());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test::parquet
