#include <algorithm>

#include <fmt/format.h>

#include <levada/base/error.hpp>

#include "graph/model.hpp"

namespace levada::detail::flow {
namespace {

std::string describe(const model& graph, frame_id which) {
  return which == outermost ? "the outermost frame"
                            : fmt::format("frame \"{}\"", graph.frames[which].name);
}

void check_frames(const model& graph, const node& checked) {
  checked.for_each_source([&](port source) {
    if (const frame_id other = graph.nodes[source.node].output_frame; other != checked.frame) {
      throw usage_error(fmt::format(
          "node \"{}\" must be in one frame, but has inputs from {} and {}; bring them together "
          "with an enter or an exit",
          checked.name, describe(graph, checked.frame), describe(graph, other)));
    }
  });
  if (const frame_id parent = graph.frames[checked.output_frame].parent;
      enters(checked.kind) && parent != checked.frame) {
    throw usage_error(fmt::format("node \"{}\" must enter {} from {}, but is in {}", checked.name,
                                  describe(graph, checked.output_frame), describe(graph, parent),
                                  describe(graph, checked.frame)));
  }
  if ((checked.kind == op::exit || checked.kind == op::next_iteration) &&
      checked.frame == outermost) {
    throw usage_error(
        fmt::format("node \"{}\" must be inside a frame, but no enter leads to it", checked.name));
  }
}

/// What each node waits for within one iteration. After the nodes comes one vertex a frame, for its
/// end: that waits for all its enters, and its exits wait for that.
std::vector<std::vector<std::size_t>> waits_of(const model& graph) {
  const std::size_t count = graph.nodes.size();
  std::vector<std::vector<std::size_t>> waits(count + graph.frames.size());
  for (std::size_t id = 0; id < count; ++id) {
    const node& each = graph.nodes[id];
    each.for_each_source([&](port source) {
      if (graph.nodes[source.node].kind != op::next_iteration) {
        waits[id].push_back(source.node);
      }
    });
    if (enters(each.kind)) {
      waits[count + each.output_frame].push_back(id);
    } else if (each.kind == op::exit) {
      waits[id].push_back(count + each.frame);
    }
  }
  return waits;
}

/// A depth-first search with a stack of its own, as a graph may be very deep.
void check_cycles(const model& graph) {
  enum class mark : unsigned char { unseen, on_path, cleared };
  auto waits = waits_of(graph);
  std::vector<mark> marks(waits.size());
  std::vector<std::size_t> path;
  const auto visit = [&](std::size_t vertex) {
    if (marks[vertex] == mark::on_path) {
      // The lowest vertex of the cycle is a node, and the one that was added first.
      const std::size_t first = *std::min_element(std::ranges::find(path, vertex), path.end());
      throw usage_error(fmt::format(
          "a cycle must pass a next-iteration node, but the one through node \"{}\" has none",
          graph.nodes[first].name));
    }
    if (marks[vertex] == mark::unseen) {
      marks[vertex] = mark::on_path;
      path.push_back(vertex);
    }
  };
  for (std::size_t start = 0; start < graph.nodes.size(); ++start) {
    visit(start);
    while (!path.empty()) {
      if (auto& left = waits[path.back()]; left.empty()) {
        marks[path.back()] = mark::cleared;
        path.pop_back();
      } else {
        const std::size_t next = left.back();
        left.pop_back();
        visit(next);
      }
    }
  }
}

}  // namespace

void validate(const model& graph) {
  for (const node& each : graph.nodes) {
    check_frames(graph, each);
  }
  check_cycles(graph);
}

}  // namespace levada::detail::flow
