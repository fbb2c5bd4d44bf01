// One libFuzzer program for all targets. LEVADA_FUZZ names the one to run; without it the program
// lists them. The target's seeds are written to the folder that is the last argument.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <utility>

#include <sys/mman.h>
#include <unistd.h>

#include <fmt/format.h>

#include "fuzz/targets.hpp"

namespace levada::fuzz {
namespace {

target chosen{};

void choose_target(const std::filesystem::path& corpus) {
  std::vector<target> all = file_targets();
  for (const target& each : state_targets()) {
    all.push_back(each);
  }
  for (const target& each : element_targets()) {
    all.push_back(each);
  }
  for (const target& each : parquet_targets()) {
    all.push_back(each);
  }
  for (const target& each : image_targets()) {
    all.push_back(each);
  }
  all.push_back(program_target());
  const char* const name = std::getenv("LEVADA_FUZZ");
  for (const target& each : all) {
    if (name == nullptr) {
      fmt::print("{}\n", each.name);
    } else if (each.name == name) {
      chosen = each;
    }
  }
  if (name == nullptr) {
    std::exit(0);
  }
  if (chosen.run == nullptr) {
    fmt::print(stderr, "there is no target \"{}\"; unset LEVADA_FUZZ to list them\n", name);
    std::exit(2);
  }
  if (std::filesystem::is_directory(corpus)) {
    int number = 0;
    for (const std::string& seed : chosen.seeds()) {
      std::ofstream(corpus / fmt::format("seed-{}", number++), std::ios::binary) << seed;
    }
  }
}

}  // namespace

void require(bool holds, std::string_view what) {
  if (!holds) {
    fmt::print(stderr, "{}\n", what);
    std::abort();
  }
}

std::string file_of(std::string_view bytes) {
  static const int descriptor = ::memfd_create("fuzz", MFD_CLOEXEC);
  require(::ftruncate(descriptor, 0) == 0 &&
              std::cmp_equal(::pwrite(descriptor, bytes.data(), bytes.size(), 0), bytes.size()),
          "cannot write the input to a file");
  return fmt::format("/proc/self/fd/{}", descriptor);
}

}  // namespace levada::fuzz

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  levada::fuzz::choose_target((*argv)[*argc - 1]);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  levada::fuzz::chosen.run({reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
