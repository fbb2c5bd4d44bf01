#include "released/stored_chains.hpp"

#include <numeric>

#include <fmt/format.h>

#include <levada/levada.hpp>

namespace levada::released {
namespace {

using number = std::int64_t;
using numbers = std::vector<number>;

// Long enough that a checkpoint has marks from within a pass, and from within a file.
constexpr number chain_length = 6000;

template <class Range>
number fold_all(const Range& values) {
  return std::accumulate(values.begin(), values.end(), number{1}, fold);
}

number fold_group(const numbers& group) { return fold_all(group); }
number fold_record(const record& row) { return fold_all(to_json(row)); }
number fold_batch(const record_batch& rows) { return fold_all(rows["x"].values<number>()); }
number fold_row(const record& row) { return fold_all(row.values<number>("x")); }

reader<number> few_after(number first) { return range(first, first + (first % 40)); }
numbers list_after(number first) {
  return numbers(static_cast<std::size_t>(first * 7 % 11), first);
}
record sequence_after(number first) { return record().set("x", list_after(first)); }
number failing_sometimes(number n) { return n % 97 == 5 ? throw data_error("bad") : n; }

async_generator<number> squares() {
  for (number n = 0; n < chain_length; ++n) {
    co_yield n* n;
  }
}

async_generator<number> squares_from(number& next) {
  while (next < chain_length) {
    const number n = next++;
    co_yield n* n;
  }
}

async_generator<number> differences(stream<number>& input) {
  number previous = 0;
  while (const std::optional<number> n = co_await input.next()) {
    co_yield *n - std::exchange(previous, *n);
  }
}

std::string bytes_of_rows() {
  std::string rows;
  for (number n = 0; n < chain_length * 100; ++n) {
    rows += static_cast<char>(n * n % 251);
  }
  return rows;
}

task<void> write_shards(std::string folder) {
  const auto wide = [](number n) {
    return record().set("id", n).set("pad", std::string(200, 'x'));
  };
  const reader<record> rows = range(chain_length) | map(wide);
  const write_options halves{.records_per_shard = chain_length / 2};
  co_await write_jsonl(rows, folder + "/{}.jsonl", halves);
  co_await write_tfrecord(rows, folder + "/{}.tfrecord", halves);
  co_await write_tar(rows, folder + "/{}.tar", halves);
}

}  // namespace

number fold(number folded, number next) noexcept {
  constexpr number prime = 1'000'000'007;
  return ((folded * 1009) + (next % prime) + prime) % prime;
}

named_chains chains_of_stages() {
  const reader<number> all = range(chain_length);
  const reader<number> kept = all | filter([](number n) { return n % 3 != 0; });
  const reader<record> sequences = all | map(&sequence_after);
  const auto jitter = [](number n, random_generator& random) {
    return n + static_cast<number>(random.below(1000));
  };
  const auto step = [](std::span<number> circulating) {
    for (number& n : circulating) {
      ++n;
    }
  };
  const auto fold_pair = [](const auto& both) { return fold(get<0>(both), get<1>(both)); };
  const auto groups = map(&fold_group);
  const auto lane = [=](int index, int count) {
    return range(index, chain_length / (1 + index % 3), count) | shuffle(20) | map(jitter);
  };
  const auto length = [](number n) { return n % 11; };
  const auto with_id = [](number n) {
    return record().set("id", n).set("share", static_cast<double>(n) / 4);
  };
  const chunk_options segmented{
      .values = {{"x", -1}}, .segments = true, .cumulative_lengths = true};
  return {
      {"chunk with segments", sequences | chunk("x", 13, segmented) | map(&fold_record)},
      {"fill_null", sequences | fill_null("x", 1) | map(&fold_row)},
      {"mix by length", mix({all, kept}, {1, 2}, length, {.seed = 4})},
      {"mix whose weights may change",
       mix({all, kept}, {1, 2}, {.weights_may_change = true}) | shuffle(10)},
      {"permute without a reshuffle", all | permute({.seed = 4, .reshuffle = false})},
      {"shard_lanes", shard_lanes(4, lane, 1, 2) | batch(3) | groups},
      {"shard_lanes on one rank", shard_lanes(4, lane, 0, 1)},
      {"shard_lanes before a shuffle", shard_lanes(4, lane, 1, 2) | shuffle(10)},
      {"split_by", all | map(with_id) |
                       split_by({"id", "share"}, {.from = 0.2, .to = 0.7, .seed = 4}) |
                       map(&fold_record)},
      {"batch", kept | batch(3) | groups},
      {"batch_by_tokens", sequences | batch_by_tokens("x", 24) | map(&fold_batch)},
      {"bucket_by_length", sequences | bucket_by_length("x", {3, 7}, {2, 3, 4}) | map(&fold_batch)},
      {"cache", kept | cache()},
      {"chunk", sequences | chunk("x", 13) | map(&fold_row)},
      {"concat", concat(range(100), kept)},
      {"enumerate", kept | enumerate() | map(fold_pair)},
      {"filter", kept},
      {"flat_map of containers", kept | flat_map(&list_after)},
      {"flat_map of readers", range(300) | flat_map(&few_after)},
      {"from", from(numbers{3, 1, 4, 1, 5, 9, 2, 6})},
      {"generate", generate(&squares)},
      {"generate with state", generate(number{7}, &squares_from) | batch(3) | groups},
      {"distinct", kept | distinct([](number n) { return n * n % 1009; })},
      {"scan with state", kept | scan(number{1}, &fold, {.save_state = true})},
      {"indexed", indexed(chain_length, jitter, {.seed = 4})},
      {"interleave", range(300) | interleave(&few_after, {.cycle = 3, .block = 2})},
      {"loop", kept | loop(step, [](number n) { return n % 5 == 0; })},
      {"map", kept | map(jitter, {.parallel = 3, .seed = 4}) | prefetch(8)},
      {"mix", mix({all, kept}, {1, 2}, {.seed = 4})},
      {"pack", sequences | pack("x", 16) | map(&fold_row)},
      {"pad", sequences | batch(3) | pad({.value = -1}) | map(&fold_batch)},
      {"permute", all | permute({.seed = 4}) | batch(3) | groups},
      {"range", range(5, 3 * chain_length, 3)},
      {"repeat", range(1000) | shuffle(10) | repeat(4)},
      {"repeat by index", range(1000) | permute() | repeat(4)},
      {"scan", kept | scan(number{1}, &fold)},
      {"shard", kept | shard(1, 3, {.last_round = last_round::pad}) | batch(2) | groups},
      {"shard by index", all | permute({.seed = 4}) | shard(1, 3)},
      {"shard before a filter", all | shard(1, 2) | filter([](number n) { return n % 5 != 0; })},
      {"shuffle", kept | shuffle(100, {.seed = 4})},
      {"skip and take", kept | skip(10) | take(3000)},
      {"skip_errors", all | map(&failing_sometimes) | shuffle(10) |
                          skip_errors([](const std::exception& /*failure*/) {})},
      {"throttle", kept | throttle(chain_length, std::chrono::seconds(1))},
      {"merge", merge(kept, range(0))},
      {"map with a name and attempts",
       kept | map(jitter, {.seed = 4, .name = "jitter", .arguments = "1000", .attempts = 2})},
      {"take_while", all | take_while([](number n) { return n < 5000; })},
      {"transform", kept | transform(&differences)},
      {"unbatch", kept | batch(7) | unbatch()},
      {"window", kept | window(4, {.shift = 3, .stride = 2}) | groups},
      {"zip", zip(all, kept, {.shortest = true}) | map(fold_pair)},
  };
}

named_chains chains_of_files(const test::temporary_folder& folder, const std::string& stored) {
  runtime().block_on(write_shards(folder.path()));
  std::string table = "id;share;pad\r\n";
  for (number n = 0; n < chain_length; ++n) {
    table += fmt::format("{};0,{};{:x<200}\r\n", n, n, "");
  }
  std::string objects = "[";
  for (number n = 0; n < chain_length; ++n) {
    objects += fmt::format("{{\"id\": {},\n\"pad\": \"{:x<200}\"}}{}", n, "",
                           n + 1 < chain_length ? ',' : ']');
  }
  const std::string csv = folder.write("table.csv", table);
  const std::string header = "{'descr': '|u1', 'fortran_order': False, 'shape': (6000, 100), }\n";
  const std::string npy = folder.write(
      "rows.npy", fmt::format("\x93NUMPY\x01{0}{1}{0}{2}{3}", '\0',
                              static_cast<char>(header.size()), header, bytes_of_rows()));
  const std::string idx = folder.write(
      "rows.idx", std::string("\0\0\x08\x02\0\0\x17\x70\0\0\0\x64", 12) + bytes_of_rows());

  const auto folded = map(&fold_record);
  const auto size_of = [](const record& file) { return static_cast<number>(file.length("data")); };
  const auto last_letter = [](const std::string& path) -> number {
    return fold_all(path.substr(path.rfind('/')));
  };
  const auto row_size = [](std::string_view /*bytes*/) { return 100; };
  const auto fold_all_of = [](std::string_view row) -> number { return fold_all(row); };
  const schema layout = schema::parse("id: int64 required, pad: text = \"none\"");
  return {
      {"list_files", list_files(folder / "0*") | map(last_letter)},
      {"read_binary",
       read_binary(idx, "uint16[50]", {.header_bytes = 12, .big_endian = true}) | folded},
      {"read_folders", read_folders(folder.path(), {.endings = {".jsonl", ".tar"}}) | map(size_of)},
      {"read_json", read_json(in_memory(objects)) | folded},
      {"read_npz", read_npz(stored + "/arrays.npz") | folded},
      {"read_csv", read_csv(csv) | folded},
      {"read_csv with a schema", read_csv(csv, layout, {.separator = ';'}) | folded},
      {"read_csv that follows", read_csv(csv, {.follow = true}) | take(2000) | folded},
      {"read_files", read_files(folder / "0*") | map(size_of)},
      {"read_framed", read_framed(idx, row_size, fold_all_of, {.header_bytes = 12})},
      {"read_framed by index",
       read_framed(idx, row_size, fold_all_of, {.header_bytes = 12, .indexed = true}) |
           permute({.seed = 4})},
      {"read_idx", read_idx(idx) | folded},
      {"read_jsonl", read_jsonl(folder / "*.jsonl") | folded},
      {"read_jsonl in turns", read_jsonl(folder / "*.jsonl", layout, {.cycle = 2}) | folded},
      {"read_jsonl in parts",
       read_jsonl(paths(folder / "*.jsonl").shard(3, 5), {.indexed = true}) | folded},
      {"read_lines", read_lines(csv) | folded},
      {"read_lines of shuffled files",
       read_lines({csv, folder / "*.jsonl"}, {.shuffle_files = true, .shuffle_seed = 4}) | folded},
      {"read_lines in memory", read_lines(in_memory(table)) | folded},
      {"read_lines of chunks", read_lines(streamed(from({table, table}))) | folded},
      {"read_lines of gzip", read_lines(stored + "/lines.gz") | folded},
      {"read_lines of zstd", read_lines(stored + "/lines.zst") | folded},
      {"read_npy", read_npy(npy) | folded},
      {"read_tar", read_tar(folder / "*.tar") | folded},
      {"read_tfrecord", read_tfrecord(folder / "*.tfrecord") | shuffle(500, {.seed = 4}) | folded},
      {"read_tfrecord by file", read_tfrecord(paths(folder / "*.tfrecord").shard(1, 2)) | folded},
      {"read_tfrecord by index",
       read_tfrecord(folder / "*.tfrecord", {.indexed = true}) | permute({.seed = 4}) | folded},
  };
}

}  // namespace levada::released
