#pragma once

// The bytes of small files of each format, made without Levada's writers.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace levada::test::files {

std::string gzip(std::string_view bytes);
/// `window_power` of 0 leaves the window to zstd.
std::string zstd(std::string_view bytes, int window_power = 0);

std::string little(std::uint64_t number, std::size_t width);
std::string big(std::uint64_t number, std::size_t width);

/// A protobuf field of bytes.
std::string message(int number, std::string_view content);

/// Each is a `tf.train.Feature`.
std::string integers(const std::vector<std::int64_t>& values);
std::string floats(const std::vector<float>& values);
std::string strings(const std::vector<std::string>& values);

/// These join to an `Example` or a `SequenceExample`.
std::string feature(std::string_view name, std::string_view values);
std::string feature_list(std::string_view name, const std::vector<std::string>& steps);

/// The length and its checksum.
std::string tfrecord_head(std::uint64_t length);
std::string tfrecord(std::string_view payload);

std::string tar_header(std::string_view name, std::string_view size_field, char type = '0',
                       std::string_view prefix = "");
std::string tar_member(std::string_view name, std::string_view data, char type = '0',
                       std::string_view prefix = "");
std::string pax_record(std::string_view key, std::string_view value);
std::string tar_end();

std::string npy(std::string_view descriptor, std::string_view shape, std::string_view data,
                bool fortran_order = false, int version = 1);
std::string idx(char type, const std::vector<std::uint32_t>& shape, std::string_view data);

}  // namespace levada::test::files
