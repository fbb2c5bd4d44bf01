#pragma once

#include <memory>
#include <string>
#include <vector>

#include <levada/base/error.hpp>

namespace levada {

/// One thing that is wrong with a program.
struct program_problem {
  /// "file:line:column" of what was loaded, or a path such as "ops[2].body[0]" of what was added.
  std::string place;
  std::string cause;
};

/// A program that cannot be loaded or compiled, or one of whose ops has failed.
class program_error : public data_error {
 public:
  /// The message has a line for each problem.
  explicit program_error(std::vector<program_problem> problems);
  program_error(std::string place, std::string cause);

  [[nodiscard]] const std::vector<program_problem>& problems() const noexcept { return *problems_; }

 private:
  // Shared, so that copying the error cannot throw.
  std::shared_ptr<const std::vector<program_problem>> problems_;
};

}  // namespace levada
