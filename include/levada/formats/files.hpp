#pragma once

#include <levada/data/record.hpp>
#include <levada/formats/file_options.hpp>
#include <levada/formats/paths.hpp>

namespace levada {

/// A record for each file, with the fields `path` and `data`: all its bytes. Gzip and zstd are
/// decompressed. Any other file, such as a zip or an xz, is given as it is stored.
reader<record> read_files(const paths& files, const file_options& options = {});

}  // namespace levada
