// The stages of one input that need no function.

#include <utility>

#include <levada/base/rank.hpp>
#include <levada/stages/batch.hpp>
#include <levada/stages/cache.hpp>
#include <levada/stages/distinct.hpp>
#include <levada/stages/enumerate.hpp>
#include <levada/stages/permute.hpp>
#include <levada/stages/prefetch.hpp>
#include <levada/stages/range.hpp>
#include <levada/stages/repeat.hpp>
#include <levada/stages/shard.hpp>
#include <levada/stages/shuffle.hpp>
#include <levada/stages/skip.hpp>
#include <levada/stages/skip_errors.hpp>
#include <levada/stages/split_by.hpp>
#include <levada/stages/take.hpp>
#include <levada/stages/throttle.hpp>
#include <levada/stages/unbatch.hpp>
#include <levada/stages/window.hpp>

#include "program/ops/declare.hpp"
#include "program/running/readers.hpp"

namespace levada::detail::programs {
namespace {

program_value make_range(op_call& call) {
  const auto to_record = [name = text_in(call, "column")](std::int64_t number) {
    return record().set(name, number);
  };
  return levada::range(call["first"].as<std::int64_t>(), call["end"].as<std::int64_t>(),
                       call["step"].as<std::int64_t>()) |
         levada::map(to_record);
}

program_value attach_enumerate(op_call& call) {
  const auto add_number = [name = text_in(call, "column")](std::pair<std::int64_t, record>&& each) {
    return std::move(each.second).set(name, each.first);
  };
  return call.input().as<reader<record>>() | levada::enumerate() | levada::map(add_number);
}

program_value attach_shard(op_call& call) {
  const shard_options options{
      static_cast<last_round>(choice_in(call, "last_round", {"keep", "drop", "pad"}))};
  const std::optional<process_rank> given = rank_in(call);
  const process_rank mine = given ? *given : rank_from_environment();
  return attach(call.input(), levada::shard(mine.rank, mine.world, options));
}

program_value attach_split_by(op_call& call) {
  const split_by_options options{call["from"].number(), call["to"].number(),
                                 count_in(call, "seed")};
  return call.input().as<reader<record>>() |
         levada::split_by(items_in<std::string>(call, "columns"), options);
}

void add_ordering_ops(op_table& table) {
  using enum attribute_type;
  const attribute_declaration reshuffle{"reshuffle", attribute_type::flag,
                                        "False gives the same order in every epoch", true};
  add_stage(table,
            {"shuffle",
             "Draws each element at random from a sliding buffer.",
             {needed("size", count, "The elements in the buffer"), seed_attribute(), reshuffle}},
            [](op_call& call) {
              return attach(call.input(),
                            levada::shuffle(count_in(call, "size"),
                                            {count_in(call, "seed"), flag_in(call, "reshuffle")}));
            });
  add_stage(table,
            {"permute",
             "Shuffles an indexed reader exactly, in constant memory.",
             {seed_attribute(), reshuffle}},
            [](op_call& call) {
              return attach(call.input(),
                            levada::permute({count_in(call, "seed"), flag_in(call, "reshuffle")}));
            });
  add_stage(
      table,
      {"repeat",
       "Reads its input several times, with other random numbers in each pass.",
       {{"passes", count, "Without it, there is no end"}}},
      [](op_call& call) { return attach(call.input(), levada::repeat(count_in(call, "passes"))); });
  add_stage(
      table, {"take", "Keeps the first elements.", {needed("count", count, "How many")}},
      [](op_call& call) { return attach(call.input(), levada::take(count_in(call, "count"))); });
  add_stage(
      table, {"skip", "Drops the first elements.", {needed("count", count, "How many")}},
      [](op_call& call) { return attach(call.input(), levada::skip(count_in(call, "count"))); });
  add_stage(table,
            {"shard",
             "Keeps one rank's share of the elements.",
             {{"rank", count, "Without this and world, they are the launcher's"},
              {"world", count, "The number of ranks"},
              {"last_round", text, "What becomes of a short one: keep, drop or pad", "keep"}}},
            attach_shard);
  add_stage(table,
            {"split_by",
             "Keeps a share of the records by a hash of their values, the same in every epoch.",
             {needed("columns", texts, "Those that give each record a point from 0 up to 1"),
              {"from", number, "The first point that is kept", 0.0},
              {"to", number, "The first point after those", 1.0},
              {"seed", count, "Another gives another split", 0}},
             program_type::record_reader,
             program_type::record_reader},
            attach_split_by);
}

void add_grouping_ops(op_table& table) {
  using enum attribute_type;
  const auto records = program_type::record_reader;
  const auto batches = program_type::batch_reader;
  add_stage(
      table,
      {"batch",
       "Groups records into batches.",
       {needed("size", count, "The records in a batch"),
        off_by_default("drop_remainder", "Leaves out a last batch that is short"),
        {"timeout_ms", count, "Gives a short batch once its first record has waited so long"}},
       records,
       batches},
      [](op_call& call) {
        batch_options options{.drop_remainder = flag_in(call, "drop_remainder")};
        if (count_in(call, "timeout_ms") != automatic) {
          options.timeout = milliseconds_in(call, "timeout_ms");
        }
        return call.input().as<reader<record>>() | levada::batch(count_in(call, "size"), options);
      });
  add_stage(
      table, {"unbatch", "Gives the records of each batch.", {}, batches, records},
      [](op_call& call) { return call.input().as<reader<record_batch>>() | levada::unbatch(); });
  add_stage(table,
            {"window",
             "Gives sliding windows of records, each as a batch.",
             {needed("size", count, "The records in a window"),
              {"shift", count, "From one window's start to the next; by default the size"},
              {"stride", count, "From one record of a window to the next", 1},
              off_by_default("drop_remainder", "Leaves out the short windows at the end")},
             records,
             batches},
            [](op_call& call) {
              return call.input().as<reader<record>>() |
                     levada::window(count_in(call, "size"),
                                    {count_in(call, "shift"), count_in(call, "stride"),
                                     flag_in(call, "drop_remainder")});
            });
}

}  // namespace

void add_stage_ops(op_table& table) {
  using enum attribute_type;
  table.heading = "Stages";
  add_stage(table,
            {"range",
             "Gives a record for each integer from first up to but without end.",
             {needed("end", integer, "Where it stops"),
              {"first", integer, "Where it starts", 0},
              {"step", integer, "It may be negative", 1},
              {"column", text, "The records' one column", "value"}},
             program_type::none,
             program_type::record_reader},
            make_range, columns_are::changed, op_shows::by_a_digest);
  add_ordering_ops(table);
  add_grouping_ops(table);
  add_stage(table,
            {"enumerate",
             "Adds each record's number, from 0.",
             {{"column", text, "The column for it", "index"}},
             program_type::record_reader,
             program_type::record_reader},
            attach_enumerate, columns_are::changed, op_shows::by_a_digest);
  add_stage(
      table,
      {"prefetch",
       "Runs its input on another task, ahead of what follows.",
       {tuning({"count", count, "How many elements ahead", 2})}},
      [](op_call& call) { return attach(call.input(), levada::prefetch(count_in(call, "count"))); },
      columns_are::kept, op_shows::as_its_input);
  add_stage(
      table,
      {"throttle",
       "Hands on at most so many elements in any period.",
       {tuning(needed("count", count, "How many")),
        tuning({"period_ms", count, "The period", 1000})}},
      [](op_call& call) {
        return attach(call.input(), levada::throttle(count_in(call, "count"),
                                                     milliseconds_in(call, "period_ms")));
      },
      columns_are::kept, op_shows::as_its_input);
  add_stage(table,
            {"distinct",
             "Keeps the first record for each key.",
             {{"columns", texts, "Those that make the key; by default all"}},
             program_type::record_reader,
             program_type::record_reader},
            [](op_call& call) {
              const auto& records = call.input().as<reader<record>>();
              return call["columns"].is(program_type::null)
                         ? records | levada::distinct()
                         : records | levada::distinct(items_in<std::string>(call, "columns"));
            });
  add_stage(table,
            {"cache", "Keeps the first whole pass in memory, and serves later ones from there."},
            [](op_call& call) { return attach(call.input(), levada::cache()); });
  add_stage(table,
            {"skip_errors",
             "Drops each element that failed before it, with a line on standard error.",
             {tuning({"limit", count, "The most to drop in a pass"}),
              tuning(off_by_default("only_data_errors",
                                    "Drops only records that are malformed or do not fit"))}},
            [](op_call& call) {
              const skip_errors_options options{
                  .limit = count_in(call, "limit"),
                  .only_data_errors = flag_in(call, "only_data_errors")};
              return attach(call.input(), levada::skip_errors(options));
            });
}

}  // namespace levada::detail::programs
