"""Short pieces for docs/reference/python.md and the README. It writes in the working folder."""

import asyncio
import os
import signal
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy
import pyarrow

import levada

Record = dict[str, Any]
rows = levada.range(1000).map(lambda n: {"id": n, "label": n % 2, "text": f"row {n}"})
levada.write_parquet(rows, "train-{}.parquet", records_per_shard=500, overwrite=True)
labels: list[Any] = []
checkpoints: list[str] = []
step, save = labels.extend, checkpoints.append

# A chain

reader = levada.read_parquet("train-*.parquet").shuffle(10_000, seed=1).batch(256).prefetch(2)

with reader.open(epoch=0) as batches:
    for batch in batches:
        step(numpy.asarray(batch["label"]))
        save(batches.checkpoint())

assert sum(labels) == 500 and list(reader.open(checkpoint=checkpoints[-1])) == []


# A function of whole batches


def add_parity(batch: levada.Batch) -> Record:
    return {**batch, "is_odd": numpy.asarray(batch["id"]) % 2 == 1}


assert all(row["is_odd"] == row["label"] for row in reader.map(add_parity).unbatch())

# Ragged columns

batch = levada.Batch({"tokens": [[5], [], [6, 7]]})
values = numpy.asarray(batch["tokens"].values)  # [5, 6, 7]
offsets = numpy.asarray(batch["tokens"].offsets)  # [0, 1, 1, 3]

assert (values.tolist(), offsets.tolist()) == ([5, 6, 7], [0, 1, 1, 3])

# Arrow

table = pyarrow.table(levada.read_parquet("train-*.parquet"))
records = levada.from_arrow(table).unbatch()

assert list(records) == list(rows)

# A source that resumes

with closing(sqlite3.connect("shop.db")) as setup:
    setup.executescript("drop table if exists orders; create table orders as select 1 id, 9 total")


def orders_after(last_id: int) -> Iterator[tuple[int, Record]]:
    with closing(sqlite3.connect("shop.db")) as shop:
        query = "select id, total from orders where id > ? order by id"
        for order_id, total in shop.execute(query, [last_id]):
            yield order_id, {"id": order_id, "total": total}


orders = levada.generate(orders_after, state=0)

assert list(orders) == [{"id": 1, "total": 9}]


# asyncio


async def enrich(order: Record) -> Record:
    await asyncio.sleep(0.01)  # Stands for a request.
    return {**order, "is_paid": True}


async def serve() -> None:
    async with orders.map(enrich, parallel=100, attempts=5).open() as stream:
        async for order in stream:
            print(order)


asyncio.run(serve())


# A storage

endpoint, key, secret = "http://127.0.0.1:9000", "name", "password"
store = levada.remote_storage(endpoint=endpoint, access_key=key, secret_key=secret)
corpus = levada.read_parquet(levada.paths("s3://corpus/*.parquet").on(store))


# A log shipper

Path("app.log").write_text("started\n")


def post(lines: levada.Batch) -> None:
    print(lines.to_pylist())
    os.kill(os.getpid(), signal.SIGTERM)  # Stands for whoever stops the service.


lines = levada.read_lines("app.log", follow=True).batch(500, timeout=0.2)
levada.for_each(lines, post, checkpoint="ship.state", drain_on_signals=True)

# A write that is stopped


def stop_after(line: Record) -> Record:
    os.kill(os.getpid(), signal.SIGTERM)
    return line


log = levada.read_lines("app.log", follow=True).map(stop_after)

stream = log.open()
signal.signal(signal.SIGTERM, lambda *_: stream.drain())
levada.write_lines(stream, "app.log.zst", overwrite=True)

assert list(levada.read_lines("app.log.zst")) == [{"text": "started"}]
