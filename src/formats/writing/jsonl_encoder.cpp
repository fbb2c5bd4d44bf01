#include <optional>
#include <string>
#include <vector>

#include <levada/formats/to_json.hpp>

#include "formats/writing/encoder.hpp"
#include "formats/writing/json_nesting.hpp"
#include "formats/writing/json_text.hpp"

namespace levada {
namespace detail {
namespace {

class jsonl_encoder final : public record_encoder {
 public:
  jsonl_encoder(bool nested, bool raw) noexcept : nested_(nested), raw_(raw) {}

 private:
  void adopt(const schema& layout) override {
    is_line_ = raw_ && layout.size() == 1 && is_one_string(layout[0].type()) &&
               layout[0].type().element() != dtype::bytes;
    if (nested_) {
      nesting_.emplace(layout);
    }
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
    if (is_line_ || nesting_) {
      is_line_ ? append_line(element, out) : nesting_->append(element, out);
      out.push('\n');
      return;
    }
    out.push('{');
    for (std::size_t column = 0; column < openers_.size(); ++column) {
      append_text(out, openers_[column]);
      append_json_value(out, field_tree(element, column));
    }
    append_text(out, "}\n");
  }

  static void append_line(const record& element, byte_vector& out) {
    const std::string_view line = string_of(element, 0);
    if (!line.starts_with('{') || !line.ends_with('}') || line.find('\n') != line.npos) {
      refuse_column(element.schema()[0],
                    "must be a JSON object on one line, but is not; " + turn_off("raw"));
    }
    append_text(out, line);
  }

  bool nested_;
  bool raw_;
  bool is_line_ = false;
  std::optional<json_nesting> nesting_;
  std::vector<std::string> openers_;  // What stands before each column's value.
};

}  // namespace

std::unique_ptr<record_encoder> make_jsonl_encoder(const write_options& options) {
  return std::make_unique<jsonl_encoder>(options.nested, options.raw);
}

}  // namespace detail

std::string to_json(const record& element) {
  detail::encoding_state state;
  detail::byte_vector line;
  detail::jsonl_encoder(false, false).append(element, {}, state, line);
  line.truncate(line.size() - 1);
  return std::string(detail::text_in(line));
}

}  // namespace levada
