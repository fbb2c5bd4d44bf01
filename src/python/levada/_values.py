"""The conversions of values that are easier to write in Python. The native module calls them."""

import datetime
import operator
from collections.abc import Iterable, Mapping, Set, Sized
from typing import Any

from levada import _native
from levada._arguments import wrong_type
from levada._errors import ArgumentTypeError, DataError, UsageError

Record = dict[str, Any]


class JsonText(str):
    """The text of one JSON value: an entry of a column of the type `json`.

    >>> levada.Batch([{"tool": levada.JsonText('{"name": "search"}')}]).schema
    'tool: json'
    """

    __slots__ = ()


def as_dict(value: Any) -> Record:
    return dict(value)


def as_element(value: Any, may_be_batch: bool) -> object:
    """A dict for a mapping, a batch for an Arrow table, and otherwise `value` itself."""
    if isinstance(value, Mapping):
        return value if type(value) is dict else dict(value)
    if isinstance(value, bytearray):
        return bytes(value)
    is_table = may_be_batch and (hasattr(type(value), "columns") or hasattr(value, "schema"))
    if is_table and not isinstance(value, _native.Batch):
        if hasattr(value, "__arrow_c_array__"):
            return _native.import_batch(*value.__arrow_c_array__())
        if hasattr(value, "__arrow_c_stream__"):
            return _native.import_table(value.__arrow_c_stream__())
    return value


def is_sequence(value: object) -> bool:
    return (
        isinstance(value, Sized)
        and not isinstance(value, (str, bytes, bytearray, Mapping, Set))
        and getattr(value, "ndim", 1) != 0
    )


def holds_columns(values: Record) -> bool:
    """Whether a dict that a function has made of a batch is a batch again."""
    return bool(values) and all(map(is_sequence, values.values()))


def entries_of(column: Any) -> list[Any]:
    if not is_sequence(column):
        raise wrong_type("a column", "a list or an array", column)
    if hasattr(column, "to_pylist"):
        return list(column.to_pylist())
    # A masked array has None for its masked entries only as a list.
    return list(column.tolist() if type(column).__name__ == "MaskedArray" else column)


def parts_of(group: Any) -> object:
    """A batch, or a list of the elements that `flat_map` or `unbatch` is to give."""
    known = as_element(group, True)
    if isinstance(known, _native.Batch):
        return known
    if isinstance(known, dict) and holds_columns(known):
        return _native.Batch(known)
    if hasattr(known, "_chain"):
        raise UsageError("for a function that gives readers, use flat_map(function, readers=True)")
    if not isinstance(known, Iterable) or isinstance(known, (str, bytes, dict)):
        raise wrong_type("what flat_map or unbatch divides", "a batch or an iterable", group)
    return list(known)


def locate(where: Any, size: int) -> int | tuple[int, int]:
    """An index, or the first and the count of a slice."""
    if isinstance(where, slice):
        first, end, step = where.indices(size)
        if step != 1:
            raise UsageError(f"a slice's step must be 1, but is {step}")
        return min(first, size), max(end - first, 0)
    index = operator.index(where)
    if not -size <= index < size:
        raise IndexError(f"the index must be within {size} records, but is {index}")
    return index % size


def finish_array(values: Any, type_name: str, dtype: Any, copy: bool | None) -> Any:
    """`Column.__array__`, given the numbers as an array or other entries as a list."""
    import numpy

    is_shared = not isinstance(values, list) and not type_name.startswith("date")
    if isinstance(values, list):
        values = numpy.fromiter(values, object, len(values))
    elif type_name.startswith("date"):
        values = values.astype("datetime64[D]")
    elif type_name.startswith("timestamp"):
        unit = type_name.partition("[")[2].replace(",", "]").partition("]")[0]
        values = values.view(f"datetime64[{unit if unit in ('s', 'ms', 'ns') else 'us'}]")
    converted = values.astype(values.dtype if dtype is None else dtype, copy=bool(copy))
    if copy is False and (converted is not values or not is_shared):
        raise UsageError(f"a column of {type_name} cannot be such an array without a copy")
    return converted


def reduce_batch(batch: _native.Batch) -> tuple[object, ...]:
    columns = {name: batch[name] for name in batch.keys()}
    types = {
        name: None if each.type.startswith("object") else each.type
        for name, each in columns.items()
    }
    return _batch_of, ({name: (each.to_pylist(), types[name]) for name, each in columns.items()},)


def _batch_of(columns: dict[str, tuple[list[Any], str | None]]) -> _native.Batch:
    return _native.Batch(
        {name: _native.Column(values, type=kind) for name, (values, kind) in columns.items()}
    )


def canonical(key: Any) -> object:
    """A value with one `repr` for all keys that are equal."""
    if isinstance(key, float):
        return int(key) if key.is_integer() else float(key)
    if isinstance(key, datetime.datetime) and key.utcoffset() is not None:
        return key.astimezone(datetime.timezone.utc)
    if isinstance(key, (int, bytes)):
        return int(key) if isinstance(key, int) else bytes(key)
    if isinstance(key, str):
        return str.__str__(key)
    if key is None or isinstance(key, datetime.date):
        return key
    if isinstance(key, Mapping):
        return tuple(sorted(repr(canonical(pair)) for pair in key.items()))
    if isinstance(key, (list, tuple)):
        return [canonical(each) for each in key]
    if type(key).__name__ in ("datetime64", "timedelta64"):
        return key
    if hasattr(key, "tolist"):
        return canonical(key.tolist())
    raise wrong_type("distinct's key", "a number, text, a date, or a list or dict of those", key)


def key_bytes(key: object) -> str:
    return ascii(canonical(key))


def is_exact_as_text(value: object) -> bool:
    return type(value).__module__.lstrip("_").partition(".")[0] in ("decimal", "uuid", "pathlib")


def as_json(name: str, value: object) -> JsonText:
    import json

    def plain(each: Any) -> object:
        if isinstance(each, JsonText):
            return json.loads(each)
        if isinstance(each, Mapping):
            return {key: plain(inner) for key, inner in each.items()}
        if isinstance(each, (list, tuple)):
            return [plain(inner) for inner in each]
        if type(each).__name__ in ("NaTType", "NAType"):
            return None
        if isinstance(each, datetime.date):
            return each.isoformat()
        if is_exact_as_text(each) or type(each).__name__ == "datetime64":
            return str(each)
        return plain(each.tolist()) if hasattr(each, "tolist") else each

    try:
        return JsonText(json.dumps(plain(value), ensure_ascii=False, allow_nan=False))
    except (TypeError, ValueError, RecursionError) as failure:
        raise DataError(f"column {name!r} cannot be written, even as JSON: {failure}") from None


def objects_as_json(record: Record) -> Record:
    """The record that a writer gets, with text or JSON for what no other column can hold."""
    for name, value in record.items():
        if is_exact_as_text(value):
            record[name] = str(value)
        elif _native.Column([value]).type.startswith("object"):
            record[name] = as_json(name, value)
    return record


def refuse_as_one_value(*_: object) -> None:
    raise ArgumentTypeError(
        "a Column holds the values of a whole batch; to work on one record at a time, put unbatch "
        "before the function, and for an array use numpy.asarray"
    )
