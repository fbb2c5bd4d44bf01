#include "program/ops/declare.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "program/words.hpp"

namespace levada::detail::programs {

attribute_declaration needed(std::string name, attribute_type type, std::string help) {
  return {.name = std::move(name), .type = type, .help = std::move(help), .required = true};
}

attribute_declaration off_by_default(std::string name, std::string help) {
  return {std::move(name), attribute_type::flag, std::move(help), false};
}

attribute_declaration tuning(attribute_declaration declared) {
  declared.affects_output = false;
  return declared;
}

attribute_declaration seed_attribute() {
  return {"seed", attribute_type::count, "With the epoch, it decides the order", 0};
}

attribute_declaration epoch_attribute() {
  return {"epoch", attribute_type::count, "Decides the reader's random numbers", 0};
}

natural count_in(const op_call& call, std::string_view name) {
  const program_value& given = call[name];
  return given.is(program_type::null) ? automatic : natural(given.as<std::int64_t>());
}

duration milliseconds_in(const op_call& call, std::string_view name) {
  return std::chrono::milliseconds(std::min<std::uint64_t>(count_in(call, name), 1ULL << 40U));
}

bool flag_in(const op_call& call, std::string_view name) { return call[name].as<bool>(); }

const std::string& text_in(const op_call& call, std::string_view name) {
  return call[name].as<std::string>();
}

scalar scalar_of(const program_value& given) {
  switch (given.type()) {
    case program_type::null:
      return {};
    case program_type::boolean:
      return given.as<bool>();
    case program_type::integer:
      return given.as<std::int64_t>();
    case program_type::real:
      return given.as<double>();
    default:
      return given.as<std::string>();
  }
}

std::optional<process_rank> rank_in(const op_call& call) {
  if (call["rank"].type() != call["world"].type()) {
    throw usage_error(R"("rank" and "world" must be given together, but one is missing)");
  }
  if (call["rank"].is(program_type::null)) {
    return std::nullopt;
  }
  return process_rank{count_in(call, "rank"), count_in(call, "world")};
}

std::size_t choice_in(const op_call& call, std::string_view name,
                      const std::vector<std::string_view>& choices) {
  const auto found = std::ranges::find(choices, text_in(call, name));
  if (found == choices.end()) {
    throw usage_error(fmt::format("{} must be one of {}, but is {}", cite(name),
                                  fmt::join(choices, ", "), cite(text_in(call, name))));
  }
  return static_cast<std::size_t>(found - choices.begin());
}

inference attach_early(columns_are columns) {
  return [columns](const static_call& call, facts& output) {
    if (columns == columns_are::kept) {
      output.columns = call.input.columns;
    }
    if (call.input.known || call.site.entry->declared.input == program_type::none) {
      output.known = call.try_on(call.input.known.value_or(program_value()));
    }
    if (output.known) {
      output.type = output.known->type();
    }
  };
}

void add_stage(op_table& table, op_declaration declared, op_function attach, columns_are columns,
               op_shows shows) {
  if (declared.input == program_type::record) {
    declared.input = declared.output = program_type::reader;
  }
  table.add({.declared = std::move(declared),
             .plain = std::move(attach),
             .infer = attach_early(columns),
             .shows = shows});
}

}  // namespace levada::detail::programs
