// Converts a stretch of rows one column at a time, so that each loop knows its type and its
// branches are easy to predict.

#include "formats/csv/parser.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <levada/base/error.hpp>

#include "formats/csv/names.hpp"
#include "formats/csv/values.hpp"
#include "formats/table/causes.hpp"
#include "formats/table/number_block.hpp"
#include "formats/table/table_builder.hpp"
#include "formats/text.hpp"

namespace levada::detail {
namespace {

std::string missing_column_cause(const field& column, const csv_form& form) {
  constexpr std::size_t most_shown = 12;
  std::string shown;
  for (std::size_t index = 0; index < std::min(form.names.size(), most_shown); ++index) {
    shown += (index == 0 ? "" : ", ") + quoted_excerpt(form.names[index]);
  }
  return fmt::format(
      "the file must have a column {}, but has {}{}; give it a default, or {} if the file has none",
      quoted_excerpt(column.name()), shown, form.names.size() > most_shown ? " and more" : "",
      turn_off("header"));
}

bool has_doubled_quote(std::string_view text) noexcept {
  for (std::size_t at = text.find('"'); at != text.npos; at = text.find('"', at + 1)) {
    if (text.substr(at + 1).starts_with('"')) {
      return true;
    }
  }
  return false;
}

/// Whether `field` is in quotes and has doubled ones inside, as pandas writes text with a quote.
bool looks_quoted_for_its_quotes(std::string_view field) noexcept {
  if (field.size() < 4 || !field.starts_with('"') || !field.ends_with('"')) {
    return false;
  }
  const std::string_view inside = field.substr(1, field.size() - 2);
  for (std::size_t at = inside.find('"'); at != inside.npos; at = inside.find('"', at + 2)) {
    if (!inside.substr(at + 1).starts_with('"')) {
      return false;
    }
  }
  return inside.find('"') != inside.npos;
}

class csv_parser final : public split_parser {
 public:
  csv_parser(const csv_mapping& mapping, const csv_settings& settings)
      : mapping_(mapping),
        form_(mapping.form),
        settings_(settings),
        scanner_(form_.dialect, settings.max_columns, form_.stretch_bytes()),
        table_(mapping.layout) {}

  void parse(std::string_view block, parsed_split& out) override {
    table_.start(block.size());
    scanner_.start(block);
    while (scanner_.next()) {
      all_utf8_ = find_invalid_utf8(scanner_.stretch()) == std::string_view::npos;
      const char escape = form_.dialect.escape;
      strings_need_care_ = settings_.exact ||
                           (escape != 0 && scanner_.stretch().find(escape) != block.npos) ||
                           (form_.quotes_in_doubt && has_doubled_quote(scanner_.stretch()));
      parse_stretch(out);
    }
    table_.flush(out);
  }

 private:
  using row_span = std::span<const csv_row>;

  void parse_stretch(parsed_split& out) {
    // What was converted behind a failure is dropped, so after one we take few rows at a time.
    std::size_t step = scanner_.rows().size();
    for (row_span rest = scanner_.rows(); !rest.empty();) {
      const row_span rows = rest.first(std::min(step, rest.size()));
      const std::size_t good = convert(rows);
      table_.commit(good);
      if (good != rows.size()) {
        table_.fail(out, scanner_.start_of(rows[good]), std::move(cause_));
      }
      step = good != rows.size() ? 1 : step * 2;
      rest = rest.subspan(std::min(good + 1, rows.size()));
    }
  }

  // Each of these gives the number of rows before the first that fails, and sets `cause_` for that.

  std::size_t convert(row_span rows) {
    rows = rows.first(check_widths(rows));
    if (!form_.has_short_rows()) {
      return convert_alike(rows);
    }
    const auto is_short = [&](const csv_row& row) { return row.fields < form_.fewest_fields(); };
    for (std::size_t done = 0; done < rows.size();) {
      const row_span rest = rows.subspan(done);
      rows_are_short_ = is_short(rest.front());
      const auto alike = static_cast<std::size_t>(
          std::ranges::find(rest, !rows_are_short_, is_short) - rest.begin());
      const std::size_t good = convert_alike(rest.first(alike));
      done += good;
      if (good != alike) {
        return done;
      }
    }
    return rows.size();
  }

  /// The rows are all short, or none is.
  std::size_t convert_alike(row_span rows) {
    for (const std::size_t position : mapping_.padding) {
      rows = rows.first(check_padding(position, rows));
    }
    for (std::size_t column = 0; column < mapping_.positions.size(); ++column) {
      rows = rows.first(convert_column(column, rows));
    }
    return rows.size();
  }

  std::size_t check_widths(row_span rows) {
    const std::size_t width = form_.names.size();
    const auto misfit = std::ranges::find_if(rows, [&](const csv_row& row) {
      return (row.fields != width || row.fault != quote_fault::none) && !form_.fits(scanner_, row);
    });
    if (misfit != rows.end()) {
      cause_ = form_.misfit(*misfit, settings_);
    }
    return static_cast<std::size_t>(misfit - rows.begin());
  }

  std::size_t check_padding(std::size_t position, row_span rows) {
    const auto filled = std::ranges::find_if(rows, [&](const csv_row& row) {
      return !without_blanks(cell_of(row, position).text).empty();
    });
    if (filled != rows.end()) {
      cause_ = unforeseen_cause("column", form_.names[position]);
    }
    return static_cast<std::size_t>(filled - rows.begin());
  }

  std::size_t convert_column(std::size_t column, row_span rows) {
    const column_type& declared = table_[column].type();
    const dtype type = declared.element();
    const std::size_t position = mapping_.positions[column].value_or(form_.names.size());
    if (position >= form_.fewest_fields() || rows_are_short_ || !settings_.nulls.empty() ||
        !(is_plain_string(declared) ? !strings_need_care_ : is_plain_number(declared))) {
      return static_cast<std::size_t>(
          std::ranges::find_if(rows, [&](const csv_row& row) { return !append(column, row); }) -
          rows.begin());
    }
    if (is_string(type)) {
      return convert_strings(column, position, rows);
    }
    return visit_number(
        type, [&]<class T>(T /*zero*/) { return convert_numbers<T>(column, position, rows); });
  }

  template <class T>
  [[gnu::noinline]] std::size_t convert_numbers(std::size_t column, std::size_t position,
                                                row_span rows) {
    const auto field_of = scanner_.fields_at(position, form_.fewest_fields());
    const char decimal = form_.dialect.numbers.decimal;
    column_writer& writer = table_[column];
    number_block<T> numbers;
    for (std::size_t first = 0; first < rows.size(); first += numbers_in_block) {
      const std::size_t count = std::min(numbers_in_block, rows.size() - first);
      const auto text_of = [field_of, row = &rows[first]](std::size_t at) {
        return field_of(row[at]);
      };
      if (numbers.read(count, text_of, decimal)) {
        writer.append_numbers(numbers.values(), count);
        continue;
      }
      for (std::size_t at = 0; at < count; ++at) {
        if (T number = numbers.has(at) ? numbers.values()[at] : T();
            numbers.has(at) || quick_in_cell(text_of(at), number)) {
          writer.append(number);
        } else if (!append(column, rows[first + at])) {
          return first + at;
        }
      }
    }
    return rows.size();
  }

  template <class T>
  [[gnu::noinline]] bool quick_in_cell(std::string_view field, T& number) const noexcept {
    return quick_number(csv_cell(field, form_.dialect).text, form_.dialect.numbers.decimal, number);
  }

  [[gnu::noinline]] std::size_t convert_strings(std::size_t column, std::size_t position,
                                                row_span rows) {
    const auto field_of = scanner_.fields_at(position, form_.fewest_fields());
    const csv_dialect dialect = form_.dialect;
    column_writer& writer = table_[column];
    // Gives nothing for a cell that needs a closer look.
    const auto plain_text_of = [field_of, dialect, rows](std::size_t index) {
      const csv_cell cell(field_of(rows[index]), dialect);
      return !cell.quoted || cell.text.find('"') == cell.text.npos ? cell.text : std::string_view();
    };
    for (std::size_t index = 0; index < rows.size(); ++index) {
      index = all_utf8_ ? writer.append_padded_strings(index, rows.size(), plain_text_of) : index;
      if (index < rows.size() && !append(column, rows[index])) {
        return index;
      }
    }
    return rows.size();
  }

  [[nodiscard]] csv_cell cell_of(const csv_row& row, std::size_t position) const noexcept {
    return {position < row.fields ? scanner_.field(row, position) : "", form_.dialect};
  }

  /// Adds any one cell, or gives false and sets `cause_`.
  bool append(std::size_t column, const csv_row& row) {
    const field& declared = mapping_.layout.fields()[column];
    const std::optional<std::size_t> position = mapping_.positions[column];
    if (!position || (rows_are_short_ && (*position >= row.fields || scanner_.is_blank(row)))) {
      return append_missing(column);
    }
    const csv_cell cell = cell_of(row, *position);
    const std::string_view bare = without_blanks(cell.text);
    if (const std::size_t at = all_utf8_ || declared.type().element() == dtype::bytes
                                   ? std::string_view::npos
                                   : find_invalid_utf8(bare);
        at != std::string_view::npos) {
      cause_ = not_utf8_cause(bare[at]);
      return false;
    }
    if (!is_plain_string(declared.type())) {
      if (is_missing_value(declared.type().element(), bare)) {
        return append_missing(column);
      }
      return append_csv_value(unescape_cell(bare, cell.quoted, form_.dialect, scratch_), declared,
                              form_.dialect.numbers, settings_, table_[column], cause_);
    }
    if (settings_.is_listed_null(bare) || is_missing_string(declared, cell)) {
      return append_missing(column);
    }
    if (form_.quotes_in_doubt && looks_quoted_for_its_quotes(cell.text)) {
      cause_ = fmt::format(
          "column {} has {}, whose quotes may be text or not, and the start of the file does not "
          "tell; {} to drop them, or {} to keep them",
          quoted_excerpt(declared.name()), quoted_excerpt(cell.text), turn_on("quotes"),
          turn_off("quotes"));
      return false;
    }
    table_[column].append_string(unescape_cell(cell.text, cell.quoted, form_.dialect, scratch_));
    return true;
  }

  [[nodiscard]] bool is_missing_value(dtype type, std::string_view cell) const noexcept {
    if (type == dtype::json && settings_.exact && cell == "null") {
      return false;  // `write_csv` keeps JSON's null apart from a missing value.
    }
    return settings_.is_null_number(cell) || (is_time(type) && cell == "NaT");
  }

  [[nodiscard]] bool is_missing_string(const field& declared, const csv_cell& cell) const noexcept {
    if (!settings_.exact) {
      return cell.text.empty() && (declared.stored_default() || !declared.nullable());
    }
    return form_.dialect.quotes && !cell.quoted &&
           (cell.text.empty() || cell.text == exact_csv_null);
  }

  bool append_missing(std::size_t column) {
    if (table_.append_missing(column)) {
      return true;
    }
    cause_ = missing_value_cause(mapping_.layout[column]);
    return false;
  }

  const csv_mapping& mapping_;
  const csv_form& form_;
  const csv_settings& settings_;
  csv_scanner scanner_;
  table_builder table_;
  bool all_utf8_ = true;            // of the stretch
  bool strings_need_care_ = false;  // in the stretch
  bool rows_are_short_ = false;     // those that are being converted
  std::string cause_;
  std::string scratch_;
};

}  // namespace

csv_mapping::csv_mapping(csv_form file_form, schema columns, const csv_settings& settings)
    : form(std::move(file_form)), layout(std::move(columns)) {
  std::vector<std::string> names;
  for (const field& each : layout) {
    names.push_back(each.name());
  }
  positions = match_names(names, form.names);
  const bool picked = settings.given || !settings.columns.empty();
  std::vector<bool> used(form.names.size(), picked);
  for (std::size_t column = 0; column < positions.size(); ++column) {
    if (positions[column]) {
      used[*positions[column]] = true;
    } else if (picked && !layout[column].stored_default() && !form.names.empty()) {
      throw data_error(missing_column_cause(layout[column], form));
    }
  }
  for (std::size_t position = 0; position < used.size(); ++position) {
    if (!used[position] && !form.unnamed[position]) {
      throw data_error(unforeseen_cause("column", form.names[position]));
    }
    if (!used[position]) {
      padding.push_back(position);
    }
  }
}

std::unique_ptr<split_parser> make_csv_parser(const csv_mapping& mapping,
                                              const csv_settings& settings) {
  return std::make_unique<csv_parser>(mapping, settings);
}

}  // namespace levada::detail
