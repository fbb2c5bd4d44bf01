#include "formats/index/index_file.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include <levada/io/detail/read_together.hpp>

#include "formats/binary.hpp"
#include "formats/reading/file_input.hpp"
#include "formats/tfrecord/checksum.hpp"

namespace levada::detail {
namespace {

constexpr std::string_view index_magic = "LEVADAIX";
constexpr std::uint64_t index_version = 1;
constexpr std::size_t index_word = sizeof(std::uint64_t);

void append_word(std::string& bytes, std::uint64_t word) {
  bytes.append(array_at<char>(&word), index_word);
}

std::uint64_t take_word(std::string_view& bytes) noexcept {
  const auto word = little_endian<std::uint64_t>(bytes.data());
  bytes.remove_prefix(index_word);
  return word;
}

void require_own_index(std::string_view bytes, std::string_view name) {
  if (!index_magic.starts_with(bytes.substr(0, index_word))) {
    throw data_error(
        fmt::format("{}: this is not an index, and is left as it is; give another path in {}", name,
                    the_option("index_file")));
  }
  if (bytes.size() >= 2 * index_word) {
    if (const auto version = little_endian<std::uint64_t>(bytes.data() + index_word);
        version > index_version) {
      throw data_error(
          fmt::format("{}: the index has version {}, but this Levada reads up to {}; remove it, or "
                      "give another path in {}",
                      name, version, index_version, the_option("index_file")));
    }
  }
}

/// False if they are not there, or cannot be those of a file with `stored_size` bytes.
bool take_frames(std::string_view& bytes, std::uint64_t stored_size, frame_table& out) {
  const std::uint64_t count = bytes.empty() ? 0 : take_word(bytes);
  if (count > bytes.size() / (2 * index_word)) {
    return false;
  }
  out.starts.resize(count);
  for (frame_start& start : out.starts) {
    start.stored = take_word(bytes);
    start.plain = take_word(bytes);
  }
  return out.is_usable() && out.starts.back().stored <= stored_size;
}

/// "-" is a name like any other here.
std::string as_file_path(const std::string& path) { return path == "-" ? "./-" : path; }

}  // namespace

std::string encode_index(std::uint64_t stamp, std::span<const indexed_file> files) {
  std::string bytes(index_magic);
  append_word(bytes, index_version);
  append_word(bytes, stamp);
  for (const indexed_file& each : files) {
    append_word(bytes, each.offsets.size());
    bytes.append(array_at<char>(each.offsets.data()), each.offsets.size() * index_word);
    if (each.has_frames) {
      append_word(bytes, each.frames.starts.size());
      for (const frame_start& start : each.frames.starts) {
        append_word(bytes, start.stored);
        append_word(bytes, start.plain);
      }
    }
  }
  append_word(bytes, masked_crc32c(bytes));
  return bytes;
}

bool decode_index(std::string_view bytes, std::string_view name, std::uint64_t stamp,
                  std::span<indexed_file> files) {
  require_own_index(bytes, name);
  if (bytes.size() < 4 * index_word || bytes.size() % index_word != 0) {
    return false;
  }
  std::string_view rest = bytes.substr(0, bytes.size() - index_word);
  if (masked_crc32c(rest) != little_endian<std::uint64_t>(bytes.data() + rest.size())) {
    return false;
  }
  rest.remove_prefix(index_word);
  if (take_word(rest) != index_version || take_word(rest) != stamp) {
    return false;
  }
  std::vector<std::vector<std::uint64_t>> offsets;
  std::vector<frame_table> frames;
  for (const indexed_file& each : files) {
    const std::uint64_t count = rest.empty() ? 0 : take_word(rest);
    if (count == 0 || count > rest.size() / index_word) {
      return false;
    }
    std::vector<std::uint64_t>& own = offsets.emplace_back(count);
    std::ranges::generate(own, [&rest] { return take_word(rest); });
    frame_table& table = frames.emplace_back();
    if (each.has_frames && !take_frames(rest, each.stored_size(), table)) {
      return false;
    }
    const std::uint64_t size = each.has_frames ? table.starts.back().plain : each.stored_size();
    if (!std::ranges::is_sorted(own) || own.back() > size) {
      return false;
    }
  }
  if (!rest.empty()) {
    return false;
  }
  for (std::size_t number = 0; number < files.size(); ++number) {
    files[number].offsets = std::move(offsets[number]);
    files[number].frames = std::move(frames[number]);
  }
  return true;
}

task<buffer> load_index(storage& store, std::string path) {
  const std::optional<file_entry> found = co_await store.find(path);
  if (!found) {
    co_return buffer();
  }
  if (found->pipe) {
    throw usage_error(path +
                      fmt::format(": {} must name a regular file", the_option("index_file")));
  }
  const source_options plainly;
  const std::shared_ptr<byte_source> source = co_await store.open(as_file_path(path), plainly);
  const buffer start = co_await read_range(*source, 0, 2 * index_word);
  require_own_index(chars_of(start),
                    without_query(path));  // Before reading all of what may be the data.
  co_return co_await read_range(*source, 0, *source->identity().size);
}

task<void> save_index(storage& store, std::string path, std::string bytes) {
  const sink_options replacing{.overwrite = true};
  const std::unique_ptr<byte_sink> sink = co_await store.create(as_file_path(path), replacing);
  co_await sink->write(std::as_bytes(std::span(bytes)));
  co_await sink->commit();
}

}  // namespace levada::detail
