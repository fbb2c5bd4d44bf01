#include "released/names.hpp"

namespace user {

using rows = levada::reader<levada::record>;

void lanes(const std::vector<levada::checkpoint>& ranks) {
  const auto lane = [](int index, int count) {
    return levada::read_jsonl(levada::paths("*").shard(index, count), {.shuffle_files = true});
  };
  are<rows>(levada::shard_lanes(64, lane), levada::shard_lanes(64, lane, 1, 4));
  are<levada::checkpoint>(levada::checkpoint::merge(ranks));
}

template <class... Options>
void shuffled_files() {
  use(Options{.shuffle_files = true, .shuffle_seed = 1}...);
}

template void shuffled_files<levada::file_options, levada::lines_options, levada::csv_options,
                             levada::jsonl_options, levada::tar_options, levada::tfrecord_options,
                             levada::npz_options, levada::binary_options, levada::framed_options>();

void held_out(const rows& source) {
  const levada::split_by_options options{.from = 0.0, .to = 0.98, .seed = 1};
  are<rows>(source | levada::permute({.seed = 1, .reshuffle = false}),
            source | levada::shuffle(10, {.seed = 1, .reshuffle = false}),
            source | levada::split_by("id", options),
            source | levada::split_by({"a", "b"}, {.to = 0.5}));
}

void mixed_by_length(const rows& source) {
  const auto length = [](const levada::record& row) { return row.length("tokens"); };
  are<rows>(levada::mix({source, source}, {1, 2}, "tokens"),
            levada::mix({source, source}, {1, 2}, {.weights_may_change = true}),
            levada::mix(std::vector{source}, {1}, length, {.seed = 1}));
}

void paddings(const rows& source, const levada::column& values) {
  const std::vector<levada::column_padding> many{{.column = "labels", .value = -100}};
  const levada::padding_list list = many;
  are<std::span<const levada::column_padding>>(list.items());
  are<rows>(source | levada::pack("x", 8, {.values = {{"x", -100}}, .cumulative_lengths = true}),
            source | levada::chunk("x", 8,
                                   {.values = list, .segments = true, .cumulative_lengths = true}),
            source | levada::fill_null("x"), source | levada::fill_null({"x", "y"}, -1));
  are<levada::reader<levada::record_batch>>(
      source | levada::batch(2) | levada::fill_null("x", 0) |
      levada::pad({.truncate = true, .truncate_side = levada::side::left}));
  are<levada::column>(values.fill_null(), values.fill_null("none"));
}

}  // namespace user
