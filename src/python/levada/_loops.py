"""Event loops: for `async def` functions in a chain, and for `async for` over one.

asyncio takes long to import, so only a program that has such code imports this.
"""

import asyncio
import contextlib
import os
import queue
import threading
from collections.abc import AsyncIterable, Awaitable, Callable, Generator
from typing import Any

from levada._errors import LoopEndedError
from levada._session import Session, this_thread

Done = Callable[[Any, BaseException | None], None]

# By depth. A function on one of these loops that blocks on another stream needs the next.
_own_loops: dict[int, asyncio.AbstractEventLoop] = {}
WATCHING = -1  # The depth of the loop that runs `_watch`, and no function.
_unfinished: dict[object, tuple[asyncio.AbstractEventLoop, Done]] = {}
_watchers: dict[str, object] = {}  # It has an entry while a `_watch` is to come.
for _each in (_own_loops, _unfinished, _watchers):
    os.register_at_fork(after_in_child=_each.clear)


def _serve(loop: asyncio.AbstractEventLoop, depth: int) -> None:
    this_thread.depth = depth + 1
    while True:
        # asyncio also raises these from the loop, but their task has them for the consumer.
        with contextlib.suppress(KeyboardInterrupt, SystemExit):
            loop.run_forever()


def _own_loop(depth: int) -> asyncio.AbstractEventLoop:
    if depth not in _own_loops:
        made = asyncio.new_event_loop()
        if _own_loops.setdefault(depth, made) is made:
            threading.Thread(target=_serve, args=(made, depth), name="levada", daemon=True).start()
        else:
            made.close()
    return _own_loops[depth]


def loop_for(session: Session | None) -> asyncio.AbstractEventLoop:
    """The loop of the consumer's `async for`, or else one of Levada's own."""
    loop = session.loop() if session else None
    if loop is not None and not loop.is_closed():
        return loop
    return _own_loop(session.depth if session else 0)


def _finish(call: object, result: object, failure: BaseException | None) -> None:
    if found := _unfinished.pop(call, None):
        found[1](result, failure)


def _watch() -> None:
    """A loop that closes tells nobody, and leaves its tasks as they are."""
    for call, (loop, _) in _unfinished.copy().items():
        if loop.is_closed():
            _finish(call, None, LoopEndedError())
    _watchers.clear()
    if _unfinished:
        _start_watching()


def _start_watching() -> None:
    if _watchers.setdefault("first", mine := object()) is mine:
        loop = _own_loop(WATCHING)
        loop.call_soon_threadsafe(loop.call_later, 0.1, _watch)


def spawn(
    loop: asyncio.AbstractEventLoop, work: Awaitable[Any], done: Done
) -> Callable[[], object]:
    """From any thread: awaits `work` on `loop`, and then calls `done`. Gives what cancels it."""
    call = object()
    tasks: list[asyncio.Future[Any]] = []

    def finish(task: asyncio.Future[Any]) -> None:
        failure = LoopEndedError() if task.cancelled() else task.exception()
        _finish(call, task.result() if failure is None else None, failure)

    def begin() -> None:
        try:
            tasks.append(asyncio.ensure_future(work, loop=loop))
            tasks[0].add_done_callback(finish)
        except ValueError as failure:  # It is a future of another loop.
            _finish(call, None, failure)

    def cancel() -> None:
        for task in tasks:
            task.cancel()

    _unfinished[call] = loop, done
    if loop not in _own_loops.copy().values():
        _start_watching()
    with contextlib.suppress(RuntimeError):  # The loop has closed, as the watch will find.
        loop.call_soon_threadsafe(begin)
    return lambda: loop.call_soon_threadsafe(cancel)


async def notified(subscribe: Callable[[Callable[[], object]], None]) -> None:
    """Waits until another thread calls the callback that `subscribe` gets."""
    loop = asyncio.get_running_loop()
    arrived = asyncio.Event()
    subscribe(lambda: loop.call_soon_threadsafe(arrived.set))
    await arrived.wait()


class AsyncElements:
    """An async iterable for a plain thread. One task runs it from start to end."""

    def __init__(self, elements: AsyncIterable[Any], session: Session | None) -> None:
        self._loop = loop_for(session)
        self._wanted: asyncio.Queue[bool] = asyncio.Queue()
        self._answers: queue.SimpleQueue[tuple[bool, Any]] = queue.SimpleQueue()
        self._is_interrupted = False
        self._cancel = spawn(
            self._loop, self._run(elements), lambda _, failure: self._answers.put((False, failure))
        )

    async def _run(self, elements: AsyncIterable[Any]) -> None:
        iterator = aiter(elements)
        try:
            while await self._wanted.get():
                self._answers.put((True, await anext(iterator)))
        except StopAsyncIteration:
            pass
        finally:
            if hasattr(iterator, "aclose"):
                await iterator.aclose()

    def _ask(self, wants_more: bool) -> tuple[bool, Any]:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._wanted.put_nowait, wants_more)
        return self._answers.get()

    def __iter__(self) -> Generator[Any, None, None]:
        is_element = True
        try:
            while True:
                is_element, value = self._ask(True)
                if not is_element:
                    break
                yield value
        finally:
            if is_element:
                self._ask(False)
        if value is not None and not (self._is_interrupted and isinstance(value, LoopEndedError)):
            raise value

    def _levada_interrupt(self) -> None:
        """Cancels the wait that the generator is in."""
        self._is_interrupted = True
        with contextlib.suppress(RuntimeError):
            self._cancel()
