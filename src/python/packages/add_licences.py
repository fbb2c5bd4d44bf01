"""Adds to wheels the licence of each library that they bring, as Debian's packages state it.

python add_licences.py WHEEL...

Run it after `auditwheel repair`, on the same machine, with the Python that built the wheels.
"""

import base64
import hashlib
import importlib.metadata
import re
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# The libraries that are only headers, each by one of them. Boost.JSON brings the licence of Boost.
HEADERS = ["CLI/CLI.hpp", "protozero/pbf_reader.hpp"]


def package_with(pattern: str) -> str:
    found = subprocess.run(["dpkg-query", "--search", pattern], capture_output=True, text=True)
    if found.returncode != 0:
        sys.exit(f"the wheel needs the licence of {pattern}, but no Debian package has that file")
    return re.split("[:,]", found.stdout)[0]


def licences_for(members: list[str]) -> Iterator[tuple[str, bytes]]:
    patterns = [f"/usr/include/{each}" for each in HEADERS]
    for member in map(PurePosixPath, members):
        if member.parent.name == "levada.libs":
            # auditwheel has put a hash before the first dot.
            patterns.append("*/" + re.sub(r"-[0-9a-f]{8}\.", ".", member.name, count=1))
    for package in sorted(set(map(package_with, patterns))):
        text = Path("/usr/share/doc", package, "copyright").read_bytes()
        yield f"{package}.txt", text
        # Debian refers to the usual licences, and does not repeat them.
        for common in Path("/usr/share/common-licenses").iterdir():
            if f"common-licenses/{common.name}".encode() in text:
                yield f"common-licenses/{common.name}", common.read_bytes()

    nanobind = importlib.metadata.distribution("nanobind")
    yield "nanobind.txt", str(nanobind.read_text("licenses/LICENSE")).encode()
    header = nanobind.locate_file("nanobind/ext/robin_map/include/tsl/robin_map.h")
    yield "robin_map.txt", Path(str(header)).read_bytes().partition(b"#ifndef")[0]


def record_line(name: str, content: bytes) -> bytes:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n".encode()


def add_licences(wheel: Path) -> None:
    draft = wheel.with_suffix(".draft")
    with zipfile.ZipFile(wheel) as old:
        members = old.namelist()
        (record,) = (each for each in members if each.endswith(".dist-info/RECORD"))
        folder = record.removesuffix("RECORD") + "licenses/"
        if folder + "nanobind.txt" in members:
            return  # It is from an earlier build.
        added = {folder + name: content for name, content in licences_for(members)}
        lines = b"".join(record_line(*each) for each in added.items())
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as new:
            for name, content in added.items():
                entry = zipfile.ZipInfo(name, old.getinfo(record).date_time)
                entry.external_attr = 0o100644 << 16
                new.writestr(entry, content, zipfile.ZIP_DEFLATED)
            for each in old.infolist():
                new.writestr(each, (lines if each.filename == record else b"") + old.read(each))
    draft.replace(wheel)


if __name__ == "__main__":
    for path in sys.argv[1:]:
        add_licences(Path(path))
