// The chain of examples/train_mnist, on the real data.

#include <filesystem>
#include <numeric>

#include "../../examples/mnist.hpp"
#include "support/levada_test.hpp"

namespace {

boost::test_tools::assertion_result has_fashion_mnist(boost::unit_test::test_unit_id /*test*/) {
  return std::filesystem::is_directory(mnist::debian_folder);
}

template <class T>
std::size_t hash_of_bytes(const std::vector<T>& values) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
}

/// A hash for each batch. `saved` gets the checkpoint after the 200th.
std::vector<std::size_t> hashes_of_epoch(const levada::runtime_options& options,
                                         const levada::open_options& from, std::string& saved) {
  levada::runtime runtime(options);
  std::vector<std::size_t> hashes;
  auto batches = runtime.iterate(mnist::training_batches(mnist::debian_folder), from);
  for (const mnist::batch& batch : batches) {
    hashes.push_back(hash_of_bytes(batch.pixels) ^ hash_of_bytes(batch.labels));
    if (hashes.size() == 200) {
      saved = batches.checkpoint().to_string();
    }
  }
  return hashes;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(fashion_mnist, *boost::unit_test::precondition(has_fashion_mnist))

BOOST_AUTO_TEST_CASE(one_pass_sees_every_label_and_pixel) {
  const auto sum = [](const levada::column& bytes) {
    const std::span values = bytes.values<std::uint8_t>();
    return std::accumulate(values.data(), values.data() + values.size(), std::uint64_t{0});
  };
  levada::runtime runtime;
  std::uint64_t records = 0;
  std::uint64_t labels = 0;
  std::uint64_t pixels = 0;
  for (const levada::record_batch& batch :
       runtime.iterate(mnist::examples(mnist::debian_folder, "train") | levada::shuffle(10'000) |
                       levada::batch(256))) {
    records += batch.size();
    labels += sum(batch["label"]);
    pixels += sum(batch["value"]);
  }
  BOOST_TEST(records == 60'000U);
  BOOST_TEST(labels == 270'000U);
  BOOST_TEST(pixels == 3'431'114'169U);
}

BOOST_AUTO_TEST_CASE(batches_are_the_same_on_any_threads_and_back_end_and_after_a_resume) {
  std::string saved;
  const std::vector<std::size_t> wanted = hashes_of_epoch({.threads = 1}, {}, saved);
  BOOST_TEST_REQUIRE(wanted.size() == 469U);
  BOOST_TEST(
      (hashes_of_epoch({.threads = 2, .io = levada::io_backend::threads}, {}, saved) == wanted));
  BOOST_TEST((hashes_of_epoch({.threads = 8}, {}, saved) == wanted));
  BOOST_TEST(saved.size() < 4096U);
  const std::vector<std::size_t> rest =
      hashes_of_epoch({.threads = 3}, {.from = levada::checkpoint::parse(saved)}, saved);
  BOOST_TEST(std::ranges::equal(rest, std::span(wanted).subspan(200)));
}

BOOST_AUTO_TEST_SUITE_END()
