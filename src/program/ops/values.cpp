// Constants, arithmetic, comparisons and logic. A null stands for an unknown value, as in SQL.

#include <cmath>
#include <compare>
#include <utility>

#include <fmt/format.h>

#include "program/ops/declare.hpp"

namespace levada::detail::programs {
namespace {

constexpr program_type or_null(program_type types) noexcept { return types | program_type::null; }

constexpr program_type scalar_types = without(program_type::value, program_type::list);

bool either_is_null(const op_call& call) noexcept {
  return call.input().is(program_type::null) || attribute_at(call, 0).is(program_type::null);
}

/// Refuses an attribute "value" that is known not to be of these types.
inference operand_must_be(program_type wanted) {
  return [wanted](const static_call& call, facts& /*output*/) {
    if (const program_value* const given = call.known("value");
        given && !given->is(or_null(wanted))) {
      throw usage_error(
          fmt::format(R"("value" must be {}, but is {})", describe(wanted), describe(*given)));
    }
  };
}

// Arithmetic

enum class arithmetic : unsigned char { add, subtract, multiply, divide, remainder };

std::int64_t on_integers(arithmetic how, std::int64_t left, std::int64_t right) {
  std::int64_t result = 0;
  if (how == arithmetic::remainder) {
    return right == -1 ? 0 : left % right;
  }
  if (how == arithmetic::add        ? __builtin_add_overflow(left, right, &result)
      : how == arithmetic::subtract ? __builtin_sub_overflow(left, right, &result)
                                    : __builtin_mul_overflow(left, right, &result)) {
    throw data_error(
        fmt::format("the result for {} and {} must fit in 64 bits, but does not", left, right));
  }
  return result;
}

program_value calculate(arithmetic how, const op_call& call) {
  if (either_is_null(call)) {
    return {};
  }
  const program_value& other = attribute_at(call, 0);
  const double left = call.input().number();
  const double right = other.number();
  if (how >= arithmetic::divide && right == 0) {
    throw data_error("the divisor must not be zero");
  }
  if (how != arithmetic::divide && call.input().is(program_type::integer) &&
      other.is(program_type::integer)) {
    return on_integers(how, call.input().as<std::int64_t>(), other.as<std::int64_t>());
  }
  switch (how) {
    case arithmetic::add:
      return left + right;
    case arithmetic::subtract:
      return left - right;
    case arithmetic::multiply:
      return left * right;
    case arithmetic::divide:
      return left / right;
    default:
      return std::fmod(left, right);
  }
}

void add_arithmetic(op_table& table, std::string name, std::string help, arithmetic how) {
  const program_type numbers = or_null(program_type::number);
  table.add({{std::move(name),
              std::move(help),
              {needed("value", attribute_type::value, "The other number")},
              numbers,
              numbers},
             [how](op_call& call) { return calculate(how, call); },
             {},
             operand_must_be(program_type::number)});
}

// Comparisons

void infer_comparison(const static_call& call, facts& output) {
  const program_type given = call.input.type;
  operand_must_be(overlap(given, program_type::number) ? given | program_type::number
                  : given == program_type::null        ? scalar_types
                                                       : given)(call, output);
}

void add_comparison(op_table& table, std::string name, std::string_view words, order_test test) {
  table.add({.declared = {std::move(name),
                          fmt::format("Whether the input is {} a value.", words),
                          {needed("value", attribute_type::value,
                                  "A number, text or a boolean, as the input is")},
                          scalar_types,
                          or_null(program_type::boolean)},
             .plain =
                 [test](op_call& call) {
                   return either_is_null(call)
                              ? program_value()
                              : program_value(test(compare(call.input(), attribute_at(call, 0))));
                 },
             .infer = infer_comparison,
             .comparison = test});
}

/// `decisive` is the value that settles the result whatever the other is.
void add_connective(op_table& table, std::string name, std::string help, bool decisive) {
  const program_type booleans = or_null(program_type::boolean);
  table.add({{std::move(name),
              std::move(help),
              {needed("value", attribute_type::value, "The other boolean")},
              booleans,
              booleans},
             [decisive](op_call& call) {
               const auto settles = [&](const program_value& each) {
                 return holds(each) == decisive && !each.is(program_type::null);
               };
               const bool other_settles = settles(attribute_at(call, 0));
               if (settles(call.input()) || other_settles) {
                 return program_value(decisive);
               }
               return either_is_null(call) ? program_value() : program_value(!decisive);
             },
             {},
             operand_must_be(program_type::boolean)});
}

void add_tests(op_table& table) {
  using order = std::partial_ordering;
  add_comparison(table, "equal", "equal to", [](order found) { return found == 0; });
  add_comparison(table, "not_equal", "other than", [](order found) { return found != 0; });
  add_comparison(table, "less", "less than", [](order found) { return found < 0; });
  add_comparison(table, "at_most", "less than or equal to", [](order found) { return found <= 0; });
  add_comparison(table, "greater", "greater than", [](order found) { return found > 0; });
  add_comparison(table, "at_least", "greater than or equal to",
                 [](order found) { return found >= 0; });
  add_connective(table, "and", "Whether the input and a value both hold.", false);
  add_connective(table, "or", "Whether the input or a value holds.", true);

  const program_type booleans = or_null(program_type::boolean);
  table.add({{"not", "The opposite of a boolean.", {}, booleans, booleans}, [](op_call& call) {
               return call.input().is(program_type::null) ? program_value()
                                                          : program_value(!holds(call.input()));
             }});
  table.add(
      {{"is_null", "Whether a value is null.", {}, program_type::value, program_type::boolean},
       [](op_call& call) { return call.input().is(program_type::null); }});
}

// Text and lists

program_value length_of(op_call& call) {
  const program_value& input = call.input();
  const program_value& name = attribute_at(call, 0);
  if (input.is(program_type::record) == name.is(program_type::null)) {
    throw usage_error(R"("column" must be given for a record, and only then)");
  }
  switch (input.type()) {
    case program_type::record:
      return input.as<record>().length(name.as<std::string>());
    case program_type::batch:
      return input.as<record_batch>().size();
    case program_type::list:
      return input.as<program_value::list>().size();
    case program_type::text:
      return input.as<std::string>().size();
    default:
      return {};
  }
}

void infer_length(const static_call& call, facts& /*output*/) {
  const program_value* const name = call.known("column");
  if (name == nullptr) {
    return;
  }
  const bool named = !name->is(program_type::null);
  if (named ? !overlap(call.input.type, program_type::record)
            : call.input.type == program_type::record) {
    throw usage_error(R"("column" must be given for a record, and only then)");
  }
  if (named && call.input.columns) {
    static_cast<void>(call.input.columns->index_of(name->as<std::string>()));
  }
}

program_value sum_of(const program_value& value) {
  if (!value.is(program_type::list)) {
    return value.is(program_type::null) ? program_value(0) : value;
  }
  program_value total = 0;
  for (const program_value& item : value.as<program_value::list>()) {
    const program_value part = sum_of(item);
    if (total.is(program_type::integer) && part.is(program_type::integer)) {
      total = on_integers(arithmetic::add, total.as<std::int64_t>(), part.as<std::int64_t>());
    } else {
      total = total.number() + part.number();
    }
  }
  return total;
}

program_value contains(op_call& call) {
  const program_value& wanted = attribute_at(call, 0);
  if (either_is_null(call)) {
    return {};
  }
  if (call.input().is(program_type::text)) {
    return call.input().as<std::string>().find(wanted.as<std::string>()) != std::string::npos;
  }
  for (const program_value& item : call.input().as<program_value::list>()) {
    if (!item.is(program_type::null) && compare(item, wanted) == 0) {
      return true;
    }
  }
  return false;
}

program_value join_texts(op_call& call) {
  const program_value& values = attribute_at(call, 0);
  if (!values.is(program_type::list)) {
    return values.to_string();
  }
  std::string text;
  std::string_view before;
  for (const program_value& item : values.as<program_value::list>()) {
    text.append(before).append(item.to_string());
    before = attribute_at(call, 1).as<std::string>();
  }
  return text;
}

/// For an op of no input that cannot fail.
void evaluate_early(const static_call& call, facts& output) {
  if (const std::optional<program_value> known = call.try_on({})) {
    output = facts_of(*known);
  }
}

}  // namespace

std::partial_ordering compare(const program_value& left, const program_value& right) {
  if (left.is(program_type::integer) && right.is(program_type::integer)) {
    return left.as<std::int64_t>() <=> right.as<std::int64_t>();
  }
  if (left.is(program_type::number) && right.is(program_type::number)) {
    // Rounding never reverses an order, so only what seems equal needs the slow, wider type.
    const auto rounded = [](const program_value& number) {
      return number.is(program_type::real) ? number.as<double>()
                                           : static_cast<double>(number.as<std::int64_t>());
    };
    if (const auto found = rounded(left) <=> rounded(right); found != 0) {
      return found;
    }
    const auto exact = [](const program_value& number) {
      return number.is(program_type::real) ? static_cast<long double>(number.as<double>())
                                           : static_cast<long double>(number.as<std::int64_t>());
    };
    return exact(left) <=> exact(right);
  }
  if (left.is(program_type::text) && right.is(program_type::text)) {
    return left.as<std::string>() <=> right.as<std::string>();
  }
  if (left.is(program_type::boolean) && right.is(program_type::boolean)) {
    return left.as<bool>() <=> right.as<bool>();
  }
  throw usage_error(fmt::format("{} cannot be compared with {}; cast one of them", describe(left),
                                describe(right)));
}

void add_value_ops(op_table& table) {
  const program_type sequences = or_null(program_type::text | program_type::list);
  table.heading = "Values";
  table.add({{"constant",
              "Gives a value.",
              {needed("value", attribute_type::value, "A boolean, a number, text or a list")},
              program_type::none,
              program_type::value},
             [](op_call& call) { return attribute_at(call, 0); },
             {},
             evaluate_early});
  add_arithmetic(table, "add", "Adds a number.", arithmetic::add);
  add_arithmetic(table, "subtract", "Subtracts a number.", arithmetic::subtract);
  add_arithmetic(table, "multiply", "Multiplies by a number.", arithmetic::multiply);
  add_arithmetic(table, "divide", "Divides by a number, and gives a real.", arithmetic::divide);
  add_arithmetic(table, "remainder", "The remainder of a division, with the input's sign.",
                 arithmetic::remainder);
  add_tests(table);
  table.add({{"length",
              "The items of a list, the bytes of text, or the records of a batch.",
              {{"column", attribute_type::text, "For a record, the one to measure"}},
              sequences | program_type::element,
              or_null(program_type::integer)},
             length_of,
             {},
             infer_length});
  table.add({{"sum",
              "The sum of the numbers in a list, at any depth. It passes over nulls.",
              {},
              or_null(program_type::list),
              program_type::number},
             [](op_call& call) { return sum_of(call.input()); }});
  table.add({{"contains",
              "Whether text has a part, or a list an item.",
              {needed("value", attribute_type::value, "What to look for")},
              sequences,
              or_null(program_type::boolean)},
             contains});
  table.add({{"join",
              "Joins values into one text, for a path or a message.",
              {needed("values", attribute_type::value, "A list"),
               {"separator", attribute_type::text, "What goes between them", ""}},
              program_type::none,
              program_type::text},
             join_texts,
             {},
             evaluate_early});
}

}  // namespace levada::detail::programs
