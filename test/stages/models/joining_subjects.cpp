// The stages that join several readers, beside their models.

#include <algorithm>
#include <array>
#include <deque>
#include <optional>

#include <levada/levada.hpp>

#include "stages/models/subjects.hpp"

namespace levada::test {
namespace {

using opener = std::function<reader<token>(const token&)>;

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
      const std::uint64_t path = detail::derive_key(which.path, few.recipe().numbers.of(place));
      return inner(outer[place].value).model({.path = path});
    };
    return interleaved(outer, open_cells, cycle, block);
  });
  made.may_fail = true;
  return made;
}

}  // namespace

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
    const detail::stage_recipe& recipe = *detail::recipe_of(real);
    const std::uint64_t key =
        detail::derive_key(recipe.random_key(which.path), recipe.numbers.offset);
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

chain with_length_mix(const chain& input, choices& draw) {
  const chain other = some_branch(draw);
  const mix_options options{.seed = draw.between(0, 3),
                            .until = static_cast<mix_until>(draw.between(0, 1))};
  const auto length_of = [](const token& element) { return element.value % 5; };
  const reader<token> real = levada::mix({input.real, other.real}, {3, 1}, length_of, options);
  return joined({input, other}, real, [=](pass which) {
    const detail::stage_recipe& recipe = *detail::recipe_of(real);
    const std::uint64_t key =
        detail::derive_key(recipe.random_key(which.path), recipe.numbers.offset);
    const std::array<cells, 2> inputs{input.model({which.path}), other.model({which.path})};
    std::array<std::size_t, 2> taken{};
    std::array<std::uint64_t, 2> given{};
    const auto next_length = [&](std::size_t i) {
      return std::max<std::uint64_t>(inputs.at(i)[taken.at(i)].value % 5, 1);
    };
    for (cells out;;) {
      std::optional<std::pair<double, std::size_t>> first;
      for (std::size_t i = 0; i < 2; ++i) {
        while (taken.at(i) < inputs.at(i).size() && inputs.at(i)[taken.at(i)].failed) {
          out.push_back(inputs.at(i)[taken.at(i)++]);
        }
        if (taken.at(i) < inputs.at(i).size()) {
          random_generator random(detail::derive_key(detail::derive_key(key, i), taken.at(i)));
          const auto steps =
              static_cast<double>((given.at(i) << 16U) + random.below(next_length(i) << 16U));
          const std::pair point(steps / (i == 0 ? 3 : 1), i);
          first = std::min(first.value_or(point), point);
        } else if (options.until == mix_until::first_exhausted) {
          return out;
        }
      }
      if (!first) {
        return out;
      }
      given.at(first->second) += next_length(first->second);
      out.push_back(inputs.at(first->second)[taken.at(first->second)++]);
    }
  });
}

/// The lanes are shards of the input, and the first ends early.
chain with_lanes(const chain& input, choices& draw) {
  const std::size_t world = draw.between(1, 2);
  const std::size_t rank = draw.between(0, world - 1);
  const std::size_t count = world * draw.between(1, 2);
  const std::size_t first_length = draw.between(0, 1) == 0 ? draw.between(0, 3) : 10'000;
  if (input.recipe().forgets_start) {
    return input;
  }
  const auto lane = [=, all = input.real](int index, int lanes) {
    return all | levada::shard(index, lanes) | levada::take(index == 0 ? first_length : 10'000);
  };
  return replaced(input, levada::shard_lanes(count, lane, rank, world), [=](pass which) {
    const cells all = input.model({.path = which.path, .by_index = input.recipe().indexed});
    cells out;
    for (std::size_t i = rank; i < all.size(); i += world) {
      if (i % count != 0 || i / count < first_length) {
        out.push_back(all[i]);
      }
    }
    return out;
  });
}

/// The order between inputs has no model, so the other one is empty. drain_test.cpp fills both.
chain with_merge(const chain& input, choices& draw) {
  const auto none = levada::range(0) | levada::map([](std::int64_t value) { return token(value); });
  const bool is_first = draw.between(0, 1) == 0;
  return input.then(is_first ? levada::merge(input.real, none) : levada::merge(none, input.real),
                    [](const cells& all) { return all; });
}

chain with_flat_map(const chain& input, choices& draw) {
  return with_inner_readers<true>(input, draw);
}

chain with_interleave(const chain& input, choices& draw) {
  return with_inner_readers<false>(input, draw);
}

}  // namespace levada::test
