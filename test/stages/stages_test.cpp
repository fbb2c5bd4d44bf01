#include "stages/stages_test.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace levada::test {

task<numbers> read_some(stream<std::int64_t>& source, std::size_t count) {
  numbers got;
  while (got.size() < count) {
    const std::optional<std::int64_t> element = co_await source.next();
    if (!element) {
      break;
    }
    got.push_back(*element);
  }
  co_return got;
}

checkpoint checkpoint_after(const number_reader& source, std::size_t count,
                            const open_options& options) {
  simulation world;
  stream<std::int64_t> opened = source.open(options);
  world.block_on(read_some(opened, count));
  return checkpoint::parse(opened.checkpoint().to_string());
}

std::string error_of(const std::function<void()>& attempt) {
  try {
    attempt();
  } catch (const std::exception& failure) {
    return failure.what();
  }
  return "no error";
}

std::string error_of_pass(const number_reader& source, const open_options& options) {
  return error_of([&] { runtime({.threads = 1}).block_on(levada::collect(source.open(options))); });
}

boost::test_tools::predicate_result same(const numbers& got, const numbers& wanted) {
  boost::test_tools::predicate_result result(got == wanted);
  result.message() << fmt::format("[{}] must be [{}]", fmt::join(got, ", "),
                                  fmt::join(wanted, ", "));
  return result;
}

boost::test_tools::predicate_result says(const std::string& message, std::string_view part) {
  boost::test_tools::predicate_result result(message.find(part) != std::string::npos);
  result.message() << "the message is: " << message;
  return result;
}

number_reader mapped_by(const number_reader& source, number_function function,
                        map_options options) {
  return source | levada::map(std::move(function), options);
}

number_reader failing_at(const number_reader& source, std::int64_t bad, map_options options) {
  const auto check = [bad](std::int64_t value) {
    return value == bad ? throw std::domain_error(fmt::format("bad {}", bad)) : value;
  };
  return mapped_by(source, check, options);
}

number_reader in_order_only(const number_reader& source) {
  return source | levada::filter([](std::int64_t /*value*/) { return true; });
}

}  // namespace levada::test
