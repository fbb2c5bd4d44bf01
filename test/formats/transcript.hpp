#pragma once

#include <exception>
#include <memory>
#include <string>
#include <vector>

#include <levada/formats/to_json.hpp>
#include <levada/runtime/simulation.hpp>
#include <levada/stages/skip_errors.hpp>

namespace levada::test::reading {

/// What a reader gave: each record as JSON, and each failure as "! " and its message.
using transcript = std::vector<std::string>;

/// Reads on behind failures, as `skip_errors` does. It must not be moved.
class transcriber {
 public:
  explicit transcriber(const reader<record>& source)
      : chain_(source | levada::skip_errors([this](const std::exception& failure) {
                 lines.push_back(std::string("! ") + failure.what());
               })) {}

  /// Adds what follows `options.from` to `lines`.
  task<void> read(const open_options& options, bool with_checkpoints = false) {
    try {
      stream<record> records = chain_.open(options);
      while (const std::optional<record> next = co_await records.next()) {
        lines.push_back(levada::to_json(*next));
        if (with_checkpoints) {
          checkpoints.emplace_back(lines.size(), records.checkpoint().to_string());
        }
      }
    } catch (const error& failure) {
      lines.push_back(std::string("! ") + failure.what());
    }
  }

  transcript lines;
  /// One behind each record, with the count of lines before it.
  std::vector<std::pair<std::size_t, std::string>> checkpoints;

 private:
  reader<record> chain_;
};

inline transcript transcribe(const reader<record>& source, const simulation_options& world = {},
                             const open_options& options = {}) {
  transcriber scribe(source);
  simulation(world).block_on(scribe.read(options));
  return scribe.lines;
}

}  // namespace levada::test::reading
