#!/usr/bin/env python3
"""The command and programs over HTTP, against a server on loopback. usage: urls_test.py LEVADA"""

import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import unittest
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

LEVADA = os.path.abspath(sys.argv.pop(1))
OBJECTS: dict[str, bytes] = {}
REQUESTS: list[tuple[str, str, str]] = []


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def key(self):
        REQUESTS.append((self.command, self.headers["X-Token"], self.headers["Range"]))
        return unquote(self.path.split("?")[0])

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        whole = OBJECTS.get(self.key())
        if whole is None:
            return self.answer(404)
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        part = whole[first : last + 1]
        where = f"bytes {first}-{first + len(part) - 1}/{len(whole)}"
        return self.answer(206, part, Content_Range=where, ETag=hash(whole))

    def do_PUT(self):
        OBJECTS[self.key()] = self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(201)


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, *_):
        """A killed client resets its connections."""


class RemoteTest(unittest.TestCase):
    def setUp(self):
        server = Server(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.url = f"http://127.0.0.1:{server.server_port}"
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("AWS_")},
            "HOME": folder.name,
            "no_proxy": "*",
            "AWS_ENDPOINT_URL": self.url,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        OBJECTS.clear()
        REQUESTS.clear()
        self.rows = "".join(f'{{"n":{n},"s":"v{n % 7}"}}\n' for n in range(3000))
        OBJECTS["/b/in.jsonl"] = self.rows.encode()

    def start(self, *words):
        return subprocess.Popen(
            [LEVADA, *words],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=self.environment,
            cwd=self.folder,
        )

    def levada(self, *words, status=0):
        process = self.start(*words)
        output = process.communicate()[0]
        self.assertEqual(process.returncode, status, output)
        return output

    def test_every_format_is_written_and_read_as_a_local_file_is(self):
        endings = ["csv", "tsv", "jsonl.gz", "jsonl.zst", "tfrecord", "tar"]
        for name in [f"a.{ending}" for ending in endings]:
            with self.subTest(name):
                self.levada("convert", "s3://b/in.jsonl", "-o", name)
                self.levada("convert", "s3://b/in.jsonl", "-o", f"s3://b/{name}")
                self.levada("convert", "s3://b/in.jsonl", "-o", f"{self.url}/c/{name}?sig=1")
                wanted = (self.folder / name).read_bytes()
                self.assertTrue(OBJECTS[f"/b/{name}"] == OBJECTS[f"/c/{name}"] == wanted)
                for command in ("cat", "count", "stats", "inspect"):
                    found = self.levada(command, f"{self.url}/b/{name}?sig=2")
                    self.assertTrue(found == self.levada(command, name), command)

    def test_a_spool_may_lie_in_the_working_folder(self):
        self.levada(
            "convert",
            "s3://b/in.jsonl",
            "-o",
            "s3://b/{s}.csv",
            "--partition-by",
            "s",
            "--checkpoint",
            "saved",
        )
        self.assertEqual(len(OBJECTS), 8)

    def test_a_zip_is_a_folder_there_too(self):
        with zipfile.ZipFile(self.folder / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("d/a.jsonl", self.rows)
        OBJECTS["/b/a.zip"] = (self.folder / "a.zip").read_bytes()
        for path in ("a.zip", "a.zip/d/*.jsonl"):
            self.assertTrue(self.levada("cat", f"{self.url}/b/{path}") == self.rows, path)

    def test_the_token_of_an_input_stays_with_it_and_no_error_shows_a_query(self):
        token = ["--http-headers", "X-Token: a, b"]
        self.levada(
            "convert", f"{self.url}/b/in.jsonl", "-o", "s3://b/a.csv", "--overwrite", *token
        )
        self.assertEqual({each[:2] for each in REQUESTS}, {("GET", "a, b"), ("PUT", None)})
        url = f"{self.url}/b/a.csv?sig=hush"
        shown = self.levada("convert", "s3://b/in.jsonl", "-o", url, status=1)
        shown += self.levada("convert", url, "-o", url, "--checkpoint", "c", status=2)
        shown += self.levada("convert", url, "-o", url.replace("csv", "x"), status=2)
        shown += self.levada("cat", url, "--format", "jsonl", status=1)
        shown += self.levada("cat", url, "--follow", status=2)
        shown += self.levada("cat", f"{self.url}/b/a.zip/*.csv?sig=hush", status=2)
        ops = [{"op": "read_csv", "paths": url, "http_headers": ["X-Token: hush"]}]
        (self.folder / "p.json").write_text(json.dumps({"levada_program": 1, "ops": ops}))
        shown += self.levada("draw", "p.json")
        self.assertNotIn("hush", shown)

    def test_a_program_takes_urls_and_their_options(self):
        ops = [
            {"op": "read_jsonl", "paths": "s3://b/in.jsonl", "cache_folder": "cache"},
            {"op": "write_jsonl", "path": "s3://b/out.jsonl", "attempts": 2},
        ]
        program = {"levada_program": 1, "ops": ops}
        (self.folder / "p.json").write_text(json.dumps(program))
        self.levada("run", "p.json")
        self.assertTrue(OBJECTS["/b/out.jsonl"] == OBJECTS["/b/in.jsonl"])
        self.assertEqual(len(list(self.folder.glob("cache/*/*/*"))), 1)

    def test_ranks_share_a_cache_that_kills_do_not_corrupt(self):
        draw = random.Random(1)
        lines = "".join(draw.randbytes(5000).hex() + "\n" for _ in range(1200))
        OBJECTS["/b/a.txt"] = lines.encode()
        cached = ["s3://b/a.txt", "--cache-folder", "cache", "--cache-bytes", "8M"]
        for _ in range(6):
            REQUESTS.clear()
            ranks = [self.start("count", *cached) for _ in range(3)]
            moment = draw.randrange(6, 25)
            while len(REQUESTS) < moment and any(each.poll() is None for each in ranks):
                threading.Event().wait(0.001)
            for each in ranks:
                each.kill()
                each.communicate()
        ranks = [self.start("convert", *cached, "-o", f"{rank}.txt") for rank in range(3)]
        for rank, each in enumerate(ranks):
            self.assertEqual(each.communicate()[0], "")
            self.assertTrue((self.folder / f"{rank}.txt").read_text() == lines)
        sizes = [each.stat().st_size for each in self.folder.glob("cache/*/*/*")]
        self.assertTrue(4 << 20 < sum(sizes) <= 8 << 20, sizes)


if __name__ == "__main__":
    unittest.main()
