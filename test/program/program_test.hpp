#pragma once

// The tests write JSON with ' for ", which keeps their tables readable.

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <levada/program/plan.hpp>

#include "support/levada_test.hpp"

namespace levada::test {

inline std::string with_quotes(std::string_view text) {
  std::string changed(text);
  std::ranges::replace(changed, '\'', '"');
  return changed;
}

/// A program of these ops, which start on line 2. `more` is further members, each with its comma.
inline program program_of(std::string_view ops, std::string_view more = {}) {
  return program::parse(with_quotes("{'levada_program': 1, " + std::string(more) + " 'ops': [\n" +
                                    std::string(ops) + "]}"),
                        "p");
}

inline void expect_text(const std::string& found, std::string_view expected) {
  BOOST_TEST(found == expected);
}

inline void expect_part(const std::string& found, std::string_view part) {
  BOOST_TEST((found.find(with_quotes(part)) != std::string::npos), found << "\n  lacks: " << part);
}

/// The message of the error that `work` throws.
inline std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const error& failure) {
    return failure.what();
  }
  return "no error";
}

inline std::string problems_of(const program& checked, const op_registry& ops = {}) {
  return program_error(checked.validate(ops)).what();
}

/// What a program prints, and then its error, joined by "; ".
inline task<std::string> output_of(program source, compile_options options) {
  std::string output;
  const auto add = [&output](std::string_view line) {
    output.append(output.empty() ? "" : "; ").append(line);
  };
  options.print = add;
  try {
    const program_plan plan = compile(source, options);
    co_await plan.run();
  } catch (const error& failure) {
    add(failure.what());
  }
  co_return output;
}

inline task<std::string> output_of(program source) { return output_of(std::move(source), {}); }

struct run_case {
  std::string_view ops;
  std::string_view output;
};

/// Each program declares the variable "null", for a branch or a loop that is never run to set.
inline task<void> expect_outputs(std::span<const run_case> cases) {
  for (const run_case& each : cases) {
    auto running = output_of(program_of(each.ops, "'variables': {'null': {}},"));
    const std::string output = co_await std::move(running);
    BOOST_TEST(output == with_quotes(each.output), each.ops << "\n  gives: " << output);
  }
}

}  // namespace levada::test
