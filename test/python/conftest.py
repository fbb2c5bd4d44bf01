import struct
import time
import zlib
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def png_of(width, height, colour):
    def part(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    rows = (b"\0" + bytes(colour) * width) * height
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n"
        + part(b"IHDR", header)
        + part(b"IDAT", zlib.compress(rows))
        + part(b"IEND", b"")
    )


@pytest.fixture
def photos():
    """Makes so many images in each of two class folders: red cats and blue dogs."""

    def make(count):
        for name, channel in (("cat", 0), ("dog", 2)):
            Path("photos", name).mkdir(parents=True)
            for index in range(count):
                colour = [index % 100] * 3
                colour[channel] = 200
                Path("photos", name, f"{index}.png").write_bytes(png_of(20 + index % 7, 16, colour))
        return "photos"

    return make


@pytest.fixture
def wait_until():
    """Waits for what another thread is sure to bring about."""

    def wait(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.001)

    return wait
