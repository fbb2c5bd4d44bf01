#include "formats/sample_files.hpp"

#include <bit>
#include <memory>
#include <numeric>
#include <stdexcept>

#include <zstd.h>

#include <fmt/format.h>
#include <isa-l/igzip_lib.h>

namespace levada::test::files {
namespace {

std::string varint(std::uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7U) {
    bytes += static_cast<char>(number | 0x80U);
  }
  return bytes + static_cast<char>(number);
}

/// Bit by bit, so that it shares nothing with the reader's.
std::string tfrecord_checksum(std::string_view bytes) {
  std::uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) {
      crc = (crc >> 1U) ^ ((crc & 1U) != 0 ? 0x82F63B78U : 0U);
    }
  }
  return little(std::rotr(~crc, 15) + 0xA282EAD8U, 4);
}

}  // namespace

std::string gzip(std::string_view bytes) {
  std::vector<std::uint8_t> in(bytes.begin(), bytes.end());
  std::vector<std::uint8_t> out(bytes.size() + (bytes.size() / 8) + 1024);
  in.push_back(0);
  const auto stream = std::make_unique<isal_zstream>();
  ::isal_deflate_stateless_init(stream.get());
  stream->gzip_flag = IGZIP_GZIP;
  stream->end_of_stream = 1;
  stream->next_in = in.data();
  stream->avail_in = static_cast<std::uint32_t>(bytes.size());
  stream->next_out = out.data();
  stream->avail_out = static_cast<std::uint32_t>(out.size());
  if (::isal_deflate_stateless(stream.get()) != COMP_OK) {
    throw std::runtime_error("cannot compress");
  }
  return {out.data(), stream->next_out};
}

std::string zstd(std::string_view bytes, int window_power) {
  ZSTD_CCtx* const context = ::ZSTD_createCCtx();
  ::ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
  ::ZSTD_CCtx_setParameter(context, ZSTD_c_contentSizeFlag, window_power == 0 ? 1 : 0);
  std::string out(::ZSTD_compressBound(bytes.size()), '\0');
  out.resize(::ZSTD_compress2(context, out.data(), out.size(), bytes.data(), bytes.size()));
  ::ZSTD_freeCCtx(context);
  if (window_power != 0) {
    out[5] = static_cast<char>((window_power - 10) << 3);
  }
  return out;
}

std::string little(std::uint64_t number, std::size_t width) {
  std::string bytes;
  for (; bytes.size() < width; number >>= 8U) {
    bytes += static_cast<char>(number);
  }
  return bytes;
}

std::string big(std::uint64_t number, std::size_t width) {
  const std::string bytes = little(number, width);
  return {bytes.rbegin(), bytes.rend()};
}

std::string message(int number, std::string_view content) {
  return static_cast<char>((number * 8) + 2) + varint(content.size()) + std::string(content);
}

std::string integers(const std::vector<std::int64_t>& values) {
  std::string packed;
  for (const std::int64_t value : values) {
    packed += varint(static_cast<std::uint64_t>(value));
  }
  return message(3, values.empty() ? "" : message(1, packed));
}

std::string floats(const std::vector<float>& values) {
  std::string packed;
  for (const float value : values) {
    packed += little(std::bit_cast<std::uint32_t>(value), 4);
  }
  return message(2, values.empty() ? "" : message(1, packed));
}

std::string strings(const std::vector<std::string>& values) {
  std::string list;
  for (const std::string& value : values) {
    list += message(1, value);
  }
  return message(1, list);
}

std::string feature(std::string_view name, std::string_view values) {
  return message(1, message(1, message(1, name) + message(2, values)));
}

std::string feature_list(std::string_view name, const std::vector<std::string>& steps) {
  std::string list;
  for (const std::string& step : steps) {
    list += message(1, step);
  }
  return message(2, message(1, message(1, name) + message(2, list)));
}

std::string tfrecord_head(std::uint64_t length) {
  return little(length, 8) + tfrecord_checksum(little(length, 8));
}

std::string tfrecord(std::string_view payload) {
  return tfrecord_head(payload.size()) + std::string(payload) + tfrecord_checksum(payload);
}

std::string tar_header(std::string_view name, std::string_view size_field, char type,
                       std::string_view prefix) {
  std::string header(512, '\0');
  const auto put = [&header](std::size_t at, std::string_view text) {
    header.replace(at, text.size(), text);
  };
  put(0, name);
  put(124, size_field);
  put(148, "        ");
  header[156] = type;
  put(257, "ustar");
  put(263, "00");
  put(345, prefix);
  const auto add = [](unsigned sum, char byte) { return sum + static_cast<unsigned char>(byte); };
  put(148, fmt::format("{:06o}{}", std::accumulate(header.begin(), header.end(), 0U, add), '\0'));
  return header;
}

std::string tar_member(std::string_view name, std::string_view data, char type,
                       std::string_view prefix) {
  return tar_header(name, fmt::format("{:011o}", data.size()), type, prefix) + std::string(data) +
         std::string((512 - (data.size() % 512)) % 512, '\0');
}

std::string pax_record(std::string_view key, std::string_view value) {
  const std::string rest = fmt::format(" {}={}\n", key, value);
  std::size_t length = rest.size();
  while (std::to_string(length).size() + rest.size() != length) {
    ++length;
  }
  return std::to_string(length) + rest;
}

std::string tar_end() { return std::string(1024, '\0'); }

std::string npy(std::string_view descriptor, std::string_view shape, std::string_view data,
                bool fortran_order, int version) {
  const std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}  \n", descriptor,
                  fortran_order ? "True" : "False", shape);
  return "\x93NUMPY" + little(static_cast<std::uint64_t>(version), 2) +
         little(header.size(), version == 1 ? 2 : 4) + header + std::string(data);
}

std::string idx(char type, const std::vector<std::uint32_t>& shape, std::string_view data) {
  std::string bytes{'\0', '\0', type, static_cast<char>(shape.size())};
  for (const std::uint32_t length : shape) {
    bytes += big(length, 4);
  }
  return bytes + std::string(data);
}

}  // namespace levada::test::files
