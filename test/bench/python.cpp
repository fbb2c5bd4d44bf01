// The Python package beside the same chain in C++, PyTorch's DataLoader, and a tokeniser alone.
// python.py has the Python side, and writes the files.

#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <string>

#include <levada/levada.hpp>

#include "bench/harness.hpp"
#include "bench/python_peer.hpp"

namespace {

levada::task<std::uint64_t> sum_labels(std::string files) {
  const auto reader = levada::read_tfrecord(files) | levada::shuffle(10'000, {.seed = 1}) |
                      levada::batch(256) | levada::prefetch(2);
  std::uint64_t sum = 0;
  auto batches = reader.open();
  while (const auto batch = co_await batches.next()) {
    const auto labels = (*batch)["label"].values<std::int64_t>();
    sum += static_cast<std::uint64_t>(std::accumulate(labels.begin(), labels.end(), 0L));
  }
  co_return sum;
}

}  // namespace

int main(int argc, char** argv) {
  if (!levada::bench::python_peer::is_available()) {
    fmt::print("LEVADA_PYTHON names no Python\n");
    return 77;
  }
  const char* const chosen = std::getenv("LEVADA_BENCH_DATA");
  const std::string folder = std::string(chosen != nullptr ? chosen : "bench-data") + "/python";
  const levada::bench::suite suite(argc, argv);
  levada::bench::python_peer python("python.py");
  levada::runtime runtime;
  const auto run = [&](const std::string& name) { return python.asking(name + ' ' + folder); };

  suite.compare(
      {"Python: a loop over batches of 256 TFRecords", run("write_examples")().checksum, 15},
      {{"Levada", run("loop")},
       {"the same chain in C++",
        [&] { return runtime.block_on(sum_labels(folder + "/*.tfrecord")); }, 0.8, 1}});
  suite.compare(
      {"Python: a map on each image of 784 bytes, batch 256", 60'000, 15},
      {{"Levada", run("map_images")}, {"PyTorch's DataLoader", run("load_images"), 1, 2}});
  suite.compare(
      {"Python: a map on each row of three values, batch 256", run("write_sales")().checksum, 15},
      {{"Levada", run("map_sales")}, {"PyTorch's DataLoader", run("load_sales"), 1, 2}});
  suite.compare(
      {"Python: documents to shuffled rows of tokens", run("write_documents")().checksum, 15},
      {{"Levada", run("tokenise")},
       {"tokenizers alone", run("tokeniser_alone"), 1, 1.3},
       {"datasets", run("datasets_streaming")}});
  suite.compare({"Python: import levada", 1, 9}, {{"Levada", run("import_levada")}});
}
