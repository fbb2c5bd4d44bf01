#pragma once

#include <array>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <stdexcept>
#include <string>

#include <unistd.h>

#include "bench/harness.hpp"

namespace levada::bench {

/// A script of this folder that stays running, so that it takes turns with Levada without starting
/// anew. It answers each line with a checksum and the seconds that it took.
/// It runs if LEVADA_PYTHON names a Python that has the peers.
class python_peer {
 public:
  explicit python_peer(std::string script) : script_(std::move(script)) {}
  python_peer(const python_peer&) = delete;
  python_peer& operator=(const python_peer&) = delete;
  ~python_peer() {
    if (requests_ != nullptr) {
      ::pclose(requests_);
      std::fclose(answers_);
    }
  }

  [[nodiscard]] static bool is_available() {
    return std::getenv("LEVADA_PYTHON") != nullptr &&
           std::getenv("LEVADA_BENCH_SOURCES") != nullptr;
  }

  sample ask(const std::string& request) {
    if (requests_ == nullptr) {
      start();
    }
    fmt::print(requests_, "{}\n", request);
    std::fflush(requests_);
    std::uint64_t checksum = 0;
    double seconds = 0;
    if (std::fscanf(answers_, "%" SCNu64 " %lf", &checksum, &seconds) != 2) {
      throw std::runtime_error(script_ + " has failed");
    }
    return {checksum, seconds};
  }

  /// A contender's `run`.
  std::function<sample()> asking(const std::string& request) {
    if (!is_available()) {
      return {};
    }
    return [this, request] { return ask(request); };
  }

 private:
  void start() {
    std::array<int, 2> ends{};
    if (::pipe(ends.data()) == 0) {
      const std::string command = fmt::format(
          R"(exec "$LEVADA_PYTHON" "$LEVADA_BENCH_SOURCES/{}" >/dev/fd/{})", script_, ends[1]);
      requests_ = ::popen(command.c_str(), "w");
      ::close(ends[1]);
      answers_ = ::fdopen(ends[0], "r");
    }
    if (requests_ == nullptr) {
      throw std::runtime_error("cannot start " + script_);
    }
  }

  std::string script_;
  std::FILE* requests_ = nullptr;
  std::FILE* answers_ = nullptr;
};

}  // namespace levada::bench
