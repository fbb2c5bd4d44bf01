#pragma once

#include <levada/data/record.hpp>
#include <levada/formats/file_options.hpp>
#include <levada/formats/paths.hpp>

namespace levada {

/// A record for each row along the first axis of NumPy's `.npy` files of numbers or booleans. Its
/// field `value` has the files' type and the shape of the other axes, in C order.
reader<record> read_npy(const paths& files, const file_options& options = {});

}  // namespace levada
