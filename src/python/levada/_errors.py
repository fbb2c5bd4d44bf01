"""The exceptions that Levada raises."""

import errno


class Error(Exception):
    """The base of every error that Levada raises. Your functions' exceptions stay as they are.

    >>> issubclass(levada.DataError, levada.Error)
    True
    """


class UsageError(Error, ValueError):
    """A bad argument, or a call at the wrong time.

    >>> levada.range(3).batch(0)
    Traceback (most recent call last):
    levada.UsageError: batch's size must be at least 1, but is 0
    """


class DataError(Error, ValueError):
    """Input that is malformed, or that does not fit its schema or a limit.

    Raise it in your own function, and `skip_errors(only_data_errors=True)` drops that element.

    >>> list(levada.read_csv(levada.in_memory("id\\nseven"), "id: int64"))
    Traceback (most recent call last):
    levada.DataError: memory:2 ...
    """


class ProgramError(DataError):
    """A program that cannot be loaded or compiled, or one of whose ops has failed.

    >>> levada.Program("[]")
    Traceback (most recent call last):
    levada.ProgramError: ...
    """


class IoError(Error, OSError):
    """A failure that the operating system or a server reported. It has `errno`.

    For a missing or a forbidden file, it is also a `FileNotFoundError` or a `PermissionError`.

    >>> try:
    ...     levada.read_csv("missing.csv")
    ... except levada.IoError as failure:
    ...     print(failure.errno)
    2
    """

    def __str__(self) -> str:
        return self.strerror or super().__str__()


class CheckpointError(Error):
    """A checkpoint that cannot be taken, read or resumed.

    >>> levada.range(5).open(checkpoint=levada.range(4).open().checkpoint())
    Traceback (most recent call last):
    levada.CheckpointError: ...
    """


class MemoryLimitError(Error):
    """A buffer that cannot shrink has outgrown its stream's memory limit.

    >>> list(levada.range(10**6).shuffle(10**6).open(memory_limit=10**6))
    Traceback (most recent call last):
    levada.MemoryLimitError: ...
    """


class DeviceError(Error):
    """There is no CUDA driver or no such device, or a call of CUDA failed.

    >>> list(levada.from_([{"id": 1}]).batch(1).to_device(device=999))
    Traceback (most recent call last):
    levada.DeviceError: ...
    """


class ArgumentTypeError(UsageError, TypeError):
    """An argument of the wrong type."""


class MissingColumnError(UsageError, KeyError):
    """A name that a batch does not have."""

    __str__ = UsageError.__str__


class MissingFileError(IoError, FileNotFoundError):
    """A file that is not there."""


class ForbiddenFileError(IoError, PermissionError):
    """A file that the process may not use."""


class LoopEndedError(UsageError):
    """An async function did not finish, for a reason that says nothing about its element."""

    def __init__(
        self, message: str = "an async function was cancelled, or its event loop has ended"
    ) -> None:
        super().__init__(message)


def raise_loop_ended() -> None:
    raise LoopEndedError


def io_error(code: int, message: str) -> IoError:
    kinds = {
        errno.ENOENT: MissingFileError,
        errno.EACCES: ForbiddenFileError,
        errno.EPERM: ForbiddenFileError,
    }
    return kinds.get(code, IoError)(code, message)


def raise_missing_column(name: str, columns: str) -> None:
    raise MissingColumnError(f"the batch has no column {name!r}, but {columns}")


def as_failure(raised: BaseException) -> BaseException:
    """A function's exception as the consumer is to get it."""
    if not isinstance(raised, (StopIteration, StopAsyncIteration)):
        return raised
    # As itself, it would end the consumer's loop in silence.
    failure = RuntimeError(f"a stage's function raised {type(raised).__name__}")
    failure.__cause__ = raised
    return failure


def describe_failure(raised: BaseException) -> str:
    try:
        text = f"{type(raised).__name__}: {raised}"
    except Exception:
        text = type(raised).__name__
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")


def is_fatal(raised: BaseException) -> bool:
    """Whether it says nothing about the element, so that `skip_errors` must not drop it."""
    fatal = (MemoryError, MemoryLimitError, CheckpointError, LoopEndedError)
    return not isinstance(raised, Exception) or isinstance(raised, fatal)
