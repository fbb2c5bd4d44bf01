"""The options of readers and writers, as the native catalog of formats describes them."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from levada import _arguments as check
from levada import _native
from levada._errors import ArgumentTypeError

F = TypeVar("F", bound=Callable[..., Any])


def _options_of(function_name: str) -> list[tuple[str, str, str]]:
    verb, _, format_name = function_name.partition("_")
    return _native.options_of(format_name, verb == "write")


def with_options_in_help(function: F) -> F:
    """Adds a line for each option to the docstring of `read_NAME` or `write_NAME`."""
    if function.__doc__:
        lines = [f"{name}: {words}" for name, _, words in _options_of(function.__name__)]
        if function.__name__.startswith("write"):
            lines.append("epoch, memory_limit: As in Reader.open")
        function.__doc__ = "\n        ".join(
            [function.__doc__.rstrip() + "\n\n    Options:", *lines]
        )
    return function


def _setting(name: str, kind: str, value: Any) -> object:
    if name == "http_headers" and isinstance(value, Mapping):
        value = [f"{header}: {content}" for header, content in value.items()]
    if name in ("partition_by", "separate_lists") and kind == "text":
        value = ",".join(check.texts(name, value))
    if kind == "count_or_all" and value == "all":
        return _native.everything
    checks = {"flag": check.flag, "text": check.text, "texts": check.texts}
    return checks.get(kind, check.count)(name, value)


def settings_for(function_name: str, options: Mapping[str, object]) -> dict[str, object]:
    """`options`, checked. One that is None keeps its default."""
    kinds = {name: kind for name, kind, _ in _options_of(function_name)}
    for name in options:
        if name not in kinds:
            import difflib

            near = difflib.get_close_matches(name, kinds, 1)
            advice = f"did you mean {near[0]}?" if near else f"it has {', '.join(kinds)}"
            raise ArgumentTypeError(f"{function_name} has no option {name}; {advice}")
    return {
        name: _setting(name, kinds[name], value)
        for name, value in options.items()
        if value is not None
    }
