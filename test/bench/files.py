"""The peers of files.cpp. Each line of input is a workload and a pattern of files.

Each line of output is a checksum and the seconds of one run. The first request for a workload
tries all of the peer's settings, and the later ones use the quickest.
"""

import functools
import glob
import itertools
import multiprocessing
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

Run = Callable[[], int]


def timed(run: Run) -> tuple[int, float]:
    start = time.perf_counter()
    checksum = run()
    return checksum, time.perf_counter() - start


def example_batches(files: list[str], readers: int | None, parsers: int | None) -> Any:
    """Parsing comes after batching, where tf.data is quickest at it."""
    import tensorflow as tf

    features = {
        "image": tf.io.FixedLenFeature([], tf.string),
        "label": tf.io.FixedLenFeature([], tf.int64),
    }
    records = tf.data.TFRecordDataset(
        files,
        compression_type="GZIP" if files[0].endswith(".gz") else "",
        buffer_size=2**20,
        num_parallel_reads=readers,
    )
    batches = records.shuffle(10_000).batch(256)
    parse = functools.partial(tf.io.parse_example, features=features)
    return batches.map(parse, num_parallel_calls=parsers).prefetch(2)


def tfrecord_runs(files: list[str]) -> list[Run]:
    import tensorflow as tf

    def sum_labels(batches: Any) -> int:
        zero = tf.constant(0, tf.int64)
        return int(batches.reduce(zero, lambda total, batch: total + tf.reduce_sum(batch["label"])))

    cores, tuned = len(os.sched_getaffinity(0)), tf.data.AUTOTUNE
    return [
        functools.partial(sum_labels, example_batches(files, readers, parsers))
        for readers, parsers in ((None, None), (None, cores), (cores, cores), (tuned, tuned))
    ]


def checkpoint_runs(files: list[str]) -> list[Run]:
    """Each run writes a checkpoint, and gives its bytes."""
    import tensorflow as tf

    batches = iter(example_batches(files, None, None))
    for _ in range(100):
        next(batches)
    saver = tf.train.Checkpoint(batches=batches)

    def save() -> int:
        with tempfile.TemporaryDirectory() as folder:
            saver.write(f"{folder}/saved")
            return sum(file.stat().st_size for file in Path(folder).iterdir())

    return [save]


def sum_with_webdataset(files: list[str]) -> int:
    import webdataset

    samples = webdataset.WebDataset(files, shardshuffle=False).shuffle(1000)
    batches = samples.to_tuple("bin", "cls").batched(256)
    return sum(int(label) for _, labels in batches for label in labels)


def sum_with_spdl(files: list[str]) -> int:
    """SPDL only lists a tar's members, so plain Python pairs, shuffles and batches them."""
    from spdl.io import iter_tarfile

    def samples() -> Iterator[tuple[Any, Any]]:
        for file in files:
            members = iter_tarfile(Path(file).read_bytes())
            for (_, image), (_, label) in zip(members, members, strict=True):
                yield image, label

    def shuffled(source: Iterator[Any]) -> Iterator[Any]:
        held = list(itertools.islice(source, 1000))
        for sample in source:
            slot = int(random.random() * len(held))
            yield held[slot]
            held[slot] = sample
        yield from held

    total, source = 0, shuffled(samples())
    while batch := list(itertools.islice(source, 256)):
        b"".join([image for image, _ in batch])
        total += sum([int(label) for _, label in batch])
    return total


def worker_runs(sum_labels: Callable[[list[str]], int], files: list[str]) -> list[Run]:
    """The workers are started beforehand and keep their batches, which spares them a DataLoader."""
    workers = min(len(os.sched_getaffinity(0)), len(files))
    pool = multiprocessing.get_context("spawn").Pool(workers)
    shares = [files[worker::workers] for worker in range(workers)]
    return [lambda: sum(pool.map(sum_labels, shares, chunksize=1))]


def arrow_runs(read: Callable[[int, bool], Any]) -> list[Run]:
    """`read` takes a block size, and whether to give Arrow the types."""
    import pyarrow.compute

    def sum_ids(block_size: int, typed: bool) -> int:
        return int(pyarrow.compute.sum(read(block_size, typed)["id"]).as_py())

    return [
        functools.partial(sum_ids, block_size, typed)
        for block_size in (2**18, 2**20, 2**22)
        for typed in (False, True)
    ]


def csv_runs(files: list[str]) -> list[Run]:
    import pyarrow.csv

    types = {"id": "int64", "x": "float64", "y": "float64", "name": "string"}
    return arrow_runs(
        lambda block_size, typed: pyarrow.csv.read_csv(
            files[0],
            read_options=pyarrow.csv.ReadOptions(block_size=block_size),
            convert_options=pyarrow.csv.ConvertOptions(column_types=types if typed else None),
        )
    )


def jsonl_runs(files: list[str]) -> list[Run]:
    import pyarrow.json

    types = pyarrow.schema({"id": pyarrow.int64(), "tokens": pyarrow.list_(pyarrow.int64())})
    return arrow_runs(
        lambda block_size, typed: pyarrow.json.read_json(
            files[0],
            read_options=pyarrow.json.ReadOptions(block_size=block_size),
            parse_options=pyarrow.json.ParseOptions(explicit_schema=types if typed else None),
        )
    )


def polars_runs(kind: str, files: list[str]) -> list[Run]:
    """The whole file at once and as a stream, with the types given and inferred."""
    import polars as pl

    types = {
        "csv": {"id": pl.Int64, "x": pl.Float64, "y": pl.Float64, "name": pl.String},
        "ndjson": {"id": pl.Int64, "tokens": pl.List(pl.Int64)},
    }[kind]

    def whole(schema: Any) -> int:
        return int(getattr(pl, f"read_{kind}")(files[0], schema=schema)["id"].sum())

    def streamed(schema: Any) -> int:
        frames = getattr(pl, f"scan_{kind}")(files[0], schema=schema).collect_batches()
        return sum(int(each["id"].sum()) for each in frames)

    return [functools.partial(way, schema) for way in (whole, streamed) for schema in (None, types)]


def duckdb_runs(kind: str, files: list[str]) -> list[Run]:
    """The same four ways. Each gives every column to Python, as Arrow data."""
    import duckdb
    import pyarrow.compute

    types = {
        "csv": {"id": "BIGINT", "x": "DOUBLE", "y": "DOUBLE", "name": "VARCHAR"},
        "json": {"id": "BIGINT", "tokens": "BIGINT[]"},
    }[kind]

    def sum_ids(is_whole: bool, options: dict[str, Any]) -> int:
        rows = getattr(duckdb, f"read_{kind}")(files[0], **options)
        batches = [rows.to_arrow_table()] if is_whole else rows.to_arrow_reader(65_536)
        return sum(pyarrow.compute.sum(each["id"]).as_py() for each in batches)

    return [
        functools.partial(sum_ids, is_whole, options)
        for is_whole in (False, True)
        for options in ({}, {"columns": types})
    ]


WORKLOADS: dict[str, Callable[[list[str]], list[Run]]] = {
    "tfrecord": tfrecord_runs,
    "checkpoint": checkpoint_runs,
    "webdataset": functools.partial(worker_runs, sum_with_webdataset),
    "spdl": functools.partial(worker_runs, sum_with_spdl),
    "arrow-csv": csv_runs,
    "arrow-jsonl": jsonl_runs,
    "polars-csv": functools.partial(polars_runs, "csv"),
    "polars-jsonl": functools.partial(polars_runs, "ndjson"),
    "duckdb-csv": functools.partial(duckdb_runs, "csv"),
    "duckdb-jsonl": functools.partial(duckdb_runs, "json"),
}


@functools.cache
def quickest_run(workload: str, pattern: str) -> Run:
    runs = WORKLOADS[workload](sorted(glob.glob(pattern)))
    runs[0]()
    if len(runs) == 1:
        return runs[0]
    return min(runs, key=lambda run: min(timed(run)[1] for _ in range(2)))


def main() -> None:
    for request in sys.stdin:
        workload, pattern = request.rstrip("\n").split(" ", 1)
        print(*timed(quickest_run(workload, pattern)), flush=True)


if __name__ == "__main__":
    main()
