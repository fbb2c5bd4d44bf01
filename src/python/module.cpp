#include "python/module.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>

#include <levada/base/rank.hpp>
#include <levada/base/version.hpp>

#include "python/calls.hpp"
#include "python/errors.hpp"
#include "python/operation.hpp"

NB_MODULE(_native, module) {
  using namespace levada;
  using namespace levada::python;
  nb::set_leak_warnings(false);  // A stream that is running at the exit is left as it is.
  translate_errors();

  nb::class_<record_batch> batches(module, "Batch", R"(Records that are stored as columns.

`data` is a dict of columns, a list of records, or any Arrow batch or table. `schema` gives the
types of the columns that it names.

>>> batch = levada.Batch({"id": [1, 2], "tokens": [[5], [6, 7]]}, schema="tokens: int32[]")
>>> len(batch), batch[1]
(2, {'id': 2, 'tokens': [6, 7]})
>>> numpy.asarray(batch["id"])
array([1, 2]))");
  nb::class_<column> columns(module, "Column", R"(One field of a batch's records.

NumPy, PyTorch and Arrow take it without a copy, and their arrays keep its memory alive. With
`offsets`, entry i is the list of `values` from `offsets[i]` up to `offsets[i + 1]`.

>>> levada.Column(numpy.arange(3), offsets=[0, 1, 3]).to_pylist()
[[0], [1, 2]])",
                             column_slots());
  bind_columns(columns);
  bind_batches(batches);
  bind_arrow(module, batches, columns);

  bind_interpreter(module);
  bind_operation(module);
  bind_calls(module);
  bind_chain(module);
  bind_stream(module);
  bind_files(module);
  bind_programs(module);
  bind_plain_stages(module);
  bind_function_stages(module);
  bind_stateful_stages(module);
  bind_generators(module);
  bind_sinks(module);

  module.attr("version") = version;
  module.def("rank_from_environment", [] {
    const process_rank mine = rank_from_environment();
    return std::pair(mine.rank, mine.world);
  });
}
