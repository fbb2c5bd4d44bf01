#include "formats/writing/encoder.hpp"
#include "formats/writing/json_text.hpp"

namespace levada::detail {
namespace {

class lines_encoder final : public record_encoder {
  void adopt(const schema& layout) override { require_one_string(layout, "a line"); }

  void encode(const record& element, encoding_state& /*state*/, byte_vector& out) override {
    const std::string_view line = string_of(element, 0);
    if (line.find('\n') != std::string_view::npos || line.ends_with('\r')) {
      refuse_column(element.schema()[0],
                    "must be one line, but holds a line break; JSON Lines can hold any text");
    }
    append_text(out, line);
    out.push('\n');
  }
};

}  // namespace

std::unique_ptr<record_encoder> make_lines_encoder() { return std::make_unique<lines_encoder>(); }

}  // namespace levada::detail
