"""Compiles each header of the library alone: compile_alone.py JOBS CLANG [FLAG...]

Most of that would be parsing the same includes again. So a few headers are precompiled, and each of
the others starts from one that it includes anyway. It sees nothing that it would not see alone.
"""

import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include"
HEADERS = sorted(str(path.relative_to(INCLUDE)) for path in INCLUDE.rglob("*.[hi]pp"))
BASES = 40


@cache
def closure_of(header: str) -> frozenset[str]:
    """With the headers of other libraries, though not what those include."""
    text = (INCLUDE / header).read_text() if header in HEADERS else ""
    includes = re.findall(r"^#include <(.+)>", text, re.MULTILINE)
    return frozenset([header]).union(*map(closure_of, includes))


@cache
def cost_of(header: str) -> int:
    return sum(1 if each in HEADERS else 4 for each in closure_of(header))


def choose_bases() -> dict[str, str]:
    """For each header, the one to start from. Each choice in turn is that which saves the most."""
    users = {base: [each for each in HEADERS if base in closure_of(each)] for base in HEADERS}
    saved = dict.fromkeys(HEADERS, 0)
    bases: dict[str, str] = {}
    for _ in range(BASES):
        base = max(HEADERS, key=lambda b: sum(max(cost_of(b) - saved[u], 0) for u in users[b]))
        for user in users[base]:
            if cost_of(base) > saved[user]:
                saved[user], bases[user] = cost_of(base), base
    return bases


def main(jobs: int, command: list[str], directory: Path) -> int:
    bases = choose_bases()

    def file_for(header: str, suffix: str) -> Path:
        return directory / f"{HEADERS.index(header)}{suffix}"

    def compiles(header: str) -> bool:
        source = file_for(header, ".cpp")
        source.write_text(f"#include <{header}>\n")
        flags = ["-fsyntax-only"]
        if header in bases:
            pch = str(file_for(bases[header], ".pch"))
            make = ["-x", "c++-header", "-fpch-instantiate-templates", "-o", pch]
            flags = make if bases[header] == header else [*flags, "-include-pch", pch]
        return subprocess.run([*command, f"-I{INCLUDE}", *flags, str(source)]).returncode == 0

    first = set(bases.values())
    with ThreadPoolExecutor(jobs) as pool:
        for group in (first, set(HEADERS) - first):
            if False in list(pool.map(compiles, group)):
                return 1
    return 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(int(sys.argv[1]), sys.argv[2:], Path(scratch)))
