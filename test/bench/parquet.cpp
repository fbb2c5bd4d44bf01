// Parquet to batches, beside the peers of parquet.py, which also writes the files with pyarrow.
// They go in the folder LEVADA_BENCH_DATA, by default "bench-data", unless they are there.

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <numeric>

#include <levada/levada.hpp>

#include "bench/harness.hpp"
#include "bench/python_peer.hpp"

namespace {

constexpr std::uint64_t table_rows = 8'000'000;
constexpr std::uint64_t token_rows = 1'600'000;

levada::task<std::uint64_t> sum_ids(levada::reader<levada::record> rows, std::size_t size = 256,
                                    levada::open_options options = {}) {
  std::uint64_t sum = 0;
  auto batches = (rows | levada::batch(size)).open(options);
  while (const auto batch = co_await batches.next()) {
    const auto ids = (*batch)["id"].values<std::int64_t>();
    sum += static_cast<std::uint64_t>(std::accumulate(ids.begin(), ids.end(), 0L));
  }
  co_return sum;
}

double peak_megabytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  double kib = 0;
  status >> kib;
  return kib * 1024 / 1e6;
}

}  // namespace

int main(int argc, char** argv) {
  if (!levada::bench::python_peer::is_available()) {
    fmt::print("missing: LEVADA_PYTHON must name a Python with pyarrow, Polars and DuckDB\n");
    return 0;
  }
  const char* const chosen = std::getenv("LEVADA_BENCH_DATA");
  const std::string folder = chosen != nullptr ? chosen : "bench-data";
  std::filesystem::create_directories(folder);
  levada::bench::python_peer peer("parquet.py");
  peer.ask("write " + folder);
  const std::string table = folder + "/table.parquet";
  levada::runtime runtime;

  fmt::print("\npeak memory of the process\n");
  for (const std::size_t times : {1, 10}) {
    runtime.block_on(sum_ids(levada::read_parquet(std::vector(times, table))));
    fmt::print("  the table {:>2} times{:>9.1f} MB\n", times, peak_megabytes());
  }

  if (argc > 1 && std::string_view(argv[1]) == "large") {  // Only on request: it writes 4.5 GB.
    peer.ask("large " + folder);
    fmt::print("\na row group of 2.1 GB, under a limit of 256 MiB\n");
    for (const char* const name : {"pyarrow", "pyarrow-sorted", "duckdb-sorted"}) {
      std::ofstream("/proc/self/clear_refs") << 5;  // Starts the peak anew.
      const auto rows = levada::read_parquet(fmt::format("{}/{}.parquet", folder, name));
      const double seconds = levada::bench::seconds_of(
          [&] { runtime.block_on(sum_ids(rows, 256, {.memory_limit = 256 << 20})); });
      fmt::print("  {:<18}{:>9.1f} MB{:>9.1f} s\n", name, peak_megabytes(), seconds);
    }
  }

  const levada::bench::suite suite(argc, argv);
  const auto compare = [&](const levada::bench::workload& work, const std::string& path) {
    const auto in_batches_of = [&](std::size_t size) {
      return [&, size] { return runtime.block_on(sum_ids(levada::read_parquet(path), size)); };
    };
    suite.compare(work, {{"Levada", in_batches_of(256)},
                         {"Polars", peer.asking("polars " + path), 0.9, 1.5},
                         {"Arrow", peer.asking("arrow " + path), 0.9, 1.5},
                         {"DuckDB", peer.asking("duckdb " + path), 0.9, 1.5},
                         {"Levada, batch 65,536", in_batches_of(65'536)}});
  };
  compare({"Parquet, flat, snappy, batch 256", table_rows, 7}, table);
  compare({"Parquet, lists of tokens, zstd, batch 256", token_rows, 7}, folder + "/tokens.parquet");
}
