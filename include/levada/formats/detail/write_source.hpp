#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <levada/data/record.hpp>
#include <levada/data/record_batch.hpp>
#include <levada/reader/reader.hpp>

namespace levada::detail {

struct output_plan;

/// A record, and its bytes in a file if another task has made those ahead.
struct encoded_record {
  record element;
  buffer bytes = {};

  [[nodiscard]] std::size_t byte_size() const {
    return levada::byte_size(element) + bytes.byte_size();
  }
};

/// What can be written: a reader or an open stream, of records, record batches or strings.
/// A string stands for the record whose one column is "text".
class write_source {
 public:
  template <class T>
  write_source(const reader<T>& source) {
    if constexpr (kind_of<T>() != element_kind::other) {
      reader_ = records_of(source);
    }
  }

  template <std::convertible_to<reader<record>> Holder>
    requires(!is_reader<std::remove_cvref_t<Holder>>)
  write_source(Holder&& source) : reader_(std::forward<Holder>(source)) {}

  template <class T>
  write_source(stream<T>& source) : kind_(kind_of<T>()), core_(&stream_access::core(source)) {}

  template <class T>
  write_source(stream<T>&& source) : kind_(kind_of<T>()), core_(&stream_access::core(source)) {
    owned_ = std::make_shared<stream<T>>(std::move(source));
  }

  [[nodiscard]] bool is_open() const noexcept { return core_ != nullptr; }

  /// Before `open`: lets other threads encode the records for `plan`, where that is possible.
  void encode_ahead(const output_plan& plan);

  /// The stream, which is opened with `where` unless it is open.
  stream_core& open(const open_options& where);

  /// Takes the next record from a run of the stream, or gives null if the run is used up. The
  /// record lasts until the next call.
  const encoded_record* take(run& ready);

 private:
  enum class element_kind : unsigned char { record, batch, string, encoded, other };

  template <class T>
  static constexpr element_kind kind_of() noexcept {
    constexpr element_kind kind = std::same_as<T, record>         ? element_kind::record
                                  : std::same_as<T, record_batch> ? element_kind::batch
                                  : std::same_as<T, std::string>  ? element_kind::string
                                                                  : element_kind::other;
    static_assert(kind != element_kind::other,
                  "what is written must be a reader or a stream of levada::record, "
                  "levada::record_batch or std::string; convert other elements with levada::map");
    return kind;
  }

  static reader<record> records_of(const reader<record>& source) { return source; }
  static reader<record> records_of(const reader<record_batch>& source);
  static reader<record> records_of(const reader<std::string>& source);

  std::optional<reader<record>> reader_;
  element_kind kind_ = element_kind::record;
  stream_core* core_ = nullptr;
  std::shared_ptr<void> owned_;
  encoded_record taken_;
  std::vector<record> rest_of_batch_;  // The last comes first.
};

}  // namespace levada::detail
