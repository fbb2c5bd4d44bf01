"""`async def` functions and `async for`."""

import asyncio
import traceback

import pytest

import levada


async def doubled(number):
    await asyncio.sleep(0)
    return 2 * number


async def collect(reader):
    return [element async for element in reader]


async def counting():
    for number in range(5):
        await asyncio.sleep(0)
        yield number


@pytest.mark.parametrize("consume", [list, lambda reader: asyncio.run(collect(reader))])
def test_every_kind_of_function_may_be_async(consume):
    async def add(total, number):
        return total + number, total + number

    async def twice(number):
        return [number] * 2

    reader = levada.generate(counting).filter(doubled).map(lambda n: doubled(n), parallel=2)
    assert consume(reader.scan(0, add).flat_map(twice)) == [2, 2, 6, 6, 12, 12, 20, 20]


def test_functions_run_together_on_the_consumers_loop():
    async def main():
        arrived, all_there = [], asyncio.Event()

        async def meet(number):
            arrived.append(asyncio.get_running_loop())
            if len(arrived) == 300:
                all_there.set()
            await all_there.wait()
            return number

        assert await collect(levada.range(300).map(meet, parallel=300)) == list(range(300))
        assert set(arrived) == {asyncio.get_running_loop()}

    asyncio.run(main())


def test_a_plain_loop_within_a_coroutine_does_not_wait_for_itself():
    async def inner(number):
        return sum(levada.range(number).map(doubled))

    async def main():
        return list(levada.range(4).map(inner))

    assert asyncio.run(main()) == [0, 0, 2, 6]


def test_a_wait_that_times_out_has_taken_nothing():
    async def main():
        release = asyncio.Event()

        async def late(number):
            await release.wait()
            return number

        async with levada.range(3).map(late).open() as stream:
            for _ in range(3):
                with pytest.raises(asyncio.TimeoutError):
                    await asyncio.wait_for(anext(stream), 0.01)
                assert list(levada.range(3).map(int).open(checkpoint=stream.checkpoint())) == [
                    0,
                    1,
                    2,
                ]
            with pytest.raises(levada.UsageError, match="cannot block"):
                next(stream)
            release.set()
            assert await collect(stream) == [0, 1, 2]

    asyncio.run(main())


def test_closing_cancels_functions_and_closes_generators():
    async def main():
        ends, entered = [], asyncio.Event()

        async def endless():
            try:
                while True:
                    yield len(ends)
            finally:
                ends.append("generator")

        async def stuck(element):
            try:
                entered.set()
                await asyncio.Event().wait()
            finally:
                ends.append("function")

        async with levada.generate(endless).map(stuck).open() as stream:
            waiting = asyncio.ensure_future(anext(stream))
            await entered.wait()
            waiting.cancel()
        while len(ends) < 2:
            await asyncio.sleep(0.001)
        assert sorted(ends) == ["function", "generator"]

    asyncio.run(main())


def test_a_drain_cancels_the_wait_of_a_generator():
    async def main():
        is_waiting = asyncio.Event()

        async def waiting():
            yield 1
            is_waiting.set()
            await asyncio.Event().wait()

        stream = levada.generate(waiting).open()
        reading = asyncio.ensure_future(collect(stream))
        await is_waiting.wait()
        stream.drain()
        assert await reading == [1]

    asyncio.run(main())


def test_an_exception_keeps_its_traceback_and_may_be_retried():
    calls = []

    async def refuse(number):
        calls.append(number)
        raise ConnectionError(number)

    async def broken():
        yield 1
        raise ConnectionError(2)

    for reader, name in (
        (levada.range(1).map(refuse, attempts=3, backoff=0), "refuse"),
        (levada.generate(broken), "broken"),
    ):
        with pytest.raises(ConnectionError) as raised:
            asyncio.run(collect(reader))
        assert traceback.extract_tb(raised.value.__traceback__)[-1].name == name
    assert calls == [0, 0, 0]


def test_a_generator_whose_loop_has_ended_is_an_error_and_no_end():
    async def endless():
        while True:
            yield 1
            await asyncio.sleep(0.05)

    stream = levada.generate(endless).open()

    async def first():
        return await anext(stream)

    assert asyncio.run(first()) == 1
    with pytest.raises(levada.UsageError, match="event loop"):
        asyncio.run(collect(stream))


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
def test_calls_whose_loop_has_closed_are_an_error_that_is_not_skipped():
    async def first_only(number):
        if number:
            entered.set()
            await asyncio.Event().wait()

    async def first():
        await anext(stream)
        await entered.wait()

    entered = asyncio.Event()
    stream = levada.range(9).map(first_only, parallel=4).skip_errors().open()
    loop = asyncio.new_event_loop()
    loop.run_until_complete(first())
    loop.close()
    with pytest.raises(levada.UsageError, match="event loop"):
        asyncio.run(collect(stream))


def test_a_function_may_write_a_chain_of_async_functions():
    async def write(number):
        return levada.write_lines(levada.range(number).map(doubled).map(str), f"{number}").records

    assert list(levada.range(3).map(write)) == [0, 1, 2]


def test_a_stream_may_block_until_a_function_has_used_the_consumers_loop():
    async def main():
        stream = levada.concat(levada.range(1), levada.range(3).map(doubled)).open()
        return [await anext(stream), *stream]

    assert asyncio.run(main()) == [0, 0, 2, 4]
