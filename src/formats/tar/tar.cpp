#include <algorithm>
#include <charconv>
#include <unordered_map>

#include <fmt/format.h>

#include <levada/base/random.hpp>
#include <levada/data/detail/record_builder.hpp>
#include <levada/formats/tar.hpp>

#include "data/json_syntax.hpp"
#include "data/times.hpp"
#include "formats/file_reader.hpp"
#include "formats/named_columns.hpp"
#include "formats/table/numbers.hpp"
#include "formats/tar/tar_links.hpp"
#include "formats/tar/tar_sample.hpp"
#include "formats/tar/tar_spellings.hpp"
#include "formats/text.hpp"

namespace levada {
namespace detail {
namespace {

constexpr std::string_view tar_key_column = "__key__";

/// A schema is inferred from at least this many samples, since a few may fill `infer_bytes`.
constexpr std::uint64_t least_tar_window = 1000;

/// A pipe's window is held in memory, so it grows towards that only by this factor.
constexpr std::uint64_t most_tar_window_growth = 16;

/// How many keys of an archive inference remembers, to notice one that comes again.
constexpr std::size_t most_remembered_tar_keys = 250'000;

class tar_parser final : public split_parser {
 public:
  tar_parser(const named_columns& columns, const tar_spellings& spellings)
      : columns_(columns),
        spellings_(spellings),
        builder_(columns.layout()),
        key_index_(columns.layout().find(tar_key_column)) {}

  void parse(std::string_view block, parsed_split& out) override {
    visit_tar_samples(block, sample_, [&](std::size_t start) {
      try {
        out.add(build(out.links()));
      } catch (const data_error& failure) {
        out.fail(start, fmt::format("in sample {}, {}", quoted_excerpt(sample_.key()),
                                    marked_message(failure)));
      }
    });
  }

 private:
  record build(const linked_bytes& links) {
    builder_.reset();
    if (key_index_) {
      set(*key_index_, sample_.key());
    }
    for (const tar_member& member : sample_.members()) {
      std::optional<std::size_t> index = columns_.layout().find(member.field);
      if (!index) {
        index = columns_.find(spellings_.column_for(member.field, sample_));
      }
      if (index && builder_.is_set(*index)) {
        throw data_error(fmt::format("column {} comes twice", quoted_excerpt(member.field)));
      }
      if (index) {
        set(*index, member.kind == tar_entry_kind::file ? member.data : linked_data(member, links));
      }
    }
    return builder_.finish();
  }

  static std::string_view linked_data(const tar_member& member, const linked_bytes& links) {
    if (member.kind != tar_entry_kind::hard_link) {
      throw data_error(fmt::format(
          "column {} is a link or a sparse file; make the archive with tar --dereference "
          "--hard-dereference, and without --sparse",
          quoted_excerpt(member.field)));
    }
    const auto found = links.find(member.link.data());
    if (found == links.end()) {
      throw data_error(fmt::format(
          "column {} is a link to {}, which can be followed only to an earlier member of an "
          "uncompressed file, within {} members and {}; make the archive with tar "
          "--hard-dereference",
          quoted_excerpt(member.field), quoted_excerpt(member.link), most_tar_link_targets,
          the_option("max_record_bytes")));
    }
    return found->second.empty()
               ? ""
               : std::string_view(array_at<char>(found->second.data()), found->second.size());
  }

  void set(std::size_t index, std::string_view data) {
    const field& column = builder_.layout().fields()[index];
    const dtype element = column.type().element();
    if (is_time(element) || element == dtype::json) [[unlikely]] {
      set_time_or_json(index, column, without_blanks(data));
      return;
    }
    if (is_number(element) ? !set_number(index, element, data)
                           : element == dtype::text && find_invalid_utf8(data) != data.npos) {
      throw data_error(
          fmt::format("column {} must be {}, but is {}; give it the type bytes in a schema",
                      quoted_excerpt(column.name()), to_string(element), quoted_excerpt(data)));
    }
    if (!is_number(element)) {
      builder_.set_view(index, data);
    }
  }

  /// An empty member leaves the column missing.
  void set_time_or_json(std::size_t index, const field& column, std::string_view text) {
    const dtype element = column.type().element();
    const auto count = is_time(element) ? parse_iso_time(text, column.type()) : std::nullopt;
    if (count) {
      builder_.set_view(index, bytes_of_time(element, *count));  // Its slot takes a copy.
    } else if (element == dtype::json && find_json_fault(text) == text.npos) {
      builder_.set_view(index, text);
    } else if (!text.empty()) {
      throw data_error(
          fmt::format("column {} must be {}{}, but is {}; give it the type bytes in a schema",
                      quoted_excerpt(column.name()), column.type().to_string(),
                      is_time(element) ? " in ISO 8601" : "", quoted_excerpt(text)));
    }
  }

  /// So does an empty member here.
  bool set_number(std::size_t index, dtype element, std::string_view text) {
    constexpr std::string_view blank = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(blank), text.size()));
    text = text.substr(0, text.find_last_not_of(blank) + 1);
    if (is_real(element) &&
        (text == R"("NaN")" || text == R"("Infinity")" || text == R"("-Infinity")")) {
      text = text.substr(1, text.size() - 2);  // As `write_tar` spells them.
    }
    return text.empty() || detail::visit_number(element, [&]<class T>(T number) {
             if constexpr (half_float<T>) {
               const bool stored = store_value(spell_value(text, {}), element, false,
                                               reinterpret_cast<std::byte*>(&number));
               builder_.set_number(index, number);
               return stored;
             } else if constexpr (!std::same_as<T, bool>) {
               const char* const end = text.data() + text.size();
               const auto [stop, status] = std::from_chars(text.data(), end, number);
               builder_.set_number(index, number);
               return status == std::errc() && stop == end;
             }
             return false;
           });
  }

  const named_columns& columns_;
  const tar_spellings& spellings_;
  record_builder builder_;
  std::optional<std::size_t> key_index_;
  tar_sample sample_;
};

class tar_decoder final : public file_decoder {
 public:
  tar_decoder(const named_columns& columns, const tar_spellings& spellings, std::uint64_t limit)
      : columns_(columns),
        spellings_(spellings),
        links_(std::make_unique<tar_links>(
            [&columns, &spellings](const tar_member& member, const tar_sample& sample) {
              return columns.layout().find(spellings.column_for(member.field, sample)).has_value();
            },
            limit)) {}

  std::size_t frame(const byte_window& window) override {
    using enum tar_sample::ending;
    std::size_t whole = 0;
    for (tar_sample::ending end = sure; end == sure;) {
      if (whole != 0) {
        sample_.go_on();
      }
      end = sample_.read(window.bytes.substr(whole), window.limit, columns_.max_columns());
      const bool broken = end == fault || (end == cut && window.last);
      if (end == sure || (end == bytes_end && window.last) ||
          (broken && is_complete(window.bytes.substr(whole + sample_.size())))) {
        whole += sample_.size();
      }
      if (end == fault && whole == 0) {
        std::rethrow_exception(sample_.fault());
      }
      links_->note_framed(sample_.has_link());
      if (sample_.has_link()) {
        break;  // A few bytes of links may stand for many, so a split has only one such sample.
      }
    }
    return whole;
  }

  [[nodiscard]] std::unique_ptr<split_parser> make_parser() const override {
    return std::make_unique<tar_parser>(columns_, spellings_);
  }

  void locate(std::string_view block, std::vector<std::size_t>& starts) const override {
    tar_sample sample;
    visit_tar_samples(block, sample, [&](std::size_t start) { starts.push_back(start); });
  }

  [[nodiscard]] link_resolver* links() const override { return links_.get(); }

 private:
  /// Whether the sample before a broken header can be given: the broken one might have been its
  /// next member, unless it is the archive's end or the sample has every column.
  [[nodiscard]] bool is_complete(std::string_view broken) const {
    const schema& layout = columns_.layout();
    const auto is_present = [this](const field& column) {
      return column.name() == tar_key_column ||
             std::ranges::any_of(sample_.members(), [&](const tar_member& member) {
               return spellings_.column_for(member.field, sample_) == column.name();
             });
    };
    return !sample_.lacks_member() &&
           (broken.find_first_not_of('\0') == std::string_view::npos ||
            (!layout.empty() && std::ranges::all_of(layout, is_present)));
  }

  const named_columns& columns_;
  const tar_spellings& spellings_;
  std::unique_ptr<tar_links> links_;
  tar_sample sample_;
};

/// What a reader of tar files is given, or has inferred.
struct tar_reading {
  named_columns columns;
  tar_spellings spellings;
  std::uint64_t limit = 0;
  std::uint64_t infer_bytes = 0;
};

std::shared_ptr<const file_format> make_tar_format(tar_reading reading);

class tar_survey final : public file_survey {
 public:
  /// It stops once it has `enough`, unless it is to see `all`.
  tar_survey(const tar_reading& given, bool all)
      : given_(given),
        all_(all),
        found_(given),
        decoder_(given.columns, given.spellings, given.limit) {}

  file_decoder& start_file(std::string_view name) override {
    name_ = name;
    keys_.clear();
    return decoder_;
  }

  bool add(std::string_view split) override {
    for (; !split.empty(); split.remove_prefix(sample_.size())) {
      sample_.read(split);
      if (sample_.size() == 0) {
        break;
      }
      if (sample_.is_archive_end() && !keys_.empty()) {
        keys_.clear();
      } else if (!sample_.members().empty()) {
        note_sample();
        if (!all_ && has_enough()) {
          return false;
        }
      }
    }
    return true;
  }

  [[nodiscard]] std::shared_ptr<const file_format> finish() override { return settle(true); }

  [[nodiscard]] std::uint64_t samples() const noexcept { return samples_; }

  /// A field's type is always the same, so once all picks are found there is no more to learn.
  [[nodiscard]] bool has_enough() const noexcept {
    return given_.columns.has_picks() ? found_.columns.has_all_picks()
                                      : samples_ >= least_tar_window;
  }

  [[nodiscard]] std::shared_ptr<const file_format> settle(bool all) {
    found_.columns.settle(all, tar_key_column);
    return make_tar_format(std::move(found_));
  }

 private:
  void note_sample() {
    ++samples_;
    found_.columns.note(tar_key_column, dtype::text);
    std::uint64_t fields = 0;
    for (const tar_member& member : sample_.members()) {
      const std::string name(found_.spellings.column_for(member.field, sample_));
      found_.columns.note(name, dtype::bytes);
      if (!given_.columns.has_picks() || found_.spellings.resembles(name)) {
        found_.spellings.add(name);
      }
      fields += digest(name, 0);
    }
    // A key that comes again with the same fields is a whole sample that is there twice.
    const std::uint64_t key = digest(sample_.key(), 0);
    if (const auto known = keys_.find(key); known != keys_.end() && known->second != fields) {
      throw data_error(fmt::format(
          "{}: the members of a sample must be neighbours, but the key {} comes again later with "
          "other fields; make the archive with tar --sort=name, or give a schema to read it as it "
          "is",
          name_, quoted_excerpt(sample_.key())));
    }
    if (keys_.size() < most_remembered_tar_keys) {
      keys_.emplace(key, fields);
    }
  }

  const tar_reading& given_;
  bool all_;
  tar_reading found_;
  tar_decoder decoder_;
  tar_sample sample_;
  std::uint64_t samples_ = 0;
  std::string name_;
  std::unordered_map<std::uint64_t, std::uint64_t> keys_;  // The digests of each and its fields.
};

class tar_format final : public file_format {
 public:
  explicit tar_format(tar_reading reading) : reading_(std::move(reading)) {}

  [[nodiscard]] format_traits traits() const override {
    return {.name = "tar", .framing_bytes = 4 * longest_tar_headers};
  }
  [[nodiscard]] std::string arguments() const override { return reading_.columns.arguments(); }
  [[nodiscard]] bool needs_sample() const override { return reading_.columns.needs_sample(); }

  [[nodiscard]] std::shared_ptr<const file_format> infer(std::span<const file_sample> samples,
                                                         bool can_grow) const override {
    tar_survey survey(reading_, true);
    const bool broken = survey_samples(survey, samples, reading_.limit);
    if (!can_grow || survey.has_enough() || samples.empty()) {
      return can_grow && samples.empty() ? nullptr : survey.settle(false);
    }
    if (!samples.front().once) {
      throw sample_too_short("the start of the input has too few samples");
    }
    std::uint64_t held = 0;
    for (const file_sample& each : samples) {
      held += each.bytes.size();
    }
    const bool grows =
        survey.samples() == 0 || held / most_tar_window_growth < reading_.infer_bytes;
    return grows && !broken ? nullptr : survey.settle(false);
  }

  [[nodiscard]] std::unique_ptr<file_survey> make_survey(std::uint64_t infer_bytes) const override {
    return std::make_unique<tar_survey>(reading_, infer_bytes == everything);
  }

  [[nodiscard]] schema layout() const override { return reading_.columns.layout(); }

  [[nodiscard]] std::unique_ptr<file_decoder> make_decoder(
      std::string_view /*name*/) const override {
    return std::make_unique<tar_decoder>(reading_.columns, reading_.spellings, reading_.limit);
  }

 private:
  tar_reading reading_;
};

std::shared_ptr<const file_format> make_tar_format(tar_reading reading) {
  return std::make_shared<tar_format>(std::move(reading));
}

}  // namespace
}  // namespace detail

reader<record> read_tar(const paths& files, const tar_options& options) {
  return levada::read_tar(files, schema(), options);
}

template <class>
reader<record> read_tar(const paths& files, const schema& layout, const tar_options& options) {
  for (const field& column : layout) {
    const column_type& type = column.type();
    if (type.depth() != 0 || !type.shape().empty() || type.element() == dtype::boolean ||
        type.element() == dtype::object) {
      throw usage_error(
          fmt::format("a tar's column {} must be bytes, text, an integer, a float, json, "
                      "a date or a timestamp, but is {}",
                      detail::quoted_excerpt(column.name()), type.to_string()));
    }
  }
  detail::named_columns columns(layout, options.columns.to_vector(), options.max_columns);
  detail::tar_spellings spellings;
  for (const field& column : layout.empty() ? columns.layout() : layout) {
    spellings.add(column.name());
  }
  detail::tar_reading reading{std::move(columns), std::move(spellings), options.max_record_bytes,
                              options.infer_bytes};
  return detail::file_reader(files, detail::make_tar_format(std::move(reading)),
                             detail::settings_of(options));
}
template reader<record> read_tar<>(const paths&, const schema&, const tar_options&);

}  // namespace levada
