// Format version 1:
//
//   {"levada_checkpoint": 1, "epoch": 0, "chain": ["range(0, 10, 1)", ...], "position": P,
//    "check": "16 hexadecimal digits: the digest of the object without this member"}
//   P = {"at": n, "unclean": true?, "reported": n?, "weights": [n...]?,
//        "mark": {"at": n, "state": [n...], "inputs": [P...]}?}
//
// Version 2 adds "pauses": [[stage, lane, at, until]...] after "position". A checkpoint without
// pauses is written as version 1.
//
// Positions nest as deep as the chain is long, so nothing here recurses through them.

#include <algorithm>
#include <iterator>
#include <span>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <levada/base/error.hpp>
#include <levada/base/random.hpp>
#include <levada/reader/checkpoint.hpp>

#include "reader/lanes_state.hpp"

namespace levada {
namespace {

namespace json = boost::json;
using detail::position;

constexpr std::uint64_t newest_version = 2;
constexpr std::size_t deepest_position = 32'768;

void require_position_depth(std::size_t depth) {
  if (depth > deepest_position) {
    throw checkpoint_error(fmt::format(
        "a checkpoint's positions must nest at most {} deep, but these nest deeper; use a shorter "
        "chain",
        deepest_position));
  }
}

void append_position(const position& outermost, std::string& text) {
  const auto out = std::back_inserter(text);
  std::vector<std::span<const position>> open_lists{{&outermost, 1}};  // What each has left.
  for (;;) {
    if (open_lists.back().empty()) {
      open_lists.pop_back();
      if (open_lists.empty()) {
        return;
      }
      text += "]}}";
      continue;
    }
    require_position_depth(open_lists.size());
    const position& at = open_lists.back().front();
    open_lists.back() = open_lists.back().subspan(1);
    fmt::format_to(out, R"({}{{"at":{}{})", text.ends_with('}') ? "," : "", at.ordinal,
                   at.clean ? "" : R"(,"unclean":true)");
    if (at.reported != 0) {
      fmt::format_to(out, R"(,"reported":{})", at.reported);
    }
    if (at.weights) {
      fmt::format_to(out, R"(,"weights":[{}])", fmt::join(*at.weights, ","));
    }
    if (at.mark) {
      fmt::format_to(out, R"(,"mark":{{"at":{},"state":[{}],"inputs":[)", at.mark->ordinal,
                     fmt::join(at.mark->state, ","));
      open_lists.emplace_back(at.mark->inputs);
    } else {
      text += '}';
    }
  }
}

/// The object without its check, in the one spelling that the check is made of.
std::string content_text(std::uint64_t epoch, const std::vector<std::string>& chain,
                         const position& at, std::span<const detail::input_pause> pauses) {
  std::string text = fmt::format(R"({{"levada_checkpoint":{},"epoch":{},"chain":{},"position":)",
                                 pauses.empty() ? 1 : newest_version, epoch,
                                 json::serialize(json::array(chain.begin(), chain.end())));
  append_position(at, text);
  for (const auto& [stage, lane, ordinal, until] : pauses) {
    text += fmt::format("{}[{},{},{},{}]", text.ends_with(']') ? "," : R"(,"pauses":[)", stage,
                        lane, ordinal, until);
  }
  return text + (pauses.empty() ? "}" : "]}");
}

std::string check_of(std::string_view content) {
  return fmt::format("{:016x}", detail::digest(content));
}

std::uint64_t whole_number(const json::value& value) { return value.to_number<std::uint64_t>(); }

std::vector<std::uint64_t> whole_numbers(const json::value& list) {
  std::vector<std::uint64_t> numbers;
  std::ranges::transform(list.as_array(), std::back_inserter(numbers), whole_number);
  return numbers;
}

/// JSON whose objects are parsed one by one, since the parser recurses. An object within another
/// is replaced there by {"": its index}.
class flat_json {
 public:
  explicit flat_json(std::string_view text) {
    std::vector<std::string> open(1);  // The text so far, and that of each object under way.
    bool in_string = false;
    bool escaped = false;
    for (const char each : text) {
      if (each == '{' && !in_string) {
        require_position_depth(open.size() / 2);  // A position and its mark are two objects.
        open.emplace_back();
      }
      open.back() += each;
      if (each == '}' && !in_string && open.size() > 1) {
        objects_.push_back(parsed(open.back()));
        open.pop_back();
        open.back() += fmt::format(R"({{"":{}}})", objects_.size() - 1);
      }
      in_string = in_string != (each == '"' && !escaped);
      escaped = each == '\\' && !escaped;
    }
    root_ = parsed(open.back());  // It fails if an object is still open.
  }

  [[nodiscard]] const json::value& root() const noexcept { return root_; }

  [[nodiscard]] const json::object& object(const json::value& reference) const {
    return objects_.at(whole_number(reference.at(""))).get_object();
  }

 private:
  static json::value parsed(std::string_view text) {
    json::parse_options options;
    options.allow_invalid_utf8 = true;  // A column's name may be any bytes.
    boost::system::error_code fault;
    json::value value = json::parse(text, fault, {}, options);
    if (fault) {
      throw checkpoint_error(
          "a checkpoint must be JSON, but this is empty, cut short or damaged (" + fault.message() +
          ")");
    }
    return value;
  }

  std::vector<json::value> objects_;
  json::value root_;
};

/// Frees the marks that only this one holds, each while its own inputs are still held here.
void delete_mark(detail::stage_mark* mark) noexcept {
  std::vector<position> left = std::move(mark->inputs);
  delete mark;
  while (!left.empty()) {
    const position next = std::move(left.back());
    left.pop_back();
    if (next.mark.use_count() == 1) {
      left.insert(left.end(), next.mark->inputs.begin(), next.mark->inputs.end());
    }
  }
}

/// Takes its inputs from the back of `made`, where the first is last.
position position_from_json(const flat_json& document, const json::object& object,
                            std::vector<position>& made) {
  position at{.mark = {},
              .ordinal = whole_number(object.at("at")),
              .clean = !object.contains("unclean"),
              .reported = object.contains("reported") ? whole_number(object.at("reported")) : 0};
  if (const json::value* const list = object.if_contains("weights")) {
    at.weights = std::make_shared<const std::vector<std::uint64_t>>(whole_numbers(*list));
  }
  if (const json::value* const reference = object.if_contains("mark")) {
    const json::object& saved = document.object(*reference);
    const std::shared_ptr<detail::stage_mark> mark(new detail::stage_mark, delete_mark);
    mark->ordinal = whole_number(saved.at("at"));
    detail::require_valid_state(at.ordinal >= mark->ordinal);
    mark->state = whole_numbers(saved.at("state"));
    while (mark->inputs.size() < saved.at("inputs").as_array().size()) {
      mark->inputs.push_back(std::move(made.back()));
      made.pop_back();
    }
    at.mark = mark;
  }
  return at;
}

position outermost_position(const flat_json& document, const json::value& reference) {
  std::vector<const json::object*> in_order;  // As in the text.
  for (std::vector<const json::value*> left{&reference}; !left.empty();) {
    in_order.push_back(&document.object(*left.back()));
    left.pop_back();
    if (const json::value* const mark = in_order.back()->if_contains("mark")) {
      const json::array& inputs = document.object(*mark).at("inputs").as_array();
      std::for_each(inputs.rbegin(), inputs.rend(),
                    [&](const json::value& input) { left.push_back(&input); });
    }
  }
  std::vector<position> made;
  for (auto each = in_order.rbegin(); each != in_order.rend(); ++each) {
    made.push_back(position_from_json(document, **each, made));
  }
  return std::move(made.back());
}

/// The members of a checkpoint of a known version.
const json::object& checkpoint_members(const flat_json& document) {
  if (!document.root().is_object() ||
      !document.object(document.root()).contains("levada_checkpoint")) {
    throw checkpoint_error(R"(this JSON is no checkpoint: it has no "levada_checkpoint" member)");
  }
  const json::object& members = document.object(document.root());
  const std::uint64_t version = whole_number(members.at("levada_checkpoint"));
  if (version == 0 || version > newest_version) {
    throw checkpoint_error(
        fmt::format("the checkpoint's version must be from 1 to {}, but is {}; read it with the "
                    "release that wrote it, "
                    "or a newer one",
                    newest_version, version));
  }
  return members;
}

std::vector<detail::input_pause> pauses_in(const json::object& members) {
  std::vector<detail::input_pause> pauses;
  if (const json::value* const list = members.if_contains("pauses")) {
    for (const json::value& each : list->as_array()) {
      pauses.push_back({whole_number(each.at(0)), whole_number(each.at(1)),
                        whole_number(each.at(2)), whole_number(each.at(3))});
    }
  }
  return pauses;
}

constexpr std::string_view function_label = "function #";
constexpr std::size_t function_argument_size = function_label.size() + 16;

/// A function in C++ has no digest, and nor has any in a checkpoint of release 0.1.
bool is_same_function(const std::string& saved, const std::string& given) {
  return saved == given || saved == detail::without_function(given) ||
         detail::without_function(saved) == given;
}

/// A merged checkpoint names no rank, and fits all.
bool is_same_stage(const std::string& saved, const std::string& given) {
  return is_same_function(saved, given) || is_same_function(saved, detail::without_rank(given));
}

}  // namespace

std::string detail::function_argument(std::uint64_t digest) {
  return fmt::format("{}{:016x}", function_label, digest);
}

std::string detail::without_function(std::string line) {
  while (line.size() > function_argument_size + 2 && line.ends_with(')')) {
    std::size_t start = line.size() - 1 - function_argument_size;
    if (line.compare(start, function_label.size(), function_label) != 0) {
      break;
    }
    start -= line.compare(start - 2, 2, ", ") == 0 ? 2 : 0;
    line.erase(start, line.size() - 1 - start);
  }
  return line;
}

checkpoint::checkpoint(std::uint64_t epoch, fingerprint chain, detail::position at,
                       std::vector<detail::input_pause> pauses) noexcept
    : epoch_(epoch),
      chain_(std::move(chain)),
      position_(std::move(at)),
      pauses_(std::move(pauses)) {}

std::string checkpoint::to_string() const {
  std::string text = content_text(epoch_, *chain_, position_, pauses_);
  const std::string check = fmt::format(R"(,"check":"{}")", check_of(text));
  return text.insert(text.size() - 1, check);
}

checkpoint checkpoint::parse(std::string_view text) {
  try {
    const flat_json document(text);
    const json::object& members = checkpoint_members(document);
    const std::uint64_t epoch = whole_number(members.at("epoch"));
    auto chain = std::make_shared<std::vector<std::string>>();
    for (const json::value& line : members.at("chain").as_array()) {
      chain->emplace_back(line.as_string());
    }
    position at = outermost_position(document, members.at("position"));
    std::vector<detail::input_pause> pauses = pauses_in(members);
    // Of the text as it was written, since a store may have spaced it or sorted its members.
    if (members.at("check").as_string() != check_of(content_text(epoch, *chain, at, pauses))) {
      throw checkpoint_error("the checkpoint is damaged: its check does not match its content");
    }
    return {epoch, std::move(chain), std::move(at), std::move(pauses)};
  } catch (const checkpoint_error&) {
    throw;
  } catch (const std::exception&) {
    throw checkpoint_error("the checkpoint is damaged: a member is missing, or of the wrong type");
  }
}

void checkpoint::require_chain(const std::vector<std::string>& chain) const {
  const auto [saved, given] = std::ranges::mismatch(*chain_, chain, is_same_stage);
  if (saved == chain_->end() && given == chain.end()) {
    return;
  }
  const bool in_both = saved != chain_->end() && given != chain.end();
  if (in_both && is_same_stage(detail::without_rank(*saved), *given)) {
    const process_rank owner = detail::rank_in(*saved).value_or(process_rank());
    throw checkpoint_error(fmt::format(
        "the checkpoint has only the lanes of rank {} of {}; to resume on another rank, join the "
        "checkpoints of all ranks with checkpoint::merge",
        owner.rank, owner.world));
  }
  const bool in_function =
      in_both && detail::without_function(*saved) == detail::without_function(*given);
  throw checkpoint_error(fmt::format(
      "the checkpoint is from {}: stage {} was {}, but is {}",
      in_function ? "a program in which an op, its block or a value that they use was different"
                  : "a different chain or other files",
      given - chain.begin() + 1, saved == chain_->end() ? "absent" : *saved,
      given == chain.end() ? "absent" : *given));
}

}  // namespace levada
