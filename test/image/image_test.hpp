#pragma once

#include <span>
#include <string>
#include <string_view>

#include <levada/levada.hpp>

#include "image/decode.hpp"
#include "image/sample_images.hpp"
#include "support/levada_test.hpp"

namespace levada::test::images {

inline record with_file(std::string_view file, record row = {}, std::string_view column = "data") {
  return std::move(row).set(column, std::as_bytes(std::span(file)));
}

/// What `decode_image` makes of a file, for an element whose key is `key`.
inline record decoded(std::string_view file, const image_options& options = {},
                      std::uint64_t key = 0) {
  return detail::images::decode_record({"data", options}, with_file(file), random_generator(key));
}

/// The message of the `Error` that `work` throws, or "no error".
template <class Error, class Work>
std::string message_from(const Work& work) {
  try {
    static_cast<void>(work());
  } catch (const Error& failure) {
    return failure.what();
  }
  return "no error";
}

inline void expect_words(const std::string& message, std::string_view words) {
  BOOST_TEST(message.find(words) != message.npos,
             '"' << message << "\" must have \"" << words << '"');
}

}  // namespace levada::test::images
