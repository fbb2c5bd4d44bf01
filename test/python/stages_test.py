"""Sources, stages and sinks with Python's functions."""

import datetime
import itertools
import json
import operator
import pickle
import queue
import random
import sqlite3
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
import pytest

import levada


def fail_at_three(number):
    if number == 3:
        raise KeyError(number)
    return number


def pairs(elements):
    return itertools.pairwise(elements)


# Each is a stage, and the same on a list.
MODELS = [
    (lambda r: r.map(lambda n: n + 1), lambda s: [n + 1 for n in s]),
    (lambda r: r.map(lambda n: n * 3, parallel=3), lambda s: [n * 3 for n in s]),
    (lambda r: r.map(float).map(int), list),
    (lambda r: r.filter(lambda n: n % 4), lambda s: [n for n in s if n % 4]),
    (
        lambda r: r.take_while(lambda n: n < 150),
        lambda s: list(itertools.takewhile(lambda n: n < 150, s)),
    ),
    (lambda r: r.flat_map(lambda n: [n] * (n % 3)), lambda s: [n for n in s for _ in range(n % 3)]),
    (
        lambda r: r.interleave(lambda n: levada.range(n, n + 2), cycle=1),
        lambda s: [m for n in s for m in (n, n + 1)],
    ),
    (
        lambda r: r.flat_map(lambda n: levada.range(n % 3), readers=True),
        lambda s: [m for n in s for m in range(n % 3)],
    ),
    (lambda r: r.scan(0, lambda t, n: (t + n, t + n)), lambda s: list(itertools.accumulate(s))),
    (lambda r: r.scan([0], lambda t, n: ([n], t[0]), save_state=True), lambda s: [0, *s][: len(s)]),
    (lambda r: r.transform(pairs).map(sum), lambda s: list(map(sum, pairs(s)))),
    (lambda r: r.distinct(lambda n: n // 2), lambda s: first_of_each(s)),
    (lambda r: r.batch(3).map(sum), lambda s: [sum(s[i : i + 3]) for i in range(0, len(s), 3)]),
    (lambda r: r.map(lambda n: {"n": n}).batch(4).unbatch().map(operator.itemgetter("n")), list),
    (lambda r: r.map(lambda n: (n, n)).unbatch(), lambda s: [n for n in s for _ in "ab"]),
    (lambda r: r.enumerate().map(sum), lambda s: [i + n for i, n in enumerate(s)]),
    (
        lambda r: r.loop(lambda all: [n + 1 for n in all], lambda n: n % 4 == 0, in_flight=3),
        lambda s: [-(-n // 4) * 4 for n in s],
    ),
    (lambda r: r.skip(2), lambda s: s[2:]),
    (lambda r: r.shard(1, 2), lambda s: s[1::2]),
    (lambda r: r.prefetch(5), list),
    (lambda r: levada.zip(r, r).map(sum), lambda s: [2 * n for n in s]),
]


def first_of_each(numbers):
    firsts: dict = {}
    for number in numbers:
        firsts.setdefault(number // 2, number)
    return list(firsts.values())


def test_a_map_shows_its_name_and_refuses_a_checkpoint_from_other_arguments():
    def scaled(factor):
        return levada.range(3).map(lambda n: n * factor, name="scale", arguments=f"by {factor}")

    stream = scaled(2).open()
    assert stream.stats().stages[1].name == "scale"
    assert pickle.loads(pickle.dumps(stream.stats().stages[1])) == stream.stats().stages[1]
    assert list(scaled(2).open(checkpoint=stream.checkpoint())) == [0, 2, 4]
    with pytest.raises(levada.CheckpointError):
        scaled(3).open(checkpoint=stream.checkpoint())


@pytest.mark.parametrize("seed", range(60))
def test_random_chains_give_what_lists_do_and_resume_anywhere(seed):
    choices = random.Random(seed)
    wanted = list(range(choices.choice([0, 1, 30, 60])))
    reader = choices.choice(
        [levada.range(len(wanted)), levada.from_(wanted), levada.generate(tuple(wanted).__iter__)]
    )
    for stage, model in choices.choices(MODELS, k=4):
        reader, wanted = stage(reader), model(wanted)
    stream, saved = reader.open(), []
    for element in wanted:
        saved.append(stream.checkpoint())
        assert next(stream) == element
    assert list(stream) == []
    assert list(reader.open(checkpoint=stream.checkpoint())) == []
    for done in choices.sample(range(len(saved)), min(4, len(saved))):
        assert list(reader.open(checkpoint=saved[done])) == wanted[done:]


@pytest.mark.parametrize(
    "attach",
    [
        lambda r: r.map(fail_at_three),
        lambda r: r.map(fail_at_three, parallel=4).prefetch(3),
        lambda r: r.filter(lambda n: fail_at_three(n) + 1),
        lambda r: r.flat_map(lambda n: [fail_at_three(n)]),
        lambda r: r.scan(0, lambda state, n: (state, fail_at_three(n))),
        lambda r: r.map(fail_at_three).transform(iter),
        lambda r: r.interleave(lambda n: levada.from_([n]).map(fail_at_three), cycle=1),
        lambda r: levada.generate(lambda: map(fail_at_three, r)),
    ],
)
def test_an_exception_arrives_in_its_place_as_itself_and_stays(attach):
    stream = attach(levada.range(9)).open()
    assert [next(stream) for _ in range(3)] == [0, 1, 2]
    with pytest.raises(KeyError) as first:
        next(stream)
    assert traceback.extract_tb(first.value.__traceback__)[-1].name == "fail_at_three"
    with pytest.raises(KeyError) as again:
        next(stream)
    assert again.value is first.value
    assert json.loads(stream.checkpoint())["position"]["at"] == 3


def test_stop_iteration_from_a_function_is_no_end():
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(levada.range(3).map(lambda n: next(iter(()))))


def test_skip_errors_reports_the_exception_and_lets_the_fatal_ones_pass():
    def raising(kind):
        def function(number):
            if number == 1:
                raise kind("no")
            return number

        return levada.range(3).map(function)

    seen: list = []
    assert list(raising(KeyError).skip_errors(seen.append)) == [0, 2]
    assert list(raising(levada.DataError).skip_errors(seen.append, only_data_errors=True)) == [0, 2]
    bad_row = levada.read_csv(levada.in_memory("a\nx\n1"), "a: int8")
    assert list(bad_row.skip_errors(seen.append)) == [{"a": 1}]
    assert list(map(type, seen)) == [KeyError, levada.DataError, levada.DataError]
    with pytest.raises(KeyError):
        list(raising(KeyError).skip_errors(only_data_errors=True))
    for fatal in (MemoryError, SystemExit, KeyboardInterrupt):
        with pytest.raises(fatal):
            list(raising(fatal).skip_errors())
    with pytest.raises(ZeroDivisionError):
        list(raising(KeyError).skip_errors(lambda failure: 1 / 0))


@pytest.mark.parametrize("parallel", [1, 4])
@pytest.mark.parametrize("is_async", [False, True])
def test_calls_that_fail_in_one_pass_only_do_not_shift_a_resume(parallel, is_async):
    def batches(bad):
        def call(number):
            if number % bad == 0:
                raise ConnectionError
            return number

        async def awaited(number):
            return call(number)

        calls = levada.range(1, 200).map(awaited if is_async else call, parallel=parallel)
        return calls.skip_errors(lambda error: None).batch(3).prefetch(2)

    with batches(bad=23).open() as stream:
        for batch in stream:
            rest = [number for number in range(batch[-1] + 1, 200) if number % 7 != 0]
            with batches(bad=7).open(checkpoint=stream.checkpoint()) as resumed:
                assert [number for each in resumed for number in each] == rest


def test_a_map_tries_again_with_a_fresh_copy_while_retry_if_allows():
    tries: list = []

    def flaky(row):
        tries.append(row.pop("id"))
        raise (TimeoutError if len(tries) < 3 else KeyError)()

    retrying = levada.from_([{"id": 7}]).map(
        flaky,
        attempts=9,
        backoff=datetime.timedelta(0),
        retry_if=lambda failure: isinstance(failure, TimeoutError),
    )
    with pytest.raises(KeyError):
        list(retrying)
    assert tries == [7, 7, 7]


def test_parallel_calls_overlap_and_keep_their_order():
    together = threading.Barrier(8)
    assert list(levada.range(8).map(lambda n: (together.wait(60), n)[1], parallel=8)) == list(
        range(8)
    )


def test_no_function_is_called_for_what_is_skipped_or_follows_a_stop():
    called: list = []
    assert (
        list(levada.range(100).map(lambda n: called.append(n) or n).skip(98)) == called == [98, 99]
    )
    called.clear()
    assert list(levada.range(1000).take_while(lambda n: called.append(n) or n < 500)) == list(
        range(500)
    )
    assert called == list(range(501))


def test_files_are_read_while_every_function_is_stuck():
    release, entered = threading.Event(), threading.Semaphore(0)
    stuck = (
        levada.range(100).map(lambda n: (entered.release(), release.wait()), parallel=100).open()
    )
    reading = threading.Thread(target=list, args=[stuck])
    reading.start()
    for _ in range(100):
        assert entered.acquire(timeout=60)
    levada.write_lines(levada.read_lines(levada.in_memory("a\nb")), "out.txt.gz")
    assert len(list(levada.read_lines("out.txt.gz"))) == 2
    release.set()
    reading.join()


def test_a_function_may_run_chains_of_its_own():
    assert list(levada.range(40).map(lambda n: sum(levada.range(n).map(abs)), parallel=8)) == [
        n * (n - 1) // 2 for n in range(40)
    ]


@pytest.mark.parametrize("leave", ["end", "close", "drop"])
def test_a_generator_runs_and_ends_on_one_thread(leave, wait_until):
    closed = []

    def query():
        connection = sqlite3.connect(":memory:")
        try:
            yield from connection.execute(
                "with n(i) as (select 1 union all select i + 1 from n limit 5000) select i from n"
            )
        finally:
            connection.close()  # SQLite raises on any other thread.
            closed.append(True)

    stream = levada.generate(query).open()
    assert next(stream) == (1,)
    if leave == "drop":
        del stream
        wait_until(lambda: closed)
    else:
        list(stream) if leave == "end" else stream.close()
        assert closed


def test_a_slow_generator_holds_nothing_back_and_a_drain_loses_nothing():
    inbox: queue.SimpleQueue = queue.SimpleQueue()
    stream = levada.generate(lambda: iter(inbox.get, None)).open()
    for number in range(50):
        inbox.put(number)
        assert next(stream) == number
    for number in range(5000):
        inbox.put(number)
    given = [next(stream)]
    stream.drain()
    given += stream
    assert given + [inbox.get() for _ in range(inbox.qsize())] == list(range(5000))


def test_a_cursor_resumes_from_its_state_and_never_from_the_start():
    class Cursor:
        def __init__(self, last=0):
            self.last = last

        def save(self):
            return str(self.last)

        @staticmethod
        def load(saved):
            return Cursor(int(saved))

    starts = []

    def after(cursor):
        starts.append(cursor.last)
        for cursor.last in range(cursor.last + 1, 6):
            yield cursor, cursor.last

    reader = levada.generate(after, state=Cursor())
    stream = reader.open()
    assert [next(stream), next(stream)] == [1, 2]
    assert list(reader.open(checkpoint=stream.checkpoint())) == [3, 4, 5]
    assert list(reader) == [1, 2, 3, 4, 5]
    assert starts == [0, 2, 0]


@pytest.mark.parametrize(("initial", "later"), [({}, {1: 2}), ([], {3}), (0, 0.5), ("", 1)])
def test_a_state_that_a_checkpoint_would_change_is_refused(initial, later):
    with pytest.raises(levada.CheckpointError, match="cannot be saved"):
        list(levada.range(2).scan(initial, lambda state, n: (later, n), save_state=True))


def test_arrays_of_tokens_are_sequences_for_the_stages_that_need_lists():
    rows = levada.range(1, 4).map(lambda n: {"ids": numpy.full(n, n, "int32")})
    assert [row["ids"].tolist() for row in rows.chunk("ids", 3)] == [[1, 2, 2], [3, 3, 3]]
    assert [batch["ids"].type for batch in rows.batch_by_tokens("ids", 4)] == ["int32[]"] * 2
    assert [numpy.asarray(batch["ids_mask"]).shape for batch in rows.batch(2).pad()] == [
        (2, 2),
        (1, 3),
    ]
    (packed,) = rows.map(lambda row: {**row, "y": row["ids"]}).pack(
        ["ids", "y"], 7, values={"y": -100}
    )
    assert (packed["ids"][-1], packed["y"][-1]) == (0, -100)


def test_fill_null_takes_records_and_batches_from_python():
    rows = levada.range(2).map(lambda n: {"x": n or None})
    assert (
        list(rows.fill_null("x", 9))
        == list(rows.batch(2).fill_null("x", 9).unbatch())
        == [{"x": 9}, {"x": 1}]
    )


def test_distinct_goes_by_pythons_equality():
    elements = [1, 1.0, True, "1", b"1", (1,), [1], {"a": 1, "b": 2}, {"b": 2, "a": 1}, None, None]
    assert list(levada.from_(elements).distinct()) == [1, "1", b"1", (1,), {"a": 1, "b": 2}, None]


def test_lanes_resume_on_any_number_of_ranks():
    def ranks(world):
        def lane(index, count):
            return (
                levada.range(index * 100, index * 100 + 30)
                .map(lambda n, random: (n, random.below(9)))
                .shuffle(5)
            )

        return [levada.shard_lanes(4, lane, rank, world) for rank in range(world)]

    whole = list(ranks(1)[0])
    streams = [reader.open() for reader in ranks(2)]
    assert [next(stream) for _ in range(5) for stream in streams] == whole[:10]
    saved = levada.merge_checkpoints([stream.checkpoint() for stream in streams])
    for rank, reader in enumerate(ranks(4)):
        assert list(reader.open(checkpoint=saved)) == whole[10 + rank :: 4]


def test_for_each_goes_on_after_a_failure_at_that_element():
    done: list = []
    with pytest.raises(KeyError):
        levada.for_each(
            levada.range(6), lambda n: done.append(fail_at_three(n)), checkpoint=Path("state")
        )
    levada.for_each(levada.range(6), done.append, checkpoint="state")
    assert done == list(range(6))


def test_tee_reads_once_and_a_consumers_failure_stops_all():
    made: list = []
    rows = levada.range(3000).map(lambda n: made.append(n) or {"n": n})
    written, first = levada.tee(
        rows, lambda r: levada.write_csv(r, "a.csv"), lambda r: next(iter(r))
    )
    assert (written.records, first, len(made)) == (3000, {"n": 0}, 3000)
    with pytest.raises(KeyError):
        levada.tee(levada.range(10**12), sum, lambda r: list(r.map(fail_at_three)))


def test_a_reader_is_pickled_as_its_description():
    items = [{"x": 1}, {"x": 2}]
    mixed = levada.concat(levada.from_(items), levada.read_csv(levada.in_memory("x\n3")))
    items.clear()
    reader = mixed.map(operator.itemgetter("x")).shuffle(2, seed=4)
    copy = pickle.loads(pickle.dumps(reader))
    assert (list(copy), repr(copy)) == (list(reader), repr(reader))
    assert sorted(copy) == [1, 2, 3]
    assert (
        repr(levada.range(5).map(abs, parallel=2).batch(2))
        == "levada.range(5).map(abs, parallel=2).batch(2)"
    )


def test_statistics_name_only_the_stages_that_were_written():
    with levada.range(10).filter(bool).map(str).batch(3).open() as stream:
        list(stream)
    stages = stream.stats().stages
    assert [(each.name, each.elements) for each in stages[:-1]] == [
        ("range", 10),
        ("filter", 9),
        ("map", 9),
        ("batch", 3),
    ]


def test_one_thread_at_a_time_may_wait_and_another_may_close():
    entered, release = threading.Event(), threading.Event()
    stream = levada.range(1).map(lambda n: (entered.set(), release.wait())).open()
    got: list = []
    waiting = threading.Thread(target=lambda: got.extend(stream))
    waiting.start()
    assert entered.wait(60)
    with pytest.raises(levada.UsageError, match="one thread"):
        next(stream)
    stream.close()
    waiting.join()
    release.set()
    assert got == []


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: levada.range(3).take(-1), "count must be at least 0"),
        (lambda: levada.range(3).shuffle("many"), "size must be an integer"),
        (lambda: levada.range(3).map(5), "must be a function"),
        (lambda: levada.range(3).shard(0), "together"),
        (lambda: levada.range(3).shard(0, 2, last_round="x"), "keep, drop, pad"),
        (lambda: levada.range(3).filter(bool).permute(), "indexed"),
        (lambda: list(levada.range(3).pack("x", 2)), "pack needs records.*an integer"),
        (lambda: levada.read_csv(levada.in_memory("x")).pad(), "after batch"),
        (lambda: levada.from_([]).pack("x", 2, too_long="x"), "error, split, truncate"),
        (lambda: list(levada.range(3).flat_map(levada.range)), "readers=True"),
        (lambda: list(levada.range(3).flat_map(str, readers=True)), "a levada.Reader"),
        (
            lambda: levada.range(3).flat_map(levada.range, readers=True, schema="a: int8"),
            "no schema",
        ),
        (lambda: list(levada.range(3).interleave(str)), "a levada.Reader"),
        (lambda: list(levada.range(3).unbatch()), "batches or lists"),
        (lambda: list(levada.range(3).scan(0, operator.add)), "the next state and the output"),
        (lambda: levada.from_(iter([])), "generate"),
        (lambda: levada.generate(iter([])), "a function"),
        (lambda: levada.read_csv("x", seperator=";"), "did you mean separator"),
        (lambda: list(levada.tee(levada.range(10**4), iter)[0]), "before it returns|closed|once"),
        (
            lambda: list(
                levada.range(3).transform(
                    lambda rows: ThreadPoolExecutor().submit(list, rows).result()
                )
            ),
            "own thread",
        ),
        (
            lambda: list(levada.from_([{"s": "a"}]).batch(1).filter(lambda r: r["s"] == "a")),
            "unbatch",
        ),
        (lambda: list(levada.from_([{"s": False}]).batch(1).filter(lambda r: r["s"])), "unbatch"),
        (lambda: levada.write_csv(levada.range(1).map(print), "a.csv"), "got None"),
        (lambda: levada.Paths("a.csv"), "call levada.paths"),
        (lambda: levada.Reader([1]), "call a source"),
        (lambda: levada.concat([]), "needs a reader"),
        (lambda: (list(levada.range(1)), levada.set_threads(977)), "must come before"),
    ],
)
def test_a_mistake_is_named(mistake, words):
    with pytest.raises(levada.UsageError, match=words):
        mistake()
