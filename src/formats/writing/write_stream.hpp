#pragma once

#include "formats/writing/output_plan.hpp"

namespace levada::detail {

/// What every `write_` function does.
task<write_summary> write_reader(reader<record> source, output_plan plan);

/// The same for the rest of a stream, which it closes. The plan must have no checkpoint.
task<write_summary> write_stream(stream<record>& source, output_plan plan);

}  // namespace levada::detail
