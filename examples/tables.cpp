// A CSV file of orders is cleaned and written as Parquet, a folder for each region. One column is
// then read back and added up.

#include <filesystem>
#include <fstream>
#include <iostream>

#include <levada/levada.hpp>

namespace {

levada::write_summary convert(levada::runtime& runtime) {
  const auto layout = levada::schema::parse(
      "id: int64 required, day: date, region: text required, cents: int64 = 0");
  const auto orders = levada::read_csv("orders.csv", layout) |
                      levada::skip_errors({.only_data_errors = true}) | levada::distinct("id");

  std::filesystem::create_directory("orders");
  const levada::write_options by_region{.overwrite = true, .partition_by = "region"};
  return runtime.block_on(
      levada::write_parquet(orders, "orders/region={region}/part.parquet", by_region));
}

std::int64_t add_up(levada::runtime& runtime) {
  const auto batches =
      levada::read_parquet("orders/**/*.parquet", {.columns = {"cents"}}) | levada::batch(4096);

  std::int64_t total = 0;
  for (const levada::record_batch& batch : runtime.iterate(batches)) {
    for (const std::int64_t cents : batch["cents"].values<std::int64_t>()) {
      total += cents;
    }
  }
  return total;
}

}  // namespace

int main() try {
  std::filesystem::create_directory("tables-files");
  std::filesystem::current_path("tables-files");
  std::ofstream("orders.csv") << "id,day,region,cents\n"
                                 "1,2024-03-05,north,250\n"
                                 "2,2024-03-05,south,1200\n"
                                 "2,2024-03-05,south,1200\n"
                                 "3,2024-03-06,north,4.5\n"
                                 "4,2024-03-07,north,\n";

  levada::runtime runtime;
  const levada::write_summary written = convert(runtime);
  const std::int64_t total = add_up(runtime);
  std::cout << written.records << " orders, " << total << " cents\n";
  return written.records == 3 && total == 1450 ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
