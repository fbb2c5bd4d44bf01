"""The peers of remote.cpp, which read the bucket "data" as the AWS variables describe it.

Each line of input is a peer and what it reads, or "write" and a folder. Each line of output is a
checksum and the seconds of one run. A peer's first request tries all of its ways to read.
"""

import functools
import os
import sys
from pathlib import Path

import polars
import pyarrow.dataset
import pyarrow.fs
import pyarrow.parquet
from files import Run, sum_with_webdataset, timed, worker_runs
from parquet import sum_arrow, sum_polars, write_files

COLUMNS = ["id", "x"]


def webdataset_runs(count: str) -> list[Run]:
    command = (
        "pipe:curl -sf --aws-sigv4 aws:amz:$AWS_REGION:s3 -H x-amz-content-sha256:UNSIGNED-PAYLOAD"
        " --user $AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY $AWS_ENDPOINT_URL/data"
    )
    shards = [f"{command}/{shard:05}.tar" for shard in range(int(count))]
    return worker_runs(sum_with_webdataset, shards)


def polars_runs(key: str) -> list[Run]:
    def scan() -> polars.LazyFrame:
        options = {"aws_allow_http": "true"}
        return polars.scan_parquet(f"s3://data/{key}", storage_options=options).select(COLUMNS)

    return [lambda: sum_polars([scan().collect()]), lambda: sum_polars(scan().collect_batches())]


def pyarrow_runs(key: str) -> list[Run]:
    store = pyarrow.fs.S3FileSystem(
        endpoint_override=os.environ["AWS_ENDPOINT_URL"], region=os.environ["AWS_REGION"]
    )
    path = f"data/{key}"
    return [
        lambda: sum_arrow([pyarrow.parquet.read_table(path, columns=COLUMNS, filesystem=store)]),
        lambda: sum_arrow(
            pyarrow.dataset.dataset(path, filesystem=store).to_batches(columns=COLUMNS)
        ),
    ]


@functools.cache
def quickest_run(peer: str, what: str) -> Run:
    if peer == "write":
        return lambda: write_files(Path(what))
    ways = {"webdataset": webdataset_runs, "polars": polars_runs, "pyarrow": pyarrow_runs}
    return min(ways[peer](what), key=lambda run: min(timed(run)[1] for _ in range(2)))


if __name__ == "__main__":
    for request in sys.stdin:
        print(*timed(quickest_run(*request.rstrip("\n").split(" ", 1))), flush=True)
