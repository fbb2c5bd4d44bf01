#include "formats/json/flat_lines.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "formats/table/number_block.hpp"
#include "formats/text.hpp"
#include "formats/vectors.hpp"

namespace levada::detail {
namespace {

constexpr std::size_t no_match = std::string_view::npos;

/// The end of the string that opens at `at`, if it has no escape and no control character.
template <class Vectors>
[[gnu::always_inline]] inline std::size_t end_of_plain_string(std::string_view text,
                                                              std::size_t at) noexcept {
  for (++at; at < text.size(); at += chunk_bytes) {
    const char* const chunk = text.data() + at;
    const std::uint64_t stops = Vectors::bits_where(chunk, '"') | Vectors::bits_where(chunk, '\\') |
                                Vectors::control_bits(chunk);
    if (stops != 0) {
      const int place = std::countr_zero(stops);
      return chunk[place] == '"' ? at + static_cast<std::size_t>(place) + 1 : no_match;
    }
  }
  return no_match;
}

/// Whether `expected` stands at `at`, which may lie beyond the end.
bool has_text_at(std::string_view text, std::size_t at, std::string_view expected) noexcept {
  return at <= text.size() && text.substr(at).starts_with(expected);
}

}  // namespace

bool flat_field::is_valid() const noexcept {
  number_block<double> numbers;
  for (std::size_t first = 0; first < size_; first += numbers_in_block) {
    const std::size_t count = std::min(numbers_in_block, size_ - first);
    const auto text_of = texts_from(first);
    const bool all = numbers.read(count, text_of, '.');
    for (std::size_t index = 0; !all && index < count; ++index) {
      const std::string_view text = text_of(index);
      if (!numbers.has(index) && (is_list || !text.starts_with('"')) && text != "null" &&
          text != "true" && text != "false") {
        return false;
      }
    }
  }
  return true;
}

inline void flat_field::make_room(std::size_t count) {
  if (ends_.size() < size_ + count) [[unlikely]] {
    ends_.resize(2 * (size_ + count));
    starts_.resize(ends_.size());
  }
}

/// Drops what a line that did not match has left, and works out where the elements of lists start.
void flat_field::keep(std::size_t lines) {
  if (!is_list) {
    size_ = lines;
    return;
  }
  list_ends_.resize(lines);
  size_ = lines == 0 ? 0 : list_ends_.back();
  if (size_ == 0) {
    return;
  }
  std::transform(ends_.data(), ends_.data() + size_ - 1, starts_.data() + 1,
                 [](std::uint32_t comma) { return comma + 1; });
  for (std::size_t line = 0, first = 0; first < size_; first = list_ends_[line++]) {
    starts_[first] = list_starts_[line];
  }
}

bool flat_lines::learn(std::string_view line) {
  fields_.clear();
  std::size_t at = 0;
  for (std::size_t open = line.find('"'); open != no_match; open = line.find('"', at)) {
    const std::size_t key_end = end_of_plain_string<baseline_vectors>(line, open);
    const std::size_t value = line.find_first_not_of(" :", key_end);
    // A blank in front of a value would be taken for a part of it, as that of a list's element is.
    if (value == no_match || line[value] == '{' || line[value] < ' ') {
      return false;
    }
    flat_field& field = fields_.emplace_back();
    field.key = line.substr(open + 1, key_end - open - 2);
    field.lead_ = line.substr(at, value - at);
    field.is_list = line[value] == '[';
    at = line[value] == '"' ? end_of_plain_string<baseline_vectors>(line, value)
                            : line.find_first_of(field.is_list ? "]\"[{" : ", }\"", value + 1);
    if (at >= line.size() || line[at] == '"' || (field.is_list && line[at++] != ']')) {
      return false;
    }
    field.follower_ = at < line.size() ? line[at] : '\n';
  }
  ending_.assign(line.substr(at)) += '\n';
  // The general parser checks little of what it skips, so the punctuation is checked here.
  const auto is_just = [](std::string_view text, std::string_view marks) {
    std::string rest(text);
    std::erase_if(rest, [](char each) { return each == ' ' || each == '\r'; });
    return rest == marks;
  };
  for (const flat_field& field : fields_) {
    const std::string_view lead = field.lead_;
    if (!is_just(lead.substr(0, lead.find('"')), &field == fields_.data() ? "{" : ",") ||
        !is_just(lead.substr(lead.rfind('"') + 1), ":")) {
      return false;
    }
  }
  return !fields_.empty() && is_just(ending_, "}\n");
}

/// `at` is just after the opening bracket. Gives the end of the list.
template <class Vectors>
[[gnu::always_inline]] inline std::size_t flat_lines::scan_list(flat_field& field,
                                                                std::string_view text,
                                                                std::size_t at) {
  field.list_starts_.push_back(static_cast<std::uint32_t>(at));
  std::size_t end = *(text.data() + at) == ']' ? at + 1 : no_match;
  for (; end == no_match && at < text.size(); at += chunk_bytes) {
    const std::uint64_t closing = Vectors::bits_where(text.data() + at, ']');
    const std::uint64_t ends =
        (Vectors::bits_where(text.data() + at, ',') | closing) & (closing ^ (closing - 1));
    field.make_room(chunk_bytes);
    field.size_ += Vectors::write_places(ends, at, field.ends_.data() + field.size_);
    if (closing != 0) {
      end = at + static_cast<std::size_t>(std::countr_zero(closing)) + 1;
    }
  }
  field.list_ends_.push_back(static_cast<std::uint32_t>(field.size_));
  return end;
}

/// Gives the start of the next line.
template <class Vectors>
[[gnu::always_inline]] inline std::size_t flat_lines::scan_line(std::string_view text,
                                                                std::size_t at) {
  for (flat_field& field : fields_) {
    if (!has_text_at(text, at, field.lead_) || (at += field.lead_.size()) == text.size()) {
      return no_match;
    }
    const char first = text[at];
    if (field.is_list != (first == '[') || first == ' ') {
      return no_match;
    }
    if (field.is_list) {
      at = scan_list<Vectors>(field, text, at + 1);
      continue;
    }
    field.make_room(1);
    field.starts_[field.size_] = static_cast<std::uint32_t>(at);
    if (first == '"') {
      has_strings_ = true;
      at = end_of_plain_string<Vectors>(text, at);
    } else {
      at += static_cast<std::size_t>(
          std::countr_zero(Vectors::bits_where(text.data() + at, field.follower_)));
    }
    field.ends_[field.size_++] = static_cast<std::uint32_t>(at);
  }
  return has_text_at(text, at, ending_) ? at + ending_.size() : no_match;
}

std::size_t flat_lines::scan(std::string_view text) {
  // A group stays in the cache, and has some lines however wide they are.
  const std::size_t group_bytes = std::max<std::size_t>(12 << 10U, 512 * fields_.size());
  text = text.substr(0, std::size_t{1} << 30U);
  for (flat_field& field : fields_) {
    field.text_ = text.data();
    field.size_ = 0;
    field.list_starts_.clear();
    field.list_ends_.clear();
  }
  lines_ = 0;
  has_strings_ = false;
  const std::size_t size = with_vectors([this, text, group_bytes]<class Vectors>(Vectors /*all*/) {
    std::size_t done = 0;
    for (; done < group_bytes; ++lines_) {
      const std::size_t next = scan_line<Vectors>(text, done);
      if (next == no_match) {
        break;
      }
      done = next;
    }
    return done;
  });
  for (flat_field& field : fields_) {
    field.keep(lines_);
  }
  return !has_strings_ || find_invalid_utf8(text.substr(0, size)) == no_match ? size : 0;
}

/// Learning costs as much as parsing some lines, so it gets rarer while its patterns do not last.
void flat_lines::give_up(std::size_t wasted_lines) noexcept {
  constexpr std::size_t worthwhile_lines = 32;
  constexpr std::size_t longest_wait = 4096;
  const bool has_paid = std::exchange(taken_, 0) >= worthwhile_lines + wasted_lines;
  last_wait_ = has_paid ? 1 : std::min((2 * last_wait_) + 1, longest_wait);
  wait_ = last_wait_ + wasted_lines;
  fields_.clear();
}

}  // namespace levada::detail
