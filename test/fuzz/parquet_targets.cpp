// A whole Parquet file, for its footer and its plan; and the pages of one column alone, which a
// changed file would seldom get as far as.

#include <algorithm>

#include <levada/levada.hpp>

#include "formats/transcript.hpp"
#include "fuzz/targets.hpp"
#include "parquet/column_assembly.hpp"
#include "parquet/logical.hpp"
#include "parquet/stored_files.hpp"

namespace levada::fuzz {
namespace {

using namespace std::string_literals;
using namespace test::parquet;
namespace format = detail::parquet;

constexpr std::uint64_t largest_fuzzed_page = 1 << 16;

void read_parquet_file(std::string_view input) {
  const auto lines = [&](bool indexed) {
    const parquet_options options{.indexed = indexed, .max_record_bytes = largest_fuzzed_page};
    return test::reading::transcribe(read_parquet(in_memory(std::string(input)), options) |
                                     levada::take(300));
  };
  const auto has_failure = [](const test::reading::transcript& all) {
    return std::ranges::any_of(all, [](const std::string& line) { return line[0] == '!'; });
  };
  const test::reading::transcript in_order = lines(false);
  if (!has_failure(in_order)) {
    const test::reading::transcript by_index = lines(true);
    require(has_failure(by_index) || by_index == in_order, "by index it gives other records");
  }
}

std::vector<std::string> seed_pages() {
  const std::string levels = levels_of(std::vector<std::uint8_t>{1, 0, 1}, 1);
  const std::string two = plain_numbers<std::int32_t>({1, 2});
  const std::string deltas = "\x80\1\4\2\2\2\1\0\0\0\1\0\0\0"s;
  return {
      data_page(3, levels + two),
      data_page(3, "\xA0" + two, encoding::byte_stream_split, encoding::bit_packed),
      dictionary_page(2, two) + data_page(3, levels + "\1\3\2", encoding::dictionary),
      data_page(3, levels + "\2\0\0\0\4\1"s, encoding::rle),
      second_version_page(3, levels.substr(4), deltas, encoding::delta),
      data_page(3, levels + deltas + "abcdef", encoding::delta_length),
      data_page(3, levels + "\x80\1\4\2\0\2\0\0\0\0"s + deltas + "abcdef", encoding::delta_strings),
      data_page(3, levels_of(std::vector<std::uint8_t>{0, 1, 0}, 1) +
                       levels_of(std::vector<std::uint8_t>{3, 2, 1}, 3) + two)};
}

std::vector<std::string> parquet_file_seeds() {
  std::vector<std::string> seeds;
  for (const std::string& pages : seed_pages()) {
    seeds.push_back(
        file_with({{"a", physical::int32, 0, repetition::optional, 0, {}}}, 3, 3, pages));
    seeds.push_back(file_with({{"a", physical::int32, 0, repetition::optional, 0, {}}}, 30'000,
                              30'000, pages + pages));
  }
  const record row = record()
                         .set("n", std::uint8_t{1})
                         .set("t", std::chrono::sys_seconds())
                         .set("m.words", std::vector<std::string>{"a", "a"})
                         .set("m.half", float16(2));
  for (const compression kind : {compression::none, compression::snappy, compression::zstd}) {
    const auto encoder = parquet_format({.compression = kind})->start_file(row.schema());
    const std::string group =
        simulation().block_on(encoder->add(record_batch::from_records(std::vector(9, row))));
    seeds.push_back(group + simulation().block_on(encoder->finish()));
  }
  return seeds;
}

/// Five bytes choose the column's type, its annotation, its levels, the codec and the rows.
void decode_parquet_pages(std::string_view input) {
  if (input.size() < 5) {
    return;
  }
  const auto choice = [&](std::size_t at) { return static_cast<unsigned char>(input[at]); };
  const schema_node value{"a",
                          physical{choice(0) % 8},
                          1U + (choice(0) / 8U),
                          repetition{choice(2) % 2},
                          0,
                          {.kind = static_cast<meaning>(choice(1) % 11),
                           .bits = 8 << (choice(1) / 64),
                           .scale = choice(1) / 64}};
  std::vector<schema_node> nodes{{"root", {}, 0, repetition::required, 1, {}}};
  for (unsigned rest = choice(2) / 2U; rest != 0; rest /= 3) {
    nodes.push_back({"g", {}, 0, repetition{rest % 3}, 1, {}});
  }
  nodes.push_back(value);
  const format::leaf column = format::leaves_of(nodes).at(0);

  const std::string padded = std::string(input.substr(5)) + std::string(format::slack, '\0');
  const std::string_view pages(padded.data(), input.size() - 5);
  const format::wanted_rows rows{.blocks = {&pages, 1},
                                 .skipped = choice(4) / 32U,
                                 .count = choice(4) % 32U,
                                 .starts_chunk = choice(3) >= 128,
                                 .ends_chunk = false};
  format::page_opener opener(largest_fuzzed_page);
  try {
    format::decoded_column decoded =
        format::decode_rows(column, {.compression = codec{choice(3) % 8}}, rows, opener);
    require(decoded.levels.front().count == rows.count, "it has another number of rows");
    const auto made =
        format::assemble(std::move(decoded), column, field("a", format::natural_type(column)));
    require(made.copy() == made, "the column differs from its copy");
  } catch (const data_error& failure) {
    require(std::string_view(failure.what()).find("column \"a\"") == std::string_view::npos,
            failure.what());
  }
}

std::vector<std::string> parquet_page_seeds() {
  std::vector<std::string> seeds;
  for (const std::string& pages : seed_pages()) {
    for (const char type : {'\0', '\1', '\6'}) {
      seeds.push_back(type + "\0\1\0\3"s + pages);
      seeds.push_back(type + "\0\x0B\0\2"s + pages);
    }
  }
  return seeds;
}

}  // namespace

std::vector<target> parquet_targets() {
  return {{"parquet_file", read_parquet_file, parquet_file_seeds},
          {"parquet_pages", decode_parquet_pages, parquet_page_seeds}};
}

}  // namespace levada::fuzz
