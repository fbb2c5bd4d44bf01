#include "formats/json/inference.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include <fmt/format.h>

#include <levada/base/error.hpp>
#include <levada/formats/file_options.hpp>

#include "formats/json/flat_lines.hpp"
#include "formats/json/json_decoder.hpp"
#include "formats/json/json_line.hpp"
#include "formats/table/causes.hpp"
#include "formats/table/number_block.hpp"
#include "formats/table/table_builder.hpp"
#include "formats/text.hpp"

namespace levada::detail {
namespace {

/// A long key over many short ones would otherwise make names far larger than the sample.
constexpr std::size_t most_name_bytes_a_column = 1024;

/// A kind of JSON's own: a bare NaN is a float among numbers, and null among anything else.
constexpr value_kinds bare_nan_kind = 1U << 31U;

/// Without nulls, and with a bare NaN as what it is among the others.
constexpr value_kinds settled_json_kinds(value_kinds kinds) noexcept {
  const bool is_float = (kinds & bare_nan_kind) != 0 &&
                        (kinds & (kind::text | kind::object | kind::list | kind::boolean)) == 0;
  return (kinds & ~(kind::null | bare_nan_kind)) | (is_float ? kind::float_word : 0);
}

[[noreturn]] void throw_too_many_json_columns(const json_settings& settings) {
  throw data_error(fmt::format("{}, or keep objects with many keys whole with {} or a schema",
                               too_many_columns_cause(settings.max_columns), the_option("nested")));
}

/// All that the values at one place have been.
struct json_place {
  value_kinds kinds = 0;
  /// Set while the place only leads to picked columns: its path, with a dot behind it.
  std::optional<std::string> leads_from = {};
  std::unique_ptr<key_table<json_place>> keys = {};
  std::unique_ptr<json_place> elements = {};
};

class json_census {
 public:
  explicit json_census(const json_settings& settings)
      : picks_(settings.columns), line_(settings), nested_(settings.nested) {
    if (!settings.columns.empty()) {
      root_.leads_from = "";
    }
  }

  /// Gives false for a malformed line, which leaves no trace.
  bool add(std::string_view line) {
    changes_.clear();
    try {
      visit_object(root_, line_.open_record(line), 1);
      line_.close();
      return true;
    } catch (const simdjson::simdjson_error&) {
      undo();
    } catch (const data_error&) {
      undo();
    }
    return false;
  }

  /// Whether the values of a key that `add` has seen are valid, and would change no type.
  [[nodiscard]] bool has_seen_the_like(const flat_field& field) const {
    const json_place* place = root_.keys->value_of(field.key);
    if (place == nullptr || place->leads_from) {
      return place == nullptr && field.is_valid();
    }
    if (field.is_list && (!place->elements || (place->kinds & kind::list) == 0)) {
      return false;
    }
    const value_kinds kinds = (field.is_list ? *place->elements : *place).kinds;
    const auto text_of = field.texts_from(0);
    for (std::size_t at = count_alike_numbers(kinds, field.size(), text_of, '.'); at < field.size();
         ++at) {
      const std::string_view text = text_of(at);
      value_kinds found = ~value_kinds{0};
      if (text.starts_with('"') && !field.is_list) {
        found = is_quoted_float_word(text.substr(1, text.size() - 2)) ? kind::quoted_float_word
                                                                      : kind::text;
      } else if (text == "null" || text == "true" || text == "false") {
        found = text == "null" ? kind::null : kind::boolean;
      } else if (double number = 0; quick_number(text, '.', number)) {
        found = kinds_of(text, {});
      }
      if ((found & ~kinds) != 0) {
        return false;
      }
    }
    return true;
  }

  [[nodiscard]] const json_place& root() const noexcept { return root_; }
  /// The keys and lists that it holds a place for, and the bytes of those keys.
  [[nodiscard]] std::size_t places() const noexcept { return places_; }
  [[nodiscard]] std::size_t key_bytes() const noexcept { return key_bytes_; }

 private:
  void undo() noexcept {
    for (; !changes_.empty(); changes_.pop_back()) {
      changes_.back().first->kinds = changes_.back().second;
    }
  }

  void note(json_place& place, value_kinds kinds) {
    if ((kinds & ~place.kinds) != 0) {
      changes_.emplace_back(&place, place.kinds);
      place.kinds |= kinds;
    }
  }

  [[nodiscard]] std::optional<json_place> place_for(const json_place& parent,
                                                    std::string_view key) const {
    if (!parent.leads_from) {
      return json_place{};
    }
    const std::string path = *parent.leads_from + std::string(key);
    if (picks_.covers(path)) {
      return json_place{};
    }
    if (picks_.leads_to_one(path)) {
      return json_place{.leads_from = path + '.'};
    }
    return std::nullopt;
  }

  void visit_object(json_place& place, simdjson::ondemand::object object, std::size_t depth) {
    line_.enter(depth);
    if (!place.keys) {
      place.keys = std::make_unique<key_table<json_place>>();
    }
    key_table<json_place>::cursor keys(*place.keys);
    const auto make = [&](std::string_view key) {
      std::optional<json_place> made = place_for(place, key);
      places_ += made ? 1 : 0;
      key_bytes_ += made ? key.size() : 0;
      return made;
    };
    for (json_field field : object) {
      if (auto* const entry = keys.find(line_, field, make)) {
        visit(entry->value, field.value(), depth);
      }
    }
  }

  void visit_list(json_place& place, json_value& list, std::size_t depth) {
    line_.enter(depth);
    if (!place.elements) {
      ++places_;
      place.elements = std::make_unique<json_place>(json_place{.leads_from = place.leads_from});
    }
    for (json_value element : list.get_array()) {
      // Lists of small counts are most of what there is to see.
      if (std::uint32_t count = 0; quick_number(element.raw_json_token(), 0, count)) {
        note(*place.elements, place.leads_from ? 0 : kind::integer);
      } else {
        visit(*place.elements, element, depth);
      }
    }
  }

  void visit(json_place& place, json_value& value, std::size_t depth) {
    const char first = first_of(value);
    if (first == '{') {
      note(place, kind::object);
      // The keys of what is kept whole decide nothing, and may have no end.
      if (!place.leads_from && (nested_ || settled_json_kinds(place.kinds) != kind::object)) {
        line_.text_of(value, depth);
      } else {
        visit_object(place, value.get_object().value(), depth + 1);
      }
    } else if (first == '[') {
      note(place, kind::list);
      visit_list(place, value, depth + 1);
    } else if (place.leads_from) {
      return;
    } else if (first == '"') {
      note(place,
           is_quoted_float_word(line_.string_of(value)) ? kind::quoted_float_word : kind::text);
    } else if (is_bare_nan(value)) {
      note(place, bare_nan_kind);
    } else {
      const std::string_view token = value.raw_json_token();
      double number = 0;
      note(place,
           quick_number(token, '.', number) ? kinds_of(token, {}) : spell_json_word(token).kinds);
    }
  }

  picked_paths picks_;
  json_line line_;
  bool nested_;
  json_place root_;
  std::size_t places_ = 0;
  std::size_t key_bytes_ = 0;
  std::vector<std::pair<json_place*, value_kinds>> changes_;  // by this line, with what was before
};

/// Turns places into columns: objects and lists are entered as long as nothing else was there.
class json_flattening {
 public:
  explicit json_flattening(const json_settings& settings) noexcept : settings_(settings) {}

  /// Gives false if the place has no keys.
  bool add_keys(const json_place& place, std::string& path, std::size_t depth) {
    bool any = false;
    const std::size_t size = path.size();
    for (const auto& entry : place.keys->entries()) {
      if (entry->value.kinds != 0) {
        add(entry->value, path.append(entry->key), depth);
        path.resize(size);
        any = true;
      }
    }
    return any;
  }

  /// The first name of the option `columns` that no column has or lies within, or null.
  [[nodiscard]] const std::string* missing_pick() const {
    std::unordered_set<std::string_view> present;
    for (const found_column& each :
         settings_.columns.empty() ? std::span<const found_column>() : columns_) {
      for_each_enclosing(each.name, [&present](std::string_view path) { present.insert(path); });
    }
    const auto found = std::ranges::find_if(
        settings_.columns, [&](const std::string& pick) { return !present.contains(pick); });
    return found == settings_.columns.end() ? nullptr : &*found;
  }

  /// Picks are missing only from an input without records. They become text.
  [[nodiscard]] json_columns finish() const {
    std::vector<field> fields;
    for (const found_column& each : columns_) {
      const bool whole = settings_.nested && is_mixed(each.kinds);
      const dtype element = whole ? dtype::json : type_for(settled_json_kinds(each.kinds));
      fields.emplace_back(each.name, column_type(element, each.depth));
    }
    std::unordered_set<std::string_view> present;
    for (const std::string& pick :
         columns_.empty() ? settings_.columns : std::span<const std::string>()) {
      if (!present.contains(pick)) {
        fields.emplace_back(pick, dtype::text);
        for_each_enclosing(pick, [&present](std::string_view path) { present.insert(path); });
      }
    }
    json_columns result{pick_columns(schema(std::move(fields)), settings_.columns, true), {}, true};
    for (const field& each : result.layout) {
      const auto index = by_name_.find(each.name());
      const bool mixed = index != by_name_.end() && is_mixed(columns_[index->second].kinds);
      result.readings.push_back(mixed ? json_reading::mixed : json_reading::inferred);
    }
    return result;
  }

 private:
  struct found_column {
    std::string name;
    std::size_t depth;
    value_kinds kinds;
  };

  /// Whether only text would hold them, though they are not all strings.
  static bool is_mixed(value_kinds noted) noexcept {
    const value_kinds kinds = settled_json_kinds(noted);
    return type_for(kinds) == dtype::text && (kinds & ~(kind::text | kind::quoted_float_word)) != 0;
  }

  void add(const json_place& place, std::string& path, std::size_t depth) {
    const value_kinds kinds = settled_json_kinds(place.kinds);
    if (kinds == kind::list) {
      add(*place.elements, path, depth + 1);
      return;
    }
    if (kinds == kind::object && place.keys) {
      if (add_keys(place, path += '.', depth)) {
        return;
      }
      path.pop_back();
    }
    if (!place.leads_from) {
      add_column(path, depth, place.kinds);
    }
  }

  /// A key with a dot in it shares its column with the path that is spelled the same.
  void add_column(const std::string& name, std::size_t depth, value_kinds kinds) {
    const auto [known, added] = by_name_.emplace(name, columns_.size());
    if (added) {
      columns_.push_back({name, depth, kinds});
      name_bytes_ += name.size();
    } else if (columns_[known->second].depth == depth) {
      columns_[known->second].kinds |= kinds;
    } else {
      throw data_error(
          fmt::format("column {} is both a key with a dot in it and a path, in lists of different "
                      "depth; leave it out with {}",
                      quoted_excerpt(name), the_option("columns")));
    }
    if (columns_.size() > settings_.max_columns ||
        name_bytes_ / most_name_bytes_a_column > settings_.max_columns) {
      throw_too_many_json_columns(settings_);
    }
  }

  const json_settings& settings_;
  std::vector<found_column> columns_;
  std::unordered_map<std::string, std::size_t> by_name_;
  std::size_t name_bytes_ = 0;
};

class json_survey final : public file_survey {
 public:
  using format_maker = std::function<std::shared_ptr<const file_format>(json_columns)>;

  json_survey(const json_settings& settings, std::uint64_t window, format_maker make_format)
      : settings_(settings),
        window_(window),
        make_format_(std::move(make_format)),
        census_(settings) {}

  file_decoder& start_file(std::string_view /*name*/) override {
    return decoder_.emplace(nullptr, settings_);
  }

  bool add(std::string_view split) override {
    const auto tells_nothing = [this](const flat_field& each) {
      return census_.has_seen_the_like(each);
    };
    for (;;) {
      flat_.take(split, [&] { return std::ranges::all_of(flat_.fields(), tells_nothing); });
      const std::optional<json_record> found = take_json_record(decoder_->form(), split);
      if (!found) {
        return true;
      }
      saw_any_ = true;
      const bool is_record = census_.add(found->text);
      any_records_ = any_records_ || is_record;
      if (make_format_ && !goes_on_after(found->text.size())) {
        return false;
      }
      // A survey counts the bytes of each record, so only a sample may pass over some.
      if (is_record && !make_format_ && settings_.by_lines) {
        flat_.observe(found->text, [] { return true; });
      }
    }
  }

  [[nodiscard]] std::shared_ptr<const file_format> finish() override {
    const json_flattening found = flatten();
    if (const std::string* const pick = missing_pick(found)) {
      throw data_error(fmt::format("{} names {}, but the input has no such key; check its spelling",
                                   the_option("columns"), quoted_excerpt(*pick)));
    }
    return make_format_(found.finish());
  }

  [[nodiscard]] bool saw_any() const noexcept { return saw_any_; }

  [[nodiscard]] json_flattening flatten() const {
    json_flattening found(settings_);
    if (std::string path; any_records_) {
      found.add_keys(census_.root(), path, 0);
    }
    return found;
  }

  [[nodiscard]] const std::string* missing_pick(const json_flattening& found) const {
    return any_records_ ? found.missing_pick() : nullptr;
  }

 private:
  /// Besides its own, a column needs places for the objects and lists around it.
  static constexpr std::size_t most_places_a_column = 4;
  static constexpr std::size_t spare_places = 4096;

  /// It stops one window after the window that has shown the last of the picks.
  bool goes_on_after(std::size_t record_bytes) {
    if (census_.places() > spare_places &&
        (census_.places() / most_places_a_column > settings_.max_columns ||
         census_.key_bytes() / most_name_bytes_a_column > settings_.max_columns)) {
      throw_too_many_json_columns(settings_);
    }
    if ((window_used_ += record_bytes) < window_) {
      return true;
    }
    window_used_ = 0;
    return !std::exchange(has_picks_, flatten().missing_pick() == nullptr);
  }

  const json_settings& settings_;
  std::uint64_t window_;
  format_maker make_format_;  // Empty for samples, which are bounded already.
  json_census census_;
  flat_lines flat_;
  std::optional<json_decoder> decoder_;
  std::uint64_t window_used_ = 0;
  bool saw_any_ = false;
  bool any_records_ = false;
  bool has_picks_ = false;
};

}  // namespace

std::optional<json_columns> infer_json_columns(std::span<const file_sample> samples, bool can_grow,
                                               const json_settings& settings) {
  json_survey survey(settings, everything, nullptr);
  const bool broken = survey_samples(survey, samples, UINT64_MAX);
  if (!survey.saw_any() && can_grow && !broken) {
    return std::nullopt;
  }
  const json_flattening found = survey.flatten();
  if (const std::string* const pick = survey.missing_pick(found)) {
    throw sample_too_short(
        fmt::format("{} names {}, but the start of the input has no such key; check its "
                    "spelling, raise {}, or give a schema",
                    the_option("columns"), quoted_excerpt(*pick), the_option("infer_bytes")));
  }
  return found.finish();
}

std::unique_ptr<file_survey> make_json_survey(
    const json_settings& settings, std::uint64_t infer_bytes,
    std::function<std::shared_ptr<const file_format>(json_columns)> make_format) {
  return std::make_unique<json_survey>(settings, infer_bytes, std::move(make_format));
}

}  // namespace levada::detail
