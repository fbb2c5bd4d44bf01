"""Readers, writers, programs and Arrow."""

import contextlib
import datetime
import decimal
import gc
import json
import pickle
import queue
import threading
import weakref
from pathlib import Path

import numpy
import pytest

import levada

ROWS = [{"id": n, "name": f"é{n}", "score": n / 2 if n % 3 else None} for n in range(10)]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv.gz", "a.jsonl.zst", "a.parquet"])
def test_what_is_written_is_read_back(name):
    kind = name.split(".")[1]
    write, read = getattr(levada, f"write_{kind}"), getattr(levada, f"read_{kind}")
    assert write(levada.from_(ROWS), Path(name)).records == 10
    assert list(read(Path(name))) == ROWS
    with pytest.raises(levada.Error, match="overwrite"):
        write(levada.from_(ROWS), name)
    write(levada.from_(ROWS).batch(3), name, overwrite=True)
    assert list(read([name], columns="id")) == [{"id": n} for n in range(10)]


def test_a_failed_write_leaves_no_file():
    with pytest.raises(ZeroDivisionError):
        levada.write_jsonl(levada.range(5, -1, -1).map(lambda n: {"x": 1 / n}), "a.jsonl")
    assert list(Path().iterdir()) == []


def test_nested_values_are_written_as_json_and_other_objects_refused():
    row = {"user": {"name": 'a"b', "seen": [datetime.date(2020, 1, 2)]}, "mixed": [1, "a"]}
    levada.write_jsonl(levada.from_([row]), "a.jsonl")
    assert json.loads(Path("a.jsonl").read_text()) == {
        "user": {"name": 'a"b', "seen": ["2020-01-02"]},
        "mixed": [1, "a"],
    }
    with pytest.raises(levada.DataError, match="'x' cannot be written"):
        levada.write_jsonl(levada.from_([{"x": object()}]), "b.jsonl")


def test_names_that_are_not_utf_8_stay_what_they_are():
    name = b"\xff.txt".decode(errors="surrogateescape")
    levada.write_lines(levada.from_(["a"]), name)
    assert list(levada.list_files("*.txt")) == [name]
    assert list(levada.read_lines(name)) == [{"text": "a"}]


def test_a_missing_file_is_pythons_error_too():
    with pytest.raises(FileNotFoundError, match="missing.csv") as raised:
        levada.read_csv("missing.csv")
    assert isinstance(pickle.loads(pickle.dumps(raised.value)), levada.IoError)


def test_the_length_of_indexed_files_is_known_before_they_are_read():
    levada.write_parquet(levada.from_(ROWS), "a.parquet")
    levada.write_csv(levada.from_(ROWS), "a.csv")
    assert len(levada.read_parquet("a.parquet").shuffle(5).map(dict).batch(4)) == 3
    assert len(levada.read_csv("a.csv", indexed=True)) == 10
    assert levada.read_csv("a.csv").size() is None


@pytest.mark.parametrize("kind", ["jsonl", "parquet"])
def test_a_drained_write_has_all_that_the_source_gave_and_the_stream_goes_on_from_there(kind):
    given = []

    def row(number):
        given.append(number)
        if number == 500:
            stream.drain()
        return {"id": number}

    reader = levada.range(10**15).map(row).prefetch(7)
    stream = reader.open()
    assert next(stream) == {"id": 0}
    summary = getattr(levada, f"write_{kind}")(stream, "out")
    assert [each["id"] for each in getattr(levada, f"read_{kind}")("out")] == given[1:]
    assert summary.records == stream.stats().stages[0].elements - 1 >= 500
    assert list(stream) == []
    assert next(reader.open(checkpoint=stream.checkpoint())) == {"id": summary.records + 1}


def test_a_drain_ends_a_write_whose_source_is_waiting():
    Path("app.log").write_text("a\nb\n")
    seen = queue.SimpleQueue()
    stream = (
        levada.read_lines("app.log", follow=True).filter(lambda line: not seen.put(line)).open()
    )
    threading.Thread(target=lambda: (seen.get(), seen.get(), stream.drain())).start()
    assert levada.tee(stream, lambda lines: levada.write_lines(lines, "copy").records) == (2,)
    assert Path("copy").read_text() == "a\nb\n"
    with pytest.raises(levada.CheckpointError, match="after tee"):
        stream.checkpoint()


def test_a_resumed_parquet_write_keeps_the_types_of_its_first_records():
    def write(bad):
        def row(number):
            if number == bad:
                raise KeyError(number)
            return {"id": number, "x": 0.5 if number < 10 else None, "y": number or 0.5}

        rows = levada.range(9000).map(row)
        return levada.write_parquet(rows, "{}.parquet", records_per_shard=3000, checkpoint="state")

    with pytest.raises(KeyError):
        write(bad=5000)
    assert write(bad=None).records == 9000
    (batch,) = levada.read_parquet("*.parquet").batch(9000)
    assert (batch["x"].type, batch["y"].type) == ("float64", "float64")
    assert batch["id"].to_pylist() == list(range(9000))


@pytest.mark.parametrize("is_open", [False, True])
def test_a_failed_write_lets_go_of_its_exception(is_open):
    class Failure(Exception):
        pass

    freed = threading.Event()

    def row(number):
        failure = Failure()
        weakref.finalize(failure, freed.set)
        raise failure

    rows = levada.range(3).map(row)
    with contextlib.suppress(Failure):
        levada.write_jsonl(rows.open() if is_open else rows, "a.jsonl")
    # Other threads release their shares in their own time.
    assert any(gc.collect() >= 0 and freed.wait(0.1) for _ in range(300))


def test_a_stream_is_written_with_its_epoch_and_its_types():
    rows = levada.from_(ROWS, schema="score: float32").permute(seed=1)
    levada.write_parquet(rows, "a.parquet")
    for reader in (rows, levada.read_parquet("a.parquet").permute(), rows.batch(3)):
        levada.write_parquet(reader.open(epoch=3), "b.parquet", overwrite=True)
        (batch,) = levada.read_parquet("b.parquet").batch(10)
        assert batch["score"].type == "float32"
        wanted = levada.generate(lambda: reader.open(epoch=3)).flat_map(
            lambda each: [each] if isinstance(each, dict) else each
        )
        assert batch.to_pylist() == list(wanted)


def test_a_stream_whose_write_has_failed_gives_neither_elements_nor_a_checkpoint():
    stream = levada.range(5, -1, -1).map(lambda n: {"x": 1 / n}).open()
    with pytest.raises(ZeroDivisionError):
        levada.write_jsonl(stream, "a.jsonl")
    with pytest.raises(levada.UsageError, match="failed"):
        next(stream)
    with pytest.raises(levada.CheckpointError, match="succeeded"):
        stream.checkpoint()
    with pytest.raises(levada.Error, match="pass its reader"):
        levada.write_jsonl(levada.from_(ROWS).open(), "a.jsonl", checkpoint="a.state")
    with levada.from_(ROWS).open() as closed:
        pass
    with pytest.raises(levada.UsageError, match="must be open"):
        levada.write_jsonl(closed, "a.jsonl")
    assert list(Path().iterdir()) == []


def test_the_names_of_the_labels_follow_the_options(photos):
    Path(photos(1), "bird").mkdir()
    Path("photos/bird/song.wav").write_bytes(b"x")
    assert levada.image_classes("photos") == ["cat", "dog"]
    assert levada.image_classes("photos", endings=".wav") == ["bird"]
    assert levada.image_classes(".", class_depth=2) == ["photos/cat", "photos/dog"]


def test_images_become_arrays(photos):
    images = levada.read_images(photos(3)).permute(seed=1)
    (batch,) = images.decode_image(
        "data", height=4, width=5, type="float32", channels_first=True, mean=(0.5, 0, 0)
    ).batch(6)
    pixels, labels = numpy.asarray(batch["data"]), numpy.asarray(batch["label"])
    assert pixels.shape == (6, 3, 4, 5)
    assert pixels[labels == 0, 0] == pytest.approx(200 / 255 - 0.5)


def test_a_program_takes_and_gives_readers():
    ops = [
        {"op": "shuffle", "in": "rows", "size": {"var": "size"}},
        {"op": "batch", "size": 4, "out": "batches"},
        {"op": "count", "out": "count"},
    ]
    program = levada.Program(
        json.dumps(
            {
                "levada_program": 1,
                "parameters": {"size": 1},
                "variables": {"rows": {"kind": "reader", "default": None}},
                "ops": ops,
            }
        )
    )
    rows = levada.from_(ROWS)
    reader = pickle.loads(pickle.dumps(program.reader("batches", rows=rows, size=5)))
    assert list(reader) == list(rows.shuffle(5).batch(4))
    assert list(program.run(rows=rows)["batches"].unbatch()) == ROWS


@pytest.fixture
def pyarrow():
    return pytest.importorskip("pyarrow")


def test_arrow_gets_batches_columns_and_readers_without_a_copy(pyarrow):
    batch = levada.Batch({"x": numpy.arange(3), "l": [[1], None, []]})
    exported = pyarrow.record_batch(batch)
    assert exported.to_pylist() == batch.to_pylist() == pyarrow.table(batch).to_pylist()
    assert exported["x"].buffers()[1].address == numpy.asarray(batch["x"]).ctypes.data
    assert pyarrow.array(batch["l"]).to_pylist() == [[1], None, []]
    assert pyarrow.schema(batch) == exported.schema
    levada.write_csv(levada.from_(ROWS), "a.csv")
    for reader in (levada.from_(ROWS), levada.from_(ROWS).batch(3), levada.read_csv("a.csv")):
        assert pyarrow.table(reader).to_pylist() == ROWS
    with pytest.raises(Exception, match="ZeroDivisionError"):
        pyarrow.table(levada.range(3).map(lambda n: {"x": 1 / n}))


def test_arrow_gives_batches_without_a_copy(pyarrow):
    numbers = numpy.arange(6)
    table = pyarrow.table({"x": numbers})
    reader = levada.from_arrow(table)
    for _ in range(2):
        assert [numpy.asarray(batch["x"]).ctypes.data for batch in reader] == [numbers.ctypes.data]
    assert list(reader.map(lambda batch: pyarrow.table(batch).slice(5)).unbatch()) == [{"x": 5}]
    once = levada.from_arrow(table.to_reader(2))
    assert list(map(len, once)) == [2, 2, 2]
    with pytest.raises(levada.UsageError, match="once"):
        list(once)
    with pytest.raises(levada.CheckpointError):
        reader.open().checkpoint()
    with pytest.raises(levada.UsageError, match="from_arrow"):
        levada.from_(table)


def test_polars_and_duckdb_read_and_feed_chains():
    polars, duckdb = pytest.importorskip("polars"), pytest.importorskip("duckdb")
    rows = levada.from_(ROWS).map(dict).batch(4)
    assert polars.DataFrame(rows).to_dicts() == ROWS
    assert list(levada.from_arrow(polars.DataFrame(ROWS)).unbatch()) == ROWS
    total = duckdb.sql("select sum(id)::int as total from rows")
    assert list(levada.from_arrow(total).unbatch()) == [{"total": 45}]


def test_nothing_writes_to_the_memory_of_an_arrow_producer(pyarrow):
    table = pyarrow.table({"x": [1, 2], "l": [[1], [2]]})
    (batch,) = levada.from_arrow(table)
    for column in (batch["x"], batch[1:]["x"], batch["l"].values):
        assert not numpy.asarray(column).flags.writeable
        assert numpy.from_dlpack(column).ctypes.data != numpy.asarray(column).ctypes.data
    assert list(levada.from_([{"x": pyarrow.scalar("ab")}])) == [{"x": pyarrow.scalar("ab")}]


def test_parquet_gets_one_schema_from_values_that_state_no_type():
    def row(n):
        return {
            "x": 1.5 if n == 2 else n if n % 2000 else None,
            "l": ["a"] if n == 1 else [],
            "d": {"a": 1} if n == 3 else None,
        }

    levada.write_parquet(levada.range(3000).map(row), "a.parquet")
    wanted = [{**row(n), "d": '{"a": 1}' if n == 3 else None} for n in range(3000)]
    assert list(levada.read_parquet("a.parquet")) == wanted
    with pytest.raises(levada.DataError, match="schema="):
        levada.write_parquet(
            levada.range(3000).map(lambda n: {"x": n if n > 2000 else None}), "b.parquet"
        )


def test_json_within_a_dict_and_exact_objects_are_written_as_what_they_are():
    class NaTType:  # As pandas calls its own.
        pass

    row = {
        "w": {"in": levada.JsonText('{"id":2}')},
        "price": decimal.Decimal("0.10"),
        "t": NaTType(),
    }
    levada.write_jsonl(levada.from_([row]), "a.jsonl")
    written = json.loads(Path("a.jsonl").read_text())
    assert (written["w"], written["price"], written.get("t")) == ({"in": {"id": 2}}, "0.10", None)
    assert list(levada.from_([{"x": {"a": [1]}}], schema="x: json")) == [{"x": '{"a": [1]}'}]
    with pytest.raises(levada.DataError, match="whole name"):
        list(levada.from_([{"g": {"a": 1}}], schema="g.a: int64"))
