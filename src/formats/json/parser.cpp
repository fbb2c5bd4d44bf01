// Walks each record once, and sends each value to its column.
//
// A "slot" is a place that needs exactly one entry in each column below it: the record, or an
// element of a list on the way to columns. Every slot gets a new number, and a column remembers the
// last slot that it got an entry for. So one that is behind when the slot ends gets a null, and one
// that is not behind when a value comes has had its key twice.

#include "formats/json/parser.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include <levada/base/error.hpp>

#include "base/option_mentions.hpp"
#include "formats/json/flat_lines.hpp"
#include "formats/json/values.hpp"
#include "formats/table/causes.hpp"
#include "formats/table/number_block.hpp"
#include "formats/table/table_builder.hpp"
#include "formats/text.hpp"

namespace levada::detail {
namespace {

/// Where the value of one key goes.
struct json_target {
  /// The column of exactly this path.
  std::optional<std::size_t> column = {};
  /// The columns whose names go on from it, and how long the path is with its dot.
  std::span<const std::size_t> below = {};
  std::size_t prefix = 0;
  /// Whether a key here that has no column is an error.
  bool closed = false;
  std::unique_ptr<key_table<json_target>> keys = {};
};

struct json_slot {
  std::uint64_t number;
  std::size_t level;
};

class json_parser final : public split_parser {
 public:
  json_parser(const json_plan& plan, const json_settings& settings, json_form form)
      : form_(form),
        plan_(plan),
        fields_(plan.columns.layout.fields()),
        settings_(settings),
        picks_(settings.columns),
        table_(plan.columns.layout),
        first_line_(settings),
        last_slots_(fields_.size()) {}

  void parse(std::string_view block, parsed_split& out) override {
    table_.start(block.size());
    std::string_view rest = block;
    if (form_ == json_form::objects) {
      add_whole_lines(rest);
    }
    for (;;) {
      flat_.take(rest, [this] { return add_flat_lines(); });
      const std::optional<json_record> found = take_json_record(form_, rest);
      if (!found) {
        break;
      }
      if (std::optional<std::string> cause = add_record(found->text)) {
        const auto offset = static_cast<std::size_t>(found->text.data() - block.data());
        table_.fail(out, offset, std::move(*cause));
      } else if (form_ == json_form::lines && !settings_.raw) {
        flat_.observe(found->text, [this] { return find_flat_columns(); });
      }
    }
    table_.flush(out);
  }

 private:
  /// Keys that have no column are remembered too, but objects that are maps have no end of them.
  static constexpr std::size_t most_spare_keys = 4096;

  /// Takes lines off `rest` for as long as each is a record, which spares JSON Lines a scan.
  void add_whole_lines(std::string_view& rest) {
    for (;;) {
      rest.remove_prefix(rest.starts_with('{') ? 0 : count_leading_blanks(rest));
      const std::string_view line = likely_json_record(rest);
      if (line.empty() || add_record(line)) {
        break;
      }
      rest.remove_prefix(line.size());
      rest.remove_prefix(rest.starts_with('\n') ? 1 : 0);
    }
    table_.drop_uncommitted();
  }

  /// Whether each flat field has a column that `add_flat_lines` can fill, or may be left out.
  bool find_flat_columns() {
    flat_columns_.assign(fields_.size(), nullptr);
    spare_flat_fields_.clear();
    for (const flat_field& each : flat_.fields()) {
      const json_target target = target_for(root_, each.key);
      if (!target.below.empty() || (!target.column && target.closed)) {
        return false;
      }
      if (!target.column) {
        spare_flat_fields_.push_back(&each);
        continue;
      }
      const column_type& type = fields_[*target.column].type();
      const bool is_string = type.element() == dtype::text || type.element() == dtype::bytes;
      if (std::exchange(flat_columns_[*target.column], &each) != nullptr || !type.shape().empty() ||
          type.depth() != (each.is_list ? 1 : 0) ||
          !(is_number(type.element()) || (is_string && !each.is_list))) {
        return false;
      }
    }
    return true;
  }

  /// Adds a group of lines, or gives false and adds nothing.
  bool add_flat_lines() {
    bool fits = std::ranges::all_of(spare_flat_fields_, &flat_field::is_valid);
    for (std::size_t column = 0; fits && column < fields_.size(); ++column) {
      const dtype element = fields_[column].type().element();
      if (const flat_field* const values = flat_columns_[column]; values == nullptr) {
        for (std::size_t line = 0; fits && line < flat_.lines(); ++line) {
          fits = table_.append_missing(column);
        }
      } else if (is_number(element)) {
        fits = visit_number(
            element, [&]<class T>(T /*zero*/) { return add_flat_numbers<T>(column, *values); });
      } else {
        fits = add_flat_strings(column, *values);
      }
    }
    fits ? table_.commit(flat_.lines()) : table_.drop_uncommitted();
    return fits;
  }

  template <class T>
  [[gnu::noinline]] bool add_flat_numbers(std::size_t column, const flat_field& values) {
    column_writer& writer = table_[column];
    const std::size_t before = writer.elements();
    number_block<T> numbers;
    for (std::size_t first = 0; first < values.size(); first += numbers_in_block) {
      const std::size_t count = std::min(numbers_in_block, values.size() - first);
      const auto text_of = values.texts_from(first);
      if (numbers.read(count, text_of, '.')) {
        writer.append_numbers(numbers.values(), count);
        continue;
      }
      for (std::size_t at = 0; at < count; ++at) {
        if (numbers.has(at)) {
          writer.append(numbers.values()[at]);
        } else if (values.is_list || text_of(at) != "null" || !table_.append_missing(column)) {
          return false;
        }
      }
    }
    for (const std::size_t end : values.list_ends()) {
      writer.close_list_at(0, before + end);
    }
    return true;
  }

  bool add_flat_strings(std::size_t column, const flat_field& values) {
    const auto text_of = values.texts_from(0);
    for (std::size_t line = 0; line < values.size(); ++line) {
      if (const std::string_view text = text_of(line); text.starts_with('"')) {
        table_[column].append_padded_string(text.substr(1, text.size() - 2));
      } else if (text != "null" || !table_.append_missing(column)) {
        return false;
      }
    }
    return true;
  }

  std::optional<std::string> add_raw_record(std::string_view line) {
    std::optional<std::string> cause = first_line_.find_fault(line);
    if (!cause) {
      table_[0].append_string(first_line_.on_one_line(without_blanks(line)));
      table_.commit(1);
    }
    return cause;
  }

  /// Gives the cause if it fails. A malformed line is reported as that, whatever failed first.
  std::optional<std::string> add_record(std::string_view line) {
    if (settings_.raw) {
      return add_raw_record(line);
    }
    if (!root_.keys || known_keys_ > most_spare_keys + (4 * fields_.size())) {
      root_ = {.below = plan_.by_name,
               .closed = plan_.columns.inferred && settings_.columns.empty()};
      known_keys_ = 0;
    }
    line_ = &first_line_;
    bytes_left_ = settings_.max_record_bytes;
    try {
      const json_slot slot{++slots_, 0};
      visit_object(root_, line_->open_record(line), slot, 1);
      line_->close();
      fill_missing(root_, slot);
      table_.commit(1);
      return std::nullopt;
    } catch (const simdjson::simdjson_error& fault) {
      return first_line_.find_fault(line).value_or(fault.what());
    } catch (const data_error& fault) {
      return first_line_.find_fault(line).value_or(marked_message(fault));
    }
  }

  [[nodiscard]] std::string_view path_of(const json_target& target) const noexcept {
    return target.prefix == 0
               ? ""
               : std::string_view(fields_[target.below.front()].name()).substr(0, target.prefix);
  }

  [[nodiscard]] json_target target_for(const json_target& parent, std::string_view key) const {
    const auto rest_of = [&](std::size_t column) {
      return std::string_view(fields_[column].name()).substr(parent.prefix);
    };
    json_target target{.prefix = parent.prefix + key.size() + 1, .closed = parent.closed};
    const auto same = std::ranges::lower_bound(parent.below, key, {}, rest_of);
    if (same != parent.below.end() && rest_of(*same) == key) {
      target.column = *same;
    }
    const std::string start = std::string(key) + '.';
    const auto below = std::ranges::equal_range(
        parent.below, std::string_view(start), {},
        [&](std::size_t column) { return rest_of(column).substr(0, start.size()); });
    target.below = {below.begin(), below.end()};
    if (plan_.columns.inferred && !target.closed) {
      const std::string path = std::string(path_of(parent)).append(key);
      target.closed = picks_.covers(path);
    }
    return target;
  }

  void visit_object(json_target& target, simdjson::ondemand::object object, json_slot slot,
                    std::size_t depth) {
    line_->enter(depth);
    if (!target.keys) {
      target.keys = std::make_unique<key_table<json_target>>();
    }
    key_table<json_target>::cursor keys(*target.keys);
    const auto make = [&](std::string_view key) -> std::optional<json_target> {
      json_target made = target_for(target, key);
      const bool spare = !made.column && made.below.empty() && !made.closed;
      return ++known_keys_ > most_spare_keys && spare ? std::nullopt
                                                      : std::optional(std::move(made));
    };
    for (json_field field : object) {
      auto* const entry = keys.find(*line_, field, make);
      json_value& value = field.value();
      if (entry == nullptr || is_json_null(value)) {
        continue;
      }
      if (entry->value.column) {
        visit_column(entry->value, value, slot, depth);
      } else if (!entry->value.below.empty()) {
        visit_path(entry->value, value, slot, depth);
      } else if (entry->value.closed) {
        throw data_error(unforeseen_cause("key", std::string(path_of(target)) + entry->key));
      }
    }
  }

  void visit_column(json_target& target, json_value& value, json_slot slot, std::size_t depth) {
    const std::size_t column = *target.column;
    if (!target.below.empty() && !plan_.columns.inferred &&
        (first_of(value) == '{' || first_of(value) == '[')) {
      visit_column_and_path(target, value, slot, depth);
      return;
    }
    json_column values(fields_[column], plan_.columns.readings[column], table_[column], *line_,
                       settings_.dates);
    if (!values.is_stray_nan(value, slot.level)) {
      claim(column, slot);
      values.write(value, slot.level, depth);
    }
  }

  /// A schema may ask for an object as text and for its keys too, which takes a second reading.
  [[gnu::noinline]] void visit_column_and_path(json_target& target, json_value& value,
                                               json_slot slot, std::size_t depth) {
    const std::string text =
        fmt::format("{{\"\":{}}}\n{:{}}", line_->text_of(value, depth), "", block_padding);
    const std::string_view line(text.data(), text.size() - 1 - block_padding);
    json_line again(settings_);
    json_line* const outer = std::exchange(line_, &again);
    json_target alone{.column = target.column};
    for (json_field field : again.open_record(line)) {
      visit_column(alone, field.value(), slot, depth);
    }
    for (json_field field : again.open_record(line)) {
      visit_path(target, field.value(), slot, depth);
    }
    line_ = outer;
  }

  void visit_path(json_target& target, json_value& value, json_slot slot, std::size_t depth) {
    const char first = first_of(value);
    if (first == '{') {
      visit_object(target, value.get_object().value(), slot, depth + 1);
    } else if (first == '[') {
      visit_list(target, value, slot, depth + 1);
    } else if (!is_json_null(value) && !is_bare_nan(value)) {
      const std::string_view path = path_of(target);
      throw data_error(fmt::format(
          "key {} must be an object, for column {}, but is {}; give it the type text in a schema{}",
          quoted_excerpt(path.substr(0, path.size() - 1)),
          quoted_excerpt(fields_[target.below.front()].name()),
          quoted_excerpt(line_->text_of(value, depth)),
          plan_.columns.inferred ? ", or " + raise_up_to_everything("infer_bytes") : ""));
    }
  }

  /// A column with too few levels is left alone: a key with a dot in it may fill that.
  void visit_list(json_target& target, json_value& list, json_slot slot, std::size_t depth) {
    line_->enter(depth);
    const auto has_list = [&](std::size_t column) {
      return fields_[column].type().depth() > slot.level;
    };
    for (const std::size_t column : target.below) {
      if (has_list(column)) {
        claim(column, slot);
      }
    }
    for (json_value element : list.get_array()) {
      const json_slot inner{++slots_, slot.level + 1};
      visit_path(target, element, inner, depth);
      fill_missing(target, inner);
    }
    for (const std::size_t column : target.below) {
      if (has_list(column)) {
        table_[column].close_list(slot.level);
        last_slots_[column] = slot.number;
      }
    }
  }

  void claim(std::size_t column, json_slot slot) {
    if (last_slots_[column] == slot.number || slot.level > fields_[column].type().depth()) {
      refuse_claim(fields_[column], slot);
    }
    last_slots_[column] = slot.number;
  }

  [[noreturn]] void refuse_claim(const field& column, json_slot slot) const {
    if (slot.level > column.type().depth()) {
      throw data_error(misfit_cause(column, column.type().to_string(), "within more lists",
                                    column.type().with_depth(slot.level), plan_.columns.inferred));
    }
    throw data_error(fmt::format("column {} must have one value in an object, but has two",
                                 quoted_excerpt(column.name())));
  }

  void fill_missing(const json_target& target, json_slot slot) {
    if (slot.level != 0) {
      // Each "{}" in a list makes an entry in every column.
      if (target.below.size() > bytes_left_) {
        throw_record_too_large(settings_.max_record_bytes + 1, settings_.max_record_bytes);
      }
      bytes_left_ -= target.below.size();
    }
    for (const std::size_t column : target.below) {
      if (last_slots_[column] == slot.number || slot.level > fields_[column].type().depth()) {
        continue;
      }
      if (slot.level != 0) {
        table_[column].append_null(slot.level);
        bytes_left_ -= std::min<std::uint64_t>(bytes_left_, sizeof(std::int64_t));
      } else if (!table_.append_missing(column)) {
        throw data_error(missing_value_cause(fields_[column]));
      }
    }
  }

  json_form form_;
  const json_plan& plan_;
  std::span<const field> fields_;
  const json_settings& settings_;
  picked_paths picks_;
  table_builder table_;
  json_line first_line_;
  json_line* line_ = nullptr;
  json_target root_;
  std::size_t known_keys_ = 0;
  std::vector<std::uint64_t> last_slots_;
  std::uint64_t slots_ = 0;
  std::uint64_t bytes_left_ = 0;

  flat_lines flat_;
  std::vector<const flat_field*> flat_columns_;  // Null for a column that the lines lack.
  std::vector<const flat_field*> spare_flat_fields_;
};

}  // namespace

json_plan::json_plan(json_columns wanted)
    : columns(std::move(wanted)), by_name(columns.layout.size()) {
  std::iota(by_name.begin(), by_name.end(), 0);
  std::ranges::sort(by_name, {}, [&](std::size_t column) -> const std::string& {
    return columns.layout.fields()[column].name();
  });
}

std::unique_ptr<split_parser> make_json_parser(const json_plan& plan, const json_settings& settings,
                                               json_form form) {
  return std::make_unique<json_parser>(plan, settings, form);
}

}  // namespace levada::detail
