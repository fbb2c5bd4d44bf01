#include "program/running/identity.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>

#include <levada/base/random.hpp>
#include <levada/base/rank.hpp>
#include <levada/formats/to_json.hpp>

#include "program/running/readers.hpp"
#include "program/running/routine.hpp"

namespace levada::detail::programs {
namespace {

const shared_recipe* recipe_in(const program_value& value) {
  if (value.is(program_type::batch_reader)) {
    return &recipe_of(value.as<reader<record_batch>>());
  }
  return value.is(program_type::record_reader) ? &recipe_of(value.as<reader<record>>()) : nullptr;
}

std::uint64_t digest_of_record(const record& row, std::uint64_t key) {
  record visible = row;
  for (const field& column : row.schema()) {
    if (column.type().element() == dtype::object) {
      visible.erase(column.name());
    }
  }
  return detail::digest(levada::to_json(visible),
                        detail::digest(visible.schema().to_string(), key));
}

constexpr std::uint64_t key_of_type(program_type type) noexcept {
  return static_cast<std::uint64_t>(type);
}

/// A reader's files are as `sizes` has them, or else as they are now.
std::uint64_t digest_of_value(const program_value& value, file_sizes* sizes = nullptr) {
  std::uint64_t all = key_of_type(value.type());
  switch (value.type()) {
    case program_type::null:
      break;
    case program_type::boolean:
      return derive_key(all, value.as<bool>() ? 1 : 0);
    case program_type::integer:
      return derive_key(all, static_cast<std::uint64_t>(value.as<std::int64_t>()));
    case program_type::real:
      return derive_key(all, std::bit_cast<std::uint64_t>(value.as<double>()));
    case program_type::text:
      return detail::digest(value.as<std::string>(), all);
    case program_type::list:
      for (const program_value& item : value.as<program_value::list>()) {
        all = derive_key(all, digest_of_value(item, sizes));
      }
      break;
    case program_type::record:
      return digest_of_record(value.as<record>(), all);
    case program_type::batch:
      for (const record& row : value.as<record_batch>().to_records()) {
        all = digest_of_record(row, all);
      }
      break;
    default:
      for (const std::string& line : sizes != nullptr ? fingerprint(**recipe_in(value), *sizes)
                                                      : fingerprint(**recipe_in(value))) {
        all = detail::digest(line, all);
      }
  }
  return all;
}

/// Of an op with its block, less its main input. `operand` gives the digest of the operand at a
/// position, and is asked only for those that affect the output.
std::uint64_t digest_of_op(const call_site& site,
                           const std::function<std::uint64_t(std::size_t)>& operand) {
  const op_declaration& declared = site.entry->declared;
  std::map<std::string_view, std::optional<std::uint64_t>> defaults;  // In the order of the names.
  for (const attribute_declaration& each : declared.attributes) {
    if (each.affects_output) {
      defaults.emplace(each.name, digest_of_value(each.fallback));
    }
  }
  for (const slot_declaration& each : declared.more_inputs) {
    defaults.emplace(each.name, std::nullopt);
  }

  std::uint64_t all = detail::digest(declared.name, site.block.ops);
  for (const auto& [name, usual] : defaults) {
    if (const std::uint64_t given = operand(site.entry->operand_named(name)); given != usual) {
      all = derive_key(detail::digest(name, all), given);
    }
  }
  for (const std::size_t capture : site.block.captures) {
    all = derive_key(all, operand(site.entry->declared_operands() + capture));
  }
  return all;
}

/// Goes through a block once, with a digest in place of each value.
class block_digester {
 public:
  block_identity digest_block(const routine& body, std::span<const cell> captured) && {
    for (std::size_t position = 0; position < captured.size(); ++position) {
      terms_[captured[position]].capture = position;
    }
    set_anew(body.argument);
    add_steps(body);
    return std::move(made_);
  }

 private:
  /// A value from outside is numbered only when something that affects the output uses it.
  struct term {
    std::uint64_t digest = 0;
    std::optional<std::size_t> capture = {};
  };

  void add(std::uint64_t part) noexcept { made_.ops = derive_key(made_.ops, part); }

  void set_anew(cell target) {
    add(0);
    terms_[target] = {made_.ops};
  }

  term term_of(const operand& given) {
    return given.source == no_cell ? term{digest_of_value(given.literal)} : terms_[given.source];
  }

  std::uint64_t use(const operand& given) {
    const term found = term_of(given);
    if (!found.capture) {
      return found.digest;
    }
    std::vector<std::size_t>& used = made_.captures;
    const auto number =
        static_cast<std::size_t>(std::ranges::find(used, *found.capture) - used.begin());
    if (number == used.size()) {
      used.push_back(*found.capture);
    }
    return detail::digest("outside", number);
  }

  void add_steps(const routine& body) {
    for (const step& each : body.steps) {
      const op_entry& entry = *each.site->entry;
      if (entry.role == op_role::copy || entry.role == op_role::element ||
          entry.shows == op_shows::as_its_input) {
        const term copied = term_of(each.operands[0]);
        terms_[each.outputs[0]] = copied;
      } else if (entry.shows == op_shows::as_a_list) {
        std::uint64_t list = key_of_type(program_type::list);
        for (const operand& item : each.operands) {
          list = derive_key(list, use(item));
        }
        terms_[each.outputs[0]] = {list};
      } else {
        add_op(each);
      }
    }
    add(use({body.result}));
  }

  void add_op(const step& source) {
    const call_site& site = *source.site;
    add(use(source.operands[0]));
    add(digest_of_op(site, [&](std::size_t position) { return use(source.operands[position]); }));
    made_.uses_rank = made_.uses_rank || site.block.uses_rank || takes_rank(source);

    for (const operand& first : std::span(source.operands).last(source.carried.size())) {
      add(use(first));
    }
    for (const routine& inner : source.blocks) {
      set_all_anew(source.carried);
      if (inner.argument != no_cell) {
        set_anew(inner.argument);
      }
      add_steps(inner);
      for (const cell carried : source.carried) {
        add(use({carried}));
      }
    }
    set_all_anew(source.carried);
    set_all_anew(source.outputs);
  }

  void set_all_anew(const std::vector<cell>& targets) {
    for (const cell each : targets) {
      set_anew(each);
    }
  }

  bool takes_rank(const step& source) {
    const op_entry& entry = *source.site->entry;
    const auto is = [&](std::string_view name, const program_value& value) {
      return use(source.operands[entry.operand_named(name)]) == digest_of_value(value);
    };
    return (entry.finds_files && entry.declared.name != "shard_lanes" &&
            !is("shard_files", false)) ||
           (entry.declared.name == "shard" && is("rank", {}));
  }

  block_identity made_;
  std::unordered_map<cell, term> terms_;
};

shared_recipe recipe_with_digest(const shared_recipe& plan, const stage_recipe* input,
                                 const std::function<std::uint64_t(file_sizes&)>& digest) {
  if (plan.get() == input) {
    return plan;
  }
  stage_recipe made = *plan;
  if (made.role == identity_role::invisible) {
    made.inputs.front() = recipe_with_digest(made.inputs.front(), input, digest);
    return share(std::move(made));
  }
  made.describe_files = [before = plan->describe_files, digest](file_sizes& sizes) {
    return (before ? before(sizes) + ", " : "") + function_argument(digest(sizes));
  };
  if (made.rows) {
    made.rows = recipe_with_digest(made.rows, input, digest);
  }
  return share(std::move(made));
}

}  // namespace

block_identity identity_of(const routine& body, std::span<const cell> captured) {
  return block_digester().digest_block(body, captured);
}

program_value with_digest(program_value made, const program_value& input,
                          std::function<std::uint64_t(file_sizes&)> digest) {
  if (!made.is(program_type::reader)) {
    return made;
  }
  const shared_recipe* const source = recipe_in(input);
  return with_reader(made, [&]<class T>(const reader<T>& typed) {
    return detail::reader_of<T>(recipe_with_digest(
        detail::recipe_of(typed), source != nullptr ? source->get() : nullptr, digest));
  });
}

program_value with_digest(program_value made, const call_site& site,
                          std::span<const program_value* const> operands) {
  if (!made.is(program_type::reader) || site.in_stage_block) {
    return made;
  }
  // A reader that is the main input has its own lines in the checkpoint.
  std::vector<program_value> values{operands[0]->is(program_type::reader) ? program_value()
                                                                          : *operands[0]};
  for (const program_value* const each : operands.subspan(1)) {
    values.push_back(*each);
  }
  const auto digest = [kept = site.shared_from_this(),
                       values = std::move(values)](file_sizes& sizes) {
    const auto operand = [&](std::size_t position) {
      return digest_of_value(values[position], &sizes);
    };
    const std::uint64_t all = derive_key(operand(0), digest_of_op(*kept, operand));
    if (!kept->block.uses_rank) {
      return all;
    }
    const process_rank mine = rank_from_environment();
    return derive_key(derive_key(all, mine.rank), mine.world);
  };
  return with_digest(std::move(made), *operands[0], digest);
}

}  // namespace levada::detail::programs
