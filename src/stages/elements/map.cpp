#include <algorithm>

#include <fmt/format.h>

#include <levada/reader/detail/stage.hpp>
#include <levada/stages/map.hpp>

namespace levada::detail {
namespace {

key_source keys_for(map_key kind, const opening& how, const stage& input) {
  if (kind == map_key::none) {
    return nullptr;
  }
  const auto key_of = [kind, keys = how.element_keys(), numbers = how.recipe->numbers,
                       shift = input.renumbering()](address element) {
    return kind == map_key::index
               ? element.index
               : derive_key(keys.of(element.path), numbers.of(element.index) + shift);
  };
  if (!how.picks) {
    return [key_of, path = how.path](std::uint64_t ordinal) { return key_of({ordinal, path}); };
  }
  return [key_of, picks = how.picks, current = address(),
          taken = std::uint64_t{0}](std::uint64_t ordinal) mutable {
    for (; taken <= ordinal; ++taken) {
      current = picks().value_or(current);
    }
    return key_of(current);
  };
}

class map_stage final : public transparent_stage {
 public:
  map_stage(const opening& how, const element_work& work, map_key key)
      : transparent_stage(how), work_(work), key_source_(keys_for(key, how, input())) {}

  void expect(const wanted_elements& wanted) override { input().expect(wanted); }

 private:
  task<void> produce(run& out, std::size_t demand) override {
    co_await input().fill(demand);
    run& in = input().ready();
    // A coroutine may wait for long, so its result is not held back for the next one.
    const std::size_t count = std::min(work_.awaited ? 1 : demand, in.size());
    if (count == 0) {
      co_return;
    }
    const std::uint64_t* const keys = keys_of_next(count);
    if (work_.plain) {
      work_.plain(in, out, count, keys, gate());
    } else if (work_.awaited_run) {
      co_await work_.awaited_run(in, out, count, keys, gate());
    } else {
      const std::uint64_t key = keys != nullptr ? *keys : 0;
      co_await work_.start(in, out, key, gate());
    }
  }

  const std::uint64_t* keys_of_next(std::size_t count) {
    if (!key_source_) {
      return nullptr;
    }
    // After a failure in mid-run, the keys of the elements after it are still there.
    const std::uint64_t first = input().ordinal();
    const auto used = static_cast<std::ptrdiff_t>(std::min(first - first_key_, keys_.size()));
    keys_.erase(keys_.begin(), keys_.begin() + used);
    first_key_ = first;
    while (keys_.size() < count) {
      keys_.push_back(key_source_(first + keys_.size()));
    }
    return keys_.data();
  }

  const element_work& work_;
  key_source key_source_;
  std::vector<std::uint64_t> keys_;
  std::uint64_t first_key_ = 0;
};

}  // namespace

stage_recipe map_recipe(std::string name, const shared_recipe& input, const run_type& output,
                        element_work work, map_key key, const map_options& options) {
  at_least_one(options.parallel, "map's .parallel");
  at_least_one(options.window, "map's .window");
  stage_recipe made(options.name.empty() ? std::move(name) : std::string(options.name), output,
                    {input});
  made.arguments = options.arguments;
  made.role = key == map_key::index ? identity_role::fixed : identity_role::elementwise;
  made.has_calls = made.has_calls || key != map_key::index;
  made.awaits_calls = made.awaits_calls || work.awaited || work.awaited_run;
  made.needs_long_runs = made.needs_long_runs || work.awaited_run;
  made.keep_index_and_size();
  made.holds_nothing = true;
  if (key == map_key::random) {
    made.is_random(options.seed);
    made.arguments +=
        fmt::format("{}seed {}", options.arguments.empty() ? "" : ", ", options.seed.value());
  }
  if (!options.ordered) {
    made.indexed = false;
    made.refusal = "a map with .ordered = false gives another order each time";
  }
  if (options.parallel == 1) {
    made.advice = "give it .parallel = levada::automatic";
    made.open = [work = std::move(work), key](const opening& how) {
      return std::make_unique<map_stage>(how, work, key);
    };
    return made;
  }
  made.advice = "raise its .parallel and the runtime's threads, or make its function faster";
  made.open = [work = std::move(work), key, options](const opening& how) {
    return open_read_ahead(
        how, how.passed_on(),
        {.window = options.window,
         .parallel = options.parallel,
         .ordered = options.ordered,
         .work = &work,
         .keys = [&](const stage& source) { return keys_for(key, how, source); }});
  };
  return made;
}

shared_recipe hidden_map(const shared_recipe& input, const run_type& output, element_work work) {
  stage_recipe made = map_recipe("", input, output, std::move(work), map_key::none, {});
  made.role = identity_role::invisible;
  return share(std::move(made));
}

}  // namespace levada::detail
