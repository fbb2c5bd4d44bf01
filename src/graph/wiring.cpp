#include "graph/wiring.hpp"

#include <atomic>
#include <utility>

#include <fmt/format.h>

#include <levada/base/error.hpp>

namespace levada::detail::flow {
namespace {

std::uint32_t next_graph_serial() noexcept {
  static std::atomic<std::uint32_t> made{0};
  return made.fetch_add(1, std::memory_order_relaxed) + 1;
}

std::string_view word_for(op kind) noexcept {
  switch (kind) {
    case op::input:
      return "input";
    case op::constant:
      return "constant";
    case op::forward:
      return "after";
    case op::switch_on:
      return "switch";
    case op::merge:
      return "merge";
    case op::enter:
    case op::enter_constant:
      return "enter";
    case op::next_iteration:
      return "next";
    case op::exit:
      return "exit";
    default:
      return "node";
  }
}

}  // namespace

builder::wiring::wiring() : serial_(next_graph_serial()), frames_by_name_{{"", outermost}} {}

port builder::wiring::add(node added, scope_id where) {
  bool guarded = where == whole_graph;
  for (ports* const sources : {&added.inputs, &added.after}) {
    for (port& source : *sources) {
      source = bring_in(source, where);
      guarded = guarded || dies_with(source, where);
    }
  }
  if (!guarded) {
    added.after.push_back(scopes_[where].pivot);
  }

  if (const ports& sources = added.inputs.empty() ? added.after : added.inputs; !sources.empty()) {
    added.frame = frame_of(sources.front());
  }
  if (added.kind == op::exit) {
    added.output_frame = graph_.frames[added.frame].parent;
  } else if (!enters(added.kind)) {
    added.output_frame = added.frame;
  }

  const port first{serial_, static_cast<node_id>(graph_.nodes.size()), 0};
  if (added.name.empty()) {
    added.name = fmt::format("{}#{}", word_for(added.kind), first.node);
  }
  if (added.effect != node_effect::none) {
    scopes_[where].effects.push_back(first);
  }
  graph_.nodes.push_back(std::move(added));
  placements_.push_back({where, where});
  return first;
}

port builder::wiring::add_switch(port value, port predicate, scope_id where, placement sides) {
  const port made = add({.kind = op::switch_on, .inputs = {value, predicate}, .outputs = 2}, where);
  placements_[made.node] = sides;
  return made;
}

port builder::wiring::add_enter(op kind, port value, frame_id entered, scope_id where) {
  return add({.kind = kind, .inputs = {value}, .output_frame = entered}, where);
}

auto builder::wiring::add_scope(scope_kind kind, scope_id parent, frame_id inside) -> scope_id {
  scopes_.push_back({.kind = kind, .parent = parent, .frame = inside});
  return static_cast<scope_id>(scopes_.size() - 1);
}

frame_id builder::wiring::add_frame(std::string name, frame_id parent,
                                    natural parallel_iterations) {
  const auto limit = at_least_one(parallel_iterations, "parallel_iterations");
  const auto made = static_cast<frame_id>(graph_.frames.size());
  if (!frames_by_name_.emplace(name, made).second) {
    throw usage_error(
        fmt::format("a frame's name must be unique in its graph, but \"{}\" is taken", name));
  }
  graph_.frames.push_back({std::move(name), parent, limit});
  made_by_loop_.push_back(false);
  return made;
}

ports builder::wiring::within(scope_id inner, const std::function<ports()>& part) {
  const scope_id outer = std::exchange(current_, inner);
  try {
    ports given = part();
    for (port& value : given) {
      value = bring_in(value, inner);
    }
    current_ = outer;
    return given;
  } catch (...) {
    current_ = outer;
    throw;
  }
}

auto builder::wiring::scope_of(port value) const -> scope_id {
  if (value.graph != serial_) {
    throw usage_error(value.graph == 0
                          ? "a graph value must come from a node, but this one was never set"
                          : "a graph value must be used in its own graph, but is from another");
  }
  const placement& place = placements_[value.node];
  return value.output == 0 ? place.first_output : place.other_outputs;
}

bool builder::wiring::dies_with(port value, scope_id where) const {
  return scope_of(value) == where && !placements_[value.node].outlives_scope;
}

port builder::wiring::bring_in(port value, scope_id into) {
  if (scope_of(value) == into) {
    return value;
  }
  if (into == whole_graph) {
    throw usage_error(fmt::format(
        "the value of node \"{}\" must be used inside its loop or branch, but is used outside; "
        "return it from there",
        graph_.nodes[value.node].name));
  }

  const scope_kind kind = scopes_[into].kind;
  const scope_id parent = scopes_[into].parent;
  const port outer = bring_in(value, parent);
  if (kind == scope_kind::body && placements_[outer.node].outlives_scope) {
    return outer;
  }

  const scope_id keeper = kind == scope_kind::if_true ? into - 1 : into;
  const auto [entry, is_new] = scopes_[keeper].brought_in.try_emplace(key_of(outer));
  node_id& bringer = entry->second;  // Only outer scopes' tables grow meanwhile.
  if (is_new && kind == scope_kind::condition) {
    bringer = add_enter(op::enter_constant, outer, scopes_[into].frame, parent).node;
    placements_[bringer] = {into, into, true};
  } else if (is_new) {
    const placement sides =
        kind == scope_kind::body ? placement{parent, into} : placement{keeper, keeper + 1};
    bringer = add_switch(outer, scopes_[into].predicate, parent, sides).node;
  }
  return {serial_, bringer, kind == scope_kind::body || kind == scope_kind::if_true ? 1U : 0U};
}

ports builder::wiring::merge(const ports& values) {
  if (values.empty()) {
    throw usage_error("a merge must have an input, but has none");
  }
  // A merge does not wait for control edges, so each input must die with the scope by itself.
  ports inputs;
  for (const port value : values) {
    const port inside = bring_in(value, current_);
    inputs.push_back(dies_with(inside, current_) ? inside : add({.inputs = {inside}}));
  }
  const port merged = add({.kind = op::merge, .inputs = std::move(inputs), .outputs = 2});
  return {merged, output(merged, 1)};
}

port builder::wiring::enter(op kind, port value, frame_options options) {
  if (options.name.empty()) {
    throw usage_error("an enter's frame must have a name, but has none");
  }
  const port inside = bring_in(value, current_);
  const auto known = frames_by_name_.find(options.name);
  // A loop's frame is its own, so `add_frame` refuses that name.
  const frame_id entered =
      known != frames_by_name_.end() && !made_by_loop_[known->second]
          ? known->second
          : add_frame(std::string(options.name), frame_of(inside), options.parallel_iterations);
  if (const auto limit = graph_.frames[entered].parallel_iterations;
      limit != options.parallel_iterations) {
    throw usage_error(
        fmt::format("parallel_iterations must be {} as at the other enters of frame \"{}\", but "
                    "is {}",
                    limit, options.name, options.parallel_iterations.value()));
  }
  return add_enter(kind, inside, entered, current_);
}

void builder::wiring::loop_back(port value, port merged) {
  const scope_id where = scope_of(merged);
  if (graph_.nodes[merged.node].kind != op::merge) {
    throw usage_error(fmt::format("a value must loop back to a merge, but \"{}\" is none",
                                  graph_.nodes[merged.node].name));
  }
  const port inside = bring_in(value, where);
  graph_.nodes[merged.node].inputs.push_back(inside);
}

outcome builder::wiring::cond(port predicate, const std::function<ports()>& if_true,
                              const std::function<ports()>& if_false) {
  predicate = bring_in(predicate, current_);
  ++unfinished_;
  const scope_id no = add_scope(scope_kind::if_false, current_, frame_of(predicate));
  const scope_id yes = add_scope(scope_kind::if_true, current_, frame_of(predicate));
  for (const scope_id side : {no, yes}) {
    scopes_[side].predicate = predicate;
    scopes_[side].pivot = bring_in(predicate, side);
  }

  ports from_true = within(yes, if_true);
  ports from_false = within(no, if_false);
  if (from_true.size() != from_false.size()) {
    throw usage_error(fmt::format("both branches must give as many values, but give {} and {}",
                                  from_true.size(), from_false.size()));
  }
  from_true.push_back(add({.after = scopes_[yes].effects}, yes));
  from_false.push_back(add({.after = scopes_[no].effects}, no));

  outcome made;
  for (std::size_t i = 0; i < from_true.size(); ++i) {
    // Only a merge may take ports out of a scope, so it gets its inputs once it has its place.
    const port merged = add({.kind = op::merge, .inputs = {predicate}, .outputs = 2});
    graph_.nodes[merged.node].inputs = {from_false[i], from_true[i]};
    graph_.nodes[merged.node].after.clear();
    made.values.push_back(merged);
  }
  made.done = made.values.back();
  made.values.pop_back();
  if (!scopes_[yes].effects.empty() || !scopes_[no].effects.empty()) {
    scopes_[current_].effects.push_back(made.done);
  }
  --unfinished_;
  return made;
}

outcome builder::wiring::loop(std::string_view kind, const ports& initial,
                              const std::function<port(const ports&)>& condition,
                              const std::function<ports(const ports&)>& body,
                              frame_options options) {
  ports variables;
  for (const port value : initial) {
    variables.push_back(bring_in(value, current_));
  }
  // One more variable, with no value, gives both pivots and the sign that the loop is done, and
  // makes none of them wait for a slow variable. In a frame made by hand, it needs a way in.
  const bool by_hand = !initial.empty() && frame_of(variables[0]) != scopes_[current_].frame;
  variables.push_back(add({.after = by_hand ? ports{variables[0]} : ports{}}));

  std::string name = options.name.empty() ? fmt::format("{}#{}", kind, graph_.frames.size())
                                          : std::string(options.name);
  const frame_id inside =
      add_frame(std::move(name), frame_of(variables.back()), options.parallel_iterations);
  made_by_loop_[inside] = true;
  ++unfinished_;
  const scope_id test = add_scope(scope_kind::condition, current_, inside);
  const scope_id step = add_scope(scope_kind::body, test, inside);

  ports merged;
  for (const port variable : variables) {
    const port entered = add_enter(op::enter, variable, inside, current_);
    placements_[entered.node] = {test, test};
    merged.push_back(add({.kind = op::merge, .inputs = {entered}, .outputs = 2}, test));
  }
  scopes_[test].pivot = merged.back();
  const ports before_test(merged.begin(), merged.end() - 1);
  scopes_[step].predicate = within(test, [&] { return ports{condition(before_test)}; })[0];

  ports passed;
  for (const port variable : merged) {
    passed.push_back(bring_in(variable, step));
  }
  scopes_[step].pivot = passed.back();
  const ports after_test(passed.begin(), passed.end() - 1);
  ports next = within(step, [&] { return body(after_test); });
  if (next.size() != initial.size()) {
    throw usage_error(fmt::format("the body of frame \"{}\" must give {} values, but gives {}",
                                  graph_.frames[inside].name, initial.size(), next.size()));
  }
  next.push_back(passed.back());

  outcome made;
  for (std::size_t i = 0; i < merged.size(); ++i) {
    const port carried = add({.kind = op::next_iteration, .inputs = {next[i]}}, step);
    graph_.nodes[merged[i].node].inputs.push_back(carried);
    const port left = add({.kind = op::exit, .inputs = {output(passed[i], 0)}}, test);
    placements_[left.node] = {current_, current_};
    made.values.push_back(left);
  }
  made.done = made.values.back();
  made.values.pop_back();
  if (!scopes_[test].effects.empty() || !scopes_[step].effects.empty()) {
    scopes_[current_].effects.push_back(made.done);
  }
  --unfinished_;
  return made;
}

frame_id builder::wiring::frame_of(port value) const {
  static_cast<void>(scope_of(value));  // It refuses a foreign port.
  return graph_.nodes[value.node].output_frame;
}

frame_id builder::wiring::frame_named(std::string_view name) const {
  const auto known = frames_by_name_.find(name);
  if (known == frames_by_name_.end()) {
    throw usage_error(fmt::format("the graph has no frame called \"{}\"", name));
  }
  return known->second;
}

void builder::wiring::check_outermost(port end) const {
  if (scope_of(end) != whole_graph || frame_of(end) != outermost) {
    throw usage_error(fmt::format(
        "a graph's output must be outside every loop and branch, but node \"{}\" is inside one; "
        "return it from there",
        graph_.nodes[end.node].name));
  }
}

void builder::wiring::check_complete() const {
  if (unfinished_ != 0) {
    throw usage_error(
        "a graph must be complete when it is built, but a loop or a branch is still being added, "
        "or threw while it was");
  }
}

}  // namespace levada::detail::flow
