#include "program/words.hpp"

#include <algorithm>
#include <numeric>

#include <boost/json/serialize.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "formats/text.hpp"

namespace levada::detail::programs {
namespace {

constexpr std::size_t longest_cited = 80;

/// The edits of one letter, or swaps of two, that turn one word into the other. Case is ignored.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  const auto same = [&](std::size_t i, std::size_t j) {
    return to_lower_case(from[i]) == to_lower_case(to[j]);
  };
  std::vector<std::size_t> older(to.size() + 1);
  std::vector<std::size_t> old(to.size() + 1);
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (std::size_t i = 0; i < from.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i + 1;
    for (std::size_t j = 0; j < to.size(); ++j) {
      row[j + 1] = std::min({old[j + 1] + 1, row[j] + 1, old[j] + (same(i, j) ? 0 : 1)});
      if (i > 0 && j > 0 && same(i, j - 1) && same(i - 1, j)) {
        row[j + 1] = std::min(row[j + 1], older[j - 1] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string in_quotes(std::string_view text) {
  return boost::json::serialize(boost::json::string_view(text.data(), text.size()));
}

std::string cite(std::string_view text) {
  if (text.size() <= longest_cited) {
    return in_quotes(text);
  }
  std::size_t end = longest_cited;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U) {
    --end;  // Not inside a character.
  }
  return in_quotes(text.substr(0, end)) + "...";
}

std::string real_text(double number) {
  std::string text = fmt::format("{}", number);
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

std::string nearest_hint(std::string_view wrong, const std::vector<std::string_view>& known) {
  if (wrong.size() > longest_cited) {
    return {};
  }
  std::size_t best = (wrong.size() / 3) + 2;
  std::string_view nearest;
  for (const std::string_view name : known) {
    if (name.size() < wrong.size() + best && wrong.size() < name.size() + best) {
      if (const std::size_t distance = edit_distance(wrong, name); distance < best) {
        best = distance;
        nearest = name;
      }
    }
  }
  return nearest.empty() ? std::string() : fmt::format("; did you mean {}?", cite(nearest));
}

std::string choices_hint(std::string_view wrong, const std::vector<std::string_view>& known) {
  std::string hint = nearest_hint(wrong, known);
  if (!hint.empty()) {
    return hint;
  }
  return known.empty() ? "; there are none"
                       : fmt::format("; there are: {}", fmt::join(known, ", "));
}

}  // namespace levada::detail::programs
