"""Rewrites the table and the chart of docs/performance.md from the ratios on standard input."""

import math
import re
import sys
from dataclasses import dataclass
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
BEGIN, END = "<!-- The table is written by ./dev report. -->", "<!-- End of the table -->"
LINE = re.compile(r"(\S+)/threads:(\d) +(weft\w*) +\S+ us, (\w+) +(\S+) us: (\S+)x")
ROWS = ("weft", "weft_jit")


@dataclass(frozen=True)
class Result:
    peer: str
    peer_microseconds: float
    ratio: float


# By workload and shape, then by our row and the number of threads.
Results = dict[str, dict[tuple[str, int], Result]]


def parse(text: str) -> Results:
    results: Results = {}
    for name, threads, row, peer, time, ratio in LINE.findall(text):
        results.setdefault(name, {})[row, int(threads)] = Result(peer, float(time), float(ratio))
    return results


def duration(microseconds: float) -> str:
    return f"{microseconds / 1000:.3g} ms" if microseconds >= 1000 else f"{microseconds:.3g} µs"


def table(results: Results) -> str:
    lines = [
        "| workload | shape | best peer | its time | `weft` | `weft_jit` | `weft`, 2 threads |",
        "|---" * 7 + "|",
    ]
    for name, rows in results.items():
        workload, shape = name.split("/")
        first = rows["weft", 1]
        cells = [f"`{workload}`", shape.replace("x", "×"), first.peer]
        cells.append(duration(first.peer_microseconds))
        cells += [f"{rows[row, 1].ratio:.2f}" for row in ROWS] + [f"{rows['weft', 2].ratio:.2f}"]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def chart(results: Results) -> str:
    """Bars from a ratio of 1, on a logarithmic scale from 1/4 to 4."""
    middle, doubling, pitch = 460, 110, 20
    height = pitch * len(results) + 40

    def place(ratio: float) -> float:
        return middle + doubling * max(-2.0, min(2.0, math.log2(ratio)))

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{height}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for tick in (0.25, 0.5, 1, 2, 4):
        x = place(tick)
        parts.append(f'<path d="M{x:.0f} 24V{height - 10}" stroke="#ccc"/>')
        parts.append(f'<text x="{x:.0f}" y="16" text-anchor="middle">{tick}×</text>')
    for position, (name, rows) in enumerate(results.items()):
        x, y = place(rows["weft", 1].ratio), 30 + pitch * position
        colour = "#2a7ab0" if x >= middle else "#d1772c"
        parts.append(f'<text x="8" y="{y + 11}">{name}</text>')
        parts.append(f'<path d="M{middle} {y}H{x:.0f}v14H{middle}z" fill="{colour}"/>')
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    results = parse(sys.stdin.read())
    if not results or any(len(rows) != 2 * len(ROWS) for rows in results.values()):
        sys.exit("report.py: some benchmarks gave no ratio, so the docs are left as they were")
    page = DOCS / "performance.md"
    before, rest = page.read_text(encoding="utf-8").split(BEGIN)
    after = rest.split(END)[1]
    page.write_text(f"{before}{BEGIN}\n\n{table(results)}\n\n{END}{after}", encoding="utf-8")
    (DOCS / "performance.svg").write_text(chart(results), encoding="utf-8")


if __name__ == "__main__":
    main()
