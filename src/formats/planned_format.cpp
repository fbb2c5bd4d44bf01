#include <algorithm>

#include <levada/formats/planned_format.hpp>
#include <levada/reader/detail/position.hpp>

#include "formats/file_reader.hpp"

namespace levada {

file_plan::file_plan(std::vector<std::uint64_t> split_rows) : split_ends_(std::move(split_rows)) {
  for (std::uint64_t& each : split_ends_) {
    each = rows_ = detail::saturating_sum(rows_, each);
  }
}

task<std::vector<split_part>> file_plan::locate(std::uint64_t /*split*/, byte_source& /*file*/,
                                                request_limits /*limits*/) const {
  co_return std::vector<split_part>();
}

task<void> split_decoder::prepare(std::uint64_t /*split*/,
                                  std::span<const std::string_view> /*blocks*/) {
  co_return;
}

detail::file_split file_plan::split_of(std::uint64_t row) const noexcept {
  if (split_ends_.empty()) {
    return {.number = row, .first_row = row, .rows = 1};
  }
  const auto end = std::ranges::upper_bound(split_ends_, row);
  const std::uint64_t first = end == split_ends_.begin() ? 0 : end[-1];
  return {.number = static_cast<std::uint64_t>(end - split_ends_.begin()),
          .first_row = first,
          .rows = *end - first};
}

reader<record> read_planned(const paths& files, std::shared_ptr<const planned_format> format,
                            const planned_options& options) {
  if (!format) {
    throw usage_error("read_planned must be given a format, but is given null");
  }
  return detail::planned_reader(files, std::move(format), options);
}

}  // namespace levada
