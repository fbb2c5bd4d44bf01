"""The peers of files.cpp. Each line of input is a workload and a pattern of files.

Each line of output is a checksum and the seconds of one run. The first request for a workload
tries all of the peer's settings, and the later ones use the quickest.
"""

import functools
import glob
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable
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


def sum_tar_labels(files: list[str]) -> int:
    import webdataset

    samples = webdataset.WebDataset(files, shardshuffle=False).shuffle(1000)
    batches = samples.to_tuple("bin", "cls").batched(256)
    return sum(int(label) for _, labels in batches for label in labels)


def tar_runs(files: list[str]) -> list[Run]:
    """The workers are started beforehand and keep their batches, which spares them a DataLoader."""
    workers = min(len(os.sched_getaffinity(0)), len(files))
    pool = multiprocessing.get_context("spawn").Pool(workers)
    shares = [files[worker::workers] for worker in range(workers)]
    return [lambda: sum(pool.map(sum_tar_labels, shares, chunksize=1))]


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


WORKLOADS: dict[str, Callable[[list[str]], list[Run]]] = {
    "tfrecord": tfrecord_runs,
    "checkpoint": checkpoint_runs,
    "tar": tar_runs,
    "csv": csv_runs,
    "jsonl": jsonl_runs,
}


@functools.cache
def quickest_run(workload: str, pattern: str) -> Run:
    runs = WORKLOADS[workload](sorted(glob.glob(pattern)))
    runs[0]()
    return runs[0] if len(runs) == 1 else min(runs, key=lambda run: timed(run)[1])


def main() -> None:
    for request in sys.stdin:
        workload, pattern = request.rstrip("\n").split(" ", 1)
        print(*timed(quickest_run(workload, pattern)), flush=True)


if __name__ == "__main__":
    main()
