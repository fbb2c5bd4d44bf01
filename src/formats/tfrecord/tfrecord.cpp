// A record is a 64-bit length, that length's checksum, the payload and the payload's checksum.

#include <fmt/format.h>

#include <levada/formats/tfrecord.hpp>

#include "formats/binary.hpp"
#include "formats/file_reader.hpp"
#include "formats/tfrecord/checksum.hpp"
#include "formats/tfrecord/example_reader.hpp"

namespace levada {
namespace detail {
namespace {

constexpr std::size_t tfrecord_head = 12;
constexpr std::size_t tfrecord_framing = 16;

bool has_valid_length(std::string_view start) {
  return masked_crc32c(little_endian<std::uint64_t>(start.data())) ==
         little_endian<std::uint32_t>(start.data() + 8);
}

/// Visits the offset and the payload of each record. Its checksum follows the payload.
template <class Visit>
void visit_tfrecords(std::string_view block, Visit visit) {
  for (std::size_t start = 0; block.size() - start >= tfrecord_framing;) {
    const auto length = little_endian<std::uint64_t>(block.data() + start);
    if (length > block.size() - start - tfrecord_framing) {
      return;
    }
    visit(start, block.substr(start + tfrecord_head, length));
    start += length + tfrecord_framing;
  }
}

bool has_valid_payload(std::string_view payload) {
  return masked_crc32c(payload) == little_endian<std::uint32_t>(payload.data() + payload.size());
}

class tfrecord_parser final : public split_parser {
 public:
  tfrecord_parser(const named_columns& columns, bool raw) {
    raw ? void(raw_.emplace(columns.layout())) : void(examples_.emplace(columns));
  }

  void parse(std::string_view block, parsed_split& out) override {
    visit_tfrecords(block, [&](std::size_t start, std::string_view payload) {
      try {
        if (!has_valid_payload(payload)) {
          throw data_error("the record is corrupt: its checksum does not match");
        }
        if (raw_) {
          raw_->set_view(0, payload);
        }
        out.add(raw_ ? raw_->finish() : examples_->read(payload));
      } catch (const data_error& failure) {
        out.fail(start, marked_message(failure));
      }
    });
  }

 private:
  std::optional<record_builder> raw_;
  std::optional<example_reader> examples_;
};

const char* invalid_length_cause(const byte_window& window) noexcept {
  if (window.offset != 0) {
    return "the file is corrupt: the length's checksum does not match";
  }
  return "this is not a TFRecord file: the length's checksum does not match";
}

class tfrecord_decoder final : public file_decoder {
 public:
  tfrecord_decoder(const named_columns& columns, bool raw) noexcept
      : columns_(columns), raw_(raw) {}

  std::size_t frame(const byte_window& window) override {
    std::string_view rest = window.bytes;
    while (rest.size() >= tfrecord_head) {
      const auto length = little_endian<std::uint64_t>(rest.data());
      const bool first = rest.size() == window.bytes.size();
      if (!has_valid_length(rest)) {
        if (first) {
          throw data_error(invalid_length_cause(window));
        }
        break;
      }
      if (length > window.limit && first) {
        throw_record_too_large(length, window.limit);
      }
      if (length > window.limit || saturating_sum(length, tfrecord_framing) > rest.size()) {
        break;
      }
      rest.remove_prefix(length + tfrecord_framing);
    }
    return window.bytes.size() - rest.size();
  }

  [[nodiscard]] std::unique_ptr<split_parser> make_parser() const override {
    return std::make_unique<tfrecord_parser>(columns_, raw_);
  }

  void locate(std::string_view block, std::vector<std::size_t>& starts) const override {
    visit_tfrecords(
        block, [&](std::size_t start, std::string_view /*payload*/) { starts.push_back(start); });
  }

 private:
  const named_columns& columns_;
  bool raw_;
};

class tfrecord_survey final : public file_survey {
 public:
  tfrecord_survey(const named_columns& columns, std::uint64_t limit)
      : found_(columns), decoder_(columns, false), limit_(limit) {}

  file_decoder& start_file(std::string_view /*name*/) override { return decoder_; }

  /// A column's first type counts, so what follows the last pick changes nothing.
  bool add(std::string_view split) override {
    saw_any_ = true;
    visit_tfrecords(split, [this](std::size_t /*start*/, std::string_view payload) {
      if (has_valid_payload(payload)) {
        note_example(payload, found_);
      }
    });
    return !found_.has_all_picks();
  }

  [[nodiscard]] std::shared_ptr<const file_format> finish() override { return settle(true); }
  [[nodiscard]] std::shared_ptr<const file_format> settle(bool all);
  [[nodiscard]] bool saw_any() const noexcept { return saw_any_; }

 private:
  named_columns found_;
  tfrecord_decoder decoder_;
  std::uint64_t limit_;
  bool saw_any_ = false;
};

class tfrecord_format final : public file_format {
 public:
  tfrecord_format(named_columns columns, bool raw, std::uint64_t limit)
      : columns_(std::move(columns)), raw_(raw), limit_(limit) {}

  [[nodiscard]] format_traits traits() const override {
    return {.name = "tfrecord", .framing_bytes = tfrecord_framing, .is_plain = has_valid_length};
  }
  [[nodiscard]] std::string arguments() const override {
    return raw_ ? "raw" : columns_.arguments();
  }
  [[nodiscard]] bool needs_sample() const override { return columns_.needs_sample(); }

  [[nodiscard]] std::shared_ptr<const file_format> infer(std::span<const file_sample> samples,
                                                         bool can_grow) const override {
    tfrecord_survey survey(columns_, limit_);
    const bool broken = survey_samples(survey, samples, limit_);
    return !survey.saw_any() && can_grow && !broken ? nullptr : survey.settle(false);
  }

  [[nodiscard]] std::unique_ptr<file_survey> make_survey(
      std::uint64_t /*infer_bytes*/) const override {
    return std::make_unique<tfrecord_survey>(columns_, limit_);
  }

  [[nodiscard]] schema layout() const override { return columns_.layout(); }

  [[nodiscard]] std::unique_ptr<file_decoder> make_decoder(
      std::string_view /*name*/) const override {
    return std::make_unique<tfrecord_decoder>(columns_, raw_);
  }

 private:
  named_columns columns_;
  bool raw_;
  std::uint64_t limit_;
};

std::shared_ptr<const file_format> tfrecord_survey::settle(bool all) {
  found_.settle(all);
  return std::make_shared<tfrecord_format>(std::move(found_), false, limit_);
}

}  // namespace
}  // namespace detail

reader<record> read_tfrecord(const paths& files, const tfrecord_options& options) {
  return levada::read_tfrecord(files, schema(), options);
}

template <class>
reader<record> read_tfrecord(const paths& files, const schema& layout,
                             const tfrecord_options& options) {
  if (options.raw && (!layout.empty() || !options.columns.empty())) {
    throw usage_error(fmt::format("{} goes with neither a schema nor {}", detail::the_option("raw"),
                                  detail::the_option("columns")));
  }
  detail::named_columns columns(options.raw ? schema{{"data", dtype::bytes}} : layout,
                                options.columns.to_vector(), options.max_columns);
  return detail::file_reader(files,
                             std::make_shared<detail::tfrecord_format>(
                                 std::move(columns), options.raw, options.max_record_bytes),
                             detail::settings_of(options));
}
template reader<record> read_tfrecord<>(const paths&, const schema&, const tfrecord_options&);

}  // namespace levada
