// The stages that call a function on each element.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <levada/stages/batch_by_tokens.hpp>
#include <levada/stages/bucket_by_length.hpp>
#include <levada/stages/distinct.hpp>
#include <levada/stages/filter.hpp>
#include <levada/stages/indexed.hpp>
#include <levada/stages/interleave.hpp>
#include <levada/stages/mix.hpp>
#include <levada/stages/scan.hpp>
#include <levada/stages/shard_lanes.hpp>
#include <levada/stages/skip_errors.hpp>
#include <levada/stages/unbatch.hpp>

#include "python/errors.hpp"
#include "python/stages/support.hpp"
#include "python/values/entries.hpp"
#include "python/values/typing.hpp"

namespace levada::python {
namespace {

struct map_settings {
  std::uint64_t parallel;
  std::optional<std::uint64_t> window;
  bool ordered;
  std::optional<std::uint64_t> seed;  // Set if the function takes random numbers.
  std::uint64_t attempts;
  double backoff;
  double max_backoff;
};

chain attach_map(const std::string& name, const std::string& arguments, const chain& source,
                 nb::handle function, const map_settings& given) {
  detail::element_work work =
      python_work(user_function(function), &keep_result, result_types_of(function));
  if (given.attempts != 1) {
    detail::element_work one_call;
    one_call.awaited = [work, keyed = given.seed.has_value()](detail::run& in, detail::run& out,
                                                              std::uint64_t key,
                                                              detail::call_gate& gate) {
      const auto with_key = [](const detail::element_work& calls, detail::run& from,
                               detail::run& to, std::optional<std::uint64_t> kept,
                               detail::call_gate& its) -> task<void> {
        const std::uint64_t* const keys = kept ? &*kept : nullptr;
        co_await calls.awaited_run(from, to, 1, keys, its);
      };
      return with_key(work, in, out, keyed ? std::optional(key) : std::nullopt, gate);
    };
    work = detail::with_retries(std::move(one_call), &copy_apart,
                                {.attempts = given.attempts,
                                 .backoff = from_seconds(given.backoff),
                                 .max_backoff = from_seconds(given.max_backoff),
                                 .retry_if = &may_be_retried});
  }
  detail::stage_recipe made = detail::map_recipe(
      name, detail::recipe_of(source.items()), detail::run_type_of<item>, std::move(work),
      given.seed ? detail::map_key::random : detail::map_key::none,
      {given.parallel,
       given.window.value_or(automatic),
       given.ordered,
       given.seed.value_or(0),
       {},
       arguments});
  made.stepwise = made.stepwise || given.attempts != 1;
  made.advice = "call it on whole batches, or give it parallel= if it waits or releases the GIL";
  return {detail::share(std::move(made)), element_kind::items};
}

chain attach_filter(const chain& source, nb::handle predicate, bool stops) {
  const auto passes = [](const judged& each) { return each.number != 0; };
  const reader<judged> answers = judged_by(source, predicate, stops);
  return without_answers(
      stops ? answers | detail::filter_adaptor<detail::on_false::stop>("take_while", passes)
            : answers | levada::filter(passes),
      source);
}

chain attach_distinct(const chain& source, nb::handle key) {
  const result_rule keep_key = [](call_context& /*context*/, nb::handle result, item& given,
                                  detail::run& out) {
    out.emplace<judged>(
        judged{.element = std::move(given), .key = string_of(support("key_bytes")(result))});
    return true;
  };
  return without_answers(hidden_calls<judged>(source, key, keep_key) |
                             levada::distinct([](const judged& each) { return each.key; }),
                         source);
}

// Stages that replace an element by several.

bool keep_parts(call_context& context, nb::handle result, item& given, detail::run& out) {
  const nb::object parts = support("parts_of")(result);
  if (!PyList_Check(parts.ptr())) {
    return keep_result(context, parts, given, out);
  }
  const item* const origin = given.get_if<record>() != nullptr ? &given : nullptr;
  item_group group;
  for (const nb::handle each : parts) {
    group.parts.push_back(context.from_python(each, origin));
  }
  out.emplace<item>(item{std::move(group)});
  return true;
}

template <bool PassesOthers>
void split_item(detail::run& in, detail::run& parts) {
  item& whole = in.view<item>().front();
  if (const auto* const batch = whole.get_if<record_batch>()) {
    for (record& row : batch->to_records()) {
      parts.emplace<item>(item{std::move(row)});
    }
  } else if (auto* const group = whole.get_if<item_group>()) {
    for (item& each : group->parts) {
      parts.emplace<item>(std::move(each));
    }
  } else if (PassesOthers) {
    parts.emplace<item>(std::move(whole));
  } else {
    throw usage_error(std::string("unbatch and flat_map need batches or lists, but got ") +
                      whole.what());
  }
}

chain split_items(const char* name, const reader<item>& source, detail::splitter split) {
  return {detail::split_recipe(name, detail::recipe_of(source), detail::run_type_of<item>, split),
          element_kind::items};
}

chain attach_unbatch(const chain& source, nb::handle identity) {
  if (source.kind != element_kind::items) {
    return source.batches("unbatch") | levada::unbatch();
  }
  const auto is_held = [](const item& each) { return each.get_if<held>() != nullptr; };
  return split_items("unbatch", hidden_calls<item>(source, identity, &keep_parts, {}, is_held),
                     &split_item<false>);
}

/// The first group of records decides the types of a whole write, so its checkpoints keep them.
struct earlier_types {
  schema layout;

  [[nodiscard]] std::string save() const { return layout.to_string(); }
  static earlier_types load(std::string_view saved) {
    return {saved.empty() ? schema() : schema::parse(saved)};
  }
};

/// The records that a writer gets. `encode` turns a record's objects into JSON.
chain for_writer(const chain& source, const std::string& writer, nb::handle encode,
                 bool needs_one_schema) {
  if (source.kind != element_kind::items) {
    return source.kind == element_kind::records ? source
                                                : source.batches(writer) | levada::unbatch();
  }
  const auto has_objects = [](const item& each) {
    const auto* const row = each.get_if<record>();
    return row != nullptr && !row->schema().empty() && row->schema().data()->has_objects;
  };
  const chain rows = split_items("unbatch", source.items(), &split_item<true>);
  const auto line_as_record = [](item&& each) {
    const auto* const line = each.get_if<item_string>();
    return line != nullptr ? item{record().set("text", line->bytes)} : std::move(each);
  };
  const reader<record> records =
      chain(converted(hidden_calls<item>(rows, encode, &keep_result, {}, has_objects),
                      line_as_record))
          .records(writer);
  if (!needs_one_schema) {
    return records;
  }
  const auto unify = [](earlier_types& earlier, std::vector<record>&& group) {
    record_batch batch = unified_batch(group, earlier.layout);
    earlier.layout = batch.schema();
    return batch;
  };
  const auto gather = [](detail::run& from, std::size_t count, detail::run& out) {
    const std::span<record> group = from.view<record>().first(count);
    out.emplace<std::vector<record>>(std::move_iterator(group.begin()),
                                     std::move_iterator(group.end()));
  };
  const auto groups = detail::reader_of<std::vector<record>>(detail::batch_recipe(
      detail::recipe_of(records), detail::run_type_of<std::vector<record>>, gather, 1024, {}));
  return groups | levada::scan(earlier_types(), unify, {.save_state = true}) | levada::unbatch();
}

// Stages whose function makes readers.

/// The recipe of the `Reader` that a function has made. It keeps that reader, and so its functions.
detail::shared_recipe inner_recipe(call_context& context, nb::handle result, element_kind kind) {
  const nb::object found = call(context.box.attr("adopt"), result);
  const auto owner = std::make_shared<std::pair<detail::shared_recipe, held>>(
      nb::cast<const chain&>(found[0]).as(kind, "shard_lanes, like its lane 0,").recipe,
      held(found[1]));
  return {owner, owner->first.get()};
}

detail::shared_recipe readers_by(const chain& source, nb::handle function) {
  const result_rule keep_reader = [](call_context& context, nb::handle result, item& /*given*/,
                                     detail::run& out) {
    out.emplace<reader<item>>(
        detail::reader_of<item>(inner_recipe(context, result, element_kind::items)));
    return true;
  };
  return detail::recipe_of(hidden_calls<reader<item>>(source, function, keep_reader));
}

chain attach_interleave(const chain& source, nb::handle function, std::uint64_t cycle,
                        std::uint64_t block) {
  return {detail::interleave_recipe(readers_by(source, function), detail::run_type_of<item>,
                                    &detail::unwrap_reader<reader<item>>, {cycle, block}),
          element_kind::items};
}

chain attach_flat_map(const chain& source, nb::handle function, bool readers) {
  if (readers) {
    return {detail::flatten_recipe(readers_by(source, function), detail::run_type_of<item>,
                                   &detail::unwrap_reader<reader<item>>),
            element_kind::items};
  }
  return split_items("flat_map",
                     hidden_calls<item>(source, function, &keep_parts, result_types_of(function)),
                     &split_item<false>);
}

task<detail::shared_recipe> make_lane(user_function lane, int index, element_kind kind,
                                      held session) {
  const auto made = std::make_shared<detail::shared_recipe>();
  task<void> making = call_once(
      std::move(lane), std::move(session),
      [index](call_context& context) { return call(context.function, nb::int_(index)); },
      [made, kind](call_context& context, nb::handle result) {
        *made = inner_recipe(context, result, kind);
      });
  co_await std::move(making);
  co_return *made;
}

chain join_lanes(std::uint64_t count, const chain& first, nb::handle function, std::uint64_t rank,
                 std::uint64_t world) {
  return first.with(detail::shard_lanes_recipe(
      count, [recipe = first.recipe](int /*index*/, int /*count*/) { return recipe; }, rank, world,
      [lane = user_function(function), kind = first.kind](int index, detail::call_gate& gate) {
        return make_lane(lane, index, kind, session_of(gate));
      }));
}

// Stages that go by the lengths of elements.

reader<judged> measured(const chain& source, nb::handle length) {
  return hidden_calls<judged>(
      source, length,
      [](call_context& /*context*/, nb::handle result, item& given, detail::run& out) {
        const auto number =
            nb::cast<std::uint64_t>(support("count")("an element's length", result));
        out.emplace<judged>(judged{.element = std::move(given), .number = number});
        return true;
      });
}

detail::measured_elements judged_lengths() {
  return {detail::lengths_by<judged>(
              detail::share_function([](const judged& each) { return each.number; })),
          &detail::run_type_of<item>, [](detail::run& from, std::size_t count, detail::run& out) {
            std::vector<item> parts;
            for (judged& each : from.view<judged>().first(count)) {
              parts.push_back(std::move(each.element));
            }
            out.emplace<item>(batch_of_items(parts));
          }};
}

/// `length` is a column's name or a function. `make` takes a recipe and its `measured_elements`.
template <class Make>
chain batch_by_length(const chain& source, nb::handle length, Make make) {
  if (!PyUnicode_Check(length.ptr())) {
    return {make(detail::recipe_of(measured(source, length)), judged_lengths()),
            element_kind::items};
  }
  detail::measured_elements by_column =
      detail::measure_by<record>(detail::share_length(string_of(length)));
  const detail::shared_recipe records = detail::recipe_of(source.records("a length by column"));
  if (source.kind == element_kind::records) {
    return {make(records, std::move(by_column)), element_kind::batches};
  }
  by_column.output = &detail::run_type_of<item>;
  by_column.gather = [](detail::run& from, std::size_t count, detail::run& out) {
    out.emplace<item>(item{unified_batch(from.view<record>().first(count))});
  };
  return {make(records, std::move(by_column)), element_kind::items};
}

chain join_by_mix(const std::vector<chain>& given, std::vector<double> weights, nb::handle length,
                  std::uint64_t seed, std::uint8_t until, bool weights_may_change) {
  const mix_options options{seed, static_cast<mix_until>(until), weights_may_change};
  const std::vector<chain> sources = of_one_kind(given);
  const chain& first = sources.at(0);
  if (length.is_none()) {
    return first.with(
        detail::mix_recipe(recipes_of(sources), *first.recipe->type, std::move(weights), options));
  }
  if (PyUnicode_Check(length.ptr())) {
    std::vector<reader<record>> records;
    for (const chain& each : sources) {
      records.push_back(each.records("a length by column"));
    }
    return chain(levada::mix(records, std::move(weights), string_of(length), options))
        .as(first.kind, "mix");
  }
  std::vector<reader<judged>> with_lengths;
  for (const chain& each : sources) {
    with_lengths.push_back(measured(each, length));
  }
  return without_answers(levada::mix(
                             with_lengths, std::move(weights),
                             [](const judged& each) { return each.number; }, options),
                         first);
}

chain attach_skip_errors(const chain& source, nb::handle report, std::optional<std::uint64_t> limit,
                         bool only_data_errors) {
  const skip_errors_options options{limit.value_or(automatic), only_data_errors};
  if (report.is_none()) {
    return source.with(
        detail::skip_errors_recipe(source.recipe, &detail::report_on_standard_error, options));
  }
  const auto tell = [function = user_function(report)](std::exception_ptr failure,
                                                       detail::call_gate& gate) {
    return call_once(function, session_of(gate), [failure](call_context& context) {
      return call(context.function, exception_of(failure));
    });
  };
  return source.with(detail::skip_errors_awaited_recipe(source.recipe, tell, options));
}

}  // namespace

reader<judged> judged_by(const chain& source, nb::handle predicate, bool stops) {
  return hidden_calls<judged>(
      source, predicate,
      [stops](call_context& /*context*/, nb::handle result, item& given, detail::run& out) {
        const bool holds = is_true(result);
        out.emplace<judged>(judged{.element = std::move(given), .number = holds ? 1U : 0U});
        return holds || !stops;
      });
}

chain without_answers(const reader<judged>& source, const chain& model) {
  return chain(converted(source, [](judged&& each) { return std::move(each.element); }))
      .as(model.kind, "");
}

result_types result_types_of(nb::handle box) {
  const nb::object given = box.attr("schema");
  result_types types{.given = given.is_none() ? schema() : schema::parse(string_of(given)),
                     .usual = {}};
  const nb::object sample = box.attr("sample");
  for (const nb::handle name : sample) {
    const nb::object entries = sample[name];
    // A later number of Python's must not be rounded to a sample's narrow type.
    const column_type type = type_of_entries(entries, nullptr);
    if (!detail::is_number(type.element()) || detail::width_of(type.element()) == 8 ||
        type.element() == dtype::boolean || type.depth() != 0) {
      types.usual = types.usual.with({string_of(name), type});
    }
  }
  return types;
}

bool is_true(nb::handle value) {
  const int truth = into_python([&] { return PyObject_IsTrue(value.ptr()); });
  if (truth < 0) {
    throw nb::python_error();
  }
  return truth != 0;
}

void bind_function_stages(nb::module_& module) {
  using count = std::uint64_t;
  using numbers = std::vector<std::int64_t>;
  module.def("indices", [](count size) -> chain { return items_of(detail::hidden_indices(size)); });
  module.def("map",
             [](nb::handle name, nb::handle arguments, const chain& source, nb::handle function,
                count parallel, std::optional<count> window, bool ordered,
                std::optional<count> seed, count attempts, double backoff, double max_backoff) {
               return attach_map(string_of(name), string_of(arguments), source, function,
                                 {parallel, window, ordered, seed, attempts, backoff, max_backoff});
             });
  module.def("filter", &attach_filter);
  module.def("distinct", &attach_distinct);
  module.def("unbatch", &attach_unbatch);
  module.def("flat_map", &attach_flat_map);
  module.def("for_writer", &for_writer);
  module.def("interleave", &attach_interleave);
  module.def("shard_lanes", &join_lanes);
  module.def("batch_by_tokens", [](const chain& source, nb::handle length, count budget) {
    return batch_by_length(source, length, [&](const auto& input, detail::measured_elements each) {
      return detail::token_batch_recipe(input, std::move(each), budget);
    });
  });
  module.def("bucket_by_length", [](const chain& source, nb::handle length,
                                    const numbers& boundaries, const numbers& sizes,
                                    bool drop_remainder) {
    return batch_by_length(source, length, [&](const auto& input, detail::measured_elements each) {
      return detail::bucket_recipe(input, std::move(each), boundaries, sizes, {drop_remainder});
    });
  });
  using namespace nb::literals;
  module.def("mix", &join_by_mix, "sources"_a, "weights"_a, "length"_a.none(), "seed"_a, "until"_a,
             "weights_may_change"_a);
  module.def("skip_errors", &attach_skip_errors, "source"_a, "report"_a.none(), "limit"_a.none(),
             "only_data_errors"_a);
}

}  // namespace levada::python
