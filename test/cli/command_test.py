#!/usr/bin/env python3
"""Runs the levada command as its users do. usage: command_test.py LEVADA [TEST...]

LEVADA_KILLS sets how often each conversion is killed.
"""

import bz2
import ctypes
import errno
import gzip
import io
import json
import lzma
import os
import platform
import pty
import random
import resource
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tarfile
import tempfile
import time
import unittest
import zipfile
import zlib
from pathlib import Path

LEVADA = os.path.abspath(sys.argv.pop(1))
PEOPLE = 'name,age,height\nAda,36,1.5\n"Bo, ""B""",,2\n'
RECORDS = [
    {"name": "Ada", "age": 36, "height": 1.5},
    {"name": 'Bo, "B"', "age": None, "height": 2.0},
]


def noisy_lines(count, seed=0):
    """Numbered lines of 8 KB, which compress to about half."""
    draw = random.Random(seed)
    return "".join(f"{seed}-{i} {draw.randbytes(4000).hex()}\n" for i in range(count))


CALL_NUMBERS = {
    "x86_64": {"close": 3, "pread64": 17},
    "aarch64": {"close": 57, "pread64": 67},
}.get(platform.machine(), {})


def failing(call, error):
    """Options for a process in which a system call fails, once its libraries are loaded."""
    load, if_equal, if_above, give = 0x20, 0x15, 0x25, 0x06
    steps = [
        (load, 0, 0, 0),
        (if_equal, 0, 3, CALL_NUMBERS[call]),
        (load, 0, 0, 16),
        (if_above, 0, 1, 3),  # The loader uses descriptor 3.
        (give, 0, 0, 0x50000 | error),
        (give, 0, 0, 0x7FFF0000),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in steps))

    def install():
        no_new_privileges, set_seccomp, as_filter = 38, 22, 2
        prctl = ctypes.CDLL(None).prctl
        prctl(no_new_privileges, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        program = struct.pack("HP", len(steps), ctypes.addressof(code))
        if prctl(set_seccomp, ctypes.c_ulong(as_filter), program) != 0:
            raise OSError("cannot install a seccomp filter")

    # No filter sees what a ring does.
    return {"preexec_fn": install, "env": os.environ | {"LEVADA_IO": "threads"}}


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.write("people.csv", PEOPLE)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, name):
        return (self.folder / name).read_bytes()

    def content_of(self, name):
        return {path.name: path.read_bytes() for path in (self.folder / name).iterdir()}

    def start(self, line, **options):
        pipes: dict = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        words = line.split() if isinstance(line, str) else line
        process = subprocess.Popen([LEVADA, *words], cwd=self.folder, **(pipes | options))
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def levada(self, line, status=0, stdin=b"", **options):
        """Gives what it printed on standard output and on standard error."""
        process = self.start(line, **options)
        out, err = process.communicate(stdin)
        self.assertEqual(process.returncode, status, err)
        return out.decode(), err.decode()

    def cat(self, line, **options):
        out, err = self.levada("cat " + line, **options)
        self.assertEqual(err, "")
        return [json.loads(each) for each in out.splitlines()]

    def refuses(self, line, status, cause, **options):
        out, err = self.levada(line, status, **options)
        self.assertEqual(out, "")
        self.assertIn(cause, err)


class Packed(CommandTest):
    def zip(self, name, members):
        with zipfile.ZipFile(self.folder / name, "w", zipfile.ZIP_DEFLATED) as archive:
            for member, content in members.items():
                archive.writestr(member, content)

    def test_the_name_tells_the_format_before_any_compression(self):
        for ending, module in {"bz2": bz2, "XZ": lzma, "zlib": zlib}.items():
            self.write(f"a.csv.{ending}", module.compress(PEOPLE.encode()))
            self.assertEqual(self.cat(f"a.csv.{ending}"), RECORDS)
            self.refuses(f"convert people.csv -o b.csv.{ending}", 2, "must end in .gz or .zst")
        self.assertIn("compression: bzip2", self.levada("inspect a.csv.bz2")[0])

    def test_a_zip_is_a_file_or_a_folder(self):
        self.zip("download.zip", {"people.csv": PEOPLE})
        self.assertEqual(self.cat("download.zip"), RECORDS)
        self.zip("two.zip", {"a.csv": PEOPLE, "in/b.csv": PEOPLE, "README": ""})
        self.refuses("cat two.zip", 1, "two.zip/**")
        self.assertEqual(self.cat("two.zip/**/*.csv"), RECORDS * 2)

    def test_flat_files_and_npz(self):
        self.write("a.bin", b"hd" + struct.pack("<4H", 1, 2, 3, 4))
        self.refuses("cat a.bin", 2, "--type")
        self.levada("convert a.bin --type uint16[2] --header-bytes 2 -o a.npy")
        self.zip("a.npz", {"tokens.npy": self.read("a.npy")})
        self.assertEqual(self.cat("a.npz"), [{"tokens": [1, 2]}, {"tokens": [3, 4]}])

    def test_seekable_zstd_is_permuted_as_the_plain_file_is(self):
        self.write("a.txt", noisy_lines(40))
        self.levada("convert a.txt -o a.txt.zst --seekable")
        self.assertEqual(self.read("a.txt.zst")[-4:], struct.pack("<I", 0x8F92EAB1))
        self.levada("convert a.txt --permute -o plain.txt")
        self.levada("convert a.txt.zst --permute -o packed.txt")
        self.assertEqual(self.read("packed.txt"), self.read("plain.txt"))


class Following(CommandTest):
    def test_it_waits_for_the_file_and_follows_its_rotation(self):
        process = self.start("cat --follow app.csv")
        self.write("app.csv", "id\n1\n")
        self.assertEqual(json.loads(process.stdout.readline()), {"id": 1})
        shutil.copy(self.folder / "app.csv", self.folder / "app.csv.1")
        self.write("app.csv", "id\n2\n")
        self.assertEqual(json.loads(process.stdout.readline()), {"id": 2})
        process.terminate()
        self.assertEqual(process.communicate(), (b"", b""))


class Usage(CommandTest):
    def test_help_and_version(self):
        self.assertRegex(self.levada("--version")[0], r"^levada \d+\.\d+\.\d+\n$")
        self.assertIn("convert", self.levada("--help")[0])
        for flag in ["--no-header", "--max-window-bytes", "--records-per-shard", "Examples"]:
            self.assertIn(flag, self.levada("convert --help")[0])

    def test_bad_usage_exits_2(self):
        self.write("a.dat", "")
        self.write("a.txt", "")
        self.write("a.csv.7z", "")
        for line, cause in [
            ("", "is missing"),
            ("dog", '"dog"'),
            ("cat", "PATH"),
            ("cat people.csv --colour", "--colour"),
            ("cat a.dat", "--format"),
            ("cat a.csv.7z", "must be gzip, zstd"),
            ("cat a.txt people.csv", "one format"),
            ("cat people.csv --format xml", "tfrecord"),
            ("cat a.txt --no-header", "--header does not apply to reading lines"),
            ("cat people.csv --cycle -1", "whole number"),
            ("cat people.csv --infer-bytes 4X", "a size"),
            ("cat people.csv --infer-bytes 99999999999T", "a size"),
            ("cat people.csv --separator ab", "one ASCII character"),
            ("cat people.csv --schema age:", "must have a type"),
            ("cat people.csv --threads 0", "--threads"),
            ("count a.txt --follow", "an input that ends"),
            ("cat a.txt a.txt --follow", "--follow needs the path of one file"),
            ("convert people.csv", "-o"),
            ("convert people.csv -o b.avro", "--to"),
            ("convert people.csv -o b.tar --records-per-shard 1", "{}"),
            ("convert people.csv -o b.tar --narrow-floats", "writing tar"),
            ("convert people.csv -o b.tar --rank 1", "--world"),
            ("convert a.txt -o a.txt --overwrite --checkpoint c", "name of an output"),
        ]:
            with self.subTest(line):
                self.refuses(line, 2, cause)
        self.assertEqual(sorted(self.content_of(".")), ["a.csv.7z", "a.dat", "a.txt", "people.csv"])


class Reading(CommandTest):
    def test_the_name_or_the_flag_picks_the_format(self):
        self.assertEqual(self.cat("people.csv"), RECORDS)
        self.write("P.TSV-00000-of-00001.gz", gzip.compress(b'a\tb\n1\t"x\n'))
        self.assertEqual(self.cat("P.*"), [{"a": 1, "b": '"x'}])
        self.write("commas.tsv", PEOPLE)
        self.assertEqual(self.cat("commas.tsv"), RECORDS)
        self.assertEqual(self.cat("-f csv -", stdin=PEOPLE.encode()), RECORDS)
        self.assertEqual(self.cat("--format lines people.csv")[1], {"text": "Ada,36,1.5"})
        self.write("t-idx1-ubyte", struct.pack(">II2B", 0x801, 2, 7, 9))
        self.assertEqual(self.cat("t-idx1-ubyte"), [{"value": 7}, {"value": 9}])
        self.assertEqual(self.levada("count people.csv people.csv"), ("4\n", ""))

    def test_flags_reach_the_reader(self):
        self.write("a.csv", '"x,y";z\n1;?\n')
        self.assertEqual(self.cat(r"a.csv --columns z,x\,y --nulls ?"), [{"z": None, "x,y": 1}])
        self.assertEqual(len(self.cat("a.csv --no-header --separator ;")), 2)
        self.assertEqual(self.cat("people.csv --schema age:text")[0], {"age": "36"})

    def test_an_error_exits_1_and_its_advice_can_be_followed(self):
        self.refuses("cat absent.dat", 1, "absent.dat")
        self.write("a.txt", b"caf\xe9\n")
        self.refuses("cat a.txt", 1, "--encoding")
        self.assertEqual(self.cat("a.txt --encoding latin1"), [{"text": "caf\xe9"}])
        self.write("a.csv", "1,2\n3,4\n")
        self.refuses("cat a.csv", 1, "give --no-header if it is one, or give --header if")
        self.assertEqual(self.levada("count a.csv --no-header")[0], "2\n")
        self.assertEqual(self.levada("count a.csv --header")[0], "1\n")
        self.refuses(
            "convert people.csv -o - --shuffle 9 --memory-limit 1", 1, "raise --memory-limit"
        )
        self.write("b.txt", "x" * 2000)
        self.refuses("count b.txt --max-record-bytes 1K", 1, "--max-record-bytes")
        self.assertEqual(self.levada("count b.txt --max-record-bytes 2KiB")[0], "1\n")

    def test_records_before_an_error_are_printed_and_errors_can_be_skipped(self):
        self.write("a.jsonl", '{"a":1}\n{"a":\n{"a":3}\n')
        out, err = self.levada("cat a.jsonl", 1)
        self.assertEqual(out, '{"a":1}\n')
        self.assertIn("a.jsonl:2", err)
        out, err = self.levada("cat a.jsonl --skip-errors")
        self.assertEqual(out, '{"a":1}\n{"a":3}\n')
        self.assertRegex(err, "a.jsonl:2.*\nlevada: skipped 1 error\n")

    def test_only_data_errors_stops_at_a_file_that_cannot_be_opened(self):
        self.write("a.jsonl", '{"a":1}\n{"a":\n')
        self.write("c.jsonl", '{"a":3}\n')
        with socket.socket(socket.AF_UNIX) as unopenable:
            unopenable.bind(os.path.join(self.folder, "b.jsonl"))
            line = "cat a.jsonl b.jsonl c.jsonl --schema a:int64 --skip-errors"
            self.assertEqual(self.levada(line)[0], '{"a":1}\n{"a":3}\n')
            out, err = self.levada(line + " --only-data-errors", 1)
            self.assertEqual(out, '{"a":1}\n')
            self.assertIn("b.jsonl: cannot open", err)
            for only_data_errors, status in ((False, 0), (True, 1)):
                ops = [
                    {"op": "read_jsonl", "paths": "?.jsonl", "schema": "a: int64"},
                    {"op": "skip_errors", "only_data_errors": only_data_errors},
                    {"op": "print"},
                ]
                self.write("p.json", json.dumps({"levada_program": 1, "ops": ops}))
                self.assertEqual('{"a":3}' in self.levada("run p.json", status)[0], status == 0)
        self.refuses("cat a.jsonl --only-data-errors", 2, "--only-data-errors needs --skip-errors")

    def test_advice_names_flags_but_a_users_words_stay_as_they_are(self):
        name = "the option columns.jsonl"
        self.write(name, '{"a":1}\n{"the option schema":2}\n')
        for more, status in (([], 1), (["--skip-errors"], 0)):
            _, err = self.levada(["cat", name, "--infer-bytes", "8", *more], status)
            self.assertIn(f'{name}:2 (byte 8): key "the option schema" is not', err)
            self.assertIn("--infer-bytes all scans all input), or pick columns with --columns", err)

    def test_inspect_describes_a_pipe_with_a_schema_that_can_be_given_back(self):
        out, _ = self.levada("inspect -f csv -n 1 -", stdin=gzip.compress(PEOPLE.encode()))
        head, rest = out.split("schema:\n")
        schema, first = rest.split("first records:\n")
        self.assertEqual(head, "format: csv\nfiles: 1 (size unknown)\ncompression: gzip\n")
        self.assertEqual(schema, "  name: text,\n  age: int64,\n  height: float64\n")
        self.assertEqual(json.loads(first), RECORDS[0])
        self.assertEqual(self.levada(["count", "people.csv", "--schema", schema])[0], "2\n")


class Json(CommandTest):
    CHATS = [
        {"id": 1, "messages": [{"role": "user", "content": "hi"}], "a.b": {"x": [1], "y": [2]}},
        {"id": "b", "messages": [{"role": "bot", "content": [{"t": 1}], "args": {}}], "a.b": None},
    ]

    def test_the_name_json_takes_arrays_and_lines_and_is_written_as_lines(self):
        self.write("a.json", '[\n {"n": 1},\n {"n": 2}\n]')
        self.write("b.jsonl", '{"n": 3}\n')
        self.levada("convert b.jsonl a.json -o c.json")
        self.assertEqual(self.read("c.json"), b'{"n":3}\n{"n":1}\n{"n":2}\n')
        self.assertEqual(self.cat("c.json"), [{"n": 3}, {"n": 1}, {"n": 2}])

    def test_nested_gives_the_original_objects(self):
        self.write("a.json", json.dumps(self.CHATS, indent=2))
        self.levada("convert a.json -o b.jsonl --nested")
        self.assertEqual(
            [json.loads(line) for line in self.read("b.jsonl").splitlines()], self.CHATS
        )
        self.assertEqual(self.cat("a.json --nested"), self.CHATS)
        roles = [{"messages": [{"role": "user"}]}, {"messages": [{"role": "bot"}]}]
        self.assertEqual(self.cat("a.json --nested --columns messages.role"), roles)

    def test_raw_copies_json_only_to_json(self):
        lines = '{"t": "\\u00e9"}\n{ "t":"x" }\n'
        self.write("a.jsonl", lines)
        self.levada("convert a.jsonl -o b.jsonl --raw")
        self.assertEqual(self.read("b.jsonl"), lines.encode())
        self.assertEqual(self.levada("cat a.jsonl --raw")[0], lines)
        self.levada("convert a.jsonl -o c.tfrecord --raw")
        self.levada("convert c.tfrecord -o d.jsonl --raw")
        self.assertEqual(self.cat("d.jsonl"), [{"data": "é"}, {"data": "x"}])
        self.refuses("convert a.jsonl -o e.csv --raw", 2, "does not apply")

    def test_all_of_the_input_can_decide_the_schema(self):
        self.write("a.jsonl", '{"n": 1}\n{"n": 0.5}\n')
        self.refuses("convert a.jsonl -o b.jsonl --infer-bytes 9", 1, "--infer-bytes all")
        self.assertEqual(self.cat("a.jsonl --infer-bytes all"), [{"n": 1.0}, {"n": 0.5}])
        for amount, status in [("all", 0), ("some", 1)]:
            ops = [
                {"op": "read_json", "paths": "a.jsonl", "infer_bytes": amount},
                {"op": "write_jsonl", "path": "-"},
            ]
            self.write("p.json", json.dumps({"levada_program": 1, "ops": ops}))
            self.assertEqual('{"n":0.5}' in self.levada("run p.json", status)[0], status == 0)


class Process(CommandTest):
    def test_a_closed_pipe_ends_cat_quietly_and_fails_convert(self):
        self.write("a.txt", noisy_lines(200))
        for line, status in [("cat a.txt", 0), ("convert a.txt -o -", 1)]:
            process = self.start(line)
            process.stdout.readline()
            process.stdout.close()
            self.assertEqual(b"Broken pipe" in process.stderr.read(), status != 0)
            self.assertEqual(process.wait(), status)

    def test_a_closed_standard_stream_is_an_error(self):
        self.refuses("cat -f lines -", 1, "standard input", preexec_fn=lambda: os.close(0))
        self.refuses("cat people.csv", 1, "standard output", preexec_fn=lambda: os.close(1))

    @unittest.skipUnless(CALL_NUMBERS, "the numbers of this machine's system calls are unknown")
    def test_an_output_that_fails_when_it_is_closed_is_an_error(self):
        ops = [{"op": "constant", "value": 1}, {"op": "print"}]
        self.write("p.json", json.dumps({"levada_program": 1, "ops": ops}))
        over_quota = failing("close", errno.EDQUOT)
        reading = [f"{each} people.csv" for each in ("cat", "count", "inspect", "convert -o -")]
        for line in [*reading, "run p.json", "draw p.json", "ops"]:
            with self.subTest(line):
                self.assertIn("output: cannot close", self.levada(line, 1, **over_quota)[1])
        self.write("a.jsonl", "old")
        self.refuses("convert people.csv -o a.jsonl --overwrite", 1, "quota", **over_quota)
        self.assertEqual(self.read("a.jsonl"), b"old")

    @unittest.skipUnless(CALL_NUMBERS, "the numbers of this machine's system calls are unknown")
    def test_a_broken_pipe_behind_the_input_is_not_taken_for_a_reader_that_left(self):
        for line in ["cat people.csv", "count people.csv"]:
            self.refuses(line, 1, "Broken pipe", **failing("pread64", errno.EPIPE))

    def test_cat_keeps_up_with_a_live_pipe_and_stops_at_an_interrupt(self):
        process = self.start(
            "cat -f lines -", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        )
        for text in ["the first line", "the second"]:
            process.stdin.write(text.encode() + b"\n")
            process.stdin.flush()
            self.assertEqual(json.loads(process.stdout.readline()), {"text": text})
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(), -signal.SIGINT)
        self.assertEqual(process.stderr.read(), b"")

    def test_a_stopped_conversion_leaves_only_whole_files(self):
        (self.folder / "out").mkdir()
        for number in [signal.SIGTERM, signal.SIGKILL]:
            process = self.start("convert -f lines - -o out/a.txt")
            process.stdin.write(noisy_lines(300).encode())
            process.stdin.flush()
            process.send_signal(number)
            self.assertEqual(process.wait(), -number)
            self.assertEqual(self.content_of("out"), {})

    def test_lists_of_names_have_commas_and_a_compression_has_a_name(self):
        self.write("a.csv", "a,b,c\n1,2,3\n")
        self.levada("convert a.csv -o new/{a}/{b}.jsonl --partition-by a,b --quiet")
        self.assertEqual(self.cat("new/1/2.jsonl"), [{"a": 1, "b": 2, "c": 3}])
        self.refuses("convert a.csv -o {a}.csv --partition-by a,", 2, "must be names of columns")
        self.refuses("convert a.csv -o a.parquet --compression lzo", 2, "zstd, snappy or none")

    def test_a_full_disk_fails_and_the_checkpoint_continues(self):
        self.write("a.txt", noisy_lines(400))
        line = "convert a.txt -o b.txt --checkpoint state"
        self.refuses(
            line,
            1,
            "cannot write",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2_500_000,) * 2),
        )
        self.assertFalse((self.folder / "b.txt").exists())
        self.levada(line)
        self.assertTrue(self.read("b.txt") == self.read("a.txt"))

    @unittest.skipUnless(os.path.exists("/dev/pts/ptmx"), "/dev/pts is not mounted")
    def test_a_terminal_gets_a_bar_that_is_then_erased(self):
        def shown_by(line):
            screen, terminal = pty.openpty()
            process = self.start(line, stderr=terminal)
            os.close(terminal)
            shown = b""
            with open(screen, "rb", buffering=0) as lines:
                try:
                    while more := lines.read(4096):
                        shown += more
                except OSError:  # This is how a terminal ends.
                    pass
            self.assertEqual(process.wait(), 0)
            return shown.decode()

        self.assertRegex(
            shown_by("convert people.csv -o a.tar"),
            r"(?s)^\r\[[# ]+\] +\d+%.*\r +\rlevada: a.tar has 2 records in 1 file",
        )
        self.assertEqual(shown_by("count people.csv --quiet"), "")


class Converting(CommandTest):
    def test_every_format_and_compression_reads_back(self):
        for ending in ["", ".gz", ".zst"]:
            self.levada(f"convert people.csv -o a.jsonl{ending}")
            self.assertEqual(self.cat(f"a.jsonl{ending}"), RECORDS)
        self.refuses("convert people.csv -o a.tfrecord", 1, "--narrow-floats")
        self.levada("convert people.csv -o a.tfrecord --narrow-floats")
        self.assertEqual(
            self.cat("a.tfrecord --schema name:text,age:int64,height:float32"), RECORDS
        )
        self.levada("convert a.tfrecord -o b --to tfrecord --raw")
        self.assertEqual(self.read("b"), self.read("a.tfrecord"))
        self.refuses("convert people.csv -o a.jsonl", 1, "--overwrite")
        self.levada("convert a.jsonl -o a.jsonl --overwrite --take 1")
        self.assertEqual(self.cat("a.jsonl"), RECORDS[:1])

    def test_random_records_survive_each_format(self):
        draw = random.Random(5)

        def some(make):
            return [make() for _ in range(draw.randrange(4))]

        def text():
            return "".join(draw.choices('ab"\\/\n\r\0\x7f é\u2028€😀', k=draw.randrange(40)))

        def integer():
            return draw.randrange(-(2**63), 2**63) >> draw.randrange(64)

        records = [
            {
                'a "text"': text(),
                "texts": some(text),
                "lists": some(lambda: some(integer)),
                "maybe": draw.choice([None, integer()]),
                "real": draw.random() * 10.0 ** draw.randrange(-300, 300),
            }
            for _ in range(200)
        ]
        self.write("a.jsonl", "".join(json.dumps(each) + "\n" for each in records))
        self.assertEqual(self.cat("a.jsonl"), records)

        self.levada("convert a.jsonl -o a.tar")
        for sample, record in zip(self.cat("a.tar"), records, strict=True):
            for name, value in record.items():
                as_it_is = value is None or isinstance(value, str)
                self.assertEqual(sample[name] if as_it_is else json.loads(sample[name]), value)

        schema = "texts:text[],lists:int64[][],maybe:int64"
        self.levada(f"convert a.jsonl --schema {schema} -o a.tfrecord")
        wanted = [{name: each[name] for name in ["texts", "lists", "maybe"]} for each in records]
        self.assertEqual(self.cat(f"a.tfrecord --schema {schema}"), wanted)

    def test_other_tools_read_what_it_writes(self):
        texts = noisy_lines(300).splitlines()
        keys = [f"{'é' * 70}/{number}" for number in range(len(texts))]
        self.write(
            "a.jsonl",
            "".join(json.dumps({"__key__": k, "txt": t}) + "\n" for k, t in zip(keys, texts)),
        )
        for name in ["a.tar", "a.tar.gz", "a.tar.zst"]:
            self.levada(f"convert a.jsonl -o {name}")
        with tarfile.open(fileobj=io.BytesIO(self.read("a.tar.gz")), mode="r|gz") as archive:
            names = archive.getnames()
        self.assertEqual(names, [key + ".txt" for key in keys])
        with tarfile.open(self.folder / "a.tar") as archive:
            archive.extractall(self.folder / "unpacked")
        self.assertEqual(self.read(f"unpacked/{keys[-1]}.txt").decode(), texts[-1])
        for tool, name in [("gzip", "a.tar.gz"), ("zstd", "a.tar.zst")]:
            if shutil.which(tool):
                plain = subprocess.check_output([tool, "-dc", self.folder / name])
                self.assertTrue(plain == self.read("a.tar"), tool)

    def test_the_seed_decides_the_order(self):
        self.write("a.txt", "".join(f"{i}\n" for i in range(100)))
        orders = [
            self.levada(f"convert a.txt -o - --to lines {flags}")[0].split()
            for flags in ["--shuffle 20", "--shuffle 20", "--shuffle 20 --seed 1", "--permute"]
        ]
        self.assertEqual(orders[0], orders[1])
        self.assertEqual(len({tuple(order) for order in orders}), 3)
        for order in orders:
            self.assertEqual(sorted(map(int, order)), list(range(100)))

    def test_shards_spare_the_input_and_tell_of_stale_ones(self):
        self.levada("convert people.csv -o s{}.jsonl --records-per-shard 1")
        again = "-o s{}.jsonl --records-per-shard 2 --overwrite"
        self.refuses(f"convert s*.jsonl {again}", 2, "name of an output")
        self.assertIn("s00001.jsonl is left", self.levada(f"convert people.csv {again}")[1])

    def test_csv_has_a_separator_of_its_own_and_reads_back_exactly(self):
        rows = [{"a": "007", "b": None}, {"a": "=1;2", "b": ""}]
        self.write("a.jsonl", "".join(json.dumps(each) + "\n" for each in rows))
        self.levada("convert a.jsonl -o a.csv --separator ;")
        self.assertEqual(self.cat("a.csv --exact --separator ;"), rows)
        again = "convert a.csv --exact --separator ; -o - --to"
        self.assertEqual(
            self.levada(f"{again} csv --escape-formulas")[0], 'a,b\n"007",\n"\'=1;2",""\n'
        )
        self.assertEqual(self.levada(f"{again} csv --output-separator |")[0][:4], "a|b\n")
        self.refuses(f"{again} tsv", 1, "--quotes")
        self.assertEqual(self.levada(f"{again} tsv --quotes")[0][:4], "a\tb\n")
        self.refuses(f"{again} jsonl --output-separator |", 2, "writing jsonl")

    def test_npy_goes_to_a_file_or_a_pipe(self):
        self.levada("convert people.csv -o a.npy --columns height")
        self.assertEqual(self.cat("a.npy"), [{"value": 1.5}, {"value": 2.0}])
        piped, _ = self.start("convert a.npy -o - --to npy").communicate()
        self.assertEqual(piped, self.read("a.npy"))
        self.refuses("convert a.npy -o - --to npy --checkpoint c", 2, "ordinary file")

    def test_a_thousand_partitions_fit_in_128_descriptors(self):
        self.write("out/a.csv", "k,n\n" + "".join(f"{n % 1000},{n}\n" for n in range(3000)))
        line = "convert out/a.csv -o out/{k}.csv --partition-by k"
        self.refuses(f"{line} --overwrite", 2, "name of an output")
        self.levada(line, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)))
        found = self.content_of("out")
        self.assertEqual(len(found), 1001)
        self.assertEqual(found["7.csv"], b"k,n\n7,7\n7,1007\n7,2007\n")

    def kill_until_done(self, line, longest, draw):
        """Gives how many kills came after the first checkpoint."""
        kills = 0
        while True:
            process = self.start(line)
            try:
                process.wait(draw.uniform(0, longest))
            except subprocess.TimeoutExpired:
                process.kill()
            _, err = process.communicate()
            if process.returncode != -signal.SIGKILL:
                self.assertEqual(process.returncode, 0, err)
                return kills
            kills += (self.folder / "out/state").exists()
            longest *= 1.1

    def test_killed_at_random_moments_it_writes_the_same_bytes(self):
        self.write("in/0.txt", noisy_lines(400, seed=0))
        self.write("in/1.txt.gz", gzip.compress(noisy_lines(300, seed=1).encode(), 1))
        draw = random.Random(1)
        rows = (f"{n % 3},{line}\n" for n, line in enumerate(noisy_lines(500).splitlines()))
        self.write("keyed.csv", "k,text\n" + "".join(rows))
        for output in [
            "a.tfrecord.gz in/*",
            "a.jsonl.zst in/*",
            "a-{}.tar --records-per-shard 150 in/*",
            "{k}-{}.csv.gz --partition-by k --records-per-shard 100 keyed.csv",
        ]:
            line = f"convert --shuffle 50 --seed 3 -o out/{output}"
            (self.folder / "out").mkdir()
            start = time.monotonic()
            self.levada(line)
            took = time.monotonic() - start
            unbroken = self.content_of("out")
            kills = 0
            while kills < int(os.environ.get("LEVADA_KILLS", "4")):
                shutil.rmtree(self.folder / "out")
                (self.folder / "out").mkdir()
                kills += self.kill_until_done(line + " --checkpoint out/state", took / 2, draw)
                found = self.content_of("out")
                self.assertEqual(sorted(found), sorted([*unbroken, "state"]))
                del found["state"]
                self.assertTrue(found == unbroken, output)
            shutil.rmtree(self.folder / "out")


class Splitting(CommandTest):
    def test_ranges_divide_the_records_by_their_ids(self) -> None:
        self.write("all.csv", "id,n\n" + "".join(f"{n // 2},{n}\n" for n in range(400)))
        self.levada("convert all.csv -o a.jsonl --split-by id --split-to 0.9 --shuffle 50")
        self.levada("convert all.csv -o b.jsonl --split-by id --split-from .9")
        self.levada("convert all.csv -o c.jsonl --split-by id --split-from .9 --split-seed 1")
        training, held_out = self.cat("a.jsonl"), self.cat("b.jsonl")
        self.assertEqual(sorted(each["n"] for each in training + held_out), list(range(400)))
        self.assertFalse({each["id"] for each in training} & {each["id"] for each in held_out})
        self.assertTrue(16 <= len(held_out) <= 70)
        self.assertNotEqual(self.cat("c.jsonl"), held_out)

    def test_a_split_needs_columns_and_a_range(self) -> None:
        for flags, cause in {
            "--split-by age": "--split-from or --split-to",
            "--split-to 0.5": "needs --split-by",
            "--split-by age --split-to 98%": "--split-to must be a number from 0 to 1",
            "--split-by age --split-from nan": "--split-from must be a number from 0 to 1",
            "--split-by id --split-to 0.5": '"id"',
        }.items():
            self.refuses(f"convert people.csv -o out.csv {flags}", 2, cause)


class Ranks(CommandTest):
    def setUp(self):
        super().setUp()
        (self.folder / "out").mkdir()
        for number in range(6):
            self.write(f"in/{number}.csv", f"x\n{number}{'.5' if number == 5 else ''}\n")

    def test_each_rank_has_its_files_and_names_and_all_have_one_schema(self):
        for output in [
            "a.b.jsonl.gz --checkpoint out/c",
            "d{}.jsonl",
            "e{}.jsonl --records-per-shard 1",
        ]:
            self.levada(f"convert in/* --rank 2 --world 4 -o out/{output}")
        found = self.content_of("out")
        self.assertEqual(
            sorted(found), ["a.b-00002.jsonl.gz", "c-00002", "d00002.jsonl", "e00002-00000.jsonl"]
        )
        self.assertEqual(found["d00002.jsonl"], b'{"x":2.0}\n')
        self.levada("convert in/* --rank 2 --world 4 -o out/x={x}.csv --partition-by x")
        self.assertEqual(self.read("out/x=2.0-00002.csv"), b"x\n2.0\n")
        self.refuses("convert in/* --rank 0 --world 7 -o a.jsonl", 2, "each of the 7 ranks")
        self.refuses("convert in/* --rank 0 --world 2 -o - --to jsonl", 2, "must write to files")
        self.refuses("convert in/* -o a --to idx", 2, "--to must be lines, csv, tsv, jsonl,")

    @unittest.skipUnless(shutil.which("mpirun.openmpi"), "Open MPI is absent")
    def test_mpirun_divides_the_files(self):
        launch = "mpirun.openmpi --allow-run-as-root --bind-to none -H localhost:4 -n 4"
        # As a flag, Open MPI 5 would refuse this.
        one_host = {**os.environ, "OMPI_MCA_oob_tcp_if_include": "lo"}
        convert = [LEVADA, "convert", "in/*.csv", "-o", "out/a.jsonl", "--quiet"]
        subprocess.run([*launch.split(), *convert], cwd=self.folder, env=one_host, check=True)
        self.assertEqual(sorted(self.content_of("out")), [f"a-0000{r}.jsonl" for r in range(4)])
        self.assertEqual([each["x"] for each in self.cat("out/*")], [0, 4, 1, 5.5, 2, 3])


class Programs(CommandTest):
    EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "programs"

    def setUp(self):
        super().setUp()
        shutil.copytree(self.EXAMPLES, self.folder / "examples" / "programs")
        shutil.copy(self.EXAMPLES / "csv_to_shards.json", self.folder / "p.json")

    def test_each_example_is_valid_runs_and_is_drawn(self):
        for path in self.EXAMPLES.glob("*.json"):
            name = f"examples/programs/{path.name}"
            self.assertIn("is valid\n  parameter input: ", self.levada(f"check {name}")[0])
            self.assertEqual(self.levada(f"run {name}")[1], "")
            for flag in ("", "--frames"):
                self.assertIn("digraph", self.levada(f"draw {name} {flag}")[0])
        self.assertEqual(self.levada("count flow-*.tfrecord")[0], "7\n")

    def test_a_parameter_takes_the_type_of_its_default(self):
        shutil.copy(self.EXAMPLES / "readings.csv", self.folder / "2024")
        out, _ = self.levada("run p.json --set input=2024 --set least_flow=5 --set output=a,b={}")
        self.assertEqual(out, "records written: 2\n")
        self.assertEqual(self.levada("count --format tfrecord a,b=00000")[0], "2\n")
        self.refuses("run p.json --set least_flow=much", 2, "must be a number")
        self.refuses("run p.json --set inptu=x", 2, 'did you mean "input"?')
        self.refuses("run p.json --set input", 2, "NAME=VALUE")
        self.refuses("check p.json --set output=one.tfrecord", 1, "p.json:17:5: write_tfrecord")

    def test_check_and_draw_show_no_query_and_no_header(self):
        url = "http://127.0.0.1:1/a.csv"
        direct = {"op": "read_csv", "paths": {"var": "url"}, "http_headers": ["A: hidden"]}
        by_variable = {**direct, "http_headers": [{"var": "token"}]}
        for read, parameters in ((direct, {}), (by_variable, {"token": "A: hidden"})):
            program = {"parameters": {"url": url + "?key=hidden", **parameters}, "ops": [read]}
            self.write("p.json", json.dumps({"levada_program": 1, **program}))
            for command in ("check", "draw", "draw --frames"):
                self.assertNotIn("hidden", "".join(self.levada(f"{command} p.json")))
            self.assertEqual(url in self.levada("check p.json")[0], not parameters)

    def test_a_run_shows_its_statistics_and_saves_its_trace(self):
        _, err = self.levada("run p.json --stats --trace t.json")
        self.assertRegex(err, r"write_tfrecord at p.json:17:5\n(.|\n)*shuffle +7 ")
        names = {event["name"] for event in json.loads(self.read("t.json"))["traceEvents"]}
        self.assertIn("write_tfrecord at p.json:17:5", names)

    def test_a_trace_that_cannot_be_saved_does_not_hide_why_the_run_failed(self):
        ops = [{"op": "range", "end": 1}, {"op": "count"}]
        ops += [{"op": "read_csv", "paths": "missing.csv"}, {"op": "print"}]
        self.write("p.json", json.dumps({"levada_program": 1, "ops": ops}))
        _, err = self.levada(
            "run p.json --trace t.json",
            1,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100,) * 2),
        )
        self.assertIn("t.json", err)
        self.assertIn("missing.csv", err)

    def test_a_bad_program_is_bad_input_and_writes_nothing(self):
        self.write("p.json", self.read("p.json").replace(b'"label"', b'"lable"'))
        for command in ("run", "check"):
            self.refuses(f"{command} p.json", 1, "p.json:18:21: print: there is no attribute")
        self.assertEqual(list(self.folder.glob("flow-*")), [])
        self.refuses("run absent.json", 1, "absent.json: No such file")

    def test_a_program_on_standard_input_that_does_nothing_says_so(self):
        text = b'{"levada_program": 1, "ops": [{"op": "range", "end": 3}]}'
        self.assertIn("shows and writes nothing", self.levada("run -", stdin=text)[1])

    def test_ops_are_listed_and_described(self):
        self.assertRegex(self.levada("ops")[0], r"\n  shuffle +Draws each")
        self.assertIn("size (a count, required)", self.levada("ops shuffle")[0])
        self.refuses("ops shufle", 2, 'did you mean "shuffle"?')


if __name__ == "__main__":
    unittest.main()
