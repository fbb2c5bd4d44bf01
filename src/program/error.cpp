#include <utility>

#include <levada/program/error.hpp>

namespace levada {
namespace {

std::string lines_of(const std::vector<program_problem>& problems) {
  std::string lines;
  for (const program_problem& each : problems) {
    lines += (lines.empty() ? "" : "\n") + each.place + ": " + each.cause;
  }
  return lines;
}

}  // namespace

program_error::program_error(std::vector<program_problem> problems)
    : data_error(lines_of(problems)),
      problems_(std::make_shared<std::vector<program_problem>>(std::move(problems))) {}

program_error::program_error(std::string place, std::string cause)
    : program_error(std::vector<program_problem>{{std::move(place), std::move(cause)}}) {}

}  // namespace levada
