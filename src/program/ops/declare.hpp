#pragma once

// What the declarations of Levada's own ops share.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <levada/base/natural.hpp>
#include <levada/base/rank.hpp>

#include "program/op_entry.hpp"

namespace levada::detail::programs {

attribute_declaration needed(std::string name, attribute_type type, std::string help);
attribute_declaration off_by_default(std::string name, std::string help);
/// The same attribute, as one that may change before a resume.
attribute_declaration tuning(attribute_declaration declared);
attribute_declaration seed_attribute();
attribute_declaration epoch_attribute();

/// A count, or `automatic` if it is not set.
natural count_in(const op_call& call, std::string_view name);
duration milliseconds_in(const op_call& call, std::string_view name);
bool flag_in(const op_call& call, std::string_view name);
const std::string& text_in(const op_call& call, std::string_view name);

/// It views `given`.
scalar scalar_of(const program_value& given);

/// The attributes "rank" and "world", or nothing if neither is set.
std::optional<process_rank> rank_in(const op_call& call);

/// The items of a list attribute. None if it is not set.
template <class T>
std::vector<T> items_in(const op_call& call, std::string_view name) {
  std::vector<T> items;
  if (const program_value& given = call[name]; !given.is(program_type::null)) {
    for (const program_value& item : given.as<program_value::list>()) {
      items.push_back(item.as<T>());
    }
  }
  return items;
}

/// The position of a text attribute among `choices`.
std::size_t choice_in(const op_call& call, std::string_view name,
                      const std::vector<std::string_view>& choices);

enum class columns_are : bool { changed, kept };

/// Validates a stage by attaching it to a stand-in, so that its own checks apply before any run.
inference attach_early(columns_are columns);

/// Adds an op that attaches a stage, by default to any reader.
void add_stage(op_table& table, op_declaration declared, op_function attach,
               columns_are columns = columns_are::kept, op_shows shows = op_shows::in_its_stages);

}  // namespace levada::detail::programs
