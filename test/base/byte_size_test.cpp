#include <array>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <levada/base/byte_size.hpp>

#include "support/levada_test.hpp"

namespace {

struct self_measured {
  [[nodiscard]] std::size_t byte_size() const { return 1000; }
};

struct measured_outside {
  std::size_t pixels;
};

}  // namespace

template <>
struct levada::byte_size_of<measured_outside> {
  std::size_t operator()(const measured_outside& image) const { return image.pixels * 3; }
};

BOOST_AUTO_TEST_SUITE(byte_sizes)

namespace {

/// Checks that `value` counts for its payload, and for little else.
template <class T>
void check_about(const T& value, std::size_t payload) {
  const std::size_t size = levada::byte_size(value);
  BOOST_TEST((size >= payload && size <= payload + 300), size << " is not about " << payload);
}

}  // namespace

BOOST_AUTO_TEST_CASE(plain_values_and_views_count_only_themselves) {
  const std::vector<int> owner(1000);
  BOOST_TEST(levada::byte_size(1.0) == sizeof(double));
  BOOST_TEST(levada::byte_size(std::span(owner)) == sizeof(std::span<const int>));
  BOOST_TEST(levada::byte_size(std::unique_ptr<int>()) == sizeof(std::unique_ptr<int>));
}

BOOST_AUTO_TEST_CASE(standard_types_count_what_they_own_at_any_depth) {
  const std::string text(1000, 'x');
  std::vector<int> reserved;
  reserved.reserve(1000);
  check_about(reserved, 4000);
  check_about(std::vector<std::string>(3, text), 3000);
  check_about(std::array{text, text}, 2000);
  check_about(std::map<int, std::string>{{1, text}, {2, text}}, 2000);
  check_about(std::tuple(1, text, std::optional(text)), 2000);
  check_about(std::variant<int, std::string>(text), 1000);
  check_about(std::make_shared<const std::string>(text), 1000);
  check_about(std::vector<bool>(80'000), 10'000);
  check_about(std::filesystem::path(text), 1000);
}

BOOST_AUTO_TEST_CASE(a_user_says_it_by_a_member_or_a_specialisation) {
  check_about(std::vector<self_measured>(2), 2000);
  check_about(std::pair(1, measured_outside{1000}), 3000);
}

BOOST_AUTO_TEST_SUITE_END()
