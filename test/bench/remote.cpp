// Reading over a network, on loopback: from a server that is made slow, and from MinIO beside the
// peers of remote.py. LEVADA_TEST_MINIO names MinIO's program.

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <sstream>

#include <levada/levada.hpp>

#include "bench/harness.hpp"
#include "bench/python_peer.hpp"
#include "remote/object_server.hpp"
#include "remote/real_servers.hpp"

namespace {

using levada::reader;
using levada::record;
using levada::bench::sample;
using namespace std::chrono_literals;

constexpr std::int64_t large_records = 5000;
constexpr std::int64_t picked_records = 1500;
constexpr std::int64_t tar_samples = 200'000;

/// Records of an id and `size` random bytes.
reader<record> noisy_records(std::int64_t count, std::size_t size, const char* id) {
  return levada::range(count) | levada::map([size, id](std::int64_t number) {
           std::vector<std::uint64_t> words(size / 8);
           std::ranges::generate(words, levada::random_generator(number));
           return record().set(id, number).set("bin", std::as_bytes(std::span(words)));
         });
}

levada::task<std::uint64_t> sum_of(reader<record> rows, const char* column, int size = 256) {
  std::uint64_t sum = 0;
  auto batches = (rows | levada::batch(size)).open();
  while (const auto batch = co_await batches.next()) {
    const auto ids = (*batch)[column].values<std::int64_t>();
    sum += static_cast<std::uint64_t>(std::accumulate(ids.begin(), ids.end(), 0L));
  }
  co_return sum;
}

std::string bytes_in(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path).rdbuf();
  return std::move(bytes).str();
}

/// For a contender that only waits, and so takes the same time in every round.
std::function<sample()> timed_once(std::function<std::uint64_t()> run) {
  return [run = std::move(run), result = std::optional<sample>()]() mutable {
    if (!result) {
      std::uint64_t sum = 0;
      const double seconds = levada::bench::seconds_of([&] { sum = run(); });
      result = sample(sum, seconds);
    }
    return *result;
  };
}

void compare_on_slow_server(const levada::bench::suite& suite, const std::string& folder) {
  levada::runtime runtime;
  const std::string local = folder + "/large.tfrecord";
  runtime.block_on(levada::write_tfrecord(noisy_records(large_records, 100'000, "id"), local,
                                          {.overwrite = true}));
  const levada::test::remote::link_speed slow{30ms, 25e6};
  levada::test::remote::object_server server({.speed = slow});
  levada::test::remote::object_server in_one_reply({.has_ranges = false, .speed = slow});
  server.put("a", bytes_in(local));
  in_one_reply.put("a", bytes_in(local));
  const auto layout = levada::schema::parse("id: int64, bin: bytes");

  const auto whole = [&](const std::string& path) {
    return [&, path] {
      return runtime.block_on(sum_of(levada::read_tfrecord(path, layout), "id", 16));
    };
  };
  suite.compare({"slow server: one file of 500 MB", large_records},
                {{"Levada", whole(server.url_of("a"))},
                 {"one connection", timed_once(whole(in_one_reply.url_of("a"))), 8},
                 {"a local file", whole(local)}});

  // The scan is not timed, as an index file keeps it.
  const std::string index = folder + "/large.index";
  const auto permuted = [&](const levada::remote_options& options) {
    const levada::paths files =
        levada::paths(server.url_of("a")).on(levada::remote_storage(options));
    const reader<record> rows =
        levada::read_tfrecord(files, layout, {.indexed = true, .index_file = index});
    runtime.iterate(rows).next();
    return [&, rows] {
      return runtime.block_on(
          sum_of(rows | levada::permute() | levada::take(picked_records), "id", 16));
    };
  };
  std::filesystem::remove(index);
  suite.compare({"slow server: permute over records of 100 KB", picked_records},
                {{"Levada", permuted({})},
                 {"one request at a time", timed_once(permuted({.requests = 1})), 30, 100}});
}

void compare_on_minio(const levada::bench::suite& suite, const std::string& folder) {
  std::filesystem::remove_all(folder + "/minio");
  std::filesystem::create_directory(folder + "/minio");
  const levada::test::remote::minio_server minio(folder + "/minio");
  ::setenv("AWS_ENDPOINT_URL", minio.url().c_str(), 1);
  ::setenv("AWS_REGION", "eu-north-1", 1);
  ::setenv("AWS_ACCESS_KEY_ID", minio.access_key, 1);
  ::setenv("AWS_SECRET_ACCESS_KEY", minio.secret_key, 1);
  levada::runtime runtime;
  runtime.block_on(levada::write_tar(noisy_records(tar_samples, 784, "cls"), "s3://data/{}.tar",
                                     {.records_per_shard = tar_samples / 8}));
  levada::bench::python_peer peer("remote.py");
  peer.ask("write " + folder);
  minio.put("table.parquet", bytes_in(folder + "/table.parquet"));

  const auto tars = [&] {
    return runtime.block_on(sum_of(
        levada::read_tar("s3://data/*.tar", levada::schema::parse("bin: bytes, cls: int64")) |
            levada::shuffle(1000),
        "cls"));
  };
  suite.compare(
      {"S3: tar shards, shuffle 1,000, batch 256", tar_samples, 3},
      {{"Levada", tars}, {"webdataset, a worker a core", peer.asking("webdataset 8"), 1, 2}});
  const auto columns = [&] {
    return runtime.block_on(
        sum_of(levada::read_parquet("s3://data/table.parquet", {.columns = {"id", "x"}}), "id"));
  };
  suite.compare({"S3: two columns of Parquet, batch 256", 8'000'000, 31},
                {{"Levada", columns},
                 {"Polars", peer.asking("polars table.parquet"), 1, 2},
                 {"pyarrow", peer.asking("pyarrow table.parquet"), 1, 2}});
}

}  // namespace

int main(int argc, char** argv) {
  ::setenv("no_proxy", "*", 1);
  ::setenv("AWS_EC2_METADATA_DISABLED", "true", 1);
  const char* const chosen = std::getenv("LEVADA_BENCH_DATA");
  const std::string folder = std::filesystem::absolute(chosen != nullptr ? chosen : "bench-data");
  std::filesystem::create_directories(folder);
  const levada::bench::suite suite(argc, argv);
  const std::string_view filter = argc > 1 ? argv[1] : "";
  if (!filter.starts_with("S3")) {
    compare_on_slow_server(suite, folder);
  }
  if (std::getenv("LEVADA_TEST_MINIO") == nullptr || !levada::bench::python_peer::is_available()) {
    fmt::print(
        "missing: LEVADA_TEST_MINIO must name MinIO, and LEVADA_PYTHON a Python with the peers\n");
  } else if (!filter.starts_with("slow")) {
    compare_on_minio(suite, folder);
  }
}
