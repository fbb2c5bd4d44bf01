"""The class `Reader`, whose methods are the stages."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, overload

from levada import _arguments as check
from levada import _native
from levada._arguments import Names, Seconds
from levada._description import Described, described
from levada._errors import ArgumentTypeError, UsageError
from levada._functions import Function, State, seed_for, stepping
from levada._native import Batch, Random, Trace
from levada._stream import Stream
from levada._values import Record

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from levada import _options

T_co = TypeVar("T_co", covariant=True)
U = TypeVar("U")
S = TypeVar("S")
Scalar = bool | int | float | str | bytes
Side = Literal["right", "left"]
Parallel = int | Literal["automatic"]
Length = str | Callable[[Any], int]

ARROW_BATCH = 16_384  # The records in each batch that Arrow gets of a reader of records.


class Reader(Described, Generic[T_co]):
    """An immutable description of a sequence. Each stage gives a longer one, and `open` runs it.

    `for element in reader` opens epoch 0. A reader can be pickled if its functions can.

    >>> numbers = levada.range(10).filter(lambda n: n % 2).batch(2)
    >>> list(numbers)
    [[1, 3], [5, 7], [9]]
    >>> numbers
    levada.range(10).filter(<lambda>).batch(2)
    """

    def __init__(self, chain: _native.Chain, *owned: object) -> None:
        if not isinstance(chain, _native.Chain):
            raise ArgumentTypeError("to make a Reader, call a source, such as levada.from_")
        self._chain = chain
        self._owned = owned  # Its functions and its inputs.

    def _then(self, chain: _native.Chain, *owned: object) -> Reader[Any]:
        return Reader(chain, self, *owned)

    def _op(self, name: str, **attributes: object) -> Reader[Any]:
        plain = {key: _plain(value) for key, value in attributes.items()}
        return self._then(_native.op(name, self._chain, plain))

    def _with_lists(self, columns: object) -> Reader[Any]:
        names = None if columns is None else check.texts("columns", columns)
        return self._then(_native.as_lists(self._chain, names))

    # Running

    def open(
        self,
        *,
        epoch: int | None = None,
        checkpoint: str | None = None,
        memory_limit: int | None = None,
        trace: Trace | None = None,
    ) -> Stream[T_co]:
        """Starts a pass. Nothing runs before its first element is asked for.

        `epoch` decides the random numbers; by default it is 0, or the checkpoint's. `memory_limit`
        bounds the read-ahead in bytes; by default it is a quarter of what the process may use.

        >>> shuffled = levada.range(100).permute(seed=1)
        >>> list(shuffled.open(epoch=1)) == list(shuffled.open(epoch=2))
        False
        """
        return Stream(self, epoch, checkpoint, memory_limit, trace)

    def size(self) -> int | None:
        """How many elements a pass has, or None if only reading them would tell.

        For indexed files, such as Parquet, it loads their index. `len(reader)` is the same.

        >>> levada.range(10).batch(4).size(), levada.range(10).filter(bool).size()
        (3, None)
        """
        if self._chain.size is None and self._chain.has_indexed_sources:
            list(self.take(0).open())
        return self._chain.size

    def __len__(self) -> int:
        size = self.size()
        if size is None:
            raise TypeError(f"only reading it would tell the length of {self!r}")
        return size

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Stream[T_co]:
        return self.open()

    def __aiter__(self) -> Stream[T_co]:
        return self.open()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        batches = self.batch(ARROW_BATCH) if self._chain.gives_records else self
        return _native.export_stream(_as_batches(batches.open()))

    # Functions of each element

    @overload  # What it makes of a batch may be a batch again, whatever the function's type says.
    def map(
        self: Reader[Batch],
        function: Callable[[Batch], Any] | Callable[[Batch, Random], Any],
        **options: Unpack[_options.Map],
    ) -> Reader[Any]: ...
    @overload
    def map(
        self,
        function: Callable[[T_co], Awaitable[U]] | Callable[[T_co, Random], Awaitable[U]],
        **options: Unpack[_options.Map],
    ) -> Reader[U]: ...
    @overload
    def map(
        self,
        function: Callable[[T_co], U] | Callable[[T_co, Random], U],
        **options: Unpack[_options.Map],
    ) -> Reader[U]: ...
    @described
    def map(
        self,
        function: Callable[..., Any],
        *,
        parallel: Parallel = 1,
        window: int | None = None,
        ordered: bool = True,
        seed: int | None = None,
        name: str = "map",
        arguments: str = "",
        attempts: int = 1,
        backoff: Seconds = 0.1,
        max_backoff: Seconds = 30.0,
        retry_if: Callable[[Exception], bool] | None = None,
        schema: str | None = None,
    ) -> Reader[Any]:
        """Replaces each element by `function(element)`, which may be an `async def` function.

        It must give the same result for the same element. If it needs a second argument, or if
        `seed` is given, it also gets a `Random` of the seed, the epoch and the element's number.

        `parallel` calls run at once, which helps if the function waits or releases the GIL.
        `window` bounds the elements under way. `ordered=False` gives results as they finish, and
        refuses checkpoints. A call that raises is tried up to `attempts` times, if `retry_if`
        allows, after `backoff` seconds that double up to `max_backoff`.

        Statistics and checkpoints call the stage `name`. Put the settings that decide the results
        in `arguments`, and a checkpoint from other settings is refused.

        A dict becomes a record. If the element was a batch, a dict of columns or an Arrow table
        becomes a batch. `schema` gives the types of the columns that it names.

        >>> list(levada.range(3).map(lambda n: {"square": n * n}))
        [{'square': 0}, {'square': 1}, {'square': 4}]
        """
        box = Function(function, schema=schema, retry_if=retry_if)
        seed = seed_for(function, seed)
        labels = check.text("name", name) or "map", check.text("arguments", arguments)
        options = parallel, window, ordered, seed, attempts, backoff, max_backoff
        chain = mapped(labels, self._chain, box, *options)
        return self._then(chain, box)

    @described
    def filter(self, predicate: Callable[[T_co], object]) -> Reader[T_co]:
        """Keeps the elements for which `predicate` holds.

        >>> list(levada.range(5).filter(lambda n: n % 2 == 0))
        [0, 2, 4]
        """
        box = Function(predicate)
        return self._then(_native.filter(self._chain, box, False), box)

    @described
    def take_while(self, predicate: Callable[[T_co], object]) -> Reader[T_co]:
        """Ends before the first element for which `predicate` does not hold.

        >>> list(levada.range(100).take_while(lambda n: n * n < 5))
        [0, 1, 2]
        """
        box = Function(predicate)
        return self._then(_native.filter(self._chain, box, True), box)

    @described
    def flat_map(
        self, function: Callable[[T_co], Any], *, readers: bool = False, schema: str | None = None
    ) -> Reader[Any]:
        """Replaces each element by those of `function(element)`: a batch, or any iterable.

        If it gives readers, say so with `readers=True`. Each is then read as it is needed, and a
        resume goes on within it.

        >>> list(levada.from_(["a b", "c"]).flat_map(str.split))
        ['a', 'b', 'c']
        >>> list(levada.range(4).flat_map(levada.range, readers=True))
        [0, 0, 1, 0, 1, 2]
        """
        if check.flag("readers", readers) and schema is not None:
            raise UsageError("flat_map takes no schema with readers=True; give it to the readers")
        box = Function(function, schema=schema)
        return self._then(_native.flat_map(self._chain, box, bool(readers)), box)

    @described
    def interleave(
        self, function: Callable[[T_co], Reader[U]], *, cycle: int = 4, block: int = 1
    ) -> Reader[U]:
        """Makes a reader of each element, keeps `cycle` open, and takes `block` from each in turn.

        >>> list(levada.from_([0, 10]).interleave(lambda n: levada.range(n, n + 2)))
        [0, 10, 1, 11]
        """
        box = Function(function)
        counts = check.count("cycle", cycle), check.count("block", block)
        return self._then(_native.interleave(self._chain, box, *counts), box)

    @described
    def scan(
        self,
        initial: S,
        function: Callable[[S, T_co], tuple[S, U] | Awaitable[tuple[S, U]]],
        *,
        save_state: bool = False,
        schema: str | None = None,
    ) -> Reader[U]:
        """A map with a state. `function(state, element)` returns the next state and the output.

        A resume reads the input from its start, unless `save_state` puts the state in checkpoints.
        It must then be a number, text, what JSON can hold, or have `save()` and a static `load`.

        >>> list(levada.range(4).scan(0, lambda total, n: (total + n, total + n)))
        [0, 1, 3, 6]
        """
        box = Function(function, schema=schema, state=State(initial))
        return self._then(_native.scan(self._chain, box, check.flag("save_state", save_state)), box)

    @described
    def transform(
        self, function: Callable[[Iterator[T_co]], Iterable[U]], *, schema: str | None = None
    ) -> Reader[U]:
        """A stage of your own: a generator function that takes an iterator of the input.

        Each pass calls it anew, and a resume replays it from its start.

        >>> list(levada.range(4).transform(itertools.pairwise))
        [(0, 1), (1, 2), (2, 3)]
        """
        box = Function(function, schema=schema)
        return self._then(_native.transform(self._chain, box), box)

    @described
    def loop(
        self,
        step: Callable[[list[T_co]], Any],
        until: Callable[[T_co], object],
        *,
        in_flight: int = 32,
        window: int | None = None,
    ) -> Reader[T_co]:
        """Continuous batching. `step` gets up to `in_flight` elements, and returns each one's next.

        An element leaves once `until` holds for it, and a new one takes its place. The output keeps
        the input's order, for which up to `window` elements are held.

        >>> list(levada.from_([1, 9, 3]).loop(lambda all: [2 * n for n in all], lambda n: n >= 8))
        [8, 9, 12]
        """
        boxes = Function(stepping(check.function("step", step), until)), Function(until)
        counts = check.count("in_flight", in_flight), check.count_or_none("window", window)
        return self._then(_native.loop(self._chain, *boxes, *counts), *boxes)

    @described
    def distinct(self, key: Names | Callable[[T_co], object] | None = None) -> Reader[T_co]:
        """Keeps the first element for each key: some columns, a function's result, or all of it.

        It keeps every key in memory, and a resume reads the input from its start.

        >>> list(levada.from_(["a", "A", "b"]).distinct(str.lower))
        ['a', 'b']
        """
        if not callable(key) and (key is not None or self._chain.gives_records):
            return self._op("distinct", columns=key)
        box = Function(key or _identity)
        return self._then(_native.distinct(self._chain, box), box)

    @described
    def skip_errors(
        self,
        report: Callable[[Exception], object] | None = None,
        *,
        limit: int | None = None,
        only_data_errors: bool = False,
    ) -> Reader[T_co]:
        """Drops each element that failed before it, and calls `report` with the exception.

        By default it writes a line to standard error. One more than `limit` is an error. With
        `only_data_errors`, a missing file or a mistake in a function still reaches the consumer.

        >>> list(levada.from_(["1", "x", "3"]).map(int).skip_errors(lambda failure: None))
        [1, 3]
        """
        box = None if report is None else Function(report)
        options = (
            check.count_or_none("limit", limit),
            check.flag("only_data_errors", only_data_errors),
        )
        return self._then(_native.skip_errors(self._chain, box, *options), box)

    # Order and selection

    @described
    def shuffle(self, size: int, *, seed: int = 0, reshuffle: bool = True) -> Reader[T_co]:
        """Draws each element at random from a sliding buffer of `size`.

        The order depends on the seed and the epoch, or with `reshuffle=False` on the seed alone.

        >>> sorted(levada.range(5).shuffle(3, seed=1))
        [0, 1, 2, 3, 4]
        """
        options = check.count("seed", seed), check.flag("reshuffle", reshuffle)
        return self._then(_native.shuffle(self._chain, check.count("size", size), *options))

    @described
    def permute(self, *, seed: int = 0, reshuffle: bool = True) -> Reader[T_co]:
        """Shuffles an indexed reader exactly. It holds no elements, and resumes at once.

        >>> sorted(levada.range(5).permute(seed=1))
        [0, 1, 2, 3, 4]
        """
        options = check.count("seed", seed), check.flag("reshuffle", reshuffle)
        return self._then(_native.permute(self._chain, *options))

    @described
    def repeat(self, passes: int | None = None) -> Reader[T_co]:
        """Reads its input `passes` times, or without end. Each pass has other random numbers.

        >>> list(levada.range(2).repeat(2))
        [0, 1, 0, 1]
        """
        return self._then(_native.repeat(self._chain, check.count_or_none("passes", passes)))

    @described
    def take(self, count: int) -> Reader[T_co]:
        """Keeps the first `count` elements.

        >>> list(levada.range(100).take(2))
        [0, 1]
        """
        return self._then(_native.take(self._chain, check.count("count", count)))

    @described
    def skip(self, count: int) -> Reader[T_co]:
        """Drops the first `count` elements, if possible without making them.

        >>> list(levada.range(4).skip(2))
        [2, 3]
        """
        return self._then(_native.skip(self._chain, check.count("count", count)))

    @described
    def shard(
        self,
        rank: int | None = None,
        world: int | None = None,
        *,
        last_round: Literal["keep", "drop", "pad"] = "keep",
    ) -> Reader[T_co]:
        """Keeps the elements `rank`, `rank + world` and so on. By default the launcher decides.

        `last_round` says what becomes of a last round with fewer elements than there are ranks.

        >>> list(levada.range(5).shard(1, 2))
        [1, 3]
        """
        last = check.choice("last_round", last_round, ("keep", "drop", "pad"))
        return self._then(_native.shard(self._chain, *check.place(rank, world), last))

    @described
    def split_by(
        self, columns: Names, *, from_: float = 0.0, to: float = 1.0, seed: int = 0
    ) -> Reader[Record]:
        """Gives each record a point from 0 up to 1 by a hash of `columns`, and keeps a range.

        So ranges that do not overlap share no value, whatever the order, the epoch or the rank.

        >>> rows = levada.from_([{"id": n} for n in range(100)])
        >>> len(list(rows.split_by("id", to=0.9))) + len(list(rows.split_by("id", from_=0.9)))
        100
        """
        return self._op("split_by", columns=columns, to=to, seed=seed, **{"from": from_})

    @described
    def enumerate(self) -> Reader[tuple[int, T_co]]:
        """Pairs each element with its number, from 0.

        >>> list(levada.from_(["a", "b"]).enumerate())
        [(0, 'a'), (1, 'b')]
        """
        return self._then(_native.enumerate(self._chain))

    # Groups

    @overload
    def batch(  # type: ignore[overload-overlap]
        self: Reader[Mapping[str, Any]],
        size: int,
        *,
        drop_remainder: bool = False,
        timeout: Seconds | None = None,
    ) -> Reader[Batch]: ...
    @overload
    def batch(
        self, size: int, *, drop_remainder: bool = False, timeout: Seconds | None = None
    ) -> Reader[list[T_co]]: ...
    @described
    def batch(
        self, size: int, *, drop_remainder: bool = False, timeout: Seconds | None = None
    ) -> Reader[Any]:
        """Groups each `size` records into a `Batch`, and other elements into a list.

        With `timeout`, it gives a short batch once the first element has waited so many seconds.

        >>> list(levada.from_([{"id": n} for n in range(3)]).batch(2))
        [<levada.Batch of 2 records, {id: int64}>, <levada.Batch of 1 record, {id: int64}>]
        """
        drops = check.flag("drop_remainder", drop_remainder)
        wait = None if timeout is None else check.seconds("timeout", timeout)
        return self._then(_native.batch(self._chain, check.count("size", size), drops, wait))

    @described
    def unbatch(self) -> Reader[Any]:
        """Gives the records of each batch, or the items of each list.

        >>> list(levada.range(3).batch(2).unbatch())
        [0, 1, 2]
        """
        box = Function(_identity)
        return self._then(_native.unbatch(self._chain, box), box)

    @described
    def window(
        self, size: int, *, shift: int | None = None, stride: int = 1, drop_remainder: bool = False
    ) -> Reader[Any]:
        """Gives windows of `size` elements that lie `stride` apart, and start `shift` apart.

        >>> list(levada.range(4).window(3, shift=1, drop_remainder=True))
        [[0, 1, 2], [1, 2, 3]]
        """
        steps = check.count_or_none("shift", shift), check.count("stride", stride)
        drops = check.flag("drop_remainder", drop_remainder)
        return self._then(_native.window(self._chain, check.count("size", size), *steps, drops))

    # Sequences

    @described
    def bucket_by_length(
        self,
        length: Length,
        boundaries: Sequence[int],
        sizes: int | Sequence[int],
        *,
        drop_remainder: bool = False,
    ) -> Reader[Any]:
        """Batches elements of similar length. `length` is a column's name or a function.

        The boundaries [3, 5] make the buckets [0, 3), [3, 5) and [5, inf). `sizes` has a batch size
        for each bucket, or one for all.

        >>> list(levada.from_(["a", "long", "b"]).bucket_by_length(len, [3], 2))
        [['a', 'b'], ['long']]
        """
        box = length_of(length)
        limits = check.counts("boundaries", boundaries), check.counts("sizes", sizes)
        drops = check.flag("drop_remainder", drop_remainder)
        source = self._with_lists(box if isinstance(box, str) else [])
        return self._then(_native.bucket_by_length(source._chain, box, *limits, drops), box)

    @described
    def batch_by_tokens(self, length: Length, budget: int) -> Reader[Any]:
        """Batches neighbours while their number times the longest of them stays within `budget`.

        >>> list(levada.from_(["ab", "c", "long"]).batch_by_tokens(len, 4))
        [['ab', 'c'], ['long']]
        """
        box = length_of(length)
        source = self._with_lists(box if isinstance(box, str) else [])
        return self._then(
            _native.batch_by_tokens(source._chain, box, check.count("budget", budget)), box
        )

    @described
    def pad(
        self,
        column: str | None = None,
        *,
        value: Scalar | None = None,
        length: int | None = None,
        multiple_of: int = 1,
        side: Side = "right",
        truncate: bool = False,
        mask: bool = True,
        truncate_side: Side = "right",
    ) -> Reader[Batch]:
        """Pads each batch's lists to `length`, or to the longest. Adds NAME_length and NAME_mask.

        Without `column`, it pads every column of lists. A list that is too long is an error, unless
        `truncate` cuts it.

        >>> rows = levada.from_([{"ids": [1]}, {"ids": [2, 3]}])
        >>> [numpy.asarray(batch["ids"]).tolist() for batch in rows.batch(2).pad(value=-1)]
        [[[1, -1], [2, 3]]]
        """
        return self._with_lists(column)._op(
            "pad",
            column=column,
            value=value,
            length=length,
            multiple_of=multiple_of,
            side=side,
            truncate=truncate,
            mask=mask,
            truncate_side=truncate_side,
        )

    @described
    def pack(
        self,
        columns: Names,
        length: int,
        *,
        open_rows: int = 16,
        too_long: Literal["error", "split", "truncate"] = "error",
        value: Scalar | None = None,
        values: Mapping[str, Scalar] | None = None,
        cumulative_lengths: bool = False,
    ) -> Reader[Record]:
        """Fills rows of `length` with whole sequences, and adds segment_ids and positions.

        It leaves out the other columns. `value` is the padding, and `values` that of the columns
        that have their own. More `open_rows` leave less padding.

        >>> rows = levada.from_([{"ids": [1, 2]}, {"ids": [3]}]).pack("ids", 4)
        >>> [(row["ids"].tolist(), row["segment_ids"].tolist()) for row in rows]
        [([1, 2, 3, 0], [1, 1, 2, 0])]
        """
        return self._with_lists(columns)._op(
            "pack",
            columns=columns,
            length=length,
            open_rows=open_rows,
            too_long=too_long,
            value=value,
            values=_paddings(columns, values),
            cumulative_lengths=cumulative_lengths,
        )

    @described
    def chunk(
        self,
        columns: Names,
        length: int,
        *,
        pad_remainder: bool = False,
        value: Scalar | None = None,
        values: Mapping[str, Scalar] | None = None,
        segments: bool = False,
        cumulative_lengths: bool = False,
    ) -> Reader[Record]:
        """Joins sequences end to end, and cuts rows of exactly `length`. See also `pack`.

        What is left at the end is dropped, unless `pad_remainder` pads it to a last row.

        >>> rows = levada.from_([{"ids": [1, 2, 3]}, {"ids": [4, 5]}]).chunk("ids", 2)
        >>> [row["ids"].tolist() for row in rows]
        [[1, 2], [3, 4]]
        """
        return self._with_lists(columns)._op(
            "chunk",
            columns=columns,
            length=length,
            pad_remainder=pad_remainder,
            value=value,
            values=_paddings(columns, values),
            segments=segments,
            cumulative_lengths=cumulative_lengths,
        )

    # Columns

    @described
    def fill_null(self, columns: Names, value: Scalar | None = None) -> Reader[T_co]:
        """Replaces each null in `columns` by `value` or zero, and each null list by an empty one.

        >>> list(levada.from_([{"age": 7}, {"age": None}]).fill_null("age", -1))
        [{'age': 7}, {'age': -1}]
        """
        attributes = {"columns": check.texts("columns", columns), "value": _plain(value)}
        return self._then(_native.fill_null(self._chain, attributes))

    @described
    def decode_image(
        self,
        column: str,
        *,
        height: int | None = None,
        width: int | None = None,
        crop: Literal["none", "centre", "random"] = "none",
        flip: bool = False,
        flip_vertically: bool = False,
        seed: int = 0,
        filter: Literal["bilinear", "bicubic", "nearest"] = "bilinear",
        colour: Literal["rgb", "grey", "indices"] = "rgb",
        channels_first: bool = False,
        type: Literal["uint8", "float32", "float16", "bfloat16"] = "uint8",
        mean: float | Sequence[float] | None = None,
        deviation: float | Sequence[float] | None = None,
        area: Sequence[float] | None = None,
        ratio: Sequence[float] | None = None,
        centre_fraction: float | None = None,
        orient: bool = True,
        draft: bool = False,
        mask: str | None = None,
        valid: str | None = None,
        max_pixels: int | None = None,
        parallel: Parallel = "automatic",
    ) -> Reader[Record]:
        """Replaces the JPEG, PNG or WebP file in `column` by its pixels, on all cores.

        >>> images = levada.read_images("photos").decode_image("data", height=8, width=8)
        >>> next(iter(images))["data"].shape
        (8, 8, 3)
        """
        attributes = {**locals(), "parallel": None if parallel == "automatic" else parallel}
        del attributes["self"]
        return self._op("decode_image", **attributes)

    # Pace and place

    @described
    def prefetch(self, count: int = 2) -> Reader[T_co]:
        """Runs its input up to `count` elements ahead. It changes neither output nor checkpoints.

        >>> list(levada.range(3).prefetch(2))
        [0, 1, 2]
        """
        return self._then(_native.prefetch(self._chain, check.count("count", count)))

    @described
    def cache(self) -> Reader[T_co]:
        """Keeps the first whole pass in memory, and serves later ones from there.

        >>> cached = levada.range(2).map(print).cache()
        >>> _ = list(cached), list(cached)
        0
        1
        """
        return self._then(_native.cache(self._chain))

    @described
    def throttle(self, count: int, period: Seconds = 1.0) -> Reader[T_co]:
        """Hands on at most `count` elements in any `period` of seconds.

        >>> list(levada.range(3).throttle(100, 1.0))
        [0, 1, 2]
        """
        rate = check.count("count", count), check.seconds("period", period)
        return self._then(_native.throttle(self._chain, *rate))

    @described
    def to_device(self, device: int = 0, *, depth: int = 2, stream: int = 0) -> Reader[Batch]:
        """Copies each batch to a CUDA device, up to `depth` ahead. Its columns are CUDA tensors.

        `stream` is the address of the CUDA stream on which you use them, such as PyTorch's
        `Stream.cuda_stream`. A build without CUDA raises `DeviceError`.

        >>> try:
        ...     (batch,) = levada.from_([{"id": 1}]).batch(1).to_device(0)
        ... except levada.DeviceError:
        ...     pass  # This machine has no GPU.
        """
        numbers = (
            check.count("device", device),
            check.count("depth", depth),
            check.count("stream", stream),
        )
        return self._then(_native.to_device(self._chain, *numbers))


def mapped(
    labels: tuple[str, str],
    chain: _native.Chain,
    box: Function,
    parallel: Parallel,
    window: int | None,
    ordered: bool,
    seed: int | None,
    attempts: int = 1,
    backoff: Seconds = 0,
    max_backoff: Seconds = 0,
) -> _native.Chain:
    return _native.map(
        *labels,
        chain,
        box,
        len(os.sched_getaffinity(0))
        if parallel == "automatic"
        else check.count("parallel", parallel),
        check.count_or_none("window", window),
        check.flag("ordered", ordered),
        check.count_or_none("seed", seed),
        check.count("attempts", attempts),
        check.seconds("backoff", backoff),
        check.seconds("max_backoff", max_backoff),
    )


def length_of(length: Length) -> str | Function:
    return length if isinstance(length, str) else Function(length)


def _identity(element: U) -> U:
    return element


def _plain(value: Any) -> object:
    """An attribute of an op, without tuples and NumPy's types."""
    if isinstance(value, (list, tuple)):
        return [_plain(each) for each in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _paddings(columns: Names, values: Mapping[str, Scalar] | None) -> list[Scalar | None] | None:
    if values is None:
        return None
    names = check.texts("columns", columns)
    for name in values:
        if name not in names:
            raise UsageError(f"values must name only {', '.join(names)}, but has {name!r}")
    return [values.get(name) for name in names]


def _as_batches(elements: Iterable[Any]) -> Iterator[Batch]:
    records: list[Record] = []
    for element in elements:
        if isinstance(element, dict):
            records.append(element)
        elif not isinstance(element, Batch):
            raise check.wrong_type("an element for Arrow", "a record or a batch", element)
        if len(records) == ARROW_BATCH or (records and isinstance(element, Batch)):
            yield Batch(records)
            records = []
        if isinstance(element, Batch):
            yield element
    if records:
        yield Batch(records)
