#include <algorithm>
#include <chrono>
#include <ostream>

#include <fmt/format.h>

#include <levada/reader/stats.hpp>

#include "reader/counters.hpp"

namespace levada {
namespace detail {
namespace {

/// The stages that a user wrote, sources first. One without a name is part of the next.
template <class Counters>
void list_named(Counters& node, std::vector<Counters*>& into) {
  for (const auto& source : node.inputs) {
    list_named<Counters>(*source, into);
  }
  if (!node.recipe.name.empty()) {
    into.push_back(&node);
  }
}

duration time_in_inputs(const stage_counters& node) {
  duration total{};
  for (const auto& source : node.inputs) {
    total += source->recipe.name.empty() ? time_in_inputs(*source) : source->asked.time();
  }
  return total;
}

stage_stats stats_of(const stage_counters& node) {
  stage_stats row;
  row.name = node.recipe.name;
  row.elements = node.elements.get();
  row.errors = node.errors.get();
  row.starved = time_in_inputs(node);
  if (const std::uint64_t looks = node.looks.get(); looks == 0) {
    row.busy = std::max(node.asked.time() - row.starved, duration::zero());
  } else {
    row.busy = node.working.time();
    row.blocked = node.blocked.time();
    row.parallel = std::max<std::uint64_t>(node.parallel.get(), 1);
    row.queue_fill = static_cast<double>(node.fullness.get()) / static_cast<double>(1000 * looks);
  }
  return row;
}

std::string readable_time(duration time) {
  const double seconds = std::chrono::duration<double>(time).count();
  return seconds >= 10 ? fmt::format("{:.1f} s", seconds) : fmt::format("{:.1f} ms", seconds * 1e3);
}

}  // namespace

stage_counters::stage_counters(const stage_recipe& of) : recipe(of) {
  for (const shared_recipe& source : recipe.inputs) {
    inputs.push_back(std::make_unique<stage_counters>(*source));
  }
}

void name_tracks(stage_counters& root) {
  std::vector<stage_counters*> nodes;
  list_named(root, nodes);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    nodes[i]->track = fmt::format("{:02} {}", i + 1, nodes[i]->recipe.name);
  }
}

stream_stats summarise(const stage_counters& root, duration consumer_busy) {
  std::vector<const stage_counters*> nodes;
  list_named(root, nodes);
  stream_stats stats;
  for (const stage_counters* node : nodes) {
    stats.stages.push_back(stats_of(*node));
  }
  stage_stats& consumer = stats.stages.emplace_back();
  consumer.name = "consumer";
  consumer.elements = root.elements.get();
  consumer.busy = consumer_busy;
  consumer.starved = root.asked.time();

  const auto slowest = std::ranges::max_element(
      stats.stages, {}, [](const stage_stats& row) { return row.busy / row.parallel; });
  stats.bottleneck = static_cast<std::size_t>(slowest - stats.stages.begin());
  if (stats.bottleneck == nodes.size()) {
    stats.advice = root.looks.get() != 0
                       ? "the chain keeps up; move work from the loop into a parallel map"
                       : "end the chain with prefetch(2), so that it runs beside the loop";
  } else {
    const char* const advice = nodes[stats.bottleneck]->recipe.advice;
    stats.advice =
        advice != nullptr ? advice : "put a prefetch after it, so that it runs beside the rest";
  }
  return stats;
}

}  // namespace detail

std::string stream_stats::to_string() const {
  std::size_t width = 5;
  for (const stage_stats& row : stages) {
    width = std::max(width, row.name.size());
  }
  const auto line = [&](const auto& number, const auto& name, const auto&... cells) {
    return fmt::format("{:>2} {:<{}}", number, name, width) +
           fmt::format(" {:>12} {:>7} {:>11} {:>11} {:>11} {:>8} {:>6}\n", cells...);
  };
  std::string table =
      line("", "stage", "elements", "errors", "busy", "starved", "blocked", "parallel", "queue");
  for (std::size_t i = 0; i < stages.size(); ++i) {
    const stage_stats& row = stages[i];
    table +=
        line(i + 1, row.name, row.elements, row.errors, detail::readable_time(row.busy),
             detail::readable_time(row.starved), detail::readable_time(row.blocked), row.parallel,
             row.queue_fill ? fmt::format("{:.0f}%", *row.queue_fill * 100) : "-");
  }
  if (bottleneck < stages.size()) {
    table += fmt::format("The bottleneck is {} (row {}): {}.\n", stages[bottleneck].name,
                         bottleneck + 1, advice);
  }
  if (usable_cores != 0) {
    table += fmt::format("The chain can keep about {:.{}f} cores busy.\n", usable_cores,
                         usable_cores < 10 ? 1 : 0);
  }
  if (retries != 0) {
    table += fmt::format("Requests to the storage that had to be repeated: {}.\n", retries);
  }
  if (memory_limit != 0 && peak_bytes > memory_limit + (memory_limit / 4)) {
    table += fmt::format(
        "The stream needed {} bytes, more than its memory limit of {}. It cannot run without a few "
        "elements in each queue, or a decoder for each compressed file that it reads at once.\n",
        peak_bytes, memory_limit);
  }
  return table;
}

std::ostream& operator<<(std::ostream& out, const stream_stats& stats) {
  return out << stats.to_string();
}

}  // namespace levada
