#pragma once

// The parts of the module `levada._native` that have no header of their own.

#include <levada/data/record_batch.hpp>

#include "python/interpreter.hpp"

namespace levada::python {

void bind_batches(nb::class_<record_batch>& batches);
void bind_columns(nb::class_<column>& columns);
void bind_arrow(nb::module_& module, nb::class_<record_batch>& batches,
                nb::class_<column>& columns);
void bind_files(nb::module_& module);
void bind_programs(nb::module_& module);
void bind_stream(nb::module_& module);

/// The slots that give `Column` the buffer protocol.
nb::type_slots column_slots();

}  // namespace levada::python
