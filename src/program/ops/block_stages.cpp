// The stages whose function is a block.

#include <optional>
#include <utility>

#include <fmt/format.h>

#include <levada/stages/filter.hpp>
#include <levada/stages/flat_map.hpp>
#include <levada/stages/interleave.hpp>
#include <levada/stages/shard_lanes.hpp>
#include <levada/stages/take_while.hpp>

#include "program/ops/closure.hpp"
#include "program/ops/declare.hpp"
#include "program/running/readers.hpp"

namespace levada::detail::programs {
namespace {

template <class Input, class Output>
struct called_block {
  Output operator()(Input&& element) const {
    program_value given(std::move(element));
    return body.result_as<Output>(body.call(given));
  }

  closure body;
};

template <class Input, class Output>
struct awaited_block {
  task<Output> operator()(Input element) const {
    auto running = body.run(std::move(element));
    program_value result = co_await std::move(running);
    co_return body.result_as<Output>(std::move(result));
  }

  closure body;
};

/// `source | stage(function)`, where the function is the block and gives an `Output`.
template <class Output, class Stage>
program_value attach_block(const program_value& source, const closure& body, Stage stage) {
  return with_reader(source, [&]<class Input>(const reader<Input>& typed) -> program_value {
    if (body.awaits()) {
      return typed | stage(awaited_block<Input, Output>{body});
    }
    return typed | stage(called_block<Input, Output>{body});
  });
}

program_value attach_block_map(op_call& call) {
  const closure body(call);
  const retry_options options{.parallel = count_in(call, "parallel"),
                              .window = count_in(call, "window"),
                              .ordered = flag_in(call, "ordered"),
                              .attempts = count_in(call, "attempts"),
                              .backoff = milliseconds_in(call, "backoff_ms")};
  const auto stage = [&](auto function) { return levada::map(std::move(function), options); };
  return body.gives(program_type::batch, elements_of(call.input().type()))
             ? attach_block<record_batch>(call.input(), body, stage)
             : attach_block<record>(call.input(), body, stage);
}

template <class Stage>
program_value attach_flattening(const op_call& call, Stage stage) {
  const closure body(call);
  return body.gives(program_type::batch_reader, program_type::record_reader)
             ? attach_block<reader<record_batch>>(call.input(), body, stage)
             : attach_block<reader<record>>(call.input(), body, stage);
}

/// Lends an element to a block that only reads it. The stage's element is no const object, and
/// nothing else sees it meanwhile.
template <class T>
class loan {
 public:
  explicit loan(const T& element) noexcept
      : owner_(const_cast<T&>(element)), lent_(std::move(owner_)) {}
  loan(const loan&) = delete;
  loan& operator=(const loan&) = delete;
  ~loan() { owner_ = std::move(lent_).template as<T>(); }

  [[nodiscard]] program_value& value() noexcept { return lent_; }

 private:
  T& owner_;
  program_value lent_;
};

/// An element if the block holds for it.
template <class T>
struct awaited_test {
  task<std::optional<T>> operator()(T element) const {
    auto running = body.run(element);
    program_value result = co_await std::move(running);
    co_return body.result_as<bool>(std::move(result)) ? std::optional<T>(std::move(element))
                                                      : std::nullopt;
  }

  closure body;
};

template <class T>
T passed_element(std::optional<T>&& element) {
  return std::move(*element);
}

template <class Stage>
program_value attach_test(const op_call& call, Stage stage) {
  const closure body(call);
  return with_reader(call.input(), [&]<class T>(const reader<T>& typed) {
    if (body.awaits()) {
      return typed | levada::map(awaited_test<T>{body}) |
             stage([](const std::optional<T>& element) { return element.has_value(); }) |
             levada::map(&passed_element<T>);
    }
    return typed | stage([body](const T& element) {
             if constexpr (std::same_as<T, record>) {
               if (const std::optional<bool> answer = body.answer_for(element)) {
                 return *answer;
               }
             }
             loan<T> lent(element);
             return body.result_as<bool>(body.call(lent.value()));
           });
  });
}

template <class T>
program_value lanes_of_block(const closure& body, natural count, process_rank mine) {
  const auto lane = [body](int index, int lanes) {
    program_value given(
        record().set("index", std::int64_t{index}).set("count", std::int64_t{lanes}));
    return body.result_as<reader<T>>(body.call(given));
  };
  return levada::shard_lanes(count, lane, mine.rank, mine.world);
}

program_value make_lanes(op_call& call) {
  const closure body(call);
  if (body.awaits()) {
    throw usage_error("the block must have no loop, no branch and no op that waits, but has one");
  }
  const std::optional<process_rank> given = rank_in(call);
  const process_rank mine = given ? *given : rank_from_environment();
  return body.gives(program_type::batch_reader, program_type::record_reader)
             ? lanes_of_block<record_batch>(body, count_in(call, "count"), mine)
             : lanes_of_block<record>(body, count_in(call, "count"), mine);
}

void add_lanes(op_table& table) {
  using enum attribute_type;
  // The stage names its own rank, so the digest of its block is the same on all.
  table.add(
      {.declared =
           {"shard_lanes",
            "Reads this rank's share of a fixed number of readers, one element of each in turn.",
            {needed("body", block, "Takes a record of index and count, and gives a reader"),
             needed("count", count, "The number of lanes; world must divide it"),
             tuning({"rank", count, "Without this and world, they are the launcher's"}),
             tuning({"world", count, "The number of ranks"})},
            program_type::none,
            program_type::reader},
       .plain = make_lanes,
       .infer = [](const static_call& call, facts& output) { output.type = call.site.block_gives; },
       .block_gives = program_type::reader,
       .block_takes = program_type::record,
       .finds_files = true,
       .shows = op_shows::by_a_digest});
}

void add_block_stage(op_table& table, op_declaration declared, program_type block_gives,
                     op_function attach) {
  declared.input = declared.output = program_type::reader;
  const auto infer = [](const static_call& call, facts& output) {
    const program_type gives = call.site.block_gives;
    if (overlap(call.site.entry->block_gives, program_type::reader)) {
      output.type =
          gives == program_type::batch ? program_type::record_reader : gives & program_type::reader;
    } else if (gives != program_type::boolean) {
      output.type = readers_of(gives);
    }
    attach_early(columns_are::kept)(call, output);
  };
  table.add({.declared = std::move(declared),
             .plain = std::move(attach),
             .infer = infer,
             .block_gives = block_gives,
             .shows = op_shows::by_a_digest});
}

}  // namespace

void add_block_stage_ops(op_table& table) {
  using enum attribute_type;
  table.heading = "Stages with a block";
  const auto test = needed("body", block, "Takes an element, and gives a boolean");
  add_block_stage(
      table,
      {"map",
       "Replaces each element by what a block gives.",
       {needed("body", block, "Takes an element, and gives a record or a batch"),
        tuning({"parallel", count, "Elements at once", 1}),
        tuning({"window", count, "The most elements under way or finished"}),
        {"ordered", attribute_type::flag, "False gives results as they finish", true},
        tuning({"attempts", count, "The most calls for an element whose block fails", 1}),
        tuning({"backoff_ms", count, "The wait after the first failure; it doubles after each",
                100})}},
      program_type::element, attach_block_map);
  add_block_stage(table, {"filter", "Keeps the elements for which a block holds.", {test}},
                  program_type::boolean, [](op_call& call) {
                    return attach_test(call, [](auto keep) { return levada::filter(keep); });
                  });
  add_block_stage(
      table,
      {"take_while", "Ends before the first element for which a block fails to hold.", {test}},
      program_type::boolean, [](op_call& call) {
        return attach_test(call, [](auto keep) { return levada::take_while(keep); });
      });
  add_block_stage(table,
                  {"flat_map",
                   "Replaces each element by the elements that a block gives.",
                   {needed("body", block, "Takes an element, and gives a reader or a batch")}},
                  program_type::reader | program_type::batch, [](op_call& call) {
                    return attach_flattening(call,
                                             [](auto open) { return levada::flat_map(open); });
                  });
  add_block_stage(table,
                  {"interleave",
                   "Makes a reader of each element, and reads several of them in turn.",
                   {needed("body", block, "Takes an element, and gives a reader"),
                    {"cycle", count, "The readers that are open at once", 4},
                    {"block", count, "The elements that each gives in its turn", 1}}},
                  program_type::reader, [](op_call& call) {
                    const interleave_options options{count_in(call, "cycle"),
                                                     count_in(call, "block")};
                    return attach_flattening(
                        call, [&](auto open) { return levada::interleave(open, options); });
                  });
  add_lanes(table);
}

}  // namespace levada::detail::programs
