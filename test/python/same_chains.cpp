// The chains of languages_test.py, in C++. It prints each element as a line of JSON and, after the
// last, a checkpoint. The files are in the working folder.
//
//   same_chains NAME MOST_ELEMENTS [CHECKPOINT]

#include <cstdint>
#include <functional>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include <levada/levada.hpp>

namespace {

using levada::record;
using records = levada::reader<record>;

record numbered(std::int64_t number) { return record().set("id", number); }
std::int64_t id_of(const record& row) { return row.get<std::int64_t>("id"); }
records rows() { return levada::read_jsonl("rows-*.jsonl"); }

levada::async_generator<record> count_on(std::int64_t& last) {
  while (last < 60) {
    ++last;
    co_yield numbered(last);
  }
}

levada::async_generator<record> count_from_zero() {
  for (std::int64_t number = 0; number < 60; ++number) {
    co_yield numbered(number);
  }
}

records lane(int index, int count) {
  return levada::read_jsonl(levada::paths("rows-*.jsonl").shard(index, count)) | levada::shuffle(8);
}

const std::map<std::string, std::function<records()>> chains{
    {"files",
     [] {
       return rows() | levada::shuffle(20, {.seed = 3}) | levada::batch(7) | levada::prefetch(2) |
              levada::unbatch();
     }},
    {"random_map",
     [] {
       const auto roll = [](record row, levada::random_generator& random) {
         return std::move(row).set("roll", static_cast<std::int64_t>(random.below(1000)));
       };
       return rows() | levada::map(roll, {.parallel = 3, .seed = 5}) | levada::shuffle(10) |
              levada::repeat(2);
     }},
    {"filters",
     [] {
       return rows() | levada::filter([](const record& row) { return id_of(row) % 3 != 0; }) |
              levada::take_while([](const record& row) { return id_of(row) < 90; }) |
              levada::distinct([](const record& row) { return id_of(row) / 2; }) |
              levada::shard(1, 2);
     }},
    {"permuted",
     [] {
       return levada::indexed(70, &numbered) | levada::permute({.seed = 2}) | levada::skip(3) |
              levada::take(50);
     }},
    {"from",
     [] {
       return levada::from({numbered(4), numbered(5), numbered(6)}) | levada::repeat(20) |
              levada::shuffle(5);
     }},
    {"flat_map",
     [] {
       const auto thrice = [](std::int64_t number) { return std::vector(3, numbered(number)); };
       return levada::range(20) | levada::flat_map(thrice) | levada::shuffle(4);
     }},
    {"readers",
     [] {
       const auto open_one = [](const std::string& path) {
         return levada::read_jsonl(path) | levada::shuffle(4);
       };
       return levada::list_files("rows-*.jsonl") | levada::flat_map(open_one);
     }},
    {"named",
     [] {
       return levada::range(30) | levada::map(numbered, {.name = "number", .arguments = "as id"});
     }},
    {"interleave",
     [] {
       const auto open_one = [](const std::string& path) { return levada::read_jsonl(path); };
       return levada::list_files("rows-*.jsonl") |
              levada::interleave(open_one, {.cycle = 3, .block = 2});
     }},
    {"scan",
     [] {
       const auto add = [](std::int64_t& total, const record& row) {
         return numbered(total += id_of(row));
       };
       return rows() | levada::scan(std::int64_t{0}, add, {.save_state = true});
     }},
    {"generate", [] { return levada::generate(&count_from_zero) | levada::shuffle(6); }},
    {"cursor", [] { return levada::generate(std::int64_t{0}, &count_on) | levada::shuffle(6); }},
    {"mix",
     [] {
       return levada::mix({rows() | levada::take(40), lane(0, 2)}, {0.7, 0.3}, "tokens",
                          {.seed = 1});
     }},
    {"packed", [] { return rows() | levada::fill_null("tokens") | levada::pack("tokens", 8); }},
    {"buckets",
     [] {
       const auto length = [](const record& row) { return row.length("tokens"); };
       return rows() | levada::bucket_by_length(length, {2, 4}, {3}) | levada::unbatch();
     }},
    {"lanes", [] { return levada::shard_lanes(4, &lane, 1, 2); }},
};

}  // namespace

int main(int count, char** arguments) {
  levada::runtime runtime;
  levada::open_options options{.epoch = 1};
  if (count > 3) {
    options.from = levada::checkpoint::parse(arguments[3]);
  }
  auto stream = runtime.iterate(chains.at(arguments[1])(), options);
  for (int left = std::stoi(arguments[2]); left != 0; --left) {
    if (const auto row = stream.next()) {
      std::cout << levada::to_json(*row) << '\n';
    }
  }
  std::cout << stream.checkpoint().to_string() << '\n';
}
