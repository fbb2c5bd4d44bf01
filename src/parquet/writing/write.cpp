#include <fmt/format.h>
#include <fmt/ranges.h>

#include <levada/async/all.hpp>
#include <levada/parquet/write.hpp>

#include "parquet/bytes.hpp"
#include "parquet/codecs.hpp"
#include "parquet/writing/field_paths.hpp"
#include "parquet/writing/footer_writer.hpp"

namespace levada {
namespace detail::parquet {
namespace {

task<void> encode_named_chunk(const column& rows, const leaf& stored,
                              compression_choice compression, encoded_chunk& out) {
  try {
    co_await encode_chunk(rows, stored, compression, out);
  } catch (const data_error& cause) {
    throw data_error(
        fmt::format("cannot write column {}: {}", in_quotes(stored.name), cause.what()));
  }
}

class parquet_encoder final : public file_encoder {
 public:
  parquet_encoder(const schema& layout, compression_choice compression, const list_choices& lists)
      : paths_(layout, lists), compression_(compression) {}

  [[nodiscard]] task<std::string> add(record_batch rows) override {
    paths_.look_at(rows);
    std::vector<encoded_chunk> chunks(paths_.leaves().size());
    std::vector<task<void>> jobs;
    for (const leaf& each : paths_.leaves()) {
      jobs.push_back(
          encode_named_chunk(rows.columns()[each.number], each, compression_, chunks[jobs.size()]));
    }
    co_await levada::all(std::move(jobs));

    std::string bytes = groups_.empty() ? "PAR1" : "";
    written_group& group = groups_.emplace_back();
    group.rows = rows.size();
    for (encoded_chunk& chunk : chunks) {
      chunk.facts.offset = size_ + bytes.size();
      for (const std::string& page : chunk.pages) {
        bytes += page;
      }
      group.chunks.push_back(std::move(chunk.facts));
    }
    size_ += bytes.size();
    co_return bytes;
  }

  [[nodiscard]] task<std::string> finish() override {
    std::string bytes = groups_.empty() ? "PAR1" : "";
    for (written_group& group : groups_) {
      for (chunk_facts& chunk : group.chunks) {
        chunk.index_offset = size_ + bytes.size();
        bytes += page_index_of(chunk);
        chunk.index_bytes = size_ + bytes.size() - chunk.index_offset;
      }
    }
    co_return bytes + footer_of(paths_.nodes(), groups_, compression_.kind);
  }

 private:
  field_paths paths_;
  compression_choice compression_;
  std::vector<written_group> groups_;
  std::uint64_t size_ = 0;
};

class parquet_output final : public batch_format {
 public:
  parquet_output(compression_choice compression, list_choices lists) noexcept
      : compression_(compression), lists_(std::move(lists)) {}

  [[nodiscard]] std::string description() const override {
    return fmt::format("parquet ({}, level {}, separate lists [{}])", name_of(compression_.kind),
                       compression_.level, fmt::join(lists_.separate, ","));
  }

  [[nodiscard]] std::unique_ptr<file_encoder> start_file(const schema& layout) const override {
    return std::make_unique<parquet_encoder>(layout, compression_, lists_);
  }

 private:
  compression_choice compression_;
  list_choices lists_;
};

compression_choice choose_compression(compression asked, natural level) {
  const codec kind = asked == compression::zstd     ? codec::zstd
                     : asked == compression::snappy ? codec::snappy
                                                    : codec::none;
  if (level != automatic && (kind != codec::zstd || level < 1 || level > 19)) {
    throw usage_error(
        fmt::format("Parquet's level must be from 1 to 19, and for zstd, but is {} for {}",
                    level.value(), name_of(kind)));
  }
  return {kind, level != automatic ? static_cast<int>(level.value()) : 3};
}

}  // namespace
}  // namespace detail::parquet

std::shared_ptr<const batch_format> parquet_format(const write_options& options) {
  return std::make_shared<detail::parquet::parquet_output>(
      detail::parquet::choose_compression(options.compression.value_or(compression::zstd),
                                          options.level),
      detail::parquet::list_choices{
          options.separate_lists.to_vector(),
          options.records_per_shard != automatic || !options.partition_by.empty()});
}

task<write_summary> write_parquet(detail::write_source source, std::string path,
                                  write_options options) {
  return levada::write_batches(std::move(source), std::move(path), levada::parquet_format(options),
                               options);
}

}  // namespace levada
