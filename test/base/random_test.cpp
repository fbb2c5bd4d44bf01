#include <array>
#include <set>

#include <levada/base/random.hpp>

#include "support/levada_test.hpp"

BOOST_AUTO_TEST_SUITE(random_numbers)

// Checkpoints and seeded orders depend on these. Key 0 gives SplitMix64 from state 0.
BOOST_AUTO_TEST_CASE(the_numbers_never_change) {
  levada::random_generator zero(0);
  BOOST_TEST(zero() == 0xe220'a839'7b1d'cdafU);
  BOOST_TEST(zero() == 0x6e78'9e6a'a1b9'65f4U);
  BOOST_TEST(levada::random_generator(1)() == 0xbfef'8030'ddc2'd772U);
  BOOST_TEST(levada::random_generator(0).below(1000) == 883U);
  BOOST_TEST(levada::detail::derive_key(1, 2) == 0x0b95'f66d'327e'8d78U);
  BOOST_TEST(levada::detail::digest("levada") == 0x6fd0'5ba4'8ae7'a90fU);
}

BOOST_AUTO_TEST_CASE(neighbouring_keys_and_parts_give_different_keys) {
  std::set<std::uint64_t> keys;
  for (std::uint64_t i = 0; i < 10'000; ++i) {
    keys.insert(levada::detail::derive_key(i / 100, i % 100));
  }
  BOOST_TEST(keys.size() == 10'000U);
}

BOOST_AUTO_TEST_CASE(draws_are_even_and_stay_in_their_range) {
  levada::random_generator random(5);
  std::array<int, 6> faces{};
  std::array<int, 6> sixths{};
  int hits = 0;
  for (int i = 0; i < 60'000; ++i) {
    ++faces.at(random.below(6));
    ++sixths.at(static_cast<std::size_t>(random.uniform() * 6));
    hits += random.chance(1.0 / 6) ? 1 : 0;
  }
  for (const auto& counts : {faces, sixths}) {
    BOOST_TEST((std::ranges::min(counts) > 9'500 && std::ranges::max(counts) < 10'500));
  }
  BOOST_TEST((hits > 9'500 && hits < 10'500));
  BOOST_TEST((random.below(0) == 0 && random.below(1) == 0));
}

BOOST_AUTO_TEST_SUITE_END()
