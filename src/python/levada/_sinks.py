"""What consumes a reader: the writers, `for_each` and `tee`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from levada import _arguments as check
from levada import _native
from levada._arguments import Path, Seconds
from levada._catalog import settings_for, with_options_in_help
from levada._description import Fields
from levada._errors import UsageError
from levada._functions import Function
from levada._reader import Reader
from levada._session import Session
from levada._sources import concat, generate
from levada._storage import storage_of
from levada._stream import Stream
from levada._values import objects_as_json

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from levada import _options

T = TypeVar("T")
Source = Reader[Any] | Stream[Any]


def _chain_of(source: object) -> _native.Chain:
    if not isinstance(source, Reader):
        example = "from_arrow(table)" if hasattr(source, "__arrow_c_stream__") else "from_(rows)"
        raise check.wrong_type("source", f"a levada.Reader, such as levada.{example}", source)
    return source._chain


def _reading(source: object) -> contextlib.AbstractContextManager[_native.Chain]:
    if isinstance(source, Stream):
        return source._lent()
    return contextlib.nullcontext(_chain_of(source))


def for_each(
    source: Reader[T],
    function: Callable[[T], object],
    *,
    checkpoint: Path | None = None,
    save_interval: Seconds = 1.0,
    drain_on_signals: bool = False,
    memory_limit: int | None = None,
) -> None:
    """Calls `function` on each element, in order and on another thread. It may be async.

    With `checkpoint`, it starts from that file if it exists, and saves the position there once
    `function` has returned: at the end, at a failure, and every `save_interval` seconds. So a crash
    repeats a little and loses nothing. With `drain_on_signals`, SIGINT and SIGTERM drain the
    stream, so that it returns without cutting a call short, and nothing is repeated. Another
    signal, a second or more later, cancels the calls and raises `levada.Error`.

    >>> levada.for_each(levada.range(2), print, checkpoint="sent.state")
    0
    1
    >>> levada.for_each(levada.range(2), print, checkpoint="sent.state")
    """
    box, session = Function(function), Session()
    _native.for_each(
        _chain_of(source).in_session(session),
        box,
        session,
        "" if checkpoint is None else check.text("checkpoint", checkpoint),
        check.seconds("save_interval", save_interval),
        check.flag("drain_on_signals", drain_on_signals),
        check.count_or_none("memory_limit", memory_limit),
    ).result()


def tee(source: Reader[T] | Stream[T], *consumers: Callable[[Reader[T]], Any]) -> tuple[Any, ...]:
    """Reads `source` once, and gives every element to each consumer. It returns their results.

    A consumer is a function of a reader that can be opened once. Each runs on a thread of its own,
    and the slowest sets the pace.

    >>> levada.tee(levada.range(4), sum, list)
    (6, [0, 1, 2, 3])
    """
    results: list[Any] = [None] * len(consumers)

    def branch(index: int) -> Function:
        consumer = check.function("each consumer", consumers[index])

        has_returned = False

        def refuse_late_end() -> tuple[()]:
            if has_returned:
                raise UsageError("a consumer of tee must read its reader before it returns")
            return ()

        def consume(chain: _native.Chain) -> None:
            nonlocal has_returned
            results[index] = consumer(concat(Reader(chain), generate(refuse_late_end)))
            has_returned = True

        box = Function(consume)
        if Function(consumer).is_async:
            raise check.wrong_type("each consumer", "a plain function", consumer)
        return box

    boxes = [branch(index) for index in range(len(consumers))]
    with _reading(source) as chain:
        if isinstance(source, Stream):
            source._was_teed = True
        _native.tee(chain.in_session(Session()), boxes).result()
    return tuple(results)


class WriteSummary(Fields):
    """What a writer has written. `bytes` are counted after compression.

    >>> levada.write_lines(levada.from_(["a", "b"]), "letters.txt")
    WriteSummary(records=2, files=1, bytes=4)
    """

    records: int
    files: int
    bytes: int


def _write(name: str, source: Source, path: Path, given: Mapping[str, Any]) -> WriteSummary:
    options = dict(given)
    on = options.pop("on", None)
    storage = None if on is None else storage_of("on", on)
    memory_limit = check.count_or_none("memory_limit", options.pop("memory_limit", None))
    target = check.text("path", path), settings_for(f"write_{name}", options), storage
    box = Function(objects_as_json)
    with _reading(source) as chain:
        records = _native.for_writer(chain, f"write_{name}", box, name == "parquet")
        # In a variable, the operation and its failure's traceback would keep each other for ever.
        return WriteSummary(
            *_native.write(name, records.in_session(Session()), *target, memory_limit).result()
        )


@with_options_in_help
def write_lines(source: Source, path: Path, **options: Unpack[_options.WritePlain]) -> WriteSummary:
    """Writes text: a line for each string, or for each record of one column.

    >>> levada.write_lines(levada.from_(["a", "b"]), "out.txt.gz").records
    2
    """
    return _write("lines", source, path, options)


@with_options_in_help
def write_csv(source: Source, path: Path, **options: Unpack[_options.WriteCsv]) -> WriteSummary:
    """Writes CSV with a header. The path's ending picks the compression.

    >>> levada.write_csv(levada.from_([{"id": 1}, {"id": 2}]), "out.csv").records
    2
    """
    return _write("csv", source, path, options)


@with_options_in_help
def write_tsv(source: Source, path: Path, **options: Unpack[_options.WriteCsv]) -> WriteSummary:
    """Writes tab-separated values with a header.

    >>> levada.write_tsv(levada.from_([{"id": 1}, {"id": 2}]), "out.tsv").records
    2
    """
    return _write("tsv", source, path, options)


@with_options_in_help
def write_jsonl(source: Source, path: Path, **options: Unpack[_options.WriteJsonl]) -> WriteSummary:
    """Writes JSON Lines: an object for each record.

    >>> levada.write_jsonl(levada.from_([{"id": 1}, {"id": 2}]), "out.jsonl.zst").records
    2
    """
    return _write("jsonl", source, path, options)


@with_options_in_help
def write_parquet(
    source: Source, path: Path, **options: Unpack[_options.WriteParquet]
) -> WriteSummary:
    """Writes Parquet.

    >>> rows = levada.from_([{"id": 1}, {"id": 2}])
    >>> levada.write_parquet(rows, "out-{}.parquet", records_per_shard=1).files
    2
    """
    return _write("parquet", source, path, options)


@with_options_in_help
def write_tfrecord(
    source: Source, path: Path, **options: Unpack[_options.WriteTfrecord]
) -> WriteSummary:
    """Writes TFRecord: an example for each record.

    >>> levada.write_tfrecord(levada.from_([{"id": 1}, {"id": 2}]), "out.tfrecord").records
    2
    """
    return _write("tfrecord", source, path, options)


@with_options_in_help
def write_tar(source: Source, path: Path, **options: Unpack[_options.WritePlain]) -> WriteSummary:
    """Writes a WebDataset tar file: a sample for each record.

    >>> levada.write_tar(levada.from_([{"id": 1}, {"id": 2}]), "out.tar").records
    2
    """
    return _write("tar", source, path, options)


@with_options_in_help
def write_npy(source: Source, path: Path, **options: Unpack[_options.WritePlain]) -> WriteSummary:
    """Writes a NumPy array: a row for each record of one column.

    >>> levada.write_npy(levada.from_([{"id": 1}, {"id": 2}]), "out.npy").records
    2
    """
    return _write("npy", source, path, options)
