#include <algorithm>

#include <levada/formats/detail/write_source.hpp>
#include <levada/stages/map.hpp>
#include <levada/stages/unbatch.hpp>

#include "formats/writing/encode_ahead.hpp"

namespace levada::detail {

// A reader gets a further stage, so that a checkpoint can stand between any two records.

reader<record> write_source::records_of(const reader<record_batch>& source) {
  return source | levada::unbatch();
}

reader<record> write_source::records_of(const reader<std::string>& source) {
  return source | levada::map([](const std::string& line) { return record().set("text", line); });
}

void write_source::encode_ahead(const output_plan& plan) {
  if (shared_recipe encoded =
          is_open() ? nullptr : detail::encode_ahead(recipe_of(*reader_), plan)) {
    reader_ = reader_of<record>(std::move(encoded));  // Only `take` minds the type of its elements.
    kind_ = element_kind::encoded;
  }
}

stream_core& write_source::open(const open_options& where) {
  if (!is_open()) {
    const element_kind kind = kind_;
    *this = write_source(reader_->open(where));
    kind_ = kind;
  }
  return *core_;
}

const encoded_record* write_source::take(run& ready) {
  if (kind_ == element_kind::batch) {
    while (rest_of_batch_.empty() && !ready.empty()) {
      rest_of_batch_ = ready.take<record_batch>().to_records();
      std::ranges::reverse(rest_of_batch_);
    }
    if (rest_of_batch_.empty()) {
      return nullptr;
    }
    taken_.element = std::move(rest_of_batch_.back());
    rest_of_batch_.pop_back();
  } else if (ready.empty()) {
    return nullptr;
  } else if (kind_ == element_kind::encoded) {
    taken_ = ready.take<encoded_record>();
  } else if (kind_ == element_kind::string) {
    taken_.element = record().set("text", ready.take<std::string>());
  } else {
    taken_.element = ready.take<record>();
  }
  return &taken_;
}

}  // namespace levada::detail
