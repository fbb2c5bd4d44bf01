#pragma once

#include <levada/data/record.hpp>
#include <levada/formats/file_options.hpp>
#include <levada/formats/paths.hpp>

namespace levada {

/// A record for each row along the first axis of IDX files, the format of MNIST. Its field `value`
/// has the files' type and the shape of the other axes.
reader<record> read_idx(const paths& files, const file_options& options = {});

}  // namespace levada
