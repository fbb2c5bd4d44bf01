// Each stage, as a step from tokens to tokens, beside its model.

#include <algorithm>
#include <deque>
#include <numeric>

#include <levada/levada.hpp>

#include "stages/model.hpp"
#include "stages/permutation.hpp"
#include "stages/ragged_subjects.hpp"

namespace levada::test {

chain chain::then(const reader<token>& longer,
                  const std::function<cells(const cells&)>& step) const {
  chain made = *this;
  made.real = longer;
  made.model = [input = model, step, indexed = detail::plan_of(longer)->indexed](pass which) {
    return step(input({.path = which.path, .by_index = which.by_index && indexed}));
  };
  return made;
}

chain chain::then_grouped(const reader<token>& longer,
                          const std::function<cells(const cells&)>& step) const {
  chain made = then(longer, step);
  made.regroups_failures = may_fail;
  return made;
}

std::int64_t combine(std::int64_t first, std::int64_t second) noexcept {
  const std::uint64_t key =
      detail::derive_key(static_cast<std::uint64_t>(first), static_cast<std::uint64_t>(second));
  return static_cast<std::int64_t>(key >> 34U);
}

namespace {

// Every function has one of a few types, so that each stage's template is compiled once.
using plain_function = std::function<token(token)>;
using predicate = std::function<bool(const token&)>;
using opener = std::function<reader<token>(const token&)>;

/// `real` and `model` in place of `input`'s.
chain replaced(const chain& input, const reader<token>& real, std::function<cells(pass)> model) {
  chain made = input;
  made.real = real;
  made.model = std::move(model);
  return made;
}

cells each_value(cells all, const std::function<cell(std::int64_t, std::size_t place)>& change) {
  for (std::size_t place = 0; place < all.size(); ++place) {
    all[place] = all[place].failed ? all[place] : change(all[place].value, place);
  }
  return all;
}

map_options some_parallelism(choices& draw) {
  map_options options;
  const std::array<natural, 5> parallel{1, 1, 2, 5, automatic};
  const std::array<natural, 4> window{1, 3, 100, automatic};
  options.parallel = parallel.at(draw.tuning.below(parallel.size()));
  options.window = window.at(draw.tuning.below(window.size()));
  return options;
}

task<token> after_some_turns(plain_function function, token element) {
  for (std::int64_t turn = element.value % 3; turn > 0; --turn) {
    co_await levada::yield();
  }
  co_return function(std::move(element));
}

/// A map that is sequential or parallel, plain or a coroutine.
reader<token> mapped(const reader<token>& input, const plain_function& function, choices& draw) {
  const map_options options = some_parallelism(draw);
  if (draw.tuning.chance(0.3)) {
    const auto start = [function](token element) {
      return after_some_turns(function, std::move(element));
    };
    return input | levada::map(start, options);
  }
  return input | levada::map(function, options);
}

std::int64_t fold_values(const std::vector<std::int64_t>& values) {
  return std::accumulate(values.begin(), values.end(), std::int64_t{0}, combine);
}

token fold_tokens(const std::vector<token>& group) {
  std::int64_t folded = 0;
  for (const token& element : group) {
    folded = combine(folded, element.value);
  }
  return token(folded);
}

token token_of(std::int64_t value) { return token(value); }

async_generator<token> count_up(std::int64_t first, std::int64_t last) {
  for (std::int64_t value = first; value < last; ++value) {
    co_await levada::yield();
    co_yield token(value);
  }
}

/// A second input for `zip`, `concat` and `mix`, or an inner reader.
chain some_branch(choices& draw) {
  chain branch = some_source(draw.between(0, 7), draw);
  if (draw.shape.chance(0.5)) {
    // The first few subjects have no branches of their own.
    branch = subjects().at(draw.between(0, 9)).extend(branch, draw);
  }
  return branch;
}

chain joined(const std::vector<chain>& inputs, const reader<token>& real,
             std::function<cells(pass)> model) {
  return {.real = real,
          .model = std::move(model),
          .may_fail = std::ranges::any_of(inputs, &chain::may_fail),
          .regroups_failures = std::ranges::any_of(inputs, &chain::regroups_failures)};
}

chain with_map(const chain& input, choices& draw) {
  const plain_function next = [](token element) { return token(combine(element.value, 1)); };
  return input.then(mapped(input.real, next, draw), [](const cells& all) {
    return each_value(all, [](std::int64_t value, std::size_t) { return cell{combine(value, 1)}; });
  });
}

chain with_failing_map(const chain& input, choices& draw) {
  const auto one_in = static_cast<std::int64_t>(draw.between(2, 9));
  return failing(input, [=](std::int64_t value) { return combine(value, 2) % one_in == 0; }, draw);
}

chain with_random_map(const chain& input, choices& draw) {
  const auto jitter = [](const token& element, random_generator& random) {
    return token(combine(element.value, static_cast<std::int64_t>(random.below(1000))));
  };
  map_options options = some_parallelism(draw);
  options.seed = draw.between(0, 3);
  const reader<token> real = input.real | levada::map(jitter, options);
  return replaced(input, real, [=, model = input.model](pass which) {
    const detail::recipe& plan = *detail::plan_of(real);
    return each_value(model(which), [&](std::int64_t value, std::size_t place) {
      random_generator random(
          detail::derive_key(plan.random_key(which.path), plan.numbers.of(place)));
      return cell{jitter(token(value), random).value};
    });
  });
}

chain with_filter(const chain& input, choices& draw) {
  const auto one_in = static_cast<std::int64_t>(draw.between(2, 4));
  const predicate keeps = [=](const token& element) { return element.value % one_in != 0; };
  return input.then(input.real | levada::filter(keeps), [=](cells all) {
    std::erase_if(all, [&](cell each) { return !each.failed && !keeps(token(each.value)); });
    return all;
  });
}

chain with_take_while(const chain& input, choices& /*draw*/) {
  const predicate goes_on = [](const token& element) { return element.value % 16 != 15; };
  return input.then(input.real | levada::take_while(goes_on), [=](cells all) {
    const auto stops = [&](cell each) { return !each.failed && !goes_on(token(each.value)); };
    all.erase(std::ranges::find_if(all, stops), all.end());
    return all;
  });
}

chain with_take(const chain& input, choices& draw) {
  const std::size_t count = draw.between(0, 20);
  return input.then(input.real | levada::take(count), [=](cells all) {
    all.resize(std::min(all.size(), count));
    return all;
  });
}

chain with_skip(const chain& input, choices& draw) {
  const std::size_t count = draw.between(0, 5);
  if (input.regroups_failures) {
    return input;
  }
  return input.then(input.real | levada::skip(count), [=](cells all) {
    all.erase(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(std::min(all.size(), count)));
    return all;
  });
}

chain with_enumerate(const chain& input, choices& /*draw*/) {
  const auto join = [](const std::pair<std::int64_t, token>& numbered) {
    return token(combine(numbered.first, numbered.second.value));
  };
  return input.then(input.real | levada::enumerate() | levada::map(join), [](const cells& all) {
    return each_value(all, [](std::int64_t value, std::size_t place) {
      return cell{combine(static_cast<std::int64_t>(place), value)};
    });
  });
}

chain with_scan(const chain& input, choices& /*draw*/) {
  const auto step = [](std::int64_t& state, const token& element) {
    return token(state = combine(state, element.value));
  };
  return input.then(input.real | levada::scan(std::int64_t{5}, step), [](const cells& all) {
    std::int64_t state = 5;
    return each_value(
        all, [&](std::int64_t value, std::size_t) { return cell{state = combine(state, value)}; });
  });
}

/// Gives the sum of each two elements.
async_generator<token> add_pairs(stream<token>& input) {
  while (const std::optional<token> first = co_await input.next()) {
    const std::optional<token> second = co_await input.next();
    co_yield token(first->value + (second ? second->value : 0));
  }
}

chain with_skip_errors(const chain& input, choices& /*draw*/) {
  const auto ignore = [](const std::exception& /*failure*/) {};
  chain made = input.then(input.real | levada::skip_errors(ignore), [](cells all) {
    std::erase_if(all, [](cell each) { return each.failed; });
    return all;
  });
  made.may_fail = made.regroups_failures = false;
  return made;
}

// An error that is not skipped ends a generator for good, which the tests of errors cover.
chain with_transform(const chain& unguarded, choices& draw) {
  const bool guard_first = unguarded.may_fail && draw.shape.chance(0.3);
  const chain input = guard_first ? with_skip_errors(unguarded, draw) : unguarded;
  const chain made = input.then(input.real | levada::transform(&add_pairs), [](cells all) {
    std::erase_if(all, [](cell each) { return each.failed; });
    cells sums((all.size() + 1) / 2);
    for (std::size_t i = 0; i < all.size(); ++i) {
      sums[i / 2].value += all[i].value;
    }
    return sums;
  });
  return made.may_fail ? with_skip_errors(made, draw) : made;
}

chain with_prefetch(const chain& input, choices& draw) {
  const std::uint64_t count = draw.tuning.below(6);
  return replaced(input, count == 0 ? input.real : input.real | levada::prefetch(count * count),
                  input.model);
}

chain with_cache(const chain& input, choices& /*draw*/) {
  return replaced(input, input.real | levada::cache(), [model = input.model](pass /*which*/) {
    return model({.path = detail::derive_key(0, 0)});
  });
}

chain with_batch(const chain& input, choices& draw) {
  const std::size_t size = draw.between(1, 4);
  const bool drop = draw.shape.chance(0.5);
  const reader<token> real =
      input.real | levada::batch(size, {.drop_remainder = drop}) | levada::map(&fold_tokens);
  chain made = replaced(input, real, [=, model = input.model](pass which) {
    cells out;
    cells held;
    const auto emit = [&] {
      const auto failure = std::ranges::find_if(held, &cell::failed);
      const auto add = [](std::int64_t sum, cell each) { return combine(sum, each.value); };
      out.push_back(failure != held.end()
                        ? *failure
                        : cell{std::accumulate(held.begin(), held.end(), std::int64_t{0}, add)});
      held.clear();
    };
    for (const cell each : model(which)) {
      (each.failed && !which.by_index ? out : held).push_back(each);
      if (held.size() == size) {
        emit();
      }
    }
    if (!held.empty() && !drop) {
      emit();
    }
    return out;
  });
  made.regroups_failures = input.may_fail;
  return made;
}

chain with_window(const chain& input, choices& draw) {
  const std::size_t size = draw.between(1, 3);
  const window_options options{.shift = draw.between(1, 4),
                               .stride = draw.between(1, 2),
                               .drop_remainder = draw.shape.chance(0.5)};
  const reader<token> real = input.real | levada::window(size, options) | levada::map(&fold_tokens);
  return input.then_grouped(real, [=](const cells& all) {
    cells out;
    std::vector<std::int64_t> seen;
    std::size_t start = 0;
    const auto emit = [&] {
      std::vector<std::int64_t> picked;
      for (std::size_t i = start; i < seen.size(); i += options.stride) {
        picked.push_back(seen[i]);
      }
      out.push_back({fold_values(picked)});
      start += options.shift;
    };
    for (const cell each : all) {
      each.failed ? out.push_back(each) : seen.push_back(each.value);
      if (seen.size() == start + ((size - 1) * options.stride) + 1) {
        emit();
      }
    }
    while (start < seen.size() && !options.drop_remainder) {
      emit();
    }
    return out;
  });
}

std::vector<token> parts_of(const token& whole) {
  std::vector<token> parts;
  for (std::int64_t i = 0; i < whole.value % 4; ++i) {
    parts.emplace_back(combine(whole.value, i));
  }
  return parts;
}

chain with_unbatch(const chain& input, choices& draw) {
  const reader<token> real = draw.shape.chance(0.5)
                                 ? input.real | levada::map(&parts_of) | levada::unbatch()
                                 : input.real | levada::flat_map(&parts_of);
  return input.then(real, [](const cells& all) {
    cells out;
    for (const cell each : all) {
      if (each.failed) {
        out.push_back(each);
        continue;
      }
      for (const token& part : parts_of(token(each.value))) {
        out.push_back({part.value});
      }
    }
    return out;
  });
}

chain with_shuffle(const chain& input, choices& draw) {
  const std::size_t size = draw.between(1, 8);
  const reader<token> real = input.real | levada::shuffle(size, {.seed = draw.between(0, 3)});
  return replaced(input, real, [=, model = input.model](pass which) {
    const detail::recipe& plan = *detail::plan_of(real);
    const std::uint64_t key = detail::derive_key(plan.random_key(which.path), plan.numbers.offset);
    cells out;
    cells buffer;
    std::size_t slot = 0;
    std::uint64_t step = 0;
    const auto emit = [&] {
      slot = detail::scale_below(detail::scramble(key + (step++ * detail::golden_ratio)),
                                 buffer.size());
      out.push_back(buffer[slot]);
    };
    for (const cell each : model({.path = which.path})) {
      if (each.failed) {
        out.push_back(each);
        continue;
      }
      (buffer.size() < size ? buffer.emplace_back() : buffer[slot]) = each;
      if (buffer.size() == size) {
        emit();
      }
    }
    while (buffer.size() > (step != 0 ? 1U : 0U)) {
      if (step != 0) {
        buffer[slot] = buffer.back();
        buffer.pop_back();
      }
      emit();
    }
    return out;
  });
}

chain with_permute(const chain& input, choices& draw) {
  const permute_options options{.seed = draw.between(0, 3)};
  if (!input.plan().indexed) {
    return input;
  }
  const reader<token> real = input.real | levada::permute(options);
  chain made = replaced(input, real, [=, model = input.model](pass which) {
    const detail::recipe& plan = *detail::plan_of(real);
    const std::uint64_t key = detail::derive_key(plan.random_key(which.path), plan.numbers.offset);
    const cells all = model({.path = which.path, .by_index = true});
    cells out;
    for (std::size_t i = 0; i < all.size(); ++i) {
      out.push_back(all.at(detail::permutation(all.size()).at(key, i)));
    }
    return out;
  });
  made.regroups_failures = false;
  return made;
}

chain with_repeat(const chain& input, choices& draw) {
  const std::size_t passes = draw.between(1, 3);
  return replaced(input, input.real | levada::repeat(passes), [=, model = input.model](pass which) {
    cells out;
    for (std::size_t i = 0; i < passes; ++i) {
      const cells all = model({detail::derive_key(which.path, i), which.by_index});
      if (all.empty()) {
        break;
      }
      out.insert(out.end(), all.begin(), all.end());
    }
    return out;
  });
}

chain with_shard(const chain& input, choices& draw) {
  const std::size_t world = draw.between(1, 3);
  const std::size_t rank = draw.between(0, world - 1);
  const auto last = static_cast<last_round>(draw.between(0, 2));
  const reader<token> real = input.real | levada::shard(rank, world, {.last_round = last});
  return replaced(input, real, [=](pass which) {
    const cells all = input.model({.path = which.path, .by_index = input.plan().indexed});
    cells out;
    for (std::size_t round = 0; round < all.size(); round += world) {
      const bool whole = round + world <= all.size();
      if (whole || last == last_round::pad ||
          (last == last_round::keep && round + rank < all.size())) {
        out.push_back(all[(round + rank) % all.size()]);
      }
    }
    return out;
  });
}

chain with_loop(const chain& input, choices& draw) {
  const auto step = [](std::span<token> circulating) {
    for (token& element : circulating) {
      ++element.value;
    }
  };
  const auto until = [](const token& element) { return element.value % 5 == 0; };
  const loop_options options{.in_flight = 1 + draw.tuning.below(5),
                             .window = 1 + draw.tuning.below(12)};
  return input.then(input.real | levada::loop(step, until, options), [](const cells& all) {
    return each_value(all,
                      [](std::int64_t value, std::size_t) { return cell{(value + 4) / 5 * 5}; });
  });
}

chain with_zip(const chain& input, choices& draw) {
  const bool shortest = draw.shape.chance(0.5);
  const chain other = shortest ? some_branch(draw) : with_map(input, draw);
  const auto join = [](const std::tuple<token, token>& both) {
    return token(combine(std::get<0>(both).value, std::get<1>(both).value));
  };
  const reader<token> real =
      levada::zip(input.real, other.real, {.shortest = shortest}) | levada::map(join);
  return joined({input, other}, real, [=](pass which) {
    const cells left = input.model(which);
    const cells right = other.model(which);
    cells out;
    for (std::size_t i = 0; i < std::min(left.size(), right.size()); ++i) {
      const cell both{combine(left[i].value, right[i].value)};
      out.push_back(left[i].failed ? left[i] : right[i].failed ? right[i] : both);
    }
    return out;
  });
}

chain with_concat(const chain& input, choices& draw) {
  std::vector<chain> inputs{some_branch(draw), some_branch(draw)};
  inputs.insert(inputs.begin() + static_cast<std::ptrdiff_t>(draw.between(0, 2)), input);
  const reader<token> real = levada::concat(inputs[0].real, inputs[1].real, inputs[2].real);
  return joined(inputs, real, [=](pass which) {
    cells out;
    for (const chain& each : inputs) {
      std::ranges::copy(each.model(which), std::back_inserter(out));
    }
    return out;
  });
}

chain with_mix(const chain& input, choices& draw) {
  const chain other = some_branch(draw);
  const mix_options options{.seed = draw.between(0, 3),
                            .until = static_cast<mix_until>(draw.between(0, 1))};
  const reader<token> real = levada::mix({input.real, other.real}, {3, 1}, options);
  return joined({input, other}, real, [=](pass which) {
    const detail::recipe& plan = *detail::plan_of(real);
    const std::uint64_t key = detail::derive_key(plan.random_key(which.path), plan.numbers.offset);
    const std::array<cells, 2> inputs{input.model({which.path}), other.model({which.path})};
    std::array<std::size_t, 2> taken{};
    std::array<double, 2> weights{3, 1};
    cells out;
    for (std::uint64_t draws = 0; weights[0] + weights[1] > 0; ++draws) {
      const double point = random_generator(detail::derive_key(key, draws)).uniform();
      const std::size_t chosen = point * (weights[0] + weights[1]) < weights[0] ? 0 : 1;
      if (taken.at(chosen) < inputs.at(chosen).size()) {
        out.push_back(inputs.at(chosen)[taken.at(chosen)++]);
      } else if (options.until == mix_until::first_exhausted) {
        break;
      } else {
        weights.at(chosen) = 0;
      }
    }
    return out;
  });
}

/// Visits `cycle` lanes in turn. `open` gives the cells of the outer element at a place.
cells interleaved(const cells& outer, const std::function<cells(std::size_t)>& open,
                  std::size_t cycle, std::size_t block) {
  cells out;
  std::vector<std::optional<std::deque<cell>>> lanes(cycle);
  std::size_t next = 0;
  for (std::size_t turn = 0;; turn = (turn + 1) % cycle) {
    for (std::size_t i = 0; i < cycle; ++i) {
      for (auto& lane = lanes[(turn + i) % cycle]; !lane && next < outer.size(); ++next) {
        if (outer[next].failed) {
          out.push_back(outer[next]);
        } else {
          const cells inner = open(next);
          lane.emplace(inner.begin(), inner.end());
        }
      }
    }
    if (std::ranges::none_of(lanes, [](const auto& lane) { return lane.has_value(); })) {
      return out;
    }
    auto& lane = lanes[turn];
    for (std::size_t given = 0; lane && given < block; ++given) {
      if (lane->empty()) {
        lane.reset();
      } else {
        out.push_back(lane->front());
        lane->pop_front();
      }
    }
  }
}

template <bool Flat>
chain with_inner_readers(const chain& input, choices& draw) {
  const std::size_t cycle = Flat ? 1 : draw.between(1, 3);
  const std::size_t block = Flat ? automatic.value() : draw.between(1, 3);
  const auto inner = [tuning = draw.tuning](std::int64_t value) {
    choices own{.shape = random_generator(static_cast<std::uint64_t>(value)), .tuning = tuning};
    return some_branch(own);
  };
  const opener open = [=](const token& element) { return inner(element.value).real; };
  const chain few = input.then(input.real | levada::take(5), [](cells all) {
    all.resize(std::min<std::size_t>(all.size(), 5));
    return all;
  });
  const reader<token> real =
      Flat ? few.real | levada::flat_map(open)
           : few.real | levada::interleave(open, {.cycle = cycle, .block = block});
  chain made = replaced(input, real, [=](pass which) {
    const cells outer = few.model({.path = which.path});
    const auto open_cells = [&](std::size_t place) {
      const std::uint64_t path = detail::derive_key(which.path, few.plan().numbers.of(place));
      return inner(outer[place].value).model({.path = path});
    };
    return interleaved(outer, open_cells, cycle, block);
  });
  made.may_fail = true;
  return made;
}

}  // namespace

chain some_source(std::uint64_t count, choices& draw) {
  const auto first = static_cast<std::int64_t>(draw.between(0, 50));
  const std::int64_t last = first + static_cast<std::int64_t>(count);
  cells all;
  std::vector<token> tokens;
  for (std::int64_t value = first; value < last; ++value) {
    all.push_back({value});
    tokens.emplace_back(value);
  }
  const auto model = [all](pass /*which*/) { return all; };
  switch (draw.between(0, 4)) {
    case 0:
      return {levada::from(tokens), model};
    case 1:
      return {levada::generate([=] { return count_up(first, last); }), model};
    case 2: {
      const auto at = [=](std::int64_t index) { return token(first + index); };
      return {levada::indexed(count, at, some_parallelism(draw)), model};
    }
    default:
      return {levada::range(first, last) | levada::map(&token_of), model};
  }
}

chain failing(const chain& input, const std::function<bool(std::int64_t)>& fails, choices& draw) {
  const plain_function check = [=](token element) {
    return fails(element.value) ? throw planted_error(element.value) : std::move(element);
  };
  chain made = input.then(mapped(input.real, check, draw), [=](const cells& all) {
    return each_value(all,
                      [&](std::int64_t value, std::size_t) { return cell{value, fails(value)}; });
  });
  made.may_fail = true;
  return made;
}

const std::vector<subject>& subjects() {
  static const std::vector<subject> all{
      {"map", with_map},
      {"failing map", with_failing_map},
      {"random map", with_random_map},
      {"filter", with_filter},
      {"shuffle", with_shuffle},
      {"permute", with_permute},
      {"batch", with_batch},
      {"prefetch", with_prefetch},
      {"shard", with_shard},
      {"skip", with_skip},
      {"cache", with_cache},
      {"concat", with_concat},
      {"enumerate", with_enumerate},
      {"flat_map", with_inner_readers<true>},
      {"interleave", with_inner_readers<false>},
      {"loop", with_loop},
      {"mix", with_mix},
      {"repeat", with_repeat},
      {"scan", with_scan},
      {"skip_errors", with_skip_errors},
      {"take", with_take},
      {"take_while", with_take_while},
      {"transform", with_transform},
      {"unbatch", with_unbatch},
      {"window", with_window},
      {"zip", with_zip},
      {"bucket_by_length", with_bucket_by_length},
      {"batch_by_tokens", with_batch_by_tokens},
      {"pack", with_pack},
      {"chunk", with_chunk},
      {"pad", with_pad},
  };
  return all;
}

}  // namespace levada::test
