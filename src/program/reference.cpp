// The registry's declarations, as help and as a page of the manual.

#include <algorithm>

#include <fmt/format.h>

#include <levada/base/error.hpp>

#include "program/op_entry.hpp"
#include "program/words.hpp"

namespace levada {
namespace detail::programs {
namespace {

std::string slots_sentence(const op_entry& entry) {
  const op_declaration& declared = entry.declared;
  std::string text = fmt::format("Takes {}{}.", entry.gathers ? "one or more variables, each " : "",
                                 describe(declared.input));
  if (declared.output != program_type::none) {
    const bool same = declared.output == declared.input &&
                      without(declared.input, program_type::value) != program_type::none;
    text += fmt::format(" Gives {}.", same ? "the same kind" : describe(declared.output));
  }
  if (entry.lifts()) {
    text += " On a reader, it works on each element.";
  }
  for (const slot_declaration& each : declared.more_inputs) {
    text += fmt::format(" The input {} is {}.", in_quotes(each.name), describe(each.type));
  }
  for (const slot_declaration& each : declared.more_outputs) {
    text += fmt::format(" The output {} is {}.", in_quotes(each.name), describe(each.type));
  }
  return declared.effect ? text + " It is an effect." : text;
}

std::string type_and_default(const attribute_declaration& declared) {
  std::string text(describe(declared.type));
  if (declared.required) {
    return text + ", required";
  }
  if (!declared.fallback.is(program_type::null)) {
    text +=
        ", by default " + (declared.fallback.is(program_type::list) ? declared.fallback.to_string()
                                                                    : describe(declared.fallback));
  }
  return text;
}

/// `text` in a cell of a Markdown table.
std::string cell_text(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '|' || letter == '<') {
      escaped += '\\';
    }
    escaped += letter == '\n' ? ' ' : letter;
  }
  return escaped;
}

std::string_view first_sentence(std::string_view help) {
  const std::size_t end = help.find(". ");
  return end == std::string_view::npos ? help : help.substr(0, end + 1);
}

}  // namespace
}  // namespace detail::programs

using namespace detail::programs;

std::string op_registry::summary() const {
  std::string text;
  std::string_view group;
  for (const auto& each : table_->entries) {
    if (each->group != group) {
      group = each->group;
      text += fmt::format("{}{}\n", text.empty() ? "" : "\n", group);
    }
    text += fmt::format("  {:<17} {}\n", each->declared.name, first_sentence(each->declared.help));
  }
  return text;
}

std::string op_registry::describe(std::string_view name) const {
  const auto entry = table_->find(name);
  if (!entry) {
    throw usage_error(table_->unknown(name));
  }
  std::string text =
      fmt::format("{}\n  {}\n  {}\n", name, entry->declared.help, slots_sentence(*entry));
  for (const attribute_declaration& each : entry->declared.attributes) {
    text += fmt::format("\n  {} ({})\n      {}", each.name, type_and_default(each), each.help);
  }
  return entry->declared.attributes.empty() ? text : text + "\n";
}

std::string op_registry::to_markdown() const {
  std::string text =
      "# Ops\n\nWhat a [program](programs.md) is made of. `levada ops --markdown` writes this page "
      "from the ops'\ndeclarations. A count is an integer from 0, and a list may be a single "
      "item.\n";
  for (const auto& each : table_->entries) {
    if (&each == &table_->entries.front() || (&each - 1)->get()->group != each->group) {
      text += fmt::format("\n- **{}:**", each->group);
    }
    text += fmt::format(" [`{0}`](#{0})", each->declared.name);
  }
  text += "\n";

  std::string_view group;
  for (const auto& each : table_->entries) {
    if (each->group != group) {
      group = each->group;
      text += fmt::format("\n## {}\n", group);
    }
    const op_declaration& declared = each->declared;
    text +=
        fmt::format("\n### {}\n\n{}\n{}\n", declared.name, declared.help, slots_sentence(*each));
    if (!declared.attributes.empty()) {
      text += "\n| attribute | type | meaning |\n| --- | --- | --- |\n";
    }
    for (const attribute_declaration& listed : declared.attributes) {
      text += fmt::format("| `{}` | {} | {} |\n", cell_text(listed.name),
                          cell_text(type_and_default(listed)), cell_text(listed.help));
    }
  }
  return text;
}

}  // namespace levada
