#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <levada/program/block.hpp>
#include <levada/program/error.hpp>
#include <levada/program/registry.hpp>

namespace levada {

/// A pipeline as data: a tree of blocks, at most 64 deep. `levada::compile` makes it ready to run.
/// Any number of threads may read it while none edits it.
class program {
 public:
  /// One empty block.
  program();
  /// Deep, with blocks and variables of its own.
  program(const program& other);
  /// Handles follow the move.
  program(program&& other) noexcept;
  program& operator=(program other) noexcept;
  ~program();

  /// Reads JSON of at most 16 MiB, in this release's form or an earlier one's. Messages call it
  /// `name`. Throws `program_error`. Ops are not looked up until it is validated.
  [[nodiscard]] static program parse(std::string_view text, std::string_view name = "program");
  /// The same from a file, blocking. Also throws `io_error`.
  [[nodiscard]] static program load(const std::string& path);

  /// As `parse` reads it. Equal programs give the same bytes.
  [[nodiscard]] std::string to_string() const;
  /// Writes that in place of the file, whole or not at all, blocking. Throws `io_error`.
  void save(const std::string& path) const;

  [[nodiscard]] block root() const;

  /// What is wrong with it, if anything, with its parameters at their defaults: at most 20
  /// problems. It reads no file, and calls no op that an application registered.
  [[nodiscard]] std::vector<program_problem> validate(const op_registry& ops = {}) const;

  /// Keeps only the ops that the outermost block's variables `targets` need, and the effects in the
  /// blocks of those. The variables `given` become parameters, so nothing is kept to compute them.
  void prune(const std::vector<std::string>& targets, const std::vector<std::string>& given = {},
             const op_registry& ops = {});

  /// Its ops in Graphviz's language, with each inner block as a cluster.
  [[nodiscard]] std::string to_dot(const op_registry& ops = {}) const;

 private:
  explicit program(std::shared_ptr<detail::programs::block_data> root) noexcept;

  std::shared_ptr<detail::programs::block_data> root_;
};

}  // namespace levada
