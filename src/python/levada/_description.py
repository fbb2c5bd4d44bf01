"""How objects are shown and pickled: by their fields, or by the call which made them."""

import functools
import re
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from levada._arguments import brief

P = ParamSpec("P")
D = TypeVar("D", bound="Described")
Call = tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]


class Fields:
    """A result whose annotations are its fields. It is no tuple, so that it can get more of them."""

    def __init__(self, *values: object) -> None:
        vars(self).update(zip(type(self).__annotations__, values, strict=True))

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in vars(self).items() if name[0] != "_")
        return f"{type(self).__name__}({', '.join(shown)})"


class Described:
    """What a function with `@described` gives."""

    _call: Call | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        if self._call is None:
            raise TypeError(f"cannot pickle {self!r}")
        return _replay, self._call

    def __repr__(self) -> str:
        calls, each = [], self
        while each._call is not None:
            function, arguments, keywords = each._call
            is_method = "." in function.__qualname__
            shown = [_show(value) for value in arguments[is_method:]]
            shown += [f"{name}={_show(value)}" for name, value in keywords.items()]
            calls.append(f"{function.__name__}({', '.join(shown)})")
            if not is_method:
                return ".".join(["levada", *reversed(calls)])
            each = arguments[0]
        return ".".join([f"<levada.{type(each).__name__}>", *reversed(calls)])


def _replay(function: Callable[..., D], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> D:
    return function(*arguments, **keywords)


def _show(value: Any) -> str:
    if isinstance(value, (list, tuple)) and value and isinstance(value[0], (Described, str)):
        shown = [*map(_show, value[:6]), *(["..."] if len(value) > 6 else [])]
        return f"[{', '.join(shown)}]"
    if isinstance(value, str) and value.lower().startswith(("http://", "https://")):
        return repr(re.sub(r"(?<=//)[^/]*@|\?.*", "", value))  # These parts may be credentials.
    if isinstance(value, Described) or (isinstance(value, str) and len(value) <= 200):
        return repr(value)
    if hasattr(value, "__fspath__"):
        return repr(value.__fspath__())
    return str(value.__name__) if callable(value) and hasattr(value, "__name__") else brief(value)


def _kept(value: Any) -> Any:
    """A copy of what the caller may change or use up."""
    if type(value) in (list, dict):
        return value.copy()
    return value


def described(make: Callable[P, D]) -> Callable[P, D]:
    @functools.wraps(make)
    def remembering(*arguments: P.args, **keywords: P.kwargs) -> D:
        kept = tuple(map(_kept, arguments)), {name: _kept(each) for name, each in keywords.items()}
        made = make(*kept[0], **kept[1])
        made._call = (remembering, *kept)
        return made

    return remembering
