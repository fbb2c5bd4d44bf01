"""The options of readers and writers, as their ops declare them."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from levada import _arguments as check
from levada import _native
from levada._errors import ArgumentTypeError
from levada._storage import remote_storage

F = TypeVar("F", bound=Callable[..., Any])

# Python has these attributes of the ops in other forms.
OF_PATHS = ("paths", "shard_files", "rank", "world", "path", "epoch")
OF_STORAGE = tuple(name for name in remote_storage.__annotations__ if name != "return")


@functools.cache
def options_of(function_name: str) -> list[tuple[str, str, str]]:
    """Each one's name, type and help."""
    return [
        (name, kind, words)
        for name, kind, _, words in _native.attributes_of(function_name)
        if name not in OF_PATHS + OF_STORAGE
    ]


def with_options_in_help(function: F) -> F:
    """Adds a line for each option to the docstring of `read_NAME` or `write_NAME`."""
    if function.__doc__:
        lines = [f"{name}: {words}" for name, _, words in options_of(function.__name__)]
        if function.__name__.startswith("write"):
            lines += ["memory_limit: As in Reader.open", "on: A storage, from remote_storage"]
        function.__doc__ = "\n        ".join(
            [function.__doc__.rstrip() + "\n\n    Options:", *lines]
        )
    return function


def _setting(name: str, kind: str, value: Any) -> object:
    if name in ("partition_by", "separate_lists") and kind == "text":
        value = ",".join(check.texts(name, value))
    if kind == "count_or_all" and value == "all":
        return _native.everything
    checks = {"flag": check.flag, "text": check.text, "schema": check.text, "texts": check.texts}
    return checks.get(kind, check.count)(name, value)


def settings_for(function_name: str, options: Mapping[str, object]) -> dict[str, object]:
    """`options`, checked. One that is None keeps its default."""
    kinds = {name: kind for name, kind, _ in options_of(function_name)}
    for name in options:
        if name in OF_STORAGE:
            use = "on=storage" if function_name.startswith("write") else "paths(...).on(storage)"
            raise ArgumentTypeError(
                f"{name} is an option of remote_storage; give it to that, and use {use}"
            )
        if name not in kinds:
            import difflib

            near = difflib.get_close_matches(name, kinds, 1)
            advice = f"did you mean {near[0]}?" if near else f"it has {', '.join(kinds)}"
            if name in ("on", "storage", "storage_options") and function_name.startswith("read"):
                advice = "use paths(...).on(levada.remote_storage(...))"
            raise ArgumentTypeError(f"{function_name} has no option {name}; {advice}")
    return {
        name: _setting(name, kinds[name], value)
        for name, value in options.items()
        if value is not None
    }
