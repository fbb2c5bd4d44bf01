#include "program/checking/types.hpp"

#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <levada/base/error.hpp>
#include <levada/formats/to_json.hpp>
#include <levada/io/detail/storage.hpp>

#include "program/words.hpp"

namespace levada {
namespace detail::programs {
namespace {

struct type_words {
  program_type types;
  std::string_view words;
};

/// The wider sets come first.
constexpr std::array<type_words, 14> words_for_types{{
    {program_type::any, "anything"},
    {without(program_type::value, program_type::null), "a value"},
    {program_type::boolean, "a boolean"},
    {program_type::number, "a number"},
    {program_type::integer, "an integer"},
    {program_type::real, "a real"},
    {program_type::text, "text"},
    {program_type::list, "a list"},
    {program_type::record, "a record"},
    {program_type::batch, "a batch"},
    {program_type::reader, "a reader"},
    {program_type::record_reader, "a reader of records"},
    {program_type::batch_reader, "a reader of batches"},
    {program_type::null, "null"},
}};

/// The type of a list attribute's items.
std::optional<attribute_type> item_type(attribute_type type) noexcept {
  switch (type) {
    case attribute_type::counts:
      return attribute_type::count;
    case attribute_type::numbers:
      return attribute_type::number;
    case attribute_type::texts:
      return attribute_type::text;
    default:
      return std::nullopt;
  }
}

/// Makes `value` one of a type that is no list, if it can. 1e4 is an integer.
bool fit(attribute_type type, program_value& value) {
  if (type == attribute_type::count_or_all) {
    return value.is(program_type::text) ? value.as<std::string>() == "all"
                                        : fit(attribute_type::count, value);
  }
  const bool whole = type == attribute_type::count || type == attribute_type::integer;
  if (whole && value.is(program_type::real)) {
    const double real = value.as<double>();
    if (real != std::trunc(real) || std::abs(real) >= 0x1p53) {
      return false;
    }
    value = static_cast<std::int64_t>(real);
  }
  if (!value.is(types_of(type))) {
    return false;
  }
  if (type == attribute_type::schema) {
    static_cast<void>(schema::parse(value.as<std::string>()));
  }
  return type != attribute_type::count || value.as<std::int64_t>() >= 0;
}

template <class Items, class Write>
std::string json_list(const Items& items, Write write) {
  std::string text = "[";
  for (const auto& item : items) {
    text += (text.size() > 1 ? "," : "") + write(item);
  }
  return text + "]";
}

std::string json_of(const program_value& value) {
  return value.is(program_type::text) ? in_quotes(value.as<std::string>()) : value.to_string();
}

}  // namespace

program_type types_of(variable_kind kind) noexcept {
  constexpr std::array types{program_type::reader, program_type::record, program_type::batch,
                             program_type::value};
  return types[static_cast<std::size_t>(kind)];
}

program_type types_of(attribute_type type) noexcept {
  switch (type) {
    case attribute_type::flag:
      return program_type::boolean;
    case attribute_type::count:
    case attribute_type::integer:
    case attribute_type::number:
      return program_type::number;
    case attribute_type::text:
    case attribute_type::schema:
      return program_type::text;
    case attribute_type::counts:
    case attribute_type::numbers:
      return program_type::number | program_type::list;
    case attribute_type::texts:
      return program_type::text | program_type::list;
    case attribute_type::count_or_all:
      return program_type::number | program_type::text;
    case attribute_type::value:
      return program_type::value;
    default:
      return program_type::none;
  }
}

std::string describe(program_type types) {
  // That something may also be null goes without saying.
  if (types != program_type::null && types != program_type::any) {
    types = without(types, program_type::null);
  }
  std::vector<std::string_view> parts;
  for (const type_words& each : words_for_types) {
    if (within(each.types, types)) {
      parts.push_back(each.words);
      types = without(types, each.types);
    }
  }
  if (parts.size() < 2) {
    return std::string(parts.empty() ? "nothing" : parts[0]);
  }
  return fmt::format("{} or {}", fmt::join(parts.begin(), parts.end() - 1, ", "), parts.back());
}

std::string_view describe(attribute_type type) noexcept {
  constexpr std::array<std::string_view, 12> words{
      "true or false", "a count",           "an integer",        "a number",        "text",
      "a schema",      "a list of counts",  "a list of numbers", "a list of texts", "a value",
      "a block",       "a count or \"all\""};
  return words[static_cast<std::size_t>(type)];
}

std::string describe(const program_value& value) {
  if (value.is(program_type::text)) {
    return cite(without_query(value.as<std::string>()));
  }
  return value.is(program_type::boolean | program_type::number) ? value.to_string()
                                                                : describe(value.type());
}

program_value value_of(const attribute& constant) {
  if (const auto* const flag = constant.get_if<bool>()) {
    return *flag;
  }
  if (const auto* const integer = constant.get_if<std::int64_t>()) {
    return *integer;
  }
  if (const auto* const real = constant.get_if<double>()) {
    return *real;
  }
  if (const auto* const text = constant.get_if<std::string>()) {
    return *text;
  }
  program_value::list items;
  for (const attribute& item : *constant.get_if<attribute::list>()) {
    items.push_back(value_of(item));
  }
  return items;
}

program_value conform(std::string_view name, attribute_type type, program_value value) {
  const auto refuse = [&](std::string_view verb, const program_value& found) {
    throw usage_error(
        fmt::format("{} must be {}, but {} {}", cite(name), describe(type), verb, describe(found)));
  };
  const std::optional<attribute_type> of_items = item_type(type);
  if (!of_items) {
    if (!fit(type, value)) {
      refuse("is", value);
    }
    return value;
  }
  const bool single = !value.is(program_type::list);
  auto items = single ? program_value::list(1, value) : std::move(value).as<program_value::list>();
  for (program_value& item : items) {
    if (!fit(*of_items, item)) {
      refuse(single ? "is" : "holds", item);
    }
  }
  return items;
}

void require_columns(std::string_view variable, const schema& wanted, const schema& found) {
  if (wanted == found) {
    return;
  }
  bool same = wanted.size() == found.size();
  for (const field& each : wanted) {
    const auto index = found.find(each.name());
    same = same && index && found[*index].type() == each.type();
  }
  if (!same) {
    throw usage_error(fmt::format("variable {} must have the columns {{{}}}, but has {{{}}}",
                                  cite(variable), wanted.to_string(), found.to_string()));
  }
}

}  // namespace detail::programs

using namespace detail::programs;

void program_value::refuse(program_type wanted) const {
  throw usage_error(
      fmt::format("a value must be {}, but is {}", describe(wanted), describe(*this)));
}

double program_value::number() const {
  if (!is(program_type::number)) {
    refuse(program_type::number);
  }
  return is(program_type::real) ? as<double>() : static_cast<double>(as<std::int64_t>());
}

std::string program_value::to_string() const {
  switch (type()) {
    case program_type::null:
      return "null";
    case program_type::boolean:
      return as<bool>() ? "true" : "false";
    case program_type::integer:
      return std::to_string(as<std::int64_t>());
    case program_type::real:
      return real_text(as<double>());
    case program_type::text:
      return as<std::string>();
    case program_type::list:
      return json_list(as<list>(), json_of);
    case program_type::record:
      return levada::to_json(as<record>());
    case program_type::batch:
      return json_list(as<record_batch>().to_records(),
                       [](const record& row) { return levada::to_json(row); });
    default:
      return describe(type());
  }
}

}  // namespace levada
