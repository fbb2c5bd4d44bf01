#include "formats/tfrecord/example_reader.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include <levada/base/error.hpp>

#include "data/json_syntax.hpp"
#include "formats/text.hpp"

namespace levada::detail {
namespace {

dtype natural_type(feature_kind kind) noexcept {
  constexpr std::array types{dtype::bytes, dtype::bytes, dtype::float32, dtype::int64};
  return types[static_cast<std::size_t>(kind)];
}

[[noreturn]] void throw_feature_misfit(const field& column, std::string_view found,
                                       const column_type& fitting) {
  throw data_error(fmt::format("column {} must be {}, but {}; give it the type {} in a schema",
                               quoted_excerpt(column.name()), column.type().to_string(), found,
                               fitting.to_string()));
}

[[noreturn]] void throw_element_misfit(const field& column, std::string_view found, dtype fitting) {
  throw_feature_misfit(column, found, {fitting, column.type().depth(), column.type().shape()});
}

template <class T>
bool holds_exactly(std::int64_t value) noexcept {
  if constexpr (std::same_as<T, bool>) {
    return value == 0 || value == 1;
  } else if constexpr (std::integral<T>) {
    return std::in_range<T>(value);
  } else {
    const auto rounded = static_cast<double>(static_cast<T>(value));
    return std::abs(rounded) < 0x1p63 && static_cast<std::int64_t>(rounded) == value;
  }
}

void append_integer_list(const field& column, std::string_view list, column_writer& out) {
  detail::visit_number(storage_of(column.type().element()), [&]<class T>(T /*zero*/) {
    visit_integers(list, [&](std::int64_t value) {
      if constexpr (!half_float<T>) {
        if (holds_exactly<T>(value)) {
          out.append(static_cast<T>(value));
          return;
        }
      }
      throw_element_misfit(column, fmt::format("has the integer {}", value), dtype::int64);
    });
  });
}

void append_float_list(const field& column, std::string_view list, column_writer& out) {
  const dtype element = column.type().element();
  visit_floats(list, [&](std::string_view values) {
    if (element == dtype::float32) {
      out.append_numbers(values.data(), values.size() / sizeof(float));
      return;
    }
    for (std::size_t at = 0; at < values.size(); at += sizeof(float)) {
      const auto value = detail::load<float>(array_at<std::byte>(values.data() + at));
      const auto append_exactly = [&](auto narrow) {
        if (static_cast<float>(narrow) != value && !std::isnan(value)) {
          throw_element_misfit(column, fmt::format("has the number {}", value), dtype::float32);
        }
        out.append(narrow);
      };
      element == dtype::float64   ? out.append(double{value})
      : element == dtype::float16 ? append_exactly(float16(value))
                                  : append_exactly(bfloat16(value));
    }
  });
}

void append_bytes_list(const field& column, std::string_view list, column_writer& out) {
  const dtype element = column.type().element();
  visit_message(list, 1, [&](std::uint32_t /*number*/, std::string_view value) {
    if (element == dtype::text && find_invalid_utf8(value) != std::string_view::npos) {
      throw_element_misfit(column, "has bytes that are not UTF-8", dtype::bytes);
    }
    if (element == dtype::json && find_json_fault(value) != std::string_view::npos) {
      throw_element_misfit(column, "has bytes that are not JSON", dtype::bytes);
    }
    element == dtype::uint8 ? out.append_numbers(value.data(), value.size())
                            : out.append_string(value);
  });
}

}  // namespace

example_reader::example_reader(const named_columns& columns)
    : columns_(columns),
      builder_(columns.layout()),
      from_steps_(columns.layout().size()),
      numbers_(columns.layout().size()) {}

record example_reader::read(std::string_view payload) {
  builder_.reset();
  try {
    if (!read_usual(payload)) {
      builder_.reset();
      read_any(payload);
    }
  } catch (const protozero::exception&) {
    throw data_error(fmt::format(
        "the payload is neither a tf.train.Example nor a SequenceExample; {} gives its bytes",
        the_option("raw")));
  }
  return builder_.finish();
}

/// For an Example as TensorFlow writes it, with each field once and in order. False for any other.
bool example_reader::read_usual(std::string_view payload) {
  std::string_view entries;
  if (!is_only_field(payload, 1, entries)) {
    return false;
  }
  for (std::size_t place = 0; !entries.empty(); ++place) {
    std::string_view entry;
    std::string_view name;
    std::string_view message;
    if (!take_field(entries, 1, entry) || !take_field(entry, 1, name) ||
        !is_only_field(entry, 2, message)) {
      return false;
    }
    if (place == known_.size() || known_[place].name != name) [[unlikely]] {
      learn(place, name);
    }
    const known_feature& known = known_[place];
    if (!known.index) {
      continue;
    }
    if (builder_.is_set(*known.index)) {
      return false;
    }
    if (std::string_view list, values;
        known.kind == feature_kind::none ||
        !is_only_field(message, static_cast<unsigned>(known.kind), list) ||
        !is_only_field(list, 1, values) || !set_usual(known, values)) {
      read_feature(*known.index, parse_feature(message));
    }
  }
  return true;
}

void example_reader::learn(std::size_t place, std::string_view name) {
  const std::optional<std::size_t> index = columns_.find(name);
  known_feature& known = place == known_.size() ? known_.emplace_back() : known_[place];
  known.name = name;
  known.index = index;
  known.kind = feature_kind::none;
  if (!index) {
    return;
  }
  const column_type& type = builder_.layout().fields()[*index].type();
  known.is_list = type.depth() == 1;
  for (const feature_kind kind :
       {feature_kind::bytes, feature_kind::floats, feature_kind::integers}) {
    if (type.element() == natural_type(kind) && type.depth() <= 1 && type.shape().empty()) {
      known.kind = kind;
    }
  }
}

/// `values` is one string, or packed numbers. False leaves them to `read_feature`.
inline bool example_reader::set_usual(const known_feature& known, std::string_view values) {
  const std::size_t index = *known.index;
  if (known.kind == feature_kind::bytes) {
    known.is_list ? builder_.set_list_of_one(index, values) : builder_.set_view(index, values);
    return true;
  }
  if (known.kind == feature_kind::floats) {
    const bool fits =
        (known.is_list ? values.size() % sizeof(float) : values.size() - sizeof(float)) == 0;
    if (fits) {
      builder_.set_view(index, values);
    }
    return fits;
  }
  const char* at = values.data();
  const char* const end = at + values.size();
  const auto first = static_cast<std::int64_t>(at == end ? 0 : protozero::decode_varint(&at, end));
  if (values.empty() || at != end) {
    return false;
  }
  if (known.is_list) {
    numbers_[index] = first;
    builder_.set_view(index, {array_at<char>(&numbers_[index]), sizeof(first)});
  } else {
    builder_.set_number(index, first);
  }
  return true;
}

void example_reader::read_any(std::string_view payload) {
  visit_example(payload, [this](std::string_view name, std::string_view message, bool steps) {
    const std::optional<std::size_t> index = columns_.find(name);
    if (!index) {
      return;
    }
    if (builder_.is_set(*index)) {
      if (from_steps_[*index] != steps) {
        throw data_error(fmt::format(
            "column {} is both a feature and a feature list; leave it out with {}, or set {}",
            quoted_excerpt(name), the_option("columns"), the_option("raw")));
      }
      builder_.unset(*index);  // In a protobuf map, the last entry counts.
    }
    from_steps_[*index] = steps;
    steps ? read_steps(*index, message) : read_feature(*index, parse_feature(message));
  });
}

void example_reader::read_feature(std::size_t index, example_feature feature) {
  const field& column = builder_.layout().fields()[index];
  const column_type& type = column.type();
  const bool single = type.depth() == 0 && type.shape().empty();
  if (feature.kind == feature_kind::none || (single && read_single(index, feature))) {
    return;
  }
  if (type.depth() > 1) {
    throw_feature_misfit(column, "is a single list", type.with_depth(1));
  }
  if (single && is_number(storage_of(type.element()))) {
    column_writer values(type);
    append(index, feature, values);
    if (values.elements() > 1) {
      throw_feature_misfit(column, fmt::format("has {} values", values.elements()),
                           type.with_depth(1));
    }
    if (values.elements() == 1) {
      const buffer value = std::move(values).finish().values;
      builder_.set_view(index, {array_at<char>(value.data()), value.size()});
    }
    return;
  }
  column_writer& out = builder_.write(index);
  append(index, feature, out);
  if (type.depth() == 0 && out.elements() == 0) {
    builder_.unset(index);
  } else if (type.depth() == 0 && out.elements() != type.row_size()) {
    throw_feature_misfit(column, fmt::format("has {} values", out.elements()), {type.element(), 1});
  }
}

/// The usual ways to store one value, without a writer. False leaves it to the general way.
bool example_reader::read_single(std::size_t index, example_feature feature) {
  const dtype element = builder_.layout().fields()[index].type().element();
  std::size_t count = 0;
  if (feature.kind == feature_kind::integers && is_number(element)) {
    std::int64_t value = 0;
    visit_integers(feature.list, [&](std::int64_t each) { value = each, ++count; });
    return count == 1 && detail::visit_number(element, [&]<class T>(T /*zero*/) {
             if constexpr (std::integral<T>) {
               builder_.set_number(index, static_cast<T>(value));
               return holds_exactly<T>(value);
             }
             return false;
           });
  }
  std::string_view value;
  if (feature.kind == feature_kind::floats && element == dtype::float32) {
    visit_floats(feature.list, [&](std::string_view each) {
      value = each.empty() ? value : each;
      count += each.size() / sizeof(float);
    });
  } else if (feature.kind == feature_kind::bytes && is_string(element) && element != dtype::json) {
    visit_message(feature.list, 1,
                  [&](std::uint32_t /*number*/, std::string_view each) { value = each, ++count; });
  }
  if (count != 1 || (element == dtype::text && find_invalid_utf8(value) != value.npos)) {
    return false;
  }
  builder_.set_view(index, value);
  return true;
}

void example_reader::read_steps(std::size_t index, std::string_view message) {
  const field& column = builder_.layout().fields()[index];
  const column_type& type = column.type();
  const column_type ragged(type.element(), 2);
  if (type.depth() > 2 || (type.depth() == 0 && type.shape().empty())) {
    throw_feature_misfit(column, "is a feature list", ragged);
  }
  column_writer& out = builder_.write(index);
  visit_steps(message, [&](example_feature step) {
    if (step.kind == feature_kind::none && type.depth() != 0) {
      out.append_null(1);
      return;
    }
    const std::size_t before = out.elements();
    append(index, step, out);
    const std::size_t count = out.elements() - before;
    const std::size_t steps = type.depth() == 0 ? type.shape().front() : 1;
    const std::size_t row = std::max<std::size_t>(type.row_size(), 1);
    if (type.depth() == 2 ? count % row != 0 : count * steps != row) {
      throw_feature_misfit(column, fmt::format("has a step of {} values", count), ragged);
    }
    if (type.depth() == 2) {
      out.close_list(1);
    }
  });
}

void example_reader::append(std::size_t index, example_feature feature, column_writer& out) const {
  const field& column = builder_.layout().fields()[index];
  const dtype element = column.type().element();
  if (feature.kind == feature_kind::integers && is_number(storage_of(element))) {
    append_integer_list(column, feature.list, out);
  } else if (feature.kind == feature_kind::floats && is_real(element)) {
    append_float_list(column, feature.list, out);
  } else if (feature.kind == feature_kind::bytes &&
             (is_string(element) || element == dtype::uint8)) {
    append_bytes_list(column, feature.list, out);
  } else if (!feature.list.empty()) {
    const dtype stored = natural_type(feature.kind);
    throw_element_misfit(column, fmt::format("is stored as {}", to_string(stored)), stored);
  }
}

void note_example(std::string_view payload, named_columns& columns) {
  struct noted_feature {
    std::string_view name;
    feature_kind kind;
    bool steps;
  };
  std::vector<noted_feature> features;
  try {
    visit_example(payload, [&](std::string_view name, std::string_view message, bool steps) {
      feature_kind kind = steps ? feature_kind::none : parse_feature(message).kind;
      visit_steps(steps ? message : "", [&kind](example_feature step) {
        kind = kind == feature_kind::none ? step.kind : kind;
      });
      features.push_back({name, kind, steps});
    });
  } catch (const protozero::exception&) {
    return;
  }
  for (const noted_feature& each : features) {
    columns.note(each.name, {natural_type(each.kind), each.steps ? 2 : 1},
                 each.kind == feature_kind::none);
  }
}

}  // namespace levada::detail
