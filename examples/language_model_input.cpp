// Two sources of text are mixed by weight, tokenised in parallel and packed into batches.
// The run is stopped and resumed, and gives the same batches as one that was never stopped.

#include <iostream>

#include <levada/levada.hpp>

/// Stands for a data set; `levada::read_jsonl` or `levada::read_lines` would read a real one.
levada::reader<levada::record> documents(const std::string& phrase, int count) {
  return levada::indexed(count, [phrase](std::int64_t index) {
    std::string text = std::to_string(index);
    for (std::int64_t i = 0; i <= index % 5; ++i) {
      text += phrase;
    }
    return levada::record().set("text", text);
  });
}

/// One token a byte, and 256 for the end of a document.
levada::record tokenise(const levada::record& document) {
  std::vector<std::int32_t> tokens;
  for (const std::byte each : document.bytes("text")) {
    tokens.push_back(std::to_integer<std::int32_t>(each));
  }
  tokens.push_back(256);
  return levada::record().set("tokens", tokens);
}

levada::reader<levada::record_batch> training_input() {
  const auto prose = documents(" and so on", 900) | levada::permute() | levada::repeat();
  const auto code = documents(" x += 1;", 200) | levada::permute({.seed = 1}) | levada::repeat();
  return levada::mix({prose, code}, {0.8, 0.2}) |
         levada::map(tokenise, {.parallel = levada::automatic}) | levada::pack("tokens", 128) |
         levada::batch(8) | levada::take(50) | levada::prefetch(2);
}

int main() {
  levada::runtime runtime;
  std::vector<levada::record_batch> seen;
  std::string saved;  // A trainer writes this to disk with its model.

  auto batches = runtime.iterate(training_input());
  for (const levada::record_batch& batch : batches) {
    seen.push_back(batch);
    if (seen.size() == 20) {
      saved = batches.checkpoint().to_string();
      break;
    }
  }
  std::cout << batches.stats() << "stopped with a checkpoint of " << saved.size() << " bytes\n";

  for (const levada::record_batch& batch :
       runtime.iterate(training_input(), {.from = levada::checkpoint::parse(saved)})) {
    seen.push_back(batch);
  }
  const bool same = seen == runtime.block_on(levada::collect(training_input()));
  std::cout << seen.size() << " batches, " << (same ? "the same as" : "NOT those of")
            << " an unbroken run\n";
  return same ? 0 : 1;
}
