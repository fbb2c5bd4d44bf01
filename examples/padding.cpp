// Turns the lines of a text file into token ids, and shows how much of each batch is padding with
// plain padding, with buckets and with packing.

#include <algorithm>
#include <cstdint>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include <levada/levada.hpp>

namespace {

/// One id for each word, by its hash. 0 is left for the padding.
levada::record tokenise(const levada::record& line) {
  std::vector<std::int32_t> tokens;
  std::istringstream words{std::string(line.text("text"))};
  for (std::string word; words >> word;) {
    tokens.push_back(static_cast<std::int32_t>(1 + (std::hash<std::string>()(word) % 50'000)));
  }
  return levada::record().set("tokens", tokens);
}

/// Prints the share of padding in the first batches and in all. Gives the number of real tokens.
std::size_t report(levada::runtime& runtime, const char* name,
                   const levada::reader<levada::record_batch>& batches) {
  const auto percent = [](std::size_t part, std::size_t whole) {
    return std::to_string(100 * part / std::max<std::size_t>(whole, 1)) + '%';
  };
  std::size_t places = 0;
  std::size_t padding = 0;
  std::string each;
  for (int count = 0; const levada::record_batch& batch : runtime.iterate(batches)) {
    const auto tokens = batch["tokens"].values<std::int32_t>();
    const auto zeros = static_cast<std::size_t>(std::ranges::count(tokens, 0));
    places += tokens.size();
    padding += zeros;
    each += ++count <= 12 ? ' ' + percent(zeros, tokens.size()) : count == 13 ? " ..." : "";
  }
  std::cout << std::left << std::setw(9) << name << std::right << std::setw(4)
            << percent(padding, places) << " padding; by batch:" << each << '\n';
  return places - padding;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: padding TEXT_FILE\n";
    return 2;
  }
  const auto lines = levada::read_lines(argv[1]) | levada::map(tokenise);

  const auto plain = lines | levada::batch(16) | levada::pad();
  const auto buckets =
      lines | levada::bucket_by_length("tokens", {4, 8, 12, 16, 32}, {16}) | levada::pad();
  const auto packed =
      lines | levada::pack("tokens", 64, {.too_long = levada::too_long::split}) | levada::batch(4);

  levada::runtime runtime;
  const std::size_t tokens = report(runtime, "plain", plain);
  const bool bucketed_all = report(runtime, "buckets", buckets) == tokens;
  const bool packed_all = report(runtime, "packing", packed) == tokens;
  return bucketed_all && packed_all ? 0 : 1;
} catch (const levada::error& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
