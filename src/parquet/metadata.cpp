// The numbers of the fields are those of the format's parquet.thrift.

#include "parquet/metadata.hpp"

#include <array>

#include <fmt/format.h>

#include "parquet/thrift.hpp"

namespace levada::detail::parquet {
namespace {

/// A chunk takes three bytes in a footer at least, and eighty in memory.
constexpr std::size_t most_chunks = 4'000'000;
constexpr std::size_t most_schema_nodes = 1'000'000;

void count_item(std::size_t& count, std::size_t most, std::string_view items) {
  if (++count > most) {
    throw data_error(fmt::format("a file must have at most {} {}, but has more", most, items));
  }
}

/// The annotations that came before logical types.
annotation converted_type(std::int64_t number) {
  constexpr std::array<annotation, 20> known{{
      {meaning::text},
      {meaning::map},
      {meaning::map},
      {meaning::list},
      {meaning::text},
      {meaning::decimal},
      {meaning::date},
      {meaning::time},
      {.kind = meaning::time, .unit = time_unit::microseconds},
      {meaning::timestamp},
      {.kind = meaning::timestamp, .unit = time_unit::microseconds},
      {meaning::integer, 8, false},
      {meaning::integer, 16, false},
      {meaning::integer, 32, false},
      {meaning::integer, 64, false},
      {meaning::integer, 8},
      {meaning::integer, 16},
      {meaning::integer, 32},
      {meaning::integer, 64},
      {meaning::json},
  }};
  const auto index = static_cast<std::size_t>(number);
  return index < known.size() ? known[index] : annotation();
}

void read_time_unit(thrift_reader& in, annotation& out) {
  in.fields([&](std::int64_t unit) {
    if (unit < 1 || unit > 3) {
      throw data_error("a time's unit must be milli-, micro- or nanoseconds, but is a newer one");
    }
    out.unit = static_cast<time_unit>(unit);
  });
}

annotation read_logical_type(thrift_reader& in) {
  using enum meaning;
  constexpr std::array kinds{none,      text, map,     list, text, decimal, date, time,
                             timestamp, none, integer, null, json, none,    uuid, float16};
  annotation out;
  in.fields([&](std::int64_t number) {
    const auto index = static_cast<std::size_t>(number);
    out.kind = index < kinds.size() ? kinds[index] : none;
    const bool is_time = out.kind == time || out.kind == timestamp;
    in.fields([&](std::int64_t member) {
      if (member == 1 && out.kind == decimal) {
        out.scale = in.integer();
      } else if (member == 1 && out.kind == integer) {
        out.bits = in.integer();
      } else if (member == 2 && out.kind == integer) {
        out.is_signed = in.flag();
      } else if (member == 1 && is_time) {
        out.utc = in.flag();
      } else if (member == 2 && is_time) {
        read_time_unit(in, out);
      }
    });
  });
  return out;
}

schema_node read_schema_node(thrift_reader& in) {
  schema_node node;
  annotation converted;
  std::int64_t scale = 0;
  in.fields([&](std::int64_t number) {
    // clang-format off
    switch (number) {
      case 1: node.type = physical{in.integer()}; break;
      case 2: node.fixed_bytes = static_cast<std::uint64_t>(in.integer()); break;
      case 3: node.repeats = repetition{in.integer()}; break;
      case 4: node.name = in.text(); break;
      case 5: node.children = in.count(); break;
      case 6: converted = converted_type(in.integer()); break;
      case 7: scale = in.integer(); break;
      case 10: node.logical = read_logical_type(in); break;
      default: break;
    }
    // clang-format on
  });
  converted.scale = scale;
  node.logical = node.logical.kind != meaning::none ? node.logical : converted;
  return node;
}

/// From the counts of a chunk's pages by their kind and encoding.
std::uint64_t count_dictionary_pages(thrift_reader& in) {
  std::uint64_t total = 0;
  in.items([&] {
    page_header like;
    in.fields([&](std::int64_t number) {
      like.kind = number == 1 ? page_kind{in.integer()} : like.kind;
      like.values = number == 2 ? encoding{in.integer()} : like.values;
      like.entries = number == 3 ? in.count() : like.entries;
    });
    total += like.has_data() && like.needs_dictionary() ? like.entries : 0;
  });
  return total != 0 ? total : UINT64_MAX;  // Some writers leave the list empty.
}

void read_chunk_metadata(thrift_reader& in, column_chunk& chunk) {
  std::uint64_t dictionary_offset = 0;
  const auto read_sizes = [&](std::int64_t number) {
    chunk.string_bytes = number == 1 ? in.count() : chunk.string_bytes;
  };
  in.fields([&](std::int64_t number) {
    // clang-format off
    switch (number) {
      case 4: chunk.compression = codec{in.integer()}; break;
      case 5: chunk.entries = in.count(); break;
      case 6: chunk.plain_bytes = in.count(); break;
      case 7: chunk.stored_bytes = in.count(); break;
      case 9: chunk.first_data_offset = in.count(); break;
      case 11: dictionary_offset = in.count(); break;
      case 13: chunk.dictionary_pages = count_dictionary_pages(in); break;
      case 16: in.fields(read_sizes); break;
      default: break;
    }
    // clang-format on
  });
  // Some writers put 0 for a dictionary that is not there.
  const bool has_dictionary = dictionary_offset != 0 && dictionary_offset < chunk.first_data_offset;
  chunk.offset = has_dictionary ? dictionary_offset : chunk.first_data_offset;
}

column_chunk read_chunk(thrift_reader& in) {
  column_chunk chunk;
  const char* obstacle = nullptr;
  in.fields([&](std::int64_t number) {
    if (number == 1 && !in.text().empty()) {
      obstacle = "the column lies in another file, as in a summary such as _metadata";
    } else if (number == 3) {
      read_chunk_metadata(in, chunk);
      chunk.obstacle = nullptr;
    } else if (number == 4 || number == 5) {
      (number == 4 ? chunk.index_offset : chunk.index_bytes) = in.count();
    } else if (number == 8 || number == 9) {
      obstacle = "the column is encrypted, and Levada does not decrypt; pick other columns";
    }
  });
  chunk.obstacle = obstacle != nullptr ? obstacle : chunk.obstacle;
  return chunk;
}

void read_page_details(thrift_reader& in, std::int64_t version, page_header& page) {
  in.fields([&](std::int64_t number) {
    // clang-format off
    switch (number < 10 ? (10 * version) + number : 0) {
      case 11: case 21: page.entries = in.count(); break;
      case 12: case 24: page.values = encoding{in.integer()}; break;
      case 13: page.definitions = encoding{in.integer()}; break;
      case 14: page.repetitions = encoding{in.integer()}; break;
      case 25: page.definition_bytes = in.count(); break;
      case 26: page.repetition_bytes = in.count(); break;
      case 27: page.compressed = in.flag(); break;
      default: break;
    }
    // clang-format on
  });
}

}  // namespace

footer parse_footer(std::string_view bytes) {
  footer found;
  std::size_t nodes = 0;
  std::size_t chunks = 0;
  thrift_reader in(bytes);
  const auto read_group = [&] {
    count_item(chunks, most_chunks, "column chunks");
    row_group& group = found.groups.emplace_back();
    in.fields([&](std::int64_t number) {
      if (number == 1) {
        in.items([&] {
          count_item(chunks, most_chunks, "column chunks");
          group.chunks.push_back(read_chunk(in));
        });
      } else if (number == 3) {
        group.rows = in.count();
      }
    });
  };
  bool has_groups = false;
  in.fields([&](std::int64_t number) {
    if (number == 2) {
      in.items([&] {
        count_item(nodes, most_schema_nodes, "fields in its schema");
        found.nodes.push_back(read_schema_node(in));
      });
    } else if (number == 4) {
      in.items(read_group);
      has_groups = true;
    }
  });
  if (found.nodes.empty() || !has_groups) {
    damaged("its footer lacks the schema or the list of row groups");
  }
  return found;
}

page_header parse_page_header(std::string_view bytes) {
  page_header page;
  std::optional<page_kind> described;
  thrift_reader in(bytes);
  const auto read_dictionary = [&](std::int64_t number) {
    page.entries = number == 1 ? in.count() : page.entries;
  };
  in.fields([&](std::int64_t number) {
    // clang-format off
    switch (number) {
      case 1: page.kind = page_kind{in.integer()}; break;
      case 2: page.plain_bytes = in.count(); break;
      case 3: page.stored_bytes = in.count(); break;
      case 4: page.checksum = static_cast<std::uint32_t>(in.integer()); break;
      case 5: read_page_details(in, 1, page); described = page_kind::data; break;
      case 7: in.fields(read_dictionary); described = page_kind::dictionary; break;
      case 8: read_page_details(in, 2, page); described = page_kind::data_v2; break;
      default: break;
    }
    // clang-format on
  });
  if ((described || page.has_data() || page.kind == page_kind::dictionary) &&
      described != page.kind) {
    damaged("a page's header contradicts itself");
  }
  page.header_bytes = bytes.size() - in.rest().size();
  return page;
}

std::vector<page_start> parse_page_index(std::string_view bytes) {
  std::vector<page_start> pages;
  thrift_reader in(bytes);
  const auto read_location = [&] {
    page_start page;
    in.fields([&](std::int64_t number) {
      if (number == 1 || number == 3) {
        (number == 1 ? page.offset : page.rows_before) = in.count();
      }
    });
    const bool follows = pages.empty() ? page.rows_before == 0
                                       : page.offset > pages.back().offset &&
                                             page.rows_before >= pages.back().rows_before;
    if (!follows) {
      damaged("its page index is out of order");
    }
    pages.push_back(page);
  };
  in.fields([&](std::int64_t number) {
    if (number == 1) {
      in.items(read_location);
    } else if (number == 2) {
      std::size_t at = 0;
      in.items([&] {
        if (at < pages.size()) {
          pages[at++].decoded_bytes = in.count();
        }
      });
    }
  });
  return pages;
}

}  // namespace levada::detail::parquet
