#pragma once

// The chains behind the stored checkpoints. Add to them, and change none that is released.

#include <cstdint>
#include <map>
#include <string>

#include <levada/reader/reader.hpp>

#include "support/levada_test.hpp"

namespace levada::released {

using named_chains = std::map<std::string, reader<std::int64_t>>;

named_chains chains_of_stages();

/// Writes their files in `folder`. `stored` is the folder of those that are kept.
named_chains chains_of_files(const test::temporary_folder& folder, const std::string& stored);

/// One number that depends on both, and on their order.
std::int64_t fold(std::int64_t folded, std::int64_t next) noexcept;

}  // namespace levada::released
