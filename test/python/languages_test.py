"""A chain gives the same records in C++ and in Python, and resumes from the other's checkpoint."""

import json
import os
import subprocess

import pytest

import levada


def rows():
    return levada.read_jsonl("rows-*.jsonl")


def numbered(number):
    return {"id": number}


def count_on(last):
    for number in range(last + 1, 61):
        yield number, numbered(number)


def lane(index, count):
    return levada.read_jsonl(levada.paths("rows-*.jsonl").shard(index, count)).shuffle(8)


def roll(row, random):
    return {**row, "roll": random.below(1000)}


def add(total, row):
    return total + row["id"], numbered(total + row["id"])


CHAINS = {
    "files": lambda: rows().shuffle(20, seed=3).batch(7).prefetch(2).unbatch(),
    "random_map": lambda: rows().map(roll, parallel=3, seed=5).shuffle(10).repeat(2),
    "filters": lambda: (
        rows()
        .filter(lambda row: row["id"] % 3)
        .take_while(lambda row: row["id"] < 90)
        .distinct(lambda row: row["id"] // 2)
        .shard(1, 2)
    ),
    "permuted": lambda: levada.indexed(70, numbered).permute(seed=2).skip(3).take(50),
    "from": lambda: levada.from_([numbered(n) for n in (4, 5, 6)]).repeat(20).shuffle(5),
    "flat_map": lambda: levada.range(20).flat_map(lambda n: [numbered(n)] * 3).shuffle(4),
    "readers": lambda: levada.list_files("rows-*.jsonl").flat_map(
        lambda path: levada.read_jsonl(path).shuffle(4), readers=True
    ),
    "named": lambda: levada.range(30).map(numbered, name="number", arguments="as id"),
    "interleave": lambda: levada.list_files("rows-*.jsonl").interleave(
        levada.read_jsonl, cycle=3, block=2
    ),
    "scan": lambda: rows().scan(0, add, save_state=True),
    "generate": lambda: levada.generate(lambda: map(numbered, range(60))).shuffle(6),
    "cursor": lambda: levada.generate(count_on, state=0).shuffle(6),
    "mix": lambda: levada.mix([rows().take(40), lane(0, 2)], [0.7, 0.3], "tokens", seed=1),
    "packed": lambda: rows().fill_null("tokens").pack("tokens", 8),
    "buckets": lambda: rows().bucket_by_length(lambda row: len(row["tokens"]), [2, 4], 3).unbatch(),
    "lanes": lambda: levada.shard_lanes(4, lane, 1, 2),
}


def in_cpp(name, most, *checkpoint):
    program = os.environ.get("LEVADA_SAME_CHAINS") or pytest.skip("LEVADA_SAME_CHAINS is not set")
    *lines, saved = subprocess.check_output(
        [program, name, str(most), *checkpoint], text=True
    ).splitlines()
    return [json.loads(line) for line in lines], saved


def plain(records):
    return json.loads(json.dumps(list(records), default=lambda array: array.tolist()))


@pytest.mark.parametrize("name", CHAINS)
def test_both_languages_agree(name):
    records = [{"id": n, "name": f"é{n}", "tokens": list(range(1 + n % 5))} for n in range(100)]
    levada.write_jsonl(levada.from_(records), "rows-{}.jsonl", records_per_shard=25)
    reader = CHAINS[name]()
    whole, _ = in_cpp(name, 1000)
    assert len(whole) >= 20
    assert plain(reader.open(epoch=1)) == whole
    for done in (0, 1, 13, len(whole)):
        _, from_cpp = in_cpp(name, done)
        assert plain(reader.open(checkpoint=from_cpp)) == whole[done:]
        stream = reader.open(epoch=1)
        for _ in range(done):
            next(stream)
        assert json.loads(stream.checkpoint())["chain"] == json.loads(from_cpp)["chain"]
        assert in_cpp(name, 1000, stream.checkpoint())[0] == whole[done:]
