"""Levada's batches as PyTorch's tensors."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch
import torch.distributed
import torch.utils.data

from levada import _arguments as check
from levada._errors import CheckpointError, UsageError
from levada._native import Batch, Column
from levada._reader import Reader
from levada._stream import Stream, merge_checkpoints

__all__ = ["Loader"]

STATE_VERSION = 1


def _shared(column: Column) -> torch.Tensor:
    # A batch on a device is complete when it arrives, so there is no stream to agree on.
    return torch.from_dlpack(column.__dlpack__())


def _tensor_of(name: str, column: Column) -> object:
    kind = column.type
    if kind.startswith(("text", "bytes", "json", "object")) or kind.count("[]") > 1:
        return column.to_pylist()
    if "[]" not in kind:
        return _shared(column)
    if column.nulls is not None:
        raise UsageError(f'column "{name}" has null lists, which a tensor cannot; use fill_null')
    values, offsets = _shared(column.values), _shared(column.offsets)
    return torch.nested.nested_tensor_from_jagged(values, offsets)


def _tensors_of(element: Any) -> Any:
    if isinstance(element, Batch):
        return {name: _tensor_of(name, element[name]) for name in element.keys()}
    if isinstance(element, list) and element:
        return torch.utils.data.default_collate(element)
    if isinstance(element, tuple):
        return tuple(map(_tensors_of, element))
    return torch.utils.data.default_convert(element)


class Loader:
    """Gives each batch of `reader` as a dict of tensors, which share the batch's memory.

    A column of lists is a jagged nested tensor, and one of strings a list. A batch that is a list,
    such as one of a data set's tuples, is collated as PyTorch's `DataLoader` would.

    Each loop over it is the next epoch, from 0. `group` is the process group of the ranks that
    share a `shard_lanes`; by default that is all of them.

    >>> rows = levada.from_([{"label": n} for n in range(3)])
    >>> list(levada.torch.Loader(rows.batch(2)))
    [{'label': tensor([0, 1])}, {'label': tensor([2])}]
    """

    def __init__(
        self, reader: Reader[Any], *, memory_limit: int | None = None, group: Any = None
    ) -> None:
        if not isinstance(reader, Reader):
            raise check.wrong_type(
                "reader", "a Reader, such as levada.from_(dataset).permute().batch(32)", reader
            )
        self._reader = reader
        self._memory_limit = check.count_or_none("memory_limit", memory_limit)
        self._group = group
        self._stream: Stream[Any] | None = None  # That of the last loop.
        self._epoch = 0  # Of that loop, or else of the next.
        self._has_ended = False
        self._loaded: str | None = None

    def __len__(self) -> int:
        """The batches in an epoch. Raises `TypeError` where only reading them would tell."""
        return len(self._reader)

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Any]:
        if self._stream is not None or self._has_ended:
            self.set_epoch(self._epoch + 1)
        self._stream = self._reader.open(
            epoch=self._epoch, checkpoint=self._loaded, memory_limit=self._memory_limit
        )
        self._loaded = None
        return self._tensors(self._stream)

    def _tensors(self, stream: Stream[Any]) -> Iterator[Any]:
        with stream:
            yield from map(_tensors_of, stream)
            if stream is self._stream:
                self._has_ended = not stream._was_stopped

    @property
    def epoch(self) -> int:
        """The epoch of the loop that is running, or else of the next.

        >>> loader = levada.torch.Loader(levada.range(2))
        >>> loader.epoch, list(loader), loader.epoch
        (0, [0, 1], 1)
        """
        return self._epoch + self._has_ended

    @property
    def stream(self) -> Stream[Any] | None:
        """The stream of the latest loop, for its `stats` and `drain`.

        >>> loader = levada.torch.Loader(levada.range(2))
        >>> list(loader), loader.stream.stats().stages[0].elements
        ([0, 1], 2)
        """
        return self._stream

    def set_epoch(self, epoch: int) -> None:
        """Sets the epoch of the next loop. A state that was loaded for that epoch still holds.

        >>> loader = levada.torch.Loader(levada.range(2))
        >>> loader.set_epoch(7)
        >>> loader.epoch
        7
        """
        if check.count("epoch", epoch) != self._epoch:
            self._loaded = None
        self._epoch, self._stream, self._has_ended = int(epoch), None, False

    def state_dict(self) -> dict[str, Any]:
        """The position after the last batch. It is small, and holds only text and numbers.

        With `shard_lanes` under `torch.distributed`, every rank must call it after the same step.
        All get the same state, which resumes on any number of ranks.

        >>> loader = levada.torch.Loader(levada.range(3))
        >>> next(iter(loader))
        0
        >>> resumed = levada.torch.Loader(levada.range(3))
        >>> resumed.load_state_dict(loader.state_dict())
        >>> list(resumed)
        [1, 2]
        """
        saved, has_ended = self._loaded, self._has_ended
        if self._stream is not None:
            saved, has_ended = self._of_all_ranks(self._stream.checkpoint())
        return {
            "levada_loader": STATE_VERSION,
            "epoch": self._epoch,
            "checkpoint": saved,
            "has_ended": has_ended,
        }

    def _of_all_ranks(self, own: str) -> tuple[str, bool]:
        world = self._reader._chain.world_of_lanes
        is_grouped = torch.distributed.is_available() and torch.distributed.is_initialized()
        if world is None or (world > 1 and not is_grouped):
            return own, self._has_ended
        ranks = [(own, self._has_ended)]
        if world > 1:
            ranks *= torch.distributed.get_world_size(self._group)
            torch.distributed.all_gather_object(ranks, ranks[0], group=self._group)
        # Ranks that share their data, as under tensor parallelism, count once.
        saved = merge_checkpoints(dict.fromkeys(each for each, _ in ranks))
        return saved, all(has_ended for _, has_ended in ranks)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next loop go on from `state`. If its epoch had ended, the next one follows.

        >>> loader = levada.torch.Loader(levada.range(2))
        >>> list(loader)
        [0, 1]
        >>> loader.load_state_dict(loader.state_dict())
        >>> loader.epoch
        1
        """
        version = state.get("levada_loader") if isinstance(state, Mapping) else None
        if version != STATE_VERSION:
            source = "a Loader" if version is None else "this release of Levada or an earlier one"
            raise CheckpointError(f"the state must be from {source}, but is {check.brief(state)}")
        if state["checkpoint"] is not None:
            self._reader.open(epoch=state["epoch"], checkpoint=state["checkpoint"])  # Checks it.
        self.set_epoch(state["epoch"])
        self._loaded, self._has_ended = state["checkpoint"], state["has_ended"]

    def __repr__(self) -> str:
        return f"levada.torch.Loader({self._reader!r})"
