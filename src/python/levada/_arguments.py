"""Checks of arguments, with messages that name them."""

import operator
import os
import reprlib
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from typing import Any, TypeVar

from levada import _native
from levada._errors import ArgumentTypeError, UsageError

Seconds = float | timedelta
Path = str | os.PathLike[str]
Names = str | Sequence[str]
F = TypeVar("F", bound=Callable[..., Any])


def brief(value: object) -> str:
    """A short text for any value."""
    shown = reprlib.repr(value) if not hasattr(value, "columns") else f"a {type(value).__name__}"
    return shown.encode(errors="backslashreplace").decode()


def wrong_type(name: str, wanted: str, value: object) -> ArgumentTypeError:
    return ArgumentTypeError(f"{name} must be {wanted}, but is {brief(value)}")


def integer(name: str, value: Any, lowest: int = -(2**63), end: int = 2**63) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise wrong_type(name, "an integer", value)
    number = operator.index(value)
    if not lowest <= number < end:
        limit = f"at least {lowest}" if number < lowest else f"less than {end}"
        raise UsageError(f"{name} must be {limit}, but is {number}")
    return number


def count(name: str, value: object) -> int:
    return integer(name, value, 0, 2**64 - 1)


def count_or_none(name: str, value: object) -> int | None:
    return None if value is None else count(name, value)


def counts(name: str, value: Any) -> list[int]:
    values = value if isinstance(value, Iterable) else [value]
    return [integer(name, each, 0) for each in values]


def flag(name: str, value: object) -> bool:
    if value not in (True, False):
        raise wrong_type(name, "True or False", value)
    return bool(value)


def number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not hasattr(value, "__float__"):
        raise wrong_type(name, "a number", value)
    return float(value)


def seconds(name: str, value: object) -> float:
    time = value.total_seconds() if isinstance(value, timedelta) else number(name, value)
    if not time >= 0:
        raise UsageError(f"{name} must be at least 0 seconds, but is {time}")
    return time


def text(name: str, value: object) -> str:
    if isinstance(value, os.PathLike):
        value = os.fsdecode(value)
    if not isinstance(value, str):
        raise wrong_type(name, "a str", value)
    return value


def texts(name: str, value: object) -> list[str]:
    many = isinstance(value, Iterable) and not isinstance(value, (str, bytes))
    return [text(name, each) for each in (value if many else [value])]  # type: ignore[attr-defined]


def choice(name: str, value: object, choices: Sequence[str]) -> int:
    if value not in choices:
        raise UsageError(f"{name} must be one of {', '.join(choices)}, but is {brief(value)}")
    return choices.index(value)


def function(name: str, value: F) -> F:
    if not callable(value):
        raise wrong_type(name, "a function", value)
    return value


def place(rank: object, world: object) -> tuple[int, int]:
    """The given rank and world, or else the launcher's."""
    if rank is None and world is None:
        return _native.rank_from_environment()
    if rank is None or world is None:
        raise UsageError("rank and world must be given together, but one is missing")
    return count("rank", rank), count("world", world)
