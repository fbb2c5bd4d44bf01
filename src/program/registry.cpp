#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include <levada/base/error.hpp>

#include "program/editing/model.hpp"
#include "program/op_entry.hpp"
#include "program/words.hpp"

namespace levada {
namespace detail::programs {
namespace {

std::shared_ptr<const op_table> make_own_ops() {
  auto table = std::make_shared<op_table>();
  for (const auto add :
       {add_file_ops, add_stage_ops, add_joining_ops, add_block_stage_ops, add_stateful_stage_ops,
        add_ragged_ops, add_image_ops, add_column_ops, add_value_ops, add_control_ops}) {
    add(*table);
  }
  table->heading = "The application's";
  return table;
}

/// Also gives the fallbacks the form that a program's values would get.
void check_declaration(op_declaration& declared) {
  require_name(declared.name, "an op's name");
  const auto refuse = [&](std::string_view what, std::string_view name) {
    throw usage_error(
        fmt::format("op {} must not declare {} {}", cite(declared.name), what, cite(name)));
  };
  std::set<std::string_view> inputs{main_input};
  std::set<std::string_view> outputs{main_output};
  for (attribute_declaration& each : declared.attributes) {
    if (each.name.empty() || is_reserved_key(each.name) || !inputs.insert(each.name).second) {
      refuse("the reserved or repeated name", each.name);
    }
    if (each.type == attribute_type::block) {
      refuse("the block", each.name);
    }
    if (!each.fallback.is(program_type::null)) {
      each.fallback = conform(each.name, each.type, each.fallback);
    }
  }
  for (const auto& [slots, names] :
       {std::pair(&declared.more_inputs, &inputs), std::pair(&declared.more_outputs, &outputs)}) {
    for (const slot_declaration& each : *slots) {
      if (each.name.empty() || !names->insert(each.name).second) {
        refuse("the reserved or repeated name", each.name);
      }
    }
  }
}

std::shared_ptr<const op_table> extended(const op_table& before, op_entry added) {
  check_declaration(added.declared);
  if (!added.plain && !added.awaited) {
    throw usage_error(
        fmt::format("op {} must have a function, but has none", cite(added.declared.name)));
  }
  const auto is_for_readers = [](const slot_declaration& slot) {
    return overlap(slot.type, program_type::reader);
  };
  if (overlap(added.declared.output, program_type::reader) ||
      std::ranges::any_of(added.declared.more_outputs, is_for_readers)) {
    added.shows = op_shows::by_a_digest;
  }
  auto table = std::make_shared<op_table>(before);
  table->add(std::move(added));
  return table;
}

}  // namespace

bool op_entry::lifts() const noexcept {
  const bool one_output = declared.output == declared.input ||
                          declared.output == program_type::record ||
                          declared.output == program_type::batch;
  return (plain || awaited) && !declared.effect && one_output && declared.more_outputs.empty() &&
         overlap(declared.input, program_type::element) &&
         !overlap(declared.input, program_type::reader);
}

program_type op_entry::accepts() const noexcept {
  return lifts() ? declared.input | readers_of(declared.input) : declared.input;
}

program_type op_entry::output_for(program_type given) const noexcept {
  given = given & accepts();
  if (declared.output == declared.input) {
    return overlap(given, program_type::value) ? given | (declared.output & program_type::value)
                                               : given;
  }
  if (!lifts() || !overlap(given, program_type::reader)) {
    return declared.output;
  }
  return readers_of(declared.output) |
         (overlap(given, declared.input) ? declared.output : program_type::none);
}

std::size_t op_entry::operand_named(std::string_view name) const {
  std::size_t position = 1;
  for (const attribute_declaration& each : declared.attributes) {
    if (each.name == name) {
      return position;
    }
    ++position;
  }
  for (const slot_declaration& each : declared.more_inputs) {
    if (each.name == name) {
      return position;
    }
    ++position;
  }
  throw usage_error(fmt::format("the op declares no attribute or further input {}", cite(name)));
}

void op_table::add(op_entry entry) {
  entry.group = heading;
  auto shared = std::make_shared<const op_entry>(std::move(entry));
  if (!by_name.emplace(shared->declared.name, entries.size()).second) {
    throw usage_error(
        fmt::format("an op's name must be unique, but {} is taken", cite(shared->declared.name)));
  }
  entries.push_back(std::move(shared));
}

std::shared_ptr<const op_entry> op_table::find(std::string_view name) const {
  const auto found = by_name.find(name);
  return found != by_name.end() ? entries[found->second] : nullptr;
}

std::string op_table::unknown(std::string_view name) const {
  std::vector<std::string_view> known;
  known.reserve(entries.size());
  for (const auto& each : entries) {
    known.emplace_back(each->declared.name);
  }
  const std::string hint = nearest_hint(name, known);
  return fmt::format("there is no op {}{}", cite(name),
                     hint.empty() ? "; `levada ops` lists them" : hint);
}

}  // namespace detail::programs

using namespace detail::programs;

op_registry::op_registry() {
  static const std::shared_ptr<const op_table> own_ops = make_own_ops();
  table_ = own_ops;
}

void op_registry::add(op_declaration declared, op_function function) {
  table_ = extended(*table_, {.declared = std::move(declared), .plain = std::move(function)});
}

void op_registry::add(op_declaration declared, op_coroutine function) {
  table_ = extended(*table_, {.declared = std::move(declared), .awaited = std::move(function)});
}

const op_declaration* op_registry::find(std::string_view name) const noexcept {
  const auto found = table_->find(name);
  return found ? &found->declared : nullptr;
}

std::vector<std::string> op_registry::names() const {
  std::vector<std::string> listed;
  for (const auto& each : table_->entries) {
    listed.push_back(each->declared.name);
  }
  return listed;
}

}  // namespace levada
