#include <fmt/format.h>

#include "graph/dot_text.hpp"
#include "graph/model.hpp"

namespace levada::detail::flow {
namespace {

std::string_view look_of(const node& drawn) {
  switch (drawn.kind) {
    case op::function:
      return drawn.effect == node_effect::none
                 ? R"(shape=box, style="filled,rounded", fillcolor="#cfe2f3")"
                 : R"(shape=box, style="filled,rounded", fillcolor="#fce5cd")";
    case op::input:
      return R"(style=filled, fillcolor="#d9ead3")";
    case op::constant:
      return "shape=note";
    case op::switch_on:
      return "shape=trapezium, fontsize=9, height=0.25, margin=0";
    case op::merge:
      return "shape=invtrapezium, fontsize=9, height=0.25, margin=0";
    case op::enter_constant:
      return "shape=note, fontsize=9, height=0.25";
    default:
      return "shape=box, fontsize=9, height=0.25";
  }
}

std::string edge_from(const model& graph, port source, std::string_view target, bool control) {
  const node& from = graph.nodes[source.node];
  std::string look = control ? "style=dashed" : "style=solid";
  if (from.kind == op::switch_on) {
    look += source.output == 1 ? ", label=T" : ", label=F";
  } else if (from.kind == op::next_iteration) {
    look += R"(, constraint=false, color="#3d85c6")";
  } else if (source.output != 0) {
    look += fmt::format(", label={}", source.output);
  }
  return fmt::format("  n{} -> {} [{}];\n", source.node, target, look);
}

}  // namespace

std::string dot_text(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') {
      escaped += {'\\', letter};
    } else if (letter == '&') {
      escaped += "&amp;";
    } else if (letter == '\n') {
      escaped += "\\n";
    } else {
      escaped += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    }
  }
  return escaped;
}

std::string draw(const model& graph, const node_set& shown, const ports& outputs) {
  std::vector<std::string> contents(graph.frames.size());
  std::string edges;
  for (node_id id = 0; id < graph.nodes.size(); ++id) {
    if (!shown[id]) {
      continue;
    }
    const node& each = graph.nodes[id];
    const std::string name = fmt::format("n{}", id);
    contents[each.home()] +=
        fmt::format("  {} [label=\"{}\", {}];\n", name, dot_text(each.name), look_of(each));
    for (const port source : each.inputs) {
      edges += edge_from(graph, source, name, false);
    }
    for (const port source : each.after) {
      edges += edge_from(graph, source, name, true);
    }
  }
  for (std::size_t position = 0; position < outputs.size(); ++position) {
    const std::string name = fmt::format("output{}", position);
    contents[outermost] += fmt::format(
        "  {} [label=\"output {}\", style=filled, fillcolor=\"#d9ead3\"];\n", name, position);
    edges += edge_from(graph, outputs[position], name, false);
  }

  // A frame comes after its parent, so going backwards finishes each cluster before it is used.
  for (std::size_t id = graph.frames.size(); id-- > 1;) {
    if (const frame& each = graph.frames[id]; !contents[id].empty()) {
      contents[each.parent] +=
          fmt::format("  subgraph cluster_{} {{\n  label=\"{} ({} at once)\";\n{}  }}\n", id,
                      dot_text(each.name), each.parallel_iterations, contents[id]);
    }
  }
  return fmt::format(
      "digraph levada {{\n"
      "  graph [fontname=Helvetica, labeljust=l, style=rounded, color=gray50, ranksep=0.25];\n"
      "  node [fontname=Helvetica];\n"
      "  edge [fontname=Helvetica, fontsize=9, arrowsize=0.7];\n"
      "{}{}}}\n",
      contents[outermost], edges);
}

}  // namespace levada::detail::flow
