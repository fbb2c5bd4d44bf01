#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <levada/levada.hpp>

#include "support/levada_test.hpp"

namespace levada::test {

using numbers = std::vector<std::int64_t>;
using number_reader = reader<std::int64_t>;
/// One type for most functions of the tests, so that a stage's template is compiled once.
using number_function = std::function<std::int64_t(std::int64_t)>;

/// One pass, in a simulation of its own.
template <class T>
std::vector<T> read_all(const reader<T>& source, const open_options& options = {}) {
  return simulation().block_on(levada::collect(source.open(options)));
}

/// The next `count` elements, or as many as there are.
task<numbers> read_some(stream<std::int64_t>& source, std::size_t count);

/// The checkpoint after `count` elements, by way of its text.
checkpoint checkpoint_after(const number_reader& source, std::size_t count,
                            const open_options& options = {});

/// The message of what `attempt` throws, or "no error".
std::string error_of(const std::function<void()>& attempt);
std::string error_of_pass(const number_reader& source, const open_options& options = {});

boost::test_tools::predicate_result same(const numbers& got, const numbers& wanted);
boost::test_tools::predicate_result says(const std::string& message, std::string_view part);

/// `source`, in which `bad` throws a `std::domain_error` that says "bad" and the number.
number_reader failing_at(const number_reader& source, std::int64_t bad, map_options options = {});

/// `source`, not indexed.
number_reader in_order_only(const number_reader& source);

number_reader mapped_by(const number_reader& source, number_function function,
                        map_options options = {});

}  // namespace levada::test
