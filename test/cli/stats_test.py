#!/usr/bin/env python3
"""Tests stats, cat --take and convert --distinct. usage: stats_test.py LEVADA [TEST...]"""

import json
import math
import os
import random
import statistics
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

LEVADA = os.path.abspath(sys.argv.pop(1))


def bins(spread):
    return [(each["from"], each["to"], each["count"]) for each in spread["histogram"]]


def counts(column):
    return [(each["value"], each["count"]) for each in column["counts"]]


class InFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, content):
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def table(self, **columns):
        rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        return self.write("t.jsonl", "".join(json.dumps(row) + "\n" for row in rows))

    def levada(self, *words, status=0, stdin=b""):
        """Gives standard output, or standard error if it is to fail."""
        done = subprocess.run(
            [LEVADA, *words], cwd=self.folder, input=stdin, capture_output=True, check=False
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return (done.stderr if status else done.stdout).decode()


class StatsTest(InFolder):
    def stats(self, *words):
        whole = json.loads(self.levada("stats", "--json", *words), parse_constant=self.fail)
        return {column["name"]: column for column in whole["columns"]}

    def has(self, found, **wanted):
        self.assertEqual({key: found[key] for key in wanted}, wanted)

    def test_the_manual_shows_what_it_prints(self):
        towns = ["Bergen", "Oslo", "Oslo"] * 4
        ages = ["", 18, 23, 27, 31, 34, 36, 38, 45, 52, 59, 71]
        rows = "".join(f"{town},{age}\n" for town, age in zip(towns, ages, strict=True))
        shown = self.levada("stats", self.write("members.csv", "town,age\n" + rows))
        manual = (Path(__file__).parents[2] / "docs/reference/command.md").read_text()
        self.assertIn(f"$ levada stats members.csv\n{shown}```", manual, shown)

    def test_numbers_agree_with_python_on_any_number_of_threads(self):
        draw = random.Random(1)
        whole = [draw.randrange(-300, 300) for _ in range(5000)]
        reals = [draw.gauss(3, 2) for _ in whole]
        name = self.table(whole=whole, reals=reals)
        found = self.stats(name, "--threads", "1")
        self.assertEqual(found, self.stats(name, "--threads", "3"))
        for column, values in ((found["whole"], whole), (found["reals"], reals)):
            self.has(column, nulls=0, values=5000, min=min(values), max=max(values), counts=None)
            self.assertAlmostEqual(column["mean"], statistics.fmean(values), places=13)
            self.assertEqual(sum(count for _, _, count in bins(column)), 5000)
            for low, high, count in bins(column):
                self.assertEqual(count, sum(low <= each < high for each in values))
        self.has(found["whole"], type="int64", distinct=len(set(whole)), distinct_is_exact=True)
        self.assertFalse(found["reals"]["distinct_is_exact"])
        self.assertAlmostEqual(found["reals"]["distinct"], 5000, delta=120)

    def test_extreme_numbers_stay_exact(self):
        top = 2**64 - 1
        found = self.stats(
            self.table(
                up=[top, top - 1, top - 2],
                both=[-(2**63), 2**63 - 1, 4],
                huge=[1.7e308, 1.7e308, 1.1e308],
                cancelling=[1e100, 3.0, -1e100],
            )
        )
        self.has(found["up"], type="uint64", min=top - 2, max=top, mean=float(top), distinct=3)
        self.assertEqual(bins(found["up"])[-1], (top, top + 1, 1))
        self.has(found["both"], min=-(2**63), max=2**63 - 1, mean=1.0)
        self.assertAlmostEqual(found["huge"]["mean"] / 1.5e308, 1)
        self.has(found["cancelling"], mean=1.0)

    def test_nan_and_infinities_are_counted_apart(self):
        values = [0.1, math.nan, -math.inf, 0.0, -0.0, 0.3, -math.nan]
        header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (7,), }\n"
        start = b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header
        column = self.stats(self.write("a.npy", start + struct.pack("<7f", *values)))["value"]
        self.has(column, nans=2, infinities=1, values=7, distinct=5, min=0, max=0.3)
        self.assertAlmostEqual(column["mean"], 0.1)
        self.assertEqual(bins(column)[-1], (0.3, 0.35, 1))
        self.assertEqual(counts(column), [("-Infinity", 1), (0, 2), (0.1, 1), (0.3, 1), ("NaN", 2)])

    def test_lists_and_shapes_count_their_elements(self):
        name = self.table(
            deep=[[[1, None, 3], None], None, [[], [5], [5]]],
            pair=[[1, 2], None, [3, 4]],
            flag=[True, False, True],
        )
        found = self.stats(name, "--schema", "deep: int8[][], pair: bfloat16[2], flag: bool")
        self.has(found["deep"], nulls=1, nulls_in_lists=2, values=4, min=1, max=5, mean=3.5)
        outer, inner = found["deep"]["list_lengths"]
        self.has(outer, min=2, max=3, mean=2.5)
        self.assertEqual(bins(inner), [(0, 1, 1), (1, 2, 2), (2, 3, 0), (3, 4, 1)])
        self.has(found["pair"], nulls=1, values=4, mean=2.5, list_lengths=[])
        self.has(found["flag"], mean=2 / 3)
        self.assertEqual(counts(found["flag"]), [(False, 1), (True, 2)])
        self.assertIn("list lengths on level 1: 0 to 3, mean 1.25\n", self.levada("stats", name))

    def test_long_text_is_cut_between_characters_but_compared_whole(self):
        long = "z" + "é" * 100
        column = self.stats(self.table(text=["", long + "a", long + "b", None]))["text"]
        self.has(column, nulls=1, distinct=3, min="", max=long[:24], mean=None, counts=None)
        self.has(column["string_lengths"], min=0, max=202)

    def test_nothing_reaches_the_terminal_that_it_would_act_on(self):
        nasty = "\x1b[2J\x07\r\x7f\x9b\u202e\u2028"
        name = self.table(**{nasty: [nasty]})
        self.assertEqual(self.stats(name)[nasty]["min"], nasty)
        raw = self.write("raw", b"\x9b\xff\x1b")
        for words in ([name], [name, "--json"], [raw, "--format", "files"]):
            self.assertTrue(self.levada("stats", *words).replace("\n", "").isprintable())

    def test_an_input_without_records_still_has_its_columns(self):
        header = self.write("header.csv", "a,b\n")
        self.assertEqual(list(self.stats(header)), ["a", "b"])
        self.has(self.stats(header)["a"], values=0, distinct=0, min=None, mean=None, histogram=[])
        self.assertEqual(self.levada("stats", self.write("empty.jsonl", "")), "records: 0\n")
        piped = self.levada("stats", "--format", "csv", "--schema", "a: int8", "-", stdin=b"a\n")
        self.assertEqual(piped, "records: 0\n\na: int8\n  nulls: 0\n")

    def test_a_wide_table_gets_rougher_estimates(self):
        lines = [",".join(f"c{column}" for column in range(5000))]
        lines += [",".join([str(row)] * 5000) for row in range(3)]
        found = self.stats(self.write("wide.csv", "\n".join(lines)))
        self.assertEqual(len(found), 5000)
        self.has(found["c4999"], distinct=3, mean=1.0)

    def test_it_takes_the_options_for_reading(self):
        name = self.write("a.jsonl", '{"a":1}\n{"a":\n{"a":3}\n{"a":50}\n')
        self.assertIn("a.jsonl:2", self.levada("stats", name, status=1))
        self.has(self.stats(name, "--skip-errors", "--take", "2")["a"], values=2, max=3)
        self.assertIn("--follow", self.levada("stats", name, "--follow", status=2))


class ChoosingTest(InFolder):
    def test_cat_takes_the_first_records(self):
        name = self.table(a=[1, 2, 3])
        self.assertEqual(self.levada("cat", name, "--take", "2"), '{"a":1}\n{"a":2}\n')
        self.assertEqual(self.levada("cat", name, "--take", "0"), "")
        log = self.write("a.log", "x\ny\n")
        self.assertEqual(self.levada("cat", log, "--follow", "--take", "1"), '{"text":"x"}\n')

    def test_convert_keeps_the_first_of_equal_records(self):
        name = self.table(a=[1, 1, 1, 2, 2], b=["x", "x", "y", "y", "y"])

        def rows(*words):
            return self.levada("convert", name, "-o", "-", "--to", "csv", *words).split()[1:]

        self.assertEqual(rows("--distinct"), ["1,x", "1,y", "2,y"])
        self.assertEqual(rows("--distinct", "--take", "2"), ["1,x", "1,y"])
        self.assertEqual(rows("--distinct-by", "a"), ["1,x", "2,y"])
        self.assertEqual(sorted(rows("--distinct-by", "b", "--shuffle", "9")), ["1,x", "1,y"])
        resumable = ["--distinct", "--shuffle", "2", "--checkpoint", "c", "--records-per-shard=1"]
        self.levada("convert", name, "-o", "part-{}.csv", *resumable)
        self.assertEqual(len(list(self.folder.glob("part-*"))), 3)

    def test_distinct_is_refused_where_it_cannot_be_exact(self):
        convert = ["convert", self.table(a=list(range(20000))), "-o", "out.csv"]
        ranks = ["--rank", "0", "--world", "2"]
        self.assertIn("one process", self.levada(*convert, "--distinct", *ranks, status=2))
        self.assertIn('no column "b"', self.levada(*convert, "--distinct-by", "b", status=2))
        small = self.levada(*convert, "--distinct", "--memory-limit", "256K", status=1)
        self.assertIn("--memory-limit", small)


if __name__ == "__main__":
    unittest.main()
