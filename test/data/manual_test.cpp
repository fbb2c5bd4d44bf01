// The code of docs/reference/ragged-batches.md.

#include <boost/test/unit_test.hpp>

#include <levada/data/record_batch.hpp>

#include "data/support.hpp"

BOOST_AUTO_TEST_SUITE(ragged_manual)

using data_test::shown;

BOOST_AUTO_TEST_CASE(records_are_gathered_read_and_padded) {
  const std::vector<levada::record> records{
      levada::record().set("label", 7).set("tokens", std::vector{1, 2}),
      levada::record().set("label", 9).set("tokens", std::vector{3, 4, 5}),
  };
  const auto batch = levada::record_batch::from_records(records);  // what levada::batch does

  std::span<const int> labels = batch["label"].values<int>();    // 7 9
  std::span<const int> second = batch["tokens"].values<int>(1);  // 3 4 5
  const levada::record_batch dense = batch.pad();

  BOOST_TEST((data_test::copied(labels) == data_test::ints{7, 9}));
  BOOST_TEST((data_test::copied(second) == data_test::ints{3, 4, 5}));
  BOOST_TEST(shown(dense) ==
             "2 records\n"
             "  label: int32 = [7, 9]\n"
             "  tokens: int32[3] = [[1, 2, 0], [3, 4, 5]]\n"
             "  tokens_length: int64 = [2, 3]\n"
             "  tokens_mask: bool[3] = [[true, true, false], [true, true, true]]");
}

BOOST_AUTO_TEST_CASE(schemas_and_columns_are_short_to_write) {
  const auto schema = levada::schema::parse(
      "id: int64 required, image: uint8[28,28], words: text[], weight: float32 = 1");
  BOOST_TEST(schema["words"].type().depth() == 1U);

  const auto rows = levada::column::of("x", {1, 2, 3, 4, 5, 6, 7});
  const auto flat = rows.nest({0, 2, 5, 7});  // [[1, 2], [3, 4, 5], [6, 7]]
  const auto nested = flat.nest({0, 2, 3});   // [[[1, 2], [3, 4, 5]], [[6, 7]]]
  BOOST_TEST(shown(nested) == "x: int32[][] = [[[1, 2], [3, 4, 5]], [[6, 7]]]");

  const levada::column steps = flat.to_steps();  // [[3, 1, 6], [4, 2, 7], [5]]
  auto sums = steps.to_vector<std::vector<int>>();
  for (std::size_t t = 1; t < sums.size(); ++t) {
    for (std::size_t i = 0; i < sums[t].size(); ++i) {
      sums[t][i] += sums[t - 1][i];
    }
  }
  const auto running = levada::column::of("sum", sums).from_steps(flat);
  // [[1, 3], [3, 7, 12], [6, 13]]
  BOOST_TEST(shown(steps) == "x: int32[] = [[3, 1, 6], [4, 2, 7], [5]]");
  BOOST_TEST(shown(running) == "sum: int32[] = [[1, 3], [3, 7, 12], [6, 13]]");
}

BOOST_AUTO_TEST_SUITE_END()
