#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include <levada/async/task.hpp>
#include <levada/base/natural.hpp>
#include <levada/base/trace.hpp>
#include <levada/program/program.hpp>
#include <levada/program/value.hpp>
#include <levada/reader/stats.hpp>

namespace levada {
namespace detail::programs {
struct compiled;
struct plan_access;
}  // namespace detail::programs

/// Variables of a program's outermost block, by name.
using program_values = std::map<std::string, program_value, std::less<>>;

struct compile_options {
  /// For the parameters. Those left out have their defaults.
  program_values arguments = {};
  op_registry ops = {};
  /// Gets each line of `print`, without its end, one at a time. By default, standard output does.
  std::function<void(std::string_view line)> print = {};
  /// Gets the statistics of each stream that an op has read to its end, one at a time.
  std::function<void(std::string_view op, const stream_stats&)> stats = {};
  /// Gets spans from the ops, and from the streams that they open.
  const levada::trace* trace = nullptr;
  /// For each stream that an op opens.
  natural memory_limit = automatic;
};

/// A valid program with its arguments, lowered to stages and loop frames. Later edits of the
/// program do not reach it. Copies share it, and it may run any number of times at once.
class program_plan {
 public:
  /// Runs every op, and gives the last values of the outermost block's variables. The task keeps
  /// the plan alive. An error cancels the rest, and is thrown as it was raised or, if it is about
  /// an op's input or attributes, as a `program_error`.
  task<program_values> run() const;

  /// The reader in a variable, or by default the one that the last op gives. `T` is `record` or
  /// `record_batch`. It is the chain that C++ would make of the same stages, and outlives the plan.
  /// Nothing else runs: a reader that depends on a loop or an effect is among the results of `run`.
  template <class T>
  [[nodiscard]] levada::reader<T> reader(std::string_view name = {}) const {
    return evaluate(name).as<levada::reader<T>>();
  }

  /// The graph that `run` runs, in Graphviz's language.
  [[nodiscard]] std::string to_dot() const;

 private:
  friend program_plan compile(const program& source, const compile_options& options);
  friend struct detail::programs::plan_access;

  explicit program_plan(std::shared_ptr<const detail::programs::compiled> parts) noexcept
      : parts_(std::move(parts)) {}

  [[nodiscard]] program_value evaluate(std::string_view name) const;

  std::shared_ptr<const detail::programs::compiled> parts_;
};

struct detail::programs::plan_access {
  /// `reader`, for a caller that does not know its type.
  static program_value evaluate(const program_plan& plan, std::string_view name) {
    return plan.evaluate(name);
  }
};

/// Validates and lowers, and reads no file. Throws `program_error` for a bad program, and
/// `usage_error` for an argument that is no parameter's or is not of its kind.
[[nodiscard]] program_plan compile(const program& source, const compile_options& options = {});

}  // namespace levada
