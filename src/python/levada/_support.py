"""The names that the native module looks up."""

# ruff: noqa: F401
from levada._arguments import brief, count
from levada._errors import (
    CheckpointError,
    DataError,
    DeviceError,
    Error,
    MemoryLimitError,
    ProgramError,
    UsageError,
    as_failure,
    describe_failure,
    io_error,
    is_fatal,
    raise_loop_ended,
    raise_missing_column,
)
from levada._functions import await_on_loop
from levada._session import is_daemon_thread
from levada._values import (
    JsonText,
    as_dict,
    as_element,
    as_json,
    entries_of,
    finish_array,
    holds_columns,
    key_bytes,
    locate,
    parts_of,
    reduce_batch,
    refuse_as_one_value,
)
