#include <string>
#include <vector>

#include <levada/formats/to_json.hpp>

#include "formats/writing/encoder.hpp"
#include "formats/writing/json_text.hpp"

namespace levada {
namespace detail {
namespace {

class jsonl_encoder final : public record_encoder {
  void adopt(const schema& layout) override {
    openers_.clear();
    for (const field& column : layout) {
      byte_vector opener;
      append_text(opener, openers_.empty() ? "" : ",");
      append_json_name(opener, column.name());
      opener.push(':');
      openers_.emplace_back(text_in(opener));
    }
  }

  void encode(const record& element, encoding_state& /*state*/, byte_vector& out) override {
    out.push('{');
    for (std::size_t column = 0; column < openers_.size(); ++column) {
      append_text(out, openers_[column]);
      append_json_value(out, field_tree(element, column));
    }
    append_text(out, "}\n");
  }

  std::vector<std::string> openers_;  // What stands before each column's value.
};

}  // namespace

std::unique_ptr<record_encoder> make_jsonl_encoder() { return std::make_unique<jsonl_encoder>(); }

}  // namespace detail

std::string to_json(const record& element) {
  detail::encoding_state state;
  detail::byte_vector line;
  detail::jsonl_encoder().append(element, state, line);
  line.truncate(line.size() - 1);
  return std::string(detail::text_in(line));
}

}  // namespace levada
