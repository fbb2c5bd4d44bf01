"""URLs and `remote_storage`, against a server on loopback that needs the GIL."""

import functools
import http.server
import multiprocessing
import os
import pickle
import threading
from pathlib import Path

import pytest

import levada

ROWS = [{"id": n} for n in range(10)]


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, status, body=b"", **headers):
        self.server.requests.append(self.headers)
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        if "busy" in self.path:
            return self.answer(503)
        whole = self.server.objects[self.path.partition("?")[0]]
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        part = whole[first : last + 1]
        where = f"bytes {first}-{first + len(part) - 1}/{len(whole)}"
        self.answer(206, part, Content_Range=where, ETag='"1"')

    def do_PUT(self):
        self.server.objects[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(200, ETag='"1"')

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """The environment names it too, as localhost, so that no default leads anywhere else."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as made:
        made.objects, made.requests = {"/b/a.csv": b"id\n1\n2\n"}, []
        made.url = f"http://127.0.0.1:{made.server_port}"
        for name in [each for each in os.environ if each.startswith("AWS_")]:
            monkeypatch.delenv(name)
        for name, value in {
            "AWS_ENDPOINT_URL": f"http://localhost:{made.server_port}",
            "AWS_ACCESS_KEY_ID": "of-the-environment",
            "AWS_SECRET_ACCESS_KEY": "unused",
            "AWS_EC2_METADATA_DISABLED": "true",
            "HOME": os.getcwd(),
            "no_proxy": "*",
        }.items():
            monkeypatch.setenv(name, value)
        threading.Thread(target=functools.partial(made.serve_forever, 0.01)).start()
        yield made
        made.shutdown()


def test_a_url_needs_no_storage(server):
    for url in (f"{server.url}/b/a.csv", "s3://b/a.csv"):
        assert list(levada.read_csv(url).map(dict)) == ROWS[1:3]
    assert "Credential=of-the-environment/" in server.requests[-1]["Authorization"]


def test_readers_and_writers_use_the_storage_and_not_the_environment(server):
    storage = levada.remote_storage(
        endpoint=server.url,
        region="eu-north-1",
        access_key="mine",
        secret_key="hush",
        session_token="today",
        http_headers={"X-Key": "k"},
        cache_folder=Path("cache"),
    )
    levada.write_parquet(levada.from_(ROWS), "s3://b/a.parquet", on=storage, overwrite=True)
    reader = levada.read_parquet(levada.paths("s3://b/a.parquet").on(storage).shard(0, 1))
    assert list(reader) == list(pickle.loads(pickle.dumps(reader))) == ROWS
    for each in server.requests:
        assert server.url.endswith(each["Host"])
        assert "Credential=mine/" in each["Authorization"]
        assert "/eu-north-1/" in each["Authorization"]
        assert (each["X-Key"], each["X-Amz-Security-Token"]) == ("k", "today")
    assert any(each.is_file() for each in Path("cache").rglob("*"))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # A fork beside threads.
def test_a_child_of_fork_uses_its_parents_storage(server):
    storage = levada.remote_storage(endpoint=server.url, anonymous=True)
    reader = levada.read_csv(levada.paths("s3://b/a.csv").on(storage))

    def check():
        assert list(reader) == ROWS[1:3]

    check()
    child = multiprocessing.get_context("fork").Process(target=check)
    child.start()
    child.join()
    assert child.exitcode == 0
    assert not any("Authorization" in each for each in server.requests)


def test_a_storage_gives_up_after_its_attempts(server):
    storage = levada.remote_storage(attempts=2, backoff=0.001)
    with pytest.raises(levada.IoError, match="503"):
        list(levada.read_csv(levada.paths(f"{server.url}/busy.csv").on(storage)))
    assert len(server.requests) == 2


def test_no_message_shows_a_credential(server):
    storage = levada.remote_storage(access_key="a", secret_key="hush", http_headers=["A: hush"])
    signed = f"{server.url}/b/a.csv?signature=hush"
    for mistake in (
        lambda: len(levada.read_csv(levada.paths("s3://b/a.csv").on(storage))),
        lambda: len(levada.read_csv(signed)),
        lambda: len(levada.read_csv([signed])),
        lambda: levada.remote_storage(secret_key=b"hush"),
        lambda: levada.remote_storage(http_headers={"A": b"hush"}),
    ):
        with pytest.raises(TypeError) as raised:
            mistake()
        assert "hush" not in str(raised.value)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: levada.read_csv("a.csv", anonymous=True), "option of remote_storage"),
        (lambda: levada.read_csv("a.csv", on=None), r"use paths\(...\).on"),
        (lambda: levada.paths("a.csv").on("s3"), "must be a storage"),
        (lambda: levada.write_csv(levada.from_(ROWS), "a.csv", on="s3"), "must be a storage"),
        (lambda: levada.remote_storage(part_bytes=1), "part_bytes"),
        (lambda: levada.remote_storage(requests=0), "requests"),
        (lambda: levada.remote_storage(http_headers={"A": "b\r\nC: d"}), "header"),
    ],
)
def test_a_mistake_is_named(mistake, words):
    with pytest.raises(levada.UsageError, match=words):
        mistake()
