#!/usr/bin/env python3
"""Holds Parquet to pyarrow, Polars and DuckDB, both ways. usage: peers_test.py LEVADA [TEST...]

It runs in the Python that LEVADA_TEST_PYTHON names, and is skipped if that is unset.
"""

import os
import sys

PYTHON = os.environ.pop("LEVADA_TEST_PYTHON", None)
if PYTHON is not None:
    os.execve(PYTHON, [PYTHON, *sys.argv], os.environ | {"LEVADA_HAS_PEERS": "yes"})
if "LEVADA_HAS_PEERS" not in os.environ:
    sys.exit(77)

# ruff: noqa: E402
import base64
import decimal
import json
import random
import subprocess
import tempfile
import unittest
import uuid
from pathlib import Path

import duckdb
import numpy as np
import polars
import pyarrow as pa
import pyarrow.parquet as pq

LEVADA = os.path.abspath(sys.argv.pop(1))
SEEDS = range(int(os.environ.get("LEVADA_TABLES", "12")))
NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def leaves(array, name):
    """Gives each column that Levada makes of an array: its name, its type and its values."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name == "arrow.uuid":
            texts = [each and str(uuid.UUID(bytes=each)) for each in array.storage.to_pylist()]
            yield name, pa.string(), texts
        else:
            yield from leaves(array.storage, name)
    elif pa.types.is_dictionary(kind):
        yield from leaves(array.dictionary_decode(), name)
    elif pa.types.is_struct(kind):
        for member, values in zip(kind, array.flatten(), strict=True):
            yield from leaves(values, f"{name}.{member.name}")
    elif pa.types.is_map(kind):
        pair = pa.struct([("key", kind.key_type), ("value", kind.item_type)])
        yield from leaves(array.cast(pa.list_(pair)), name)
    elif pa.types.is_nested(kind):
        lengths = [len(each) if each.is_valid else None for each in array]
        for path, leaf, values in leaves(array.flatten(), name):
            rest = iter(values)
            yield path, leaf, [n if n is None else [next(rest) for _ in range(n)] for n in lengths]
    elif pa.types.is_timestamp(kind):
        counts = array.cast(pa.int64()).to_pylist()
        yield name, kind, [each and each * NANOSECONDS[kind.unit] for each in counts]
    else:
        yield name, kind, [comparable(each, kind) for each in array.to_pylist()]


def comparable(value, kind):
    if value is None:
        return None
    if pa.types.is_floating(kind):
        return repr(float(kind.to_pandas_dtype()(float(value))))
    if pa.types.is_time(kind):
        return value.isoformat("microseconds").ljust(18, "0")[: {"ms": 12, "us": 15}.get(kind.unit)]
    if isinstance(value, decimal.Decimal):
        return format(value, "f")
    return str(value) if pa.types.is_date(kind) else value


def columns_of(table):
    return [
        each for name in table.column_names for each in leaves(table[name].combine_chunks(), name)
    ]


def values_of(table):
    return {name: values for name, _, values in columns_of(table)}


def as_printed(value, kind):
    """What `levada cat` has printed, as `leaves` gives it."""
    if isinstance(value, list):
        return [as_printed(each, kind) for each in value]
    if isinstance(value, dict):
        return base64.b64decode(value["base64"])
    if value is not None and pa.types.is_timestamp(kind):
        count = np.datetime64(value.removesuffix("Z"), kind.unit).astype(np.int64)
        return int(count) * NANOSECONDS[kind.unit]
    if value is not None and "binary" in str(kind):
        return value.encode()
    return comparable(value, kind) if pa.types.is_floating(kind) else value


def random_type(draw, depth=0):
    form = draw.randrange(3 if depth == 3 else 7)
    if form == 3:
        return pa.struct(
            [(f"m{n}", random_type(draw, depth + 1)) for n in range(draw.randint(1, 3))]
        )
    if form == 4:
        return pa.map_(pa.string(), random_type(draw, depth + 1))
    if form > 4:
        return pa.list_(random_type(draw, depth + 1))
    names = "bool int8 int32 int64 uint16 uint32 uint64 float32 float64 string string binary date32"
    plain = [pa.type_for_alias(name) for name in names.split()]
    times = [pa.timestamp("ms"), pa.timestamp("us", "UTC"), pa.timestamp("ns"), pa.time64("us")]
    return draw.choice([*plain, *times, pa.decimal128(9, 2), pa.decimal128(38, 10)])


def random_value(draw, kind, nulls):
    if draw.random() < nulls:
        return None
    if pa.types.is_struct(kind):
        return {each.name: random_value(draw, each.type, nulls) for each in kind}
    if pa.types.is_map(kind):
        return [
            (f"k{n}", random_value(draw, kind.item_type, nulls)) for n in range(draw.randrange(3))
        ]
    if pa.types.is_list(kind):
        return [random_value(draw, kind.value_type, nulls) for _ in range(draw.randrange(4))]
    if pa.types.is_integer(kind):
        limits = np.iinfo(kind.to_pandas_dtype())
        return draw.choice([limits.min, limits.max, 5, draw.randint(limits.min, limits.max)])
    if pa.types.is_floating(kind):
        return draw.choice([0.0, float("inf"), draw.gauss(0, 1e6)])
    if pa.types.is_decimal(kind):
        bound = 10 ** draw.randint(1, kind.precision) - 1
        return decimal.Decimal(f"{draw.randint(-bound, bound)}e-{kind.scale}")
    if pa.types.is_temporal(kind):
        return draw.randrange(30_000 if kind == pa.date32() else 80_000_000_000)
    if kind == pa.binary():
        return draw.randbytes(draw.randrange(6))
    return draw.random() < 0.5 if kind == pa.bool_() else "añ水" * draw.randrange(9)


def random_table(seed):
    draw = random.Random(seed)
    rows = draw.choice([1, 40, 2500])
    columns = {}
    for number in range(5):
        kind, nulls = random_type(draw), draw.choice([0, 0.02, 0.4])
        columns[f"c{number}"] = pa.array(
            [random_value(draw, kind, nulls) for _ in range(rows)], kind
        )
    return pa.table(columns)


def database():
    return duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})


class PeersTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = f"{folder.name}/theirs.parquet"
        self.ours = f"{folder.name}/ours.parquet"

    def levada(self, *words, status=0):
        done = subprocess.run([LEVADA, *words], capture_output=True, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        return (done.stderr if status else done.stdout).decode()

    def check_same(self, found, wanted):
        """Without the differences of long lists, which take minutes to work out."""
        self.assertEqual(list(found), list(wanted))
        for name, values in wanted.items():
            self.assertEqual(len(found[name]), len(values), name)
            for row, pair in enumerate(zip(found[name], values, strict=True)):
                self.assertEqual(pair[0], pair[1], f"{name}, row {row}")

    def check_read(self, path, table, *flags):
        rows = [json.loads(line) for line in self.levada("cat", path, *flags).split("\n")[:-1]]
        columns = columns_of(table)
        self.assertEqual(len(rows), len(table))
        if rows:
            self.assertEqual(list(rows[0]), [name for name, _, _ in columns])
            found = {
                name: [as_printed(row[name], kind) for row in rows] for name, kind, _ in columns
            }
            self.check_same(found, {name: values for name, _, values in columns})

    def test_it_reads_what_pyarrow_writes(self):
        for seed in SEEDS:
            with self.subTest(seed):
                table, draw = random_table(seed), random.Random(-seed)
                pq.write_table(
                    table,
                    self.path,
                    compression=["none", "snappy", "gzip", "brotli", "lz4", "zstd"][seed % 6],
                    use_dictionary=draw.random() < 0.6,
                    dictionary_pagesize_limit=draw.choice([200, None]),
                    data_page_version=draw.choice(["1.0", "2.0"]),
                    data_page_size=draw.choice([300, None]),
                    write_batch_size=37,
                    row_group_size=draw.choice([33, None, None]),
                    write_page_index=draw.random() < 0.4,
                    write_page_checksum=draw.random() < 0.5,
                    use_compliant_nested_type=draw.random() < 0.5,
                    store_decimal_as_integer=draw.random() < 0.5,
                )
                self.check_read(self.path, table, *draw.choice([[], ["--indexed"], ["--indexed"]]))

    def test_it_reads_what_polars_and_duckdb_write(self):
        for seed in SEEDS[::2]:
            with self.subTest(seed):
                table = random_table(seed + 1000)
                polars.DataFrame(table).write_parquet(self.path, data_page_size=2000)
                self.check_read(self.path, polars.read_parquet(self.path).to_arrow(), "--indexed")
                version = f"v{1 + seed // 2 % 2}"
                database().from_arrow(table).query(
                    "rows", f"copy rows to '{self.path}' (parquet_version {version})"
                )
                self.check_read(self.path, table)

    def test_it_reads_every_encoding_in_whole_and_in_parts(self):
        draw = random.Random(1)
        cases = {
            "DELTA_BINARY_PACKED": [pa.int32(), pa.int64()],
            "DELTA_LENGTH_BYTE_ARRAY": [pa.string()],
            "DELTA_BYTE_ARRAY": [pa.string(), pa.decimal128(38, 10)],
            "BYTE_STREAM_SPLIT": [pa.float32(), pa.int64(), pa.decimal128(9, 2)],
            "RLE": [pa.bool_()],
        }
        kinds = [(name, kind) for name, some in cases.items() for kind in some]
        table = pa.table(
            {
                f"c{n}": pa.array([random_value(draw, kind, 0.1) for _ in range(3000)], kind)
                for n, (_, kind) in enumerate(kinds)
            }
        )
        forms = {f"c{n}": name for n, (name, _) in enumerate(kinds)}
        options = {"data_page_size": 2000, "write_batch_size": 111, "use_dictionary": False}
        pq.write_table(table, self.path, column_encoding=forms, **options)
        self.check_read(self.path, table)
        self.check_read(self.path, table, "--indexed")

    def test_it_divides_a_row_group_that_is_sorted_by_length(self):
        texts = [f"{n}" + "x" * (1 if n < 60_000 else 100_000) for n in range(60_300)]
        lists = [[n] * (n % 3 if n < 60_000 else 3000) for n in range(60_300)]
        table = pa.table({"text": pa.array(texts, pa.binary()), "list": lists})
        pq.write_table(table, self.path, write_batch_size=4, use_dictionary=False)
        self.levada("convert", self.path, "-o", self.ours, "--compression", "none")
        self.assertEqual(pq.read_table(self.ours).cast(table.schema), table)

    def test_pages_after_a_dictionary_is_given_up_are_found_by_the_index(self):
        table = pa.table({"n": [n // 3 for n in range(30_000)]})
        sizes = {"data_page_size": 3000, "dictionary_pagesize_limit": 30_000}
        pq.write_table(table, self.path, write_page_index=True, **sizes)
        self.check_read(self.path, table, "--indexed")

    def test_rare_types_keep_their_meaning(self):
        table = pa.table(
            {
                "id": pa.array([uuid.UUID(int=2**100 + 7).bytes, None], pa.uuid()),
                "half": pa.array(np.array([1.5, -0.0], np.float16)),
                "nothing": pa.array([[None], None], pa.list_(pa.null())),
                "clock": pa.array([1, None], pa.time32("ms")),
                "wide": pa.array([decimal.Decimal("-1e60"), None], pa.decimal256(70, 3)),
                "old": pa.array([-1, 2**60], pa.timestamp("ns")),
            }
        )
        pq.write_table(table, self.path, use_deprecated_int96_timestamps=True)
        self.check_read(self.path, table)
        pq.write_table(pa.table({"j": pa.array(['{"a": [1]}'], pa.json_())}), self.path)
        self.assertEqual(self.levada("cat", self.path), '{"j":{"a": [1]}}\n')

    def test_they_all_read_what_it_writes(self):
        for seed in SEEDS:
            with self.subTest(seed):
                table = random_table(seed + 2000)
                pq.write_table(table, self.path)
                compression = ["zstd", "snappy", "none"][seed % 3]
                self.levada(
                    "convert",
                    self.path,
                    "-o",
                    self.ours,
                    "--overwrite",
                    "--compression",
                    compression,
                )
                wanted = values_of(table)
                self.check_same(
                    values_of(pq.read_table(self.ours, page_checksum_verification=True)), wanted
                )
                self.check_same(values_of(polars.read_parquet(self.ours).to_arrow()), wanted)
                self.check_same(values_of(pa.table(database().read_parquet(self.ours))), wanted)

    def test_it_writes_structs_statistics_and_dictionaries_that_pay(self):
        rows = [
            {
                "n": n - 5,
                "chat": [{"role": "user", "text": f"hello {n}"}] * (n % 3),
                "answers": {"starts": [n], "texts": ["a"] * (1 if n < 299 else 2)},
            }
            for n in range(300)
        ]
        source = Path(self.path).with_suffix(".jsonl")
        source.write_text("".join(json.dumps(row) + "\n" for row in rows))
        self.levada("convert", str(source), "-o", self.ours)
        self.assertEqual(pq.read_table(self.ours).to_pylist(), rows)
        group = pq.read_metadata(self.ours).row_group(0)
        number, role = group.column(0), group.column(1)
        self.assertEqual((number.statistics.min, number.statistics.max), (-5, 294))
        self.assertEqual((role.statistics.min, role.compression), ("user", "ZSTD"))
        self.assertEqual((number.has_dictionary_page, role.has_dictionary_page), (False, True))
        self.assertEqual(database().read_parquet(self.ours).filter("n > 292").shape[0], 2)
        self.assertIn("compression: zstd in 1 row group\n", self.levada("inspect", self.ours))
        self.assertEqual(self.levada("count", self.ours, self.ours), "600\n")
        self.assertIn("range: -5 to 294", self.levada("stats", self.ours))

    @unittest.skipUnless("LEVADA_CORPUS" in os.environ, "LEVADA_CORPUS is unset")
    def test_public_files_give_what_pyarrow_gives(self):
        refusals = {
            "datapage_v1-corrupt-checksum": "checksum does not match",
            "rle-dict-uncompressed-corrupt-checksum": "checksum does not match",
            "large_string_map.brotli": "raise the option max_record_bytes",
            "int96_from_spark": "give it the type timestamp[us]",
        }
        files = sorted(Path(os.environ["LEVADA_CORPUS"]).glob("parquet/*/*.parquet"))
        self.assertGreater(len(files), 50)
        for path in files:
            with self.subTest(path.name):
                if path.stem in refusals:
                    self.assertIn(refusals[path.stem], self.levada("cat", str(path), status=1))
                elif path.stem == "incorrect_map_schema":  # pyarrow refuses its optional keys.
                    self.check_read(str(path), pa.table(database().read_parquet(str(path))))
                elif path.stem == "map_no_value":  # pyarrow makes such a map a list of its keys.
                    first = json.loads(self.levada("cat", str(path), "--take", "1"))
                    self.assertEqual(first["my_map_no_v.key"], [1, 2, 3])
                else:
                    self.check_read(str(path), pq.ParquetFile(path).read())


if __name__ == "__main__":
    unittest.main()
