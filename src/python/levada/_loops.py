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

from levada._errors import UsageError
from levada._session import Session, this_thread

Done = Callable[[Any, BaseException | None], None]

# By depth. A function on one of these loops that blocks on another stream needs the next.
_own_loops: dict[int, asyncio.AbstractEventLoop] = {}
os.register_at_fork(after_in_child=_own_loops.clear)


def _serve(loop: asyncio.AbstractEventLoop, depth: int) -> None:
    this_thread.depth = depth + 1
    while True:
        # asyncio also raises these from the loop, but their task has them for the consumer.
        with contextlib.suppress(KeyboardInterrupt, SystemExit):
            loop.run_forever()


def loop_for(session: Session | None) -> asyncio.AbstractEventLoop:
    """The loop of the consumer's `async for`, or else one of Levada's own."""
    loop = session.loop() if session else None
    if loop is not None and not loop.is_closed():
        return loop
    depth = session.depth if session else 0
    if depth not in _own_loops:
        made = asyncio.new_event_loop()
        if _own_loops.setdefault(depth, made) is made:
            threading.Thread(target=_serve, args=(made, depth), name="levada", daemon=True).start()
        else:
            made.close()
    return _own_loops[depth]


def spawn(
    loop: asyncio.AbstractEventLoop, work: Awaitable[Any], done: Done
) -> Callable[[], object]:
    """From any thread: awaits `work` on `loop`, and then calls `done`. Gives what cancels it."""
    tasks: list[asyncio.Future[Any]] = []

    def finish(task: asyncio.Future[Any]) -> None:
        if task.cancelled():
            done(None, UsageError("an async function was cancelled, as when its event loop ends"))
        elif (failure := task.exception()) is not None:
            done(None, failure)
        else:
            done(task.result(), None)

    def begin() -> None:
        try:
            tasks.append(asyncio.ensure_future(work, loop=loop))
            tasks[0].add_done_callback(finish)
        except ValueError as failure:  # It is a future of another loop.
            done(None, failure)

    def cancel() -> None:
        for task in tasks:
            task.cancel()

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
        except asyncio.CancelledError:
            if not self._is_interrupted:
                raise
        finally:
            if hasattr(iterator, "aclose"):
                await iterator.aclose()

    def _ask(self, wants_more: bool) -> tuple[bool, Any]:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._wanted.put_nowait, wants_more)
        while not (self._loop.is_closed() and self._answers.empty()):
            with contextlib.suppress(queue.Empty):
                return self._answers.get(timeout=0.1)
        return False, UsageError("an async generator's event loop was closed before its end")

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
        if value is not None:
            raise value

    def interrupt(self) -> None:
        """Cancels the wait that the generator is in."""
        self._is_interrupted = True
        with contextlib.suppress(RuntimeError):
            self._cancel()
