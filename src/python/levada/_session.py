"""What a stream's functions need to know of its consumer."""

import threading
from collections.abc import Callable
from typing import Any

# `depth` counts the event loops of Levada's own that are blocked if this thread is.
this_thread = threading.local()


def is_daemon_thread() -> bool:
    return threading.current_thread().daemon


def no_loop() -> None:
    return None


class Session:
    """Running stages hold it where the collector cannot see, so it keeps nothing alive."""

    __slots__ = ("depth", "has_awaited", "loop")

    def __init__(self) -> None:
        self.depth: int = getattr(this_thread, "depth", 0)
        self.has_awaited = False
        # A weak reference to the event loop of the consumer's `async for`.
        self.loop: Callable[[], Any] = no_loop
