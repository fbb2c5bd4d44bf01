#include "formats/csv/names.hpp"

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <cwctype>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "formats/table/numbers.hpp"

namespace levada::detail {
namespace {

/// The same for names that differ only in letter case, whatever the process's locale.
std::wstring case_key(std::string_view name) {
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const std::string narrow(without_blanks(name));
  std::wstring key(narrow.size(), L'\0');
  const locale_t before = uselocale(utf8);
  const std::size_t size = std::mbstowcs(key.data(), narrow.c_str(), key.size());
  key.resize(size > key.size() ? 0 : size);
  for (wchar_t& each : key) {
    each = static_cast<wchar_t>(std::towupper(static_cast<std::wint_t>(each)));
  }
  uselocale(before);
  return key;
}

}  // namespace

std::string name_by_position(std::size_t position) {
  return "column_" + std::to_string(position + 1);
}

void make_names_distinct(std::vector<std::string>& names) {
  std::unordered_set<std::string> taken(names.begin(), names.end());
  std::unordered_map<std::string, std::size_t> last_numbers;
  for (std::size_t position = 0; position < names.size(); ++position) {
    std::string& name = names[position];
    const bool named = !name.empty();
    name = named ? name : name_by_position(position);
    if (named ? last_numbers.emplace(name, 1).second : taken.insert(name).second) {
      continue;
    }
    const auto last = last_numbers.emplace(name, 1).first;
    while (!taken.insert(name).second) {
      name = last->first + "_" + std::to_string(++last->second);
    }
  }
}

std::vector<std::optional<std::size_t>> match_names(std::span<const std::string> wanted,
                                                    std::span<const std::string> header) {
  std::unordered_map<std::string_view, std::size_t> free;
  for (std::size_t position = 0; position < header.size(); ++position) {
    free.emplace(header[position], position);
  }
  std::vector<std::optional<std::size_t>> found(wanted.size());
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    if (const auto same = free.extract(wanted[index])) {
      found[index] = same.mapped();
    }
  }
  if (std::ranges::count(found, std::optional<std::size_t>()) == 0) {
    return found;
  }
  std::unordered_multimap<std::wstring, std::size_t> by_key;
  for (const auto& [name, position] : free) {
    by_key.emplace(case_key(name), position);
  }
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    const std::wstring key = found[index] ? L"" : case_key(wanted[index]);
    if (!key.empty() && by_key.count(key) == 1) {
      found[index] = by_key.extract(key).mapped();
    }
  }
  return found;
}

}  // namespace levada::detail
