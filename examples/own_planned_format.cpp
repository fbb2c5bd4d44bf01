// A format of your own with a footer, both written and read. A file is groups of 64-bit numbers,
// then the count of numbers in each group, and then the count of groups.
// usage: own_planned_format FILE

#include <cstdint>
#include <cstring>
#include <iostream>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

#include <levada/levada.hpp>

constexpr std::uint64_t word = 8;

template <class Number>
std::string bytes_of(std::span<const Number> numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()};
}

template <class Number>
std::vector<Number> numbers_in(std::span<const char> bytes) {
  std::vector<Number> numbers(bytes.size() / word);
  std::memcpy(numbers.data(), bytes.data(), numbers.size() * word);
  return numbers;
}

class number_encoder final : public levada::file_encoder {
 public:
  levada::task<std::string> add(levada::record_batch rows) override {
    footer_.push_back(rows.size());
    co_return bytes_of<std::int64_t>(rows["value"].values<std::int64_t>());
  }

  levada::task<std::string> finish() override {
    footer_.push_back(footer_.size());
    co_return bytes_of<std::uint64_t>(footer_);
  }

 private:
  std::vector<std::uint64_t> footer_;
};

class number_output final : public levada::batch_format {
 public:
  [[nodiscard]] std::string description() const override { return "numbers"; }
  [[nodiscard]] levada::natural group_bytes() const override { return 4096; }
  [[nodiscard]] std::unique_ptr<levada::file_encoder> start_file(
      const levada::schema& /*layout*/) const override {
    return std::make_unique<number_encoder>();
  }
};

class number_decoder final : public levada::split_decoder {
 public:
  void decode(std::uint64_t /*split*/, std::span<const std::string_view> blocks,
              levada::split_output& out) override {
    for (const std::int64_t value : numbers_in<std::int64_t>(blocks[0])) {
      out.add(levada::record().set("value", value));
    }
  }
};

/// Each group is a split.
class number_plan final : public levada::file_plan {
 public:
  explicit number_plan(const std::vector<std::uint64_t>& counts)
      : file_plan(counts), starts_(counts.size() + 1) {
    std::partial_sum(counts.begin(), counts.end(), starts_.begin() + 1);
  }

  void add_ranges(std::uint64_t split, std::vector<levada::byte_range>& ranges) const override {
    ranges.push_back({word * starts_[split], word * (starts_[split + 1] - starts_[split])});
  }

  [[nodiscard]] std::unique_ptr<levada::split_decoder> make_decoder() const override {
    return std::make_unique<number_decoder>();
  }

 private:
  std::vector<std::uint64_t> starts_;
};

class number_input final : public levada::planned_format {
 public:
  levada::task<std::unique_ptr<levada::file_plan>> plan(levada::byte_source& file) const override {
    const std::uint64_t words = file.identity().size.value_or(0) / word;
    if (words == 0) {
      throw levada::data_error("the file has no footer");
    }
    const levada::buffer last = co_await file.read_at(word * (words - 1), word);
    const std::uint64_t groups = numbers_in<std::uint64_t>(last.as<char>()).at(0);
    if (groups >= words) {
      throw levada::data_error("the footer is damaged");
    }
    const levada::buffer footer = co_await file.read_at(word * (words - 1 - groups), word * groups);
    co_return std::make_unique<number_plan>(numbers_in<std::uint64_t>(footer.as<char>()));
  }
};

int main(int count, char** arguments) {
  if (count != 2) {
    std::cerr << "usage: own_planned_format FILE\n";
    return 2;
  }
  const std::string path = arguments[1];
  const auto row = [](std::int64_t value) { return levada::record().set("value", value); };
  const auto rows = levada::range(10'000) | levada::map(row);

  levada::runtime runtime;
  runtime.block_on(
      levada::write_batches(rows, path, std::make_shared<number_output>(), {.overwrite = true}));
  const auto stored =
      levada::read_planned(path, std::make_shared<number_input>(), {.name = "numbers"});

  // This fetches only the last groups.
  const auto last = runtime.block_on(levada::collect(stored | levada::skip(9000)));
  std::cout << "read the last " << last.size() << " rows\n";
  return last == runtime.block_on(levada::collect(rows | levada::skip(9000))) ? 0 : 1;
}
