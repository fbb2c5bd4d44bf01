#include <string>

#include <fmt/format.h>

#include <levada/levada.hpp>

#include "support/levada_test.hpp"

BOOST_AUTO_TEST_CASE(the_headers_name_the_projects_version) {
  BOOST_TEST(levada::version == LEVADA_PROJECT_VERSION);
  BOOST_TEST(levada::version == fmt::format("{}.{}.{}", LEVADA_VERSION_MAJOR, LEVADA_VERSION_MINOR,
                                            LEVADA_VERSION_PATCH));
}
