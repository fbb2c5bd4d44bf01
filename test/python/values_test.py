"""Python's values as records and columns, and back."""

import collections
import datetime
import decimal
import gc
import pickle
import random
import weakref

import numpy
import pytest

import levada

UTC = datetime.timezone.utc


def same(row):
    return row


def batch_of(rows, **options):
    return next(iter(levada.range(len(rows)).map(rows.__getitem__, **options).batch(len(rows))))


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        (True, "bool"),
        (-(2**63), "int64"),
        (2**64 - 1, "uint64"),
        (0.1, "float64"),
        ("", "text"),
        ("é\0\udcff", "text"),
        (b"\0\xff", "bytes"),
        (levada.JsonText("[1]"), "json"),
        (datetime.date(1, 1, 1), "date"),
        (datetime.datetime(1969, 12, 31, 23, 59, 59, 1), "timestamp[us]"),
        (datetime.datetime(9999, 12, 31, tzinfo=UTC), "timestamp[us,utc]"),
        (numpy.datetime64(1, "ns"), "timestamp[ns]"),
        (numpy.datetime64("12000-01-01"), "date"),
        (numpy.float32(0.5), "float32"),
        (numpy.uint8(7), "uint8"),
        ([1, None, 3], "int64[]"),
        ([1, 2.5], "float64[]"),
        ([[], None, ["a"]], "text[][]"),
        (2**64, "object"),
        ([1, "a"], "object"),
        ([1, [2]], "object"),
        ([1, True], "object"),
        ({"nested": 1}, "object"),
        (decimal.Decimal("0.1"), "object"),
        (numpy.timedelta64(3, "s"), "object"),
    ],
    ids=ascii,
)
def test_a_value_comes_back_equal(value, kind):
    reader = levada.from_([{"x": value}]).map(same).map(same)
    assert list(reader) == [{"x": value}]
    (batch,) = reader.batch(1)
    assert batch["x"].type.startswith(kind)
    assert batch.to_pylist() == [{"x": value}]


@pytest.mark.parametrize("kind", ["bool", "uint8", "int16", "uint64", "float16", "float32"])
@pytest.mark.parametrize("shape", [(3,), (2, 3), (0,), (2, 0)])
def test_an_array_keeps_its_type_and_shape(kind, shape):
    array = numpy.arange(numpy.prod(shape)).reshape(shape).astype(kind)
    (row,) = levada.from_([{"x": array}]).map(same)
    stacked = numpy.asarray(batch_of([{"x": array}] * 2)["x"])
    for got, wanted in ((row["x"], array), (stacked, numpy.stack([array] * 2))):
        assert (got.shape, got.dtype, got.tolist()) == (wanted.shape, wanted.dtype, wanted.tolist())


def test_arrays_in_any_memory_order_or_with_a_mask_lose_nothing():
    square = numpy.arange(9).reshape(3, 3)
    masked = numpy.ma.array([1, 2], mask=[False, True])
    row = {"t": square.T, "r": square[::-1, ::2], "b": square.astype(">i4"), "m": masked}
    (back,) = levada.from_([row])
    assert {name: each.tolist() for name, each in back.items()} == {
        name: each.tolist() for name, each in row.items()
    }
    assert levada.Batch({"m": masked}).to_pylist() == [{"m": 1}, {"m": None}]


def test_other_elements_are_the_very_objects():
    things = [object(), (1, {"a": 2}), [3], {4: 5}, 0.5, None, numpy.zeros(2)]
    assert all(
        a is b for a, b in zip(levada.from_(things).map(same).prefetch(), things, strict=True)
    )
    assert list(levada.from_(things[:2]).batch(2)) == [things[:2]]


def test_a_mapping_is_a_record_in_its_own_order():
    ordered = collections.OrderedDict(a=1, b=2)
    ordered.move_to_end("a")
    assert batch_of([ordered, collections.UserDict(b=3, a=4)]).schema == "b: int64, a: int64"


def test_a_list_that_holds_itself_is_an_object():
    endless: list = []
    endless.append(endless)
    assert next(iter(levada.from_([{"x": endless}])))["x"] is endless


def test_a_column_that_keeps_its_name_keeps_its_type():
    schema = "a: uint8, b: float32, c: int16[], d: timestamp[ms,utc], e: json, f: int32"
    text = '{"a": 1, "b": 0.5, "c": [], "d": "2020-01-01T00:00:00Z", "e": {"x": 1}}'
    rows = levada.read_jsonl(levada.in_memory(text), schema)
    assert list(rows.map(same).batch(1)) == list(rows.batch(1))
    (changed,) = rows.map(
        lambda row: {**row, "a": row["a"] / 2, "b": 0.1, "e": row["e"] + "!"}
    ).batch(1)
    assert [changed[name].type for name in "abe"] == ["float64", "float32", "text"]
    with pytest.raises(levada.DataError, match='"a".*256.*schema='):
        list(rows.map(lambda row: {"a": 256}))
    with pytest.raises(levada.DataError, match='"b" is float32'):
        list(rows.map(lambda row: {"b": 1e300}))
    assert next(iter(rows.map(lambda row: {"a": 256}, schema="a: int16"))) == {"a": 256}


def test_a_schema_converts_defaults_and_refuses():
    batch = batch_of([{"a": numpy.arange(2), "more": "x"}], schema="a: float32[], b: int8 = 3")
    assert batch.to_pylist() == [{"a": [0.0, 1.0], "more": "x", "b": 3}]
    for schema, value in [
        ("a: int8", "1"),
        ("a: int8", 1.5),
        ("a: int8[2]", [1]),
        ("a: json", "{"),
        ("a: text", b""),
        ("a: int8 required", None),
        ("a: int8[2]", numpy.zeros(3)),
    ]:
        with pytest.raises(levada.DataError):
            batch_of([{"a": value}], schema=schema)


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([None, 1], "int64"),
        ([1, 2.5, None], "float64"),
        ([[], ["a"], None], "text[]"),
        ([[[]], [[1.5]], []], "float64[][]"),
        ([None, None], "text"),
        ([None, {"a": 1}], "object"),
        ([numpy.ones(1, "int32"), numpy.ones(2, "int32"), [], None], "int32[]"),
        ([numpy.ones(2, "int32"), []], "int32[]"),
        ([numpy.ones(2, "int32"), [5]], "int64[]"),
    ],
    ids=ascii,
)
def test_a_batch_finds_the_type_that_holds_all_its_records(values, kind):
    wanted = [each.tolist() if isinstance(each, numpy.ndarray) else each for each in values]
    for batch in (batch_of([{"x": each} for each in values]), levada.Batch({"x": values})):
        assert batch["x"].type.startswith(kind)
        assert batch["x"].to_pylist() == wanted


def test_records_that_fit_no_one_type_are_an_error():
    for rows in (
        [{"x": 1}, {"x": "a"}],
        [{"x": 1}, {"y": 1}],
        [{"x": 2**60 + 1}, {"x": 0.5}],
        [{"x": 1}, {"x": []}],
    ):
        with pytest.raises(levada.DataError, match='"x"'):
            batch_of(rows)


def test_random_nested_values_survive_records_and_batches():
    numbers = random.Random(1)
    leaves = [
        lambda: numbers.randrange(-9, 9),
        numbers.random,
        lambda: "é" * numbers.randrange(3),
        lambda: numbers.random() < 0.5,
    ]

    def make(leaf, depth):
        if numbers.random() < 0.2:
            return None
        return [make(leaf, depth - 1) for _ in range(numbers.randrange(3))] if depth else leaf()

    for _ in range(300):
        kinds = {name: (numbers.choice(leaves), numbers.randrange(4)) for name in "abc"}
        rows = [
            {name: make(*kind) for name, kind in kinds.items()}
            for _ in range(numbers.randrange(1, 6))
        ]
        batch = batch_of(rows)
        assert batch.to_pylist() == list(batch) == rows
        assert list(levada.from_([batch]).unbatch().map(same)) == rows
        assert (
            levada.Batch({name: [row[name] for row in rows] for name in kinds}).to_pylist() == rows
        )
        assert pickle.loads(pickle.dumps(batch)) == batch


def test_every_view_shares_the_memory_and_keeps_it_alive():
    (batch,) = levada.read_csv(levada.in_memory("x\n1\n2\n3")).batch(3)
    views = [
        numpy.asarray(batch["x"]),
        numpy.from_dlpack(batch["x"]),
        numpy.asarray(memoryview(batch["x"])),
    ]
    assert len({each.ctypes.data for each in views}) == 1
    assert numpy.array(batch["x"]).ctypes.data != views[0].ctypes.data
    del batch
    gc.collect()
    list(levada.read_csv(levada.in_memory("x\n7\n8\n9")).repeat(100).batch(3))
    assert [each.tolist() for each in views] == [[1, 2, 3]] * 3


def test_ragged_columns_give_values_and_offsets_on_each_level():
    batch = levada.Batch({"x": [[[1], []], [], [[2, 3]]], "s": ["ab", "", "é"]})[0:3]
    assert list(batch["x"].offsets) == [0, 2, 2, 3]
    assert list(batch["x"].values.offsets) == [0, 1, 1, 3]
    assert numpy.asarray(batch["x"].values.values).tolist() == [1, 2, 3]
    assert list(batch[2:]["x"].offsets) == [0, 1]
    assert (bytes(batch["s"].values), list(batch["s"].offsets)) == ("abé".encode(), [0, 2, 2, 4])
    assert numpy.asarray(batch["s"]).tolist() == ["ab", "", "é"]
    with pytest.raises(levada.DataError):
        levada.Column([1, 2], offsets=[0, 3])


def test_no_array_hides_a_null_or_the_ends_of_lists():
    batch = levada.Batch({"n": [1, None], "l": [[1], [2, 3]], "e": [[[1, 2]], [[3, 4]]]})
    for convert in (numpy.asarray, numpy.from_dlpack):
        with pytest.raises(levada.UsageError, match="fill_null"):
            convert(batch["n"])
        with pytest.raises(levada.UsageError, match="offsets"):
            convert(batch["l"])
        assert convert(batch["e"]).tolist() == [[[1, 2]], [[3, 4]]]
    assert (list(batch["n"].values), list(batch["n"].nulls)) == ([1, 0], [False, True])
    assert numpy.asarray(batch[:1]["n"]).tolist() == [1]


def test_times_are_numpys_times():
    batch = levada.Batch(
        {"d": [datetime.date(2020, 1, 2)], "t": [datetime.datetime(2020, 1, 2, 3)]},
        "t: timestamp[ms]",
    )
    assert str(numpy.asarray(batch["d"])[0]) == "2020-01-02"
    assert str(numpy.asarray(batch["t"])[0]) == "2020-01-02T03:00:00.000"


def test_a_batch_is_indexed_by_name_number_and_slice():
    batch = levada.Batch({"x": numpy.arange(4), "y": list("abcd")})
    assert (batch[-1], len(batch[1:3]), "x" in batch, "z" in batch) == (
        {"x": 3, "y": "d"},
        2,
        True,
        False,
    )
    assert levada.Batch(dict(batch)) == batch
    with pytest.raises(KeyError, match="x: int64"):
        batch["z"]
    with pytest.raises(IndexError):
        batch[4]
    with pytest.raises(levada.Error):
        levada.Batch({"x": [1], "y": [1, 2]})


def test_a_function_of_a_batch_gives_a_batch_or_a_record():
    batches = levada.from_([{"x": n} for n in range(4)]).batch(2)
    doubled = batches.map(lambda batch: {**batch, "y": 2 * numpy.asarray(batch["x"])})
    assert list(doubled.unbatch()) == [{"x": n, "y": 2 * n} for n in range(4)]
    assert list(batches.map(lambda batch: {"n": len(batch)})) == [{"n": 2}, {"n": 2}]


def test_changing_what_a_cache_gave_does_not_change_the_cache():
    def spoil(element):
        numpy.asarray(element["x"])[...] += 1
        return element

    rows = levada.from_([{"x": numpy.zeros(2)}])
    for reader in (
        rows.cache().map(spoil).batch(1),
        rows.batch(1).cache().map(spoil),
        rows.map(spoil).batch(1),
    ):
        assert [numpy.asarray(batch["x"]).tolist() for _ in range(3) for batch in reader] == [
            [[1, 1]]
        ] * 3


def test_objects_that_stages_drop_are_freed(wait_until):
    class Thing:
        pass

    alive: weakref.WeakSet = weakref.WeakSet()

    def make(number):
        alive.add(thing := Thing())
        return thing if number % 2 else {"in_a_record": thing}

    assert (
        len(list(levada.range(500).map(make).filter(bool).shuffle(50).shard(0, 10).take(20))) == 20
    )
    wait_until(lambda: not alive)


def test_objects_count_against_the_memory_limit():
    reader = levada.range(100).map(lambda n: (numpy.zeros(10**5), n)).shuffle(100)
    with pytest.raises(levada.MemoryLimitError):
        list(reader.open(memory_limit=10**7))


def test_a_retry_and_a_branch_get_a_batch_of_their_own():
    def spoil(batch):
        numpy.asarray(batch["x"])[...] += 1
        seen.append(batch[0]["x"])
        raise KeyError

    seen: list = []
    batches = levada.from_([{"x": 0}]).batch(1)
    list(batches.map(spoil, attempts=3, backoff=0).skip_errors(repr))
    levada.tee(batches, *[lambda branch: list(branch.map(spoil).skip_errors(repr))] * 2)
    assert seen == [1] * 5


def test_a_narrow_type_neither_spreads_nor_makes_a_number_vanish():
    halves = [{"x": numpy.float16(1)}] * 1000
    assert list(levada.from_([*halves, {"x": 1234.567}]))[-1] == {"x": 1234.567}
    with pytest.raises(levada.DataError, match="float16"):
        list(levada.from_(halves).map(lambda row: {"x": row["x"] * 1e-9}))


def test_a_pickled_batch_keeps_its_types():
    batch = levada.Batch({"object_id": [None], "o": [{"a": 1}]}, "object_id: int8")
    copy = pickle.loads(pickle.dumps(batch))
    assert (copy.schema, copy.to_pylist()) == (batch.schema, batch.to_pylist())
