#pragma once

#include <memory>
#include <string>

#include <levada/formats/batch_format.hpp>

namespace levada {

/// A row for each record, which has the columns and types of the first. Columns that are named by
/// paths become structs.
task<write_summary> write_parquet(detail::write_source source, std::string path,
                                  write_options options = {});

/// The same format for a `writer`. Give it the writer's options. It throws `usage_error` if they
/// are wrong.
std::shared_ptr<const batch_format> parquet_format(const write_options& options = {});

}  // namespace levada
