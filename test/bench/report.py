"""Turns the output of several runs of `./dev.sh bench` into the table and the chart of the manual.

usage: report.py CHART.svg OUTPUT...
"""

import math
import re
import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

HEADING = re.compile(r"(?P<name>\S.*) \(\d+ items, median of \d+\)")
CONTENDER = re.compile(
    r"  (?P<name>\S.*?) +(?P<ns>[\d.]+) +\d+ +\d+%"
    r"(?: +(?P<ratio>[\d.]+)x(?:  must reach (?P<target>[\d.]+)x.*)?)?"
)


@dataclass
class Comparison:
    """Levada beside the fastest peer on one workload, with an entry for each run."""

    workload: str
    target: float
    peers: list[str] = field(default_factory=list)
    own_ns: list[float] = field(default_factory=list)
    peer_ns: list[float] = field(default_factory=list)
    ratios: list[float] = field(default_factory=list)

    @property
    def peer(self) -> str:
        """Without the settings after a comma, if they differ from run to run."""
        names = (
            self.peers
            if len(set(self.peers)) == 1
            else [re.sub(",.*", "", each) for each in self.peers]
        )
        return " or ".join(dict.fromkeys(names))

    @property
    def ratio(self) -> float:
        return statistics.median(self.ratios)


def read_comparisons(outputs: list[str]) -> list[Comparison]:
    """One for each workload and target. Of the peers that share both, a run's fastest counts."""
    found: dict[tuple[str, float], Comparison] = {}
    for output in outputs:
        rivals = defaultdict(list)
        workload, own_ns = "", 0.0
        for line in Path(output).read_text().splitlines():
            if heading := HEADING.fullmatch(line):
                workload = heading["name"]
            elif (row := CONTENDER.fullmatch(line)) and row["ratio"] is None:
                own_ns = float(row["ns"])
            elif row and row["target"] is not None:
                timing = (float(row["ratio"]), row["name"], float(row["ns"]), own_ns)
                rivals[workload, float(row["target"])].append(timing)
        for key, timings in rivals.items():
            ratio, peer, peer_ns, own_ns = min(timings)
            comparison = found.setdefault(key, Comparison(*key))
            comparison.peers.append(peer)
            comparison.own_ns.append(own_ns)
            comparison.peer_ns.append(peer_ns)
            comparison.ratios.append(ratio)
    return list(found.values())


def rounded(number: float) -> str:
    return f"{float(f'{number:.3g}'):,g}"


def time_text(runs_ns: list[float]) -> str:
    ns = statistics.median(runs_ns)
    unit, size = next(each for each in (("ms", 1e6), ("µs", 1e3), ("ns", 1)) if ns >= each[1])
    return f"{rounded(ns / size)} {unit}"


def table(comparisons: list[Comparison]) -> str:
    lines = [
        "| workload | Levada | peer | its time | times as fast | range | target |",
        "| --- | ---: | --- | ---: | ---: | ---: | ---: |",
    ]
    for each in comparisons:
        spread = f"{rounded(min(each.ratios))}–{rounded(max(each.ratios))}"
        lines.append(
            f"| {each.workload} | {time_text(each.own_ns)} | {each.peer} "
            f"| {time_text(each.peer_ns)} | **{rounded(each.ratio)}** "
            f"| {spread if len(each.ratios) > 1 else 'one run'} | {each.target:g} |"
        )
    return "\n".join(lines)


def chart(comparisons: list[Comparison]) -> str:
    """A bar for each ratio, on a logarithmic axis that starts where the two are equally fast."""
    shown = [each for each in comparisons if each.ratio < 100]
    origin, decade, top, step = 610, 150, 50, 22
    bottom = top + step * len(shown)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="960" height="{bottom + 10}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{origin}" y="18" font-weight="bold">How many times as fast Levada is</text>',
    ]
    for tick in (1, 3, 10, 30, 100):
        x = round(origin + decade * math.log10(tick))
        parts.append(f'<path d="M{x} {top - 6}V{bottom}" stroke="#ccc"/>')
        parts.append(f'<text x="{x}" y="{top - 10}" text-anchor="middle">{tick}×</text>')
    for row, each in enumerate(shown):
        y, end = top + step * row, round(origin + decade * math.log10(each.ratio))
        parts += [
            f'<text x="10" y="{y + 12}">{escape(each.workload)}</text>',
            f'<text x="{origin - 20}" y="{y + 12}" text-anchor="end" fill="#666">'
            f"beside {escape(each.peer)}</text>",
            f'<rect x="{min(origin, end)}" y="{y}" width="{abs(end - origin)}" height="15" '
            f'fill="{"#27709b" if each.ratio >= 1 else "#c2612b"}"/>',
            f'<text x="{max(origin, end) + 5}" y="{y + 12}">{rounded(each.ratio)}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    comparisons = read_comparisons(sys.argv[2:])
    if not comparisons:
        sys.exit(__doc__)
    Path(sys.argv[1]).write_text(chart(comparisons))
    print(table(comparisons))


if __name__ == "__main__":
    main()
