// Format version 1:
//
//   {"levada_checkpoint": 1, "epoch": 0, "chain": ["range(0, 10, 1)", ...], "position": P,
//    "check": "16 hexadecimal digits: the digest of the object without this member"}
//   P = {"at": n, "unclean": true?, "reported": n?, "mark": {"at": n, "state": [n...], "inputs":
//   [P...]}?}

#include <algorithm>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <fmt/format.h>

#include <levada/base/error.hpp>
#include <levada/base/random.hpp>
#include <levada/reader/checkpoint.hpp>

namespace levada {
namespace {

namespace json = boost::json;

constexpr std::uint64_t checkpoint_version = 1;
constexpr std::size_t deepest_checkpoint = 1000;  // Three levels for each stage with state.

json::object position_to_json(const detail::position& place) {
  json::object object{{"at", place.ordinal}};
  if (!place.clean) {
    object["unclean"] = true;
  }
  if (place.reported != 0) {
    object["reported"] = place.reported;
  }
  if (place.mark) {
    json::array inputs;
    for (const detail::position& input : place.mark->inputs) {
      inputs.emplace_back(position_to_json(input));
    }
    object["mark"] = {{"at", place.mark->ordinal},
                      {"state", json::array(place.mark->state.begin(), place.mark->state.end())},
                      {"inputs", std::move(inputs)}};
  }
  return object;
}

std::uint64_t whole_number(const json::value& value) { return value.to_number<std::uint64_t>(); }

detail::position position_from_json(const json::object& object) {
  detail::position place;
  if (const json::value* const mark = object.if_contains("mark")) {
    std::vector<std::uint64_t> state;
    for (const json::value& number : mark->at("state").as_array()) {
      state.push_back(whole_number(number));
    }
    std::vector<detail::position> inputs;
    for (const json::value& input : mark->at("inputs").as_array()) {
      inputs.push_back(position_from_json(input.as_object()));
    }
    place = detail::mark_at(whole_number(mark->at("at")), std::move(state), std::move(inputs));
  }
  const std::uint64_t at = whole_number(object.at("at"));
  detail::require_valid_state(at >= place.ordinal);
  place.ordinal = at;
  place.clean = !object.contains("unclean");
  place.reported = object.contains("reported") ? whole_number(object.at("reported")) : 0;
  return place;
}

std::string check_of(const json::object& content) {
  return fmt::format("{:016x}", detail::digest(json::serialize(content)));
}

/// The members of a checkpoint that is whole and of a known version.
json::object verified(std::string_view text) {
  json::parse_options options;
  options.max_depth = deepest_checkpoint;
  boost::system::error_code fault;
  const json::value document = json::parse(text, fault, {}, options);
  if (fault) {
    throw checkpoint_error("a checkpoint must be JSON, but this is empty, cut short or damaged (" +
                           fault.message() + ")");
  }
  if (!document.is_object() || !document.get_object().contains("levada_checkpoint")) {
    throw checkpoint_error(R"(this JSON is no checkpoint: it has no "levada_checkpoint" member)");
  }
  const std::uint64_t version = whole_number(document.at("levada_checkpoint"));
  if (version != checkpoint_version) {
    throw checkpoint_error(fmt::format(
        "the checkpoint's version must be {}, but is {}; read it with the release that wrote it, "
        "or a newer one",
        checkpoint_version, version));
  }
  // In a fixed order, as a store that the text went through may have sorted the members.
  json::object content;
  for (const char* const name : {"levada_checkpoint", "epoch", "chain"}) {
    content[name] = document.at(name);
  }
  content["position"] = position_to_json(position_from_json(document.at("position").as_object()));
  if (document.at("check").as_string() != check_of(content)) {
    throw checkpoint_error("the checkpoint is damaged: its check does not match its content");
  }
  return content;
}

}  // namespace

checkpoint::checkpoint(std::uint64_t epoch, fingerprint chain, detail::position place) noexcept
    : epoch_(epoch), chain_(std::move(chain)), place_(std::move(place)) {}

std::string checkpoint::to_string() const {
  json::object content{{"levada_checkpoint", checkpoint_version}, {"epoch", epoch_}};
  content["chain"] = json::array(chain_->begin(), chain_->end());
  content["position"] = position_to_json(place_);
  const std::string check = check_of(content);
  content["check"] = check;
  return json::serialize(content);
}

checkpoint checkpoint::parse(std::string_view text) {
  try {
    const json::object content = verified(text);
    auto chain = std::make_shared<std::vector<std::string>>();
    for (const json::value& line : content.at("chain").as_array()) {
      chain->emplace_back(line.as_string());
    }
    return {whole_number(content.at("epoch")), std::move(chain),
            position_from_json(content.at("position").as_object())};
  } catch (const checkpoint_error&) {
    throw;
  } catch (const std::exception&) {
    throw checkpoint_error("the checkpoint is damaged: a member is missing, or of the wrong type");
  }
}

void checkpoint::require_chain(const std::vector<std::string>& chain) const {
  const auto [saved, given] = std::ranges::mismatch(*chain_, chain);
  if (saved == chain_->end() && given == chain.end()) {
    return;
  }
  throw checkpoint_error(fmt::format(
      "the checkpoint is from a different chain or other files: stage {} was {}, but is {}",
      given - chain.begin() + 1, saved == chain_->end() ? "absent" : *saved,
      given == chain.end() ? "absent" : *given));
}

}  // namespace levada
