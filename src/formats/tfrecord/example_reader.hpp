#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <levada/data/detail/record_builder.hpp>

#include "formats/named_columns.hpp"
#include "formats/tfrecord/example.hpp"

namespace levada::detail {

/// Makes records of examples. One task uses it, for many.
class example_reader {
 public:
  explicit example_reader(const named_columns& columns);

  /// Throws a `data_error` with the cause.
  record read(std::string_view payload);

 private:
  /// What was found at one place in the latest example.
  struct known_feature {
    std::string name;
    std::optional<std::size_t> index;
    /// With `none`, its column has none of the usual types.
    feature_kind kind = feature_kind::none;
    bool is_list = false;
  };

  bool read_usual(std::string_view payload);
  void read_any(std::string_view payload);
  void learn(std::size_t place, std::string_view name);
  bool set_usual(const known_feature& known, std::string_view values);
  void read_feature(std::size_t index, example_feature feature);
  void read_steps(std::size_t index, std::string_view message);
  bool read_single(std::size_t index, example_feature feature);
  void append(std::size_t index, example_feature feature, column_writer& out) const;

  const named_columns& columns_;
  record_builder builder_;
  std::vector<bool> from_steps_;       // For each column that is set.
  std::vector<std::int64_t> numbers_;  // For each column that is a list of one.
  std::vector<known_feature> known_;
};

/// Notes the features of `payload`, unless it is not an example.
void note_example(std::string_view payload, named_columns& columns);

}  // namespace levada::detail
