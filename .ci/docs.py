"""Checks that the manual's code is taken from files that the tests run, and that its links hold.

A block's lines must stand in one file under examples/ or test/, in order. Spacing, comments and
the lines between them do not count.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def bare(code: str) -> str:
    return re.sub(r"(?<!:)//.*|(?:^| )# .*|\s", "", code, flags=re.MULTILINE)


def holds(source: str, lines: list[str]) -> bool:
    place = 0
    for line in lines:
        place = source.find(line, place)
        if place < 0:
            return False
        place += len(line)
    return True


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def faults(page: Path, sources: list[str]) -> Iterator[str]:
    text = page.read_text()
    for block in BLOCK.finditer(text):
        lines = [bare(line) for line in block[2].splitlines()]
        if block[1] in ("cpp", "python") and not any(holds(source, lines) for source in sources):
            line = text.count("\n", 0, block.start()) + 1
            yield f"{page}:{line}: this code is in no file under examples/ or test/"
    for link in re.findall(
        r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`.*?`", "", BLOCK.sub("", text))
    ):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"{page}: the link to {link} leads nowhere"


def main() -> int:
    files = [file for folder in ("examples", "test") for file in Path(folder).rglob("*")]
    sources = [
        bare(file.read_text()) for file in files if file.suffix in (".cpp", ".hpp", ".cu", ".py")
    ]
    pages = [Path("README.md"), *sorted(Path("docs").rglob("*.md"))]
    found = [fault for page in pages for fault in faults(page, sources)]
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
