// The quick ways to read a table must give what the general ones do, with each kind of vectors.

#include <array>
#include <cstring>

#include <fmt/format.h>

#include <levada/base/random.hpp>
#include <levada/formats/csv.hpp>
#include <levada/formats/jsonl.hpp>

#include "formats/file_reader.hpp"
#include "formats/json/flat_lines.hpp"
#include "formats/reading_test.hpp"
#include "formats/table/number_block.hpp"

namespace levada::test::reading::quick_paths {
namespace {

using detail::vector_level;

template <class Check>
void at_each_vector_level(Check check) {
  for (const auto level : {vector_level::baseline, vector_level::avx2, vector_level::avx512}) {
    detail::limit_vectors(level);
    check();
  }
}

template <class T, std::size_t Count>
const T& one_of(const std::array<T, Count>& choices, random_generator& random) {
  return choices[random.below(Count)];
}

std::string random_digits(random_generator& random, std::uint64_t most) {
  return std::to_string(random.below(detail::powers_of_ten<std::uint64_t>[1 + random.below(most)]));
}

/// Mostly a number, and often nearly one.
std::string number_like(random_generator& random) {
  std::string text = (random.below(3) == 0 ? "-" : "") + random_digits(random, 10);
  text += random.below(2) == 0 ? "." + random_digits(random, 8) : "";
  if (random.below(3) == 0) {
    constexpr std::string_view marks = "0.,-+e /:\x80\xB0\xFF";
    text[random.below(text.size())] = marks[random.below(marks.size())];
  }
  return random.below(10) == 0 ? text.substr(0, random.below(3)) : text;
}

template <class T>
void expect_block_to_equal_single_reads(random_generator& random, char decimal) {
  std::vector<std::string> texts(1 + random.below(detail::numbers_in_block));
  std::vector<std::size_t> sizes;
  for (std::string& text : texts) {
    text = number_like(random);
    sizes.push_back(text.size());
    text += one_of(std::array{",", ".", "7", "\n"}, random) + std::string(16, '1');
  }
  const auto text_of = [&](std::size_t at) {
    return std::string_view(texts[at].data(), sizes[at]);
  };
  detail::number_block<T> block;
  const bool all = block.read(texts.size(), text_of, decimal);
  bool all_alone = true;
  for (std::size_t at = 0; at < texts.size(); ++at) {
    T alone{};
    const bool is_read = detail::quick_number(text_of(at), decimal, alone);
    all_alone = all_alone && is_read;
    if (block.has(at) != is_read ||
        (is_read && fmt::to_string(alone) != fmt::to_string(block.values()[at]))) {
      BOOST_ERROR("a block differs for " << text_of(at));
    }
  }
  BOOST_TEST(all == all_alone);
}

/// Lines of one pattern, of which a few have a strange value or a damaged byte.
std::vector<std::string> json_lines(random_generator& random) {
  constexpr std::array strange{"null",
                               "true",
                               "NaN",
                               "1e5",
                               "007",
                               "-",
                               "\"\"",
                               "\"NaN\"",
                               R"("a\n")",
                               "\"\t\"",
                               "\"\xFF\"",
                               "[]",
                               "[ ]",
                               "[1,]",
                               "[null]",
                               "[[1]]",
                               "[\"]\"]",
                               "{}",
                               " 1",
                               "1 ",
                               "300",
                               "1.5",
                               "-3",
                               "",
                               "9007199254740993",
                               "18446744073709551615",
                               "1, \"z\": 2",
                               "1, \"n\": 2"};
  const char* const gap = random.below(2) == 0 ? " " : "";
  const char* const ending = random.below(4) == 0 ? "\r" : "";
  const std::uint64_t calm = 1 + random.below(1500);
  const auto value = [&](const std::string& usual) {
    return random.below(calm) == 0 ? one_of(strange, random) : usual;
  };
  std::vector<std::string> lines(200);
  for (std::string& line : lines) {
    std::string list;
    for (std::uint64_t left = random.below(random.below(8) == 0 ? 60 : 4); left != 0; --left) {
      list += random_digits(random, 2) + (left == 1 ? "" : fmt::format(",{}", gap));
    }
    const std::array values{
        value(random_digits(random, 2)), value(random_digits(random, 5) + ".25"),
        value('"' + std::string(random.below(80), ',') + "é\""), value('[' + list + ']')};
    line = fmt::format(R"({{"n":{0}{1},{0}"x":{0}{2},{0}"s":{0}{3},{0}"l":{0}{4}}}{5})", gap,
                       values[0], values[1], values[2], values[3], ending);
    if (random.below(calm) == 0) {
      line[random.below(line.size())] = one_of(std::array{'"', ',', ']', '}', ' ', 'x'}, random);
    }
  }
  return lines;
}

transcript with_schema(const reader<record>& source) {
  transcript lines = transcribe(source);
  try {
    lines.push_back(simulation().block_on(detail::layout_of_source(source)).to_string());
  } catch (const error& failure) {
    lines.emplace_back(failure.what());
  }
  return lines;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(quick_ways_to_read_tables)

BOOST_AUTO_TEST_CASE(a_block_of_numbers_is_read_as_each_is_alone) {
  at_each_vector_level([] {
    random_generator random(1);
    for (int round = 0; round < 40; ++round) {
      for (const char decimal : {'.', ',', '\0'}) {
        expect_block_to_equal_single_reads<double>(random, decimal);
      }
      expect_block_to_equal_single_reads<float>(random, '.');
      expect_block_to_equal_single_reads<std::int64_t>(random, '.');
      expect_block_to_equal_single_reads<std::uint64_t>(random, '.');
      expect_block_to_equal_single_reads<std::int16_t>(random, '.');
      expect_block_to_equal_single_reads<std::uint8_t>(random, '.');
    }
  });
}

BOOST_AUTO_TEST_CASE(lines_like_a_known_one_are_found_by_their_pattern) {
  at_each_vector_level([] {
    const std::string text = std::string(R"({"a": [1], "b": "x"})") + "\n" +
                             R"({"a": [], "b": null})" + "\n" + R"({"a": [2, 3], "b": "y"})" +
                             "\n{}\n" + std::string(detail::chunk_bytes, ']');
    std::string_view rest(text.data(), text.size() - detail::chunk_bytes);
    detail::flat_lines flat;
    flat.observe(rest.substr(0, rest.find('\n')), [] { return true; });
    std::string found;
    flat.take(rest, [&] {
      for (const detail::flat_field& each : flat.fields()) {
        for (std::size_t at = 0; at < each.size(); ++at) {
          found += fmt::format("{}={} ", each.key, each.texts_from(0)(at));
        }
      }
      return true;
    });
    BOOST_TEST(found == R"(a=1 a=2 a=3 b="x" b=null b="y" )");
    BOOST_TEST(rest == "{}\n");
  });
}

BOOST_AUTO_TEST_CASE(json_lines_of_one_pattern_give_what_others_do) {
  const temporary_folder folder;
  random_generator random(2);
  for (int round = 0; round < 40; ++round) {
    const std::vector<std::string> lines = json_lines(random);
    const char* const layout =
        one_of(std::array{"", "", "n: uint8 = 3, x: float32, s: bytes, l: int8[], absent: text",
                          "n: int64 required, l: float64[]", "x: text, s: text"},
               random);
    const bool picks = *layout == '\0' && random.below(3) == 0;
    const auto read = [&](char indent) {
      std::string content;
      for (const std::string& line : lines) {
        content += indent + line + '\n';
      }
      const std::string path = folder.write("lines", content);
      return with_schema(*layout != '\0' ? levada::read_jsonl(path, schema::parse(layout))
                         : picks         ? levada::read_jsonl(path, {.columns = {"x", "l"}})
                                         : levada::read_jsonl(path));
    };
    const transcript wanted = read('\t');  // No pattern is learnt from a line with a tab.
    at_each_vector_level(
        [&] { BOOST_TEST(read(' ') == wanted, boost::test_tools::per_element()); });
  }
}

BOOST_AUTO_TEST_CASE(csv_is_the_same_with_all_vectors_and_cell_by_cell) {
  const temporary_folder folder;
  random_generator random(3);
  constexpr std::array strange{"",
                               "\"1\"",
                               " 2",
                               "-3",
                               "4.5",
                               "007",
                               "\"a,\n\"\"b\"",
                               "x\"",
                               "9007199254740993",
                               "18446744073709551615",
                               "1,2",
                               "\n"};
  for (int round = 0; round < 12; ++round) {
    const std::uint64_t calm = 1 + random.below(3000);
    const auto cell = [&](const std::string& usual) {
      return random.below(calm) == 0 ? one_of(strange, random) : usual;
    };
    std::string content = "n,x,s\n";
    for (int row = 0; row < 900; ++row) {
      content += cell(random_digits(random, 9)) + ',';
      content += cell(random_digits(random, 3) + ".5") + ',';
      content += cell(std::string(1 + random.below(40), 's')) + (round % 3 == 0 ? "\r\n" : "\n");
    }
    const std::string path = folder.write("table", content);
    // With a spelling of null to look for, each cell is converted on its own.
    const transcript wanted = with_schema(levada::read_csv(path, {.nulls = {"absent"}}));
    at_each_vector_level([&] {
      BOOST_TEST(with_schema(levada::read_csv(path)) == wanted, boost::test_tools::per_element());
    });
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test::reading::quick_paths
