// Photographs to training batches, beside the peers of images.py that are installed.
//
// It reads the class folders in "photos", within the folder LEVADA_BENCH_DATA or "bench-data". If
// there are none, images.py writes them. A pass takes 2,048 files for each core, which are links to
// those photographs, each as often as it takes.

#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <numeric>

#include <levada/levada.hpp>

#include "base/resources.hpp"
#include "bench/harness.hpp"
#include "bench/python_peer.hpp"

namespace {

namespace fs = std::filesystem;

/// A folder with `count` links to the files in `photos`.
std::string repeated(const fs::path& photos, std::size_t count) {
  const fs::path folder = fmt::format("{}-{}", photos.string(), count);
  std::vector<fs::path> files;
  for (const fs::directory_entry& each : fs::recursive_directory_iterator(photos)) {
    if (each.is_regular_file()) {
      files.push_back(each.path());
    }
  }
  std::ranges::sort(files, {}, &fs::path::filename);
  fs::remove_all(folder);
  for (std::size_t at = 0; at < count; ++at) {
    const fs::path& file = files.at(at % std::max<std::size_t>(files.size(), 1));
    fs::create_directories(folder / file.parent_path().filename());
    fs::create_hard_link(file, folder / file.parent_path().filename() / fmt::format("{}.jpg", at));
  }
  return folder;
}

levada::task<std::uint64_t> sum_labels(levada::reader<levada::record_batch> reader,
                                       levada::stream_stats* stats = nullptr) {
  std::uint64_t sum = 0;
  auto batches = reader.open();
  while (const auto batch = co_await batches.next()) {
    const auto labels = (*batch)["label"].values<std::int64_t>();
    sum += static_cast<std::uint64_t>(
        std::accumulate(labels.begin(), labels.end(), std::ssize(labels)));
  }
  if (stats != nullptr) {
    *stats = batches.stats();
  }
  co_return sum;
}

levada::reader<levada::record_batch> training_batches(const std::string& folder,
                                                      levada::image_options options = {}) {
  options.height = options.width = 224;
  options.crop = levada::crop::random;
  options.flip = true;
  return levada::read_images(folder) | levada::permute() | levada::decode_image("data", options) |
         levada::batch(64);
}

void show_scaling(const std::string& folder, std::size_t count, std::size_t cores) {
  const auto reader = training_batches(folder);
  fmt::print("\nscaling\n  threads  images a second  processor us an image    serial share\n");
  for (std::size_t threads = 1;; threads = std::min(2 * threads, cores)) {
    const std::size_t taken = count / cores * threads;
    levada::runtime runtime({.threads = threads});
    levada::stream_stats stats;
    const std::clock_t start = std::clock();
    const double seconds = levada::bench::seconds_of(
        [&] { runtime.block_on(sum_labels(reader | levada::take(taken / 64), &stats)); });
    const double used = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    fmt::print("  {:>7}{:>17.0f}{:>23.0f}{:>15.1f}%\n", threads,
               static_cast<double>(taken) / seconds, used / static_cast<double>(taken) * 1e6,
               100 / stats.usable_cores);
    if (threads == cores) {
      fmt::print("\n{}", stats.to_string());
      return;
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  const char* const chosen = std::getenv("LEVADA_BENCH_DATA");
  const fs::path photos = fs::path(chosen != nullptr ? chosen : "bench-data") / "photos";
  const bool has_python = levada::bench::python_peer::is_available();
  if (!fs::exists(photos) && !has_python) {
    fmt::print("missing: {} must exist, or LEVADA_PYTHON name a Python with Pillow\n",
               photos.string());
    return 0;
  }
  const std::size_t cores = levada::detail::usable_cpus();
  ::setenv("LEVADA_BENCH_CORES", std::to_string(cores).c_str(), 1);
  // Each has a process of its own, as PyTorch forks its workers.
  levada::bench::python_peer torch("images.py");
  levada::bench::python_peer grain("images.py");
  levada::bench::python_peer dali("images.py");
  levada::bench::python_peer tensorflow("images.py");
  if (!fs::exists(photos)) {
    torch.ask("write " + photos.string());
  }
  const std::size_t count = 2048 * cores;
  const std::string folder = repeated(photos, count);
  const auto pass_of = [&](levada::bench::python_peer& peer, const std::string& module,
                           const std::string& name) {
    return has_python && peer.ask("has " + module).checksum == 1 ? peer.asking(name + ' ' + folder)
                                                                 : nullptr;
  };

  levada::runtime runtime;
  const auto own_pass = [&](const levada::image_options& options) {
    return [&, reader = training_batches(folder, options)] {
      return runtime.block_on(sum_labels(reader));
    };
  };
  const levada::bench::suite suite(argc, argv);
  suite.compare({"JPEG, random crop to 224, flip, batch 64", count, 3},
                {{"Levada", own_pass({})},
                 {"PyTorch", pass_of(torch, "torchvision", "torch"), 1.8, 2.5},
                 {"Grain", pass_of(grain, "grain", "grain"), 1.8, 2.5},
                 {"DALI on the CPU", pass_of(dali, "nvidia.dali", "dali"), 1.8, 2.5},
                 {"tf.data", pass_of(tensorflow, "tensorflow", "tensorflow"), 1.8, 2.5}});
  suite.compare(
      {"the same, beside Pillow", count, 3},
      {{"Levada", own_pass({})}, {"PyTorch with Pillow", pass_of(torch, "torchvision", "pillow")}});
  suite.compare({"other options", count, 3},
                {{"Levada", own_pass({})},
                 {"float32, channels first",
                  own_pass({.channels_first = true, .type = levada::dtype::float32})},
                 {"bicubic", own_pass({.filter = levada::resize_filter::bicubic})}});
  if (argc < 2 || std::string_view(argv[1]) == "scaling") {
    show_scaling(folder, count, cores);
  }
}
