// Programs beside the C++ chains that they describe, and the time to load and validate one.

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <sstream>
#include <string>

#include <unistd.h>

#include <levada/levada.hpp>

#include "bench/harness.hpp"

namespace {

using levada::record;
using levada::record_batch;
using levada::bench::sample;

constexpr std::uint64_t rows = 500'000;
constexpr double within_a_tenth = 0.9;
// Single rounds can differ by half, so it takes many to tell a difference of a tenth.
constexpr int rounds = 45;

std::string program_text(std::string_view ops) {
  return fmt::format(
      R"({{"levada_program": 1, "parameters": {{"csv": null, "tfrecord": null}}, "ops": [{}]}})",
      ops);
}

constexpr std::string_view filtered_csv = R"(
    {"op": "read_csv", "paths": {"var": "csv"}},
    {"op": "filter", "body": [{"op": "get", "column": "y"}, {"op": "at_least", "value": 25}]},)";

class workloads {
 public:
  workloads() {
    std::filesystem::create_directory(folder_);
    std::ofstream out(csv_);
    out << "id,x,y,name\n";
    for (std::uint64_t id = 0; id < rows; ++id) {
      out << fmt::format("{},0.{:06},{}.{:03},item{}\n", id, id * 7919 % 1'000'000, id * 31 % 100,
                         id % 1000, id % 977);
    }
    out.close();
    runtime_.block_on(levada::write_tfrecord(levada::read_csv(csv_), tfrecord_, writing));
  }
  workloads(const workloads&) = delete;
  workloads& operator=(const workloads&) = delete;
  ~workloads() { std::filesystem::remove_all(folder_); }

  void compare_all(const levada::bench::suite& suite) {
    const auto compare = [&](std::string name, std::function<sample()> program,
                             std::function<sample()> chain) {
      suite.compare({std::move(name), rows, rounds},
                    {{"the program", std::move(program)},
                     {"the C++ chain", std::move(chain), within_a_tenth}});
    };
    compare(
        "program: TFRecord, shuffle, a loop over batches",
        [&] {
          return result_of(R"({"op": "constant", "value": 0, "out": "result"},
              {"op": "read_tfrecord", "paths": {"var": "tfrecord"}},
              {"op": "shuffle", "size": 10000}, {"op": "batch", "size": 256},
              {"op": "for_each", "body": [
                {"op": "length"}, {"op": "add", "value": {"var": "result"}, "out": "result"}]})");
        },
        [&] {
          return count(levada::read_tfrecord(tfrecord_) | levada::shuffle(10'000) |
                       levada::batch(256));
        });
    compare(
        "program: CSV, filter, batch",
        [&] {
          return count(compiled(fmt::format(R"({} {{"op": "batch", "size": 256}})", filtered_csv))
                           .reader<record_batch>());
        },
        [&] { return count(filtered() | levada::batch(256)); });
    compare(
        "program: CSV, filter, drop a column, write TFRecord",
        [&] {
          return written([&] {
            result_of(fmt::format(R"({} {{"op": "drop", "columns": "x"}},
                {{"op": "write_tfrecord", "path": "{}", "narrow_floats": true, "out": "result"}})",
                                  filtered_csv, output_));
          });
        },
        [&] {
          const auto without_x = [](record row) { return std::move(row.erase("x")); };
          return written([&] {
            runtime_.block_on(
                levada::write_tfrecord(filtered() | levada::map(without_x), output_, writing));
          });
        });
  }

 private:
  static constexpr levada::write_options writing{.narrow_floats = true};

  [[nodiscard]] levada::reader<record> filtered() const {
    return levada::read_csv(csv_) |
           levada::filter([](const record& row) { return row.get<double>("y") >= 25; });
  }

  [[nodiscard]] levada::program_plan compiled(std::string_view ops) const {
    return levada::compile(levada::program::parse(program_text(ops)),
                           {.arguments = {{"csv", csv_}, {"tfrecord", tfrecord_}}});
  }

  std::uint64_t result_of(std::string_view ops) {
    return runtime_.block_on(compiled(ops).run()).at("result").as<std::int64_t>();
  }

  std::uint64_t count(const levada::reader<record_batch>& batches) {
    std::uint64_t total = 0;
    runtime_.block_on(
        levada::for_each(batches, [&](const record_batch& each) { total += each.size(); }));
    return total;
  }

  /// The checksum is that of the file's bytes.
  sample written(const std::function<void()>& write) const {
    const double seconds = levada::bench::seconds_of(write);
    std::ostringstream bytes;
    bytes << std::ifstream(output_).rdbuf();
    std::filesystem::remove(output_);
    return {std::hash<std::string>()(bytes.str()), seconds};
  }

  levada::runtime runtime_;
  std::filesystem::path folder_ =
      std::filesystem::temp_directory_path() / fmt::format("levada-programs-{}", ::getpid());
  std::string csv_ = folder_ / "table.csv";
  std::string tfrecord_ = folder_ / "table.tfrecord";
  std::string output_ = folder_ / "output.tfrecord";
};

/// Loads and validates a program of `ops` ops, `times` times: stages, named values and blocks.
std::function<sample()> loading(int ops, int times) {
  std::string text = R"({"op": "range", "end": 9, "out": "rows"}, {"op": "count", "out": "n0"})";
  for (int group = 0; group < (ops - 2) / 5; ++group) {
    text += fmt::format(R"(,
        {{"op": "add", "in": "n{}", "value": 1, "out": "n{}"}},
        {{"op": "skip", "in": "rows", "count": {}}},
        {{"op": "filter", "out": "rows", "body": [
          {{"op": "get", "column": "value"}}, {{"op": "less", "value": {{"var": "n{}"}}}}]}})",
                        group, group + 1, group, group);
  }
  return [text = program_text(text), times] {
    for (int time = 0; time < times; ++time) {
      if (auto problems = levada::program::parse(text).validate(); !problems.empty()) {
        throw levada::program_error(std::move(problems));
      }
    }
    return sample(0);
  };
}

}  // namespace

int main(int argc, char** argv) {
  const levada::bench::suite suite(argc, argv);
  suite.compare(
      {"loading and validating, an op", 100'000},
      {{"100,000 ops", loading(100'000, 1)}, {"10,000 ops, ten times", loading(10'000, 10)}});
  workloads().compare_all(suite);
}
