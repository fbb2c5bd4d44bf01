#include "formats/csv/form.hpp"

#include <array>

#include <fmt/format.h>

#include "formats/table/causes.hpp"
#include "formats/table/number_block.hpp"
#include "formats/text.hpp"

namespace levada::detail {
namespace {

/// Whether a row below the header says the same again, as where files were joined.
bool repeats_csv_header(const csv_scanner& scanner, const csv_row& row, const csv_form& form) {
  if (row.fields < form.fewest_fields()) {
    return false;
  }
  for (std::size_t position = 0; position < form.fewest_fields(); ++position) {
    const csv_cell cell(scanner.field(row, position), form.dialect);
    if (!form.unnamed[position] && without_blanks(cell.text) != form.names[position]) {
      return false;
    }
  }
  return form.fewest_fields() > 1 && !form.unnamed[1];
}

/// A spreadsheet's error, or the label of its totals. Among numbers it fails its own row, rather
/// than turn them all into text.
bool is_spreadsheet_remark(std::string_view cell) noexcept {
  static constexpr std::array<std::string_view, 9> remarks{
      "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "total", "totals", "grand total"};
  return std::ranges::any_of(
      remarks, [cell](std::string_view each) { return equals_in_any_case(cell, each); });
}

/// A quick look for 1,234,567, so that most files need no closer one. Between commas it must be
/// in quotes.
bool may_have_two_commas(std::string_view text, char separator) noexcept {
  const auto starts_groups = [](std::string_view rest) {
    return std::ranges::equal(
        rest.substr(0, 8), std::string_view(",000,000"),
        [](char is, char wanted) { return wanted == ',' ? is == ',' : is >= '0' && is <= '9'; });
  };
  const char mark = separator == ',' ? '"' : ',';
  for (std::size_t at = text.find(mark); at != text.npos; at = text.find(mark, at + 1)) {
    const std::size_t comma =
        separator == ',' ? text.find_first_not_of(" (+-0123456789", at + 1) : at;
    if (comma != text.npos && (separator != ',' || comma > at + 1) &&
        starts_groups(text.substr(comma))) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::string quote_fault_cause(quote_fault fault) {
  return fmt::format(
      "{}; {} if quotes are text in this file, or set {} if a backslash escapes them",
      fault == quote_fault::never_closed
          ? "a field that opens with a quote must close with one, but the file ends"
          : "a quoted field must end at its closing quote, but goes on",
      turn_off("quotes"), the_option("escape"));
}

bool csv_form::has_other_width(const csv_scanner& scanner, const csv_row& row) const noexcept {
  if ((fills_short_rows && row.fields < names.size()) ||
      (dialect.keeps_blank_rows && scanner.is_blank(row))) {
    return true;
  }
  if (row.fields != other_width) {
    return false;
  }
  for (std::size_t position = names.size(); position < row.fields; ++position) {
    if (!without_blanks(csv_cell(scanner.field(row, position), dialect).text).empty()) {
      return false;
    }
  }
  return true;
}

std::string csv_form::misfit(const csv_row& row, const csv_settings& settings) const {
  if (row.fields > settings.max_columns) {
    return too_many_columns_cause(settings.max_columns);
  }
  if (row.fault != quote_fault::none) {
    return quote_fault_cause(row.fault);
  }
  const bool may_have_name =
      row.fields == names.size() + 1 && settings.header != false && !settings.row_names;
  const std::string advice =
      row.fields < names.size() ? turn_on("fill_short_rows") + " if its last columns are missing; "
      : may_have_name ? turn_on("row_names") + " if each row starts with its name, as in R; "
                      : "";
  return fmt::format(
      "a row must have {} field{} separated by {}, as {}, but has {}; {}if the whole file is "
      "misread, set {}, {}, {} or {}",
      names.size(), names.size() == 1 ? "" : "s",
      dialect.separator == '\t' ? "tabs" : quoted_excerpt({&dialect.separator, 1}),
      settings.header != false ? "the header has"
      : settings.given         ? "the schema has"
                               : "the first has",
      row.fields, advice, the_option("separator"), the_option("quotes"), the_option("escape"),
      the_option("skip_rows"));
}

std::vector<value_kinds> kinds_of_csv_columns(std::string_view records, const csv_form& form,
                                              number_style style, const csv_settings& settings,
                                              std::vector<value_kinds> kinds) {
  csv_scanner scanner(form.dialect, settings.max_columns, form.stretch_bytes());
  std::vector<csv_row> rows;
  std::string scratch;
  scanner.start(records);
  while (scanner.next()) {
    rows.clear();
    for (const csv_row& row : scanner.rows()) {
      if (form.fits(scanner, row) && (settings.exact || !repeats_csv_header(scanner, row, form))) {
        rows.push_back(row);
      }
    }
    for (std::size_t position = 0; position < kinds.size(); ++position) {
      const auto field_of =
          scanner.fields_at(position, form.has_short_rows() ? 0 : form.fewest_fields());
      value_kinds found = kinds[position];
      const bool may_be_plain = !form.has_short_rows() && position < form.fewest_fields() &&
                                settings.nulls.empty() && style.thousands == 0;
      const auto text_of = [field_of, first = rows.data()](std::size_t at) {
        return field_of(first[at]);
      };
      for (auto row = rows.begin() + static_cast<std::ptrdiff_t>(
                                         may_be_plain ? count_alike_numbers(found, rows.size(),
                                                                            text_of, style.decimal)
                                                      : 0);
           row != rows.end() && (found & kind::text) == 0; ++row) {
        const csv_cell whole(position < row->fields ? field_of(*row) : "", form.dialect);
        const std::string_view cell = without_blanks(whole.text);
        if (cell.empty() || settings.is_listed_null(cell)) {
          found |= cell.empty() ? 0 : kind::null;
          continue;
        }
        if (settings.exact && whole.quoted) {
          found |= kind::text;
          continue;
        }
        const value_kinds one = as_evidence(
            form.dialect.escape == 0 || cell.find(form.dialect.escape) == cell.npos
                ? kinds_of(cell, style)
                : spell_value(unescape_cell(cell, whole.quoted, form.dialect, scratch), style)
                      .kinds);
        const bool says_nothing =
            one == kind::text && (settings.is_null_number(cell) || is_spreadsheet_remark(cell));
        const bool ungrouped = style.thousands != 0 && cell.find(style.thousands) == cell.npos;
        found |= says_nothing ? kind::null : one | (ungrouped ? kind::ungrouped : 0);
      }
      kinds[position] = found;
    }
  }
  return kinds;
}

bool shows_thousands_commas(std::string_view records, const csv_form& form,
                            const csv_settings& settings) {
  if (!may_have_two_commas(records, form.dialect.separator)) {
    return false;
  }
  const number_style style{.thousands = ',', .dressed = true, .many_commas = true};
  return std::ranges::any_of(kinds_of_csv_columns(records, form, style, settings,
                                                  std::vector<value_kinds>(form.names.size())),
                             [](value_kinds column) {
                               return (column & kind::many_commas) != 0 &&
                                      is_number(type_for(column));
                             });
}

}  // namespace levada::detail
