// From files to batches, beside the peers of files.py, and what checkpoints, resuming and a pass
// cost. The files are made from Fashion-MNIST and from random numbers, in the folder
// LEVADA_BENCH_DATA, by default "bench-data", unless they are there.

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include <levada/levada.hpp>

#include "bench/harness.hpp"
#include "bench/python_peer.hpp"
#include "formats/vectors.hpp"

namespace {

using levada::reader;
using levada::record;
using levada::record_batch;
using levada::bench::sample;

constexpr int image_count = 60'000;
constexpr int copies = 4;  // In the TFRecords, so that a pass outlasts its start.
constexpr int example_count = image_count * copies;
constexpr int shards = 8;
constexpr int token_lines = 400'000;
constexpr int table_rows = 2'000'000;

std::string data_folder() {
  const char* const folder = std::getenv("LEVADA_BENCH_DATA");
  return folder != nullptr ? folder : "bench-data";
}

std::string image_files(const char* extension) { return data_folder() + "/images-*." + extension; }

levada::task<void> write_images() {
  const std::string source = "/usr/share/datasets/fashion-mnist/train-";
  const auto images =
      levada::zip(levada::read_idx(source + "images*"), levada::read_idx(source + "labels*"));
  const auto as = [&](const char* image, const char* label) {
    return images | levada::map([=](const std::tuple<record, record>& both) {
             const auto& [pixels, digit] = both;
             return record()
                 .set(image, std::as_bytes(pixels.values<std::uint8_t>("value")))
                 .set(label, std::int64_t{digit.get<std::uint8_t>("value")});
           });
  };
  const reader<record> examples = as("image", "label") | levada::repeat(copies);
  const reader<record> samples = as("bin", "cls");
  const std::string target = data_folder() + "/images-{}.";
  const levada::write_options for_examples{.records_per_shard = example_count / shards};
  const levada::write_options for_samples{.records_per_shard = image_count / shards};
  co_await levada::write_tfrecord(examples, target + "tfrecord", for_examples);
  co_await levada::write_tfrecord(examples, target + "tfrecord.gz", for_examples);
  co_await levada::write_tar(samples, target + "tar", for_samples);
}

/// Each line has an id and about 25 tokens.
void write_tokens(const std::string& path) {
  std::mt19937_64 random(0);
  std::lognormal_distribution<double> length(3, 0.7);
  std::ofstream out(path);
  for (int id = 0; id < token_lines; ++id) {
    out << R"({"id": )" << id << R"(, "tokens": [)";
    for (int left = std::clamp(static_cast<int>(length(random)), 1, 256); left != 0; --left) {
      out << random() % 50'000 << (left == 1 ? "]}\n" : ", ");
    }
  }
}

void write_table(const std::string& path) {
  std::mt19937_64 random(0);
  std::uniform_real_distribution<double> share;
  std::ofstream out(path);
  out << "id,x,y,name\n";
  for (int id = 0; id < table_rows; ++id) {
    const double x = share(random);
    out << fmt::format("{},{:.6f},{:.3f},item{}\n", id, x, share(random) * 100, id % 977);
  }
}

reader<record> examples_in(const levada::paths& files,
                           const levada::tfrecord_options& options = {}) {
  return levada::read_tfrecord(files, levada::schema::parse("image: bytes, label: int64"), options);
}

reader<record_batch> shuffled_batches(const reader<record>& records, int buffer = 10'000) {
  return records | levada::shuffle(buffer, {.seed = 1}) | levada::batch(256);
}

/// The same files several times over.
reader<record_batch> batches_of_times(std::size_t times) {
  return shuffled_batches(examples_in(std::vector(times, image_files("tfrecord"))));
}

std::uint64_t sum_of(const record_batch& batch, const char* column) {
  const auto labels = batch[column].values<std::int64_t>();
  return static_cast<std::uint64_t>(std::accumulate(labels.begin(), labels.end(), 0L));
}

levada::task<std::uint64_t> sum_labels(reader<record_batch> source, const char* column) {
  std::uint64_t sum = 0;
  auto batches = source.open();
  while (const auto batch = co_await batches.next()) {
    sum += sum_of(*batch, column);
  }
  co_return sum;
}

/// Passes over `count` batches, and gives the next one's digest and the checkpoint before it.
levada::task<std::pair<std::uint64_t, std::string>> reach(levada::stream<record_batch> batches,
                                                          int count) {
  for (int each = 0; each < count; ++each) {
    co_await batches.next();
  }
  std::string saved = batches.checkpoint().to_string();
  const std::optional<record_batch> next = co_await batches.next();
  co_return std::pair(levada::detail::digest((*next)["image"].text(255)), std::move(saved));
}

class file_benchmarks {
 public:
  file_benchmarks(int argc, char** argv) : suite_(argc, argv), filter_(argc > 1 ? argv[1] : "") {}

  void compare_examples() {
    const std::string plain = image_files("tfrecord");
    const std::string gzip = image_files("tfrecord.gz");
    const auto inferred = [](const std::string& files) {
      return [files] { return shuffled_batches(levada::read_tfrecord(files)); };
    };
    const auto declared = [](const std::string& files) {
      return [files] { return shuffled_batches(examples_in(files)); };
    };
    const auto in_a_plain_loop = [&] {
      std::uint64_t sum = 0;
      for (const record_batch& batch : runtime_.iterate(inferred(plain)() | levada::prefetch(2))) {
        sum += sum_of(batch, "label");
      }
      return sum;
    };
    const levada::bench::contender on_plain{"tf.data", peer_.asking("tfrecord " + plain), 12, 20};
    const levada::bench::contender on_gzip{"tf.data", peer_.asking("tfrecord " + gzip), 5.5, 8};
    suite_.compare({"TFRecords: read, parse, shuffle 10,000, batch 256", example_count, 7},
                   {{"Levada", summing(inferred(plain), "label")}, on_plain});
    suite_.compare({"TFRecords, with a schema", example_count, 7},
                   {{"Levada", summing(declared(plain), "label")}, on_plain});
    suite_.compare({"TFRecords, through prefetch and iterate", example_count, 7},
                   {{"Levada", in_a_plain_loop}, on_plain});
    suite_.compare({"gzip TFRecords", example_count},
                   {{"Levada", summing(inferred(gzip), "label")},
                    on_gzip,
                    {"Levada, with a schema", summing(declared(gzip), "label")}});
  }

  void compare_tars() {
    const std::string files = image_files("tar");
    const auto layout = levada::schema::parse("bin: bytes, cls: int64");
    const auto batches = [=] { return shuffled_batches(levada::read_tar(files, layout), 1000); };
    suite_.compare({"tar shards: read, shuffle 1,000, batch 256", image_count},
                   {{"Levada", summing(batches, "cls")},
                    {"SPDL", peer_.asking("spdl " + files), 1},
                    {"webdataset", peer_.asking("webdataset " + files), 55, 100}});
  }

  void compare_json_lines() {
    const std::string path = made_file("tokens.jsonl", write_tokens);
    const auto layout = levada::schema::parse("id: int64, tokens: int64[]");
    compare_text(
        {"JSON Lines to a ragged column, batch 256", token_lines, 9},
        [=] { return levada::read_jsonl(path); }, [=] { return levada::read_jsonl(path, layout); },
        "jsonl " + path, 3.5, 5);
  }

  void compare_csv() {
    const std::string path = made_file("table.csv", write_table);
    const auto layout = levada::schema::parse("id: int64, x: float64, y: float64, name: text");
    compare_text(
        {"CSV to typed columns, batch 256", table_rows, 9}, [=] { return levada::read_csv(path); },
        [=] { return levada::read_csv(path, layout); }, "csv " + path, 1.5, 2.5);
  }

  /// The scan is not timed, as an index file would keep it.
  void compare_permutations() {
    const auto permuted = [this](bool direct) {
      const reader<record_batch> batches =
          examples_in(image_files("tfrecord"), {.indexed = true, .direct = direct}) |
          levada::permute({.seed = 1}) | levada::batch(256);
      return [this, batches] {
        runtime_.iterate(batches).next();
        std::uint64_t sum = 0;
        const double seconds = levada::bench::seconds_of(
            [&] { sum = runtime_.block_on(sum_labels(batches, "label")); });
        return sample(sum, seconds);
      };
    };
    suite_.compare({"global shuffle: indexed TFRecords, permute, batch 256", example_count, 3},
                   {{"Levada", permuted(false)}, {"Levada, .direct", permuted(true)}});
  }

  void compare_checkpoints() {
    constexpr const char* name = "checkpoint behind a shuffle of 10,000, to a file";
    if (!is_wanted(name)) {
      return;
    }
    auto batches = runtime_.iterate(batches_of_times(1));
    auto next = batches.begin();
    for (int passed = 1; passed < 100; ++passed) {
      ++next;
    }
    std::uint64_t own_bytes = 0;
    std::uint64_t peer_bytes = 0;
    const auto own = [&] {
      const std::string path = data_folder() + "/checkpoint.json";
      const double seconds = levada::bench::seconds_of(
          [&] { std::ofstream(path) << batches.checkpoint().to_string(); });
      own_bytes = std::filesystem::file_size(path);
      std::filesystem::remove(path);
      return sample(0, seconds);
    };
    std::function<sample()> peer = peer_.asking("checkpoint " + image_files("tfrecord"));
    if (peer) {
      peer = [&peer_bytes, save = peer] {
        const sample saved = save();
        peer_bytes = saved.checksum;
        return sample(0, saved.seconds);
      };
    }
    suite_.compare({name}, {{"Levada", own}, {"tf.data", peer, 100}});
    fmt::print("  bytes: Levada {} (must be under 4096), tf.data {}\n", own_bytes, peer_bytes);
  }

  void compare_resuming() {
    constexpr int passed = example_count * 9 / 256;
    std::string saved;
    const auto read_up = [&] {
      auto [digest, checkpoint] = runtime_.block_on(reach(batches_of_times(10).open(), passed));
      saved = std::move(checkpoint);
      return sample(digest);
    };
    const auto resume = [&] {
      if (saved.empty()) {
        read_up();
      }
      sample result = 0;
      result.seconds = levada::bench::seconds_of([&] {
        auto batches = batches_of_times(10).open({.from = levada::checkpoint::parse(saved)});
        result.checksum = runtime_.block_on(reach(std::move(batches), 0)).first;
      });
      return result;
    };
    suite_.compare({"resume at 90% of ten times the TFRecords"},
                   {{"Levada", resume}, {"reading up to there", read_up, 10}});
  }

  /// It comes first, before the other workloads have filled the pools of memory.
  void report_peak_memory() {
    if (!is_wanted("peak memory")) {
      return;
    }
    fmt::print("\npeak memory of the process (must be under 100 MB), and the time of the pass\n");
    const auto report = [this](const char* what, const reader<record_batch>& batches) {
      std::ofstream("/proc/self/clear_refs") << 5;  // Starts the peak anew.
      const double seconds =
          levada::bench::seconds_of([&] { runtime_.block_on(sum_labels(batches, "label")); });
      std::ifstream status("/proc/self/status");
      std::string word;
      while (status >> word && word != "VmHWM:") {
      }
      double kib = 0;
      status >> kib;
      fmt::print("  {:<32}{:>9.1f} MB{:>9.0f} ms\n", what, kib * 1024 / 1e6, seconds * 1e3);
    };
    report("TFRecords", batches_of_times(1));
    report("ten times as many", batches_of_times(10));
    report("gzip TFRecords", shuffled_batches(examples_in(image_files("tfrecord.gz"))));
  }

 private:
  [[nodiscard]] bool is_wanted(std::string_view name) const {
    return name.find(filter_) != std::string_view::npos;
  }

  static std::string made_file(const char* name, void (*write)(const std::string&)) {
    const std::string path = data_folder() + "/" + name;
    if (!std::filesystem::exists(path)) {
      write(path + ".part");
      std::filesystem::rename(path + ".part", path);
    }
    return path;
  }

  /// The figure that counts is with inference, although the peers may be given their types.
  void compare_text(const levada::bench::workload& work,
                    const std::function<reader<record>()>& inferred,
                    const std::function<reader<record>()>& declared, const std::string& request,
                    double must_reach, double goal) {
    using levada::detail::vector_level;
    const auto usual = summing([&] { return inferred() | levada::batch(256); }, "id");
    const auto with_at_most = [&](vector_level level) {
      return [&, level] {
        levada::detail::limit_vectors(level);
        const sample result = usual();
        levada::detail::limit_vectors(vector_level::avx512);
        return result;
      };
    };
    suite_.compare(work, {{"Levada", usual},
                          {"Polars", peer_.asking("polars-" + request), must_reach, goal},
                          {"DuckDB", peer_.asking("duckdb-" + request), must_reach, goal},
                          {"Arrow", peer_.asking("arrow-" + request), must_reach, goal},
                          {"Levada, with a schema",
                           summing([&] { return declared() | levada::batch(256); }, "id")},
                          {"Levada, without AVX-512", with_at_most(vector_level::avx2)},
                          {"Levada, without AVX2", with_at_most(vector_level::baseline)}});
  }

  /// Each run makes its reader anew, so finding the files and inferring are timed too.
  std::function<sample()> summing(std::function<reader<record_batch>()> make, const char* column) {
    return [this, make = std::move(make), column] {
      return runtime_.block_on(sum_labels(make(), column));
    };
  }

  levada::bench::suite suite_;
  std::string_view filter_;
  levada::runtime runtime_;
  levada::bench::python_peer peer_{"files.py"};
};

}  // namespace

int main(int argc, char** argv) {
  std::filesystem::create_directories(data_folder());
  if (!std::filesystem::exists(data_folder() + "/images-00007.tar")) {
    levada::runtime().block_on(write_images());
  }
  file_benchmarks benchmarks(argc, argv);
  benchmarks.report_peak_memory();
  benchmarks.compare_examples();
  benchmarks.compare_tars();
  benchmarks.compare_json_lines();
  benchmarks.compare_csv();
  benchmarks.compare_permutations();
  benchmarks.compare_checkpoints();
  benchmarks.compare_resuming();
}
