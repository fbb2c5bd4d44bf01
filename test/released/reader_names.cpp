// Readers, streams, stages and files.

#include "released/names.hpp"

namespace user {

using number = std::int64_t;
using number_reader = levada::reader<number>;
using record_reader = levada::reader<levada::record>;

static_assert(std::same_as<number_reader::value_type, levada::stream<number>::value_type>);
static_assert(std::ranges::input_range<levada::blocking_stream<number>>);

number same(number n) { return n; }
bool is_odd(number n) { return n % 2 != 0; }
number add(number sum, number n) { return sum + n; }
void step_all(std::span<number> /*circulating*/) {}
void report(const std::exception& /*failure*/) {}
number_reader up_to(number n) { return levada::range(n); }
levada::task<number> drawn(number n, levada::random_generator& /*random*/) { co_return n; }
levada::async_generator<number> zeros() { co_yield 0; }
levada::async_generator<number> own_stage(levada::stream<number>& /*input*/) { co_yield 0; }

levada::task<void> streams(number_reader source, levada::sender<number> tx,
                           levada::trace timeline) {
  const levada::open_options options{.epoch = 1,
                                     .from = levada::checkpoint::parse(""),
                                     .memory_limit = 1'000'000,
                                     .trace = &timeline};
  levada::stream<number> open = source.open(options);
  are<std::optional<number>>(co_await open.next());
  use(source.size(), open.checkpoint().to_string(), open.checkpoint().epoch());
  open.drain();
  co_await open.close();

  const levada::stream_stats stats = open.stats();
  const levada::stage_stats& stage = stats.stages[stats.bottleneck];
  use(stats.advice, stats.peak_bytes, stats.to_string(), stage.name, stage.elements, stage.errors,
      stage.busy, stage.starved, stage.blocked, stage.parallel, stage.queue_fill);
  std::cout << stats;
  are<double>(stats.usable_cores);

  are<levada::task<std::vector<number>>>(levada::collect(source), levada::collect(open),
                                         levada::collect(source.open()));
  are<levada::task<void>>(levada::for_each(source, &same), levada::for_each(open, &same),
                          levada::for_each(source.open(), &same), levada::to_channel(source, tx),
                          levada::to_channel(open, tx), levada::to_channel(source.open(), tx));
}

void ranges(levada::runtime& runner, const number_reader& source) {
  levada::blocking_stream<number> open = runner.iterate(source, {.epoch = 1});
  for (const number each : open) {
    use(each, open.next(), open.checkpoint(), open.stats());
  }
  open.drain();
  open.close();
}

void stages(const number_reader& in, levada::receiver<number> rx) {
  using namespace levada;
  are<number_reader>(range(3), range(1, 9, 2), from(std::vector<number>()), from({number{1}}),
                     from(std::array<number, 1>()), indexed(3, &same, {.parallel = 2}),
                     generate(&zeros), from_channel(std::move(rx)));
  are<number_reader>(
      in |
          map(&drawn, map_options{.parallel = automatic, .window = 8, .ordered = false, .seed = 1}),
      in | filter(&is_odd), in | flat_map(&up_to), in | scan(number{0}, &add), in | take(1),
      in | take_while(&is_odd), in | skip(1), in | transform(&own_stage), in | cache(),
      in | shuffle(8, shuffle_options{.seed = 1}), in | permute(permute_options{.seed = 1}),
      in | repeat(), in | repeat(2), in | prefetch(2), in | shard(),
      in | shard(0, 2, shard_options{.last_round = last_round::keep}),
      in | interleave(&up_to, interleave_options{.cycle = 2, .block = 2}),
      in | skip_errors(skip_errors_options{.limit = 3}), in | skip_errors(&report),
      in | loop(&step_all, &is_odd, loop_options{.in_flight = 2, .window = 4}), concat(in, in),
      concat(std::vector{in}), mix(std::vector{in}, {1}),
      mix({in, in}, {1, 2}, mix_options{.seed = 1, .until = mix_until::first_exhausted}),
      in | batch(2) | unbatch());
  are<reader<std::vector<number>>>(
      in | batch(2, batch_options{.drop_remainder = true, .timeout = 1ms}),
      in | window(3, window_options{.shift = 1, .stride = 1, .drop_remainder = true}),
      in | batch_by_tokens(&same, 8),
      in | bucket_by_length(&same, {3}, {2}, bucket_options{.drop_remainder = true}));
  are<reader<std::pair<number, number>>>(in | enumerate());
  are<reader<std::tuple<number, number>>>(zip(in, in, zip_options{.shortest = true}),
                                          zip(zip_options(), in, in));
  use(zip(in, in, in), zip(in, in, in, in), last_round::drop, last_round::pad,
      mix_until::last_exhausted);
}

struct cursor {
  [[nodiscard]] std::string save() const { return ""; }
  static cursor load(std::string_view /*saved*/) { return {}; }
};
levada::async_generator<number> after(cursor& /*at*/) { co_yield 0; }
levada::task<std::vector<number>> gathered(number_reader in) {
  return levada::collect(std::move(in));
}

void service_stages(const number_reader& in, const record_reader& rows,
                    levada::stream<number> open) {
  using namespace levada;
  const retry_options retries{.parallel = 2,
                              .window = 8,
                              .ordered = false,
                              .seed = 1,
                              .name = "call",
                              .arguments = "model 2",
                              .attempts = 5,
                              .backoff = 1ms,
                              .max_backoff = 1s,
                              .retry_if = [](const std::exception& /*failure*/) { return true; }};
  are<number_reader>(generate(cursor(), &after),
                     in | scan(number{0}, &add, scan_options{.save_state = true}),
                     in | map(&same, retries), in | map(&same, {.parallel = 2, .attempts = 2}),
                     in | throttle(100, 1s), merge(in, in), merge(std::vector{in}), in | distinct(),
                     in | distinct(&is_odd));
  are<record_reader>(rows | distinct("a"), rows | distinct({"a", "b"}));
  are<task<number>>(reduce(in, number{0}, &add), reduce(open, number{0}, &add),
                    reduce(in.open(), number{0}, &add));
  are<task<std::tuple<std::vector<number>, std::vector<number>>>>(
      tee(in, &gathered, &gathered), tee(open, &gathered, &gathered),
      tee(in.open(), &gathered, &gathered));
  const for_each_options acknowledged{.checkpoint = "a",
                                      .save_interval = 1s,
                                      .drain_on_signals = true,
                                      .memory_limit = max_state_bytes};
  are<task<void>>(for_each(in, &same, acknowledged));
}

void record_stages(const record_reader& in) {
  using namespace levada;
  are<reader<record_batch>>(in | batch(2) | pad() | pad("x", {.value = 1}), in | window(2),
                            in | batch_by_tokens("x", 8), in | bucket_by_length("x", {3}, {2, 1}));
  are<record_reader>(
      in | pack("x", 8, pack_options{.open_rows = 2, .too_long = too_long::split, .value = 1}),
      in | chunk({"x", "y"}, 8, chunk_options{.pad_remainder = true, .value = 1}));
  use(too_long::error, too_long::truncate);
}

/// Every file reader's options end with these, in this order.
#define LEVADA_FILE_OPTIONS                                                                  \
  .cycle = 2, .indexed = true, .index_file = "index", .direct = true, .max_record_bytes = 9, \
  .max_window_bytes = 9

void reading(const levada::schema& layout, const std::vector<std::string>& names) {
  using namespace levada;
  const paths files = paths({"a", "b"}).shard(0, 2).shard();
  use(paths("a"), paths(names), paths(std::vector<std::filesystem::path>()), files.entries(),
      files.rank(), files.world(), name_list(names).empty(), name_list().to_vector());
  are<reader<std::string>>(list_files(files));

  const file_options plain{LEVADA_FILE_OPTIONS};
  const lines_options lines{.encoding = "latin1", LEVADA_FILE_OPTIONS};
  const csv_options csv{.separator = ';',
                        .header = true,
                        .quotes = true,
                        .skip_rows = 1,
                        .decimal = ',',
                        .thousands = '.',
                        .trim = true,
                        .nulls = {"-"},
                        .columns = names,
                        .encoding = "latin1",
                        .infer_bytes = 9,
                        .max_columns = 9,
                        LEVADA_FILE_OPTIONS};
  const jsonl_options jsonl{.columns = names,
                            .encoding = "latin1",
                            .infer_bytes = 9,
                            .max_depth = 9,
                            .max_columns = 9,
                            LEVADA_FILE_OPTIONS};
  const tfrecord_options tfrecord{
      .raw = true, .columns = names, .infer_bytes = 9, .max_columns = 9, LEVADA_FILE_OPTIONS};
  const tar_options tar{.columns = names, .infer_bytes = 9, .max_columns = 9, LEVADA_FILE_OPTIONS};
  are<record_reader>(read_files(files, plain), read_idx(files, plain), read_npy(files, plain),
                     read_lines(files, lines), read_csv(files, csv), read_csv(files, layout, csv),
                     read_jsonl(files, jsonl), read_jsonl(files, layout, jsonl),
                     read_tfrecord(files, tfrecord), read_tfrecord(files, layout, tfrecord),
                     read_tar(files, tar), read_tar(files, layout, tar));
}

levada::task<void> writing(record_reader source, levada::record row) {
  using namespace levada;
  const write_options options{.records_per_shard = 9,
                              .overwrite = true,
                              .level = 1,
                              .narrow_floats = true,
                              .raw = true,
                              .checkpoint = "progress",
                              .memory_limit = 9};
  are<task<write_summary>>(write_lines(list_files("a"), "b", options),
                           write_lines(source, "b", options), write_jsonl(source, "b", options),
                           write_tfrecord(source, "b", options), write_tar(source, "b", options));
  use(output_format::jsonl, output_format::tfrecord, output_format::tar);
  writer out(output_format::lines, "b", options);
  co_await out.write(row);
  co_await out.write("text");
  co_await out.flush();
  const write_summary summary = co_await out.close();
  use(summary.records, summary.files, summary.bytes);
}

void views_and_errors(const levada::reader<std::string>& words) {
  const auto constant = [](const std::string& /*word*/) { return std::string_view("word"); };
  are<levada::reader<std::string_view>>(words | levada::map(levada::lasting_views(constant)));
  use(levada::skip_errors_options{.only_data_errors = true});
}

void following() {
  use(levada::read_lines("a", {.follow = true}), levada::read_csv("a", {.follow = true}),
      levada::read_jsonl("a", {.follow = true}));
}

void csv_as_people_save_it() {
  use(levada::read_csv("a", {.escape = '\\',
                             .keep_empty_rows = true,
                             .fill_short_rows = true,
                             .row_names = true,
                             .date_format = "%d/%m/%Y"}));
}

levada::task<void> writing_tables(record_reader source, levada::record_batch rows) {
  using namespace levada;
  const write_options options{
      .partition_by = "a", .separator = ';', .quotes = true, .escape_formulas = true};
  auto batches = (source | batch(2)).open();
  are<task<write_summary>>(write_csv(source, "{a}", options), write_npy(source | batch(2), "b"),
                           write_jsonl(batches, "b"), write_lines(list_files("a").open(), "b"));
  use(output_format::npy, read_csv("a", {.exact = true}));
  writer out(output_format::csv, "{a}", options);
  co_await out.write(rows);
  co_await out.write(source);
  co_await out.write(batches);
}

}  // namespace user
