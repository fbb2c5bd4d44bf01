// Each op becomes a node, and each loop a frame. Beside the variables runs one more value, the
// turn: an op with an effect waits for it and gives the next, through every loop and branch. So
// effects happen in the program's order, and all else overlaps as far as its values allow.

#include <unordered_map>
#include <utility>

#include <fmt/format.h>

#include <levada/graph/error.hpp>

#include "program/error.hpp"
#include "program/running/readers.hpp"
#include "program/running/routine.hpp"

namespace levada::detail::programs {
namespace {

using flow::port;
using flow::ports;
using flow::token;
using flow::tokens;

/// A step as a node's function. The node's inputs are the operands that are no literals.
class step_kernel {
 public:
  explicit step_kernel(const step& source)
      : site_(source.site), operands_(source.operands), outputs_(source.outputs.size()) {}

  void call(tokens in, tokens out) const {
    std::vector<program_value> more(outputs_ - 1);
    store(site_->call(gather(in), nullptr, more.data()), more, out);
  }

  task<void> call_awaited(tokens in, tokens out) const {
    std::vector<program_value> more(outputs_ - 1);
    const std::vector<const program_value*> operands = gather(in);
    auto running = site_->call_awaited(operands, more.data());
    program_value main = co_await std::move(running);
    store(std::move(main), more, out);
  }

 private:
  [[nodiscard]] std::vector<const program_value*> gather(tokens in) const {
    std::vector<const program_value*> all;
    all.reserve(operands_.size());
    auto next = in.begin();
    for (const operand& each : operands_) {
      all.push_back(each.source == no_cell ? &each.literal : &(next++)->get<program_value>());
    }
    return all;
  }

  static void store(program_value main, std::vector<program_value>& more, tokens out) {
    out[0].set(std::move(main));
    for (std::size_t index = 0; index < more.size(); ++index) {
      out[index + 1].set(std::move(more[index]));
    }
  }

  std::shared_ptr<const call_site> site_;
  std::vector<operand> operands_;
  std::size_t outputs_;
};

/// See `flow::pull_element`.
task<void> pull_value(const call_site& site, tokens in, tokens out) {
  auto& source = in[0].own<any_stream>();
  std::optional<program_value> element = co_await source.next();
  out[1].set(element.has_value());
  if (element) {
    out[2].set(std::move(*element));
  } else {
    site.report(source.stats());
    co_await source.close();
  }
  out[0] = std::move(in[0]);
}

class lowering {
 public:
  flow::plan lower(const routine& whole, const std::vector<cell>& inputs,
                   const std::vector<cell>& outputs, const trace* timeline) {
    flow::signature ends;
    for (const cell each : inputs) {
      ends.inputs.push_back(values_[each] = graph_.input("input"));
    }
    ends.inputs.push_back(turn_ = graph_.input("start"));
    add_all(whole);
    for (const cell each : outputs) {
      ends.outputs.push_back(port_of({each}));
    }
    ends.outputs.push_back(turn_);
    return graph_.build(ends, {.trace = timeline});
  }

 private:
  void add_all(const routine& body) {
    for (const step& each : body.steps) {
      switch (each.site->entry->role) {
        case op_role::function:
          add_function(each);
          break;
        case op_role::copy:
        case op_role::element:
          set(each.outputs[0], port_of(each.operands[0]));
          break;
        case op_role::branch:
          add_branch(each);
          break;
        case op_role::while_loop:
          add_while(each);
          break;
        case op_role::for_each:
          add_for_each(each);
          break;
      }
    }
  }

  void add_function(const step& source) {
    const op_entry& entry = *source.site->entry;
    const bool takes_turn = entry.declared.effect || source.site->awaits;
    const std::string name = source.site->name();
    flow::function_node spec{
        .work = {},
        .outputs = source.outputs.size() + (takes_turn ? 1 : 0),
        .options = {name, takes_turn ? node_effect::any_order : node_effect::none}};
    const step_kernel kernel(source);
    if (source.site->awaits) {
      spec.work = flow::make_kernel(
          [kernel](tokens in, tokens out) { return kernel.call_awaited(in, out); });
    } else {
      spec.work = flow::make_kernel([kernel](tokens in, tokens out) { kernel.call(in, out); });
    }
    for (const operand& each : source.operands) {
      if (each.source != no_cell) {
        spec.inputs.push_back(port_of(each));
      }
    }
    if (takes_turn || entry.finds_files) {
      spec.after.push_back(turn_);
    }

    const ports given = graph_.add(std::move(spec));
    for (std::size_t index = 0; index < source.outputs.size(); ++index) {
      set(source.outputs[index], given[index]);
    }
    if (takes_turn) {
      turn_ = given.back();
    }
  }

  void add_branch(const step& source) {
    const ports before = first_values(source);
    const auto side = [&](const routine& body) {
      set_carried(source, before);
      add_all(body);
      ports after = carried_values(source);
      if (body.result != no_cell) {
        after.push_back(port_of({body.result}));
      }
      return after;
    };
    const flow::outcome made = graph_.cond(
        predicate(source, port_of(source.operands[0])), [&] { return side(source.blocks[0]); },
        [&] { return side(source.blocks[1]); });
    set_carried(source, made.values);
    set(source.outputs[0], made.values.back());
  }

  void add_while(const step& source) {
    const auto condition = [&](const ports& now) {
      set_carried(source, now);
      add_all(source.blocks[0]);
      return predicate(source, port_of({source.blocks[0].result}));
    };
    const auto body = [&](const ports& now) {
      const port after_condition = turn_;
      set_carried(source, now);
      turn_ = after_condition;
      add_all(source.blocks[1]);
      return carried_values(source);
    };
    const std::string name = frame_name(source);
    const ports before = first_values(source);
    set_carried(source, graph_.while_loop(before, condition, body, frame(source, name)).values);
  }

  void add_for_each(const step& source) {
    const std::shared_ptr<const call_site> site = source.site;
    const auto open = [site](tokens in, tokens out) {
      site->require_input(in[0].get<program_value>());
      out[0].set(any_stream(in[0].get<program_value>(), site->opening(in[1].get<program_value>())));
    };
    const auto pull = [site](tokens in, tokens out) { return pull_value(*site, in, out); };
    const auto body = [&](port element, const ports& now) {
      set_carried(source, now);
      set(source.blocks[0].argument, element);
      add_all(source.blocks[0]);
      return carried_values(source);
    };
    const operand& epoch = source.operands[site->entry->operand_named("epoch")];
    const port opened = graph_.add({.work = flow::make_kernel(open),
                                    .inputs = {port_of(source.operands[0]), port_of(epoch)},
                                    .after = {turn_},
                                    .options = {.name = "open"}})[0];
    const std::string name = frame_name(source);
    const ports before = first_values(source);
    set_carried(
        source,
        graph_.for_each(opened, flow::make_kernel(pull), before, body, frame(source, name)).values);
  }

  port predicate(const step& source, port condition) {
    const auto test = [site = source.site](tokens in, tokens out) {
      try {
        out[0].set(holds(in[0].get<program_value>()));
      } catch (const usage_error& mistake) {
        site->refuse(marked_message(mistake));
      }
    };
    return graph_.add({.work = flow::make_kernel(test),
                       .inputs = {condition},
                       .options = {.name = "holds", .cost = node_cost::cheap}})[0];
  }

  /// Copies of an op have one place.
  std::string frame_name(const step& source) {
    const std::string name = source.site->name();
    const int uses = ++frame_names_[name];
    return uses == 1 ? name : fmt::format("{} ({})", name, uses);
  }

  static frame_options frame(const step& source, std::string_view name) {
    const operand& limit =
        source.operands[source.site->entry->operand_named("parallel_iterations")];
    return {name, limit.literal.as<std::int64_t>()};
  }

  // The values of a loop or a branch are its carried variables, and then the turn.

  ports first_values(const step& source) {
    ports values;
    for (const operand& each : std::span(source.operands).last(source.carried.size())) {
      values.push_back(port_of(each));
    }
    values.push_back(turn_);
    return values;
  }

  ports carried_values(const step& source) {
    ports values;
    for (const cell each : source.carried) {
      values.push_back(port_of({each}));
    }
    values.push_back(turn_);
    return values;
  }

  void set_carried(const step& source, const ports& values) {
    for (std::size_t index = 0; index < source.carried.size(); ++index) {
      set(source.carried[index], values[index]);
    }
    turn_ = values[source.carried.size()];
  }

  void set(cell target, port value) { values_[target] = value; }

  port port_of(const operand& given) {
    if (given.source != no_cell) {
      return values_.at(given.source);
    }
    // The label is for drawings, which get shared. Text may be a secret, so it is not shown.
    const program_value& value = given.literal;
    return graph_.constant(token::of(value),
                           value.is(program_type::text) ? describe(value.type()) : describe(value));
  }

  flow::builder graph_;
  std::unordered_map<cell, port> values_;
  port turn_;
  std::unordered_map<std::string, int> frame_names_;
};

/// Throws what a node threw. An op's own error also says which iterations it was in.
[[noreturn]] void unwrap(const graph_error& failure) {
  try {
    std::rethrow_exception(failure.cause());
  } catch (const program_error& mistake) {
    program_problem problem = first_problem(mistake);
    for (auto each = failure.frames().rbegin(); each != failure.frames().rend(); ++each) {
      problem.cause += fmt::format("; in iteration {} of {}", each->iteration, each->frame);
    }
    throw program_error(problem.place, problem.cause);
  }
}

}  // namespace

lowered_routine::lowered_routine(const routine& whole, const std::vector<cell>& inputs,
                                 const std::vector<cell>& outputs, const trace* timeline)
    : plan_(lowering().lower(whole, inputs, outputs, timeline)) {}

task<std::vector<program_value>> lowered_routine::run(std::vector<program_value> inputs) const {
  std::vector<token> given;
  for (program_value& each : inputs) {
    given.push_back(token::of(std::move(each)));
  }
  given.emplace_back();  // The first turn.
  try {
    auto running = plan_.run(std::move(given));
    given = co_await std::move(running);
  } catch (const graph_error& failure) {
    unwrap(failure);
  }
  given.pop_back();
  std::vector<program_value> outputs;
  for (token& each : given) {
    outputs.push_back(std::move(each.own<program_value>()));
  }
  co_return outputs;
}

}  // namespace levada::detail::programs
