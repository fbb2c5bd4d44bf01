#include <levada/levada.hpp>

#include "data/support.hpp"
#include "support/levada_test.hpp"

namespace levada::test {

BOOST_AUTO_TEST_CASE(a_build_without_remote_storage_names_the_option) {
  CHECK_FAILS(usage_error, "-Dremote=enabled", read_lines("s3://bucket/a"));
}

}  // namespace levada::test
