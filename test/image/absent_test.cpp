#include <levada/image/decode.hpp>

#include "support/levada_test.hpp"

BOOST_AUTO_TEST_CASE(a_build_without_images_names_the_option) {
  const auto names_it = [](const levada::usage_error& refusal) {
    return std::string_view(refusal.what()).ends_with("-Dimage=enabled");
  };
  BOOST_CHECK_EXCEPTION(static_cast<void>(levada::decode_image("a")), levada::usage_error,
                        names_it);
}
