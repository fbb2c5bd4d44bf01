#pragma once

#include <string>
#include <vector>

#include <levada/data/record_batch.hpp>

#include "stages/grouping/kept_scalar.hpp"

namespace levada::detail {

/// What `fill_null` does to each element.
struct fill_rule {
  std::vector<std::string> columns;
  kept_scalar value;

  record operator()(record row) const;
  record_batch operator()(record_batch rows) const;
};

}  // namespace levada::detail
