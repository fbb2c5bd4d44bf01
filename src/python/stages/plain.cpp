// The stages that take any element and call no function.

#include <array>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <levada/cuda/transfer.hpp>
#include <levada/stages/batch.hpp>
#include <levada/stages/cache.hpp>
#include <levada/stages/concat.hpp>
#include <levada/stages/enumerate.hpp>
#include <levada/stages/merge.hpp>
#include <levada/stages/permute.hpp>
#include <levada/stages/prefetch.hpp>
#include <levada/stages/range.hpp>
#include <levada/stages/repeat.hpp>
#include <levada/stages/shard.hpp>
#include <levada/stages/shuffle.hpp>
#include <levada/stages/skip.hpp>
#include <levada/stages/take.hpp>
#include <levada/stages/throttle.hpp>
#include <levada/stages/window.hpp>
#include <levada/stages/zip.hpp>

#include "python/stages/support.hpp"

namespace levada::python {
namespace {

template <class Stage>
chain attach(const chain& source, const Stage& stage) {
  return source.visit([&](const auto& typed) { return typed | stage; });
}

chain attach_batch(const chain& source, std::uint64_t size, bool drop_remainder,
                   std::optional<double> timeout) {
  const batch_options options{drop_remainder,
                              timeout ? std::optional(from_seconds(*timeout)) : std::nullopt};
  if (source.kind == element_kind::records) {
    return source.records("batch") | levada::batch(size, options);
  }
  return {detail::batch_recipe(detail::recipe_of(source.items()), detail::run_type_of<item>,
                               &gather_items, size, options),
          element_kind::items};
}

chain attach_window(const chain& source, std::uint64_t size, std::optional<std::uint64_t> shift,
                    std::uint64_t stride, bool drop_remainder) {
  const window_options options{shift.value_or(automatic), stride, drop_remainder};
  if (source.kind == element_kind::records) {
    return source.records("window") | levada::window(size, options);
  }
  return converted(source.items() | levada::window(size, options),
                   [](std::vector<item>&& parts) { return batch_of_items(parts); });
}

chain attach_cache(const chain& source) {
  if (source.kind == element_kind::records) {
    return source.records("cache") | levada::cache();
  }
  return chain(detail::cache_recipe(detail::recipe_of(source.items()), &copy_apart),
               element_kind::items)
      .as(source.kind, "cache");
}

chain attach_enumerate(const chain& source) {
  return converted(source.items() | levada::enumerate(), [](std::pair<std::int64_t, item>&& each) {
    item_group pair{.parts = {item{each.first}}, .is_tuple = true};
    pair.parts.push_back(std::move(each.second));
    return item{std::move(pair)};
  });
}

chain join_by_zip(const std::vector<chain>& sources, bool shortest) {
  std::vector<detail::shared_recipe> inputs;
  inputs.reserve(sources.size());
  for (const chain& each : sources) {
    inputs.push_back(detail::recipe_of(each.items()));
  }
  const detail::zipper join = [](std::span<detail::run* const> parts, std::size_t count,
                                 detail::run& out) {
    for (; count != 0; --count) {
      item_group row{.parts = {}, .is_tuple = true};
      for (detail::run* const each : parts) {
        row.parts.push_back(each->take<item>());
      }
      out.emplace<item>(item{std::move(row)});
    }
  };
  return {detail::zip_recipe(std::move(inputs), detail::run_type_of<item>, join, {shortest}),
          element_kind::items};
}

template <auto Join>
chain join_alike(const std::vector<chain>& given) {
  const std::vector<chain> sources = of_one_kind(given);
  return sources.at(0).with(Join(recipes_of(sources), *sources[0].recipe->type));
}

/// An array is a row of a fixed shape, but the stages on sequences need lists.
chain attach_as_lists(const chain& source, const std::optional<std::vector<std::string>>& names) {
  if (source.kind != element_kind::items) {
    return source;
  }
  return converted(source.items(), [names](item&& element) {
    auto* const row = element.get_if<record>();
    auto* const batch = element.get_if<record_batch>();
    const schema layout = row != nullptr     ? row->schema()
                          : batch != nullptr ? batch->schema()
                                             : schema();
    const bool has_lists =
        std::ranges::any_of(layout, [](const field& each) { return each.type().depth() != 0; });
    for (const field& each : layout) {
      const std::size_t axes = each.type().depth() == 0 ? each.type().shape().size() : 0;
      if (axes == 0 ||
          (names ? std::ranges::count(*names, each.name()) == 0 : has_lists || axes != 1)) {
        continue;
      }
      if (row != nullptr) {
        row->set(first_axis_as_lists(row->to_column(each.name())));
      } else {
        batch->set(first_axis_as_lists((*batch)[each.name()]));
      }
    }
    return std::move(element);
  });
}

chain attach_to_device(const chain& source, std::uint64_t device, std::uint64_t depth,
                       std::uintptr_t stream) {
  return source.batches("to_device") |
         cuda::to_device({device, depth, reinterpret_cast<CUstream_st*>(stream)});
}

}  // namespace

void bind_plain_stages(nb::module_& module) {
  using count = std::uint64_t;
  module.def("range", [](std::int64_t first, std::int64_t last, std::int64_t step) -> chain {
    return items_of(levada::range(first, last, step));
  });
  module.def("shuffle", [](const chain& source, count size, count seed, bool reshuffle) {
    return attach(source, levada::shuffle(size, {seed, reshuffle}));
  });
  module.def("permute", [](const chain& source, count seed, bool reshuffle) {
    return attach(source, levada::permute({seed, reshuffle}));
  });
  module.def("repeat", [](const chain& source, std::optional<count> passes) {
    return attach(source, levada::repeat(passes.value_or(automatic)));
  });
  module.def("take",
             [](const chain& source, count most) { return attach(source, levada::take(most)); });
  module.def("skip",
             [](const chain& source, count first) { return attach(source, levada::skip(first)); });
  module.def("shard", [](const chain& source, count rank, count world, std::uint8_t last) {
    return attach(source, levada::shard(rank, world, {static_cast<last_round>(last)}));
  });
  module.def("prefetch", [](const chain& source, count ahead) {
    return attach(source, levada::prefetch(ahead));
  });
  module.def("throttle", [](const chain& source, count most, double period) {
    return attach(source, levada::throttle(most, from_seconds(period)));
  });
  module.def("batch", &attach_batch);
  module.def("window", &attach_window);
  module.def("cache", &attach_cache);
  module.def("enumerate", &attach_enumerate);
  module.def("zip", &join_by_zip);
  module.def("concat", &join_alike<&detail::concat_recipe>);
  module.def("merge", &join_alike<&detail::merge_recipe>);
  module.def("as_lists", &attach_as_lists);
  module.def("to_device", &attach_to_device);
}

}  // namespace levada::python
