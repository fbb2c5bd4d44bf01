"""The names that the native module looks up."""

from levada import _errors as errors
from levada._arguments import brief, count
from levada._errors import as_failure, describe_failure, is_fatal
from levada._functions import await_on_loop
from levada._session import is_daemon_thread
from levada._values import (
    Json,
    as_dict,
    as_element,
    entries_of,
    finish_array,
    holds_columns,
    key_bytes,
    locate,
    parts_of,
    reduce_batch,
)

__all__ = [
    "Json",
    "as_dict",
    "as_element",
    "as_failure",
    "await_on_loop",
    "brief",
    "count",
    "describe_failure",
    "entries_of",
    "errors",
    "finish_array",
    "holds_columns",
    "is_daemon_thread",
    "is_fatal",
    "key_bytes",
    "locate",
    "parts_of",
    "reduce_batch",
]
