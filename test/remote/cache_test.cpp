#include <fstream>

#include "data/support.hpp"
#include "remote/remote_test.hpp"

namespace levada::test::remote {
namespace {

struct with_cache : sealed {
  with_cache() { server.put("a", wanted); }

  [[nodiscard]] paths cached(const std::string& path, natural bytes = 100 << 20U) const {
    const std::string where = folder / "cache";
    return paths(path).on(remote_storage({.cache_folder = where, .cache_bytes = bytes}));
  }

  /// The bytes that the server sends for a pass, which must give `text`.
  std::uint64_t cost_of(const paths& files, const std::string& text) {
    server.meddle({});
    BOOST_TEST((text_at(files) == text));
    return server.bytes_served();
  }

  [[nodiscard]] std::vector<std::filesystem::path> blocks() const {
    std::vector<std::filesystem::path> found;
    for (const auto& each : std::filesystem::recursive_directory_iterator(folder / "cache")) {
      if (each.is_regular_file() && each.path().filename() != "usage") {
        found.push_back(each);
      }
    }
    return found;
  }

  [[nodiscard]] std::uint64_t size_of_cache() const {
    std::uint64_t size = 0;
    for (const std::filesystem::path& each : blocks()) {
      size += std::filesystem::file_size(each);
    }
    return size;
  }

  const std::string wanted = numbered_lines(5000);
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(caching, with_cache)

BOOST_AUTO_TEST_CASE(each_byte_is_fetched_once_for_each_version) {
  BOOST_TEST(cost_of(cached("s3://b/a"), wanted) < wanted.size() + 10);
  BOOST_TEST(cost_of(cached("s3://b/a"), wanted) < 10U);
  server.put("a", numbered_lines(5000, 'y'));
  BOOST_TEST(cost_of(cached("s3://b/a"), numbered_lines(5000, 'y')) >= wanted.size());
  CHECK_FAILS(io_error, "cannot keep a cache there",
              remote_storage({.cache_folder = "/dev/null/cache"}));
}

BOOST_AUTO_TEST_CASE(a_cache_of_version_1_is_still_used) {
  std::filesystem::copy(LEVADA_STORED_CACHE, folder / "cache",
                        std::filesystem::copy_options::recursive);
  server.put("b", "what the server has\n");  // It gets the size and the tag of what was stored.
  BOOST_TEST(text_at(cached("s3://b/b")) == "what the cache kept\n");
}

BOOST_AUTO_TEST_CASE(a_damaged_block_is_fetched_again) {
  cost_of(cached("s3://b/a"), wanted);
  const std::vector<std::filesystem::path> files = blocks();
  std::filesystem::resize_file(files.at(0), 0);
  std::filesystem::resize_file(files.at(1), 500'000);
  std::fstream(files.at(2)).seekp(700'000) << '!';
  folder.write("cache/levada-cache-1/usage", "nonsense");
  const std::uint64_t cost = cost_of(cached("s3://b/a"), wanted);
  BOOST_TEST((cost > 2U << 20U && cost < 4U << 20U), cost);
  BOOST_TEST(cost_of(cached("s3://b/a"), wanted) < 10U);
}

BOOST_AUTO_TEST_CASE(it_keeps_to_its_limit_and_still_serves_a_part_of_each_epoch) {
  constexpr std::uint64_t limit = 3'500'000;
  const paths first = cached("s3://b/a", limit);
  cost_of(first, wanted);
  BOOST_TEST(cost_of(first, wanted) < wanted.size() * 3 / 4);
  BOOST_TEST(size_of_cache() <= limit);

  // A later job makes room.
  server.put("b", numbered_lines(2000, 'y'));
  cost_of(cached("s3://b/b", limit), numbered_lines(2000, 'y'));
  BOOST_TEST(cost_of(cached("s3://b/b", limit), numbered_lines(2000, 'y')) < 10U);
  BOOST_TEST(size_of_cache() <= limit);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test::remote
