#pragma once

#include <concepts>
#include <exception>
#include <functional>
#include <utility>

#include <levada/base/natural.hpp>
#include <levada/reader/reader.hpp>
#include <levada/stages/detail/user_function.hpp>

namespace levada {

struct skip_errors_options {
  /// The most errors to drop in a pass. One more is an error. By default there is no limit.
  natural limit = automatic;
  /// Drops only a `data_error`: a record that is malformed or does not fit. Any other failure, such
  /// as a missing file, a lost connection or a mistake in a function, goes on to the consumer.
  bool only_data_errors = false;
};

namespace detail {

using error_report = std::function<void(const std::exception&)>;

shared_recipe skip_errors_recipe(const shared_recipe& input, error_report report,
                                 skip_errors_options options);

/// `failure` holds a `std::exception`.
using awaited_report = std::function<task<void>(std::exception_ptr failure, call_gate& gate)>;

shared_recipe skip_errors_awaited_recipe(const shared_recipe& input, awaited_report report,
                                         skip_errors_options options);

void report_on_standard_error(const std::exception& failure);

}  // namespace detail

/// Drops each element that failed in any stage before it, counts it in the statistics, and calls
/// `report` with its exception. If `report` throws, that error ends the stream.
/// A broken file or generator is abandoned. Cancellation, the memory limit, a refused checkpoint
/// and a lack of memory, descriptors or threads always pass.
template <std::invocable<const std::exception&> Report>
auto skip_errors(Report report, skip_errors_options options = {}) {
  detail::check_callback<Report, const std::exception&>();
  return detail::same_type_adaptor([report = detail::share_function(std::move(report)),
                                    options](const detail::shared_recipe& input) {
    return detail::skip_errors_recipe(
        input, [report](const std::exception& failure) { std::invoke(*report, failure); }, options);
  });
}

/// The same, with a line on standard error for each.
inline auto skip_errors(skip_errors_options options = {}) {
  return levada::skip_errors(&detail::report_on_standard_error, options);
}

}  // namespace levada
