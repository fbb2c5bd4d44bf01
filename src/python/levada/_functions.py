"""Users' functions, generators and states as the native stages hold them."""

import contextlib
import copy
import struct
import weakref
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Iterator
from typing import Any

from levada import _native
from levada._arguments import function as check_function
from levada._arguments import text, wrong_type
from levada._errors import CheckpointError, UsageError
from levada._session import Session

END = object()


class State:
    """The state of `scan` or `generate`. It has the bytes in a checkpoint that C++ gives it."""

    def __init__(self, initial: Any) -> None:
        self._initial = copy.deepcopy(initial)

    def start(self, saved: bytes | None) -> Any:
        kind = type(self._initial)
        if saved is None:
            return copy.deepcopy(self._initial)
        try:
            if hasattr(kind, "load"):
                return kind.load(saved)
            if kind in (int, float):
                return struct.unpack("<q" if kind is int else "<d", saved)[0]
            if kind in (str, bytes):
                return saved if kind is bytes else saved.decode(errors="surrogateescape")
            return self._from_json(saved)
        except Exception as failure:
            raise CheckpointError(f"the state cannot be loaded: {failure}") from failure

    def save(self, state: Any) -> bytes:
        kind = type(self._initial)
        try:
            if hasattr(kind, "load"):
                saved = state.save()
            elif kind in (int, float):
                saved = struct.pack("<q" if kind is int else "<d", state)
            elif kind in (str, bytes):
                saved = state
                if not isinstance(state, kind):
                    raise TypeError(f"it must stay a {kind.__name__}")
            else:
                saved = self._to_json(state)
            return saved.encode(errors="surrogateescape") if isinstance(saved, str) else saved
        except Exception as failure:
            raise CheckpointError(f"the state cannot be saved: {failure}") from failure

    def _from_json(self, saved: bytes) -> Any:
        import json

        state = json.loads(saved)
        return tuple(state) if type(self._initial) is tuple else state

    def _to_json(self, state: object) -> bytes:
        import json

        saved = json.dumps(state).encode()
        if self._from_json(saved) != state:
            raise ValueError("JSON would change it; give its class the methods save and load")
        return saved


class Pass:
    """One pass of a generator, which runs and ends on the thread of `link`."""

    def __init__(self, link: _native.Link, elements: Iterable[Any], state: State | None) -> None:
        self._link = link
        self._inner = iter(elements)
        self.interrupt: Callable[[], None] = getattr(elements, "_levada_interrupt", lambda: None)
        self.iterator = _with_saved_states(self._inner, state) if state else self._inner

    def close(self) -> None:
        inner, self._inner = self._inner, iter(())
        if hasattr(inner, "close"):
            inner.close()

    def __del__(self) -> None:
        with contextlib.suppress(AttributeError):  # It has nothing to close.
            self.interrupt()
            self._link.post(self._inner.close)  # type: ignore[attr-defined]


def _with_saved_states(pairs: Iterator[Any], state: State) -> Iterator[tuple[bytes, Any]]:
    for pair in pairs:
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise wrong_type("what a generator with a state yields", "(state, element)", pair)
        yield state.save(pair[0]), pair[1]


def _input_of(link: _native.Link) -> Iterator[Any]:
    while (element := link.next_input(END)) is not END:
        yield element


class Token:
    """While a running stage has it, a `Function` keeps something alive."""


class Function:
    """A function and what goes with it. A `Reader` owns it, and the stages refer to it weakly."""

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        schema: str | None = None,
        sample: dict[str, list[Any]] | None = None,
        retry_if: Callable[[Exception], bool] | None = None,
        state: State | None = None,
    ) -> None:
        import inspect

        self.function = check_function("function", function)
        self.is_async = inspect.iscoroutinefunction(function)
        self.schema = None if schema is None else text("schema", schema)
        self.sample = sample or {}
        self.state = state
        self.kept: weakref.WeakKeyDictionary[Token, Any] = weakref.WeakKeyDictionary()
        self._retry_if = retry_if

    def may_retry(self, raised: BaseException) -> bool:
        if not isinstance(raised, Exception):
            return False
        return self._retry_if is None or bool(self._retry_if(raised))

    def adopt(self, reader: Any) -> tuple[_native.Chain, Token]:
        """Keeps a reader that the function has made."""
        if not isinstance(getattr(reader, "_chain", None), _native.Chain):
            raise wrong_type("the function's result", "a levada.Reader", reader)
        return reader._chain, self._keep(reader)

    def start(
        self, link: _native.Link, saved: bytes | None, has_input: bool, session: Session | None
    ) -> Token:
        """Starts a pass of the generator that the function gives."""
        arguments = [self.state.start(saved)] if self.state else []
        elements = self.function(*([_input_of(link)] if has_input else arguments))
        if not isinstance(elements, Iterable):
            if has_input or not isinstance(elements, AsyncIterable):
                raise wrong_type("the function's result", "a generator", elements)
            from levada._loops import AsyncElements

            elements = AsyncElements(elements, _awaiting(session))
        return self._keep(Pass(link, elements, self.state))

    def _keep(self, value: object) -> Token:
        token = Token()
        self.kept[token] = value
        return token


def _awaiting(session: Session | None) -> Session | None:
    if session and session.loop():
        session.has_awaited = True
    return session


def await_on_loop(
    work: Awaitable[Any], session: Session | None, done: _native.Completion
) -> Callable[[], object]:
    from levada._loops import loop_for, spawn

    return spawn(loop_for(_awaiting(session)), work, done)


def seed_for(function: Callable[..., Any], seed: int | None) -> int | None:
    """None if it takes no random numbers. It does if it needs a second argument, or has a seed."""
    import inspect

    if seed is not None:
        return seed
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # Many built-in functions have no signature.
        return None
    positional = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    needed = sum(each.kind in positional and each.default is each.empty for each in parameters)
    return 0 if needed == 2 else None


def stepping(step: Callable[[list[Any]], Any], until: Callable[[Any], Any]) -> Callable[..., Any]:
    """One step of `loop`. It gives each element's successor, and whether that leaves."""

    def judge(count: int, successors: Iterable[Any]) -> list[tuple[Any, Any]]:
        judged = [(each, until(each)) for each in successors]
        if len(judged) != count:
            raise UsageError(f"loop's step must give {count} elements, but gave {len(judged)}")
        return judged

    async def judge_later(count: int, stepped: Awaitable[Any]) -> list[tuple[Any, Any]]:
        return judge(count, await stepped)

    def step_all(elements: list[Any]) -> object:
        count, stepped = len(elements), step(elements)
        return (
            judge_later(count, stepped) if isinstance(stepped, Awaitable) else judge(count, stepped)
        )

    return step_all
