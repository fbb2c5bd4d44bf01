#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <thread>

#include <boost/test/unit_test.hpp>

#include <levada/base/error.hpp>
#include <levada/data/detail/record_builder.hpp>
#include <levada/data/record_batch.hpp>

#include "data/support.hpp"

BOOST_AUTO_TEST_SUITE(records)

using data_test::copied;
using data_test::ints;
using data_test::longs;
using levada::record;
using levada::record_batch;
using levada::schema;
using views = std::vector<std::string_view>;

BOOST_AUTO_TEST_CASE(fields_are_set_and_read_by_name) {
  const std::array<std::uint8_t, 6> pixels{1, 2, 3, 4, 5, 6};
  const std::array<std::byte, 2> raw{std::byte{0}, std::byte{255}};
  const record sample = record()
                            .set("label", std::int64_t{7})
                            .set("good", true)
                            .set("name", "seven")
                            .set("raw", raw)
                            .set("image", pixels, {2, 3})
                            .set("tokens", ints{4, 5})
                            .set("words", std::vector<std::string>{"a", "", "bc"})
                            .set("weight", std::optional<float>());
  BOOST_TEST(sample.schema().to_string() ==
             "label: int64, good: bool, name: text, raw: bytes, image: uint8[2,3], "
             "tokens: int32[], words: text[], weight: float32");
  BOOST_TEST(sample.get<std::int64_t>("label") == 7);
  BOOST_TEST(sample.get<bool>("good"));
  BOOST_TEST(sample.text("name") == "seven");
  BOOST_TEST(std::ranges::equal(sample.bytes("raw"), raw));
  BOOST_TEST(std::ranges::equal(sample.values<std::uint8_t>("image"), pixels));
  BOOST_TEST(copied(sample.values<int>("tokens")) == (ints{4, 5}));
  BOOST_TEST(sample.texts("words") == (views{"a", "", "bc"}));
  BOOST_TEST(sample.is_null("weight"));
  BOOST_TEST(sample.values<float>("weight").empty());
  BOOST_TEST(sample.length("tokens") == 2U);
  BOOST_TEST(sample.length("words") == 3U);
  BOOST_TEST(sample.length("name") == 5U);
  BOOST_TEST(sample.length("image") == 2U);
}

BOOST_AUTO_TEST_CASE(setting_replaces_in_place_and_copies_are_deep) {
  record sample = record().set("a", "some text").set("b", ints{1, 2});
  const record before = sample;
  sample.set("a", sample.text("a").substr(5)).mutable_values<int>("b")[0] = 9;
  BOOST_TEST(sample.text("a") == "text");
  BOOST_TEST(copied(sample.values<int>("b")) == (ints{9, 2}));
  sample.set("a", 1.5).set("a", 2.5).set_null("b");
  BOOST_TEST(sample.schema().to_string() == "a: float64, b: int32[]");
  BOOST_TEST(sample.get<double>("a") == 2.5);
  BOOST_TEST(sample.is_null("b"));
  BOOST_TEST(!sample.erase("a").has("a"));
  BOOST_TEST(sample.erase("b").schema().empty());
  BOOST_TEST(before.text("a") == "some text");
  BOOST_TEST(copied(before.values<int>("b")) == (ints{1, 2}));
}

BOOST_AUTO_TEST_CASE(a_wrong_read_says_what_is_there) {
  record sample = record().set("label", 1).set("tokens", ints{1, 2}).set("one", ints{3});
  CHECK_FAILS(usage_error, R"(no column "lable" in {label: int32, tokens: int32[],)",
              sample.get<int>("lable"));
  CHECK_FAILS(usage_error, R"("label" is read as float32, but is int32)",
              sample.get<float>("label"));
  CHECK_FAILS(usage_error, "is read as text or bytes, but is int32", sample.text("label"));
  CHECK_FAILS(data_error, "must have one value, but is int32[] and has 2",
              sample.get<int>("tokens"));
  CHECK_FAILS(data_error, "is null", sample.set_null("label").get<int>("label"));
  CHECK_FAILS(usage_error, "must have 4 values", sample.set("image", ints{1}, {2, 2}));
  CHECK_FAILS(usage_error, "in {}", record().text("a"));
  BOOST_TEST(sample.get<int>("one") == 3);
}

BOOST_AUTO_TEST_CASE(objects_live_as_long_as_a_record_or_batch_holds_them) {
  using owned = std::shared_ptr<int>;
  owned object = std::make_shared<int>(5);
  const std::weak_ptr<int> watch = object;
  std::vector<record> rows{record().set("it", std::move(object)).set("n", 1)};
  rows.push_back(rows[0]);
  rows[1].set_null("it");
  record_batch batch = record_batch::from_records(rows);
  rows.clear();
  BOOST_TEST(*batch["it"].object<owned>(0) == 5);
  BOOST_TEST(batch["it"].is_null(1));
  CHECK_FAILS(usage_error, "is read as object<int>", batch["it"].object<int>(0));
  record kept = batch.row(0);
  batch = {};
  BOOST_TEST(*kept.object<owned>("it") == 5);
  kept.erase("it");
  BOOST_TEST(watch.expired());
}

BOOST_AUTO_TEST_CASE(the_builder_takes_fields_in_any_order_and_fills_the_missing) {
  levada::detail::record_builder builder(schema::parse(
      R"(id: int64 required, name: text = "?", box: int32[2] = 9, m: text[][], age: float32)"));
  auto& nested = builder.write(3);
  nested.append_string("a");
  nested.append_null(2);
  nested.close_list(1);
  builder.write(3).append_null(1);
  builder.set_number(0, std::int64_t{1});
  std::vector<record> rows;
  rows.push_back(builder.finish());

  builder.set_number(4, 1.0F);
  CHECK_FAILS(data_error, R"("id" must have a value)", builder.finish());
  builder.set_number(0, std::int64_t{0});
  builder.write(2).append(1);
  CHECK_FAILS(data_error, "must have 2 values for its type int32[2], but has 1", builder.finish());

  builder.set_copy(1, std::string("second"));
  builder.set_number(0, std::int64_t{2});
  builder.write(2).append(3);
  builder.write(2).append(4);
  rows.push_back(builder.finish());

  const record_batch batch = record_batch::from_records(rows);
  BOOST_TEST(copied(batch["id"].values<std::int64_t>()) == (longs{1, 2}));
  BOOST_TEST(batch["name"].texts() == (views{"?", "second"}));
  BOOST_TEST(copied(batch["box"].values<int>()) == (ints{9, 9, 3, 4}));
  BOOST_TEST(copied(batch["m"].offsets(0)) == (longs{0, 2, 2}));
  BOOST_TEST(copied(batch["m"].offsets(1)) == (longs{0, 2, 2}));
  for (const int level : {0, 1, 2}) {
    BOOST_TEST(copied(batch["m"].nulls(level)) == (std::vector{false, true}));
  }
  BOOST_TEST(copied(batch["age"].nulls()) == (std::vector{true, true}));
  BOOST_TEST(copied(batch["age"].values<float>()) == (std::vector{0.0F, 0.0F}));
  BOOST_TEST(batch.row(0).texts("m") == (views{"a", ""}));
  CHECK_FAILS(data_error, "is required", rows[0].set_null("id"));
}

BOOST_AUTO_TEST_CASE(gathering_matches_by_name_and_names_the_record_that_differs) {
  std::vector<record> rows{record().set("a", 1).set("b", "x"), record().set("b", "y").set("a", 2)};
  const record_batch batch = record_batch::from_records(rows);
  BOOST_TEST(copied(batch["a"].values<int>()) == (ints{1, 2}));
  BOOST_TEST(batch.row(1).text("b") == "y");
  rows.push_back(record().set("a", 1.0).set("b", "z"));
  CHECK_FAILS(data_error,
              R"(column "a" of record 2 must be int32, as in the others, but is float64)",
              record_batch::from_records(rows));
  rows[2].erase("a");
  CHECK_FAILS(data_error, R"(record 2 must have the column "a")", record_batch::from_records(rows));
  rows[2].set("a", 3).set("c", 4);
  CHECK_FAILS(data_error, R"(also has "c")", record_batch::from_records(rows));
  BOOST_TEST(record_batch::from_records({}, batch.schema())["b"].size() == 0U);
}

BOOST_AUTO_TEST_CASE(records_and_their_schemas_outlive_the_threads_that_made_them) {
  std::array<std::vector<record>, 3> made;
  for (int round = 0; round < 3; ++round) {
    std::vector<std::jthread> threads;
    for (std::vector<record>& rows : made) {
      threads.emplace_back([&rows] {
        rows.clear();
        for (std::size_t index = 0; index < 1500; ++index) {
          const std::string name = "field " + std::to_string(index % 200);
          rows.push_back(record().set(name, std::string(index % 7 == 0 ? index * 50 : 9, 'x')));
        }
      });
    }
    threads.clear();
    bool intact = true;
    for (std::size_t index = 0; index < 1500; ++index) {
      const std::string name = "field " + std::to_string(index % 200);
      intact = intact && made[0][index].schema() == made[2][index].schema() &&
               made[1][index].text(name) == std::string(index % 7 == 0 ? index * 50 : 9, 'x');
    }
    BOOST_TEST(intact);
  }
}

BOOST_AUTO_TEST_CASE(a_record_is_one_pointer_to_a_compact_block) {
  static_assert(sizeof(record) == sizeof(void*) && std::is_nothrow_move_constructible_v<record>);
  const record small = record().set("a", 1).set("b", 2.0).set("c", true).set("d", "text");
  BOOST_TEST(levada::byte_size(small) <= 80U);
  BOOST_TEST(levada::byte_size(record().set("d", std::string(1000, 'x'))) >= 1000U);
}

BOOST_AUTO_TEST_CASE(an_assigned_record_is_a_deep_copy) {
  record source = record().set("a", ints{1, 2});
  record target = record().set("b", "gone");
  target = source;
  source.mutable_values<int>("a")[0] = 9;
  BOOST_TEST(target == record().set("a", ints{1, 2}));
  BOOST_TEST(target.set_null("a").length("a") == 0U);
  CHECK_FAILS(usage_error, "must have one entry to be a record's field, but has 2",
              target.set(levada::column::of("a", {1, 2})));
}

BOOST_AUTO_TEST_CASE(objects_are_measured_compared_and_shown) {
  struct heavy {
    [[nodiscard]] std::size_t byte_size() const { return weight; }
    std::size_t weight;
  };
  const record one = record().set("it", heavy{5000});
  const std::vector<record> rows{one, record().set("it", heavy{5000})};
  BOOST_TEST(levada::byte_size(one) >= 5000U);
  BOOST_TEST(levada::byte_size(record_batch::from_records(rows)) >= 10'000U);
  BOOST_TEST(rows[0] == one);
  BOOST_TEST(rows[1] != one);  // Without `==`, an object equals only itself.
  BOOST_TEST(record().set("it", std::pair(1, 2)) == record().set("it", std::pair(1, 2)));
  BOOST_TEST(record().set("it", std::pair(1, 2)) != record().set("it", std::pair(1, 3)));
  BOOST_TEST(one.get<heavy>("it").weight == 5000U);
  BOOST_TEST(data_test::shown(one) == "{it: object}");
  CHECK_FAILS(usage_error, "is read as object<int>", one.object<int>("it"));
}

BOOST_AUTO_TEST_CASE(a_destination_shares_objects_until_it_is_overwritten) {
  const auto object = std::make_shared<int>(5);
  record_batch destination{levada::column::of("it", {1, 2, 3})};
  record_batch{levada::column::of("it", {object})}.copy_to(destination);
  destination.copy_to(destination);
  BOOST_TEST(destination["it"].object<std::shared_ptr<int>>(0) == object);
  BOOST_TEST(object.use_count() == 2);
  record_batch{levada::column::of("it", {7})}.copy_to(destination);
  BOOST_TEST(destination["it"].get<int>(0) == 7);
  BOOST_TEST(object.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(setting_a_field_does_not_copy_the_large_ones) {
  record row = record().set("label", 1);
  const auto fill = [&](std::string_view name, float value) {
    const std::span<float> numbers = row.allocate_values<float>(name, {200, 100});
    std::ranges::fill(numbers, value);
    return numbers.data();
  };
  const auto object = std::make_shared<int>(5);
  const float* const image = fill("image", 1);
  const float* const mask = fill("mask", 2);
  row.set("name", "a").set("name", "longer").set("it", object).erase("label").set_null("name");
  BOOST_TEST(row.values<float>("image").data() == image);
  BOOST_TEST(row.values<float>("mask").data() == mask);
  BOOST_TEST(row.schema()["mask"].type() == levada::column_type("float32[200,100]"));
  BOOST_TEST(object.use_count() == 2);
  BOOST_TEST((row.byte_size() > 160'000 && row.byte_size() < 161'000));

  // A copy, and a field that is set from another, have numbers of their own.
  record copy = row;
  row.set("again", row.values<float>("image"));
  row.mutable_values<float>("image")[0] = 7;
  BOOST_TEST(copy.values<float>("image")[0] == 1);
  BOOST_TEST(row.values<float>("again")[0] == 1);
  row.set("image", copy.values<float>("mask"), {200, 100}).erase("again");
  BOOST_TEST(record_batch::from_records(std::vector{copy, row})["image"].sum() == 60'000);
  BOOST_TEST(record_batch::from_records({&row, 1})["mask"].sum() == 40'000);

  BOOST_TEST(row.erase("image").byte_size() < 81'000U);
  BOOST_TEST(row.set("mask", 0).byte_size() < 200U);
  row = copy = record();
  BOOST_TEST(object.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(a_record_lets_go_of_memory_that_it_mostly_does_not_use) {
  const record both =
      record().set("a", std::string(70'000, 'a')).set("b", std::string(900'000, 'b'));
  record in_one_block = both;
  BOOST_TEST(in_one_block.erase("b").byte_size() < 71'000U);
  BOOST_TEST(in_one_block.text("a") == both.text("a"));
}

BOOST_AUTO_TEST_SUITE_END()
