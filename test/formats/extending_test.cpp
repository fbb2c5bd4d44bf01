// The code of docs/guides/extending.md that is in no example.

#include <map>

#include <levada/levada.hpp>

#include "formats/reading_test.hpp"

namespace levada::test::extending {
namespace {

using blob_table = std::map<std::string, std::string>;

class blob_source final : public levada::byte_source {
 public:
  blob_source(std::string path, std::string bytes)
      : byte_source(std::move(path), {.size = bytes.size()}, true), bytes_(std::move(bytes)) {}

  levada::task<std::size_t> read(std::uint64_t offset, std::span<std::byte> into) override {
    const std::size_t start = std::min<std::uint64_t>(offset, bytes_.size());
    co_return bytes_.copy(reinterpret_cast<char*>(into.data()), into.size(), start);
  }

 private:
  std::string bytes_;
};

class blob_storage final : public levada::storage {
 public:
  explicit blob_storage(blob_table blobs) : blobs_(std::move(blobs)) {}

  levada::task<levada::file_page> list(std::string prefix, std::string /*page*/) override {
    levada::file_page page;
    for (const auto& [path, bytes] : blobs_) {
      if (path.starts_with(prefix)) {
        page.files.push_back({.path = path, .size = bytes.size()});
      }
    }
    co_return page;
  }

  levada::task<std::shared_ptr<levada::byte_source>> open(
      std::string path, levada::source_options /*options*/) override {
    co_return std::make_shared<blob_source>(path, blobs_.at(path));
  }

 private:
  blob_table blobs_;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(extending_manual)

BOOST_AUTO_TEST_CASE(every_kind_of_bytes_gives_the_same_rows) {
  const std::string text = "id,name\n1,ada\n2,bob\n";
  const levada::reader<std::string> chunks = levada::from({text.substr(0, 9), text.substr(9)});
  const auto store = std::make_shared<blob_storage>(
      blob_table{{"logs/1.csv", "id,name\n1,ada\n"}, {"logs/2.csv", "id,name\n2,bob\n"}});

  const auto from_text = levada::read_csv(levada::in_memory(text));
  const auto from_chunks = levada::read_csv(levada::streamed(chunks));
  const auto from_store = levada::read_csv(levada::paths("logs/*.csv").on(store));

  for (const reader<record>& rows : {from_text, from_chunks, from_store}) {
    reading::expect_lines(reading::transcribe(rows),
                          {R"({"id":1,"name":"ada"})", R"({"id":2,"name":"bob"})"});
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test::extending
