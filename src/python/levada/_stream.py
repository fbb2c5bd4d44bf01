"""One running pass over a reader."""

import contextlib
import weakref
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from levada import _native
from levada._arguments import count_or_none, text, texts, wrong_type
from levada._description import Fields
from levada._errors import CheckpointError, UsageError
from levada._functions import END
from levada._session import Session, no_loop

if TYPE_CHECKING:
    from levada._reader import Reader

T_co = TypeVar("T_co", covariant=True)


class StageStats(Fields):
    """What one stage has done so far. Times are in seconds.

    `busy` is the time at its own work, `starved` that waiting for its input, and `blocked` that
    waiting for room in its queue. `queue_fill` goes from 0 to 1, and is None without a queue.

    >>> stream = levada.range(5).open()
    >>> _ = list(stream)
    >>> stream.stats().stages[0].elements
    5
    """

    name: str
    elements: int
    errors: int
    busy: float
    starved: float
    blocked: float
    parallel: int
    queue_fill: float | None


class Stats(Fields):
    """A snapshot of a stream's counters. Printing it gives a table and advice.

    `stages` has the sources first and the consumer last, and `bottleneck` is an index into it.
    `usable_cores` is the most cores that the chain could keep busy. It takes no account of the GIL.

    >>> [stage.name for stage in levada.range(5).take(2).open().stats().stages]
    ['range', 'take', 'consumer']
    """

    stages: list[StageStats]
    bottleneck: int
    advice: str
    peak_bytes: int
    memory_limit: int
    retries: int
    usable_cores: float
    _table: str

    def __str__(self) -> str:
        return self._table


class Stream(Generic[T_co]):
    """One pass over a reader, from `Reader.open`. Loop over it with `for` or `async for`.

    An error is raised in its element's place, and by every later call. A wait that is interrupted
    or cancelled has taken nothing. Dropping a stream stops it.

    >>> with levada.range(3).open() as numbers:
    ...     list(numbers)
    [0, 1, 2]
    """

    def __init__(
        self,
        reader: "Reader[T_co]",
        epoch: int | None,
        checkpoint: str | None,
        memory_limit: int | None,
        trace: _native.Trace | None,
    ) -> None:
        if trace is not None and not isinstance(trace, _native.Trace):
            raise wrong_type("trace", "a levada.Trace", trace)
        self._session = Session()
        self._core = _native.Core(
            reader._chain.in_session(self._session),
            count_or_none("epoch", epoch),
            None if checkpoint is None else text("checkpoint", checkpoint),
            count_or_none("memory_limit", memory_limit),
            trace,
        )
        self._reader = reader  # It owns the functions.
        self._failure: BaseException | None = None
        self._was_teed = False
        self._is_awaited = False
        self._was_stopped = False

    def __iter__(self) -> "Stream[T_co]":
        return self

    def __next__(self) -> T_co:
        if self._session.loop is not no_loop:
            self._leave_loop()
        element = self._take()
        if element is END:
            raise StopIteration
        return element  # type: ignore[no-any-return]

    def __aiter__(self) -> "Stream[T_co]":
        return self

    async def __anext__(self) -> T_co:
        if self._is_awaited:
            raise UsageError("a stream serves one task at a time, but another is waiting for it")
        if not self._core.is_ready():
            await self._wait()
        element = self._take()
        if element is END:
            raise StopAsyncIteration
        return element  # type: ignore[no-any-return]

    def _take(self) -> Any:
        if self._failure is not None:
            raise self._failure
        try:
            return self._core.next(END)
        except BaseException as failure:
            if self._core.has_failed():
                self._failure = failure
            raise

    def _leave_loop(self) -> None:
        loop, self._session.loop = self._session.loop, no_loop
        if self._session.has_awaited:
            self._session.loop = loop
            raise UsageError(
                "this stream has async functions on its consumer's loop, so it cannot block"
            )

    async def _wait(self) -> None:
        from levada._loops import asyncio, notified

        self._session.loop = weakref.ref(asyncio.get_running_loop())
        self._is_awaited = True
        try:
            while not self._core.is_ready():
                await notified(self._core.pull_then)
        finally:
            self._is_awaited = False

    @contextlib.contextmanager
    def _lent(self) -> Iterator[_native.Chain]:
        """The rest of its elements, for a sink. Afterwards it is closed."""
        if self._failure is not None:
            raise self._failure
        if self._session.loop is not no_loop:
            self._leave_loop()
        rest = self._core.lend()
        self._failure = UsageError("a writer or tee is reading this stream, or has failed to")
        try:
            yield rest
        except BaseException:
            self._core.take_back(False)
            raise
        self._core.take_back(True)
        self.close()

    @property
    def epoch(self) -> int:
        """The epoch that it was opened with, or else that of its checkpoint.

        >>> numbers = levada.range(3)
        >>> numbers.open(checkpoint=numbers.open(epoch=2).checkpoint()).epoch
        2
        """
        return self._core.epoch()

    def checkpoint(self) -> str:
        """The position after the last element, as one line of JSON. C++ can resume from it too.

        >>> numbers = levada.range(4)
        >>> stream = numbers.open()
        >>> next(stream)
        0
        >>> list(numbers.open(checkpoint=stream.checkpoint()))
        [1, 2, 3]
        """
        if self._was_teed:
            raise CheckpointError("a stream has no checkpoint after tee, which reads ahead")
        return self._core.checkpoint()

    def stats(self) -> Stats:
        """What each stage has done so far, and which is the bottleneck.

        >>> print(levada.range(3).open().stats())  # doctest: +NORMALIZE_WHITESPACE
        stage elements errors busy starved ...
        """
        stages, *rest = self._core.stats()
        return Stats([StageStats(*each) for each in stages], *rest)

    def drain(self) -> None:
        """Stops the sources. All that they had given still flows out, and then the stream ends.

        Any thread and any signal handler may call it.

        >>> stream = levada.range(10**15).open()
        >>> stream.drain()
        >>> list(stream)
        []
        """
        self._was_stopped = True
        self._core.drain()

    def close(self) -> None:
        """Discards what was read ahead, and waits until every file is closed.

        It waits up to a second for a function that is running, and none starts afterwards.

        >>> stream = levada.range(3).open()
        >>> stream.close()
        >>> list(stream)
        []
        """
        self._failure, self._was_stopped = None, True
        if closing := self._core.close():
            closing.result()

    async def aclose(self) -> None:
        """`close` for a coroutine. `async with` calls it.

        >>> asyncio.run(levada.range(3).open().aclose())
        """
        from levada._loops import notified

        self._failure, self._was_stopped = None, True
        if closing := self._core.close():
            await notified(closing.on_done)
            closing.result()

    def __enter__(self) -> "Stream[T_co]":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is KeyboardInterrupt:
            self._core.close()  # It does not wait.
        else:
            self.close()

    async def __aenter__(self) -> "Stream[T_co]":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"<levada.Stream of {self._reader!r}>"


def merge_checkpoints(checkpoints: Iterable[str]) -> str:
    """Joins one checkpoint from each rank of `shard_lanes` into one for any number of ranks.

    >>> def ranks(world):
    ...     lane = lambda index, count: levada.range(index, 6, count)
    ...     return [levada.shard_lanes(2, lane, rank, world) for rank in range(world)]
    >>> streams = [reader.open() for reader in ranks(2)]
    >>> [next(stream) for stream in streams]
    [0, 1]
    >>> saved = levada.merge_checkpoints(stream.checkpoint() for stream in streams)
    >>> list(ranks(1)[0].open(checkpoint=saved))
    [2, 3, 4, 5]
    """
    return _native.merge_checkpoints(texts("checkpoints", checkpoints))
