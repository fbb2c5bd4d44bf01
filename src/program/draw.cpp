// A program as its author wrote it: a box an op, and an edge from each op that may have set what
// another reads.

#include "program/draw.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include <levada/io/detail/storage.hpp>
#include <levada/program/program.hpp>

#include "graph/dot_text.hpp"
#include "program/json/json_form.hpp"
#include "program/op_entry.hpp"
#include "program/words.hpp"

namespace levada {
namespace detail::programs {

bool has_variable_headers(block_data& root) {
  bool found = false;
  for_each_block(root, [&found](block_data& searched) {
    for (const auto& each : searched.ops) {
      found = found || find_slot(each->inputs, "http_headers") != nullptr;
      for (attribute_data& given : each->attributes) {
        if (given.name == "http_headers") {
          handles::for_each_name(given.value, [&found](std::string& /*name*/) { found = true; });
        }
      }
    }
  });
  return found;
}

std::string shown_value(const attribute& value, bool hide_text) {
  if (const auto* const reference = value.get_if<variable_name>()) {
    return reference->name;
  }
  if (const auto* const items = value.get_if<attribute::list>()) {
    std::string text;
    for (const attribute& item : *items) {
      text += (text.empty() ? "" : ", ") + shown_value(item, hide_text);
    }
    return "[" + text + "]";
  }
  const auto* const text = value.get_if<std::string>();
  return text == nullptr ? write_attribute(value) : hide_text ? "..." : cite(without_query(*text));
}

namespace {

using flow::dot_text;

class artist {
 public:
  explicit artist(const op_table& ops) noexcept : ops_(ops) {}

  std::string draw(block_data& root) {
    hides_defaults_ = has_variable_headers(root);
    const std::string nodes = draw_block(root, none, none).text;
    return fmt::format(
        "digraph levada {{\n"
        "  graph [fontname=Helvetica, fontsize=11, labeljust=l, style=rounded, color=gray50];\n"
        "  node [fontname=Helvetica, fontsize=11, shape=box, style=\"filled,rounded\"];\n"
        "  edge [fontname=Helvetica, fontsize=9, arrowsize=0.7];\n"
        "{}{}}}\n",
        nodes, edges_);
  }

 private:
  static constexpr std::size_t none = 0;

  struct drawn_block {
    std::string text;
    std::size_t first = none;
    std::size_t last = none;
  };

  /// `given` is the op whose element the first op takes, and `element` the nearest such op around.
  drawn_block draw_block(block_data& drawn, std::size_t given, std::size_t element) {
    drawn_block made{.text = {}, .last = given};
    for (const auto& each : drawn.variables) {
      if (const variable_declaration& declared = each->declared; declared.parameter) {
        writers_[each.get()] = {++count_};
        made.text += fmt::format(
            "  n{} [label=\"{}\", shape=note, fillcolor=\"#d9ead3\"];\n", count_,
            dot_text(each->name + (declared.fallback
                                       ? " = " + shown_value(*declared.fallback, hides_defaults_)
                                       : "")));
      }
    }
    for (const auto& each : drawn.ops) {
      const std::size_t id = ++count_;
      const auto entry = ops_.find(each->type);
      if (entry && entry->role == op_role::element) {
        add_edge(element, id, {}, "solid");
      } else if ((!entry || entry->declared.input != program_type::none) &&
                 find_slot(each->inputs, main_input) == nullptr) {
        add_edge(made.last, id, {}, "solid");
      }
      made.text += draw_op(*each, entry.get(), id, element);
      made.first = made.first == none ? id : made.first;
      made.last = id;
    }
    return made;
  }

  std::string draw_op(op_data& drawn, const op_entry* entry, std::size_t id, std::size_t element) {
    std::set<std::string> read;
    for_each_read(drawn, [&](std::string& name) { read.insert(name); });
    for (const std::string& name : read) {
      for (const std::size_t writer : writers_[find_visible(*drawn.owner, name)]) {
        add_edge(writer, id, name, "solid");
      }
    }

    const bool has_elements = entry != nullptr && (entry->role == op_role::for_each ||
                                                   entry->block_gives != program_type::none);
    std::string label = drawn.type;
    std::string clusters;
    for (const attribute_data& each : drawn.attributes) {
      block_data* const inner = handles::block_in(each.value);
      if (inner == nullptr) {
        label += fmt::format("\n{}: {}", each.name,
                             each.name == "http_headers" ? "..." : shown_value(each.value, false));
        continue;
      }
      const drawn_block made =
          draw_block(*inner, has_elements ? id : none, has_elements ? id : element);
      if (!has_elements) {
        add_edge(id, made.first, {}, "dashed");
      }
      clusters += fmt::format("  subgraph cluster_{} {{\n  label=\"{}: {}\";\n{}  }}\n", ++count_,
                              dot_text(drawn.type), dot_text(each.name), made.text);
    }
    for (const slot_data& output : drawn.outputs) {
      for (const std::string& name : output.slot.variables) {
        note_writer(*drawn.owner, name, id);
        label += "\n\xE2\x86\x92 " + name;
      }
    }
    const bool effect = entry != nullptr && entry->declared.effect;
    return fmt::format("  n{} [label=\"{}\", fillcolor=\"{}\"];\n{}", id, dot_text(label),
                       effect ? "#fce5cd" : "#cfe2f3", clusters);
  }

  /// An inner block may not run, so the value from before it stays possible.
  void note_writer(const block_data& from, const std::string& name, std::size_t id) {
    const variable_data* const target = find_visible(from, name);
    std::vector<std::size_t>& writers = writers_[target];
    writers.resize(target->owner == &from ? 0
                                          : std::min<std::size_t>(writers.size(), most_writers));
    writers.push_back(id);
  }

  void add_edge(std::size_t from, std::size_t to, std::string_view label, std::string_view style) {
    if (from != none && to != none) {
      edges_ += fmt::format("  n{} -> n{} [label=\" {}\", style={}];\n", from, to, dot_text(label),
                            style);
    }
  }

  /// Keeps the drawing's size in proportion to the program's.
  static constexpr std::size_t most_writers = 8;

  const op_table& ops_;
  bool hides_defaults_ = false;
  std::size_t count_ = 0;
  std::unordered_map<const variable_data*, std::vector<std::size_t>> writers_;
  std::string edges_;
};

}  // namespace
}  // namespace detail::programs

std::string program::to_dot(const op_registry& ops) const {
  using namespace detail::programs;
  return artist(registry_access::table(ops)).draw(handles::of(root()));
}

}  // namespace levada
