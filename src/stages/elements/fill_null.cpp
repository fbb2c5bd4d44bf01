#include <levada/stages/fill_null.hpp>
#include <levada/stages/map.hpp>

#include "data/support.hpp"
#include "stages/elements/fill_rule.hpp"

namespace levada::detail {
namespace {

template <class T>
recipe_maker fill_null_recipe(const std::shared_ptr<const fill_rule>& rule) {
  return [rule](const shared_recipe& input) {
    stage_recipe made = map_recipe("fill_null", input, run_type_of<T>,
                                   elementwise<T, fill_rule>::work(rule), map_key::none, {});
    for (const std::string& name : rule->columns) {
      made.arguments += in_quotes(name) + ", ";
    }
    made.arguments += "with " + rule->value.to_string();
    made.advice = "put it after batch, and prefetch after it";
    return share(std::move(made));
  };
}

}  // namespace

record fill_rule::operator()(record row) const {
  for (const std::string& name : columns) {
    const std::size_t index = row.schema().index_of(name);
    if (row.block()->state(index) != field_state::plain) {
      row.set(row.to_column(index).fill_null(value.get()));
    }
  }
  return row;
}

record_batch fill_rule::operator()(record_batch rows) const {
  for (const std::string& name : columns) {
    rows.set(rows[name].fill_null(value.get()));
  }
  return rows;
}

std::pair<recipe_maker, recipe_maker> fill_null_recipes(const column_names& columns, scalar value) {
  at_least_one(columns.names.size(), "the number of fill_null's columns");
  const auto rule = share_function(fill_rule{columns.names, kept_scalar(value)});
  return {fill_null_recipe<record>(rule), fill_null_recipe<record_batch>(rule)};
}

}  // namespace levada::detail
