"""The sources that are no files, and those that join readers."""

import functools
import itertools
from collections.abc import AsyncIterable, Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeVar

from levada import _arguments as check
from levada import _native
from levada._description import described
from levada._errors import UsageError
from levada._functions import Function, State, seed_for
from levada._native import Batch, Random
from levada._reader import Length, Parallel, Reader, length_of, mapped

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

SAMPLE = 1000  # The first records of a list, which decide the types of None and of empty lists.


class Indexable(Protocol[T_co]):
    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> T_co: ...


@described
def range(first: int, last: int | None = None, step: int = 1) -> Reader[int]:
    """The integers of Python's `range`. It is indexed.

    >>> list(levada.range(3)), list(levada.range(10, 4, -3))
    ([0, 1, 2], [10, 7])
    """
    ends = (0, first) if last is None else (first, last)
    return Reader(
        _native.range(*(check.integer("range's argument", each) for each in (*ends, step)))
    )


@described
def from_(
    sequence: Indexable[T], *, parallel: Parallel = 1, schema: str | None = None
) -> Reader[T]:
    """The items of a list, an array, a PyTorch data set or any other sequence. It is indexed.

    `parallel` items are fetched at once, on threads. `schema` is as in `Reader.map`.

    >>> list(levada.from_(["a", "b"]))
    ['a', 'b']
    """
    if hasattr(sequence, "__arrow_c_stream__"):
        raise UsageError("from_ would not give a table's records; use from_arrow")
    if isinstance(sequence, Mapping) or not all(
        hasattr(sequence, each) for each in ("__len__", "__getitem__")
    ):
        raise check.wrong_type(
            "from_'s argument", "a sequence (for an iterable, see generate)", sequence
        )
    sample: dict[str, list[Any]] = {}
    for each in sequence[:SAMPLE] if isinstance(sequence, (list, tuple)) else ():
        for name, value in each.items() if isinstance(each, dict) else ():
            if isinstance(name, str):
                sample.setdefault(name, []).append(value)
    box = Function(sequence.__getitem__, schema=schema, sample=sample)
    return Reader(
        mapped(("from", ""), _native.indices(len(sequence)), box, parallel, None, True, None), box
    )


@described
def indexed(
    size: int,
    function: Callable[[int], Any] | Callable[[int, Random], Any],
    *,
    parallel: Parallel = 1,
    window: int | None = None,
    ordered: bool = True,
    seed: int | None = None,
    schema: str | None = None,
) -> Reader[Any]:
    """`function(0)` up to `function(size - 1)`, with random access. See `map` for the options.

    >>> list(levada.indexed(10**12, hex).skip(10**12 - 1))
    ['0xe8d4a50fff']
    """
    box = Function(function, schema=schema)
    seed = seed_for(function, seed)
    indices = _native.indices(check.count("size", size))
    return Reader(mapped(("indexed", ""), indices, box, parallel, window, ordered, seed), box)


@described
def generate(
    function: Callable[..., Iterable[Any] | AsyncIterable[Any]],
    *,
    state: object = None,
    schema: str | None = None,
) -> Reader[Any]:
    """What a generator function yields, which may be async. Each pass calls it anew.

    A resume replays it from its start. With a `state`, it is called with that state, and yields
    pairs of the state to go on from and an element. A resume then calls it with the saved state,
    which must be as that of `Reader.scan`.

    >>> def after(last):
    ...     for number in range(last + 1, 4):
    ...         yield number, f"row {number}"
    >>> list(levada.generate(after, state=1))
    ['row 2', 'row 3']
    """
    if not callable(function):
        raise check.wrong_type(
            "generate's argument", "a function, such as lambda: iter(items)", function
        )
    box = Function(function, schema=schema, state=None if state is None else State(state))
    return Reader(_native.generate(box, state is not None, False), box)


def _arrow_batches(source: Any, passes: Iterator[int]) -> Iterator[Batch]:
    is_used_up = hasattr(source, "read_next_batch") or isinstance(source, Iterator)
    if next(passes) != 0 and is_used_up:
        raise UsageError(
            "this Arrow stream can be read once; to read it again, put a cache after it"
        )
    if hasattr(source, "__arrow_c_stream__"):
        batches = _native.ArrowBatches(source.__arrow_c_stream__())
        while (batch := batches.next()) is not None:
            yield batch
    else:
        yield _native.import_batch(*source.__arrow_c_array__())


@described
def from_arrow(source: object) -> Reader[Batch]:
    """The batches of a table or a stream from pyarrow, Polars, DuckDB or any other Arrow library.

    They share the producer's memory where they can. It refuses checkpoints.

    >>> list(levada.from_arrow(levada.Batch({"id": [1, 2]})).unbatch())
    [{'id': 1}, {'id': 2}]
    """
    if not hasattr(source, "__arrow_c_stream__") and not hasattr(source, "__arrow_c_array__"):
        raise check.wrong_type("from_arrow's argument", "an Arrow table or stream", source)
    box = Function(functools.partial(_arrow_batches, source, itertools.count()))
    return Reader(_native.generate(box, False, True), box)


def _inputs(name: str, given: Sequence[Any]) -> list[Reader[Any]]:
    readers = list(given[0] if len(given) == 1 and isinstance(given[0], (list, tuple)) else given)
    for each in readers:
        if not isinstance(each, Reader):
            raise check.wrong_type(f"each input of {name}", "a levada.Reader", each)
    if not readers:
        raise UsageError(f"{name} needs a reader, but has none")
    return readers


@described
def concat(*readers: Reader[T] | Sequence[Reader[T]]) -> Reader[T]:
    """One reader after the other. Give several, or a list of them.

    >>> list(levada.concat(levada.range(2), levada.from_(["a"])))
    [0, 1, 'a']
    """
    inputs = _inputs("concat", readers)
    return Reader(_native.concat([each._chain for each in inputs]), inputs)


@described
def merge(*readers: Reader[T] | Sequence[Reader[T]]) -> Reader[T]:
    """The elements of all the readers as they arrive, so their order differs from run to run.

    >>> sorted(levada.merge(levada.range(2), levada.range(5, 7)))
    [0, 1, 5, 6]
    """
    inputs = _inputs("merge", readers)
    return Reader(_native.merge([each._chain for each in inputs]), inputs)


@described
def zip(
    *readers: Reader[Any] | Sequence[Reader[Any]], shortest: bool = False
) -> Reader[tuple[Any, ...]]:
    """Tuples of one element from each reader. Unequal lengths are an error, unless `shortest`.

    >>> list(levada.zip(levada.range(2), levada.from_("ab")))
    [(0, 'a'), (1, 'b')]
    """
    inputs = _inputs("zip", readers)
    chains = [each._chain for each in inputs]
    return Reader(_native.zip(chains, check.flag("shortest", shortest)), inputs)


@described
def mix(
    readers: Sequence[Reader[T]],
    weights: Sequence[float],
    length: Length | None = None,
    *,
    seed: int = 0,
    until: Literal["last_exhausted", "first_exhausted"] = "last_exhausted",
    weights_may_change: bool = False,
) -> Reader[T]:
    """Draws each element from one of `readers` at random, in proportion to `weights`.

    With `length`, a column's name or a function, the weights are shares of the total length.
    `weights_may_change` lets a checkpoint resume with other weights.

    >>> sorted(levada.mix([levada.range(2), levada.range(5, 7)], [0.7, 0.3]))
    [0, 1, 5, 6]
    """
    inputs = _inputs("mix", [readers])
    box = None if length is None else length_of(length)
    chain = _native.mix(
        [each._chain for each in inputs],
        [check.number("a weight", each) for each in weights],
        box,
        check.count("seed", seed),
        check.choice("until", until, ("last_exhausted", "first_exhausted")),
        check.flag("weights_may_change", weights_may_change),
    )
    return Reader(chain, inputs, box)


@described
def shard_lanes(
    count: int,
    lane: Callable[[int, int], Reader[T]],
    rank: int | None = None,
    world: int | None = None,
) -> Reader[T]:
    """One rank's share of `count` lanes, each of which is the reader `lane(index, count)`.

    In the global order the lanes give one element each in turn, and this rank gets the elements
    `rank`, `rank + world` and so on. `world` must divide `count`; by default the launcher decides.
    See `merge_checkpoints` for a resume on another number of ranks.

    >>> list(levada.shard_lanes(2, lambda index, count: levada.from_(["ab", "xy"][index])))
    ['a', 'x', 'b', 'y']
    """
    lanes = check.integer("count", count, 1, 2**31)
    first = check.function("lane", lane)(0, lanes)
    if not isinstance(first, Reader):
        raise check.wrong_type("a lane", "a levada.Reader", first)
    box = Function(lambda index: lane(index, lanes))
    return Reader(
        _native.shard_lanes(lanes, first._chain, box, *check.place(rank, world)), first, box
    )


def rank_from_environment() -> tuple[int, int]:
    """The rank and the world that torchrun, MPI or Slurm gave this process, or 0 and 1.

    >>> rank, world = levada.rank_from_environment()
    """
    return _native.rank_from_environment()


def set_threads(count: int) -> None:
    """Sets how many threads read and decode. By default there is one for each CPU.

    Call it before the process reads anything. Your own functions run on further threads.

    >>> levada.set_threads(4)  # doctest: +SKIP
    """
    _native.set_threads(check.count("count", count))
