// Gathering records into a batch, beside a plain copy of the same rows.

#include <cstring>
#include <numeric>
#include <vector>

#include <levada/data/record_batch.hpp>

#include "bench/harness.hpp"

namespace {

constexpr std::size_t batch_size = 256;
constexpr std::size_t image_bytes = 784;
constexpr std::size_t batches = 4096;

std::vector<levada::record> make_records(std::size_t count, bool labelled) {
  std::vector<levada::record> records(count);
  std::vector<std::uint8_t> pixels(image_bytes);
  for (std::size_t index = 0; index < count; ++index) {
    std::iota(pixels.begin(), pixels.end(), static_cast<std::uint8_t>(index));
    records[index].set("image", pixels, {28, 28});
    if (labelled) {
      records[index].set("label", static_cast<std::int64_t>(index % 10));
    }
  }
  return records;
}

void compare_gathering(const levada::bench::suite& suite, const char* name,
                       const std::vector<levada::record>& records) {
  const auto first_of = [&](std::size_t batch) { return batch * batch_size % records.size(); };
  const auto probe = [](std::size_t batch) { return batch * 4099 % (batch_size * image_bytes); };
  std::vector<std::span<const std::uint8_t>> rows;
  rows.reserve(records.size());
  for (const levada::record& each : records) {
    rows.push_back(each.values<std::uint8_t>("image"));
  }
  const levada::buffer target = levada::buffer::allocate(batch_size * image_bytes);

  const auto gather = [&] {
    std::uint64_t checksum = 0;
    for (std::size_t batch = 0; batch < batches; ++batch) {
      const auto gathered = levada::record_batch::from_records(
          std::span(records).subspan(first_of(batch), batch_size));
      checksum += gathered["image"].values<std::uint8_t>()[probe(batch)];
    }
    return checksum;
  };
  const auto copy = [&] {
    std::uint64_t checksum = 0;
    for (std::size_t batch = 0; batch < batches; ++batch) {
      std::byte* next = target.data();
      for (const auto row : std::span(rows).subspan(first_of(batch), batch_size)) {
        std::memcpy(next, row.data(), row.size());
        next += row.size();
      }
      checksum += target.as<std::uint8_t>()[probe(batch)];
    }
    return checksum;
  };
  suite.compare({.name = name, .items = batches * batch_size, .rounds = 9},
                {{"record_batch::from_records", gather}, {"memcpy of each row", copy, 0.5}});
}

}  // namespace

int main(int argc, char** argv) {
  const levada::bench::suite suite(argc, argv);
  compare_gathering(suite, "gather 256 rows of 784 bytes", make_records(batch_size, false));
  compare_gathering(suite, "gather them with a label", make_records(batch_size, true));
  compare_gathering(suite, "gather them from 60 MB", make_records(batch_size * 280, true));
}
