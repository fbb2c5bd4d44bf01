#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include <levada/base/buffer.hpp>
#include <levada/data/record.hpp>
#include <levada/formats/writer.hpp>

namespace levada::detail {

struct output_plan;

/// All that the bytes of a record may depend on, besides the record. A checkpoint keeps it.
struct encoding_state {
  std::uint64_t records = 0;   ///< How many came before, in all files.
  std::uint64_t last_key = 0;  ///< A digest of the key before, in this file; 0 if there is none.
  schema layout;               ///< Set by the first record, in a format that has only one.
};

/// Turns records into the bytes of one format. What it cannot hold is a `data_error`.
class record_encoder {
 public:
  virtual ~record_encoder() = default;

  /// If it throws, it has appended nothing. `encoded` is empty, or what another encoder has made of
  /// the record after none but records of the same schema.
  void append(const record& element, std::string_view encoded, encoding_state& state,
              byte_vector& out);

  /// What stands before the first record of a file, once that is encoded. Only a spooled plan knows
  /// how many `records` the file has.
  virtual void append_heading(const encoding_state& /*state*/, std::uint64_t /*records*/,
                              byte_vector& /*out*/) const {}

  /// What follows the last record of a file.
  virtual void append_ending(byte_vector& /*out*/) const {}

 private:
  /// Prepares for the records of `layout`, whose columns are numbers and strings.
  virtual void adopt(const schema& layout) = 0;
  virtual void encode(const record& element, encoding_state& state, byte_vector& out) = 0;

  std::optional<schema> adopted_;
  bool has_own_order_ = false;  // It has written a record of that schema, with no column moved.
};

std::unique_ptr<record_encoder> make_lines_encoder();
std::unique_ptr<record_encoder> make_jsonl_encoder(const write_options& options);
std::unique_ptr<record_encoder> make_tfrecord_encoder(const write_options& options);
std::unique_ptr<record_encoder> make_tar_encoder();
std::unique_ptr<record_encoder> make_csv_encoder(const write_options& options);
std::unique_ptr<record_encoder> make_npy_encoder();

std::unique_ptr<record_encoder> make_encoder(const output_plan& plan);

/// "jsonl" and so on.
std::string_view name_of(output_format format) noexcept;

/// Throws a `data_error` that starts with the column's name.
[[noreturn]] void refuse_column(const field& column, std::string_view reason);

/// For a format whose record is one column, or one string. `use` says what that is to become.
void require_one_column(const schema& layout, std::string_view use);
void require_one_string(const schema& layout, std::string_view use);

/// The string in a column, which must not be null.
std::string_view string_of(const record& element, std::size_t column);

}  // namespace levada::detail
