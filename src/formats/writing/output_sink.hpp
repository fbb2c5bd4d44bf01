#pragma once

#include <memory>
#include <string>

#include "formats/writing/output_plan.hpp"

namespace levada::detail {

/// A sink without a draft. A resumed write may have published the file after its last checkpoint,
/// so one that is in its way is compared: it is accepted if it has just the bytes that are written.
task<std::unique_ptr<byte_sink>> create_output(const output_plan& plan, std::string path,
                                               bool is_resumed);

/// Has the runtime of this thread await the sink's `discard`, which it does before it shuts down.
void discard_later(std::unique_ptr<byte_sink> sink) noexcept;

/// Throws the `io_error` for a file that is in the way.
[[noreturn]] void refuse_replacing(const std::string& path);

}  // namespace levada::detail
