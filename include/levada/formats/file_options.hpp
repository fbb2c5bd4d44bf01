#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <levada/base/natural.hpp>

namespace levada {
namespace detail {

inline constexpr std::uint64_t default_max_record_bytes = std::uint64_t{256} << 20U;
inline constexpr std::uint64_t default_max_window_bytes = std::uint64_t{128} << 20U;
inline constexpr std::uint64_t default_infer_bytes = std::uint64_t{4} << 20U;
inline constexpr std::uint64_t default_max_depth = 64;
inline constexpr std::uint64_t default_max_columns = 65'536;

/// GCC takes `{.columns = ...}` for a possible schema. The overloads with a schema are templates
/// of this, so that they lose that tie.
struct after_options;

}  // namespace detail

/// For `.infer_bytes`: all of the input decides the schema. It is scanned once beforehand, in
/// bounded memory, so it must be files and not a pipe.
inline constexpr natural everything = automatic.value() - 1;

/// Names in an option: one name, up to 32 in braces, or a vector of any length. It views the
/// characters.
class name_list {
 public:
  constexpr name_list() noexcept = default;
  template <std::convertible_to<std::string_view> Name>
  name_list(const Name& name) : few_{name}, few_count_(1) {}
  name_list(std::initializer_list<std::string_view> names);
  name_list(const std::vector<std::string>& names) noexcept : many_(names) {}

  [[nodiscard]] bool empty() const noexcept { return few_count_ == 0 && many_.empty(); }
  [[nodiscard]] std::vector<std::string> to_vector() const;

 private:
  std::array<std::string_view, 32> few_ = {};
  std::size_t few_count_ = 0;
  std::span<const std::string> many_;
};

/// What every file reader takes. A format with more options has these too.
struct file_options {
  /// Reads this many files at once, one record from each in turn.
  natural cycle = 1;
  /// Scans the files once, and can then read any record: for `permute` and `shard`.
  /// The files must be uncompressed, or zstd in small frames.
  bool indexed = false;
  /// Where `.indexed` keeps its scan. A stale one is made anew.
  std::string_view index_file = {};
  /// Bypasses the page cache.
  bool direct = false;
  natural max_record_bytes = detail::default_max_record_bytes;
  /// The largest window or block that zstd, xz, bzip2 or lz4 data may ask for.
  natural max_window_bytes = detail::default_max_window_bytes;
  /// Reads the files in a random order, which the seed and the epoch decide.
  bool shuffle_files = false;
  natural shuffle_seed = 0;
};

}  // namespace levada
