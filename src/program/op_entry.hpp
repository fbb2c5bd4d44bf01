#pragma once

// An op as the registry holds it, and one use of it in a compiled program.

#include <compare>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <levada/base/trace.hpp>
#include <levada/program/registry.hpp>
#include <levada/reader/stats.hpp>

#include "program/checking/types.hpp"
#include "program/running/identity.hpp"

namespace levada::detail::programs {

/// What is known of a value before the program runs.
struct facts {
  program_type type = program_type::any;
  std::optional<schema> columns = std::nullopt;
  /// The value itself. For a reader it is only a stand-in that the same stages can follow.
  std::optional<program_value> known = std::nullopt;
};

facts facts_of(const program_value& value);

/// An op's operands as validation sees them.
struct static_call {
  const call_site& site;
  const facts& input;
  /// As for a call, but null for each that only the run will tell.
  std::span<const program_value* const> operands;

  [[nodiscard]] const program_value* known(std::string_view attribute) const;
  /// Calls the op on `stand_in`, if its attributes are all known.
  [[nodiscard]] std::optional<program_value> try_on(const program_value& stand_in) const;
};

/// Refines what the declaration says of the output. Throws an `error` if the op must fail.
using inference = std::function<void(const static_call&, facts& output)>;

enum class op_role : unsigned char { function, copy, element, while_loop, branch, for_each };

/// How an op shows in a checkpoint. See identity.hpp.
enum class op_shows : unsigned char {
  in_its_stages,  ///< Their arguments say all. If it is lifted, its `map` gets a digest.
  by_a_digest,    ///< Its stages call a function that depends on its attributes or its block.
  as_its_input,   ///< Not at all, even within a block: it gives what it takes.
  as_a_list,      ///< As the list of its operands would.
};

using order_test = bool (*)(std::partial_ordering);

struct op_entry {
  op_declaration declared;
  op_function plain = {};
  /// Where there are both, this one is for readers.
  op_coroutine awaited = {};
  inference infer = {};
  op_role role = op_role::function;
  /// What the block of a stage must give. It is called on each element.
  program_type block_gives = program_type::none;
  /// What that block takes, if it is not the element as it comes.
  program_type block_takes = program_type::none;
  /// Its input slot takes several variables, and it gets them as a list.
  bool gathers = false;
  /// It looks for files, so it waits for the effects before it.
  bool finds_files = false;
  /// Of an op that compares its input with its one attribute: the orders for which it holds.
  order_test comparison = nullptr;
  op_shows shows = op_shows::in_its_stages;
  std::string_view group = {};

  /// Whether it may be given a reader of what it takes.
  [[nodiscard]] bool lifts() const noexcept;
  /// With those readers.
  [[nodiscard]] program_type accepts() const noexcept;
  [[nodiscard]] program_type output_for(program_type given) const noexcept;

  /// A call's operands are the main input, the attributes, the further inputs, and what a stage's
  /// block uses from outside.
  [[nodiscard]] std::size_t operand_named(std::string_view name) const;
  [[nodiscard]] std::size_t declared_operands() const noexcept {
    return 1 + declared.attributes.size() + declared.more_inputs.size();
  }
};

struct op_table {
  /// Files it under the latest heading.
  void add(op_entry entry);
  [[nodiscard]] std::shared_ptr<const op_entry> find(std::string_view name) const;
  /// The message for a name that `find` does not know.
  [[nodiscard]] std::string unknown(std::string_view name) const;

  std::string_view heading;
  std::vector<std::shared_ptr<const op_entry>> entries;
  std::map<std::string_view, std::size_t> by_name;
};

struct registry_access {
  static const op_table& table(const op_registry& ops) noexcept { return *ops.table_; }
};

// Levada's own ops, one file in ops/ each.
void add_file_ops(op_table& table);
void add_stage_ops(op_table& table);
void add_joining_ops(op_table& table);
void add_block_stage_ops(op_table& table);
void add_stateful_stage_ops(op_table& table);
void add_ragged_ops(op_table& table);
void add_image_ops(op_table& table);
void add_column_ops(op_table& table);
void add_value_ops(op_table& table);
void add_control_ops(op_table& table);

/// What the ops of one plan share.
struct surroundings {
  std::function<void(std::string_view)> print;
  std::function<void(std::string_view, const stream_stats&)> stats;
  std::optional<trace> timeline;
  natural memory_limit = automatic;
  mutable std::mutex one_at_a_time;  ///< Around `print` and `stats`.
};

class block_function;

/// Readers that an op makes keep its site alive, and need nothing else of the plan.
struct call_site : std::enable_shared_from_this<call_site> {
  std::shared_ptr<const op_entry> entry;
  op_function plain;  ///< A copy of the entry's, so that it can remember things for this site.
  bool awaits = false;
  std::string place;
  std::shared_ptr<const surroundings> around;
  program_type block_gives = program_type::none;
  std::shared_ptr<const block_function> body;  ///< Null during validation.
  /// The digest of the stage around it covers it, so its own readers need none.
  bool in_stage_block = false;
  block_identity block;  ///< Of `body`.

  /// "batch at train.json:7:5".
  [[nodiscard]] std::string name() const;

  /// A usage or data error becomes a `program_error` with the place. `own_input` is the main input
  /// if it may be moved from. A reader that will never run needs no digest.
  program_value call(std::span<const program_value* const> operands,
                     program_value* own_input = nullptr, program_value* more_outputs = nullptr,
                     bool will_run = true) const;
  /// Only a usage error does: the data's errors name their own place.
  task<program_value> call_awaited(std::span<const program_value* const> operands,
                                   program_value* more_outputs) const;

  /// Throws unless the main input is of a type that the op declares.
  void require_input(const program_value& input) const;
  [[noreturn]] void refuse(std::string_view cause) const;

  [[nodiscard]] open_options opening(const program_value& epoch) const;
  void report(const stream_stats& stats) const;
};

struct call_access {
  static op_call make(const call_site& site, std::span<const program_value* const> operands,
                      program_value* own_input, program_value* more_outputs) noexcept {
    op_call made;
    made.site_ = &site;
    made.operands_ = operands;
    made.own_input_ = own_input;
    made.more_outputs_ = more_outputs;
    return made;
  }

  static const call_site& site(const op_call& call) noexcept { return *call.site_; }
  static std::span<const program_value* const> operands(const op_call& call) noexcept {
    return call.operands_;
  }
};

/// An attribute by its position in the declaration, for ops that run once a record.
inline const program_value& attribute_at(const op_call& call, std::size_t position) noexcept {
  return *call_access::operands(call)[1 + position];
}

/// Whether a condition holds. Null does not. Throws a `usage_error` for what is no boolean.
bool holds(const program_value& condition);

/// Of two numbers, texts or booleans. Throws a `usage_error` for any other pair.
std::partial_ordering compare(const program_value& left, const program_value& right);

}  // namespace levada::detail::programs
