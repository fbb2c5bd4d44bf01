// A record's point is a stored format. Start with a key of the seed, and digest the text of each
// value of each column into it, in order. A null has no values, and a list has those within it.

#include <array>
#include <charconv>
#include <cmath>

#include <fmt/format.h>

#include <levada/base/random.hpp>
#include <levada/stages/filter.hpp>
#include <levada/stages/split_by.hpp>

#include "data/support.hpp"

namespace levada::detail {
namespace {

template <class Number>
std::uint64_t digest_of_number(Number number, std::uint64_t key) {
  std::array<char, 32> text{};
  const char* const end = std::to_chars(text.data(), text.data() + text.size(), number).ptr;
  return digest({text.data(), end}, key);
}

std::uint64_t digest_of_element(dtype type, std::string_view bytes, std::uint64_t key) {
  if (is_string(type)) {
    return digest(bytes, key);
  }
  return visit_number(storage_of(type), [&]<class T>(T /*zero*/) {
    const T number = load<T>(array_at<std::byte>(bytes.data()));
    if constexpr (std::integral<T>) {
      return digest_of_number(+number, key);
    } else {
      // A column of whole numbers often turns into floats once it has a null.
      const double real = static_cast<std::conditional_t<half_float<T>, float, T>>(number);
      if (std::trunc(real) == real && std::abs(real) < 0x1p63) {
        return digest_of_number(static_cast<std::int64_t>(real), key);
      }
      return std::isnan(real) ? key : digest_of_number(real, key);
    }
  });
}

std::uint64_t digest_of_entry(dtype type, entry_cursor at, std::uint64_t key) {
  if (at.is_null()) {
    return key;
  }
  if (!at.is_list()) {
    return digest_of_element(type, at.bytes(), key);
  }
  for (auto [item, left] = at.items(); left != 0; --left, ++item.index) {
    key = digest_of_entry(type, item, key);
  }
  return key;
}

struct split_rule {
  std::vector<std::string> columns;
  split_by_options options;

  [[nodiscard]] bool keeps(const record& row) const {
    std::uint64_t key = derive_key(0, options.seed);
    for (const std::string& name : columns) {
      const std::size_t index = row.schema().index_of(name);
      const column_type& type = row.schema()[index].type();
      const field_view value = row.block()->view(index);
      if (type.element() == dtype::object) {
        throw usage_error("split_by cannot hash the C++ objects in column " + in_quotes(name));
      }
      if (value.state == field_state::plain && type.depth() == 0 && type.shape().empty()) {
        key = digest_of_element(type.element(), {array_at<char>(value.data), value.size}, key);
      } else {
        const column entry = row.to_column(index);
        key = digest_of_entry(type.element(), {&entry, 0, 0}, key);
      }
    }
    const double point = random_generator(key).uniform();
    return point >= options.from && point < options.to;
  }

  bool operator()(run& in, run& out, std::size_t count, call_gate& /*gate*/) const {
    for (; count != 0; --count) {
      bool is_kept = false;
      try {
        is_kept = keeps(in.view<record>().front());
      } catch (...) {
        in.drop(1);
        throw;
      }
      is_kept ? in.move_to(out, 1) : in.drop(1);
    }
    return true;
  }
};

}  // namespace

shared_recipe split_by_recipe(const shared_recipe& input, std::vector<std::string> columns,
                              split_by_options options) {
  at_least_one(columns.size(), "the number of split_by's columns");
  if (const bool rises = options.from >= 0 && options.from <= options.to && options.to <= 1;
      !rises) {
    throw usage_error(
        fmt::format("split_by's range must rise, and lie within 0 to 1, but is from {} to {}",
                    options.from, options.to));
  }
  std::string arguments;
  for (const std::string& name : columns) {
    arguments += in_quotes(name) + ", ";
  }
  stage_recipe made = *filter_recipe("split_by", input, split_rule{std::move(columns), options});
  made.arguments = fmt::format("{}from {} to {}, seed {}", arguments, options.from, options.to,
                               options.seed.value());
  made.advice = "split by a shorter column";
  return share(std::move(made));
}

}  // namespace levada::detail
