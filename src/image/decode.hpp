#pragma once

#include <string>

#include <levada/base/random.hpp>

#include "image/settings.hpp"

namespace levada::detail::images {

/// What `decode_image` does to one record.
record decode_record(const image_settings& settings, record row, random_generator random);

/// What tells `row` from others, such as its path or its key. It may be empty.
std::string name_of(const record& row);

}  // namespace levada::detail::images
