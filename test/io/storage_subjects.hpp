#pragma once

// Every storage, for the tests that all of them must pass. A new storage adds itself here.

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <levada/io/detail/memory_storage.hpp>

#include "io/distant_storage.hpp"
#include "support/levada_test.hpp"

namespace levada::test {

/// An empty storage, and a way to fill it that does not go through it.
struct storage_subject {
  std::string name;
  std::shared_ptr<storage> store;
  std::string folder;  ///< What its paths start with.
  /// Makes the file `name`, or writes over it.
  std::function<void(const std::string& name, const std::string& bytes)> put;
  bool has_ranges = true;
  bool has_size = true;
  bool can_list = true;
  std::size_t opening_bytes = 0;  ///< What it may read of a file when it opens it.
};

inline std::vector<storage_subject> every_storage() {
  const auto folder = std::make_shared<temporary_folder>();
  const auto memory = std::make_shared<detail::memory_storage>();
  std::vector<storage_subject> all;
  all.push_back({"local files", detail::local_storage(), *folder / "",
                 [folder](const auto& name, const auto& bytes) { folder->write(name, bytes); }});
  all.push_back({"memory", memory, "data/", [memory](const auto& name, const auto& bytes) {
                   memory->put("data/" + name, bytes);
                 }});
  for (const int lacks : {0, 1, 2}) {
    const auto distant = std::make_shared<distant_storage>(
        distant_options{.latency = std::chrono::microseconds(30),
                        .limits = {.requests = 4, .request_bytes = 3000, .gap_bytes = 100},
                        .has_ranges = lacks < 1,
                        .has_size = lacks < 2});
    all.push_back(
        {lacks == 0   ? "distant"
         : lacks == 1 ? "distant without ranges"
                      : "distant without sizes",
         distant, "bucket/",
         [distant](const auto& name, const auto& bytes) { distant->put("bucket/" + name, bytes); },
         lacks < 1, lacks < 2});
  }
  return all;
}

}  // namespace levada::test
