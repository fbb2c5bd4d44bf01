#pragma once

#include <vector>

#include <levada/async/task.hpp>
#include <levada/base/trace.hpp>

#include "graph/dataflow.hpp"

namespace levada::detail::flow {

/// Runs a schedule once. However it ends, every fiber that it started has ended before.
task<std::vector<maybe_token>> run_schedule(const schedule& plan, std::vector<maybe_token> inputs,
                                            const trace* timeline);

}  // namespace levada::detail::flow
