"""Ways to leave, interrupt and fork. Each is a process of its own: lifetime_scenarios.py NAME."""

import gc
import os
import signal
import sys
import threading
import time
import weakref

import levada

ENDLESS = 10**15
scenarios = {}
kept = []


def scenario(function):
    scenarios[function.__name__] = function


def stuck(_):
    threading.Event().wait()


def busy_streams():
    def forever():
        while True:
            yield object()

    files = levada.read_csv(levada.in_memory("a,b\n" + "1,x\n" * 2000)).repeat()
    readers = [
        files.shuffle(100).batch(16),
        files.map(dict, parallel=3),
        levada.generate(forever).shuffle(10),
        levada.range(ENDLESS).map(lambda n: time.sleep(0.001), parallel=4),
        levada.range(ENDLESS).transform(iter),
        levada.range(ENDLESS).interleave(lambda n: levada.range(3).map(float)),
    ]
    streams = [reader.prefetch(10**6).open() for reader in readers]
    for stream in streams:
        next(stream)
    return streams


def interrupted(wait):
    """Sends this process Ctrl-C while `wait` runs."""
    import inspect  # noqa: F401  Levada would import it, and an import can swallow Ctrl-C.

    try:
        threading.Timer(0.02, os.kill, [os.getpid(), signal.SIGINT]).start()
        wait()
    except KeyboardInterrupt:
        return
    raise AssertionError("it was not interrupted")


@scenario
def exit_with_streams_running():
    kept.extend(busy_streams())


@scenario
def exit_while_functions_never_return():
    entered = threading.Event()
    calls = levada.range(9).map(lambda n: n and (entered.set(), stuck(n)), parallel=2)
    kept.append(calls.open())
    next(kept[0])
    entered.wait()


@scenario
def exit_while_a_function_keeps_running():
    def spin(number):
        while number:
            time.sleep(0.0001)

    kept.append(levada.range(9).map(spin, parallel=2).open())
    next(kept[0])


@scenario
def exit_while_daemon_threads_read():
    for reader in (levada.range(ENDLESS), levada.range(ENDLESS).throttle(1, 1000)):
        started = threading.Event()
        threading.Thread(
            target=lambda r=reader, s=started: [s.set() for _ in r], daemon=True
        ).start()
        started.wait()


@scenario
def exit_while_a_daemon_thread_converts():
    def convert():
        while True:
            started.set()
            levada.Batch({"x": [1, 2]})[0]

    started = threading.Event()
    threading.Thread(target=convert, daemon=True).start()
    started.wait()


@scenario
def checkpoint_and_close_in_a_signals_handler():
    import asyncio

    def stop(*_):
        kept.append(stream.checkpoint())
        stream.close()

    async def consume():
        async for _ in stream:
            pass

    signal.signal(signal.SIGALRM, stop)
    for read in (lambda: sum(stream), lambda: asyncio.run(consume())):
        stream = levada.range(ENDLESS).prefetch(1).open()
        signal.setitimer(signal.ITIMER_REAL, 0.01)
        read()
    assert len(kept) == 2


@scenario
def exit_with_async_functions_running():
    import asyncio

    async def later(number):
        await asyncio.sleep(number / 1000)

    kept.append(levada.range(ENDLESS).map(later, parallel=20).prefetch(10**6).open())
    next(kept[0])


@scenario
def drop_running_streams():
    busy_streams()
    assert list(levada.range(3).map(abs)) == [0, 1, 2]


@scenario
def drop_a_stream_within_its_own_function():
    dropped = threading.Event()

    def drop(number):
        if number == 1:
            ready.wait()
            kept.clear()
            dropped.set()

    ready = threading.Event()
    kept.append(levada.range(9).map(drop, parallel=2).open())
    next(kept[0])
    ready.set()
    dropped.wait()


@scenario
def collect_cycles():
    class Owner:
        def __init__(self, make):
            self.stream = make(self).prefetch(4).open()
            try:
                next(self.stream)
            except ZeroDivisionError:
                pass

        def same(self, element):
            return element

        def fail(self, element):
            return 1 / 0

        def elements(self):
            yield from range(ENDLESS)

        def lane(self, *_):
            return levada.range(ENDLESS).map(self.same)

    makers = [
        lambda owner: owner.lane(),
        lambda owner: levada.range(1).map(owner.fail),
        lambda owner: levada.generate(owner.elements),
        lambda owner: levada.range(9).interleave(owner.lane),
        lambda owner: levada.shard_lanes(2, owner.lane, 0, 1),
    ]
    owners = [weakref.ref(Owner(make)) for make in makers]
    while any(each() for each in owners):
        gc.collect()


@scenario
def interrupt_waits():
    release = threading.Event()
    stream = levada.range(3).map(lambda n: release.wait() and n).open()
    interrupted(lambda: next(stream))
    assert list(levada.range(3).map(int).open(checkpoint=stream.checkpoint())) == [0, 1, 2]
    release.set()
    assert list(stream) == [0, 1, 2]

    reading, _ = os.pipe()
    interrupted(lambda: list(levada.read_lines(f"/dev/fd/{reading}")))
    interrupted(lambda: list(levada.range(ENDLESS).filter(lambda n: False)))
    interrupted(lambda: sum(levada.range(ENDLESS)))


@scenario
def drain_for_each_on_a_signal():
    def post(number):
        kept.append(number)
        if number == 3:
            os.kill(os.getpid(), signal.SIGTERM)

    numbers, state = levada.range(ENDLESS), f"state-{os.getpid()}"
    levada.for_each(numbers, post, checkpoint=state, drain_on_signals=True)
    try:
        levada.for_each(numbers, lambda n: sys.exit(n), checkpoint=state)
    except SystemExit as first:
        assert kept == list(range(first.code))
    interrupted(lambda: sum(numbers))  # Python has its handler back.


@scenario
def interrupt_a_write():
    rows = levada.read_csv(levada.in_memory("a\n1")).repeat()
    os.mkdir(folder := f"out-{os.getpid()}")
    interrupted(lambda: levada.write_csv(rows, f"{folder}/a.csv"))
    interrupted(lambda: levada.write_csv(rows.open(), f"{folder}/a.csv"))
    assert os.listdir(folder) == []


@scenario
def fork_beside_running_streams():
    streams = busy_streams()
    reader = levada.read_csv(levada.in_memory("a\n1\n2")).map(lambda row: row["a"], parallel=2)
    assert list(reader) == [1, 2]
    for _ in range(3):
        if (child := os.fork()) == 0:
            assert list(reader) == list(levada.generate(lambda: iter([1, 2]))) == [1, 2]
            try:
                next(streams[0])
            except levada.UsageError:
                streams.pop().close()
                streams.clear()
                gc.collect()
                sys.exit(0)
            sys.exit(1)
        assert os.waitpid(child, 0)[1] == 0
    for stream in streams:
        next(stream)


if __name__ == "__main__":
    scenarios[sys.argv[1]]()
