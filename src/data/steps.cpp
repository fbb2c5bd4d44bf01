// Sequences to time-major steps and back. Each is one `take` of the items.

#include <algorithm>

#include <fmt/format.h>

#include <levada/base/error.hpp>
#include <levada/data/record_batch.hpp>

#include "data/support.hpp"

namespace levada {
namespace {

/// The items of a column's lists in the order of steps, and where each step starts among them.
struct step_order {
  step_order(const column& sequences, step_options options) {
    const buffer& lists = sequences.parts().levels.front().offsets;
    std::vector<detail::entry_range> running;
    for (const std::int64_t index : sequences.longest_first()) {
      running.push_back(detail::inside(lists, static_cast<std::size_t>(index)));
    }
    items.reserve(sequences.count(1));
    for (std::size_t step = 0; items.size() < sequences.count(1); ++step) {
      while (running.back().size() <= step) {
        running.pop_back();
      }
      for (const detail::entry_range list : running) {
        items.push_back(std::int64_t(options.reversed ? list.last - 1 - step : list.first + step));
      }
      offsets.push_back(static_cast<std::int64_t>(items.size()));
    }
  }

  std::vector<std::int64_t> items;
  std::vector<std::int64_t> offsets{0};
};

/// `steps` in the lists of `sequences`, whose order of steps is `order`.
column put_back(const column& steps, const column& sequences, const step_order& order) {
  const std::span<const std::int64_t> found = steps.offsets();
  if (found.size() != order.offsets.size()) {
    throw usage_error(fmt::format("{} must have {} steps, the longest sequence's, but has {}",
                                  detail::label_of(steps), order.offsets.size() - 1, steps.size()));
  }
  if (const auto [is, wanted] = std::ranges::mismatch(found, order.offsets); is != found.end()) {
    throw usage_error(fmt::format("{}: step {} must have {} items, one a sequence, but has {}",
                                  detail::label_of(steps), is - found.begin() - 1,
                                  wanted[0] - wanted[-1], is[0] - is[-1]));
  }
  std::vector<std::int64_t> places(order.items.size());
  for (std::int64_t place = 0; const std::int64_t item : order.items) {
    places[static_cast<std::size_t>(item)] = place++;
  }
  column_parts parts = steps.unnest().take(places).parts();
  parts.type = steps.type();
  parts.levels.insert(parts.levels.begin(), sequences.parts().levels.front());
  return {steps.name(), std::move(parts), detail::trusted{}};
}

}  // namespace

column column::to_steps(step_options options) const {
  const step_order order(*this, options);
  return unnest().take(order.items).nest(order.offsets);
}

column column::from_steps(const column& sequences, step_options options) const {
  return put_back(*this, sequences, step_order(sequences, options));
}

column column::assemble(const detail::index_list& chosen, const detail::index_list& offsets) const {
  const std::span<const std::int64_t> steps = this->offsets();
  const column choices = of(name_, chosen.numbers).nest(offsets);
  if (choices.longest() > size()) {
    throw usage_error(fmt::format("{} has {} steps, so no sequence may be longer, but one has {}",
                                  detail::label_of(*this), size(), choices.longest()));
  }
  std::vector<std::int64_t> items;
  items.reserve(chosen.numbers.size());
  for (std::size_t sequence = 0; sequence < choices.size(); ++sequence) {
    for (std::size_t step = 0; const std::int64_t item : choices.values<std::int64_t>(sequence)) {
      const std::int64_t width = steps[step + 1] - steps[step];
      if (item < 0 || item >= width) {
        throw usage_error(
            fmt::format("{}: choice {} must be one of the {} items of step {}, but is {}",
                        detail::label_of(*this), items.size(), width, step, item));
      }
      items.push_back(steps[step++] + item);
    }
  }
  return unnest().take(items).nest(offsets);
}

record_batch record_batch::to_steps(step_options options) const {
  const step_order order(detail::first_with_lists(*this, "to_steps"), options);
  return unnest().take(order.items).nest(order.offsets);
}

record_batch record_batch::from_steps(const record_batch& sequences, step_options options) const {
  const column& model = detail::first_with_lists(sequences, "from_steps");
  const step_order order(model, options);
  const auto restored = [&](const column& steps) {
    const column& original = sequences.has(steps.name()) ? sequences[steps.name()] : model;
    if (original.depth() == 0) {
      return original;
    }
    detail::require_same_lengths(model, original);
    return put_back(steps, original, order);
  };
  return sequences.with_columns(detail::each_column(*this, restored), sequences.size());
}

record_batch record_batch::assemble(const detail::index_list& chosen,
                                    const detail::index_list& offsets) const {
  return record_batch(
      detail::each_column(*this, [&](auto& each) { return each.assemble(chosen, offsets); }));
}

}  // namespace levada
