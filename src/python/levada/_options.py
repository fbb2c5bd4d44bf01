"""The keywords of the readers, the writers and `map`, for type checkers and editors.

At run time the options come from the ops, and a test holds these to them.
"""

from collections.abc import Callable
from typing import Literal, TypedDict

from levada._arguments import Names, Path, Seconds
from levada._storage import Storage


class Common(TypedDict, total=False):
    shuffle_files: bool
    shuffle_seed: int
    direct: bool
    max_record_bytes: int


class Images(Common, total=False):
    endings: Names
    classes: Names
    class_depth: int


class Parquet(Common, total=False):
    columns: Names
    folder_columns: bool
    indexed: bool


class Files(Common, total=False):
    cycle: int
    indexed: bool
    index_file: Path
    max_window_bytes: int


class Binary(Files, total=False):
    header_bytes: int
    big_endian: bool
    decompress: bool


class Lines(Files, total=False):
    encoding: str
    follow: bool


class Npz(Files, total=False):
    columns: Names


class Tar(Npz, total=False):
    infer_bytes: int | Literal["all"]
    max_columns: int


class Tfrecord(Tar, total=False):
    raw: bool


class Json(Tfrecord, Lines, total=False):
    nested: bool
    date_format: str
    max_depth: int


class Csv(Tar, Lines, total=False):
    separator: str
    header: bool
    quotes: bool
    skip_rows: int
    decimal: str
    thousands: str
    trim: bool
    nulls: Names
    exact: bool
    escape: str
    keep_empty_rows: bool
    fill_short_rows: bool
    row_names: bool
    date_format: str


class Writing(TypedDict, total=False):
    on: Storage
    memory_limit: int
    records_per_shard: int
    overwrite: bool
    level: int
    checkpoint: Path
    partition_by: Names


class WriteParquet(Writing, total=False):
    compression: Literal["zstd", "snappy", "none"]
    separate_lists: Names


class WritePlain(Writing, total=False):
    seekable: bool


class WriteCsv(WritePlain, total=False):
    separator: str
    quotes: bool
    escape_formulas: bool


class WriteJsonl(WritePlain, total=False):
    raw: bool
    nested: bool


class WriteTfrecord(WritePlain, total=False):
    raw: bool
    narrow_floats: bool


class Map(TypedDict, total=False):
    parallel: int | Literal["automatic"]
    window: int | None
    ordered: bool
    seed: int | None
    name: str
    arguments: str
    attempts: int
    backoff: Seconds
    max_backoff: Seconds
    retry_if: Callable[[Exception], bool] | None
    schema: str | None
