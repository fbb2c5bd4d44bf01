// How whole passes speed up from one thread to all of the machine's, with default options, and how
// much of each cannot run in parallel. The files are made from random numbers in the folder
// LEVADA_BENCH_DATA, by default "bench-data".

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <numeric>
#include <random>
#include <thread>

#include <boost/asio/executor_work_guard.hpp>

#include <levada/levada.hpp>
#include <levada/runtime/asio.hpp>

#include "bench/harness.hpp"
#include "formats/writing/write_stream.hpp"
#include "reader/processor_time.hpp"

namespace {

using levada::reader;
using levada::record;
using levada::record_batch;

constexpr std::int64_t pictures = 240'000;
constexpr std::int64_t documents = 400'000;
constexpr std::int64_t table_rows = 2'000'000;

/// 784 bytes, of which half are zero, so that gzip makes about as much of them as of small images.
record picture(std::int64_t id) {
  std::minstd_rand random(id + 1);
  std::string pixels(784, '\0');
  for (std::size_t at = 0; at < pixels.size(); ++at) {
    pixels[at] = static_cast<char>(at % 28 < 14 ? random() >> 8U : 0);
  }
  return record().set("id", id).set("image", std::as_bytes(std::span(pixels)));
}

record document(std::int64_t id) {
  std::mt19937_64 random(id);
  std::vector<std::int64_t> tokens(
      std::clamp(static_cast<int>(std::lognormal_distribution(3.0, 0.7)(random)), 1, 256));
  std::ranges::generate(tokens, [&] { return static_cast<std::int64_t>(random() % 50'000); });
  return record().set("id", id).set("tokens", tokens);
}

record table_row(std::int64_t id) {
  return record()
      .set("id", id)
      .set("x", static_cast<double>(id * 7919 % 1'000'003) / 1e6)
      .set("y", static_cast<double>(id * 104'729 % 100'003) / 1e3)
      .set("name", fmt::format("item{}", id % 977));
}

levada::task<void> write_files(std::string folder) {
  const levada::write_options in_eight{.records_per_shard = pictures / 8};
  const levada::write_options in_groups{.records_per_shard = 125'000};
  const levada::write_options with_snappy{.records_per_shard = 125'000,
                                          .compression = levada::compression::snappy};
  const levada::map_options parallel{.parallel = levada::automatic};
  const auto images = levada::range(pictures) | levada::map(&picture, parallel);
  const auto tokens = levada::range(documents) | levada::map(&document, parallel);
  const auto table = levada::range(table_rows) | levada::map(&table_row, parallel);
  co_await levada::write_tfrecord(images, folder + "/images-{}.tfrecord", in_eight);
  co_await levada::write_tfrecord(images, folder + "/images-{}.tfrecord.gz", in_eight);
  co_await levada::write_jsonl(tokens, folder + "/tokens.jsonl");
  co_await levada::write_parquet(tokens, folder + "/tokens-{}.parquet", in_groups);
  co_await levada::write_parquet(table, folder + "/table-{}.parquet", with_snappy);
  co_await levada::write_csv(table, folder + "/table.csv");
}

struct outcome {
  std::uint64_t checksum = 0;
  double serial_share = 0;
};

levada::task<outcome> sum_ids(reader<record> rows) {
  std::uint64_t sum = 0;
  auto batches = (rows | levada::batch(256)).open();
  while (const auto batch = co_await batches.next()) {
    const auto ids = (*batch)["id"].values<std::int64_t>();
    sum += static_cast<std::uint64_t>(std::accumulate(ids.begin(), ids.end(), 0L));
  }
  co_return outcome{sum, 1 / batches.stats().usable_cores};
}

/// The loop that takes the records is the consumer of their stream, so the statistics cover it.
levada::task<outcome> write_as_json_lines(reader<record> rows, std::string path) {
  levada::detail::output_plan plan(levada::output_format::jsonl, path, {.overwrite = true});
  double cores = 0;
  const auto note = [&cores](const levada::stream_stats& stats) { cores = stats.usable_cores; };
  auto writing = levada::detail::write_stream(rows, std::move(plan), {}, note);
  const levada::write_summary written = co_await std::move(writing);
  co_return outcome{written.bytes, 1 / cores};
}

/// Parquet is made once the stream has ended. The busiest task is the one that awaits the write.
levada::task<outcome> write_as_parquet(reader<record> rows, std::string path) {
  const auto own = std::make_shared<levada::detail::activity_time>(
      std::make_shared<levada::detail::processor_time>(), 1);
  levada::detail::fiber& self = co_await levada::detail::this_fiber();
  self.charge_time_to(own);
  const std::clock_t start = std::clock();
  const levada::write_options again{.overwrite = true};
  const levada::write_summary written = co_await levada::write_parquet(rows, path, again);
  const std::chrono::duration<double> all(static_cast<double>(std::clock() - start) /
                                          CLOCKS_PER_SEC);
  co_return outcome{written.bytes, own->total() / all};
}

/// The median share of a pass that is told of 16 threads, or of more if there are. Only the
/// machine's own number of threads runs it, so that no task is interrupted while it is timed.
double serial_share_of(const std::function<levada::task<outcome>()>& pass) {
  const std::size_t cores = std::thread::hardware_concurrency();
  boost::asio::io_context context;
  std::vector<std::jthread> threads;
  const auto work = boost::asio::make_work_guard(context);
  while (threads.size() < cores) {
    threads.emplace_back([&context] { context.run(); });
  }
  levada::runtime runtime = levada::adopt(context, {.threads = std::max<std::size_t>(cores, 16)});
  levada::bench::timings shares;
  for (int round = 0; round < 3; ++round) {
    shares.add(runtime.block_on(pass()).serial_share);
  }
  return shares.median();
}

record after_50_microseconds(std::int64_t id) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(50);
  while (std::chrono::steady_clock::now() < end) {
  }
  return record().set("id", id);
}

/// Prints a row: the items a second on one thread, and the speed-up at each count of threads.
/// Then come the processor time of the widest pass over its wall time, and the serial share.
void scale(std::string_view filter, const levada::bench::workload& work,
           const std::function<levada::task<outcome>()>& pass) {
  if (work.name.find(filter) == std::string::npos) {
    return;
  }
  double cores = 0;
  std::vector<levada::bench::contender> widths;
  for (std::size_t threads = 1; threads <= std::thread::hardware_concurrency(); threads *= 2) {
    const auto runtime = std::make_shared<levada::runtime>(levada::runtime_options{threads});
    widths.push_back({fmt::format("{} threads", threads), [&, runtime] {
                        std::uint64_t sum = 0;
                        const std::clock_t start = std::clock();
                        const double seconds = levada::bench::seconds_of(
                            [&] { sum = runtime->block_on(pass()).checksum; });
                        cores =
                            static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / seconds;
                        return sum;
                      }});
  }
  const std::vector<levada::bench::timings> times = levada::bench::measure(work, widths);
  fmt::print("{:<36}{:>12.0f}", work.name, static_cast<double>(work.items) / times[0].median());
  for (const levada::bench::timings& each : std::span(times).subspan(1)) {
    fmt::print("{:>7.1f}x", times[0].median() / each.median());
  }
  fmt::print("{:>8.1f}{:>8.1f}%\n", cores, 100 * serial_share_of(pass));
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view filter = argc > 1 ? argv[1] : "";
  const char* const chosen = std::getenv("LEVADA_BENCH_DATA");
  const std::string folder = std::string(chosen != nullptr ? chosen : "bench-data") + "/scaling";
  if (!std::filesystem::exists(folder + "/table.csv")) {
    std::filesystem::remove_all(folder);
    std::filesystem::create_directories(folder);
    levada::runtime().block_on(write_files(folder));
  }
  const auto times = [&](std::size_t count, const char* name) {
    return levada::paths(std::vector(count, folder + "/" + name));
  };
  fmt::print("{:<36}{:>12}, then on 2, 4, 8... threads, the cores in use, and the serial share\n",
             "items a second", "on 1 thread");
  scale(filter, {"parallel map, 50 us function", 10'000, 3}, [] {
    return sum_ids(levada::range(10'000) |
                   levada::map(&after_50_microseconds, {.parallel = levada::automatic}));
  });
  scale(filter, {"Parquet, flat, snappy", 16 * table_rows, 3},
        [&] { return sum_ids(levada::read_parquet(times(16, "table-*.parquet"))); });
  scale(filter, {"Parquet, lists of tokens, zstd", 16 * documents, 3},
        [&] { return sum_ids(levada::read_parquet(times(16, "tokens-*.parquet"))); });
  scale(filter, {"CSV", 4 * table_rows, 3},
        [&] { return sum_ids(levada::read_csv(times(4, "table.csv"))); });
  scale(filter, {"JSON Lines", 4 * documents, 3},
        [&] { return sum_ids(levada::read_jsonl(times(4, "tokens.jsonl"))); });
  scale(filter, {"TFRecords, shuffle 10,000", 4 * pictures, 3}, [&] {
    return sum_ids(levada::read_tfrecord(times(4, "*.tfrecord")) | levada::shuffle(10'000));
  });
  scale(filter, {"gzip TFRecords, 8 files, shuffled", pictures, 3}, [&] {
    return sum_ids(levada::read_tfrecord(times(1, "*.tfrecord.gz")) | levada::shuffle(10'000));
  });
  scale(filter, {"gzip TFRecords, 32 files, shuffled", 4 * pictures, 3}, [&] {
    return sum_ids(levada::read_tfrecord(times(4, "*.tfrecord.gz")) | levada::shuffle(10'000));
  });
  scale(filter, {"CSV written as Parquet", table_rows, 3}, [&] {
    return write_as_parquet(levada::read_csv(times(1, "table.csv")), folder + "/out.parquet");
  });
  scale(filter, {"CSV written as JSON Lines", table_rows, 3}, [&] {
    return write_as_json_lines(levada::read_csv(times(1, "table.csv")), folder + "/out.jsonl");
  });
}
