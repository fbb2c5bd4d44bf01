#pragma once

// What the stages on sequences share: how their columns and lengths are named.

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <levada/base/natural.hpp>
#include <levada/data/record_batch.hpp>
#include <levada/reader/reader.hpp>
#include <levada/stages/batch.hpp>
#include <levada/stages/detail/user_function.hpp>

namespace levada::detail {

using recipe_maker = std::function<shared_recipe(const shared_recipe& input)>;

/// An argument of one column's name, or several.
struct column_names {
  template <text_like Name>
  column_names(const Name& name) : names{std::string(name)} {}
  column_names(std::initializer_list<std::string_view> list) : names(list.begin(), list.end()) {}
  column_names(std::vector<std::string> list) noexcept : names(std::move(list)) {}

  std::vector<std::string> names;
};

inline auto sequence_adaptor(recipe_maker make) {
  return adaptor([make = std::move(make)]<class T>(const reader<T>& source) {
    static_assert(std::same_as<T, record>,
                  "pack and chunk need a reader of records; put them before batch");
    return detail::reader_of<record>(make(detail::recipe_of(source)));
  });
}

/// How a stage learns the length of an element.
struct element_lengths {
  std::function<std::uint64_t(const void* element, call_gate& gate)> length;
  std::string source;  ///< What gives the length, for a recipe's arguments.
};

/// How a stage that batches by length treats its elements.
struct measured_elements : element_lengths {
  const run_type* output;
  batcher gather;
};

/// `length` is a column's name or a function.
template <class Length>
auto share_length(Length length) {
  using held = std::conditional_t<text_like<Length>, std::string, Length>;
  return detail::share_function(held(std::move(length)));
}

template <class T, class Length>
element_lengths lengths_by(std::shared_ptr<const Length> length) {
  element_lengths elements{.length = nullptr, .source = "a function"};
  if constexpr (text_like<Length> && std::same_as<T, record>) {
    elements.source = '"' + *length + '"';
    elements.length = [length](const void* element, call_gate& /*gate*/) {
      return static_cast<const record*>(element)->length(*length);
    };
  } else if constexpr (std::is_invocable_r_v<natural, const Length&, const T&>) {
    elements.length = [length](const void* element, call_gate& gate) {
      const call_gate::pass pass(gate);
      return natural(std::invoke(*length, *static_cast<const T*>(element))).value();
    };
  } else {
    static_assert(detail::can_be_called<Length, const T>(),
                  "the length must be a function from the reader's element to an integer or, for "
                  "records, a column's name");
  }
  return elements;
}

template <class T, class Length>
measured_elements measure_by(std::shared_ptr<const Length> length) {
  return {detail::lengths_by<T>(std::move(length)), &run_type_of<batch_of<T>>,
          [](run& from, std::size_t count, run& out) {
            out.emplace<batch_of<T>>(detail::make_batch(from.view<T>().first(count)));
          }};
}

/// `make` takes a recipe and `measured_elements`.
template <class Length, class Make>
auto length_adaptor(Length length, Make make) {
  return adaptor([length = detail::share_length(std::move(length)),
                  make = std::move(make)]<class T>(const reader<T>& source) {
    return detail::reader_of<batch_of<T>>(
        make(detail::recipe_of(source), detail::measure_by<T>(length)));
  });
}

}  // namespace levada::detail
