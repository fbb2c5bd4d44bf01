#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <levada/cuda/transfer.hpp>
#include <levada/data/record_batch.hpp>

#include "support/levada_test.hpp"

namespace levada::test {

/// A precondition of the tests that need a GPU.
inline boost::test_tools::assertion_result has_device(boost::unit_test::test_unit_id /*test*/) {
  boost::test_tools::assertion_result usable(true);
  try {
    cuda::require_device();
  } catch (const device_error& why) {
    usable = false;
    usable.message() << why.what();
  }
  return usable;
}

/// A batch with every kind of buffer. Its size varies with `number`, and every fifth is empty.
inline record_batch sample_batch(std::int64_t number) {
  std::vector<std::optional<std::vector<std::int64_t>>> lists;
  std::vector<std::optional<std::string>> texts;
  for (std::int64_t row = 0; row < (number + 1) * 7 % 5 * 2; ++row) {
    const auto length = static_cast<std::size_t>((number + row) % 40);
    lists.push_back(row == 1 ? std::nullopt : std::optional(std::vector(length, number)));
    texts.push_back(row == 2 ? std::nullopt : std::optional(std::to_string(number * row)));
  }
  return {column::of("lists", lists), column::of("texts", texts)};
}

/// Some MiB that repeat nowhere, between two small columns.
inline record_batch large_batch() {
  std::vector<std::int64_t> numbers(400'001);
  for (std::int64_t next = 0; std::int64_t& each : numbers) {
    each = next++;
  }
  return {column::of("before", {"a"}), column::of("numbers", numbers, {numbers.size()}),
          column::of("after", {true})};
}

}  // namespace levada::test
