"""The peers of parquet.cpp. Each line of input is a peer and a file, or what to write and where.

Each line of output is the sum of the column "id" and the seconds of one run, which decodes every
column. The first request tries all of the peer's ways to read, and later ones use the quickest.
"""

import functools
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import polars
import pyarrow as pa
import pyarrow.compute
import pyarrow.dataset
import pyarrow.parquet
from files import Run, timed


def write_files(folder: Path) -> int:
    if (folder / "tokens.parquet").exists():
        return 0
    random = np.random.default_rng(0)
    ids = np.arange(2_000_000)
    table = {
        "id": ids,
        "x": random.random(len(ids)).round(6),
        "y": (random.random(len(ids)) * 100).round(3),
        "name": [f"item{each % 977}" for each in ids],
    }
    lengths = np.clip(random.lognormal(3, 0.7, 400_000).astype(int), 1, 256)
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    lists = pa.ListArray.from_arrays(offsets, random.integers(0, 50_000, offsets[-1]))
    tokens = {"id": ids[: len(lists)], "tokens": lists}
    for name, columns, codec in (("table", table, "snappy"), ("tokens", tokens, "zstd")):
        rows = pa.concat_tables([pa.table(columns)] * 4)
        path = folder / f"{name}.parquet"
        pyarrow.parquet.write_table(rows, path, row_group_size=131_072, compression=codec)
    return 0


def write_large_groups(folder: Path) -> int:
    """A million texts of about 2 KB, as they come and sorted by length."""
    if (folder / "duckdb-sorted.parquet").exists():
        return 0
    random = np.random.default_rng(0)
    count = 1_000_000
    lengths = random.lognormal(7.15, 1, count).astype(np.int64)
    letters = np.resize(random.integers(97, 105, 50_000_003, dtype=np.uint8), lengths.sum())
    for name, sizes in (("pyarrow", lengths), ("pyarrow-sorted", np.sort(lengths))):
        offsets = pa.py_buffer(np.concatenate([[0], np.cumsum(sizes)]))
        texts = pa.LargeStringArray.from_buffers(count, offsets, pa.py_buffer(letters))
        rows = pa.table({"id": np.arange(count), "text": texts})
        pyarrow.parquet.write_table(rows, folder / f"{name}.parquet", row_group_size=count)
    duckdb.from_arrow(rows).write_parquet(f"{folder}/duckdb-sorted.parquet", row_group_size=count)
    return 0


def sum_arrow(batches: Iterable[Any]) -> int:
    return sum(pyarrow.compute.sum(each["id"]).as_py() for each in batches)


def sum_polars(frames: Iterable[polars.DataFrame]) -> int:
    return sum(int(each["id"].sum()) for each in frames)


@functools.cache
def quickest_run(peer: str, path: str) -> Run:
    ways: dict[str, list[Run]] = {
        "write": [lambda: write_files(Path(path))],
        "large": [lambda: write_large_groups(Path(path))],
        "polars": [
            lambda: sum_polars([polars.read_parquet(path)]),
            lambda: sum_polars(polars.scan_parquet(path).collect_batches()),
        ],
        "arrow": [
            lambda: sum_arrow([pyarrow.parquet.read_table(path)]),
            lambda: sum_arrow(pyarrow.dataset.dataset(path).to_batches()),
        ],
        "duckdb": [lambda: sum_arrow(duckdb.read_parquet(path).to_arrow_reader(65_536))],
    }
    return min(ways[peer], key=lambda run: min(timed(run)[1] for _ in range(3)))


if __name__ == "__main__":
    for request in sys.stdin:
        peer, path = request.rstrip("\n").split(" ", 1)
        print(*timed(quickest_run(peer, path)), flush=True)
