#pragma once

// The wire format of `tf.train.Example` and `SequenceExample`, whose context is where an Example
// has its features. A field that neither has is passed over, as by any protobuf parser.

#include <cstdint>
#include <optional>
#include <string_view>

#include <protozero/pbf_reader.hpp>

namespace levada::detail {

/// The numbers are those of the fields in `tf.train.Feature`.
enum class feature_kind : unsigned char { none, bytes, floats, integers };

struct example_feature {
  feature_kind kind = feature_kind::none;
  std::string_view list;  ///< The `BytesList`, `FloatList` or `Int64List`.
};

/// A payload that is not an example throws this, or another `protozero::exception`.
struct not_an_example : protozero::exception {};

/// Gives the end of the field that starts `rest`. Every message here defines field 1.
inline const char* skip_unknown_field(std::string_view rest) {
  protozero::pbf_reader fields(rest.data(), rest.size());
  if (!fields.next() || fields.tag() == 1) {
    throw not_an_example();
  }
  fields.skip();
  return fields.data().data();
}

/// Takes a message or a string off the front of `rest`, if it has this number.
[[gnu::always_inline]] inline bool take_field(std::string_view& rest, unsigned number,
                                              std::string_view& bytes) {
  if (rest.size() < 2 || static_cast<unsigned char>(rest[0]) != ((number << 3U) | 2U)) {
    return false;
  }
  const char* const end = rest.data() + rest.size();
  const char* at = rest.data() + 1;
  std::uint64_t size = static_cast<unsigned char>(*at++);
  if (size >= 0x80 && at != end && static_cast<unsigned char>(*at) < 0x80) {
    size += (std::uint64_t{static_cast<unsigned char>(*at++)} - 1) << 7U;
  } else if (size >= 0x80) {
    const char* digits = at - 1;
    size = protozero::decode_varint(&digits, end);
    at = digits;
  }
  if (size > static_cast<std::uint64_t>(end - at)) {
    return false;
  }
  bytes = {at, size};
  rest = {at + size, end};
  return true;
}

/// The same for a field that must be all of `message`.
[[gnu::always_inline]] inline bool is_only_field(std::string_view message, unsigned number,
                                                 std::string_view& bytes) {
  return take_field(message, number, bytes) && message.empty();
}

/// Visits the number and the bytes of each field up to `highest`, which are all messages or
/// strings. Gives whether there are others.
template <class Visit>
bool visit_message(std::string_view message, std::uint32_t highest, Visit visit) {
  constexpr auto delimited = static_cast<unsigned>(protozero::pbf_wire_type::length_delimited);
  bool has_unknown = false;
  // Compilers do not inline protozero's reader, so the usual fields are read here.
  const char* const end = message.data() + message.size();
  for (const char* at = message.data(); at != end;) {
    const char* const start = at;
    const std::uint64_t key = protozero::decode_varint(&at, end);
    const std::uint64_t number = key >> 3U;
    if (number - 1 >= highest || (key & 7U) != delimited) [[unlikely]] {
      at = skip_unknown_field({start, end});
      has_unknown = true;
      continue;
    }
    const std::uint64_t size = protozero::decode_varint(&at, end);
    if (size > static_cast<std::uint64_t>(end - at)) {
      throw not_an_example();
    }
    visit(static_cast<std::uint32_t>(number), std::string_view(at, size));
    at += size;
  }
  return has_unknown;
}

/// Visits each feature's name and message, and whether that is a `FeatureList` or a `Feature`.
/// A payload with unknown fields and no feature is refused, or any message would pass as empty.
template <class Visit>
void visit_example(std::string_view payload, Visit visit) {
  bool has_feature = false;
  bool has_unknown = false;
  const auto visit_entry = [&](std::string_view entry, bool steps) {
    std::string_view name;
    std::optional<std::string_view> message;
    const bool odd = visit_message(entry, 2, [&](std::uint32_t number, std::string_view bytes) {
      (number == 1 ? name : message.emplace()) = bytes;
    });
    if (odd && !message) {
      throw not_an_example();
    }
    has_feature = true;
    visit(name, message.value_or(""), steps);
  };
  const auto visit_section = [&](std::uint32_t section, std::string_view map) {
    has_unknown |= visit_message(map, 1, [&](std::uint32_t /*number*/, std::string_view entry) {
      visit_entry(entry, section == 2);
    });
  };
  if ((visit_message(payload, 2, visit_section) || has_unknown) && !has_feature) {
    throw not_an_example();
  }
}

inline example_feature parse_feature(std::string_view message) {
  example_feature feature;
  visit_message(message, 3, [&](std::uint32_t number, std::string_view list) {
    if (feature.kind != feature_kind::none) {
      throw not_an_example();
    }
    feature = {static_cast<feature_kind>(number), list};
  });
  return feature;
}

/// Visits each step of a `FeatureList`.
template <class Visit>
void visit_steps(std::string_view message, Visit visit) {
  visit_message(message, 1, [&](std::uint32_t /*number*/, std::string_view step) {
    visit(parse_feature(step));
  });
}

/// Visits each value of an `Int64List`, packed or not.
template <class Visit>
void visit_integers(std::string_view list, Visit visit) {
  using protozero::pbf_wire_type;
  for (protozero::pbf_reader fields(list.data(), list.size()); fields.next();) {
    if (fields.tag_and_type() == protozero::tag_and_type(1, pbf_wire_type::length_delimited)) {
      const protozero::data_view packed = fields.get_view();
      const char* const end = packed.data() + packed.size();
      for (const char* at = packed.data(); at != end;) {
        visit(static_cast<std::int64_t>(protozero::decode_varint(&at, end)));
      }
    } else if (fields.tag_and_type() == protozero::tag_and_type(1, pbf_wire_type::varint)) {
      visit(fields.get_int64());
    } else if (fields.tag() != 1) {
      fields.skip();
    } else {
      throw not_an_example();
    }
  }
}

/// Visits the bytes of each run of values in a `FloatList`, packed or not.
template <class Visit>
void visit_floats(std::string_view list, Visit visit) {
  using protozero::pbf_wire_type;
  for (protozero::pbf_reader fields(list.data(), list.size()); fields.next();) {
    if (fields.tag_and_type() == protozero::tag_and_type(1, pbf_wire_type::length_delimited)) {
      const protozero::data_view packed = fields.get_view();
      if (packed.size() % sizeof(float) != 0) {
        throw not_an_example();
      }
      visit(std::string_view(packed.data(), packed.size()));
    } else if (fields.tag_and_type() == protozero::tag_and_type(1, pbf_wire_type::fixed32)) {
      const char* const value = fields.data().data();
      fields.skip();
      visit(std::string_view(value, sizeof(float)));
    } else if (fields.tag() != 1) {
      fields.skip();
    } else {
      throw not_an_example();
    }
  }
}

}  // namespace levada::detail
