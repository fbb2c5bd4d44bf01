// Holds each operation on batches to the same operation on nested vectors.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>

#include <boost/test/unit_test.hpp>

#include <levada/data/record_batch.hpp>

#include "data/model.hpp"
#include "data/support.hpp"

BOOST_AUTO_TEST_SUITE(ragged_properties)

using data_test::entries;
using data_test::entry;
using data_test::longs;
using data_test::text_of;
using levada::pooling;
using levada::record_batch;

namespace {

/// A random column "x" and its model, in a batch with the column "id" of positions.
struct trial {
  levada::random_generator random;
  levada::column_type type;
  double nulls;
  entries model = data_test::random_entries(random, type, random.below(7), nulls);
  record_batch batch = batch_of(model);

  /// A view into a larger batch, since that is the harder case.
  record_batch batch_of(const entries& records) {
    const std::size_t before = random.below(2);
    entries all = data_test::random_entries(random, type, before, nulls);
    all.insert(all.end(), records.begin(), records.end());
    longs ids;
    while (ids.size() < all.size()) {
      ids.push_back(std::int64_t(ids.size() - before));
    }
    return record_batch{data_test::column_of("x", type, all), levada::column::of("id", ids)}.slice(
        before, records.size());
  }

  /// Offsets that divide `count` items into lists, some of them empty.
  longs offsets_over(std::size_t count) {
    longs offsets{0};
    while (std::size_t(offsets.back()) < count || random.chance(0.3)) {
      offsets.push_back(
          std::int64_t(std::min(count, std::size_t(offsets.back()) + random.below(4))));
    }
    return offsets;
  }
};

/// Tries numbers and strings, with and without a shape and nulls, from `least_depth` to 3.
void for_each_trial(std::size_t least_depth, void (*property)(trial&)) {
  const char* const asked = std::getenv("LEVADA_TRIALS");
  const std::uint64_t trials = asked != nullptr ? std::stoull(asked) : 400;
  const std::array<levada::column_type, 4> rows{"int64", "text", "int64[2]", "text[1,2]"};
  for (std::uint64_t seed = 0; seed < trials; ++seed) {
    const std::size_t depth = least_depth + (seed / 8 % (4 - least_depth));
    trial made{.random = levada::random_generator(seed),
               .type = rows[seed % 4].with_depth(depth),
               .nulls = seed / 4 % 2 == 0 ? 0.2 : 0};
    BOOST_TEST_CONTEXT("seed " << seed << ", " << made.type << ' ' << text_of(made.model)) {
      property(made);
    }
  }
}

void expect(const levada::column& found, const entries& model) {
  found.validate();
  BOOST_TEST(text_of(data_test::entries_of(found.parts(), 0, 0, found.size())) == text_of(model));
}

void expect(const record_batch& found, const entries& model) {
  BOOST_TEST(found.size() == model.size());
  expect(found["x"], model);
}

void expect_same(const record_batch& found, const trial& given) {
  expect(found, given.model);
  BOOST_TEST(found == given.batch);
}

entries part_of(const entries& list, std::size_t first, std::size_t count) {
  return {list.begin() + std::ptrdiff_t(first), list.begin() + std::ptrdiff_t(first + count)};
}

entries in_lists(const entries& items, const longs& offsets) {
  entries lists;
  for (std::size_t index = 1; index < offsets.size(); ++index) {
    const auto first = std::size_t(offsets[index - 1]);
    lists.push_back({.items = part_of(items, first, std::size_t(offsets[index]) - first)});
  }
  return lists;
}

entries items_of(const entries& lists) {
  entries items;
  for (const entry& list : lists) {
    items.insert(items.end(), list.items.begin(), list.items.end());
  }
  return items;
}

/// With `change` applied to each entry on a level that is not null.
entries changed(entries list, std::size_t level, const std::function<entry(const entry&)>& change) {
  for (entry& each : list) {
    if (!each.null) {
      each = level == 0 ? change(each) : entry{.items = changed(each.items, level - 1, change)};
    }
  }
  return list;
}

std::size_t longest_of(const entries& lists) {
  std::size_t longest = 0;
  for (const entry& list : lists) {
    longest = std::max(longest, list.items.size());
  }
  return longest;
}

entries longest_first(const entries& lists) {
  entries sorted;
  for (std::size_t length = longest_of(lists) + 1; length-- != 0;) {
    std::ranges::copy_if(lists, std::back_inserter(sorted),
                         [&](const entry& list) { return list.items.size() == length; });
  }
  return sorted;
}

/// Appends `list` to a padded row and its mask, with 2 for padding.
void pad_into(entry& row, entry& mask, const entry& list, std::span<const std::size_t> extents,
              std::size_t row_size, bool left) {
  if (extents.empty()) {
    const longs elements = list.elements.empty() ? longs(row_size, 2) : list.elements;
    row.elements.insert(row.elements.end(), elements.begin(), elements.end());
    mask.elements.push_back(list.elements.empty() ? 0 : 1);
    return;
  }
  entries items = list.items;
  items.insert(left ? items.begin() : items.end(), extents[0] - items.size(), entry());
  for (const entry& item : items) {
    pad_into(row, mask, item, extents.subspan(1), row_size, left);
  }
}

entry pooled(const entry& list, pooling how, std::size_t row_size) {
  entries rows = list.items;
  std::erase_if(rows, [](const entry& row) { return row.null; });
  if (rows.empty() && how != pooling::sum) {
    return {.null = true};
  }
  if (how == pooling::first || how == pooling::last) {
    return how == pooling::first ? rows.front() : rows.back();
  }
  longs result(row_size);
  for (const entry& row : rows) {
    for (std::size_t place = 0; place < row_size; ++place) {
      const std::int64_t element = row.elements[place];
      const std::int64_t weight = how == pooling::mean ? 6 / std::ssize(rows) : 1;
      result[place] = how == pooling::max ? std::max(result[place], element)
                                          : result[place] + (element * weight);
    }
  }
  return {.elements = result};
}

}  // namespace

BOOST_AUTO_TEST_CASE(slices_and_parts_join_to_the_whole) {
  for_each_trial(0, [](trial& given) {
    const std::size_t size = given.model.size();
    const std::size_t first = given.random.below(size + 1);
    const std::size_t count = given.random.below(size - first + 1);
    const record_batch middle = given.batch.slice(first, count);
    expect(middle, part_of(given.model, first, count));
    const record_batch rest = given.batch.slice(first + count, size - first - count);
    expect_same(record_batch::concat({given.batch.slice(0, first), middle, rest}), given);

    const std::vector<record_batch> parts = given.batch.split(1 + given.random.below(5));
    BOOST_TEST(std::ranges::is_sorted(parts, {}, &record_batch::size));
    BOOST_TEST(parts.back().size() - parts.front().size() <= 1U);
    expect_same(record_batch::concat(parts), given);
  });
}

BOOST_AUTO_TEST_CASE(copies_and_records_hold_the_same) {
  for_each_trial(0, [](trial& given) {
    static record_batch destination;  // Keeps the buffers of earlier trials, of other types.
    given.batch.copy_to(destination);
    expect_same(destination, given);
    expect_same(given.batch.copy(), given);
    expect_same(record_batch::from_records(given.batch.to_records(), given.batch.schema()), given);
  });
}

BOOST_AUTO_TEST_CASE(take_and_equality_follow_the_model) {
  for_each_trial(0, [](trial& given) {
    std::vector<std::size_t> indices;
    entries taken;
    while (taken.size() < given.model.size()) {
      indices.push_back(given.random.chance(0.7) ? taken.size() : given.random.below(taken.size()));
      taken.push_back(given.model[indices.back()]);
    }
    const record_batch found = given.batch.take(indices);
    expect(found, taken);
    BOOST_TEST((found["x"] == given.batch["x"]) == (text_of(taken) == text_of(given.model)));
  });
}

BOOST_AUTO_TEST_CASE(nesting_and_grouping_add_a_level) {
  for_each_trial(0, [](trial& given) {
    const longs offsets = given.offsets_over(given.model.size());
    expect(given.batch.nest(offsets), in_lists(given.model, offsets));
    expect_same(given.batch.nest(offsets).unnest(), given);

    entries groups;
    for (const entry& each : given.model) {
      if (groups.empty() || each.null || text_of({each}) != text_of({groups.back().items[0]})) {
        groups.emplace_back();
      }
      groups.back().items.push_back(each);
    }
    expect(given.batch.group_by("x"), groups);
  });
}

BOOST_AUTO_TEST_CASE(counts_lengths_and_row_starts_follow_the_model) {
  for_each_trial(1, [](trial& given) {
    const levada::column& subject = given.batch["x"];
    const std::vector<longs> starts = subject.row_starts();
    entries lists = given.model;
    for (std::size_t level = 0; level < subject.depth(); ++level, lists = items_of(lists)) {
      longs lengths;
      longs rows_before{0};
      for (const entry& list : lists) {
        lengths.push_back(std::ssize(list.items));
        entries rows{list};
        for (std::size_t below = level; below < subject.depth(); ++below) {
          rows = items_of(rows);
        }
        rows_before.push_back(rows_before.back() + std::ssize(rows));
      }
      BOOST_TEST(subject.count(level) == lists.size());
      BOOST_TEST((subject.lengths(level) == lengths && starts[level] == rows_before));
    }
    const levada::column rebuilt =
        data_test::column_of("x", given.type.with_depth(0), lists).nest_by_row_starts(starts);
    BOOST_TEST((rebuilt.row_starts() == starts));
    expect(given.batch.longest_first("x"), longest_first(given.model));
  });
}

BOOST_AUTO_TEST_CASE(padding_follows_the_model_and_unpad_undoes_it) {
  for_each_trial(1, [](trial& given) {
    const bool left = given.random.chance(0.5);
    const bool text = given.type.element() == levada::dtype::text;
    const levada::pad_options options{.value = text ? levada::scalar("cc") : levada::scalar(2),
                                      .multiple_of = 1 + given.random.below(2),
                                      .side = left ? levada::side::left : levada::side::right};
    std::vector<std::size_t> extents;
    for (entries lists = given.model; extents.size() < given.type.depth();
         lists = items_of(lists)) {
      extents.push_back(longest_of(lists));
    }
    extents.back() += extents.back() % options.multiple_of;
    entries rows(given.model.size());
    entries masks(given.model.size());
    for (std::size_t index = 0; index < rows.size(); ++index) {
      pad_into(rows[index], masks[index], given.model[index], extents, given.type.row_size(), left);
    }
    const record_batch padded = given.batch.pad(options);
    expect(padded, rows);
    expect(padded["x_mask"], masks);
    expect(padded["x_length"], changed(given.model, extents.size() - 1, [](const entry& list) {
             return entry{.elements = {std::ssize(list.items)}};
           }));
    expect_same(padded.unpad(options.side), given);
  });
}

BOOST_AUTO_TEST_CASE(pooling_and_summing_follow_the_model) {
  for_each_trial(1, [](trial& given) {
    const bool text = given.type.element() == levada::dtype::text;
    for (const pooling how :
         {pooling::sum, pooling::mean, pooling::max, pooling::first, pooling::last}) {
      if (!text || (how != pooling::sum && how != pooling::mean)) {
        expect(given.batch.pool(how),
               changed(given.model, given.type.depth() - 1, [&](const entry& list) {
                 return pooled(list, how, given.type.row_size());
               }));
      }
    }
    std::int64_t total = 0;
    changed(given.model, given.type.depth(), [&](const entry& row) {
      std::ranges::for_each(row.elements, [&](std::int64_t element) { total += element; });
      return row;
    });
    BOOST_TEST((text || given.batch["x"].sum() == static_cast<double>(total)));
  });
}

BOOST_AUTO_TEST_CASE(any_two_levels_merge) {
  for_each_trial(2, [](trial& given) {
    const std::size_t level = given.random.below(given.type.depth() - 1);
    expect(given.batch.merge_levels(level), changed(given.model, level, [](const entry& list) {
             return entry{.items = items_of(list.items)};
           }));
  });
}

BOOST_AUTO_TEST_CASE(steps_follow_the_model_and_go_back) {
  for_each_trial(1, [](trial& given) {
    const levada::step_options options{.reversed = given.random.chance(0.5)};
    entries steps(longest_of(given.model));
    for (entry list : longest_first(given.model)) {
      if (options.reversed) {
        std::ranges::reverse(list.items);
      }
      for (std::size_t step = 0; step < list.items.size(); ++step) {
        steps[step].items.push_back(list.items[step]);
      }
    }
    const record_batch found = given.batch.to_steps(options);
    expect(found, steps);
    expect_same(found.from_steps(given.batch, options), given);

    std::vector<std::size_t> chosen;
    longs offsets{0};
    entries items;
    for (int sequence = 0; sequence < 3; ++sequence) {
      for (const entry& step : part_of(steps, 0, given.random.below(steps.size() + 1))) {
        items.push_back(step.items[chosen.emplace_back(given.random.below(step.items.size()))]);
      }
      offsets.push_back(std::ssize(items));
    }
    expect(found.assemble(chosen, offsets), in_lists(items, offsets));
  });
}

BOOST_AUTO_TEST_SUITE_END()
