"""Data pipelines that are deterministic, resumable, lossless and bounded.

A source is a function, a stage is a method of `Reader`, and an option is a keyword.

>>> rows = levada.read_csv(levada.in_memory("id,label\\n1,cat\\n2,dog\\n3,cat"))
>>> [len(batch) for batch in rows.shuffle(100, seed=1).batch(2)]
[2, 1]
"""

import atexit
import importlib
from typing import TYPE_CHECKING

from levada import _native
from levada import _support as _support  # Now, since a stage's thread may need it during an import.
from levada._errors import (
    CheckpointError,
    DataError,
    DeviceError,
    Error,
    IoError,
    MemoryLimitError,
    ProgramError,
    UsageError,
)
from levada._files import (
    Paths,
    image_classes,
    in_memory,
    list_files,
    paths,
    read_binary,
    read_csv,
    read_files,
    read_idx,
    read_images,
    read_json,
    read_jsonl,
    read_lines,
    read_npy,
    read_npz,
    read_parquet,
    read_tar,
    read_tfrecord,
    read_tsv,
    streamed,
)
from levada._native import Batch, Column, Random, Trace
from levada._programs import Program
from levada._reader import Reader
from levada._sinks import (
    WriteSummary,
    for_each,
    tee,
    write_csv,
    write_jsonl,
    write_lines,
    write_npy,
    write_parquet,
    write_tar,
    write_tfrecord,
    write_tsv,
)
from levada._sources import (
    concat,
    from_,
    from_arrow,
    generate,
    indexed,
    merge,
    mix,
    range,
    rank_from_environment,
    set_threads,
    shard_lanes,
    zip,
)
from levada._storage import Storage, remote_storage
from levada._stream import StageStats, Stats, Stream, merge_checkpoints
from levada._values import JsonText

__all__ = [
    "Batch",
    "CheckpointError",
    "Column",
    "DataError",
    "DeviceError",
    "Error",
    "IoError",
    "JsonText",
    "MemoryLimitError",
    "Paths",
    "Program",
    "ProgramError",
    "Random",
    "Reader",
    "StageStats",
    "Stats",
    "Storage",
    "Stream",
    "Trace",
    "UsageError",
    "WriteSummary",
    "concat",
    "for_each",
    "from_",
    "from_arrow",
    "generate",
    "image_classes",
    "in_memory",
    "indexed",
    "list_files",
    "merge",
    "merge_checkpoints",
    "mix",
    "paths",
    "range",
    "rank_from_environment",
    "read_binary",
    "read_csv",
    "read_files",
    "read_idx",
    "read_images",
    "read_json",
    "read_jsonl",
    "read_lines",
    "read_npy",
    "read_npz",
    "read_parquet",
    "read_tar",
    "read_tfrecord",
    "read_tsv",
    "remote_storage",
    "set_threads",
    "shard_lanes",
    "streamed",
    "tee",
    "write_csv",
    "write_jsonl",
    "write_lines",
    "write_npy",
    "write_parquet",
    "write_tar",
    "write_tfrecord",
    "write_tsv",
    "zip",
]
__version__: str = _native.version

for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__  # Tracebacks and pickles then have the public name.
atexit.register(_native.shut_down)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if TYPE_CHECKING:
    from levada import torch as torch
else:

    def __getattr__(name: str) -> object:
        if name == "torch":  # PyTorch is optional, and takes seconds to import.
            return importlib.import_module("levada.torch")
        raise AttributeError(f"module 'levada' has no attribute {name!r}")
