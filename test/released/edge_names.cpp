// Storages, local files, and formats of a user's own.

#include "released/names.hpp"

namespace user {

struct own_source final : levada::byte_source {
  own_source() : byte_source("name", {.size = 1, .modified = 1, .tag = "tag"}, true) {}

  levada::task<std::size_t> read(std::uint64_t offset, std::span<std::byte> /*into*/) override {
    throw_changed(offset);
  }
};

struct own_sink final : levada::byte_sink {
  levada::task<void> write(std::span<const std::byte> /*bytes*/) override { co_return; }
  levada::task<void> commit() override { co_return; }
  levada::task<void> discard() override { co_return; }
  [[nodiscard]] bool in_place() const noexcept override { return true; }
};

struct own_storage final : levada::storage {
  levada::task<levada::file_page> list(std::string prefix, std::string page) override {
    levada::file_page found{.files = {{.path = prefix, .size = 1, .pipe = false}}, .next = page};
    use(found.files.front().name());
    co_return found;
  }
  levada::task<std::optional<levada::file_entry>> find(std::string path) override {
    return storage::find(path);
  }
  levada::task<std::shared_ptr<levada::byte_source>> open(std::string /*path*/,
                                                          levada::source_options options) override {
    use(options.direct);
    co_return std::make_shared<own_source>();
  }
  levada::task<std::unique_ptr<levada::byte_sink>> create(std::string /*path*/,
                                                          levada::sink_options options) override {
    use(options.overwrite);
    co_return std::make_unique<own_sink>();
  }
  [[nodiscard]] levada::request_limits limits() const noexcept override {
    return {.requests = 1, .request_bytes = 1, .gap_bytes = 1};
  }
  [[nodiscard]] std::shared_ptr<const std::atomic<std::uint64_t>> retry_counter() const override {
    return nullptr;
  }
};

struct own_decoder final : levada::split_decoder {
  [[nodiscard]] levada::task<void> prepare(std::uint64_t /*split*/,
                                           std::span<const std::string_view> /*blocks*/) override {
    co_return;
  }
  void decode(std::uint64_t /*split*/, std::span<const std::string_view> /*blocks*/,
              levada::split_output& out) override {
    out.wants_columns() ? out.add(levada::record_batch()) : out.add(levada::record());
    out.fail(0, "cause");
  }
};

struct own_plan final : levada::file_plan {
  own_plan() : file_plan(std::vector<std::uint64_t>{1, 2}) {}

  void add_ranges(std::uint64_t split, std::vector<levada::byte_range>& ranges) const override {
    ranges.push_back({.offset = split, .size = rows()});
  }
  [[nodiscard]] levada::task<std::vector<levada::split_part>> locate(
      std::uint64_t split, levada::byte_source& /*file*/,
      levada::request_limits /*limits*/) const override {
    co_return std::vector(1, levada::split_part{.number = split, .rows = 1});
  }
  [[nodiscard]] bool stays_after_previous(std::uint64_t /*split*/) const override { return true; }
  [[nodiscard]] levada::schema layout() const override { return {}; }
  [[nodiscard]] std::string description() const override { return "own"; }
  [[nodiscard]] std::uint64_t decoded_bytes(std::uint64_t split) const override { return split; }
  [[nodiscard]] std::unique_ptr<levada::split_decoder> make_decoder() const override {
    return std::make_unique<own_decoder>();
  }
};

struct own_format final : levada::planned_format {
  [[nodiscard]] levada::task<std::unique_ptr<levada::file_plan>> plan(
      levada::byte_source& /*file*/) const override {
    co_return std::make_unique<own_plan>();
  }
  void unify(std::span<levada::file_plan* const> /*plans*/) const override {}
};

levada::task<void> local_files(std::span<std::byte> bytes) {
  const std::shared_ptr<levada::byte_source> in = co_await levada::open_file("a", {.direct = true});
  are<levada::task<levada::buffer>>(in->read_at(0, 1));
  use(in->name(), in->has_ranges(), in->identity() == levada::source_identity(),
      in->read(0, bytes));
  const std::unique_ptr<levada::byte_sink> out =
      co_await levada::create_file("a", {.overwrite = true});
  are<levada::task<void>>(out->write(bytes), out->write("text"), out->commit(),
                          levada::wait_until_readable(0), levada::wait_until_writable(1));
}

void own_formats(const levada::reader<std::string>& chunks, const levada::buffer& bytes) {
  using namespace levada;
  are<paths>(in_memory("text"), in_memory(std::string(), "name"), in_memory(std::string_view()),
             in_memory(bytes, "name"), streamed(chunks), streamed(chunks, "name"),
             paths("a").on(std::make_shared<own_storage>()));
  const auto size_of = [](std::string_view record) { return record.size(); };
  const framed_options framed{.header_bytes = 1,
                              .decompress = false,
                              .cycle = 2,
                              .indexed = true,
                              .index_file = "index",
                              .direct = true,
                              .max_record_bytes = 9,
                              .max_window_bytes = 9};
  are<reader<std::size_t>>(read_framed("a", size_of, size_of, framed));
  const planned_options planned{.name = "own",
                                .arguments = "all",
                                .makes_columns = true,
                                .unify_all_ranks = true,
                                .direct = true,
                                .shuffle_files = true,
                                .shuffle_seed = 1};
  are<reader<record>>(read_planned("a", std::make_shared<own_format>(), planned));
}

void inference_from_everything() {
  are<levada::reader<levada::record>>(levada::read_jsonl("a", {.infer_bytes = levada::everything}));
  use(levada::attribute_type::count_or_all);
}

void json_documents() {
  using namespace levada;
  const json_options options{.nested = true, .raw = true, .date_format = "%F"};
  are<reader<record>>(read_json("a"), read_json("a", options), read_json("a", schema(), options),
                      read_json("a", {.columns = {"b"}}), read_jsonl("a", options));
  use(write_options{.raw = true, .nested = true});
}

void parquet_files(const levada::paths& files, const levada::reader<levada::record>& rows) {
  using namespace levada;
  const parquet_options options{.columns = {"a"},
                                .folder_columns = true,
                                .shuffle_files = true,
                                .shuffle_seed = 1,
                                .indexed = true,
                                .direct = true,
                                .max_record_bytes = 9};
  are<reader<record>>(read_parquet(files), read_parquet(files, options),
                      read_parquet(files, schema(), options),
                      read_parquet(files, {.columns = {"a"}}));
  const std::shared_ptr<const batch_format> format =
      parquet_format({.compression = compression::none, .separate_lists = "a"});
  are<task<write_summary>>(write_parquet(rows, "a"), write_batches(rows, "a", format, {}));
  const std::unique_ptr<file_encoder> encoder = format->start_file(schema());
  are<std::string>(format->description());
  are<task<std::string>>(encoder->add(record_batch()), encoder->finish());
  use(format->group_bytes(), writer(format, "a", {}), field("a", "int8").stored_default());
}

void names_in_options(const std::vector<std::string>& names, const std::string& name) {
  using namespace levada;
  const auto store = std::make_shared<own_storage>();
  use(compression::zstd, compression::snappy, parquet_options{.columns = "a"},
      write_options{.partition_by = name, .separate_lists = {"a", "b"}, .on = store},
      write_options{.partition_by = {"a", "b"}, .separate_lists = names});
  static_assert(std::is_trivially_destructible_v<write_options>);
}

void arrays_and_frames(const levada::paths& files) {
  using namespace levada;
  const binary_options flat{.header_bytes = 1,
                            .big_endian = true,
                            .decompress = false,
                            .cycle = 2,
                            .indexed = true,
                            .index_file = "index",
                            .direct = true,
                            .max_record_bytes = 9,
                            .max_window_bytes = 9};
  const npz_options arrays{.columns = {"a"},
                           .cycle = 2,
                           .indexed = true,
                           .index_file = "index",
                           .direct = true,
                           .max_record_bytes = 9,
                           .max_window_bytes = 9};
  are<reader<record>>(read_binary(files, "uint16[2]"), read_binary(files, dtype::uint16, flat),
                      read_npz(files), read_npz(files, arrays));
  use(write_options{.seekable = true});
}

}  // namespace user
