#pragma once

// The parts of Parquet's footer, page headers and page index that reading needs. The numbers of the
// enumerators are the format's.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <levada/data/types.hpp>

namespace levada::detail::parquet {

enum class physical : std::int64_t { boolean, int32, int64, int96, float32, float64, bytes, fixed };
enum class repetition : std::int64_t { required, optional, repeated };
enum class codec : std::int64_t { none, snappy, gzip, lzo, brotli, hadoop_lz4, zstd, lz4 };
enum class page_kind : std::int64_t { data, index, dictionary, data_v2 };

enum class encoding : std::int64_t {
  plain = 0,
  plain_dictionary = 2,
  rle = 3,
  bit_packed = 4,
  delta = 5,
  delta_length = 6,
  delta_strings = 7,
  dictionary = 8,
  byte_stream_split = 9,
};

/// What a stored type stands for. One that Levada does not know counts as `none`.
enum class meaning : unsigned char {
  none,
  text,
  json,
  uuid,
  integer,
  float16,
  decimal,
  date,
  time,
  timestamp,
  null,
  list,
  map  //
};

struct annotation {
  meaning kind = meaning::none;
  std::int64_t bits = 0;  ///< Of an integer.
  bool is_signed = true;
  time_unit unit = time_unit::milliseconds;
  bool utc = true;
  std::int64_t scale = 0;  ///< Of a decimal.
};

/// The schema is a tree, stored depth first.
struct schema_node {
  std::string_view name;
  std::optional<physical> type;
  std::uint64_t fixed_bytes = 0;
  repetition repeats = repetition::required;
  std::uint64_t children = 0;
  annotation logical;
};

/// One column of one row group.
struct column_chunk {
  codec compression = codec::none;
  std::uint64_t offset = 0;
  std::uint64_t stored_bytes = 0;
  std::uint64_t first_data_offset = 0;
  std::uint64_t plain_bytes = 0;   ///< Without compression, but still encoded.
  std::uint64_t string_bytes = 0;  ///< Decoded, if the writer has said.
  std::uint64_t entries = 0;       ///< Values, nulls and empty lists.
  /// How many pages of data need the dictionary. Writers give it up for good, so they come first.
  std::uint64_t dictionary_pages = UINT64_MAX;
  std::uint64_t index_offset = 0;
  std::uint64_t index_bytes = 0;  ///< 0 without a page index.
  /// Why it cannot be read, or null.
  const char* obstacle = "the file is damaged: the column has no metadata";
};

struct row_group {
  std::uint64_t rows = 0;
  std::vector<column_chunk> chunks;
};

/// It views the bytes that it was parsed from.
struct footer {
  std::vector<schema_node> nodes;
  std::vector<row_group> groups;
};

footer parse_footer(std::string_view bytes);

struct page_header {
  page_kind kind = page_kind::index;
  std::size_t header_bytes = 0;
  std::uint64_t stored_bytes = 0;
  std::uint64_t plain_bytes = 0;
  std::optional<std::uint32_t> checksum;
  std::uint64_t entries = 0;
  encoding values = encoding::plain;

  // Of version 1.
  encoding repetitions = encoding::rle;
  encoding definitions = encoding::rle;

  // Of version 2, whose levels are never compressed.
  std::uint64_t repetition_bytes = 0;
  std::uint64_t definition_bytes = 0;
  bool compressed = true;

  [[nodiscard]] bool has_data() const noexcept {
    return kind == page_kind::data || kind == page_kind::data_v2;
  }
  [[nodiscard]] bool needs_dictionary() const noexcept {
    return values == encoding::dictionary || values == encoding::plain_dictionary;
  }
};

/// From the start of `bytes`. Throws `cut_short` if it needs more.
page_header parse_page_header(std::string_view bytes);

struct page_start {
  std::uint64_t offset = 0;
  std::uint64_t rows_before = 0;  ///< Those that start in earlier pages.
  bool continues_row = false;
  bool needs_dictionary = true;
  std::uint64_t decoded_bytes = 0;  ///< An estimate. A page index may give it for strings.
};

std::vector<page_start> parse_page_index(std::string_view bytes);

}  // namespace levada::detail::parquet
