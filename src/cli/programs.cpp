// The subcommands for programs: run, check, draw and ops.

#include "cli/programs.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include <levada/async/offload.hpp>
#include <levada/program/plan.hpp>

#include "program/checking/types.hpp"
#include "program/draw.hpp"
#include "program/json/json_form.hpp"
#include "program/words.hpp"

namespace levada::cli {
namespace {

namespace programs = detail::programs;

constexpr std::string_view program_help = "A program in JSON; - is standard input";

task<program> program_of(const invocation& call) {
  const std::string& path = call.operands.at(0);
  const auto load = [&path] { return program::load(path == "-" ? "/dev/stdin" : path); };
  co_return co_await levada::offload(load);
}

/// Where the default is text, so is the value, so that a file may be called 2024. Otherwise it is
/// JSON, or text if it is not that.
program_value argument_from(const std::optional<variable>& parameter, std::string_view text) {
  const std::optional<attribute> fallback = parameter ? parameter->default_value() : std::nullopt;
  const program_value usual = fallback ? programs::value_of(*fallback) : program_value();
  program_value given = text;
  try {
    given = usual.is(program_type::text)
                ? given
                : programs::value_of(programs::read_constant(text, "--set"));
  } catch (const program_error&) {
    given = text;
  }
  for (const program_type kind : {program_type::boolean, program_type::number}) {
    if (usual.is(kind) && !given.is(kind)) {
      throw usage_error(fmt::format("parameter {} must be {}, as its default is, but is {}",
                                    programs::cite(parameter->name()), programs::describe(kind),
                                    programs::describe(given)));
    }
  }
  return given;
}

program_values arguments_of(const invocation& call, const program& source) {
  program_values arguments;
  for (const std::string& each : call.given.get<std::vector<std::string>>("set")) {
    const std::size_t equals = each.find('=');
    if (equals == std::string::npos) {
      throw usage_error(fmt::format("--set must be NAME=VALUE, but is {}", programs::cite(each)));
    }
    const std::string name = each.substr(0, equals);
    arguments.insert_or_assign(
        name, argument_from(source.root().find(name), std::string_view(each).substr(equals + 1)));
  }
  return arguments;
}

bool has_effect(const block& searched, const op_registry& ops) {
  return std::ranges::any_of(searched.ops(), [&](const op& each) {
    return ops.find(each.type())->effect ||
           std::ranges::any_of(each.attributes(), [&](const auto& held) {
             const block* const inner = held.second.template get_if<block>();
             return inner != nullptr && has_effect(*inner, ops);
           });
  });
}

task<void> run_program(const invocation& call) {
  const program source = co_await program_of(call);
  const auto* const trace_path = call.given.find<std::string>("trace");
  const trace timeline;
  compile_options options{.arguments = arguments_of(call, source),
                          .trace = trace_path != nullptr ? &timeline : nullptr,
                          .memory_limit = call.given.get<std::uint64_t>("memory_limit", automatic)};
  if (call.given.get<bool>("stats")) {
    options.stats = [](std::string_view op, const stream_stats& stats) {
      std::string table = stats.to_string();
      note(fmt::format("{}\n{}", op, table.erase(table.find_last_not_of('\n') + 1)));
    };
  }
  const program_plan plan = compile(source, options);
  if (!has_effect(source.root(), options.ops)) {
    note("this program shows and writes nothing; end it with print, or with an op that writes");
  }

  // The trace of a run that failed is of use too. Saving it first tells at once if it cannot be.
  const auto save_trace = [&] {
    if (trace_path != nullptr) {
      timeline.save(*trace_path);
    }
  };
  save_trace();
  try {
    co_await plan.run();
    co_await print("");  // What the program printed may yet fail at a close.
  } catch (...) {
    try {
      save_trace();
    } catch (const io_error& failure) {
      note(failure);
    }
    throw;
  }
  save_trace();
}

task<void> check_program(const invocation& call) {
  const program source = co_await program_of(call);
  if (call.given.has("set")) {
    static_cast<void>(compile(source, {.arguments = arguments_of(call, source)}));
  } else if (auto problems = source.validate(); !problems.empty()) {
    throw program_error(std::move(problems));
  }
  std::string text = fmt::format("{} is valid\n", call.operands[0]);
  const bool hide_text = programs::has_variable_headers(programs::handles::of(source.root()));
  for (const variable& each : source.root().variables()) {
    if (const std::optional<attribute> fallback = each.default_value(); each.is_parameter()) {
      text += fmt::format("  parameter {}: {}\n", each.name(),
                          fallback ? programs::shown_value(*fallback, hide_text) : "no default");
    }
  }
  co_await print(std::move(text));
}

task<void> draw_program(const invocation& call) {
  const program source = co_await program_of(call);
  std::string drawing = call.given.get<bool>("frames")
                            ? compile(source, {.arguments = arguments_of(call, source)}).to_dot()
                            : source.to_dot();
  co_await print(std::move(drawing));
}

task<void> list_ops(const invocation& call) {
  const op_registry ops;
  if (!call.operands.empty()) {
    return print(ops.describe(call.operands[0]));
  }
  return print(call.given.get<bool>("markdown") ? ops.to_markdown() : ops.summary());
}

}  // namespace

task<program_value> last_value_of_program(const invocation& call) {
  const program source = co_await program_of(call);
  const compile_options options{.arguments = arguments_of(call, source)};
  static_cast<void>(compile(source, options));
  const block root = source.root();
  while (!root.ops().empty() && (root.ops().back().type() == "for_each" ||
                                 options.ops.find(root.ops().back().type())->effect)) {
    root.remove(root.ops().back());
  }
  const program_plan plan = compile(source, options);
  try {
    co_return plan.reader<record_batch>();
  } catch (const usage_error&) {
    co_return plan.reader<record>();
  }
}

command run_command() {
  return {
      .name = "run",
      .summary = "Run a program",
      .operands = "PROGRAM",
      .operands_help = program_help,
      .groups = {{"Running",
                  {set_option,
                   {"stats", option_kind::flag, "Show what each stage did, on standard error"},
                   {"trace", option_kind::text, "Save a timeline for Perfetto in this file"},
                   {"memory_limit", option_kind::size, "The most that each stream reads ahead"}}}},
      .examples = "  levada run convert.json --set input='logs/*.csv' --set least_flow=3",
      .run = run_program,
      .must_deliver = true};
}

command check_command() {
  return {.name = "check",
          .summary = "Validate a program, without reading its data",
          .operands = "PROGRAM",
          .operands_help = program_help,
          .groups = {{"Checking", {set_option}}},
          .examples = "  levada check convert.json",
          .run = check_program};
}

command draw_command() {
  return {
      .name = "draw",
      .summary = "Print a program as a Graphviz drawing",
      .operands = "PROGRAM",
      .operands_help = program_help,
      .groups = {{"Drawing",
                  {{"frames", option_kind::flag, "Draw the graph that it runs as, with its frames"},
                   set_option}}},
      .examples = "  levada draw convert.json | dot -Tsvg > convert.svg",
      .run = draw_program};
}

command ops_command() {
  return {
      .name = "ops",
      .summary = "List the ops that programs are made of, or describe one",
      .operands = "[OP]",
      .operands_help = "The op to describe",
      .groups = {{"Listing", {{"markdown", option_kind::flag, "Print the whole reference page"}}}},
      .examples = "  levada ops bucket_by_length",
      .run = list_ops};
}

}  // namespace levada::cli
