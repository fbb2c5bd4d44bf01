#include <fmt/format.h>

#include <levada/stages/map.hpp>
#include <levada/stages/pad.hpp>

#include "data/support.hpp"
#include "stages/grouping/kept_scalar.hpp"

namespace levada::detail {
namespace {

struct pad_rule {
  std::optional<std::string> column;
  pad_options options;
  kept_scalar value;

  record_batch operator()(const record_batch& batch) const {
    pad_options own = options;
    own.value = value.get();
    return column ? batch.pad(*column, own) : batch.pad(own);
  }

  [[nodiscard]] std::string describe() const {
    return fmt::format(
        "{}, length {}, multiple of {}, with {}{}{}{}{}", column ? in_quotes(*column) : "all",
        options.length == automatic ? "any" : std::to_string(options.length.value()),
        options.multiple_of.value(), value.to_string(), options.side == side::left ? ", left" : "",
        options.truncate ? ", truncate" : "",
        options.truncate && options.truncate_side == side::left ? " left" : "",
        options.mask ? "" : ", no mask");
  }
};

}  // namespace

recipe_maker pad_recipe(std::optional<std::string_view> column, const pad_options& options) {
  at_least_one(options.multiple_of, "pad's .multiple_of");
  const auto rule = share_function(pad_rule{.column = std::optional<std::string>(column),
                                            .options = options,
                                            .value = kept_scalar(options.value)});
  return [rule](const shared_recipe& input) {
    stage_recipe made =
        map_recipe("pad", input, run_type_of<record_batch>,
                   elementwise<record_batch, pad_rule>::work(rule), map_key::none, {});
    made.arguments = rule->describe();
    made.advice = "put prefetch after it, or call record_batch::pad in a parallel map";
    return share(std::move(made));
  };
}

}  // namespace levada::detail
